/* Running sums, sorting and scatter_add on a GPU, by the kernels of kernels/routines/. */
#pragma once

#include "server/backend/cuda/codegen/recipe.h"

/* Inside arena_guard. For ROUTINE_CUMSUM, ROUTINE_SORT and ROUTINE_SCATTER_ADD. */
void routines_write_call(struct arena *arena, struct recipe *recipe, const struct target *target,
                         const struct routine_call *call);
