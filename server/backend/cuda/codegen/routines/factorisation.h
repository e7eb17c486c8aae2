/* What the routines that factor matrices share. A tiny matrix is factored in registers, by a
 * kernel of kernels/linalg/factor.cuh, and a larger one by cuBLAS or cuSOLVER. As routine.h, this
 * runs inside arena_guard. */
#pragma once

#include "server/backend/cuda/codegen/linalg/writer.h"
#include "server/backend/cuda/codegen/routines/routine.h"

enum { TINY_ORDER = 16 }; /* the longest row that a lane keeps in registers */

/* A call whose first operand is the matrices, and whose last has the shape of result 0. Result 1
 * flags the matrices that failed. */
struct factorisation {
    struct linalg_writer writer;
    enum dtype dtype;
    struct factor_arguments sizes;
    struct address a, b, output, failures; /* with one operand, b is a */
};

struct factorisation factorisation_of(const struct routine_writer *writer);

/* Launches the kernel of that name in factor.cuh, for an order up to TINY_ORDER. */
void factorisation_write_tiny(struct factorisation *f, const char *kernel);

/* Whether a batched library call pays, given how many matrices it needs to be the faster. */
bool factorisation_is_batched(const struct factorisation *f, int64_t min_batch);

/* A library call with its sizes and workspaces. The caller adds the matrices. */
struct linalg_call factorisation_library_call(struct factorisation *f, enum linalg_routine routine,
                                              bool batched);

/* Copies a library's column-major result to the output, as NaN where the call reports a failure.
 * With `lower`, the upper triangle becomes zero. */
void factorisation_write_result(struct factorisation *f, const struct linalg_call *call,
                                struct address result, bool lower);
