/* The lower Cholesky factors of a batch of matrices. */
#include "server/backend/cuda/codegen/routines/factorisation.h"

void routine_write_cholesky(struct routine_writer *writer)
{
    struct factorisation f = factorisation_of(writer);
    if (f.sizes.order <= TINY_ORDER) {
        factorisation_write_tiny(&f, "cholesky");
        return;
    }
    bool batched = factorisation_is_batched(&f, 3);
    struct linalg_call call = factorisation_library_call(&f, LINALG_CHOLESKY, batched);
    struct dense_matrices a = {f.dtype, f.a, f.sizes.batch, f.sizes.order, f.sizes.order};
    struct address factor;
    call.a = linalg_column_major_copy(&f.writer, &a, batched, &factor);
    linalg_call(&f.writer, &call);
    factorisation_write_result(&f, &call, factor, true);
}
