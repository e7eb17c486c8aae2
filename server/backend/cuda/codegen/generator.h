/* The entry to the code generator, which writes a plan as a recipe. The families of kernels are in
 * the subfolders. It is pure and needs no CUDA, so any thread may call it. */
#pragma once

#include "server/backend/cuda/codegen/recipe.h"

/* The target for a GPU. With no GPU at hand, `explain` uses recipe_default_target: an H100. */
struct target recipe_target(int architecture, int multiprocessors, size_t shared_bytes);
struct target recipe_default_target(void);

/* The recipe lives in the arena. NULL on failure. */
const struct recipe *recipe_write(struct arena *arena, const struct plan *plan,
                                  const struct target *target, struct error *error);

/* Lists the actions as `explain` shows them, with or without their sources. NULL on failure. */
const char *recipe_print(struct arena *arena, const struct recipe *recipe, bool sources,
                         struct error *error);
