/* How the CPU's scans share out an array of shape (outer, length, inner). An item is a group of
 * lines, which are neighbours in memory unless `inner` is 1. Any thread may call these. */
#pragma once

#include "server/backend/cpu/routines/routine.h"

struct line_group {
    int64_t outer, inner; /* of its first line */
    int count;
};

static inline struct phase_size measure_line_groups(const int64_t *extent, int columns,
                                                    double sample_work)
{
    return (struct phase_size){.items = extent[0] * divide_up(extent[2], columns),
                               .item_work = sample_work * (double)extent[1] *
                                            (double)least(extent[2], columns)};
}

static inline struct line_group line_group_at(const int64_t *extent, int columns, int64_t item)
{
    int64_t groups = divide_up(extent[2], columns), inner = item % groups * columns;
    return (struct line_group){item / groups, inner, (int)least(extent[2] - inner, columns)};
}
