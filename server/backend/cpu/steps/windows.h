/* Sums, minima and maxima over the sliding windows of a stencil's tile (stencil.c). It works in
 * tiles that the calling thread owns, and keeps no state. */
#pragma once

#include "server/backend/cpu/step.h"

enum { WINDOW_SPARES = 2 };

/* All its tiles have the same strides, and room for the box and the window's halo. */
struct window_job {
    const struct isa *isa;
    const struct tile_window *window;
    enum scalar sample_type, result_type;
    const char *samples, *weights;
    char *result, *spares[WINDOW_SPARES];
    struct extents box;    /* the outputs */
    const int64_t *stride; /* along the box's axes */
};

/* How many of a job's spare tiles it uses. */
int window_spare_tiles(const struct tile_window *window);
void window_combine(const struct window_job *job);
