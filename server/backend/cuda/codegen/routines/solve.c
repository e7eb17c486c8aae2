/* Solves linear systems by LU with partial pivoting. */
#include "server/backend/cuda/codegen/routines/factorisation.h"

void routine_write_solve(struct routine_writer *writer)
{
    struct factorisation f = factorisation_of(writer);
    int64_t batch = f.sizes.batch, order = f.sizes.order;
    if (order <= TINY_ORDER) {
        factorisation_write_tiny(&f, "solve");
        return;
    }
    /* Batched LU gives each matrix a single block, so larger ones need a larger batch. */
    bool batched = factorisation_is_batched(&f, 3 + order * order / 25000);
    struct linalg_call call = factorisation_library_call(&f, LINALG_SOLVE, batched);
    struct dense_matrices a = {f.dtype, f.a, batch, order, order};
    struct dense_matrices b = {f.dtype, f.b, batch, order, f.sizes.columns};
    struct address factors, solution;
    call.a = linalg_column_major_copy(&f.writer, &a, batched, &factors);
    call.b = linalg_column_major_copy(&f.writer, &b, batched, &solution);
    linalg_call(&f.writer, &call);
    factorisation_write_result(&f, &call, solution, false);
}
