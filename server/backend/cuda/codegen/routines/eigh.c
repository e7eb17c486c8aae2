/* Hermitian eigenproblems: small ones by our kernel, and the others by cuSOLVER. The limits here
 * are where the two cross on an H200. */
#include "server/backend/cuda/codegen/routines/spectral.h"

enum {
    ALWAYS_OURS = 48,   /* up to this order */
    OURS_FOR_MANY = 96, /* up to this, if the matrices fill the GPU */
    /* cuSOLVER's batched function gives a matrix one block past this order. It then pays only with
     * a matrix for each ORDER_PER_MATRIX of the order. */
    FAST_BATCHED_ORDER = 128,
    ORDER_PER_MATRIX = 64,
    /* Its workspace grows with the batch, which one call takes only this much of. */
    CALL_MATRICES = 1024,
    CALL_ELEMENTS = 1 << 25,
};

void routine_write_eigh(struct routine_writer *routine)
{
    int64_t batch = routine_extents(routine, 0)[0], order = routine_extents(routine, 0)[1];
    bool many = batch >= 2 * (int64_t)routine->target->multiprocessors;
    if (order <= (many ? OURS_FOR_MANY : ALWAYS_OURS) && spectral_fits(routine)) {
        spectral_launch(routine);
        return;
    }
    struct linalg_call call = spectral_library_call(routine, LINALG_EIGH, true);
    int64_t at_once = least(least(batch, CALL_MATRICES), CALL_ELEMENTS / (order * order));
    if (order <= FAST_BATCHED_ORDER || at_once * ORDER_PER_MATRIX >= order)
        call.at_once = at_once;
    library_run(routine, call);
}
