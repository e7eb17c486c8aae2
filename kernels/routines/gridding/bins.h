/* How the routines `spread` and `interpolate` number the cells of their grid. The op that sorts the
 * points and both back ends must agree on it.
 *
 * The grid is cut into bins, which are lines, squares or cubes of cells. A cell's number is that of
 * its bin, and then, in the low bits, its place in the bin. Both count in C order. */
#pragma once

enum {
    GRID_MAX_RANK = 3,
    GRID_MAX_WIDTH = 16, /* the cells along one axis that a point touches */
    GRID_MAX_BITS = 31,  /* cells and points are counted in 32 bits, with one to spare */
};

/* The base-2 logarithm of a bin's cells along each axis, in a grid of that rank. */
#define BIN_EDGE_BITS(rank) ((rank) == 1 ? 5 : 3)

/* The operands of both routines. routines.def describes them. */
enum { GRIDDING_DATA, GRIDDING_KEYS, GRIDDING_OFFSETS, GRIDDING_STARTS, GRIDDING_POLYNOMIALS };

enum { SPREAD_WARPS = 4 }; /* in a block, on a GPU */
