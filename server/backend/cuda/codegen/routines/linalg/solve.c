/* Linear systems and determinants, by LU with partial pivoting. */
#include <inttypes.h>

#include "kernels/linalg/pivots.h"
#include "server/backend/cuda/codegen/routines/linalg/factorisation.h"

/* Launches a kernel of solve.cuh, and then its careful form for the suspect matrices. */
static void write_small(struct routine_writer *routine, const char *name, const char *kernel)
{
    struct address suspects =
        routine_workspace(routine, routine_extents(routine, 0)[0], sizeof(bool));
    enum dtype wide = dtypes[routine->dtype].kind == 'c' ? DTYPE_COMPLEX128 : DTYPE_FLOAT64;
    for (int careful = 0; careful < 2; careful++) {
        enum dtype dtype = careful ? wide : routine->dtype;
        elimination_launch(
            routine, arena_format(routine->arena, "matrix_%s%s", name, careful ? "_suspects" : ""),
            arena_format(routine->arena, "linalg::%s<%s, %s>(k)", kernel,
                         scalar_c_type(dtype_scalar(dtype)), careful ? "true" : "false"),
            dtype, &suspects);
    }
}

static struct linalg_call lu_call(struct routine_writer *routine, int64_t sides)
{
    int64_t batch = routine_extents(routine, 0)[0], order = routine_extents(routine, 0)[1];
    bool wide = order * most(order, sides) > INT32_MAX;
    /* Batched LU gives each matrix a single block, so larger ones need a larger batch. */
    bool listed = batch >= 3 + order * order / 25000 && !wide;
    /* It also gives NaN for complex matrices with tiny pivots, such as 1e-25 in floats (CUDA 13.0).
     */
    listed &= dtypes[routine->dtype].kind != 'c';
    struct linalg_call call = library_call(routine, LINALG_LU,
                                           arena_format(routine->arena, "%s LU of order %" PRId64,
                                                        listed ? "cuBLAS" : "cuSOLVER", order));
    call.listed = listed;
    call.wide = wide;
    call.m = order;
    call.a = fused_column_major(routine, 0);
    call.pivots = routine_workspace(routine, batch * order, sizeof(int64_t));
    return call;
}

static void write_solution(struct routine_writer *routine, struct linalg_call call,
                           const struct address *failures)
{
    call.n = routine_extents(routine, 1)[2];
    call.b = fused_column_major(routine, 1);
    library_run(routine, call);
    matrices_from_library(
        routine, &(struct library_result){call.b, 0, call.m, call.n, WHOLE_MATRIX, failures});
}

void routine_write_solve(struct routine_writer *routine)
{
    const int64_t *extent = routine_extents(routine, 1);
    if (extent[1] <= CAREFUL_ORDER) {
        write_small(routine, "solve", "solve");
        return;
    }
    struct linalg_call lu = lu_call(routine, extent[2]), substitution = lu;
    lu.failures = routine_result(routine, 1);
    library_run(routine, lu);
    library_inspect(routine, &lu, "check_pivots", lu.batch * divide_up(lu.m, 32), 32 * 32);
    substitution.routine = LINALG_LU_SOLVE;
    substitution.description = arena_format(routine->arena, "%s solve for %" PRId64 " columns",
                                            lu.listed ? "cuBLAS" : "cuSOLVER", extent[2]);
    write_solution(routine, substitution, &lu.failures);
}

void routine_write_solve_upper(struct routine_writer *routine)
{
    const int64_t *extent = routine_extents(routine, 1);
    if (extent[1] <= CAREFUL_ORDER) {
        elimination_launch(routine, "matrix_solve_upper", "linalg::solve_upper(k)", routine->dtype,
                           NULL);
        return;
    }
    struct linalg_call call = library_call(
        routine, LINALG_UPPER_SOLVE,
        arena_format(routine->arena, "cuBLAS triangular solve of order %" PRId64, extent[1]));
    call.listed = call.batch > 2;
    call.m = extent[1];
    call.a = fused_column_major(routine, 0);
    write_solution(routine, call, NULL);
}

void routine_write_determinant(struct routine_writer *routine)
{
    if (routine_extents(routine, 0)[1] <= CAREFUL_ORDER) {
        write_small(routine, "determinant", "find_determinant");
        return;
    }
    struct linalg_call lu = lu_call(routine, 0);
    library_run(routine, lu);
    library_inspect(routine, &lu, "multiply_pivots", lu.batch, 32);
}
