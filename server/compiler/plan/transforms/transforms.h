/* Rewrites a program's Fourier transforms into those that a target's kernels hold, and so that
 * neighbouring ones can share a kernel. The planner does this first, inside its arena_guard. Its
 * arena owns the new program, which has the inputs, outputs and checks of the old one. */
#pragma once

#include "server/compiler/program/program.h"
#include "server/compiler/program/target.h"

const struct program *transforms_rewrite(struct arena *arena, const struct program *program,
                                         const struct target *target);

/* These take a PRIM_FFT. */

static inline uint32_t fft_axis_mask(const struct value *fft)
{
    return fft->fft.outer_axes | 1u << fft->fft.axis;
}

/* The complex type that it is computed in. */
static inline enum scalar fft_type(const struct value *fft)
{
    return scalar_is_single(fft->type) ? SCALAR_CFLOAT : SCALAR_CDOUBLE;
}

/* How many complex values a kernel holds for one line of it. */
static inline int64_t fft_points(const struct value *fft)
{
    int64_t points = value_fft_length(fft) >> fft->fft.real;
    for (int axis = 0; axis < fft->fft.axis; axis++)
        points *= fft->fft.outer_axes >> axis & 1 ? fft->shape.extent[axis] : 1;
    return points;
}
