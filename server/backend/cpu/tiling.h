/* How a kernel's loops are cut up. It depends on the kernel alone, and so do the bits of a sum.
 *
 * A block is the box of points that the registers hold. A panel is the box that is transformed at
 * once, or else one block. A pile is all the panels that are reduced to the same results. */
#pragma once

#include "server/backend/cpu/box.h"
#include "server/plan/plan.h"

struct tiling {
    /* Axes are the kernel's loops in another order, innermost first. */
    struct box whole, panel, block;
    int loop[MAX_RANK]; /* of each axis */
    uint32_t reduced;   /* a bit for each axis */
    int transform_axis; /* or NONE */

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
