/* What the routines eigh, svd and eig share. Our kernels are in kernels/linalg/spectral/. As
 * routine.h, this runs inside arena_guard. */
#pragma once

#include "server/backend/cuda/codegen/routines/factorisation.h"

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

/* A call in the routine's dtype that gives results 0 and 1. The caller adds the matrices. */
struct linalg_call spectral_library_call(struct routine_writer *routine, enum linalg_routine which);

/* Room in the workspace for the call's batch of matrices with that many rows, or a result as such
 * matrices. A result that the routine lacks gives none. */
struct linalg_matrix spectral_workspace(struct routine_writer *routine,
                                        const struct linalg_call *call, int64_t rows);
struct linalg_matrix spectral_result(const struct routine_writer *routine,
                                     const struct linalg_call *call, int which);

/* Computes the operand into the call's `a`, and appends the call. */
void spectral_library_run(struct routine_writer *routine, const struct linalg_call *call);

/* Copies the `values`, `b` and `c` of a LINALG_POLAR_SVD to the routine's results. */
void spectral_copy_singular_system(struct routine_writer *routine, const struct linalg_call *call);
