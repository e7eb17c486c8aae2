/* Singular value decompositions: small ones by our kernel, and the others by cuSOLVER. The limits
 * here are where the two cross on an H200. */
#include "server/backend/cuda/codegen/routines/spectral.h"

enum {
    LONE_VALUES_ORDER = 40, /* past this, cuSOLVER finds the values of one matrix sooner */
    ELEMENTS_PER_MATRIX =
        12288, /* past shared memory, ours needs a batch of a matrix's size over this */
};

/* cuSOLVER takes one matrix at a time. Our kernel gives each only a block, but takes all at once.
 */
static bool suits_our_kernel(const struct routine_writer *routine)
{
    const int64_t *extent = routine_extents(routine, 0);
    if (!spectral_has_vectors(routine) && extent[0] == 1 && extent[1] > LONE_VALUES_ORDER)
        return false;
    return spectral_fits(routine, 1) || (extent[1] <= SPECTRAL_MAX_ORDER &&
                                         extent[0] * ELEMENTS_PER_MATRIX >= extent[1] * extent[2]);
}

/* The polar method is several times as fast as the QR iteration. It may perturb a matrix that is
 * nearly singular, so it serves only floats and works in double. */
static void write_polar(struct routine_writer *routine)
{
    struct linalg_call call = spectral_library_call(routine, LINALG_POLAR_SVD);
    call.dtype = dtypes[routine->dtype].kind == 'c' ? DTYPE_COMPLEX128 : DTYPE_FLOAT64;
    call.a = spectral_workspace(routine, &call, call.m);
    call.b = spectral_workspace(routine, &call, call.m);
    call.c = spectral_workspace(routine, &call, call.n);
    call.values_bytes = (size_t)call.n * dtypes[dtype_of_parts(call.dtype)].size;
    call.values = routine_workspace(routine, call.batch, call.values_bytes);
    spectral_library_run(routine, &call);
    spectral_copy_singular_system(routine, &call);
}

void routine_write_svd(struct routine_writer *routine)
{
    bool vectors = spectral_has_vectors(routine);
    if (suits_our_kernel(routine)) {
        bool few = routine_extents(routine, 0)[0] <= routine->target->multiprocessors / 2;
        spectral_launch(
            routine, vectors && (few || (spectral_fits(routine, 1) && !spectral_fits(routine, 2))));
    } else if (vectors && dtype_of_parts(routine->dtype) == DTYPE_FLOAT32) {
        write_polar(routine);
    } else {
        struct linalg_call call = spectral_library_call(routine, LINALG_SVD);
        call.a = spectral_workspace(routine, &call, call.m);
        call.b = spectral_result(routine, &call, 2);
        call.c = spectral_result(routine, &call, 3);
        spectral_library_run(routine, &call);
    }
}
