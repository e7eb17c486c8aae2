/* The gradients of the routines on stacks of matrices. A routine that reads one triangle of a
 * Hermitian matrix has all of its gradient there. In the comments, ' is the adjoint. */
#include "server/compiler/arrays/linalg/factorisation.h"
#include "server/compiler/gradient/rules.h"

static struct array times(struct lowering *g, struct array a, struct array b)
{
    return matmul(g, a, b, false);
}

/* `comparison` is of an element's row with its column. */
static struct array only_where(struct lowering *g, const char *comparison, struct array a)
{
    struct array rows = expand(g, iota(g, extent_of(a, 1)), 2), columns = iota(g, extent_of(a, 2));
    return where(g, apply(g, comparison, rows, columns), a, weak_int(g, 0));
}

/* The elements above the diagonal or below it, and the real part of the diagonal times `weight`. */
static struct array triangle(struct lowering *g, struct array a, bool upper, double weight)
{
    return add(g, only_where(g, upper ? "less" : "greater", a),
               only_where(g, "equal", scale(g, apply(g, "real", a), weight)));
}

static struct array plus_adjoint(struct lowering *g, struct array a)
{
    return add(g, a, adjoint(g, a));
}

static struct array minus_adjoint(struct lowering *g, struct array a)
{
    return subtract(g, a, adjoint(g, a));
}

/* A stack of vectors as a factor of each row, or of each column. */
static struct array for_rows(struct lowering *g, struct array v)
{
    return expand(g, v, 1U << 2);
}

static struct array for_columns(struct lowering *g, struct array v)
{
    return expand(g, v, 1U << 1);
}

static struct array or_zeros(struct lowering *g, struct value *gradient, const struct value *result)
{
    return gradient ? weak(gradient) : zeros_like(g, result);
}

/* ---- Linear systems ---- */

static struct array solve_triangle(struct lowering *g, struct array upper, struct array b)
{
    return weak(call_routine(g, CALL(solve_upper), ARRAYS(upper, b))[0]);
}

/* Solves upper' @ x = b. With its rows and columns reversed, upper' is an upper triangle too. */
static struct array solve_adjoint_triangle(struct lowering *g, struct array upper, struct array b)
{
    struct array flipped = reverse(g, reverse(g, adjoint(g, upper), 1), 2);
    return reverse(g, solve_triangle(g, flipped, reverse(g, b, 1)), 1);
}

ROUTINE_ADJOINT(solve_adjoint)
{
    struct array a = weak(call->operands[0]), gradient = weak(result_gradients[0]);
    bool upper = call->call->routine == &routine_solve_upper;
    struct array by_b = upper ? solve_adjoint_triangle(g, a, gradient)
                              : solve_systems(g, adjoint(g, a), gradient, false);
    struct array by_a = apply(g, "negative", times(g, by_b, adjoint(g, weak(results[0]))));
    operand_gradients[0] = (upper ? only_where(g, "less_equal", by_a) : by_a).value;
    operand_gradients[1] = by_b.value;
}

ROUTINE_ADJOINT(determinant_adjoint)
{
    struct array a = adjoint(g, weak(call->operands[0]));
    struct array factor = multiply(g, weak(result_gradients[0]), conjugate(g, weak(results[0])));
    struct array identity = weak(
        conformed(g, identity_matrix(g, extent_of(a, 1), extent_of(a, 1), 0), call->operands[0]));
    operand_gradients[0] =
        multiply(g, expand(g, factor, 3U << 1), solve_systems(g, a, identity, false)).value;
}

/* ---- Triangular factors ---- */

/* Murray, "Differentiation of the Cholesky decomposition", 2016. */
ROUTINE_ADJOINT(cholesky_adjoint)
{
    struct array upper = adjoint(g, weak(results[0]));
    struct array inner = triangle(g, times(g, upper, weak(result_gradients[0])), false, 0.5);
    inner = solve_triangle(g, upper, adjoint(g, solve_triangle(g, upper, plus_adjoint(g, inner))));
    operand_gradients[0] = triangle(g, inner, false, 0.5).value;
}

/* For a = q @ r with a square r: (by_q + q @ m) @ inv(r)', where m is the Hermitian matrix that has
 * the lower triangle of r @ by_r' - by_q' @ q. */
static struct array by_tall_matrix(struct lowering *g, struct array q, struct array r,
                                   struct array by_q, struct array by_r)
{
    struct array m = subtract(g, times(g, r, adjoint(g, by_r)), times(g, adjoint(g, by_q), q));
    struct array b = add(g, by_q, times(g, q, plus_adjoint(g, triangle(g, m, false, 0.5))));
    return adjoint(g, solve_triangle(g, r, adjoint(g, b)));
}

/* The columns that complete q are any basis of the rest of the space. They turn only as the others
 * force them to, which is the whole truth for a function that no choice of that basis changes. Any
 * other function fails the run. Returns what they add to the gradient by the first columns. */
static struct array by_completion(struct lowering *g, struct array first, struct array rest,
                                  struct array by_rest)
{
    struct array turn = apply(g, "abs", minus_adjoint(g, times(g, adjoint(g, rest), by_rest)));
    struct array size = reduce(g, REDUCE_MAX, apply(g, "abs", by_rest), 3U << 1);
    struct array allowed = scale(g, size, scalar_is_single(rest.value->type) ? 1e-3 : 1e-8);
    struct array added = times(g, rest, times(g, adjoint(g, by_rest), first));
    require_none(g, apply(g, "greater", reduce(g, REDUCE_MAX, turn, 3U << 1), allowed), added,
                 "matrices have no gradient: the result depends on the arbitrary vectors that "
                 "complete a basis in qr or svd");
    return apply(g, "negative", added);
}

ROUTINE_ADJOINT(qr_adjoint)
{
    struct array a = weak(call->operands[0]);
    int64_t n = extent_of(a, 2), k = results[0]->shape.extent[1];
    bool has_q = call->call->attributes.qr.q_columns;
    struct value *const *factors =
        has_q ? results : call_routine(g, CALL(qr, .q_columns = k), &a, 1);
    struct array r = weak(factors[0]), q = weak(factors[1]);
    struct array by_r = only_where(g, "less_equal", or_zeros(g, result_gradients[0], r.value));
    struct array by_q = or_zeros(g, has_q ? result_gradients[1] : NULL, q.value);

    int64_t more = extent_of(q, 2) - k;
    struct array first = slice(g, q, 2, 0, k), by_first = slice(g, by_q, 2, 0, k);
    if (more && result_gradients[1])
        by_first =
            add(g, by_first,
                by_completion(g, first, slice(g, q, 2, k, more), slice(g, by_q, 2, k, more)));
    if (n == k) {
        operand_gradients[0] = by_tall_matrix(g, first, r, by_first, by_r).value;
        return;
    }
    /* In a wide matrix the first columns decide q, and the rest of r is q' @ the others. */
    struct array by_right = slice(g, by_r, 2, k, n - k);
    by_first = add(g, by_first, times(g, slice(g, a, 2, k, n - k), adjoint(g, by_right)));
    struct array by_left =
        by_tall_matrix(g, q, slice(g, r, 2, 0, k), by_first, slice(g, by_r, 2, 0, k));
    operand_gradients[0] = concatenate(g, ARRAYS(by_left, times(g, q, by_right)), 2).value;
}

/* ---- Eigenvalues and singular values ----
 *
 * The ops fix the vectors' phases (arrays/linalg/spectral.c), so nothing depends on those that the
 * routines chose. */

/* For each row of a gradient, whether it is not all zeros. */
static struct array used_rows(struct lowering *g, struct array gradient)
{
    return reduce(g, REDUCE_MAX, to_kind(g, gradient, KIND_BOOL), 1U << 2);
}

/* a / divisors. Vectors of equal values have no gradient, and give NaN, but only if they are
 * `used`: a is 0 for the others. */
static struct array over(struct lowering *g, struct array a, struct array divisors,
                         struct array used)
{
    struct array matters = apply(g, "logical_or", used, to_kind(g, divisors, KIND_BOOL));
    return divide(g, a, where(g, matters, divisors, weak_int(g, 1)));
}

/* Whether i and j differ, and either is used. */
static struct array used_pairs(struct lowering *g, struct array used)
{
    struct array either = apply(g, "logical_or", for_rows(g, used), for_columns(g, used));
    return to_kind(g, only_where(g, "not_equal", either), KIND_BOOL);
}

/* Off the diagonal, a[i, j] / (values[j] - values[i]). */
static struct array over_gaps(struct lowering *g, struct array a, struct array values,
                              struct array used)
{
    return over(g, only_where(g, "not_equal", a),
                subtract(g, for_columns(g, values), for_rows(g, values)), used_pairs(g, used));
}

ROUTINE_ADJOINT(eigh_adjoint)
{
    bool has_vectors = call->call->attributes.eigh.vectors;
    struct value *const *system =
        has_vectors ? results
                    : call_routine(g, CALL(eigh, .vectors = true), ARRAYS(weak(call->operands[0])));
    struct array vh = weak(system[2]);
    struct array right = multiply(g, for_rows(g, or_zeros(g, result_gradients[0], system[0])), vh);
    if (has_vectors && result_gradients[2]) {
        struct array by_vh = weak(result_gradients[2]);
        struct array turns = scale(g, minus_adjoint(g, times(g, vh, adjoint(g, by_vh))), 0.5);
        turns = over_gaps(g, turns, weak(system[0]), used_rows(g, by_vh));
        right = add(g, right, times(g, turns, vh));
    }
    operand_gradients[0] =
        triangle(g, scale(g, times(g, adjoint(g, vh), right), 2), true, 0.5).value;
}

/* What the gradients by u and vh add to the x in by_a = u @ x. Townsend, "Differentiating the
 * singular value decomposition", 2016, with the term for the phases of complex vectors. */
static struct array by_singular_vectors(struct lowering *g, struct value *const *system,
                                        struct value *const *gradients)
{
    struct array s = weak(system[0]), vh = weak(system[2]), u = weak(system[3]);
    struct array by_vh = or_zeros(g, gradients[2], vh.value);
    struct array by_u = or_zeros(g, gradients[3], u.value);
    struct array used =
        apply(g, "logical_or", used_rows(g, by_vh), used_rows(g, transposed(g, by_u)));
    struct array within = times(g, by_vh, adjoint(g, vh));
    struct array left = minus_adjoint(g, times(g, adjoint(g, u), by_u));
    struct array right = minus_adjoint(g, adjoint(g, within));
    struct array sums = add(g, for_columns(g, s), for_rows(g, s));
    /* On the diagonal left is -right. Its rounding errors must not be divided by a value of 0. */
    left = subtract(g, only_where(g, "not_equal", left), only_where(g, "equal", right));
    struct array pairs =
        apply(g, "logical_or", used_pairs(g, used), for_rows(g, used_rows(g, by_vh)));
    struct array inner = add(g, over_gaps(g, add(g, left, right), s, used),
                             over(g, subtract(g, left, right), sums, pairs));
    struct array x = times(g, scale(g, inner, 0.5), vh);
    if (!gradients[2] || extent_of(vh, 1) == extent_of(vh, 2))
        return x;
    struct array outside = subtract(g, by_vh, times(g, within, vh));
    return add(g, x, over(g, outside, for_rows(g, s), for_rows(g, used)));
}

ROUTINE_ADJOINT(svd_adjoint)
{
    bool has_vectors = call->call->attributes.svd.vectors;
    struct value *const *system =
        has_vectors ? results
                    : call_routine(g, CALL(svd, .vectors = true), ARRAYS(weak(call->operands[0])));
    struct array x =
        multiply(g, for_rows(g, or_zeros(g, result_gradients[0], system[0])), weak(system[2]));
    if (has_vectors && (result_gradients[2] || result_gradients[3]))
        x = add(g, x, by_singular_vectors(g, system, result_gradients));
    operand_gradients[0] = times(g, weak(system[3]), x).value;
}
