/* What the views share: pooling of values into pixels, and the ranges of axes. Pure functions. */
#pragma once

#include <stdint.h>

#include "client/cli/plots/figure.h"

/* An axis cut into groups of `step`, of which the last may be short. */
struct pooling {
    int64_t step, groups, padding;
    double filled; /* groups, counting the last as the part that it has */
};
struct pooling pooling_of(int64_t length, int most_groups);

/* Turns magnitudes (`factor` 20) or powers (10) into decibels, no lower than `range` below the
 * greatest. Gives the axis that spans them. */
struct axis to_decibels(double *values, size_t count, double factor, double range,
                        const char *label);
/* From the least value to the greatest, and then `margin` of that further each way. */
struct axis axis_spanning(const double *values, size_t count, double margin, const char *label);
/* From half an index before the first to half after the last. With a `rate`, in seconds. */
struct axis axis_of_indices(int64_t length, double rate, const char *label);
struct axis axis_reversed(struct axis axis);
