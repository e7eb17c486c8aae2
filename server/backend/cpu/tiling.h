/* How a kernel's loops are cut up. It depends on the kernel alone, and so do the bits of a sum.
 *
 * A block is the box of points that the registers hold. A panel is a box of blocks, which is
 * transformed at once. A pile is all the panels that are reduced to the same results. */
#pragma once

#include "server/backend/cpu/box.h"
#include "server/compiler/plan/plan.h"

struct tiling {
    /* Axes are the kernel's loops in another order, innermost first. */
    struct box whole, panel, block;
    int loop[MAX_RANK]; /* of each axis */
    uint32_t reduced;   /* a bit for each axis */
    int transform_axis; /* or NONE */
    int moving_axis;    /* along which a block mostly follows the one before */

    int64_t piles, pile_panels;
    /* A task is several whole piles, or one chunk of a pile. */
    int64_t task_piles, chunks, chunk_panels;
};

/* A box within another, and where it starts among the kernel's points. */
struct tile {
    struct box box;
    int64_t origin[MAX_RANK];
};

/* Inside arena_guard. */
struct tiling tiling_choose(struct arena *arena, const struct plan *, const struct kernel *);

/* How many pieces cover the box along the given axes. */
int64_t tile_count(const struct box *outer, const struct box *piece, uint32_t axes);

/* Sets those axes of the tile to the piece of that number. */
void tile_place(struct tile *tile, const struct tile *outer, const struct box *piece, uint32_t axes,
                int64_t number);

/* Moves to the next piece. After the last it is false, and the tile is at the first again. */
static inline bool tile_next(struct tile *tile, const struct tile *outer, const struct box *piece,
                             uint32_t axes)
{
    for (int a = 0; a < piece->rank; a++) {
        if (!(axes >> a & 1))
            continue;
        int64_t start = tile->origin[a] + piece->count[a];
        int64_t end = outer->origin[a] + outer->box.count[a];
        bool inside = start < end;
        tile->origin[a] = inside ? start : outer->origin[a];
        tile->box.count[a] = least(piece->count[a], end - tile->origin[a]);
        if (inside)
            return true;
    }
    return false;
}
