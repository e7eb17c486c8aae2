#include "server/compiler/ops/linalg/einsum.h"

#include <ctype.h>
#include <inttypes.h>
#include <math.h>
#include <string.h>

/* A label is a letter, or for the axes under "..." a number below MAX_RANK. */
enum { LABEL_COUNT = 128, MAX_SUBSCRIPTS = 2048, MAX_FACTORS = 64 };

/* Up to this many products for each input element, a fused sum beats rearranging for a matmul. */
enum { MAX_FUSED_PRODUCTS = 4 };

struct labels {
    int count;
    unsigned char label[LABEL_COUNT];
};

struct einsum_operand {
    struct array x;
    struct labels axes;
};

struct equation {
    struct einsum_operand factors[MAX_FACTORS];
    int count;
    struct labels output;
    int64_t extent[LABEL_COUNT];
    int uses[LABEL_COUNT];
};

static int find(const struct labels *labels, int label)
{
    const unsigned char *found = memchr(labels->label, label, labels->count);
    return found ? (int)(found - labels->label) : -1;
}

static void push(struct labels *labels, int label)
{
    labels->label[labels->count++] = label;
}

/* ---- Reading the subscripts ---- */

/* Reads up to the next comma or arrow. "..." gets the axes that the letters leave of `rank`, or
 * `spread` axes if the rank is not known. */
static struct labels read_labels(struct lowering *g, const char **cursor, int rank, int spread)
{
    struct labels labels = {0};
    const char *end = *cursor + strcspn(*cursor, ",-");
    for (const char *at = *cursor; rank >= 0 && at < end; at++)
        spread = (at == *cursor ? rank : spread) - (isalpha((unsigned char)*at) != 0);
    for (bool dotted = false; *cursor < end; ++*cursor) {
        unsigned char letter = **cursor;
        if (letter < LABEL_COUNT && isalpha(letter) && labels.count < MAX_RANK) {
            push(&labels, letter);
        } else if (!dotted && strncmp(*cursor, "...", 3) == 0) {
            for (int left = spread; left > 0; left--)
                push(&labels, MAX_RANK - left);
            dotted = true;
            *cursor += 2;
        } else if (letter != ' ') {
            refuse(g, "the subscripts cannot be read from '%.16s' on", *cursor);
        }
    }
    return labels;
}

static void read_factor(struct lowering *g, struct equation *e, struct einsum_operand *factor,
                        const char **cursor)
{
    factor->axes = read_labels(g, cursor, rank_of(factor->x), 0);
    if (factor->axes.count != rank_of(factor->x))
        refuse(g, "%d subscripts do not fit shape %s", factor->axes.count, SHAPE_TEXT(factor->x));
    for (int axis = 0; axis < factor->axes.count; axis++) {
        int label = factor->axes.label[axis];
        int64_t extent = extent_of(factor->x, axis), *known = &e->extent[label];
        if (e->uses[label]++ == 0 || *known == 1)
            *known = extent;
        else if (extent != *known && extent != 1)
            refuse(g, "subscript '%c' has extents %" PRId64 " and %" PRId64,
                   label < MAX_RANK ? '.' : label, *known, extent);
    }
}

static void read_output(struct lowering *g, struct equation *e, const char *cursor)
{
    int spread = 0;
    for (int label = 0; label < LABEL_COUNT; label++) {
        spread += label < MAX_RANK && e->uses[label];
        if (label < MAX_RANK ? e->uses[label] > 0 : e->uses[label] == 1)
            push(&e->output, label);
    }
    if (strncmp(cursor, "->", 2) == 0) {
        cursor += 2;
        e->output = read_labels(g, &cursor, -1, spread);
    }
    if (*cursor)
        refuse(g, "the subscripts do not fit the operands from '%.16s' on", cursor);
    for (int i = 0; i < e->output.count; i++) {
        int label = e->output.label[i];
        if (!e->uses[label] || find(&e->output, label) != i)
            refuse(g, "output subscript '%c' must appear once, and in an operand", label);
    }
}

/* ---- Contracting ---- */

/* The factor with these axes. Those that it lacks are broadcast, and repeats give a diagonal. */
static struct array with_axes(struct lowering *g, const struct equation *e,
                              const struct einsum_operand *factor, const struct labels *axes)
{
    struct view view = {0};
    for (int axis = 0; axis < axes->count; axis++)
        shape_push(g, &view.shape, e->extent[axes->label[axis]]);
    for (int from = 0; from < factor->axes.count; from++)
        view.axes[from].step[find(axes, factor->axes.label[from])] =
            extent_of(factor->x, from) != 1;
    return take_view(g, factor->x, &view);
}

static struct labels joined(struct labels first, const struct labels *second)
{
    for (int i = 0; i < second->count; i++)
        if (find(&first, second->label[i]) < 0)
            push(&first, second->label[i]);
    return first;
}

/* The labels that are in `others` if `among` is set, and otherwise those that are not. */
static struct labels filter_labels(const struct labels *labels, const struct labels *others,
                                   bool among)
{
    struct labels kept = {0};
    for (int i = 0; i < labels->count; i++)
        if ((find(others, labels->label[i]) >= 0) == among && find(&kept, labels->label[i]) < 0)
            push(&kept, labels->label[i]);
    return kept;
}

static struct array sum_after(struct lowering *g, struct array x, int kept)
{
    return sum_in_dtype(g, x, all_axes(x) >> kept << kept);
}

/* Sums over every axis that is not needed later. */
static struct einsum_operand sum_unneeded(struct lowering *g, const struct equation *e,
                                          const struct einsum_operand *factor,
                                          const struct labels *needed)
{
    struct labels kept = filter_labels(&factor->axes, needed, true),
                  all = joined(kept, &factor->axes);
    return (struct einsum_operand){sum_after(g, with_axes(g, e, factor, &all), kept.count), kept};
}

static int64_t count_of(struct lowering *g, const struct equation *e, const struct labels *labels)
{
    int64_t count = 1;
    for (int i = 0; i < labels->count; i++)
        count = extent_product(g, count, e->extent[labels->label[i]]);
    return count;
}

static struct array as_matrices(struct lowering *g, const struct equation *e,
                                const struct einsum_operand *factor, const struct labels *batch,
                                const struct labels *rows, const struct labels *columns)
{
    struct labels axes = joined(joined(*batch, rows), columns);
    struct array x = with_axes(g, e, factor, &axes);
    struct shape shape = shape_without(shape_of(x), ~0U << batch->count);
    shape_push(g, &shape, count_of(g, e, rows));
    shape_push(g, &shape, count_of(g, e, columns));
    return reshape(g, x, &shape);
}

/* Takes the labels off the end of the list for as long as they are among these. */
static struct labels take_trailing(struct labels *list, const struct labels *among)
{
    int first = list->count;
    while (first > 0 && find(among, list->label[first - 1]) >= 0)
        first--;
    struct labels taken = {0};
    for (int i = first; i < list->count; i++)
        push(&taken, list->label[i]);
    list->count = first;
    return taken;
}

/* The axes of a matrix product's result. */
struct product_axes {
    struct labels batch, rows, columns;
};

/* Tries for a product whose axes are in the order that is wanted, so that nothing is transposed.
 * Some of the columns may join the batch for that, as n does in "vc,ncxy->nvxy". */
static bool follow_order(struct lowering *g, const struct equation *e, const struct labels *wanted,
                         struct product_axes *axes)
{
    enum { LONG_ROW = 64 };
    struct product_axes ordered = {.batch = *wanted};
    ordered.columns = take_trailing(&ordered.batch, &axes->columns);
    ordered.rows = take_trailing(&ordered.batch, &axes->rows);
    bool suits =
        ordered.rows.count == axes->rows.count && (ordered.columns.count == axes->columns.count ||
                                                   count_of(g, e, &ordered.columns) >= LONG_ROW);
    if (suits)
        *axes = ordered;
    return suits;
}

static struct einsum_operand contract(struct lowering *g, const struct equation *e,
                                      const struct einsum_operand *a,
                                      const struct einsum_operand *b, const struct labels *kept)
{
    struct labels shared = filter_labels(&a->axes, &b->axes, true);
    struct labels batch = filter_labels(kept, &shared, true);
    struct labels inner = filter_labels(&shared, &batch, false);
    struct labels rows = filter_labels(&a->axes, &shared, false);
    struct labels columns = filter_labels(&b->axes, &shared, false);

    struct labels all = joined(*kept, &inner);
    bool thin = count_of(g, e, &rows) <= MAX_FUSED_PRODUCTS ||
                count_of(g, e, &columns) <= MAX_FUSED_PRODUCTS || count_of(g, e, &inner) <= 1;
    if (thin && all.count <= MAX_RANK) {
        struct array products = multiply(g, with_axes(g, e, a, &all), with_axes(g, e, b, &all));
        return (struct einsum_operand){sum_after(g, products, kept->count), *kept};
    }

    struct product_axes p = {batch, rows, columns}, swapped = {batch, columns, rows};
    bool swaps = !follow_order(g, e, kept, &p) && follow_order(g, e, kept, &swapped);
    p = swaps ? swapped : p;
    struct array product =
        matmul(g, as_matrices(g, e, swaps ? b : a, &p.batch, &p.rows, &inner),
               as_matrices(g, e, swaps ? a : b, &p.batch, &inner, &p.columns), false);
    struct labels axes = joined(joined(p.batch, &p.rows), &p.columns);
    struct shape shape = {0};
    for (int i = 0; i < axes.count; i++)
        shape_push(g, &shape, e->extent[axes.label[i]]);
    return (struct einsum_operand){reshape(g, product, &shape), axes};
}

/* ---- Choosing an order ---- */

/* The labels of factors a and b that the output or another factor needs. */
static struct labels needed_labels(const struct equation *e, int a, int b)
{
    struct labels own = joined(e->factors[a].axes, &e->factors[b].axes), needed = e->output;
    for (int i = 0; i < e->count; i++)
        if (i != a && i != b)
            needed = joined(needed, &e->factors[i].axes);
    return filter_labels(&needed, &own, true);
}

static double volume(const struct equation *e, struct labels labels)
{
    double count = 1;
    for (int i = 0; i < labels.count; i++)
        count *= (double)e->extent[labels.label[i]];
    return count;
}

/* Contracts the pair that frees the most elements, and among equals takes the fewest products. That
 * is the greedy rule of NumPy's einsum_path. */
static void contract_best_pair(struct lowering *g, struct equation *e)
{
    int first = 0, second = 1;
    double least_growth = INFINITY, least_work = INFINITY;
    for (int a = 0; a < e->count; a++) {
        for (int b = a + 1; b < e->count; b++) {
            struct labels left = e->factors[a].axes, right = e->factors[b].axes;
            double growth = volume(e, needed_labels(e, a, b)) - volume(e, left) - volume(e, right);
            double work = volume(e, joined(left, &right));
            if (growth < least_growth || (growth == least_growth && work < least_work)) {
                least_growth = growth;
                least_work = work;
                first = a;
                second = b;
            }
        }
    }
    struct labels kept = needed_labels(e, first, second);
    e->factors[first] = contract(g, e, &e->factors[first], &e->factors[second], &kept);
    e->factors[second] = e->factors[--e->count];
}

/* ---- The two forms of a call ---- */

static void spell_labels(struct lowering *g, struct term list, char **cursor)
{
    if (!is_sequence(list) || list.count > MAX_RANK + 1)
        refuse_type(g, list, "a list of subscripts after each array");
    for (int i = 0; i < list.count; i++) {
        if (list.items[i].is == TERM_ELLIPSIS) {
            *cursor = stpcpy(*cursor, "...");
            continue;
        }
        int64_t number = as_int(g, item_at(g, list, i));
        if (number < 0 || number >= 52)
            refuse(g, "subscript %" PRId64 " is not from 0 to 51", number);
        *(*cursor)++ = (char)(number < 26 ? 'A' + number : 'a' + number - 26);
    }
}

/* For einsum(a, [0, 1], b, [1, 2], [0, 2]): collects the arrays, and returns "AB,BC->AC". */
static const char *read_interleaved(struct lowering *g, const struct term *arg,
                                    struct array *operands, int count)
{
    char *text = arena_new(g->arena, char, (count + 1) * (3 * MAX_RANK + 6)), *cursor = text;
    for (int i = 0; i < count; i++) {
        operands[i] = as_typed_array(g, i ? item_at(g, arg[1], 2 * i - 1) : arg[0]);
        cursor = stpcpy(cursor, i ? "," : "");
        spell_labels(g, item_at(g, arg[1], 2 * (int64_t)i), &cursor);
    }
    if (arg[1].count == 2 * count) {
        cursor = stpcpy(cursor, "->");
        spell_labels(g, item_at(g, arg[1], arg[1].count - 1), &cursor);
    }
    *cursor = '\0';
    return text;
}

struct term lower_einsum(struct lowering *g, const struct term *arg)
{
    bool spelled = arg[0].is == TERM_TEXT;
    if (spelled ? strnlen(arg[0].text, MAX_SUBSCRIPTS) == MAX_SUBSCRIPTS
                : arg[1].count == 0 || !is_sequence(arg[1].items[0]))
        refuse_argument(g, arg[0], "a string such as 'ij,jk->ik'");
    int count = spelled ? arg[1].count : (arg[1].count + 1) / 2;
    if (count < 1 || count > MAX_FACTORS)
        refuse(g, "there must be from 1 to %d operands, not %d", MAX_FACTORS, count);

    struct array operands[MAX_FACTORS];
    for (int i = 0; spelled && i < count; i++)
        operands[i] = as_typed_array(g, item_at(g, arg[1], i));
    const char *cursor = spelled ? arg[0].text : read_interleaved(g, arg, operands, count);
    match_precision(g, operands, count);
    bool any_integers = false;
    for (int i = 0; i < count; i++)
        any_integers |= kind_of(operands[i]) < KIND_REAL;
    if (any_integers)
        promote(g, KIND_BOOL, operands, count); /* before any sum can wrap */

    struct equation *e = arena_new(g->arena, struct equation, 1);
    for (e->count = 0; e->count < count; e->count++) {
        if (e->count > 0 && *cursor++ != ',')
            refuse(g, "there are %d operands, but subscripts for only %d", count, e->count);
        e->factors[e->count].x = operands[e->count];
        read_factor(g, e, &e->factors[e->count], &cursor);
    }
    read_output(g, e, cursor);

    for (int i = 0; i < count; i++) {
        struct labels needed = needed_labels(e, i, i);
        e->factors[i] = sum_unneeded(g, e, &e->factors[i], &needed);
    }
    while (e->count > 1)
        contract_best_pair(g, e);
    return array_term(with_axes(g, e, &e->factors[0], &e->output));
}
