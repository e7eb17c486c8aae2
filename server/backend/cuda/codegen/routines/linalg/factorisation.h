/* What the routines that factor matrices share. All have fused operands (fused.h). A small matrix
 * is factored by one of our kernels, and a large one by cuBLAS or cuSOLVER, which work on
 * column-major copies. As routine.h, this runs inside arena_guard. */
#pragma once

#include "kernels/linalg/arguments.h"
#include "server/backend/cuda/codegen/linalg/linalg.h"
#include "server/backend/cuda/codegen/routines/linalg/fused.h"

/* The dtype of the routine's matrices, in double precision. */
static inline enum dtype double_dtype(const struct routine_writer *routine)
{
    return dtypes[routine->dtype].kind == 'c' ? DTYPE_COMPLEX128 : DTYPE_FLOAT64;
}

/* ---- Our kernels ---- */

/* How a launch divides its items, such as matrices, among thread groups (kernels/linalg/group.cuh).
 */
struct group_layout {
    int64_t items;
    int threads;         /* in a group: a power of two up to 32, or a multiple of 32 */
    int64_t elements;    /* of memory for each group */
    size_t element_size; /* in bytes */
};

/* Whether a block's shared memory holds a group's elements. If not, they go to the workspace. */
bool group_fits(const struct target *target, const struct group_layout *layout);

/* Completes a kernel from fused_start, with `call` as its body. */
void group_launch(struct routine_writer *routine, struct writer *writer,
                  const struct group_layout *layout, const char *call);

/* Launches a kernel of kernels/linalg/solve.cuh, for the square matrices of operand 0 and any
 * right-hand sides in operand 1. It computes in `dtype`. `suspects` may be NULL. */
void elimination_launch(struct routine_writer *routine, const char *function, const char *call,
                        enum dtype dtype, const struct address *suspects);

/* ---- The libraries ---- */

/* Room in the workspace for a (rows, columns) matrix for each of the batch. */
struct linalg_matrix library_matrices(struct routine_writer *routine, int64_t rows,
                                      int64_t columns);

/* The parts of such matrices that start at this element. */
struct linalg_matrix library_corner(const struct routine_writer *routine,
                                    struct linalg_matrix matrices, int64_t row, int64_t column);

/* Computes an operand into the first columns of such matrices, or into new ones of its own size. */
void fused_copy(struct routine_writer *routine, int operand, struct linalg_matrix to);
struct linalg_matrix fused_column_major(struct routine_writer *routine, int operand);

/* A call for the whole batch, with room for its `failures`. The caller adds sizes and matrices. */
struct linalg_call library_call(struct routine_writer *routine, enum linalg_routine which,
                                const char *description);

/* Appends the call. If it is `listed`, this makes the arrays of pointers. */
void library_run(struct routine_writer *routine, struct linalg_call call);

/* Launches a kernel of kernels/linalg/inspect.cuh on the factors that the call has left. */
void library_inspect(struct routine_writer *routine, const struct linalg_call *call,
                     const char *kernel, int64_t blocks, int threads);

/* A copy of the top left corner of column-major matrices, to a result in C order. */
struct library_result {
    struct linalg_matrix from;
    int result;
    int64_t rows, columns;
    enum { WHOLE_MATRIX, LOWER_TRIANGLE, UPPER_TRIANGLE } part; /* the rest becomes zero */
    const struct address
        *failures; /* int32, or NULL. Where one is not 0, the matrix becomes NaN. */
};

void matrices_from_library(struct routine_writer *routine, const struct library_result *copy);

/* ---- Blocked LU (blocked_lu.c) ---- */

/* Whether the matrices of operand 0 are short enough for it. */
bool blocked_lu_suits(const struct routine_writer *routine);

/* Does what this call of LINALG_LU would, and also applies the exchanges and L's inverse to the n
 * columns that follow each matrix. */
void blocked_lu_write(struct routine_writer *routine, const struct linalg_call *call);
