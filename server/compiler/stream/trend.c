#include "server/compiler/stream/trend.h"

#include <stdlib.h>

#include "server/compiler/program/arithmetic.h"
#include "server/compiler/program/builder.h"

enum { MAX_VISITS = 1024 };

/* Beyond these the arithmetic here could overflow. */
#define MAX_SLOPE (INT64_C(1) << 20)
#define MAX_OFFSET (INT64_C(1) << 60)

struct trend_search {
    int64_t length; /* of the axis */
    int visits;
};

static const struct trend unknown = {0}, flat = {.found = true};

static struct trend line(__int128 slope, __int128 low, __int128 high)
{
    if (slope < -MAX_SLOPE || slope > MAX_SLOPE || low < -MAX_OFFSET || high > MAX_OFFSET)
        return slope ? unknown : flat;
    return (struct trend){true, (int64_t)slope, true, .low = (int64_t)low, .high = (int64_t)high};
}

static struct trend number(int64_t value)
{
    return line(0, value, value);
}

static bool is_number(struct trend a)
{
    return trend_is_flat(a) && a.bounded && a.low == a.high;
}

static struct trend with_ends_of(struct trend a, struct trend b)
{
    a.head = most(a.head, b.head);
    a.tail = most(a.tail, b.tail);
    return a;
}

/* a + factor * b */
static struct trend plus(struct trend a, int64_t factor, struct trend b)
{
    if (!a.bounded || !b.bounded)
        return trend_is_flat(a) && trend_is_flat(b) ? flat : unknown;
    __int128 wide = factor;
    return line(a.slope + wide * b.slope, a.low + wide * (factor < 0 ? b.high : b.low),
                a.high + wide * (factor < 0 ? b.low : b.high));
}

/* a < b. Where two lines cross, the shorter side of the crossing counts as an end. */
static struct trend is_less(const struct trend_search *search, struct trend a, struct trend b)
{
    struct trend gap = plus(b, -1, a);
    if (!gap.found || !gap.slope)
        return gap.bounded && (gap.low > 0) == (gap.high > 0) ? number(gap.low > 0)
               : gap.found                                    ? flat
                                                              : unknown;
    bool rises = gap.slope > 0;
    int64_t slope = llabs(gap.slope);
    /* It has its first value before `begin`, and its last value from `end` on. */
    int64_t begin = rises ? divide_down(-gap.high, slope) + 1 : -divide_down(-gap.low, slope);
    int64_t end = rises ? divide_down(-gap.low, slope) + 1 : -divide_down(-gap.high, slope);
    bool crosses_early = end < search->length / 2;
    struct trend result = number(crosses_early == rises);
    if (crosses_early)
        result.head = most(end, 0);
    else
        result.tail = most(search->length - begin, 0);
    return result;
}

static struct trend choose(struct trend condition, struct trend yes, struct trend no)
{
    if (is_number(condition))
        return with_ends_of(condition.low ? yes : no, condition);
    bool all_flat = trend_is_flat(condition) && trend_is_flat(yes) && trend_is_flat(no);
    return all_flat ? with_ends_of(with_ends_of(with_ends_of(flat, condition), yes), no) : unknown;
}

static struct trend negation(struct trend a)
{
    return choose(a, number(0), number(1));
}

/* Of a function of integers or booleans. The caller adds the ends of the operands. */
static struct trend integer_trend(const struct trend_search *search, const struct value *value,
                                  const struct trend *operands)
{
    struct trend a = operands[0], b = operands[value->operand_count > 1];
    if (value_is(value, "add") && value->type == SCALAR_INT)
        return plus(a, 1, b);
    if (value_is(value, "subtract"))
        return plus(a, -1, b);
    if (value_is(value, "negative"))
        return plus(number(0), -1, a);
    if (value_is(value, "multiply") && (is_number(a) || is_number(b)))
        return is_number(a) ? plus(number(0), a.low, b) : plus(number(0), b.low, a);
    if (value_is(value, "less"))
        return is_less(search, a, b);
    if (value_is(value, "greater"))
        return is_less(search, b, a);
    if (value_is(value, "greater_equal"))
        return negation(is_less(search, a, b));
    if (value_is(value, "less_equal"))
        return negation(is_less(search, b, a));
    if (value_is(value, "minimum"))
        return choose(is_less(search, a, b), a, b);
    if (value_is(value, "maximum"))
        return choose(is_less(search, a, b), b, a);
    if (value_is(value, "abs"))
        return choose(is_less(search, a, number(0)), plus(number(0), -1, a), a);
    if (value_is(value, "logical_not"))
        return negation(a);
    if (value_is(value, "logical_and"))
        return choose(a, b, number(0));
    if (value_is(value, "logical_or"))
        return choose(a, number(1), b);
    return unknown;
}

/* `index` has the trend of the index along each axis of the value. */
static struct trend trend_at(struct trend_search *search, const struct value *value,
                             const struct trend *index);

static struct trend pointwise_trend(struct trend_search *search, const struct value *value,
                                    const struct trend *index)
{
    struct trend operands[POINTWISE_MAX_OPERANDS] = {0}, ends = flat;
    bool all_flat = true;
    for (int i = 0; i < value->operand_count; i++) {
        operands[i] = trend_at(search, value->operands[i], index);
        all_flat &= trend_is_flat(operands[i]);
        ends = with_ends_of(ends, operands[i]);
    }
    if (value_is(value, "where"))
        return choose(operands[0], operands[1], operands[2]);
    struct trend result = unknown;
    if (value->primitive == PRIM_POINTWISE && value->operands[0]->type <= SCALAR_INT &&
        value->type <= SCALAR_INT)
        result = integer_trend(search, value, operands);
    return result.found ? with_ends_of(result, ends) : all_flat ? ends : unknown;
}

static struct trend view_trend(struct trend_search *search, const struct value *view,
                               const struct trend *index)
{
    const struct value *source = view->operands[0];
    struct trend inner[MAX_RANK];
    for (int from = 0; from < source->shape.rank; from++) {
        const struct view_axis *position = &view->view[from];
        inner[from] = number(position->start);
        for (int axis = 0; axis < view->shape.rank; axis++)
            if (position->step[axis])
                inner[from] = plus(inner[from], position->step[axis], index[axis]);
        if (position->boundary != BOUNDARY_NEVER)
            inner[from] = trend_is_flat(inner[from]) ? flat : unknown;
    }
    return trend_at(search, source, inner);
}

/* The same place in a table at every time, as in the first step of a binary search. */
static struct trend gather_trend(struct trend_search *search, const struct value *gather,
                                 const struct trend *index)
{
    struct trend place = trend_at(search, gather->operands[1], index);
    bool stands_still = trend_is_flat(place);
    for (int axis = 0; axis < gather->shape.rank; axis++)
        stands_still &= axis == gather->axis || trend_is_flat(index[axis]);
    return stands_still ? with_ends_of(flat, place) : unknown;
}

static struct trend trend_at(struct trend_search *search, const struct value *value,
                             const struct trend *index)
{
    bool stands_still = true;
    for (int axis = 0; axis < value->shape.rank; axis++)
        stands_still &= trend_is_flat(index[axis]);
    /* Only the bounds of an integer are worth looking for then. */
    if (++search->visits > MAX_VISITS || (stands_still && value->type > SCALAR_INT))
        return stands_still ? flat : unknown;
    switch (value->primitive) {
    case PRIM_CONSTANT:
        return value->type > SCALAR_INT
                   ? flat
                   : number(number_convert(value->constant, value->type, SCALAR_INT).i);
    case PRIM_SCALAR:
        return flat;
    case PRIM_IOTA:
        return index[0];
    case PRIM_VIEW:
        return view_trend(search, value, index);
    case PRIM_GATHER:
        return stands_still ? flat : gather_trend(search, value, index);
    case PRIM_POINTWISE:
    case PRIM_CONVERT:
    case PRIM_ROUND:
    case PRIM_MARK:
        return pointwise_trend(search, value, index);
    default:
        return stands_still ? flat : unknown;
    }
}

struct trend trend_along(const struct value *value, int axis)
{
    struct trend index[MAX_RANK];
    for (int other = 0; other < value->shape.rank; other++)
        index[other] = other == axis ? line(1, 0, 0) : line(0, 0, value->shape.extent[other] - 1);
    return trend_at(&(struct trend_search){.length = value->shape.extent[axis]}, value, index);
}
