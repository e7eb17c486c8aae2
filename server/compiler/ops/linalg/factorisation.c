/* The ops of numpy.linalg that solve systems or factor matrices, batched over leading axes. */
#include "server/compiler/arrays/linalg/factorisation.h"

#include <float.h>
#include <math.h>

#include "server/compiler/arrays/linalg/spectral.h"
#include "server/compiler/gradient/reverse.h"
#include "server/compiler/graph/cut.h"
#include "server/compiler/ops/linalg/operands.h"
#include "server/compiler/program/arithmetic.h"

/* Finding the best order for a chain of products takes time that grows as the cube of this. */
enum { MAX_CHAIN = 512 };

/* ---- Linear systems ---- */

/* b as matrices, which have one column if it is a vector. */
static struct array as_sides(struct lowering *g, struct array a, struct array b)
{
    if (rank_of(b) == 0 || extent_of(b, rank_of(b) == 1 ? -1 : -2) != extent_of(a, -2))
        refuse(g, "b has shape %s, whose rows do not match a's %s", SHAPE_TEXT(b), SHAPE_TEXT(a));
    return rank_of(b) == 1 ? along(g, b, 0, 2) : b;
}

static struct term shaped_as_sides(struct lowering *g, struct array x, struct array b)
{
    return array_term(rank_of(b) == 1 ? select_at(g, x, rank_of(x) - 1, 0) : x);
}

static struct term lower_solve(struct lowering *g, const struct term *arg)
{
    struct array a = as_stack(g, arg[0], true), b = as_array(g, arg[1]);
    return shaped_as_sides(g, solve_systems(g, a, as_sides(g, a, b), false), b);
}

static struct term lower_inv(struct lowering *g, const struct term *arg)
{
    return array_term(inverse(g, as_stack(g, arg[0], true)));
}

static struct array reverse_rows(struct lowering *g, struct array a)
{
    return reverse(g, a, rank_of(a) - 2);
}

/* A lower triangle is an upper one with its rows and columns reversed. */
static struct term lower_solve_triangular(struct lowering *g, const struct term *arg)
{
    struct array a = as_stack(g, arg[0], true), b = as_array(g, arg[1]), sides = as_sides(g, a, b);
    int64_t form = arg[2].is == TERM_TEXT ? as_choice(g, arg[2], "N T C") : as_int(g, arg[2]);
    if (form < 0 || form > 2)
        refuse_argument(g, arg[2], "0, 1, 2, 'N', 'T' or 'C'");
    bool lower = as_bool(g, arg[3]) != (form != 0);
    a = form == 0 ? a : form == 1 ? transposed(g, a) : adjoint(g, a);
    if (as_bool(g, arg[4])) {
        struct array column = iota(g, extent_of(a, -1));
        a = where(g, apply(g, "equal", column, along(g, column, 0, 2)), weak_int(g, 1), a);
    }
    if (!lower)
        return shaped_as_sides(g, solve_systems(g, a, sides, true), b);
    a = reverse(g, reverse_rows(g, a), rank_of(a) - 1);
    return shaped_as_sides(g, reverse_rows(g, solve_systems(g, a, reverse_rows(g, sides), true)),
                           b);
}

/* The extents of the axes from `first` to before `end`, after those that the shape has. */
static struct shape with_extents(struct lowering *g, struct shape shape, struct array a, int first,
                                 int end)
{
    for (int axis = first; axis < end; axis++)
        shape_push(g, &shape, extent_of(a, axis));
    return shape;
}

/* The square matrix whose rows are a's first `split` axes. */
static struct array unfolded(struct lowering *g, struct array a, int split)
{
    uint32_t leading = (1U << split) - 1;
    int64_t rows = count_along(a, leading), columns = count_along(a, all_axes(a) & ~leading);
    if (rows != columns)
        refuse_as(g, ERROR_LINALG,
                  "a has shape %s, whose first %d axes and the rest differ in size", SHAPE_TEXT(a),
                  split);
    return reshape(g, a, SHAPE(rows, columns));
}

static struct term lower_tensorsolve(struct lowering *g, const struct term *arg)
{
    struct array a = as_array(g, arg[0]), b = as_array(g, arg[1]);
    if (!is_none(arg[2])) {
        struct axes moved = as_axes(g, arg[2], rank_of(a)), order = {0};
        for (int axis = 0; axis < rank_of(a); axis++)
            if (!(moved.mask >> axis & 1))
                axes_push(&order, axis);
        for (int i = 0; i < moved.count; i++)
            axes_push(&order, moved.axis[i]);
        a = permute(g, a, order.axis);
    }
    int split = (int)least(rank_of(b), rank_of(a));
    struct array square = unfolded(g, a, split);
    struct array x = solve_systems(g, square, as_sides(g, square, flatten(g, b)), false);
    struct shape shape = with_extents(g, *NO_AXES, a, split, rank_of(a));
    return array_term(reshape(g, x, &shape));
}

static struct term lower_tensorinv(struct lowering *g, const struct term *arg)
{
    struct array a = as_array(g, arg[0]);
    int split = (int)least(as_size(g, arg[1], 1), rank_of(a));
    struct shape shape =
        with_extents(g, with_extents(g, *NO_AXES, a, split, rank_of(a)), a, 0, split);
    return array_term(reshape(g, inverse(g, unfolded(g, a, split)), &shape));
}

/* ---- Least squares ---- */

/* Replaces a tall problem by a short one with the same solution, residuals and singular values: the
 * R factor of a and b side by side. That reads each once, and forms no Q. */
static void shorten(struct lowering *g, struct array *a, struct array *b)
{
    int64_t n = extent_of(*a, -1), sides = extent_of(*b, -1);
    struct shape batch = batch_shape(g, *a, *b);
    struct array each = over_batch(g, *a, &batch);
    if (extent_of(*a, -2) < 2 * (n + sides) || sides > most(n, 8) ||
        !shape_equal(shape_of(each), shape_of(*a)))
        return;
    int last = batch.rank + 1;
    struct array r =
        qr_factor(g, concatenate(g, ARRAYS(*a, over_batch(g, *b, &batch)), last), NO_Q).r;
    *a = slice(g, r, last, 0, n);
    *b = slice(g, r, last, n, sides);
}

/* The share of the greatest singular value up to which the others count as zero. */
static struct array as_cutoff(struct lowering *g, struct term rcond, struct array a)
{
    if (is_none(rcond))
        return weak_real(g, DBL_EPSILON * (double)most(extent_of(a, -2), extent_of(a, -1)));
    struct array cutoff = as_array(g, rcond);
    if (rank_of(cutoff) > 0 || kind_of(cutoff) == KIND_COMPLEX)
        refuse_type(g, rcond, "a real number or None");
    return where(g, apply(g, "less", cutoff, weak_int(g, 0)), weak_real(g, DBL_EPSILON / 2),
                 cutoff);
}

/* In double precision, as data of its own, so that products do not warn that they were widened. */
static struct array widened(struct lowering *g, struct array x)
{
    x = in_double(g, x);
    x.origin &= ~ORIGIN_WIDTHS;
    return x;
}

/* As in NumPy, the work is in double precision whatever the dtype. In single precision no cutoff
 * could tell a repeated column from a condition number of 1e7. */
static struct term lower_lstsq(struct lowering *g, const struct term *arg)
{
    struct array given = as_array(g, arg[1]), both[] = {as_stack(g, arg[0], false), given};
    if (rank_of(given) == 0 ||
        extent_of(given, rank_of(given) == 1 ? -1 : -2) != extent_of(both[0], -2))
        refuse_as(g, ERROR_LINALG, "b has shape %s, whose rows do not match a's %s",
                  SHAPE_TEXT(given), SHAPE_TEXT(both[0]));
    promote_matrices(g, both, 2);
    struct array model = both[0], a = widened(g, model);
    struct array b = widened(g, as_sides(g, a, both[1]));
    struct array cutoff = as_cutoff(g, arg[2], a);
    int64_t m = extent_of(a, -2), n = extent_of(a, -1);
    bool differentiated = depends_on_variable(g, a.value) && size_of(a) > 0;
    if (!differentiated && !depends_on_variable(g, b.value)) /* QR's gradient needs a full rank */
        shorten(g, &a, &b);

    struct singular_system svd = singular_system(g, a, REDUCED_SINGULAR_VECTORS);
    int last = rank_of(svd.values) - 1;
    struct array greatest = slice(g, svd.values, last, 0, least(1, least(m, n)));
    struct array dropped = apply(g, "less_equal", svd.values, multiply(g, cutoff, greatest));
    struct array kept = apply(g, "logical_not", dropped);
    struct array rank = to_dtype(g, sum(g, kept, 1U << last), DTYPE_INT32);
    dropped = expand(g, dropped, 2U << last);
    struct array parts = where(g, dropped, weak_int(g, 0), matmul(g, adjoint(g, svd.u), b, false));
    struct array divisors = where(g, dropped, weak_int(g, 1), expand(g, svd.values, 2U << last));
    struct array x = matmul(g, adjoint(g, svd.vh), divide(g, parts, divisors), false);
    struct array fit = matmul(g, svd.u, parts, false);
    if (differentiated) {
        x = matmul(g, differentiable_inverse(g, a, &svd, kept), b, false);
        fit = matmul(g, a, x, false);
    }

    struct array misfit = subtract(g, b, fit);
    struct array residuals = sum(g, squared_magnitude(g, misfit), 1U << (rank_of(misfit) - 2));
    if (m <= n || (rank_of(misfit) == 2 && ask_int(g, rank, n) < n))
        residuals = slice(g, residuals, rank_of(residuals) - 1, 0, 0);
    return tuple_term(g,
                      (struct term[]){shaped_as_sides(g, in_precision_of(g, x, model), given),
                                      array_term(in_precision_of(g, residuals, model)),
                                      array_term(rank),
                                      array_term(in_precision_of(g, svd.values, model))},
                      4);
}

/* ---- Factors and determinants ---- */

static struct term lower_cholesky(struct lowering *g, const struct term *arg)
{
    struct array a = as_floating_stack(g, arg[0], true);
    if (as_bool(g, arg[1]))
        return array_term(adjoint(g, cholesky_factor(g, adjoint(g, a))));
    return array_term(cholesky_factor(g, a));
}

static struct term raw_qr(struct lowering *g, struct array a)
{
    if (size_of(a) == 0) {
        struct shape tau = with_extents(g, *NO_AXES, a, 0, rank_of(a) - 2);
        shape_push(g, &tau, least(extent_of(a, -2), extent_of(a, -1)));
        return pair_term(g, transposed(g, a), reshape(g, a, &tau));
    }
    struct value **results = call_routine(g, CALL(reflectors), ARRAYS(stack_of(g, a)));
    return pair_term(g, unstack(g, results[0], a), unstack(g, results[1], a));
}

static struct term lower_qr(struct lowering *g, const struct term *arg)
{
    struct array a = as_floating_stack(g, arg[0], false);
    int mode = as_choice(g, arg[1], "r reduced complete raw"); /* as enum q_wanted, and then raw */
    if (mode > COMPLETE_Q)
        return raw_qr(g, a);
    struct qr factors = qr_factor(g, a, mode);
    if (mode == NO_Q)
        return array_term(factors.r);
    struct array q = qr_q(g, &factors);
    return pair_term(g, q, zero_extend(g, factors.r, rank_of(a) - 2, 0, extent_of(q, -1)));
}

static struct term lower_det(struct lowering *g, const struct term *arg)
{
    struct scaled_determinant d = determinant_of(g, as_floating_stack(g, arg[0], true));
    return array_term(apply(g, "ldexp", d.significand, d.exponent));
}

static struct term lower_slogdet(struct lowering *g, const struct term *arg)
{
    struct scaled_determinant d = determinant_of(g, as_floating_stack(g, arg[0], true));
    struct array size = apply(g, "abs", in_double(g, d.significand));
    struct array logarithm = add(g, apply(g, "log", size), scale(g, d.exponent, M_LN2));
    return pair_term(g, apply(g, "sign", d.significand),
                     in_precision_of(g, logarithm, d.significand));
}

/* ---- Repeated products ---- */

static struct term lower_matrix_power(struct lowering *g, const struct term *arg)
{
    struct array a = as_stack(g, arg[0], true), power = {0};
    int64_t n = as_int(g, arg[1]);
    if (n == 0)
        return array_term(identity_like(g, a, extent_of(a, -1), extent_of(a, -1)));
    if (n < 0)
        a = inverse(g, a);
    for (uint64_t bits = n < 0 ? -(uint64_t)n : (uint64_t)n; bits; bits /= 2) {
        if (bits % 2)
            power = power.value ? matmul(g, power, a, false) : a;
        if (bits > 1)
            a = matmul(g, a, a, false);
    }
    return array_term(power);
}

struct chain {
    int count;
    struct array *factors;
    int *splits; /* [first * count + last]: the last factor of the best left part */
};

/* The matrix-chain algorithm, which counts multiplications. */
static void order_chain(struct lowering *g, struct chain *chain)
{
    int count = chain->count;
    double *sizes = arena_new(g->arena, double, count + 1),
           *costs = arena_new(g->arena, double, (size_t)count *count);
    for (int i = 0; i < count; i++)
        sizes[i] =
            rank_of(chain->factors[i]) == 1 && i == 0 ? 1 : (double)extent_of(chain->factors[i], 0);
    struct array final = chain->factors[count - 1];
    sizes[count] = rank_of(final) == 1 ? 1 : (double)extent_of(final, -1);
    for (int first = count - 2; first >= 0; first--)
        for (int last = first + 1; last < count; last++)
            for (int split = first; split < last; split++) {
                double cost = costs[first * count + split] + costs[(split + 1) * count + last] +
                              sizes[first] * sizes[split + 1] * sizes[last + 1];
                if (split == first || cost < costs[first * count + last]) {
                    costs[first * count + last] = cost;
                    chain->splits[first * count + last] = split;
                }
            }
}

static struct array chain_product(struct lowering *g, const struct chain *chain, int first,
                                  int last)
{
    if (first == last)
        return chain->factors[first];
    int split = chain->splits[first * chain->count + last];
    struct array left = chain_product(g, chain, first, split);
    return matmul(g, left, chain_product(g, chain, split + 1, last), false);
}

static struct term lower_multi_dot(struct lowering *g, const struct term *arg)
{
    int64_t count = item_count(arg[0]);
    if (count < 2 || count > MAX_CHAIN)
        refuse(g, "arrays must hold from 2 to %d arrays", MAX_CHAIN);
    if (count == 2)
        return call_op(g, "dot", item_at(g, arg[0], 0), item_at(g, arg[0], 1));
    struct chain chain = {(int)count, arena_new(g->arena, struct array, count),
                          arena_new(g->arena, int, count *count)};
    for (int i = 0; i < count; i++) {
        struct array x = chain.factors[i] = as_array(g, item_at(g, arg[0], i));
        if (rank_of(x) != 2 && (rank_of(x) != 1 || (i > 0 && i < count - 1)))
            refuse_as(g, ERROR_LINALG,
                      "array %d has shape %s, but all must be matrices, or at the ends vectors", i,
                      SHAPE_TEXT(x));
    }
    order_chain(g, &chain);
    return array_term(chain_product(g, &chain, 0, chain.count - 1));
}

static const struct op ops[] = {
    ROW("solve", "a, b", lower_solve, "The x for which a @ x is b. A singular matrix is reported.",
        .namespaces = "linalg"),
    ROW("inv", "a", lower_inv, "The inverse. A singular matrix is reported.",
        .namespaces = "linalg"),
    ROW("solve_triangular",
        "a, b, trans=0, lower=False, unit_diagonal=False, overwrite_b=False, check_finite=True",
        lower_solve_triangular,
        "solve, with one triangle of a, as in SciPy. The last two options have no effect.",
        .namespaces = "linalg"),
    ROW("lstsq", "a, b, rcond=None", lower_lstsq,
        "(x, residuals, rank, singular values), for the least x that minimises norm(a @ x - b).",
        .namespaces = "linalg"),
    ROW("tensorsolve", "a, b, axes=None", lower_tensorsolve,
        "The x for which tensordot(a, x, x.ndim) is b.", .namespaces = "linalg"),
    ROW("tensorinv", "a, ind=2", lower_tensorinv, "The inverse for tensordot over `ind` axes.",
        .namespaces = "linalg"),
    ROW("cholesky", "a, upper=False", lower_cholesky,
        "The triangular factor of a Hermitian, positive definite matrix. Any other is reported.",
        .namespaces = "linalg"),
    ROW("qr", "a, mode='reduced'", lower_qr,
        "(Q, R), with orthonormal columns and an upper triangle. Other modes: 'complete', 'r', "
        "'raw'.",
        .namespaces = "linalg"),
    ROW("det", "a", lower_det, "The determinant.", .namespaces = "linalg"),
    ROW("slogdet", "a", lower_slogdet,
        "(sign, logabsdet) of the determinant, which cannot overflow.", .namespaces = "linalg"),
    ROW("matrix_power", "a, n", lower_matrix_power,
        "a @ a @ ... with n factors, or for a negative n those of the inverse.",
        .namespaces = "linalg"),
    ROW("multi_dot", "arrays", lower_multi_dot,
        "The product of a chain of matrices, in the cheapest order.", .namespaces = "linalg"),
    {0},
};

const struct family factorisation_family = {"Linear systems and factorisations", ops, NULL};
