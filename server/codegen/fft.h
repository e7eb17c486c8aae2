/* Launches for kernels with transforms. */
#pragma once

#include "server/codegen/recipe.h"

/* A GPU target's fuses_fft. */
bool fft_fits(const struct target *target, enum scalar type, int64_t length, int lines);

/* Inside arena_guard. */
void fft_write(struct arena *arena, struct recipe *recipe, const struct target *target,
               const struct kernel *kernel);
