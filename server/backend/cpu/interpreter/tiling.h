/* How a kernel's loops are cut up. It depends on the kernel alone, and so do the bits of a sum.
 *
 * A block is the box of points that the registers hold. A panel is a box of blocks, which is
 * transformed at once. A pile is all the panels that are reduced to the same results. */
#pragma once

#include "server/backend/cpu/extents.h"
#include "server/compiler/plan/plan.h"

struct tiling {
    /* Axes are the kernel's loops in another order, innermost first. */
    struct extents whole, tile, block;
    int loop[MAX_RANK]; /* of each axis */
    uint32_t reduced;   /* a bit for each axis */
    int transform_axis; /* or NONE */
    int moving_axis;    /* along which a block mostly follows the one before */

    int64_t groups, group_tiles;
    /* A task is several whole piles, or one chunk of a pile. */
    int64_t chunk_groups, splits, split_tiles;
};

/* A box within another, and where it starts among the kernel's points. */
struct index_range {
    struct extents extents;
    int64_t origin[MAX_RANK];
};

/* Inside arena_guard. */
struct tiling tiling_choose(struct arena *arena, const struct plan *, const struct kernel *);

/* How many pieces cover the box along the given axes. */
int64_t range_count(const struct extents *outer, const struct extents *piece, uint32_t axes);

/* Sets those axes of the tile to the piece of that number. */
void range_seek(struct index_range *range, const struct index_range *outer,
                const struct extents *piece, uint32_t axes, int64_t number);

/* Moves to the next piece. After the last it is false, and the tile is at the first again. */
static inline bool range_next(struct index_range *range, const struct index_range *outer,
                              const struct extents *piece, uint32_t axes)
{
    for (int a = 0; a < piece->rank; a++) {
        if (!(axes >> a & 1))
            continue;
        int64_t start = range->origin[a] + piece->count[a];
        int64_t end = outer->origin[a] + outer->extents.count[a];
        bool inside = start < end;
        range->origin[a] = inside ? start : outer->origin[a];
        range->extents.count[a] = least(piece->count[a], end - range->origin[a]);
        if (inside)
            return true;
    }
    return false;
}
