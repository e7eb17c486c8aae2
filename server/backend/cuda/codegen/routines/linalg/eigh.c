/* Hermitian eigenproblems: small ones by our kernel, and the others by cuSOLVER's syevd.
 *
 * syevBatched is faster than our kernel past order 96, and is not used: in CUDA 13.0 it gives NaN,
 * or vectors that are not orthogonal, for floats that are graded over 24 decades, and reports
 * success. */
#include "server/backend/cuda/codegen/routines/linalg/spectral.h"

enum { ELEMENTS_PER_MATRIX = 4096 }; /* past shared memory, ours needs a batch of n * n over this */

static bool suits_our_kernel(const struct routine_writer *routine)
{
    int64_t batch = routine_extents(routine, 0)[0], order = routine_extents(routine, 0)[1];
    return spectral_fits(routine, 1) ||
           (order <= SPECTRAL_MAX_ORDER && batch * ELEMENTS_PER_MATRIX >= order * order);
}

void routine_write_eigh(struct routine_writer *routine)
{
    if (suits_our_kernel(routine))
        spectral_launch(routine, false);
    else
        spectral_write_library(routine, LINALG_EIGH);
}
