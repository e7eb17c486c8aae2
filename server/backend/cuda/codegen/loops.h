/* Launches for kernels without transforms. Inside arena_guard. */
#pragma once

#include "server/backend/cuda/codegen/bundle.h"

enum { BLOCK_THREADS = 256 };

void map_write(struct arena *arena, struct recipe *recipe, const struct kernel *kernel);
/* False, having written nothing, unless the kernel reads some array across the grain. */
bool tile_write(struct arena *arena, struct recipe *recipe, const struct kernel *kernel);
void reduce_write(struct arena *arena, struct recipe *recipe, const struct target *target,
                  const struct kernel *kernel);

/* How many bundles a thread takes at once, to have about `bytes` on their way from memory. */
static inline int bundling_depth(const struct bundling *bundling, int bytes, int limit)
{
    int depth = 1;
    while (depth < limit && depth * bundling->bytes < bytes &&
           depth * bundling->width * bundling->cost < 400)
        depth *= 2;
    return depth;
}

/* How many blocks to fit on a multiprocessor: up to four, which leaves a thread 64 registers. */
static inline int bundling_resident(const struct bundling *bundling, int depth, int accumulators)
{
    int registers = 24 + depth * bundling->bytes / 4 + 3 * accumulators + bundling->cost / 24;
    return most(least(256 / registers, 4), 1);
}
