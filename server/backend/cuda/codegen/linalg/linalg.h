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
    LINALG_MULTIPLY,    /* c (m, n) = a (m, k) b (k, n) */
    LINALG_LU,          /* a (m, m) becomes its LU factors, and `pivots` the rows exchanged */
    LINALG_LU_SOLVE,    /* with those, b (m, n) becomes the solution */
    LINALG_UPPER_SOLVE, /* b (m, n) becomes the solution, for the upper triangle of a (m, m) */
    LINALG_CHOLESKY,    /* the lower triangle of a (m, m) becomes its factor */
    LINALG_QR,          /* a (m, n) becomes R and the reflectors, and b their factors tau */
    LINALG_FORM_Q,      /* from k of those, a becomes the first n columns of Q */
    LINALG_EIGH,        /* the Hermitian a (n, n), by its lower triangle, becomes its vectors */
    LINALG_TRIDIAGONAL, /* the same a is reduced: `values` gets two diagonals, and b (n) tau */
    LINALG_SVD,         /* a (m, n) is overwritten, b (m, n) becomes U, and c (n, n) becomes V^H */
    LINALG_EIG,         /* a (n, n) is overwritten, and b (n, n) becomes its vectors */
};

struct linalg_call {
    enum linalg_routine routine;
    const char *description; /* for `explain`, which adds the dtype and the batch */
    enum dtype dtype;        /* a floating one that is computed as itself */
    int64_t batch, m, n, k;
    struct linalg_matrix a, b, c; /* `leading` is 0 in those that the routine does not use */
    /* Whether the call uses the batched interface, with a pointer to each matrix. Otherwise a
     * factorisation runs matrix by matrix, which suits large ones. */
    bool listed;
    bool tf32;
    bool subtracts; /* a product is subtracted from c, and does not replace it */
    bool reports;   /* it sets `failures` */
    bool wide;      /* LU: for the 64-bit interface, since a matrix has 2^31 elements or more */
    struct address pivots;   /* (batch, m) int32, or if `wide` int64, counted from 1 */
    struct address failures; /* (batch) int32: the library's `info`, which is 0 on success */
    /* For eigenvalues and singular values. */
    bool vectors;
    struct address values;
    size_t values_bytes; /* for each matrix */
    bool retries;        /* it takes only the matrices that are flagged in `redo` */
    struct address redo; /* (batch) int32 */
};

/* The workspace that a library wants for a call. */
struct linalg_needs {
    size_t device_bytes, host_bytes;
};

/* As struct target's reads_narrow and fuses_epilogue. */
bool linalg_reads_narrow(const struct target *target, const struct product *product, enum dtype a,
                         enum dtype b);
bool linalg_fuses_epilogue(const struct target *target, const struct plan *plan,
                           const struct product *product, const struct kernel *epilogue);

/* ---- Only inside arena_guard ---- */

/* Appends actions to the recipe, and raises its workspace_bytes. */
void linalg_write_product(struct arena *arena, struct recipe *recipe, const struct target *target,
                          const struct product *product);
