/* What the launches of spread and interpolate share. As routine.h, on the thread that writes the
 * recipe. */
#pragma once

#include "kernels/routines/gridding/bins.h"
#include "server/backend/cuda/codegen/routines/routine.h"

/* A GridLayout of kernels/routines/gridding/window.cuh, and the sizes that its kernels are compiled
 * for. */
struct gridding {
    int64_t points, batch, number_bits, bins[GRID_MAX_RANK], all_bins;
    int rank, width;
    bool single; /* the precision */
};

#define GRID_LAYOUT(g)                                                                             \
    LAYOUT("GridLayout", (g).points, (g).batch, (g).number_bits, (g).bins[0], (g).bins[1],         \
           (g).bins[2], (g).all_bins)

/* `grid` has the extents of the call's grid: the batch, and then GRID_MAX_RANK axes. */
struct gridding gridding_of(const struct routine_writer *writer, const int64_t *grid,
                            int64_t number_bits);

/* The name of the Gridding type whose threads take `group` transforms at a time. */
const char *gridding_type(const struct routine_writer *writer, const struct gridding *gridding,
                          int64_t group);

/* One of the call's operands, with its device type. */
struct pointer_argument gridding_operand(const struct routine_writer *writer, int which);
