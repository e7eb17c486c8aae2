/* Launches for kernels with a FIR filter. The device code is in kernels/filter/. */
#pragma once

#include "server/backend/cuda/codegen/recipe.h"

/* A GPU target's filter_block_bytes, given the shared memory that one block may have. */
int64_t filter_block_bytes(size_t shared_bytes);

/* Inside arena_guard. */
void filter_write(struct arena *arena, struct recipe *recipe, const struct target *target,
                  const struct kernel *kernel);
