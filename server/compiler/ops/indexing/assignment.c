/* Assignment. Each op gives the array as NumPy's statement of that kind would leave it. */
#include <inttypes.h>
#include <math.h>
#include <stdlib.h>

#include "server/compiler/arrays/range.h"
#include "server/compiler/arrays/update.h"
#include "server/compiler/ops/indexing/selection.h"
#include "server/compiler/timing/timing_rules.h"

/* add_at sums apart from x, and writes back only the rows that it touches, if x has this many times
 * as many elements as are added. Otherwise a pass over x costs less than ordering the indices. */
enum { SPARSE_RATIO = 16 };

/* ---- Dtypes and shapes ---- */

static struct destination as_destination(struct lowering *g, struct term x)
{
    struct destination to = {as_array(g, x), stored_type(g, x).dtype};
    /* In the scaled form (range.h) a patch may change the exponent, and so every element. */
    if (to.dtype != to.x.value->dtype || (to.dtype == DTYPE_COMPLEX32 && g->scaled))
        to.dtype = scalar_dtype(to.x.value->type);
    return to;
}

static void require_same_kind(struct lowering *g, struct term x, struct term value)
{
    if (kind_of(as_array(g, value)) > kind_of(as_array(g, x)))
        refuse_as(g, ERROR_TYPE, "%s values cannot be cast to %s by the rule 'same_kind'",
                  dtypes[stored_type(g, value).dtype].name, dtypes[stored_type(g, x).dtype].name);
}

/* NumPy casts an array as it is, but refuses a Python number that the dtype cannot hold. */
static void require_number_fits(struct lowering *g, struct array number, enum dtype dtype)
{
    const struct dtype_info *info = &dtypes[dtype];
    if (kind_of(number) == KIND_COMPLEX && info->kind != 'c' && info->kind != 'b')
        refuse_as(g, ERROR_TYPE, "a complex number cannot be assigned to %s", info->name);
    if (info->kind != 'i' && info->kind != 'u')
        return;
    number = to_kind(g, number, KIND_REAL);
    if (known_true(g, apply(g, "isnan", number)))
        refuse(g, "NaN cannot be assigned to %s", info->name);
    double end = ldexp(1, 8 * (int)info->size - (info->kind == 'i'));
    /* The largest integers of 64 bits round up to `end`. */
    if (known_true(g, apply(g, info->size == 8 ? "greater" : "greater_equal", number,
                            weak_real(g, end))) ||
        known_true(g, apply(g, "less", apply(g, "ceil", number),
                            weak_real(g, info->kind == 'i' ? -end : 0))))
        refuse_as(g, ERROR_OVERFLOW, "the number is out of range for %s", info->name);
}

/* The value, cast to x's dtype. */
static struct array as_patch(struct lowering *g, struct term x, struct term value)
{
    enum dtype dtype = stored_type(g, x).dtype;
    enum kind kind = kind_of(as_array(g, x));
    value = kind >= KIND_REAL ? wide_as_real(g, value) : value;
    struct array patch = as_array(g, value);
    if (weak_type(value) != SCALAR_COUNT)
        require_number_fits(g, patch, dtype);
    if (kind_of(patch) == KIND_COMPLEX && kind != KIND_COMPLEX && kind != KIND_BOOL) {
        warn(g, "assigning complex values to %s discards their imaginary parts",
             dtypes[dtype].name);
        patch = apply(g, "real", patch);
    }
    if (dtype != DTYPE_COMPLEX32)
        return cast(g, patch, dtype, false).array;
    if (as_destination(g, x).dtype != DTYPE_COMPLEX32)
        return to_kind(g, patch, kind);
    struct output stored = store_in_range(g, patch, dtype);
    return reload_in_range(g, &stored);
}

/* As `broadcast`, but leading axes of extent 1 may be dropped too. */
static struct array fit(struct lowering *g, struct array patch, const struct shape *shape)
{
    while (rank_of(patch) > shape->rank && extent_of(patch, 0) == 1)
        patch = select_at(g, patch, 0, 0);
    return broadcast(g, patch, shape);
}

/* ---- Writing a selection ---- */

/* Where the elements of the selection's view lie in x. */
static struct placement place_view(struct lowering *g, const struct subscript *selection)
{
    struct placement placement = {0};
    int64_t stride = 1;
    for (int from = rank_of(selection->x) - 1; from >= 0;
         stride *= extent_of(selection->x, from--)) {
        const struct view_axis *along = &selection->view.axes[from];
        placement.offset += along->start * stride;
        for (int axis = 0; axis < selection->view.shape.rank; axis++)
            if (selection->view.shape.extent[axis] > 1)
                placement.stride[axis] += along->step[axis] * stride;
        if (!selection->moving[from].start.value)
            continue;
        struct array shift = multiply(g, selection->moving[from].start, weak_int(g, stride));
        placement.shift = placement.shift.value ? add(g, placement.shift, shift) : shift;
    }
    return placement;
}

/* The same for rows: axis 0 runs over the indices, and the others over the axes not gathered. */
static struct placement place_rows(struct lowering *g, const struct subscript *selection)
{
    struct placement view = place_view(g, selection), rows = {view.offset, .shift = view.shift};
    for (int axis = 0, kept = 1; axis < selection->view.shape.rank; axis++)
        if (!(selection->gathered >> axis & 1))
            rows.stride[kept++] = view.stride[axis];
    return rows;
}

/* Values for x[index], as one row for each index. */
static struct array as_rows(struct lowering *g, const struct subscript *selection,
                            struct array values)
{
    values = fit(g, values, shape_of(selection_read(g, selection)));
    return merge_axes(g, values, all_axes(selection->indices) << selection->axis, 0);
}

/* The mask, shaped to broadcast over the selection's view. */
static struct array mask_over_view(struct lowering *g, const struct subscript *selection)
{
    return expand(g, selection->mask,
                  ((1U << selection->view.shape.rank) - 1) & ~selection->gathered);
}

/* For each element of a mask, how many are true up to and including it. */
static struct array running_count(struct lowering *g, struct array mask)
{
    struct array ones = to_kind(g, flatten(g, mask), KIND_INT);
    return reshape(g, along_lines(g, CALL(cumsum), ones, 0), shape_of(mask));
}

/* Spreads the values for x[mask] over the selection's view, each to where its true is. Returns in
 * *surplus how far their number is from that of the trues. */
static struct array spread(struct lowering *g, const struct subscript *selection,
                           struct array values, struct array *surplus)
{
    struct array view = selection_view(g, selection);
    struct shape shape = *shape_of(merge_axes(g, view, selection->gathered, selection->axis));
    int own = selection->axis + rank_of(values) - shape.rank;
    int64_t count = shape.extent[selection->axis] = own < 0 ? 1 : extent_of(values, own);
    int first = __builtin_ctz(selection->gathered);
    values = move_axis(g, fit(g, values, &shape), selection->axis, first);
    *surplus = weak_int(g, 0);
    if (count == 1)
        return expand(g, select_at(g, values, first, 0), selection->gathered);
    *surplus =
        apply(g, "abs", subtract(g, weak(count_true(g, selection->mask)), weak_int(g, count)));
    if (count == 0)
        return view;
    return gather(g, values, first, subtract(g, running_count(g, selection->mask), weak_int(g, 1)));
}

/* x[mask] = values or, with `adds`, x[mask] += values. */
static struct array put_masked(struct lowering *g, struct term x, const struct subscript *selection,
                               struct array values, bool adds)
{
    struct array surplus, old = selection_view(g, selection);
    values = spread(g, selection, values, &surplus);
    if (adds)
        values = as_patch(g, x, array_term(add(g, old, values)));
    struct array patch = where(g, mask_over_view(g, selection), values, old);
    struct array result = put_patch(g, as_destination(g, x), patch, place_view(g, selection));
    add_check(g, result.value, surplus.value, true,
              "values too many or too few are given for the mask");
    return result;
}

static struct array assign(struct lowering *g, struct term x, struct term index, struct term value)
{
    struct destination to = as_destination(g, x);
    struct subscript selection = select_index(g, to.x, index, true);
    struct array patch = as_patch(g, x, value);
    if (selection.mask.value)
        return put_masked(g, x, &selection, patch, false);
    if (!selection.gathered)
        return put_patch(g, to, fit(g, patch, &selection.view.shape), place_view(g, &selection));
    return put_rows(g, to, as_rows(g, &selection, patch), flatten(g, selection.positions),
                    place_rows(g, &selection));
}

static struct term set_list_item(struct lowering *g, const struct term *arg)
{
    struct term list = arg[0];
    struct term *items = arena_copy(g->arena, list.items, list.count * sizeof *items);
    items[as_position(g, arg[1], list.count)] = arg[2];
    list.items = items;
    return list;
}

static struct term lower_setitem(struct lowering *g, const struct term *arg)
{
    if (arg[0].is == TERM_LIST)
        return set_list_item(g, arg);
    if (arg[0].is != TERM_ARRAY)
        refuse_type(g, arg[0], "an array or a list");
    if (as_choice(g, arg[3], "unsafe same_kind"))
        require_same_kind(g, arg[0], arg[2]);
    return array_term(assign(g, arg[0], arg[1], arg[2]));
}

/* The result has x's time axes. Where an element comes from is known only if the index takes those
 * axes whole or by a mask, as the result is then element by element in time. */
static const struct timing *time_setitem(struct lowering *g, const struct term *arg, struct array y)
{
    struct subscript selection = select_index(g, as_array(g, arg[0]), arg[1], true);
    struct array value = as_array(g, arg[2]);
    int to[MAX_RANK];
    uint32_t whole = 0;
    for (int axis = 0; axis < selection.view.shape.rank; axis++) {
        to[axis] = -1;
        bool indexed = selection.gathered >> axis & 1 && !selection.mask.value;
        for (int from = 0; from < rank_of(y) && !indexed; from++)
            if (selection.view.axes[from].step[axis] == 1 &&
                selection.view.shape.extent[axis] == extent_of(y, from)) {
                to[axis] = from;
                whole |= 1U << from;
            }
    }
    struct array source = selection.mask.value ? mask_over_view(g, &selection)
                          : selection.gathered ? weak_int(g, 0)
                                               : fit(g, value, &selection.view.shape);
    bool is_lost = selection.gathered && (value.timing || selection.indices.timing);
    struct timing *list =
        timing_copy(g, timing_merge(g, selection.x.timing,
                                    timing_move_axes(g, source, to, shape_of(y)), false));
    for (struct timing *timing = list; timing; timing = timing->next) {
        timing->located &= !is_lost && !(timing_axes(timing) & ~whole);
        timing->scrambled |= timing->spectral != 0;
    }
    return list;
}

/* ---- Adding at indices ---- */

/* Sums into a copy of the indexed rows alone: those at one position, into the last of them. */
static struct array add_sparsely(struct lowering *g, struct term x,
                                 const struct subscript *selection, struct array rows)
{
    struct row_order order = order_rows(g, flatten(g, selection->positions), size_of(selection->x));
    struct array groups =
        subtract(g, running_count(g, order.is_last), to_kind(g, order.is_last, KIND_INT));
    struct array old =
        gather(g, as_rows(g, selection, selection_read(g, selection)), 0, order.numbers);
    struct array is_last = along(g, order.is_last, 0, rank_of(rows));
    /* Adding -0.0 changes nothing, not even the sign of a zero. */
    struct array nothing = apply(
        g, "negative", filled(g, kind_of(old) < KIND_INT ? KIND_INT : kind_of(old), 0, NO_AXES));
    struct array sums =
        add_rows(g, broadcast(g, nothing, shape_of(old)), groups, where(g, is_last, old, nothing));
    sums = add_rows(g, sums, groups, gather(g, rows, 0, order.numbers));
    return put_ordered_rows(g, as_destination(g, x),
                            as_patch(g, x, array_term(gather(g, sums, 0, groups))), order,
                            place_rows(g, selection));
}

static struct array add_densely(struct lowering *g, struct term x,
                                const struct subscript *selection, struct array rows)
{
    struct array view = selection_view(g, selection);
    struct array sums = add_rows(g, merge_axes(g, view, selection->gathered, 0),
                                 flatten(g, selection->indices), rows);
    /* The sums have the gathered axes first. This puts them back in the view's order. */
    struct shape shape = {0};
    int order[MAX_RANK] = {0};
    for (int pass = 1; pass >= 0; pass--)
        for (int axis = 0; axis < rank_of(view); axis++)
            if ((int)(selection->gathered >> axis & 1) == pass) {
                order[axis] = shape.rank;
                shape_push(g, &shape, extent_of(view, axis));
            }
    sums = permute(g, reshape(g, sums, &shape), order);
    return put_patch(g, as_destination(g, x), as_patch(g, x, array_term(sums)),
                     place_view(g, selection));
}

static struct array add_at(struct lowering *g, struct term x, struct term index,
                           struct array values)
{
    struct subscript selection = select_index(g, as_array(g, x), index, true);
    if (selection.mask.value)
        return put_masked(g, x, &selection, values, true);
    if (!selection.gathered || size_of(selection.indices) == 1) {
        struct array old = selection_read(g, &selection);
        return assign(g, x, index, array_term(add(g, old, fit(g, values, shape_of(old)))));
    }
    struct array rows = as_rows(g, &selection, values);
    if (size_of(rows) == 0)
        return selection.x;
    bool sparse = size_of(rows) < shape_count(&selection.view.shape) / SPARSE_RATIO;
    return (sparse ? add_sparsely : add_densely)(g, x, &selection, rows);
}

static struct term lower_add_at(struct lowering *g, const struct term *arg)
{
    require_same_kind(g, arg[0], arg[2]);
    return array_term(add_at(g, arg[0], arg[1], as_array(g, arg[2])));
}

static struct term lower_scatter_add(struct lowering *g, const struct term *arg)
{
    struct array pair[] = {as_array(g, arg[0]), as_array(g, arg[2])};
    int axis = as_axis(g, arg[3], rank_of(pair[0]));
    if (arg[1].is == TERM_TUPLE && axis != 0)
        refuse(g, "a tuple of indices has one array for each axis, so it takes no axis");
    promote(g, KIND_INT, pair, 2);
    struct array x = derive(pair[0].value, pair, 2);
    x.stream = (struct stream_axis){0};
    struct term index =
        arg[1].is == TERM_TUPLE ? arg[1] : index_along(g, array_term(as_integers(g, arg[1])), axis);
    return array_term(add_at(g, array_term(x), index, pair[1]));
}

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
    if (kind_of(indices) != KIND_INT)
        refuse_as(g, ERROR_INDEX, "indices must be an array of integers");
    if (rank_of(indices) != rank_of(x))
        refuse(g, "indices of shape %s must have as many axes as shape %s", SHAPE_TEXT(indices),
               SHAPE_TEXT(x));
    struct term items[MAX_RANK];
    for (int i = 0; i < rank_of(x); i++)
        items[i] =
            array_term(i == axis ? indices : along(g, iota(g, extent_of(x, i)), i, rank_of(x)));
    struct subscript selection = select_index(g, x, tuple_term(g, items, rank_of(x)), false);
    return array_term(put_rows(g, as_destination(g, arg[0]),
                               as_rows(g, &selection, as_patch(g, arg[0], arg[2])),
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
    struct array mask = as_array(g, arg[3]), values = fit(g, as_patch(g, arg[0], arg[1]), shape);
    if (kind_of(mask) != KIND_BOOL)
        refuse_type(g, arg[3], "made of booleans");
    return replace_where(g, arg[0], broadcast(g, mask, shape), values);
}

static const struct op ops[] = {
    ROW("setitem", "x, index, value, casting='unsafe'", lower_setitem,
        "x after x[index] = value. Of repeated indices the last wins.", .timing = time_setitem),
    ROW("add_at", "x, index, values", lower_add_at,
        "x after NumPy's add.at(x, index, values). Repeats add up, always in the same order."),
    ROW("scatter_add", "x, indices, values, axis=0", lower_scatter_add,
        "As add_at, along an axis or at a tuple of indices, but x and values are promoted."),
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

const struct family assignment_family = {"Assignment", ops, NULL};
