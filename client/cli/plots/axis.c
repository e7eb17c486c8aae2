#include "client/cli/plots/axis.h"

#include <float.h>
#include <math.h>

struct pooling pooling_of(int64_t length, int most_groups)
{
    int64_t step = (length + most_groups - 1) / most_groups, groups = (length + step - 1) / step;
    return (struct pooling){step, groups, groups * step - length, (double)length / (double)step};
}

struct axis axis_spanning(const double *values, size_t count, double margin, const char *label)
{
    double least = NAN, most = NAN;
    for (size_t i = 0; i < count; i++) {
        least = fmin(least, values[i]);
        most = fmax(most, values[i]);
    }
    if (isnan(least))
        least = most = 0;
    bool flat = most - least <= 1e-13 * fabs(most) + DBL_MIN;
    double extra = !flat                 ? margin * most - margin * least
                   : fabs(most) > 1e-300 ? fabs(most) / 10
                                         : 1;
    return (struct axis){label, NULL, fmax(least - extra, -DBL_MAX), fmin(most + extra, DBL_MAX),
                         false};
}

struct axis to_decibels(double *values, size_t count, double factor, double range,
                        const char *label)
{
    double peak = -INFINITY;
    for (size_t i = 0; i < count; i++)
        peak = fmax(peak, values[i] = isinf(values[i]) ? NAN : factor * log10(values[i]));
    peak = isinf(peak) ? 0 : peak;
    for (size_t i = 0; i < count; i++)
        values[i] = values[i] < peak - range ? peak - range : values[i];
    return (struct axis){label, "dB", peak - range, peak, false};
}

struct axis axis_of_indices(int64_t length, double rate, const char *label)
{
    double end = (double)length - 0.5;
    return rate ? (struct axis){"Time", "s", -0.5 / rate, end / rate, false}
                : (struct axis){label, NULL, -0.5, end, true};
}

struct axis axis_reversed(struct axis axis)
{
    return (struct axis){axis.label, axis.unit, axis.to, axis.from, axis.whole};
}
