/* Appends launches, constants and workspace to a recipe. Everything is allocated in the recipe's
 * arena, on the thread that writes the recipe, inside arena_guard. */
#pragma once

#include "server/backend/cuda/codegen/recipe.h"
#include "server/compiler/program/arithmetic.h"

/* The shared memory that the driver sets aside for each block. */
enum { BLOCK_OVERHEAD_BYTES = 1024 };

/* Appends a launch of one thread in one block, with no parameters yet. */
struct launch *launch_add(struct arena *arena, struct recipe *recipe, const char *function);

/* Appends a parameter, or a member of one, at the next multiple of the alignment. */
void launch_value(struct arena *arena, struct launch *launch, const void *value, size_t size,
                  size_t alignment);
void launch_pointer(struct arena *arena, struct launch *launch, struct address address);

/* Sets gridDim.x, or fails if that exceeds CUDA's limit. */
void launch_blocks(struct arena *arena, struct launch *launch, int64_t blocks);

/* The data must live as long as the recipe. */
struct address recipe_constant(struct arena *arena, struct recipe *recipe, const void *data,
                               size_t bytes);

/* Allocates workspace for one step. `taken` counts the bytes that the step has so far. */
struct address recipe_workspace(struct recipe *recipe, size_t *taken, size_t bytes);

/* The start of plan.buffers[buffer]. */
static inline struct address plan_address(int buffer)
{
    return (struct address){.space = ADDRESS_BUFFER, .index = buffer};
}
