/* What the routines eigh, svd and eig share. Our kernels are in kernels/linalg/spectral/. As
 * routine.h, this runs inside arena_guard. */
#pragma once

#include "server/backend/cuda/codegen/routines/linalg/factorisation.h"

static inline bool spectral_has_vectors(const struct routine_writer *routine)
{
    return routine->call->results.count > 2;
}

/* ---- Our kernels ---- */

/* Whether a block's shared memory holds that many working copies of a matrix: 1, or 2 for an svd
 * whose block makes both U and V. */
bool spectral_fits(const struct routine_writer *routine, int copies);

/* Launches the kernel of the routine's name, for up to SPECTRAL_MAX_ORDER columns. With `split`, a
 * matrix of an svd has one block for U and one for V. */
void spectral_launch(struct routine_writer *routine, bool split);
enum { SPECTRAL_MAX_ORDER = 512 };

/* ---- cuSOLVER ---- */

/* Computes the routine with one call for each matrix, and a second in double for one that fails the
 * check: kernels/linalg/spectral/library.cuh says why. Singular values alone leave little to
 * check, so they are always in double. */
void spectral_write_library(struct routine_writer *routine, enum linalg_routine which);
