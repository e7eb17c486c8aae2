/* Launches for kernels without transforms. Inside arena_guard. */
#pragma once

#include "server/backend/cuda/codegen/loops/vector.h"

enum { BLOCK_THREADS = 256 };

void map_write(struct arena *arena, struct recipe *recipe, const struct kernel *kernel);
/* False, having written nothing, unless the kernel reads some array across the grain. */
bool tile_write(struct arena *arena, struct recipe *recipe, const struct kernel *kernel);
void reduce_write(struct arena *arena, struct recipe *recipe, const struct target *target,
                  const struct kernel *kernel);

/* How many bundles a thread takes at once, to have about `bytes` on their way from memory. */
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
