/* What spread and interpolate share on the CPU. An item is one tile of the grid, which is a box of
 * whole bins, for a group of the batch's transforms. Its thread works on a copy of those cells in
 * double precision, in its own memory, with the group's values side by side.
 *
 * Every grid has three axes here. Those that the call lacks come first, and have one cell. */
#pragma once

#include "kernels/routines/gridding/bins.h"
#include "server/backend/cpu/loops/isa.h"
#include "server/backend/cpu/routines/routine.h"

enum { TILE_MAX_GROUP = 8, TILE_MAX_LINE = 2 * TILE_MAX_GROUP * GRID_MAX_WIDTH };

/* The sizes of one call. */
struct tiling {
    int64_t batch, points, number_bits;
    int rank, group;
    struct tiling_axis {
        int64_t extent, tile; /* the cells of the grid, and of a whole tile */
        int edge_bits;        /* of a bin */
        int width;            /* of the window */
        int64_t before;       /* the cells of the copy that lie before the tile */
        int64_t step;         /* between cells of the copy, in doubles */
    } axes[GRID_MAX_RANK];
    size_t copy_bytes;
};

/* `grid` has the batch, and then three extents. */
struct tiling tiling_of(const struct routine_arguments *arguments, const int64_t *grid,
                        int64_t number_bits);
struct phase_size tiling_measure(const struct tiling *tiling);

/* One item. */
struct tile {
    const struct routine_arguments *arguments;
    const struct tiling *tiling;
    int64_t first[GRID_MAX_RANK], count[GRID_MAX_RANK]; /* its cells along each axis */
    int64_t first_transform;
    int transforms;
    double *origin; /* its first cell, in the copy */
};

struct tile tile_of(const struct routine_arguments *arguments, const struct tiling *tiling,
                    int64_t item, char *memory);

/* The part of one point's window that lies in the copy. A row has the window's columns, and then
 * padding. */
struct window_rows {
    struct weighted_rows rows;
    const double *column_weights;
    int64_t value; /* the index of the group's first value for that point */
};

typedef void point_visitor(const struct tile *tile, const struct isa *isa,
                           const struct window_rows *window);

/* Visits the points whose windows start in the tile, in a fixed order. With `overlapping`, it
 * visits all whose windows reach the tile, and leaves out their rows that lie outside it. */
void tile_visit_points(const struct tile *tile, bool overlapping, point_visitor *visit);

/* The index in the grid of a row's first cell, for the group's first transform. The row's place
 * counts from the tile's first cell, and wraps. */
int64_t tile_row_index(const struct tile *tile, int64_t plane, int64_t row);

static inline int64_t tiling_cells(const struct tiling *tiling)
{
    return tiling->axes[0].extent * tiling->axes[1].extent * tiling->axes[2].extent;
}

/* Between a complex element of the call's dtype and two doubles. */
static inline void tile_load(const struct tile *tile, double *to, int64_t index)
{
    const void *data = tile->arguments->operands[GRIDDING_DATA];
    bool single = tile->arguments->type == SCALAR_CFLOAT;
    for (int p = 0; p < 2; p++)
        to[p] =
            single ? ((const float *)data)[2 * index + p] : ((const double *)data)[2 * index + p];
}

static inline void tile_store(const struct tile *tile, int64_t index, const double *from)
{
    void *result = tile->arguments->results[0];
    for (int p = 0; p < 2; p++)
        if (tile->arguments->type == SCALAR_CFLOAT)
            ((float *)result)[2 * index + p] = (float)from[p];
        else
            ((double *)result)[2 * index + p] = from[p];
}
