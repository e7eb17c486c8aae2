/* How a value that does not depend on a stream changes along one axis. Padding, joining and
 * reflecting are lowered to masks and indices that are computed from an iota. Away from the ends
 * these are constants or straight lines, which this finds by abstract interpretation. Pure. */
#pragma once

#include "server/compiler/program/program.h"

/* Element i is `slope * i` plus a number that does not depend on i, except in the first `head` and
 * the last `tail` elements. */
struct trend {
    bool found; /* false if the value is not of that form, and then the rest means nothing */
    int64_t slope;
    bool bounded; /* that number is an integer from `low` to `high` */
    int64_t low, high;
    int64_t head, tail;
};

struct trend trend_along(const struct value *value, int axis);

/* Whether the value is the same all along the axis, except at its ends. */
static inline bool trend_is_flat(struct trend trend)
{
    return trend.found && trend.slope == 0;
}
