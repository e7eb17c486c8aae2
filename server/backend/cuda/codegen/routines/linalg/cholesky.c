/* The lower Cholesky factors of a batch of matrices. */
#include <inttypes.h>

#include "server/backend/cuda/codegen/routines/linalg/factorisation.h"

enum { MAX_OWN_ORDER = 128 };

void routine_write_cholesky(struct routine_writer *routine)
{
    int64_t order = routine_extents(routine, 0)[1];
    struct group_layout square = {.elements = order * (order | 1),
                                  .element_size = dtypes[routine->dtype].size};
    if (order <= MAX_OWN_ORDER && group_fits(routine->target, &square)) {
        elimination_launch(routine, "matrix_cholesky", "linalg::cholesky(k)", routine->dtype, NULL);
        return;
    }
    struct linalg_call call = library_call(
        routine, LINALG_CHOLESKY,
        arena_format(routine->arena, "cuSOLVER Cholesky factor of order %" PRId64, order));
    call.listed = call.batch > 2 && order * order <= INT32_MAX;
    call.m = order;
    call.a = fused_column_major(routine, 0);
    call.failures = routine_result(routine, 1);
    library_run(routine, call);
    library_inspect(routine, &call, "check_last_pivot", call.batch, 1);
    matrices_from_library(
        routine, &(struct library_result){call.a, 0, order, order, LOWER_TRIANGLE, &call.failures});
}
