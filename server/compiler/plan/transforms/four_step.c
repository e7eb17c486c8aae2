/* The four-step method, for lines that a kernel does not hold. A line of n1 * n2 values is a matrix
 * of n1 rows. Its columns are transformed, element (k1, j2) is multiplied by the twiddle
 * exp(-2 pi i k1 j2 / n), and its rows are transformed. Bin k1 + n1 * k2 is then at (k1, k2).
 *
 * A lone transform stores that transposed, which is the natural order. One that feeds another
 * leaves it *scrambled*. The second then takes the steps backwards, so the two share the kernel for
 * the rows, and the pair makes three passes over memory.
 *
 * If the line is so long that a kernel would hold few of the matrix's columns, or none, the rows
 * are split in the same way again. Such a transform takes three passes by itself. */
#include <math.h>

#include "server/compiler/plan/plan.h"
#include "server/compiler/plan/transforms/rewriter.h"
#include "server/compiler/program/arithmetic.h"

enum pair_role { LONE, SCRAMBLES, UNSCRAMBLES }; /* the notes */

enum {
    LONGEST_SPLIT = 1 << 24,
    LONGEST_DOUBLE_SPLIT = 1 << 30,
    LONG_LINE_BYTES = 64 << 20, /* a longer lone transform is faster if it is split twice */
    /* Of a pair's matrix: how much longer its rows are than its columns, ideally. */
    PAIR_ASPECT = 4,
};

/* Returns n1, or 0 if there is none. Rows that start on a sector are preferred. */
static int64_t choose_rows(const struct target *target, enum scalar type, int64_t length,
                           int64_t inner, bool paired)
{
    int sector = SECTOR_BYTES / (int)dtypes[scalar_dtype(type)].size;
    int64_t best = 0;
    if (length > LONGEST_SPLIT)
        return best;
    double best_cost = INFINITY;
    for (int64_t n1 = 2; n1 < length && n1 < (int64_t)target->shared_bytes / SECTOR_BYTES; n1++) {
        int64_t n2 = length / n1;
        if (length % n1 || !target->fuses_fft(target, type, n1, sector) ||
            !target->fuses_fft(target, type, n2, paired ? (int)least(inner, sector) : sector))
            continue;
        double aspect = paired && inner == 1 ? PAIR_ASPECT : 1;
        double cost = fabs(log2((double)n2 / (double)n1 / aspect)) + (n2 * inner % sector ? 4 : 0) +
                      (!paired && n1 * inner % sector ? 4 : 0);
        if (cost < best_cost) {
            best_cost = cost;
            best = n1;
        }
    }
    return best;
}

/* For a line that is split twice, as n1 * n2 * n3: an n1 near the cube root, or 0. */
static int64_t choose_first_factor(const struct target *target, enum scalar type, int64_t length,
                                   int64_t inner)
{
    int sector = SECTOR_BYTES / (int)dtypes[scalar_dtype(type)].size;
    double ideal = cbrt((double)length), best_cost = INFINITY;
    int64_t best = 0;
    for (int64_t n1 = (int64_t)(ideal / 4) + 2; (double)n1 < 4 * ideal; n1++) {
        double cost = fabs(log2((double)n1 / ideal)) + (n1 * inner % sector ? 1 : 0);
        if (length % n1 == 0 && cost < best_cost && target->fuses_fft(target, type, n1, sector) &&
            choose_rows(target, type, length / n1, inner, false)) {
            best_cost = cost;
            best = n1;
        }
    }
    return length <= LONGEST_DOUBLE_SPLIT ? best : 0;
}

bool four_step_splits(const struct target *target, enum scalar type, int64_t length)
{
    return choose_rows(target, type, length, 1, true);
}

/* ---- The matrix ---- */

static struct value *as_matrix(struct rewriter *r, struct value *x, int axis, int64_t rows)
{
    struct shape shape = {.rank = x->shape.rank + 1};
    for (int own = 0; own < shape.rank; own++)
        shape.extent[own] = x->shape.extent[own - (own > axis)];
    shape.extent[axis] = rows;
    shape.extent[axis + 1] /= rows;
    return build_reshape(&r->g, x, &shape);
}

static struct value *transposed(struct rewriter *r, struct value *matrix, int axis)
{
    struct view view = identity_view(&matrix->shape);
    struct view_axis rows = view.axes[axis];
    view.axes[axis] = view.axes[axis + 1];
    view.axes[axis + 1] = rows;
    view.shape.extent[axis] = matrix->shape.extent[axis + 1];
    view.shape.extent[axis + 1] = matrix->shape.extent[axis];
    return build_view(&r->g, matrix, &view);
}

/* ---- The operand of a transform that unscrambles ---- */

struct scrambler {
    struct rewriter *r;
    int axis;
    int64_t n2;
    int visits, count;
    struct value *natural[SEARCH_LIMIT], *scrambled[SEARCH_LIMIT];
};

static struct value *scrambled_view(const struct scrambler *s, struct value *x)
{
    return transposed(s->r, as_matrix(s->r, x, s->axis, s->n2), s->axis);
}

/* Whether it only compares an index with a number, as the mask of a padding does. */
static bool tests_index(const struct value *value)
{
    if (value->primitive == PRIM_VIEW)
        return tests_index(value->operands[0]);
    if (value->primitive != PRIM_POINTWISE || value->type != SCALAR_BOOL ||
        value->operand_count != 2)
        return false;
    const struct value *index = value->operands[0];
    index = index->primitive == PRIM_VIEW ? index->operands[0] : index;
    return index->primitive == PRIM_IOTA && value_is_known(value->operands[1]);
}

/* An operand that many lines share, such as a filter's spectrum, is scrambled once beforehand.
 * Otherwise each line would read it transposed. */
static struct value *scramble_leaf(const struct scrambler *s, struct value *x)
{
    struct value *one = x;
    for (int axis = 0; x->primitive == PRIM_VIEW && axis < x->shape.rank; axis++) {
        bool varies = false;
        for (int from = 0; from < x->operands[0]->shape.rank; from++)
            varies |= x->view[from].step[axis] != 0;
        if (!varies && axis == s->axis)
            return scrambled_view(s, x);
        one = varies ? one : new_slice(s->r, one, axis, 0, 1, BOUNDARY_NEVER);
    }
    struct value *whole = scrambled_view(s, x);
    if (one == x || tests_index(x) || fft_split(&one->shape, s->axis).inner > 1)
        return whole;
    one = new_stored(s->r, x->type, scrambled_view(s, one));
    struct view broadcast = identity_view(&whole->shape);
    return build_view(&s->r->g, one, &broadcast);
}

static struct value *scramble(struct scrambler *s, struct value *x)
{
    for (int i = 0; i < s->count; i++)
        if (s->natural[i] == x)
            return s->scrambled[i];
    if (!value_is_elementwise(x) || s->visits == SEARCH_LIMIT)
        return scramble_leaf(s, x);
    s->visits++;
    struct value *operands[POINTWISE_MAX_OPERANDS] = {0};
    for (int i = 0; i < x->operand_count; i++)
        operands[i] = scramble(s, x->operands[i]);
    s->natural[s->count] = x;
    return s->scrambled[s->count++] = new_like(s->r, x, operands);
}

/* ---- The pass ---- */

/* Columns that are too long for a sector's width of them are split too, unless a pair of them would
 * otherwise be one kernel. */
static bool needs_split(const struct target *target, const struct value *fft, enum pair_role role)
{
    if (fft->fft.real || fft->fft.outer_axes || fft->shape.rank == MAX_RANK)
        return false;
    int64_t length = value_fft_length(fft);
    return role == LONE ? !holds_lines(target, fft->type, length, &fft->shape, fft->fft.axis)
                        : !target->fuses_fft(target, fft->type, length, 1);
}

/* The first two steps, along the axis. The caller stores the result: the kernel for the columns has
 * time to spare, so it is the one to apply the twiddles. */
static struct value *transform_columns(struct rewriter *r, struct value *x, int axis, int64_t rows,
                                       bool inverse)
{
    x = new_fft(r, as_matrix(r, x, axis, rows), (struct fft){.axis = axis, .inverse = inverse});
    return new_twiddled(r, x, axis, inverse);
}

/* NULL if the length has no three factors that suit. */
static struct value *split_twice(struct rewriter *r, const struct value *fft, struct value *x)
{
    int axis = fft->fft.axis;
    struct library_fft sizes = fft_split(&fft->shape, axis);
    int64_t n1 = choose_first_factor(r->g.target, fft->type, sizes.length, sizes.inner);
    if (!n1 || fft->shape.rank + 2 > MAX_RANK)
        return NULL;
    int64_t n2 = choose_rows(r->g.target, fft->type, sizes.length / n1, sizes.inner, false);
    x = new_stored(r, x->type, transform_columns(r, x, axis, n1, fft->fft.inverse));
    x = transform_columns(r, x, axis + 1, n2, fft->fft.inverse);
    /* Row (k2, k1) has the bins from k1 + n1 * k2 on, as if the line had been split once. */
    x = new_stored(r, x->type, transposed(r, x, axis));
    x = as_matrix(r, build_reshape(&r->g, x, &fft->shape), axis, n1 * n2);
    x = new_fft(r, transposed(r, x, axis), fft->fft);
    return build_reshape(&r->g, x, &fft->shape);
}

static struct value *split(struct rewriter *r, const struct value *fft, struct value *x)
{
    enum pair_role role = r->notes[fft->id];
    if (!needs_split(r->g.target, fft, role) || !has_room_for_tables(r))
        return NULL;
    int axis = fft->fft.axis;
    struct library_fft sizes = fft_split(&fft->shape, axis);
    int64_t n1 = choose_rows(r->g.target, fft->type, sizes.length, sizes.inner, role != LONE);
    bool is_long = sizes.length * (int64_t)dtypes[fft->dtype].size > LONG_LINE_BYTES;
    struct value *twice = is_long && (!n1 || role == LONE) ? split_twice(r, fft, x) : NULL;
    if (twice || !n1)
        return twice;

    bool inverse = fft->fft.inverse;
    struct fft columns = fft->fft, rows = {.axis = axis + 1, .inverse = inverse};
    if (role == UNSCRAMBLES) {
        x = scramble(&(struct scrambler){.r = r, .axis = axis, .n2 = sizes.length / n1}, x);
        x = new_fft(r, new_twiddled(r, new_fft(r, x, rows), axis, inverse), columns);
        return build_reshape(&r->g, x, &fft->shape);
    }
    x = new_stored(r, x->type, transform_columns(r, x, axis, n1, inverse));
    x = role == LONE ? new_fft(r, transposed(r, x, axis), columns)
                     : transposed(r, new_fft(r, x, rows), axis);
    return build_reshape(&r->g, x, &fft->shape);
}

static void note_pairs(struct rewriter *r, const struct value *fft)
{
    struct feeders feeders = find_feeders(fft, false);
    for (int i = 0; i < feeders.count; i++) {
        if (r->notes[feeders.fft[i]->id] != UNSCRAMBLES) {
            r->notes[feeders.fft[i]->id] = SCRAMBLES;
            r->notes[fft->id] = UNSCRAMBLES;
        }
    }
}

const struct program *apply_four_step(struct rewriter *r)
{
    for (int id = 0; id < r->old->values.count; id++)
        if (r->uses[id] && r->old->values.items[id]->primitive == PRIM_FFT)
            note_pairs(r, r->old->values.items[id]);
    return rewriter_run(r, split);
}
