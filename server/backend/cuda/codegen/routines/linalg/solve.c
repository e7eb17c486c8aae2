/* Linear systems and determinants, by LU with partial pivoting. */
#include <inttypes.h>

#include "kernels/linalg/pivots.h"
#include "server/backend/cuda/codegen/routines/linalg/factorisation.h"

/* Launches a kernel of solve.cuh, and then its careful form for the suspect matrices. */
static void write_small(struct routine_writer *routine, const char *name, const char *kernel)
{
    struct address suspects =
        routine_workspace(routine, routine_extents(routine, 0)[0], sizeof(bool));
    for (int careful = 0; careful < 2; careful++) {
        enum dtype dtype = careful ? double_dtype(routine) : routine->dtype;
        elimination_launch(
            routine, arena_format(routine->arena, "matrix_%s%s", name, careful ? "_suspects" : ""),
            arena_format(routine->arena, "linalg::%s<%s, %s>(k)", kernel,
                         scalar_c_type(dtype_scalar(dtype)), careful ? "true" : "false"),
            dtype, &suspects);
    }
}

/* Describes the factorisation, of a copy of the matrices that is followed by any `sides`. */
static struct linalg_call start_lu(struct routine_writer *routine, int64_t sides)
{
    int64_t batch = routine_extents(routine, 0)[0], order = routine_extents(routine, 0)[1];
    struct linalg_call call = library_call(
        routine, LINALG_LU, arena_format(routine->arena, "cuSOLVER LU of order %" PRId64, order));
    call.wide = !blocked_lu_suits(routine) && order * most(order, sides) > INT32_MAX;
    call.m = order;
    call.n = sides;
    call.pivots = routine_workspace(routine, batch * order, sizeof(int64_t));
    call.a = library_matrices(routine, order, order + sides);
    fused_copy(routine, 0, call.a);
    if (sides) {
        call.b = library_corner(routine, call.a, 0, order);
        fused_copy(routine, 1, call.b);
    }
    return call;
}

static void write_lu(struct routine_writer *routine, const struct linalg_call *lu)
{
    if (blocked_lu_suits(routine))
        blocked_lu_write(routine, lu);
    else
        library_run(routine, *lu);
}

/* For the upper triangles of a. b becomes the solutions. */
static void write_back_substitution(struct routine_writer *routine, struct linalg_matrix a,
                                    struct linalg_matrix b)
{
    const int64_t *extent = routine_extents(routine, 1);
    struct linalg_call call = library_call(
        routine, LINALG_UPPER_SOLVE,
        arena_format(routine->arena, "cuBLAS triangular solve of order %" PRId64, extent[1]));
    call.listed = call.batch > 2;
    call.m = extent[1];
    call.n = extent[2];
    call.a = a;
    call.b = b;
    library_run(routine, call);
}

static void write_solutions(struct routine_writer *routine, struct linalg_matrix x,
                            const struct address *failures)
{
    const int64_t *extent = routine_extents(routine, 1);
    matrices_from_library(
        routine, &(struct library_result){x, 0, extent[1], extent[2], WHOLE_MATRIX, failures});
}

void routine_write_solve(struct routine_writer *routine)
{
    const int64_t *extent = routine_extents(routine, 1);
    if (extent[1] <= CAREFUL_ORDER) {
        write_small(routine, "solve", "solve");
        return;
    }
    struct linalg_call lu = start_lu(routine, extent[2]), substitution = lu;
    lu.failures = routine_result(routine, 1);
    write_lu(routine, &lu);
    library_inspect(routine, &lu, "check_pivots", lu.batch * divide_up(lu.m, 32), 32 * 32);
    if (blocked_lu_suits(routine)) {
        write_back_substitution(routine, lu.a, lu.b);
    } else {
        substitution.routine = LINALG_LU_SOLVE;
        substitution.description =
            arena_format(routine->arena, "cuSOLVER solve for %" PRId64 " columns", extent[2]);
        library_run(routine, substitution);
    }
    write_solutions(routine, lu.b, &lu.failures);
}

void routine_write_solve_upper(struct routine_writer *routine)
{
    const int64_t *extent = routine_extents(routine, 1);
    if (extent[1] <= CAREFUL_ORDER) {
        elimination_launch(routine, "matrix_solve_upper", "linalg::solve_upper(k)", routine->dtype,
                           NULL);
        return;
    }
    struct linalg_matrix a = fused_column_major(routine, 0), b = fused_column_major(routine, 1);
    write_back_substitution(routine, a, b);
    write_solutions(routine, b, NULL);
}

void routine_write_determinant(struct routine_writer *routine)
{
    if (routine_extents(routine, 0)[1] <= CAREFUL_ORDER) {
        write_small(routine, "determinant", "find_determinant");
        return;
    }
    struct linalg_call lu = start_lu(routine, 0);
    write_lu(routine, &lu);
    library_inspect(routine, &lu, "multiply_pivots", lu.batch, 32);
}
