#include "server/compiler/timing/timing.h"

#include <math.h>
#include <string.h>

uint32_t timing_stepped_axes(const struct timing *timing)
{
    uint32_t axes = 0;
    for (int axis = 0; axis < MAX_RANK; axis++)
        axes |= (uint32_t)(timing->steps[axis] != 0) << axis;
    return axes;
}

uint32_t timing_axes(const struct timing *timing)
{
    return timing_stepped_axes(timing) & ~timing->spectral;
}

double timing_step(const struct timing *timing, int axis)
{
    return (double)timing->steps[axis] / (double)timing->divisor;
}

void timing_widen_window(struct timing *timing, double step, double first, double last)
{
    timing->earliest += fmin(step * first, step * last);
    timing->latest += fmax(step * first, step * last);
}

void timing_clip_to_shape(struct timing *timing, const struct shape *shape)
{
    if (timing->period)
        return;
    struct timing whole = *timing;
    double spacing = INFINITY;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (!(timing_axes(timing) >> axis & 1))
            continue;
        timing_widen_window(&whole, timing_step(timing, axis), 0, (double)shape->extent[axis] - 1);
        spacing = fmin(spacing, fabs(timing_step(timing, axis)));
    }
    timing->begin = fmax(timing->begin, whole.earliest);
    timing->end = fmin(timing->end, whole.latest + spacing);
}

struct timing timing_of_input(int input, const int64_t *steps, const struct shape *shape)
{
    struct timing timing = {
        .input = input, .divisor = 1, .located = true, .end = INFINITY, .keeps_frequency = true};
    memcpy(timing.steps, steps, shape->rank * sizeof *steps);
    timing_clip_to_shape(&timing, shape);
    return timing;
}
