/* Between values at scattered points and a periodic grid: the routines spread and interpolate, and
 * the sorting of points that they need. As array.h, on the thread that is lowering. */
#pragma once

#include "kernels/routines/gridding/bins.h"
#include "server/compiler/arrays/array.h"

/* Points that are ready for both routines. The arrays are the operands that routines.def names. */
struct sorted_points {
    struct shape cells; /* of the grid */
    struct array keys, offsets, starts, polynomials;
    int number_bits;
};

/* The least extent from `wanted` up that suits both the routines and an FFT. */
int64_t grid_extent(int64_t wanted, int rank, int width);

/* There is one 1-D array of coordinates for each axis of the grid, in radians. They are not empty,
 * and the grid covers one period. */
struct sorted_points sort_points(struct lowering *g, const struct array *coordinates,
                                 const struct shape *cells, int width, bool single);

/* From complex values of shape (batch, points) to a grid of shape (batch, cells...), and back. They
 * have the precision that the points were sorted for. */
struct array spread_values(struct lowering *g, struct array values,
                           const struct sorted_points *points);
struct array interpolate_grid(struct lowering *g, struct array grid,
                              const struct sorted_points *points);
