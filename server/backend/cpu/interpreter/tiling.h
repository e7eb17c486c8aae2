/* Loop tiling: how a kernel's index space is cut up. From the smallest unit to the largest:
 *
 *   block  the points that are interpreted together, each in one lane of the registers
 *   tile   neighbouring blocks; with a fused FFT, the rows that one call to FFTW transforms
 *   group  a reduction group: all the tiles that are reduced to the same results
 *
 * A tiling depends on the kernel alone, not on the number of threads, so a sum always has the
 * same bits. It is a plain value, chosen when a plan is loaded and then read by all threads. */
#pragma once

#include "server/backend/cpu/extents.h"
#include "server/compiler/plan/plan.h"

/* Stores to a buffer of this size bypass the caches. */
enum { NONTEMPORAL_BYTES = 32 << 20 };

struct loop_tiling {
    /* Axes are the kernel's loops in another order, innermost first. */
    struct extents whole, tile, block;
    int loop[MAX_RANK]; /* the kernel's loop for each axis */
    uint32_t reduced;   /* a bit for each axis */
    int transform_axis; /* or NONE */
    /* A reduced axis that is *folded*: each block is reduced along it at once, so that only what is
     * left goes to the accumulators. Or NONE. */
    int folded_axis;
    /* That is axis 0, and its rows are read where they are. Registers then hold only what the fold
     * leaves, so a block may have many rows, along axis 1 alone. */
    bool folds_in_place;
    int moving_axis; /* the axis along which blocks mostly advance, for prefetching */

    int64_t groups, group_tiles;
    /* A chunk of the parallel loop is `chunk_groups` whole groups. With too few groups to keep
     * the threads busy, each is instead cut into `splits` chunks of `split_tiles` tiles, as in
     * split-k. */
    int64_t chunk_groups, splits, split_tiles;
};

/* A rectangular part of the kernel's index space, such as one tile or one block. */
struct loop_range {
    struct extents extents;
    int64_t origin[MAX_RANK];
};

/* Call it inside arena_guard. */
struct loop_tiling tiling_choose(struct arena *arena, const struct plan *, const struct kernel *);

/* The same tiling, but with the block that suits this stage, which is run on a part of each tile
 * that is no larger than `part`. */
struct loop_tiling tiling_for_stage(struct arena *arena, const struct plan *,
                                    const struct loop_tiling *, const struct stage *,
                                    const struct extents *part);

/* Sets *left to what the fold leaves of a block. It copies no more than the rank needs, as this
 * runs for every block. */
static inline void extents_after_fold(struct extents *left, const struct extents *block,
                                      const struct loop_tiling *tiling)
{
    left->rank = block->rank;
    for (int a = 0; a < block->rank; a++)
        left->count[a] = a == tiling->folded_axis ? 1 : block->count[a];
}

/* How many pieces cover `outer` along the axes whose bits are set. */
int64_t range_count(const struct extents *outer, const struct extents *piece, uint32_t axes);

/* Moves `range`, along those axes, to the piece of `outer` with that number. */
void range_seek(struct loop_range *range, const struct loop_range *outer,
                const struct extents *piece, uint32_t axes, int64_t number);

/* Shrinks `range` to its overlap with `other`. False if there is none. */
bool range_intersect(struct loop_range *range, const struct loop_range *other);

/* Moves `range` to the next piece. After the last, it wraps to the first and returns false. */
static inline bool range_next(struct loop_range *range, const struct loop_range *outer,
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
