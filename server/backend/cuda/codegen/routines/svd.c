/* Singular value decompositions: small ones by our kernel, and the others by cuSOLVER. */
#include "server/backend/cuda/codegen/routines/spectral.h"

void routine_write_svd(struct routine_writer *routine)
{
    const int64_t *extent = routine_extents(routine, 0);
    /* cuSOLVER takes one matrix at a time. Our kernel gives each a single block, but all at once.
     */
    bool ours = spectral_fits(routine) ||
                (extent[1] <= SPECTRAL_MAX_ORDER && extent[0] * 16384 >= extent[1] * extent[2]);
    if (ours)
        spectral_launch(routine);
    else
        library_run(routine, spectral_library_call(routine, LINALG_SVD, false));
}
