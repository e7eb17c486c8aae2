#include "server/compiler/arrays/update.h"

#include "server/compiler/program/arithmetic.h"

static bool covers_in_order(struct array x, struct array patch, const struct placement *placement)
{
    int64_t dense = 1;
    for (int axis = rank_of(patch) - 1; axis >= 0; dense *= extent_of(patch, axis--))
        if (extent_of(patch, axis) > 1 && placement->stride[axis] != dense)
            return false;
    return dense == size_of(x);
}

/* x's dtype and time axis, with other elements. */
static struct array with_value(struct array x, struct value *value)
{
    x.value = value;
    return x;
}

static struct array build_update(struct lowering *g, struct destination to, struct array patch,
                                 const struct placement *placement)
{
    struct view_axis *view = arena_new(g->arena, struct view_axis, 1);
    view->start = placement->offset;
    for (int axis = 0; axis < rank_of(patch); axis++)
        view->step[axis] = extent_of(patch, axis) > 1 ? placement->stride[axis] : 0;
    struct value *operands[] = {to.x.value, build_convert(g, patch.value, to.x.value->type), NULL};
    if (placement->shift.value)
        operands[UPDATE_SHIFT] = broadcast(g, placement->shift, shape_of(patch)).value;
    return with_value(to.x,
                      build_value(g, (struct value){.primitive = PRIM_UPDATE,
                                                    .type = to.x.value->type,
                                                    .dtype = to.dtype,
                                                    .shape = *shape_of(to.x),
                                                    .operands = operands,
                                                    .operand_count = operands[UPDATE_SHIFT] ? 3 : 2,
                                                    .view = view}));
}

/* Whether the value is made element by element from an FFT, within `depth` steps. */
static bool follows_transform(const struct value *value, int depth)
{
    bool follows = value->primitive == PRIM_FFT;
    bool passes = depth > 0 && (value_is_elementwise(value) || value->primitive == PRIM_VIEW);
    for (int i = 0; passes && i < value->operand_count; i++)
        follows = follows || follows_transform(value->operands[i], depth - 1);
    return follows;
}

/* Sets the mask to the elements of x that the patch covers. False unless they make a box. */
static bool find_box(struct lowering *g, struct array x, struct array patch,
                     const struct placement *placement, struct array *mask)
{
    struct array corner = weak_int(g, placement->offset);
    corner = placement->shift.value ? add(g, corner, placement->shift) : corner;
    *mask = to_kind(g, weak_int(g, 1), KIND_BOOL);
    int64_t stride = 1, covered = 1;
    for (int axis = rank_of(x) - 1; axis >= 0; stride *= extent_of(x, axis--)) {
        int64_t extent = extent_of(x, axis), count = 1;
        for (int own = 0; own < rank_of(patch) && extent > 1; own++)
            count = placement->stride[own] == stride ? most(count, extent_of(patch, own)) : count;
        covered *= count;
        struct array first = apply(g, "floor_divide", corner, weak_int(g, stride));
        first = apply(g, "remainder", first, weak_int(g, extent));
        struct array end = add(g, first, weak_int(g, count));
        if (!known_true(g, apply(g, "less_equal", end, weak_int(g, extent))))
            return false;
        if (count == extent)
            continue;
        struct array index = along(g, iota(g, extent), axis, rank_of(x));
        struct array inside = apply(g, "logical_and", apply(g, "greater_equal", index, first),
                                    apply(g, "less", index, end));
        *mask = value_is_known(mask->value) ? inside : apply(g, "logical_and", *mask, inside);
    }
    return covered == size_of(patch);
}

/* An update needs its base in memory. So bins of a spectrum that are set to a number, as by
 * F[:, 100:] = 0, are better chosen by a mask, which fuses with the transforms on both sides. */
static bool fills_spectrum(struct destination to, struct array patch)
{
    enum { SEARCH_DEPTH = 6 };
    return value_is_known(patch.value) && to.dtype == scalar_dtype(to.x.value->type) &&
           !to.x.timing && follows_transform(to.x.value, SEARCH_DEPTH);
}

struct array put_patch(struct lowering *g, struct destination to, struct array patch,
                       struct placement placement)
{
    if (size_of(patch) == 0)
        return to.x;
    struct value *converted = build_convert(g, patch.value, to.x.value->type);
    if (covers_in_order(to.x, patch, &placement))
        return with_value(to.x, build_reshape(g, converted, shape_of(to.x)));
    struct array mask;
    if (!fills_spectrum(to, patch) || !find_box(g, to.x, patch, &placement, &mask))
        return build_update(g, to, patch, &placement);
    struct value filling = *converted; /* a known value has no elements, so any shape will do */
    filling.shape = *shape_of(to.x);
    struct array chosen = where(g, mask, weak(build_value(g, filling)), weak(to.x.value));
    return with_value(to.x, build_convert(g, chosen.value, to.x.value->type));
}

/* One integer for each row, with its position in the high bits and its number in the low ones. */
struct row_keys {
    struct array keys;
    int number_bits, bits;
};

static int bit_count(int64_t n)
{
    return 64 - __builtin_clzll((uint64_t)n | 1);
}

/* A position that is outside [0, limit) becomes `limit`. */
static struct row_keys make_keys(struct lowering *g, struct array positions, int64_t limit)
{
    int64_t count = size_of(positions);
    int number_bits = bit_count(count - 1), room = 63 - bit_count(limit);
    if (number_bits > room)
        arena_fail(g->arena, STATUS_LIMIT,
                   "the number of indices times the size of the array must be under 2**61");
    /* Positions that start at a whole byte may take one pass less to sort. */
    if ((number_bits + 7) / 8 * 8 <= room)
        number_bits = (number_bits + 7) / 8 * 8;
    struct array end = weak_int(g, limit);
    positions = where(g, apply(g, "less", positions, weak_int(g, 0)), end,
                      apply(g, "minimum", positions, end));
    struct array high = multiply(g, positions, weak_int(g, INT64_C(1) << number_bits));
    return (struct row_keys){add(g, high, iota(g, count)), number_bits,
                             number_bits + bit_count(limit)};
}

static struct array sort_keys(struct lowering *g, struct row_keys made, int64_t slab)
{
    const struct call *call = CALL(sort_keys, .first_byte = made.number_bits / 8,
                                   .end_byte = (made.bits + 7) / 8, .slab = slab);
    return weak(call_routine(g, call, &made.keys, 1)[0]);
}

/* Sorted keys have a GPU read the values at random, which wastes most of each access to memory. So
 * many values are sorted and added in slabs that stay in the L2 cache. Each slab passes over the
 * sums, which pays only if it has two values for each. Gives 0 for no slabs. */
static int64_t slab_length(struct array values, int64_t cells)
{
    enum { SLAB_BYTES = 32 << 20, MAX_SLABS = 256 }; /* each slab takes two launches */
    int64_t length = SLAB_BYTES / (int64_t)dtypes[scalar_dtype(values.value->type)].size;
    int64_t count = size_of(values);
    return count > length && count <= MAX_SLABS * length && cells <= length / 2 ? length : 0;
}

struct array add_rows(struct lowering *g, struct array x, struct array indices, struct array rows)
{
    struct array pair[] = {x, rows};
    promote(g, KIND_INT, pair, 2);
    if (size_of(x) == 0 || size_of(rows) == 0)
        return derive(pair[0].value, pair, 2);
    int64_t width = size_of(x) / extent_of(x, 0);
    struct row_keys made = make_keys(g, indices, extent_of(x, 0));
    bool sorts = !g->target->scatters_unsorted && kind_of(pair[0]) != KIND_INT;
    int64_t slab = sorts && width == 1 ? slab_length(pair[1], extent_of(x, 0)) : 0;
    struct array operands[] = {reshape(g, pair[0], SHAPE(extent_of(x, 0), width)),
                               sorts ? sort_keys(g, made, slab) : made.keys,
                               reshape(g, pair[1], SHAPE(size_of(indices), width))};
    const struct call *call = CALL(scatter_add, .number_bits = made.number_bits, .slab = slab);
    struct array sums = derive(call_routine(g, call, operands, 3)[0], pair, 2);
    if (kind_of(sums) == KIND_INT) /* the routine sums in 64 bits */
        sums = to_dtype(g, as_index(sums), dtype_of(sums));
    return reshape(g, sums, shape_of(x));
}

struct row_order order_rows(struct lowering *g, struct array positions, int64_t limit)
{
    int64_t count = size_of(positions);
    struct row_keys made = make_keys(g, positions, limit);
    struct array keys = sort_keys(g, made, 0);
    int bits = made.number_bits;
    struct row_order order = {
        .positions = apply(g, "right_shift", keys, weak_int(g, bits)),
        .numbers = apply(g, "bitwise_and", keys, weak_int(g, (INT64_C(1) << bits) - 1)),
        .keys = keys,
        .number_bits = bits};
    struct array next = extend(g, order.positions, 0, 1, count, weak_int(g, -1), weak_int(g, -1));
    order.is_last = apply(g, "not_equal", order.positions, next);
    return order;
}

static struct array with_shift(struct lowering *g, struct array positions,
                               const struct placement *placement)
{
    return placement->shift.value ? add(g, positions, placement->shift) : positions;
}

struct array put_ordered_rows(struct lowering *g, struct destination to, struct array rows,
                              struct row_order order, struct placement placement)
{
    struct array nowhere = weak_int(g, -size_of(to.x));
    struct array shifts =
        where(g, order.is_last, with_shift(g, order.positions, &placement), nowhere);
    placement.shift = along(g, shifts, 0, rank_of(rows));
    return build_update(g, to, rows, &placement);
}

/* Whether the rows are one row, broadcast. */
static bool are_all_equal(struct array rows)
{
    const struct value *value = rows.value;
    if (value->primitive != PRIM_VIEW)
        return extent_of(rows, 0) == 1 || value_is_known(value);
    for (int from = 0; from < value->operands[0]->shape.rank; from++)
        if (value->view[from].step[0])
            return false;
    return true;
}

struct array put_rows(struct lowering *g, struct destination to, struct array rows,
                      struct array positions, struct placement placement)
{
    if (size_of(rows) == 0)
        return to.x;
    if (are_all_equal(rows)) {
        placement.shift = along(g, with_shift(g, positions, &placement), 0, rank_of(rows));
        return build_update(g, to, rows, &placement);
    }
    struct row_order order = order_rows(g, positions, size_of(to.x));
    return put_ordered_rows(g, to, gather(g, rows, 0, order.numbers), order, placement);
}
