/* The code generator for matrix products, which picks one of c32's kernels or cuBLAS, and the
 * description of a cuBLAS or cuSOLVER call, which the CUDA runtime carries out. Everything lives in
 * the recipe's arena. Writing is pure, and may happen on any thread. */
#pragma once

#include "server/backend/cuda/codegen/recipe.h"

/* A batch of matrices as the libraries see them: by columns, with strides in elements. */
struct linalg_matrix {
    struct address address; /* of the first matrix or, if `listed`, of an array of pointers */
    int64_t leading, batch_stride;
    enum { LINALG_PLAIN, LINALG_TRANSPOSED, LINALG_ADJOINT } form;
};

enum linalg_routine {
    LINALG_MULTIPLY, /* c (m, n) = a (m, k) b (k, n) */
    LINALG_SOLVE,    /* a (m, m) becomes its LU factors, and b (m, n) the solution */
    LINALG_CHOLESKY, /* the lower triangle of a (m, m) becomes its factor */
};

struct linalg_call {
    enum linalg_routine routine;
    enum dtype dtype; /* a floating one that is computed as itself */
    int64_t batch, m, n, k;
    struct linalg_matrix a, b, c;
    /* Whether the call uses the batched interface, with a pointer to each matrix. Otherwise a
     * factorisation runs matrix by matrix, which suits large ones. */
    bool listed;
    bool tf32;
    struct address pivots;   /* room for (batch, m) int64 */
    struct address failures; /* (batch) int32, which a factorisation sets to 0 where it succeeds */
    struct address workspace;
    size_t workspace_bytes;
};

/* ---- Only inside arena_guard ---- */

/* Appends actions to the recipe, and raises its workspace_bytes. */
void linalg_write_product(struct arena *arena, struct recipe *recipe, const struct target *target,
                          const struct product *product);

/* The line that `explain` shows, without a newline. */
const char *linalg_describe(struct arena *arena, const struct linalg_call *call);
