#include "server/compiler/ops/einsum.h"

#include <ctype.h>
#include <inttypes.h>
#include <string.h>

/* A label is a letter, or for the axes under "..." a number below MAX_RANK. */
enum { LABEL_COUNT = 128, MAX_SUBSCRIPTS = 256 };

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
    struct einsum_operand factors[2];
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

static struct einsum_operand contract(struct lowering *g, const struct equation *e,
                                      const struct einsum_operand *a,
                                      const struct einsum_operand *b)
{
    struct labels shared = filter_labels(&a->axes, &b->axes, true);
    struct labels batch = filter_labels(&e->output, &shared, true);
    struct labels inner = filter_labels(&shared, &batch, false);
    struct labels rows = filter_labels(&a->axes, &shared, false);
    struct labels columns = filter_labels(&b->axes, &shared, false);

    struct labels all = joined(e->output, &inner);
    bool thin = count_of(g, e, &rows) <= MAX_FUSED_PRODUCTS ||
                count_of(g, e, &columns) <= MAX_FUSED_PRODUCTS || count_of(g, e, &inner) <= 1;
    if (thin && all.count <= MAX_RANK) {
        struct array products = multiply(g, with_axes(g, e, a, &all), with_axes(g, e, b, &all));
        return (struct einsum_operand){sum_after(g, products, e->output.count), e->output};
    }

    struct array product = matmul(g, as_matrices(g, e, a, &batch, &rows, &inner),
                                  as_matrices(g, e, b, &batch, &inner, &columns), false);
    struct labels axes = joined(joined(batch, &rows), &columns);
    struct shape shape = {0};
    for (int i = 0; i < axes.count; i++)
        shape_push(g, &shape, e->extent[axes.label[i]]);
    return (struct einsum_operand){reshape(g, product, &shape), axes};
}

struct term lower_einsum(struct lowering *g, const struct term *arg)
{
    int count = arg[1].count;
    if (arg[0].is != TERM_TEXT || strnlen(arg[0].text, MAX_SUBSCRIPTS) == MAX_SUBSCRIPTS)
        refuse_argument(g, arg[0], "a string such as 'ij,jk->ik'");
    if (count < 1 || count > 2)
        refuse(g, "there must be one operand or two, not %d", count);

    struct equation e = {0};
    const char *cursor = arg[0].text;
    for (int i = 0; i < count; i++) {
        if (i > 0 && *cursor++ != ',')
            refuse(g, "the subscripts describe one operand, but there are two");
        e.factors[i].x = as_array(g, item_at(g, arg[1], i));
        read_factor(g, &e, &e.factors[i], &cursor);
    }
    read_output(g, &e, cursor);

    struct array operands[] = {e.factors[0].x, e.factors[count - 1].x};
    match_precision(g, operands, count);
    if (kind_of(operands[0]) < KIND_REAL || kind_of(operands[1]) < KIND_REAL)
        promote(g, KIND_BOOL, operands, count); /* before any sum can wrap */
    for (int i = 0; i < count; i++)
        e.factors[i].x = operands[i];

    struct einsum_operand factors[2];
    for (int i = 0; i < count; i++) {
        struct labels needed = joined(e.output, &e.factors[1 - i].axes);
        factors[i] = sum_unneeded(g, &e, &e.factors[i], &needed);
    }
    struct einsum_operand result =
        count == 2 ? contract(g, &e, &factors[0], &factors[1]) : factors[0];
    return array_term(with_axes(g, &e, &result, &e.output));
}
