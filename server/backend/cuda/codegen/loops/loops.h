/* Code generators for kernels without a transform or filter: element-wise maps, tiled transposes,
 * reductions and scans. Each appends one launch to the recipe, in its arena, inside arena_guard. */
#pragma once

#include "server/backend/cuda/codegen/loops/vector.h"

enum { BLOCK_THREADS = 256 };

void map_write(struct arena *arena, struct recipe *recipe, const struct kernel *kernel);
/* Returns false, having written nothing, unless the kernel has a transposed load that is worth a
 * tile in shared memory. */
bool tile_write(struct arena *arena, struct recipe *recipe, const struct kernel *kernel);
void reduce_write(struct arena *arena, struct recipe *recipe, const struct target *target,
                  const struct kernel *kernel);
/* For target.fuses_sweeps. Any thread may call it, inside arena_guard. */
bool sweeps_fit(struct arena *arena, const struct target *target, const struct plan *plan,
                const struct kernel *first);
void sweeps_write(struct arena *arena, struct recipe *recipe, const struct target *target,
                  const struct kernel *first);
void scan_write(struct arena *arena, struct recipe *recipe, const struct target *target,
                const struct kernel *kernel);

/* The unroll factor: how many vectors a thread loads at once, to have about `bytes` in flight. */
static inline int choose_unroll(const struct vectorization *vec, int bytes, int limit)
{
    int unroll = 1;
    while (unroll < limit && unroll * vec->bytes < bytes && unroll * vec->width * vec->cost < 400)
        unroll *= 2;
    return unroll;
}

/* How many blocks to fit on a multiprocessor: up to four, which leaves a thread 64 registers. */
static inline int choose_resident(const struct vectorization *vec, int unroll, int accumulators)
{
    int registers = 24 + unroll * vec->bytes / 4 + 3 * accumulators + vec->cost / 24;
    return most(least(256 / registers, 4), 1);
}
