#include "server/compiler/stream/reach.h"

#include <stdlib.h>

#include "server/compiler/program/arithmetic.h"
#include "server/compiler/stream/trend.h"

/* In samples or elements. A longer period or end counts as global. */
#define MAX_PERIOD (INT64_C(1) << 26)

static const struct reach none = {.kind = REACH_NONE}, global = {.kind = REACH_GLOBAL};

static struct reach operand_reach(const struct reach_table *table, const struct value *value, int i)
{
    int index = value->operands[i]->id - table->first_id;
    return index < 0 ? none : table->reaches.items[index];
}

static int64_t to_samples(struct reach reach, int64_t elements)
{
    return (int64_t)((__int128)elements * reach.down / reach.up);
}

/* The reach after a step that makes `up` elements from every `down`. */
static struct reach resampled(struct reach reach, int64_t up, int64_t down)
{
    if (up > MAX_PERIOD || down > MAX_PERIOD)
        return global;
    int64_t periods = down / common_divisor(reach.up, down);
    reach.up = reach.up * periods / down * up;
    reach.down *= periods;
    return reach.up > MAX_PERIOD || reach.down > MAX_PERIOD ? global : reach;
}

struct reach reach_slid(struct reach x, struct sliding s)
{
    if (x.outer > 1 || s.down < 1 || s.operand_extent > MAX_ELEMENTS / s.up)
        return global;
    struct reach y = resampled(x, s.up, s.down);
    y.span += to_samples(x, (s.high - s.low) / s.up);
    y.head = most(divide_down((x.head - 1) * s.up - s.low, s.down) + 1, 0);
    y.tail = most(s.extent + divide_down(s.high - (s.operand_extent - x.tail) * s.up, s.down), 0);
    return y.head + y.tail > s.extent / 4 ? global : y;
}

/* ---- Element by element ---- */

/* For a value whose elements are each made from those of two others at the same place. */
static struct reach merged(struct reach a, struct reach b)
{
    if (a.kind == REACH_NONE || b.kind == REACH_NONE)
        return a.kind == REACH_NONE ? b : a;
    if (a.kind != b.kind || a.kind == REACH_GLOBAL)
        return global;
    a.span = most(a.span, b.span);
    a.ends |= b.ends;
    if (a.kind == REACH_END)
        return a;
    if (a.axis != b.axis || a.outer != b.outer || a.up * b.down != b.up * a.down)
        return global;
    a.head = most(a.head, b.head);
    a.tail = most(a.tail, b.tail);
    return resampled(a, b.up, b.up);
}

/* For a stream that is combined with a value that does not depend on it. That must be the same all
 * along time, or a chunk would have to know where it lies. */
static struct reach beside(struct reach reach, const struct value *fixed)
{
    if (reach.kind != REACH_LOCAL)
        return reach;
    struct trend trend = trend_along(fixed, reach.axis);
    if (!trend_is_flat(trend) || (reach.outer > 1 && trend.head + trend.tail > 0))
        return global;
    reach.head = most(reach.head, trend.head);
    reach.tail = most(reach.tail, trend.tail);
    return reach.head + reach.tail > fixed->shape.extent[reach.axis] / 4 ? global : reach;
}

/* For the operands from `first` on, which all have the value's time axis. */
static struct reach of_operands(const struct reach_table *table, const struct value *value,
                                int first)
{
    struct reach reach = none;
    for (int i = first; i < value->operand_count; i++)
        reach = merged(reach, operand_reach(table, value, i));
    for (int i = first; i < value->operand_count; i++)
        if (operand_reach(table, value, i).kind == REACH_NONE)
            reach = beside(reach, value->operands[i]);
    return reach;
}

/* A join or a pad selects a stream everywhere but at the ends. What it selects there may be
 * anything that is made near them. Global if this `where` is not of that kind. */
static struct reach of_join(const struct reach_table *table, const struct value *value)
{
    for (int middle = 1; middle <= 2 && !operand_reach(table, value, 0).kind; middle++) {
        struct reach reach = operand_reach(table, value, middle);
        struct reach ends = operand_reach(table, value, 3 - middle);
        if (reach.kind != REACH_LOCAL || (ends.kind != REACH_NONE && ends.kind != REACH_END))
            continue;
        struct trend mask = trend_along(value->operands[0], reach.axis);
        if (mask.bounded && mask.low == mask.high && mask.low == (middle == 1)) {
            reach.span = most(reach.span, ends.span);
            return beside(reach, value->operands[0]);
        }
    }
    return global;
}

static struct reach of_pointwise(const struct reach_table *table, const struct value *value)
{
    /* A power of two that keeps complex32 in range may differ from chunk to chunk. */
    if (value_is(value, "ldexp") && operand_reach(table, value, 1).kind == REACH_GLOBAL)
        return operand_reach(table, value, 0);
    struct reach reach = value_is(value, "where") ? of_join(table, value) : global;
    return reach.kind == REACH_GLOBAL ? of_operands(table, value, 0) : reach;
}

/* ---- Data movement ---- */

static struct reach of_view(struct reach x, const struct value *value)
{
    const struct view_axis *position = &value->view[x.axis];
    const int64_t *extent = value->shape.extent;
    struct sliding s = {.operand_extent = value->operands[0]->shape.extent[x.axis],
                        .up = 1,
                        .low = position->start,
                        .high = position->start};
    int time = -1;
    for (int axis = 0; axis < value->shape.rank; axis++) {
        int64_t covered = position->step[axis] * (extent[axis] - 1);
        if (time < 0 && llabs(covered) > s.operand_extent / 2)
            time = axis;
        else
            *(covered < 0 ? &s.low : &s.high) += covered;
    }
    if (position->boundary == BOUNDARY_WRAP || s.high - s.low > s.operand_extent / 4)
        return global;
    if (time < 0) {
        int64_t depth = least(s.high, s.operand_extent - 1 - s.low);
        return (struct reach){REACH_END, .span = x.span + to_samples(x, depth),
                              .ends = depth == s.high ? AT_START : AT_FINISH};
    }
    for (int from = 0; from < value->operands[0]->shape.rank; from++)
        if (from != x.axis && value->view[from].step[time])
            return global;
    x.axis = time;
    s.extent = extent[time];
    s.down = position->step[time];
    bool unchanged = s.down == 1 && s.low == 0 && s.high == 0 && s.extent == s.operand_extent;
    return unchanged ? x : reach_slid(x, s);
}

static int64_t count_between(const struct shape *shape, int first, int end)
{
    int64_t count = 1;
    for (int axis = first; axis < end; axis++)
        count *= shape->extent[axis];
    return count;
}

/* Time goes to the longest axis, which may have been split from the old one or merged with it. */
static struct reach of_reshape(struct reach x, const struct value *value)
{
    const struct shape *from = &value->operands[0]->shape, *to = &value->shape;
    if (to->rank == 0)
        return global;
    int time = longest_axis(to);
    int64_t outer = x.outer * count_between(from, 0, x.axis), before = count_between(to, 0, time);
    int64_t old_row = count_between(from, x.axis + 1, from->rank);
    int64_t new_row = count_between(to, time + 1, to->rank);
    if (outer % before || to->extent[time] % (outer / before))
        return global;
    int64_t common = common_divisor(old_row, new_row);
    struct reach y = resampled(x, old_row / common, new_row / common);
    y.axis = time;
    y.outer = outer / before;
    y.head = divide_up(x.head * old_row, new_row);
    y.tail = divide_up(x.tail * old_row, new_row);
    return y;
}

static struct reach of_gather(const struct reach_table *table, const struct value *value)
{
    struct reach x = operand_reach(table, value, 0), indices = operand_reach(table, value, 1);
    if (x.kind == REACH_NONE && indices.kind == REACH_LOCAL && indices.axis == value->axis)
        return indices; /* a look-up in a table */
    if (x.kind != REACH_LOCAL || x.axis != value->axis)
        return of_operands(table, value, 0);
    struct trend trend = trend_along(value->operands[1], x.axis);
    if (indices.kind != REACH_NONE || !trend.bounded)
        return global;
    /* Its ends are taken to be reflections, which read no further in than they are wide. */
    int64_t extent = value->shape.extent[x.axis];
    struct reach y = reach_slid(x, (struct sliding){value->operands[0]->shape.extent[x.axis],
                                                    extent, 1, trend.slope, trend.low, trend.high});
    y.head = most(y.head, trend.head);
    y.tail = most(y.tail, trend.tail);
    return y.head + y.tail > extent / 4 ? global : y;
}

/* An assignment is local if it replaces the same elements at every time. */
static struct reach of_update(const struct reach_table *table, const struct value *value)
{
    struct reach base = operand_reach(table, value, UPDATE_BASE);
    if (base.kind != REACH_LOCAL || base.outer > 1)
        return global;
    const struct shape *patch = &value->operands[UPDATE_PATCH]->shape;
    int axis = base.axis, along = longest_axis(patch);
    if (patch->rank == 0 || patch->extent[along] != value->shape.extent[axis] ||
        value->view->step[along] != count_between(&value->shape, axis + 1, value->shape.rank))
        return global;
    struct reach reach = base;
    reach.axis = along;
    for (int i = UPDATE_PATCH; i < value->operand_count; i++) {
        struct reach other = operand_reach(table, value, i);
        reach = other.kind ? merged(reach, other) : beside(reach, value->operands[i]);
    }
    reach.axis = axis;
    return reach;
}

/* ---- Across elements ---- */

static struct reach of_reduction(struct reach x, uint32_t axes)
{
    if (axes >> x.axis & 1)
        return global;
    x.axis = __builtin_popcount(~axes & ((1U << x.axis) - 1));
    return x;
}

/* Time may run along a batch axis, down the left matrix or across the right one. */
static struct reach of_matmul(const struct reach_table *table, const struct value *value)
{
    struct reach a = operand_reach(table, value, 0), b = operand_reach(table, value, 1);
    struct reach both = merged(a, b);
    int rows = value->shape.rank - 2;
    if (both.kind != REACH_LOCAL || both.axis < rows)
        return of_operands(table, value, 0);
    return (both.axis == rows ? b : a).kind == REACH_NONE ? both : global;
}

/* Time must run along an axis on which the routine treats its lines separately. Operands that do
 * not have that axis serve all lines. */
static struct reach of_call(const struct reach_table *table, const struct value *value)
{
    struct reach reach = none;
    for (int i = 0; i < value->operand_count; i++)
        reach = merged(reach, operand_reach(table, value, i));
    if (reach.kind != REACH_LOCAL)
        return reach;
    return value->call->batch_axes >> reach.axis & 1 ? reach : global;
}

/* ---- The pass ---- */

/* For a primitive whose other operands do not depend on the stream, and whose first is local. */
static struct reach of_first_operand(struct reach x, const struct value *value)
{
    switch (value->primitive) {
    case PRIM_VIEW:
        return of_view(x, value);
    case PRIM_RESHAPE:
        return of_reshape(x, value);
    case PRIM_SLICE:
        return value->axis == x.axis ? global : x;
    case PRIM_REDUCE:
        return of_reduction(x, value->reduce.axes);
    case PRIM_FFT:
        return value->fft.axis == x.axis ? global : x;
    case PRIM_FILTER: /* along time, fir_filter declares its footprint */
        return value->filter.axis == x.axis ? global : x;
    case PRIM_RESULT:
        return x.axis < value->shape.rank ? x : global;
    default:
        return global;
    }
}

/* Whether some element is made from both ends, as a line through them is. A `where` only lays them
 * side by side. */
static bool mixes_ends(const struct reach_table *table, const struct value *value)
{
    bool from_start = false, from_finish = false;
    for (int i = 0; i < value->operand_count; i++) {
        from_start |= operand_reach(table, value, i).ends == AT_START;
        from_finish |= operand_reach(table, value, i).ends == AT_FINISH;
    }
    return from_start && from_finish && !value_is(value, "where");
}

static struct reach derive_reach(const struct reach_table *table, const struct value *value)
{
    int local = 0, ends = 0, globals = 0;
    for (int i = 0; i < value->operand_count; i++) {
        local += operand_reach(table, value, i).kind == REACH_LOCAL;
        ends += operand_reach(table, value, i).kind == REACH_END;
        globals += operand_reach(table, value, i).kind == REACH_GLOBAL;
    }
    if (!local)
        return mixes_ends(table, value) ? global : of_operands(table, value, 0);
    switch (value->primitive) {
    case PRIM_POINTWISE:
    case PRIM_CONVERT:
    case PRIM_ROUND:
    case PRIM_MARK:
        return of_pointwise(table, value);
    case PRIM_GATHER:
        return of_gather(table, value);
    case PRIM_UPDATE:
        return of_update(table, value);
    case PRIM_MATMUL:
        return of_matmul(table, value);
    case PRIM_CALL:
        return of_call(table, value);
    default: {
        struct reach x = operand_reach(table, value, 0);
        bool alone = x.kind == REACH_LOCAL && local + ends + globals == 1;
        return alone ? of_first_operand(x, value) : global;
    }
    }
}

struct reach *reach_of(struct lowering *g, struct reach_table *table, struct value *value)
{
    if (value->id < table->first_id)
        return arena_copy(g->arena, &none, sizeof none);
    for (int id; (id = table->first_id + table->reaches.count) <= value->id;)
        list_push(g->arena, &table->reaches, derive_reach(table, g->values.items[id]));
    return &table->reaches.items[value->id - table->first_id];
}
