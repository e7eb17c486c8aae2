/* Linear systems, determinants and QR factors of stacks of matrices. As array.h, on the thread that
 * is lowering. The matrices are on the last two axes, are floating, and may be empty. */
#pragma once

#include "server/compiler/arrays/array.h"

/* ---- Stacks of matrices (factorisation.c) ---- */

/* Converts the arrays, in place, to the floating type that numpy.linalg would give them. */
void promote_matrices(struct lowering *g, struct array *arrays, int count);

struct array transposed(struct lowering *g, struct array a);
struct array adjoint(struct lowering *g, struct array a);
/* A (rows, columns) identity for each matrix of a, in its type. */
struct array identity_like(struct lowering *g, struct array a, int64_t rows, int64_t columns);

/* The matrices along one leading axis, as routines take them. */
struct array stack_of(struct lowering *g, struct array a);
/* A routine's result, with the leading axes of `like` in place of its first axis. */
struct array unstack(struct lowering *g, struct value *result, struct array like);

/* Reports how many `flags` are not 0, if `subject` is needed: "2 <what>". Under NumPy's rules that
 * fails the run with a LinAlgError. Otherwise it is a warning, which adds that they gave NaN. */
void report_matrices(struct lowering *g, const struct value *subject, struct value *flags,
                     const char *what);

/* The x for which a @ x is b. Their leading axes broadcast. With `upper`, only that triangle of a
 * is read. A singular matrix is reported, and gives NaN. */
struct array solve_systems(struct lowering *g, struct array a, struct array b, bool upper);
struct array inverse(struct lowering *g, struct array a);
struct array cholesky_factor(struct lowering *g, struct array a);

/* significand * 2^exponent */
struct scaled_determinant {
    struct array significand, exponent;
};

struct scaled_determinant determinant_of(struct lowering *g, struct array a);

/* ---- QR (qr.c), with the signs that LAPACK gives ---- */

enum q_wanted { NO_Q, REDUCED_Q, COMPLETE_Q };

/* Q is a product: `top`, and then for a tall matrix each of the levels. */
struct qr {
    struct array r; /* its rows are the fewer of the matrix's rows and columns */
    struct array top;
    const struct qr_level *levels;
};

struct qr qr_factor(struct lowering *g, struct array a, enum q_wanted wanted);
struct array qr_q(struct lowering *g, const struct qr *factors);
/* Q @ c, for c with the same leading axes. For a tall matrix it costs no more than Q itself. */
struct array qr_times(struct lowering *g, const struct qr *factors, struct array c);
