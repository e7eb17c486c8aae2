/* What the routines eigh, svd and eig share. Our kernels are in kernels/linalg/spectral/. As
 * routine.h, this runs inside arena_guard. */
#pragma once

#include "server/backend/cuda/codegen/routines/factorisation.h"

/* Whether a block's shared memory holds the working copies of one matrix. */
bool spectral_fits(const struct routine_writer *routine);

/* Launches the kernel of the routine's name. It takes up to SPECTRAL_MAX_ORDER columns. */
void spectral_launch(struct routine_writer *routine);
enum { SPECTRAL_MAX_ORDER = 512 };

/* A call that gives results 0 and 1, on a copy of the operand. With `in_place` that copy is result
 * 2, and otherwise results 2 and 3 are the call's b and c. */
struct linalg_call spectral_library_call(struct routine_writer *routine, enum linalg_routine which,
                                         bool in_place);
