/* Matrix products and factorisations on a GPU: our own kernels, and calls of cuBLAS or cuSOLVER. */
#pragma once

#include "server/backend/cuda/codegen/recipe.h"

/* A batch of matrices as the libraries see them: by columns, with strides in elements. */
struct linalg_matrix {
    struct address address; /* of the first matrix or, in a listed call, of a pointer to each */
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
    bool listed; /* otherwise a factorisation goes matrix by matrix, as suits large ones */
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

/* One line for people, without its end. */
const char *linalg_describe(struct arena *arena, const struct linalg_call *call);
