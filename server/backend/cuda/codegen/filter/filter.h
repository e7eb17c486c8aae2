/* The code generator for kernels with a FIR filter, by direct polyphase sums or overlap-save. The
 * device code is in kernels/filter/. Ownership and thread are as in writer/writer.h. */
#pragma once

#include "server/backend/cuda/codegen/recipe.h"

/* A GPU target's filter_block_bytes, given the shared memory that one block may have. */
int64_t filter_block_bytes(size_t shared_bytes);

/* Appends the kernel's launch. */
void filter_write(struct arena *arena, struct recipe *recipe, const struct target *target,
                  const struct kernel *kernel);
