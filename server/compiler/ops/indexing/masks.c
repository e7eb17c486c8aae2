/* Ops that select by a mask or by counts, so that the shapes of their results depend on data. */
#include "server/compiler/ops/indexing/masks.h"

#include "server/compiler/arrays/update.h"
#include "server/compiler/graph/cut.h"

/* ---- Stream compaction ---- */

struct packed_mask {
    struct array words, ends; /* the operands of find_bits */
    struct array count;
};

static struct packed_mask pack(struct lowering *g, struct array x)
{
    if (size_of(x) == 0)
        return (struct packed_mask){.count = weak_int(g, 0)};
    struct array mask = flatten(g, to_kind(g, x, KIND_BOOL));
    struct value **packed = call_routine(g, CALL(pack_mask), &mask, 1);
    struct array ends = along_lines(g, CALL(cumsum), weak(packed[1]), 0);
    return (struct packed_mask){weak(packed[0]), ends, select_at(g, ends, 0, size_of(ends) - 1)};
}

static struct array first_positions(struct lowering *g, struct packed_mask mask, int64_t count)
{
    if (count == 0 || !mask.words.value)
        return filled(g, KIND_INT, 0, SHAPE(count));
    return weak(call_routine(g, CALL(find_bits, .count = count), ARRAYS(mask.words, mask.ends))[0]);
}

struct array true_positions(struct lowering *g, struct array mask)
{
    struct packed_mask packed = pack(g, mask);
    return first_positions(g, packed, ask_int(g, packed.count, size_of(mask)));
}

void unravel(struct lowering *g, struct array indices, const struct shape *shape,
             struct term *per_axis)
{
    for (int axis = shape->rank - 1; axis >= 0; axis--) {
        struct array extent = weak_int(g, shape->extent[axis]);
        per_axis[axis] = array_term(axis ? apply(g, "remainder", indices, extent) : indices);
        indices = apply(g, "floor_divide", indices, extent);
    }
}

static void require_axes(struct lowering *g, struct array x)
{
    if (rank_of(x) == 0)
        refuse(g, "a 0-d array has no indices: give it at least one axis");
}

struct term nonzero_indices(struct lowering *g, struct array x)
{
    require_axes(g, x);
    struct term per_axis[MAX_RANK];
    unravel(g, true_positions(g, x), shape_of(x), per_axis);
    return tuple_term(g, per_axis, rank_of(x));
}

static struct term lower_nonzero(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    if (is_none(arg[1]))
        return nonzero_indices(g, x);
    require_axes(g, x);
    int64_t size = as_size(g, arg[1], 0);
    struct array fill = weak_int(g, as_int(g, arg[2]));
    struct packed_mask packed = pack(g, x);
    struct array indices = first_positions(g, packed, size);

    struct array excess = subtract(g, packed.count, weak_int(g, size));
    add_check(g, indices.value, apply(g, "maximum", excess, weak_int(g, 0)).value, false,
              "nonzero elements did not fit the size");
    struct array valid = apply(g, "less", iota(g, size), packed.count);
    struct term per_axis[MAX_RANK];
    unravel(g, indices, shape_of(x), per_axis);
    for (int axis = 0; axis < rank_of(x); axis++)
        per_axis[axis] = array_term(where(g, valid, per_axis[axis].array, fill));
    return tuple_term(g, per_axis, rank_of(x));
}

static struct term lower_flatnonzero(struct lowering *g, const struct term *arg)
{
    return array_term(true_positions(g, as_array(g, arg[0])));
}

static struct term lower_argwhere(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]), positions = true_positions(g, x), columns[MAX_RANK];
    if (rank_of(x) == 0)
        return array_term(filled(g, KIND_INT, 0, SHAPE(size_of(positions), 0)));
    struct term per_axis[MAX_RANK];
    unravel(g, positions, shape_of(x), per_axis);
    for (int axis = 0; axis < rank_of(x); axis++)
        columns[axis] = per_axis[axis].array;
    return array_term(stack(g, columns, rank_of(x), 1));
}

/* The condition may be longer than the axis, if it is false there. */
static struct term take_where(struct lowering *g, struct array condition, struct array x, int axis)
{
    struct array positions = true_positions(g, condition);
    if (size_of(condition) > extent_of(x, axis))
        positions = checked_indices(g, positions, extent_of(x, axis));
    return array_term(gather(g, x, axis, positions));
}

static struct term lower_compress(struct lowering *g, const struct term *arg)
{
    int axis;
    struct array x = as_array_along(g, arg[1], arg[2], &axis);
    return take_where(g, as_vector(g, arg[0]), x, axis);
}

static struct term lower_extract(struct lowering *g, const struct term *arg)
{
    return take_where(g, as_array(g, arg[0]), flatten(g, as_array(g, arg[1])), 0);
}

/* ---- Counts ---- */

/* For each of `length` bins, the sum of the weights whose index is that bin's. */
static struct array add_into_bins(struct lowering *g, struct array indices, struct array weights,
                                  int64_t length)
{
    struct array zeros = filled(g, kind_of(weights), 0, SHAPE(length));
    return weak(add_rows(g, zeros, indices, broadcast(g, weights, shape_of(indices))).value);
}

static void require_no_negatives(struct lowering *g, struct array x, struct array subject,
                                 const char *what)
{
    add_check(g, subject.value, count_true(g, apply(g, "less", x, weak_int(g, 0))), true, what);
}

/* The index rises by one wherever a run ends. */
struct array repeated_positions(struct lowering *g, struct array counts)
{
    if (size_of(counts) == 0)
        return iota(g, ask_int(g, weak_int(g, 0), 0));
    /* In floats the total cannot wrap, and it is exact for any that could fit in memory. */
    struct array total = sum(g, to_kind(g, counts, KIND_REAL), 1);
    total = to_kind(g, apply(g, "minimum", total, weak_real(g, 2.0 * MAX_ELEMENTS)), KIND_INT);
    require_no_negatives(g, counts, total, "counts are negative");
    int64_t length = ask_int(g, total, size_of(counts));
    if (length < 0)
        refuse(g, "counts must not be negative");
    if (length == 0)
        return iota(g, 0);
    struct array ends = along_lines(g, CALL(cumsum), counts, 0);
    return along_lines(g, CALL(cumsum), add_into_bins(g, ends, weak_int(g, 1), length), 0);
}

static struct term lower_bincount(struct lowering *g, const struct term *arg)
{
    struct array x = as_vector(g, arg[0]), weights = weak_int(g, 1);
    if (kind_of(x) > KIND_INT && size_of(x) > 0)
        refuse_type(g, arg[0], "made of integers");
    x = kind_of(x) == KIND_BOOL ? to_kind(g, x, KIND_INT) : as_integers(g, arg[0]);
    int64_t least = as_size(g, arg[2], 0);
    if (!is_none(arg[1])) {
        weights = as_vector(g, arg[1]);
        if (kind_of(weights) == KIND_COMPLEX)
            refuse_type(g, arg[1], "real");
        if (size_of(weights) != size_of(x))
            refuse(g, "weights has shape %s, but x has %s", SHAPE_TEXT(weights), SHAPE_TEXT(x));
        weights = weak(build_convert(g, weights.value, SCALAR_DOUBLE));
    }
    if (size_of(x) == 0)
        return array_term(filled(g, KIND_INT, 0, SHAPE(ask_int(g, weak_int(g, least), 0))));

    struct array last = apply(g, "maximum", reduce(g, REDUCE_MAX, x, 1), weak_int(g, least - 1));
    require_no_negatives(g, x, last, "values are negative");
    int64_t length = extent_sum(g, ask_int(g, last, least ? least - 1 : 0), 1);
    if (length <= 0)
        refuse(g, "x must not be negative");
    struct array sums = add_into_bins(g, x, weights, length);
    return is_none(arg[1]) ? array_term(sums) : cast(g, sums, DTYPE_FLOAT64, false);
}

/* ---- Trimming ---- */

static struct term lower_trim_zeros(struct lowering *g, const struct term *arg)
{
    enum { FRONT, BACK, ENDS = 4 };
    int trim = as_choice(g, arg[1], "f b fb bf F B FB BF") % ENDS;
    struct array x = as_array(g, arg[0]);
    struct axes axes = as_axes(g, arg[2], rank_of(x));
    struct array nonzero = to_kind(g, x, KIND_BOOL);
    for (int i = 0; i < axes.count; i++) {
        int axis = axes.axis[i];
        int64_t extent = extent_of(x, axis), start = 0, end = 0;
        if (size_of(nonzero) > 0) {
            struct array index = along(g, iota(g, extent), axis, rank_of(x));
            struct array before = where(g, nonzero, index, weak_int(g, extent));
            struct array after = where(g, nonzero, add(g, index, weak_int(g, 1)), weak_int(g, 0));
            if (trim != BACK)
                start = ask_int(g, reduce(g, REDUCE_MIN, before, all_axes(x)), 0);
            end = trim == FRONT ? extent
                                : ask_int(g, reduce(g, REDUCE_MAX, after, all_axes(x)), extent);
        }
        x = end > start ? slice(g, x, axis, start, end - start) : slice(g, x, axis, 0, 0);
    }
    return array_term(x);
}

static const struct op ops[] = {
    ROW("nonzero", "x|a, size=None, fill_value=0", lower_nonzero,
        "For each axis, the indices of the nonzero elements. With a size, of the first that many, "
        "padded with fill_value."),
    ROW("flatnonzero", "a", lower_flatnonzero, "The flat indices of the nonzero elements."),
    ROW("argwhere", "a", lower_argwhere, "A row of indices for each nonzero element."),
    ROW("compress", "condition, a, axis=None", lower_compress,
        "The slices along an axis where a vector of conditions holds."),
    ROW("extract", "condition, arr", lower_extract,
        "The elements where the condition holds, as a vector."),
    ROW("trim_zeros", "filt, trim='fb', axis=None", lower_trim_zeros,
        "Without the zeros at the front ('f'), at the back ('b') or at both ends."),
    ROW("bincount", "x, weights=None, minlength=0", lower_bincount,
        "How often each integer from 0 up occurs, or the sum of its weights."),
    {0},
};

const struct family mask_family = {"Masks and counts", ops, NULL};
