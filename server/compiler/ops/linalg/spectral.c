/* Eigenvalues, singular values, and what is made from them, batched over leading axes. */
#include "server/compiler/arrays/linalg/spectral.h"

#include <float.h>
#include <math.h>

#include "server/compiler/ops/linalg/operands.h"

#define DEFAULT_CUTOFF 1e-15 /* of pinv, as in its row */

/* With hermitian=True, NumPy reads only the lower triangle. */
static struct array as_matrices_or_hermitian(struct lowering *g, struct term x,
                                             struct term hermitian)
{
    if (!as_bool(g, hermitian))
        return as_floating_stack(g, x, false);
    struct array a = as_floating_stack(g, x, true);
    struct array column = iota(g, extent_of(a, -1)), row = along(g, column, 0, 2);
    struct array rest =
        where(g, apply(g, "equal", row, column), apply(g, "real", a), adjoint(g, a));
    return where(g, apply(g, "greater", row, column), a, rest);
}

/* The tolerance that NumPy and the array API take by default, relative to the greatest value. */
static struct array rounding_level(struct lowering *g, struct array a)
{
    double side = fmax((double)extent_of(a, -2), (double)extent_of(a, -1));
    return weak_real(g, side * (scalar_is_single(a.value->type) ? FLT_EPSILON : DBL_EPSILON));
}

static struct array as_tolerance(struct lowering *g, struct term x)
{
    struct array tolerance = as_array(g, x);
    if (kind_of(tolerance) == KIND_COMPLEX)
        refuse_type(g, x, "real");
    return tolerance;
}

static struct term eigensystem_term(struct lowering *g, struct eigensystem system)
{
    if (!g->op->variant)
        return array_term(system.values);
    return pair_term(g, system.values, system.vectors);
}

static struct term lower_eigh(struct lowering *g, const struct term *arg)
{
    bool upper = as_choice(g, arg[1], "L U l u") % 2;
    return eigensystem_term(
        g, hermitian_eigensystem(g, as_floating_stack(g, arg[0], true), upper, g->op->variant));
}

static struct term lower_eig(struct lowering *g, const struct term *arg)
{
    return eigensystem_term(
        g, general_eigensystem(g, as_floating_stack(g, arg[0], true), g->op->variant));
}

static struct array singular_values(struct lowering *g, struct array a)
{
    return singular_system(g, a, NO_SINGULAR_VECTORS).values;
}

static struct term lower_svd(struct lowering *g, const struct term *arg)
{
    struct array a = as_matrices_or_hermitian(g, arg[0], arg[3]);
    bool full = as_bool(g, arg[1]);
    if (!as_bool(g, arg[2]))
        return array_term(singular_values(g, a));
    struct singular_system system =
        singular_system(g, a, full ? FULL_SINGULAR_VECTORS : REDUCED_SINGULAR_VECTORS);
    struct term parts[] = {array_term(system.u), array_term(system.values), array_term(system.vh)};
    return tuple_term(g, parts, 3);
}

static struct term lower_svdvals(struct lowering *g, const struct term *arg)
{
    return array_term(singular_values(g, as_floating_stack(g, arg[0], false)));
}

static struct term lower_pinv(struct lowering *g, const struct term *arg)
{
    struct array a = as_matrices_or_hermitian(g, arg[0], arg[2]);
    struct term cutoff = arg[3];
    if (!is_none(arg[1])) {
        if (number_type(cutoff) != SCALAR_DOUBLE || as_real(g, cutoff) != DEFAULT_CUTOFF)
            refuse(g, "rcond and rtol cannot both be given");
        cutoff = arg[1];
    }
    return array_term(
        pseudo_inverse(g, a, is_none(cutoff) ? rounding_level(g, a) : as_tolerance(g, cutoff)));
}

/* In double precision, as in NumPy: the default tolerance is no more than the noise of a float. */
static struct term lower_matrix_rank(struct lowering *g, const struct term *arg)
{
    if (!is_none(arg[1]) && !is_none(arg[3]))
        refuse(g, "tol and rtol cannot both be given");
    struct array a = as_array(g, arg[0]);
    if (rank_of(a) < 2)
        return array_term(to_kind(g, as_array(g, call_op(g, "any", arg[0])), KIND_INT));
    a = as_matrices_or_hermitian(g, arg[0], arg[2]);
    struct array s = singular_values(g, to_doubles(g, a));
    struct term given = is_none(arg[1]) ? arg[3] : arg[1];
    struct array least = is_none(given) ? rounding_level(g, a) : as_tolerance(g, given);
    least = expand(g, in_double(g, least), 1U << rank_of(least));
    if (is_none(arg[1]) && extent_of(s, -1) > 0)
        least = multiply(g, least, slice(g, s, rank_of(s) - 1, 0, 1));
    struct array counts = apply(g, "greater", s, least);
    return array_term(sum(g, counts, 1U << (rank_of(counts) - 1)));
}

static struct array norm_of(struct lowering *g, struct array a, struct term order)
{
    struct term axes = tuple_term(g, (struct term[]){int_term(-2), int_term(-1)}, 2);
    return as_array(g, call_op(g, "norm", array_term(a), order, axes));
}

/* norm(a) * norm(inv(a)), or NaN. A singular matrix is no fault here, so its report is dropped. */
static struct array condition_by_inverse(struct lowering *g, struct array a, struct term order)
{
    struct array norm = norm_of(g, a, order);
    int checks = g->checks.count;
    struct array inverse_norm = norm_of(g, inverse(g, a), order);
    g->checks.count = checks;
    return multiply(g, norm, inverse_norm);
}

/* In double precision, as in NumPy, so that a float's condition number can be over 1e7. */
static struct term lower_cond(struct lowering *g, const struct term *arg)
{
    double order = is_none(arg[1]) ? 2 : arg[1].is == TERM_TEXT ? 0 : as_real(g, arg[1]);
    struct array a = as_floating_stack(g, arg[0], fabs(order) != 2), ratio;
    if (extent_of(a, -2) == 0 || extent_of(a, -1) == 0)
        refuse_as(g, ERROR_LINALG, "matrices of shape %s have no condition number", SHAPE_TEXT(a));
    if (fabs(order) == 2) {
        struct array s = singular_values(g, to_doubles(g, a));
        struct array greatest = select_at(g, s, rank_of(s) - 1, 0);
        struct array least = select_at(g, s, rank_of(s) - 1, extent_of(s, -1) - 1);
        ratio = order > 0 ? divide(g, greatest, least) : divide(g, least, greatest);
    } else {
        ratio = condition_by_inverse(g, to_doubles(g, a), arg[1]);
    }
    struct array nans = sum(g, apply(g, "isnan", a), 3U << (rank_of(a) - 2));
    struct array singular =
        apply(g, "logical_and", apply(g, "isnan", ratio), apply(g, "equal", nans, weak_int(g, 0)));
    return array_term(in_precision_of(g, where(g, singular, weak_real(g, INFINITY), ratio), a));
}

#define LINALG .namespaces = "linalg"

static const struct op ops[] = {
    ROW("eigh", "a, UPLO='L'", lower_eigh,
        "The ascending eigenvalues of a Hermitian matrix, and its eigenvectors as columns.",
        .variant = true, LINALG),
    ROW("eigvalsh", "a, UPLO='L'", lower_eigh, "The ascending eigenvalues of a Hermitian matrix.",
        LINALG),
    ROW("eig", "a", lower_eig,
        "The eigenvalues of a square matrix, and its eigenvectors as columns. Both are complex.",
        .variant = true, LINALG),
    ROW("eigvals", "a", lower_eig, "The eigenvalues of a square matrix, which are complex.",
        LINALG),
    ROW("svd", "a, full_matrices=True, compute_uv=True, hermitian=False", lower_svd,
        "The singular value decomposition: U, the descending values S, and Vh.", LINALG),
    ROW("svdvals", "x|a", lower_svdvals, "The singular values, in descending order.", LINALG),
    ROW("pinv", "a, rcond=None, hermitian=False, rtol=1e-15", lower_pinv,
        "The pseudo-inverse. Singular values up to rtol times the greatest count as zero.", LINALG),
    ROW("matrix_rank", "A|a, tol=None, hermitian=False, rtol=None", lower_matrix_rank,
        "How many singular values are over tol, or over rtol times the greatest.", LINALG),
    ROW("cond", "x, p=None", lower_cond, "The condition number, in the norm of order p.", LINALG),
    {0},
};

const struct family spectral_family = {"Eigenvalues and singular values", ops, NULL};
