/* The code generator for stencil kernels, which run kernels/stencil/stencil.cuh. It works in the
 * recipe's arena, inside arena_guard, on the thread that writes the recipe. */
#pragma once

#include "server/backend/cuda/codegen/recipe.h"

/* Appends one launch. */
void stencil_write(struct arena *arena, struct recipe *recipe, const struct target *target,
                   const struct kernel *kernel);
