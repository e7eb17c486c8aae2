/* NumPy's functions that assign with no index expression: put, fill_diagonal, copyto and the like.
 * Each op gives the array as that function would leave it. */
#include <inttypes.h>
#include <stdlib.h>

#include "server/compiler/graph/op.h"
#include "server/compiler/ops/indexing/assignment.h"

/* ---- Flat positions ---- */

/* Whether no two elements can have the same position: each stride clears all smaller ones. */
static bool is_disjoint(const struct shape *shape, const int64_t *stride)
{
    for (int axis = 0; axis < shape->rank; axis++) {
        int64_t reach = 0;
        for (int other = 0; other < shape->rank; other++)
            if (other != axis && llabs(stride[other]) <= llabs(stride[axis]))
                reach += llabs(stride[other]) * (shape->extent[other] - 1);
        if (shape->extent[axis] > 1 && llabs(stride[axis]) <= reach)
            return false;
    }
    return true;
}

static struct term lower_put_strided(struct lowering *g, const struct term *arg)
{
    struct destination to = as_destination(g, arg[0]);
    struct array patch = as_patch(g, arg[0], arg[1]);
    struct shape strides = as_ints(g, arg[3]);
    if (strides.rank != rank_of(patch))
        refuse(g, "values of shape %s need %d strides, not %d", SHAPE_TEXT(patch), rank_of(patch),
               strides.rank);
    if (size_of(patch) == 0)
        return array_term(to.x);

    struct placement placement = {0};
    __int128 low = 0, high = 0;
    for (int axis = 0; axis < strides.rank; axis++) {
        placement.stride[axis] = extent_of(patch, axis) > 1 ? strides.extent[axis] : 0;
        *(strides.extent[axis] < 0 ? &low : &high) +=
            (__int128)strides.extent[axis] * (extent_of(patch, axis) - 1);
    }
    struct array offset =
        number_type(arg[2]) == SCALAR_INT ? as_array(g, arg[2]) : weak_int(g, as_int(g, arg[2]));
    if (high - low >= size_of(to.x) ||
        known_true(g, apply(g, "less", offset, weak_int(g, (int64_t)-low))) ||
        known_true(g,
                   apply(g, "greater_equal", offset, weak_int(g, size_of(to.x) - (int64_t)high))))
        refuse_as(g, ERROR_INDEX,
                  "the offset and strides reach outside the %" PRId64 " elements of x",
                  size_of(to.x));

    if (is_disjoint(shape_of(patch), placement.stride)) {
        if (offset.value->primitive == PRIM_CONSTANT)
            placement.offset = offset.value->constant.i;
        else
            placement.shift = offset;
        return array_term(put_patch(g, to, patch, placement));
    }
    for (int axis = 0; axis < strides.rank; axis++) {
        struct array steps =
            multiply(g, iota(g, extent_of(patch, axis)), weak_int(g, placement.stride[axis]));
        offset = add(g, offset, along(g, steps, axis, strides.rank));
    }
    return array_term(
        put_rows(g, to, flatten(g, patch), flatten(g, offset), (struct placement){0}));
}

/* The first `count` of the values, which are repeated if there are too few. */
static struct array cycled(struct lowering *g, struct array values, int64_t count)
{
    return stride(g, flatten(g, values), 0, 0, 1, count, BOUNDARY_WRAP);
}

static struct term lower_put(struct lowering *g, const struct term *arg)
{
    struct destination to = as_destination(g, arg[0]);
    struct array positions = flatten(g, as_integers(g, arg[1])),
                 values = as_patch(g, arg[0], arg[2]);
    int64_t size = size_of(to.x);
    if (size == 0 && size_of(positions) > 0)
        refuse_as(g, ERROR_INDEX, "an empty array has no element to replace");
    enum { RAISE, WRAP, CLIP } mode = as_choice(g, arg[3], "raise wrap clip");
    if (size_of(values) == 0)
        return array_term(to.x);
    if (mode == RAISE)
        positions = checked_indices(g, positions, size);
    else if (mode == WRAP)
        positions = apply(g, "remainder", positions, weak_int(g, size));
    else
        positions = apply(g, "minimum", apply(g, "maximum", positions, weak_int(g, 0)),
                          weak_int(g, size - 1));
    return array_term(
        put_rows(g, to, cycled(g, values, size_of(positions)), positions, (struct placement){0}));
}

static struct term lower_put_along_axis(struct lowering *g, const struct term *arg)
{
    int axis;
    struct array x = as_array_along(g, arg[0], arg[3], &axis), indices = as_array(g, arg[1]);
    require_indices_along(g, indices, x);
    struct term items[MAX_RANK];
    for (int i = 0; i < rank_of(x); i++)
        items[i] =
            array_term(i == axis ? indices : along(g, iota(g, extent_of(x, i)), i, rank_of(x)));
    struct subscript selection = select_index(g, x, tuple_term(g, items, rank_of(x)), false);
    return array_term(put_rows(g, as_destination(g, arg[0]),
                               patch_rows(g, &selection, as_patch(g, arg[0], arg[2])),
                               flatten(g, selection.positions), (struct placement){0}));
}

static struct term lower_fill_diagonal(struct lowering *g, const struct term *arg)
{
    struct destination to = as_destination(g, arg[0]);
    struct array values = as_patch(g, arg[0], arg[1]);
    int rank = rank_of(to.x);
    if (rank < 2)
        refuse(g, "x must have at least two axes, not shape %s", SHAPE_TEXT(to.x));
    int64_t step = 0, end = size_of(to.x);
    for (int axis = 0; axis < rank; axis++) {
        if (rank > 2 && extent_of(to.x, axis) != extent_of(to.x, 0))
            refuse(g, "the axes of shape %s must all have one length", SHAPE_TEXT(to.x));
        step += count_along(to.x, ~1U << axis);
    }
    if (rank == 2 && !as_bool(g, arg[2]) && extent_of(to.x, 0) > extent_of(to.x, 1))
        end = extent_of(to.x, 1) * extent_of(to.x, 1);
    if (size_of(values) == 0)
        return array_term(to.x);
    return array_term(put_patch(g, to, cycled(g, values, (end + step - 1) / step),
                                (struct placement){.stride = {step}}));
}

/* ---- Masks over the whole array ---- */

static struct term replace_where(struct lowering *g, struct term x, struct array mask,
                                 struct array values)
{
    struct destination to = as_destination(g, x);
    struct array patch = flatten(g, where(g, mask, values, to.x));
    return array_term(put_patch(g, to, patch, (struct placement){.stride = {1}}));
}

enum { PUTMASK, PLACE };

static struct term lower_putmask(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]), mask = to_kind(g, as_array(g, arg[1]), KIND_BOOL);
    struct array values = flatten(g, as_patch(g, arg[0], arg[2]));
    if (size_of(mask) != size_of(x))
        refuse(g, "a mask of shape %s does not have the size of shape %s", SHAPE_TEXT(mask),
               SHAPE_TEXT(x));
    mask = reshape(g, mask, shape_of(x));
    if (size_of(values) == 0) {
        if (g->op->variant == PLACE)
            add_check(g, x.value, count_true(g, mask), true, "elements have no value to take");
        return array_term(x);
    }
    if (g->op->variant == PUTMASK || size_of(values) == 1)
        return replace_where(g, arg[0], mask,
                             reshape(g, cycled(g, values, size_of(x)), shape_of(x)));
    struct array numbers = subtract(g, running_count(g, mask), weak_int(g, 1));
    return replace_where(
        g, arg[0], mask,
        gather(g, values, 0, apply(g, "remainder", numbers, weak_int(g, size_of(values)))));
}

static struct term lower_copyto(struct lowering *g, const struct term *arg)
{
    if (!as_choice(g, arg[2], "same_kind unsafe"))
        require_same_kind(g, arg[0], arg[1]);
    const struct shape *shape = shape_of(as_array(g, arg[0]));
    struct array mask = as_array(g, arg[3]),
                 values = fit_patch(g, as_patch(g, arg[0], arg[1]), shape);
    if (kind_of(mask) != KIND_BOOL)
        refuse_type(g, arg[3], "made of booleans");
    return replace_where(g, arg[0], broadcast(g, mask, shape), values);
}

static const struct op ops[] = {
    ROW("put_strided", "x, values, offset, strides", lower_put_strided,
        "x with element i of values at the flat position offset + sum(i * strides)."),
    ROW("put", "x|a, ind, v, mode='raise'", lower_put, "x with the values v at flat indices."),
    ROW("put_along_axis", "x|arr, indices, values, axis", lower_put_along_axis,
        "x with values at indices along an axis, which differ from line to line."),
    ROW("fill_diagonal", "x|a, val, wrap=False", lower_fill_diagonal,
        "x with val on its main diagonal."),
    ROW("putmask", "x|a, mask, values", lower_putmask,
        "x with the values at the same flat positions where mask is true.", .variant = PUTMASK),
    ROW("place", "x|arr, mask, vals", lower_putmask,
        "x with one value after another where mask is true.", .variant = PLACE),
    ROW("copyto", "dst, src, casting='same_kind', where=True", lower_copyto,
        "dst with src, broadcast and cast, where a mask is true."),
    {0},
};

const struct family put_family = {"Assignment", ops, NULL};
