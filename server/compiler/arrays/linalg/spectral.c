/* The routines eigh, svd and eig do only the iteration. Scaling, the test for NaN, the phases and
 * the layout are built from primitives here, so every kernel and library shares them. */
#include "server/compiler/arrays/linalg/spectral.h"

#include <math.h>

#include "server/compiler/arrays/linalg/factorisation.h"
#include "server/compiler/gradient/reverse.h"

/* A matrix is first reduced by QR if its longer side is over this, and this many times the other.
 */
enum { LONG_SIDE = 128, LONG_RATIO = 4 };

/* x with that many more axes of extent 1 at its end. */
static struct array trailing(struct lowering *g, struct array x, int count)
{
    return expand(g, x, ((1U << count) - 1) << rank_of(x));
}

static struct array as_constant(struct lowering *g, struct array x)
{
    x.value = stop_gradient(g, x.value);
    return x;
}

/* The leading axes of a, and then `own`. */
static struct shape after_batch(struct lowering *g, struct array a, const struct shape *own)
{
    struct shape shape = *shape_of(a);
    shape.rank -= 2;
    for (int axis = 0; axis < own->rank; axis++)
        shape_push(g, &shape, own->extent[axis]);
    return shape;
}

/* x as a result that was computed from a, for matrices with no elements. */
static struct array stand_in(struct lowering *g, struct array a, enum kind kind, struct array x,
                             const struct shape *own)
{
    struct shape shape = after_batch(g, a, own);
    enum scalar type = kind_scalar(kind, scalar_is_single(a.value->type));
    return derive(build_convert(g, broadcast(g, x, &shape).value, type), &a, 1);
}

/* ---- Calling a routine ---- */

struct decomposition {
    struct array a;
    struct value **results;
    struct array exponent; /* of the power of two that each matrix was divided by */
    struct array zero, failed;
    bool is_shifted;
};

static struct decomposition decompose(struct lowering *g, const struct call *call, struct array a)
{
    struct array size = apply(g, "abs", apply(g, "real", a));
    if (kind_of(a) == KIND_COMPLEX)
        size = apply(g, "maximum", size, apply(g, "abs", apply(g, "imag", a)));
    struct array peak = reduce(g, REDUCE_MAX, size, 3U << (rank_of(a) - 2));
    struct array finite = apply(g, "isfinite", peak);
    struct decomposition d = {.a = a,
                              .exponent = apply(g, "exponent", peak),
                              .zero = apply(g, "equal", peak, weak_int(g, 0))};

    /* A library that is given a NaN may never return, and one that divides by the norm makes NaN of
     * a zero matrix. So the routine gets the identity in place of both. */
    struct array scaled = apply(g, "ldexp", a, trailing(g, apply(g, "negative", d.exponent), 2));
    struct array usable = apply(g, "logical_and", finite, apply(g, "logical_not", d.zero));
    struct array identity = identity_matrix(g, extent_of(a, -2), extent_of(a, -1), 0);
    identity = to_kind(g, identity, KIND_BOOL);
    /* Eigenvalues have a gradient at zero too, so there the identity is a shift. */
    d.is_shifted = call->routine == &routine_eigh && depends_on_variable(g, a.value);
    if (d.is_shifted)
        identity = where(g, trailing(g, d.zero, 2), add(g, scaled, identity), identity);
    scaled = where(g, trailing(g, usable, 2), scaled, identity);
    d.results = call_routine(g, call, ARRAYS(stack_of(g, scaled)));

    struct array unconverged =
        to_kind(g, reshape(g, weak(d.results[1]), shape_of(peak)), KIND_BOOL);
    d.failed = apply(g, "logical_or", apply(g, "logical_not", finite), unconverged);
    report_matrices(g, d.results[0]->operands[0], d.failed.value,
                    "matrices are not finite or did not converge");
    return d;
}

/* One of the routine's results, with the leading axes of the matrices. */
static struct array result_of(struct lowering *g, const struct decomposition *d, int which)
{
    return unstack(g, d->results[which], d->a);
}

static struct array nan_where(struct lowering *g, struct array failed, struct array x)
{
    struct array nan = weak_real(g, NAN);
    if (kind_of(x) == KIND_COMPLEX)
        nan = apply(g, "complex", nan, nan);
    return where(g, trailing(g, failed, rank_of(x) - rank_of(failed)), nan, x);
}

static struct array values_of(struct lowering *g, const struct decomposition *d)
{
    struct array values = apply(g, "ldexp", result_of(g, d, 0), trailing(g, d->exponent, 1));
    struct array zero =
        d->is_shifted ? subtract(g, values, as_constant(g, values)) : weak_int(g, 0);
    return nan_where(g, d->failed, where(g, trailing(g, d->zero, 1), zero, values));
}

/* ---- Phases ---- */

struct phased {
    struct array vectors;
    struct array removed; /* the phase that each was divided by, with an axis of extent 1 */
};

/* Makes real and positive the first element whose power is at least 1/e of the greatest. The
 * greatest itself would not do: a steering vector has several, and rounding would choose between
 * them. Powers in a simple ratio, such as 1/2, are common too, but those in a ratio of 1/e are not.
 */
static struct phased fix_phases(struct lowering *g, struct array vectors, int axis)
{
    uint32_t mask = 1U << axis;
    struct array power = squared_magnitude(g, vectors);
    struct array enough = scale(g, expand(g, reduce(g, REDUCE_MAX, power, mask), mask), 1 / M_E);
    struct array capped = apply(g, "minimum", power, enough);
    struct array first = expand(g, reduce(g, REDUCE_ARGMAX, capped, mask), mask);
    struct array phase = apply(g, "sign", gather_along(g, vectors, axis, first));
    struct array fixed = multiply(g, vectors, conjugate(g, phase));
    if (kind_of(vectors) == KIND_COMPLEX) {
        struct array position = along(g, iota(g, extent_of(vectors, axis)), axis, rank_of(vectors));
        fixed = where(g, apply(g, "equal", position, first), apply(g, "real", fixed), fixed);
    }
    return (struct phased){fixed, phase};
}

/* From the routines' rows of vectors to the columns that are returned. */
static struct array as_columns(struct lowering *g, const struct decomposition *d, struct array rows)
{
    return nan_where(g, d->failed, transposed(g, fix_phases(g, rows, rank_of(rows) - 1).vectors));
}

/* ---- Eigenvalues ---- */

static struct eigensystem no_eigensystem(struct lowering *g, struct array a, enum kind values,
                                         enum kind vectors)
{
    int64_t n = extent_of(a, -1);
    return (struct eigensystem){stand_in(g, a, values, weak_int(g, 0), SHAPE(n)),
                                stand_in(g, a, vectors, weak_int(g, 0), SHAPE(n, n))};
}

struct eigensystem hermitian_eigensystem(struct lowering *g, struct array a, bool upper,
                                         bool vectors)
{
    if (size_of(a) == 0)
        return no_eigensystem(g, a, KIND_REAL, kind_of(a));
    if (!upper)
        a = adjoint(g, a);
    struct array column = iota(g, extent_of(a, -1)), row = trailing(g, column, 1);
    struct array rest =
        where(g, apply(g, "equal", row, column), apply(g, "real", a), weak_int(g, 0));
    a = where(g, apply(g, "less", row, column), a, rest);

    struct decomposition d = decompose(g, CALL(eigh, .vectors = vectors), a);
    struct eigensystem system = {.values = values_of(g, &d)};
    if (vectors)
        system.vectors = as_columns(g, &d, conjugate(g, result_of(g, &d, 2)));
    return system;
}

/* The complex vectors of a real matrix, from the packed rows that routines.def describes. */
static struct array unpack_pairs(struct lowering *g, struct array rows, struct array values)
{
    int axis = rank_of(rows) - 2;
    int64_t n = extent_of(rows, axis);
    struct array zero = weak_int(g, 0), imaginary = trailing(g, apply(g, "imag", values), 1);
    struct array first = apply(g, "greater", imaginary, zero);
    struct array second = apply(g, "less", imaginary, zero);
    struct array re = where(g, second, zero_extend(g, rows, axis, -1, n), rows);
    struct array im = where(g, second, apply(g, "negative", rows), zero);
    return apply(g, "complex", re, where(g, first, zero_extend(g, rows, axis, 1, n), im));
}

/* In double precision, as in NumPy: rounding errors move these values far more than a Hermitian
 * matrix's. */
struct eigensystem general_eigensystem(struct lowering *g, struct array a, bool vectors)
{
    if (size_of(a) == 0)
        return no_eigensystem(g, a, KIND_COMPLEX, KIND_COMPLEX);
    struct decomposition d =
        decompose(g, CALL(eig, .vectors = vectors), in_double(g, transposed(g, a)));
    struct eigensystem system = {.values = in_precision_of(g, values_of(g, &d), a)};
    if (vectors) {
        struct array rows = result_of(g, &d, 2);
        if (kind_of(a) == KIND_REAL)
            rows = unpack_pairs(g, rows, result_of(g, &d, 0));
        system.vectors = in_precision_of(g, as_columns(g, &d, rows), a);
    }
    return system;
}

/* ---- Singular values ---- */

/* That of the transposed matrices. */
static struct singular_system transposed_system(struct lowering *g, struct singular_system system)
{
    if (!system.u.value)
        return system;
    return (struct singular_system){transposed(g, system.vh), system.values,
                                    transposed(g, system.u)};
}

/* The reduced system of matrices with no more rows than columns. */
static struct singular_system wide_system(struct lowering *g, struct array a, bool vectors)
{
    struct decomposition d = decompose(g, CALL(svd, .vectors = vectors), a);
    struct singular_system system = {.values = values_of(g, &d)};
    if (vectors) {
        struct phased u = fix_phases(g, result_of(g, &d, 3), rank_of(a) - 2);
        system.u = nan_where(g, d.failed, u.vectors);
        system.vh =
            nan_where(g, d.failed, multiply(g, result_of(g, &d, 2), transposed(g, u.removed)));
    }
    return system;
}

static struct singular_system tall_system(struct lowering *g, struct array a, bool vectors)
{
    return transposed_system(g, wide_system(g, transposed(g, a), vectors));
}

/* The columns that complete u, from the complete q of a matrix that spans what u does. */
static struct array completion(struct lowering *g, struct array q, struct array values)
{
    int last = rank_of(q) - 1;
    int64_t n = extent_of(values, -1);
    struct array failed = apply(g, "isnan", select_at(g, values, last - 1, 0));
    return nan_where(g, failed,
                     fix_phases(g, slice(g, q, last, n, extent_of(q, -1) - n), last - 1).vectors);
}

/* For a tall a = q r, the system is that of r, with q applied to its u. The other columns of a
 * complete q complete u. */
static struct singular_system system_by_qr(struct lowering *g, struct array a,
                                           enum singular_vectors vectors)
{
    bool full = vectors == FULL_SINGULAR_VECTORS, any = vectors != NO_SINGULAR_VECTORS;
    struct qr factors = qr_factor(g, a, full ? COMPLETE_Q : any ? REDUCED_Q : NO_Q);
    struct singular_system system = tall_system(g, factors.r, any);
    if (full) {
        int last = rank_of(a) - 1;
        struct array q = qr_q(g, &factors), first = slice(g, q, last, 0, extent_of(a, -1));
        struct array parts[] = {matmul(g, first, system.u, false), completion(g, q, system.values)};
        system.u = concatenate(g, parts, 2, last);
    } else if (any) {
        system.u = qr_times(g, &factors, system.u);
    }
    return system;
}

/* The same without factoring a itself: the gradient of QR needs a full rank, and this does not. */
static struct singular_system differentiable_system(struct lowering *g, struct array a,
                                                    enum singular_vectors vectors)
{
    struct singular_system system = tall_system(g, a, vectors != NO_SINGULAR_VECTORS);
    if (vectors != FULL_SINGULAR_VECTORS)
        return system;
    struct qr factors = qr_factor(g, system.u, COMPLETE_Q);
    struct array rest = completion(g, qr_q(g, &factors), system.values);
    system.u = concatenate(g, ARRAYS(system.u, rest), rank_of(a) - 1);
    return system;
}

static struct singular_system no_singular_system(struct lowering *g, struct array a, bool full)
{
    int64_t m = extent_of(a, -2), n = extent_of(a, -1), k = m < n ? m : n;
    int64_t columns = full ? m : k, rows = full ? n : k;
    return (struct singular_system){
        stand_in(g, a, kind_of(a), identity_matrix(g, m, columns, 0), SHAPE(m, columns)),
        stand_in(g, a, KIND_REAL, weak_int(g, 0), SHAPE(k)),
        stand_in(g, a, kind_of(a), identity_matrix(g, rows, n, 0), SHAPE(rows, n))};
}

struct singular_system singular_system(struct lowering *g, struct array a,
                                       enum singular_vectors vectors)
{
    bool full = vectors == FULL_SINGULAR_VECTORS, any = vectors != NO_SINGULAR_VECTORS;
    if (size_of(a) == 0)
        return no_singular_system(g, a, full);
    int64_t m = extent_of(a, -2), n = extent_of(a, -1);
    int64_t longer = m > n ? m : n, shorter = m > n ? n : m;
    if ((full && m != n) || (longer > LONG_SIDE && longer / LONG_RATIO >= shorter)) {
        struct array tall = m > n ? a : transposed(g, a);
        struct singular_system system = depends_on_variable(g, a.value)
                                            ? differentiable_system(g, tall, vectors)
                                            : system_by_qr(g, tall, vectors);
        return m > n ? system : transposed_system(g, system);
    }
    return m > n ? tall_system(g, a, any) : wide_system(g, a, any);
}

/* For any b and c that span a's columns and rows, it is c' inv(b' a c') b' (MacDuffee). Here they
 * are a times constants, which make them orthonormal. */
struct array differentiable_inverse(struct lowering *g, struct array a,
                                    const struct singular_system *system, struct array kept)
{
    struct array inverses =
        as_constant(g, where(g, kept, apply(g, "reciprocal", system->values), weak_int(g, 0)));
    struct array vh = multiply(g, as_constant(g, system->vh), trailing(g, inverses, 1));
    struct array uh = multiply(g, adjoint(g, as_constant(g, system->u)), trailing(g, inverses, 1));
    struct array bh = matmul(g, vh, adjoint(g, a), false), ch = adjoint(g, matmul(g, uh, a, false));
    int64_t k = extent_of(kept, -1);
    struct array dropped = apply(g, "logical_and", trailing(g, apply(g, "logical_not", kept), 1),
                                 to_kind(g, identity_matrix(g, k, k, 0), KIND_BOOL));
    struct array greatest =
        trailing(g, as_constant(g, slice(g, system->values, rank_of(kept) - 1, 0, 1)), 1);
    struct array core = where(g, dropped, where(g, greatest, greatest, weak_int(g, 1)),
                              matmul(g, matmul(g, bh, a, false), ch, false));
    return matmul(g, ch, solve_systems(g, core, bh, false), false);
}

/* In double precision, as in NumPy: the default cutoff is far below the noise of a float. */
struct array pseudo_inverse(struct lowering *g, struct array a, struct array cutoff)
{
    if (size_of(a) == 0)
        return transposed(g, a);
    struct singular_system system = singular_system(g, to_doubles(g, a), REDUCED_SINGULAR_VECTORS);
    struct array s = system.values, greatest = slice(g, s, rank_of(s) - 1, 0, 1);
    struct array least = multiply(g, trailing(g, weak(in_double(g, cutoff).value), 1), greatest);
    struct array kept = apply(g, "greater", s, least);
    if (depends_on_variable(g, a.value))
        return in_precision_of(g, differentiable_inverse(g, to_doubles(g, a), &system, kept), a);
    struct array inverses = where(g, kept, apply(g, "reciprocal", s), weak_int(g, 0));
    struct array weighted = multiply(g, system.vh, trailing(g, inverses, 1));
    struct array inverse = matmul(g, transposed(g, weighted), transposed(g, system.u), false);
    return in_precision_of(g, conjugate(g, inverse), a);
}

struct array spectral_norm(struct lowering *g, struct array x, uint32_t axes,
                           enum spectral_norm norm)
{
    int last = rank_of(x) - 1;
    struct array a = move_axis(g, x, 31 - __builtin_clz(axes), last);
    a = move_axis(g, a, __builtin_ctz(axes), last - 1);
    if (norm == LEAST_SINGULAR_VALUE) /* or it would have only the digits of the greatest */
        a = to_doubles(g, a);
    struct array s = singular_system(g, a, NO_SINGULAR_VECTORS).values;
    uint32_t axis = 1U << (last - 1);
    if (norm == LEAST_SINGULAR_VALUE)
        return in_precision_of(g, reduce(g, REDUCE_MIN, s, axis), x);
    if (norm == NUCLEAR_NORM || extent_of(s, -1) == 0)
        return sum(g, s, axis);
    return select_at(g, s, last - 1, 0);
}
