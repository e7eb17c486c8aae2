/* x[index] = value, and adding at an index. Each op gives the array as NumPy would leave it. */
#include "server/compiler/ops/indexing/assignment.h"

#include <math.h>

#include "server/compiler/arrays/range.h"
#include "server/compiler/timing/timing_rules.h"

/* add_at sums apart from x, and writes back only the rows that it touches, if x has this many times
 * as many elements as are added. Otherwise a pass over x costs less than ordering the indices. */
enum { SPARSE_RATIO = 16 };

/* ---- Dtypes and shapes ---- */

struct destination as_destination(struct lowering *g, struct term x)
{
    struct destination to = {as_array(g, x), stored_type(g, x).dtype};
    /* In the scaled form (range.h) a patch may change the exponent, and so every element. */
    if (to.dtype != to.x.value->dtype || (to.dtype == DTYPE_COMPLEX32 && g->scaled))
        to.dtype = scalar_dtype(to.x.value->type);
    return to;
}

void require_same_kind(struct lowering *g, struct term x, struct term value)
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

struct array as_patch(struct lowering *g, struct term x, struct term value)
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

struct array fit_patch(struct lowering *g, struct array patch, const struct shape *shape)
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

struct array patch_rows(struct lowering *g, const struct subscript *selection, struct array values)
{
    values = fit_patch(g, values, shape_of(selection_read(g, selection)));
    return merge_axes(g, values, all_axes(selection->indices) << selection->axis, 0);
}

/* The mask, shaped to broadcast over the selection's view. */
static struct array mask_over_view(struct lowering *g, const struct subscript *selection)
{
    return expand(g, selection->mask,
                  ((1U << selection->view.shape.rank) - 1) & ~selection->gathered);
}

struct array running_count(struct lowering *g, struct array mask)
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
    values = move_axis(g, fit_patch(g, values, &shape), selection->axis, first);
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
        return put_patch(g, to, fit_patch(g, patch, &selection.view.shape),
                         place_view(g, &selection));
    return put_rows(g, to, patch_rows(g, &selection, patch), flatten(g, selection.positions),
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
                                               : fit_patch(g, value, &selection.view.shape);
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
        gather(g, patch_rows(g, selection, selection_read(g, selection)), 0, order.numbers);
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
        return assign(g, x, index, array_term(add(g, old, fit_patch(g, values, shape_of(old)))));
    }
    struct array rows = patch_rows(g, &selection, values);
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
    struct term index =
        arg[1].is == TERM_TUPLE ? arg[1] : index_along(g, array_term(as_integers(g, arg[1])), axis);
    return array_term(add_at(g, array_term(x), index, pair[1]));
}

static const struct op ops[] = {
    ROW("setitem", "x, index, value, casting='unsafe'", lower_setitem,
        "x after x[index] = value. Of repeated indices the last wins.", .timing = time_setitem),
    ROW("add_at", "x, index, values", lower_add_at,
        "x after NumPy's add.at(x, index, values). Repeats add up, always in the same order."),
    ROW("scatter_add", "x, indices, values, axis=0", lower_scatter_add,
        "As add_at, along an axis or at a tuple of indices, but x and values are promoted."),
    {0},
};

const struct family assignment_family = {"Assignment", ops, NULL};
