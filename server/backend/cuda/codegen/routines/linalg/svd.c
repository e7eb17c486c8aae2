/* Singular value decompositions: small ones by our kernel, and the others by cuSOLVER's gesvd.
 *
 * gesvdp is about three times as fast, and is not used: it does not pass the tests on hard
 * matrices. */
#include "server/backend/cuda/codegen/routines/linalg/spectral.h"

/* Past shared memory, our kernel needs a batch of m * n over this. */
enum { ELEMENTS_PER_MATRIX = 16384 };

/* cuSOLVER takes one matrix at a time. Ours gives each only a block, but takes all at once. */
static bool suits_our_kernel(const struct routine_writer *routine)
{
    const int64_t *extent = routine_extents(routine, 0);
    return spectral_fits(routine, 1) || (extent[1] <= SPECTRAL_MAX_ORDER &&
                                         extent[0] * ELEMENTS_PER_MATRIX >= extent[1] * extent[2]);
}

void routine_write_svd(struct routine_writer *routine)
{
    if (!suits_our_kernel(routine)) {
        spectral_write_library(routine, LINALG_SVD);
        return;
    }
    bool few = routine_extents(routine, 0)[0] <= routine->target->multiprocessors / 2;
    bool only_one_fits = spectral_fits(routine, 1) && !spectral_fits(routine, 2);
    spectral_launch(routine, spectral_has_vectors(routine) && (few || only_one_fits));
}
