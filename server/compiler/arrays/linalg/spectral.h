/* Eigenvalues and singular values of stacks of matrices, with their vectors. As array.h, on the
 * thread that is lowering.
 *
 * The matrices are floating, and may be empty. One that is not finite, or whose iteration does not
 * converge, is reported, and its results alone are NaN.
 *
 * A vector's phase is fixed: its first element that has at least 1/e of the greatest squared
 * magnitude is real and positive. */
#pragma once

#include "server/compiler/arrays/array.h"

/* Only `values` is set where no vectors are asked for. */
struct eigensystem {
    struct array values, vectors; /* the vectors are columns */
};

struct singular_system {
    struct array u, values, vh;
};

enum singular_vectors { NO_SINGULAR_VECTORS, REDUCED_SINGULAR_VECTORS, FULL_SINGULAR_VECTORS };

/* Reads one triangle, and of the diagonal only the real part. The values ascend. */
struct eigensystem hermitian_eigensystem(struct lowering *g, struct array a, bool upper,
                                         bool vectors);
/* Both results are complex. */
struct eigensystem general_eigensystem(struct lowering *g, struct array a, bool vectors);

/* The values descend. A pair of vectors shares a phase, which is fixed on the shorter one, and for
 * a square matrix on the column of u. */
struct singular_system singular_system(struct lowering *g, struct array a,
                                       enum singular_vectors vectors);

/* a as if it had been given in double precision. Unlike in_double, it draws no warning when it
 * meets a product. in_precision_of brings a result back. */

/* The pseudo-inverse, in which singular values up to `cutoff` times the greatest count as zero.
 * `cutoff` broadcasts with the leading axes. */
struct array pseudo_inverse(struct lowering *g, struct array a, struct array cutoff);
/* The same from a's reduced system, of which the values that are `kept` count. It has a gradient
 * where values are equal, which the singular vectors lack. */
struct array differentiable_inverse(struct lowering *g, struct array a,
                                    const struct singular_system *system, struct array kept);

/* The norm of the matrices on two axes, which the result lacks. */
enum spectral_norm { GREATEST_SINGULAR_VALUE, LEAST_SINGULAR_VALUE, NUCLEAR_NORM };
struct array spectral_norm(struct lowering *g, struct array x, uint32_t axes,
                           enum spectral_norm norm);
