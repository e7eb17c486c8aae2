/* Where an array's elements lie in time, relative to the samples of an input. From this a client
 * derives a result's sample rate, and moves a recording's annotations.
 *
 * Only inputs whose binding has a timing are followed. Views and reshapes update timings as they
 * are made. For every op a rule (op.h) then gives the timings of its result from those of its
 * arguments, so that they do not depend on how the op is lowered. An op without a rule gives a
 * result with no time axis. Timings never change once they are made, and live in the lowering's
 * arena. */
#pragma once

#include "server/compiler/program/program.h"

/* One item of a list that has an item for each followed input that the array depends on. */
struct timing {
    int input;

    /* One step along an axis advances steps[axis] / divisor samples of the input. 0 for an axis
     * along which time does not run, or not evenly. */
    int64_t steps[MAX_RANK], divisor;
    /* A bit for each axis that a Fourier transform has turned into frequencies, and for those where
     * that was an inverse transform. Their `steps` hold the duration of the whole transform. */
    uint32_t spectral, inverse;

    /* If `located`: the first element is made from the input's samples `earliest` to `latest`, and
     * the whole array from those in [begin, end). */
    bool located;
    double earliest, latest, begin, end;
    double period;      /* after a roll, positions this far apart are the same sample; else 0 */
    double transformed; /* what forward transforms added to `latest`; their inverses remove it */
    bool scrambled;     /* the spectrum's phase has changed, so its inverse is not `located` */

    bool keeps_frequency; /* 0 Hz of the array is 0 Hz of the input */
    bool mirrored;        /* its spectrum is the input's reversed, as after conj */

    struct timing *next;
};

/* The timing of an input of that shape, which advances by `steps` samples along each axis. */
struct timing timing_of_input(int input, const int64_t *steps, const struct shape *shape);

/* The axes along which time runs, a bit for each. */
uint32_t timing_axes(const struct timing *timing);
/* The same, with the spectral axes too. */
uint32_t timing_stepped_axes(const struct timing *timing);
/* The input's samples for each step along the axis. */
double timing_step(const struct timing *timing, int axis);

/* ---- For a timing that is still being made ---- */

/* Adds the samples from `first` to `last` steps along an axis to an element's window. */
void timing_widen_window(struct timing *timing, double step, double first, double last);
/* Narrows [begin, end) to the samples that an array of this shape stands for. */
void timing_clip_to_shape(struct timing *timing, const struct shape *shape);
