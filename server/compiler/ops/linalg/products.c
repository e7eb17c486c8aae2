/* Products of vectors, matrices and tensors, other than matmul and einsum. */
#include <inttypes.h>

#include "server/compiler/timing/timing_rules.h"

/* In a row's variant: the stricter form that the array API has in linalg. */
enum { STANDARD = 1 };

/* x as a matrix: its other axes by the given ones in their order, or the transpose of that. */
static struct array as_matrix(struct lowering *g, struct array x, const struct axes *axes,
                              bool given_first)
{
    int order[MAX_RANK], count = 0;
    for (int half = 0; half < 2; half++)
        for (int i = 0; i < rank_of(x); i++)
            if (half != given_first ? i < axes->count : !(axes->mask >> i & 1))
                order[count++] = half != given_first ? axes->axis[i] : i;
    int64_t inner = count_along(x, axes->mask), outer = count_along(x, ~axes->mask);
    return reshape(g, permute(g, x, order),
                   given_first ? SHAPE(inner, outer) : SHAPE(outer, inner));
}

static struct array tensordot(struct lowering *g, struct array a, const struct axes *a_axes,
                              struct array b, const struct axes *b_axes)
{
    bool match = a_axes->count == b_axes->count;
    for (int i = 0; match && i < a_axes->count; i++)
        match = extent_of(a, a_axes->axis[i]) == extent_of(b, b_axes->axis[i]);
    if (!match)
        refuse(g, "shapes %s and %s differ along the axes to sum over", SHAPE_TEXT(a),
               SHAPE_TEXT(b));
    struct shape shape = shape_without(shape_of(a), a_axes->mask);
    for (int axis = 0; axis < rank_of(b); axis++)
        if (!(b_axes->mask >> axis & 1))
            shape_push(g, &shape, extent_of(b, axis));
    struct array product =
        matmul(g, as_matrix(g, a, a_axes, false), as_matrix(g, b, b_axes, true), false);
    return reshape(g, product, &shape);
}

static struct term lower_tensordot(struct lowering *g, const struct term *arg)
{
    struct array a = as_typed_array(g, arg[0]), b = as_typed_array(g, arg[1]);
    struct axes a_axes = {0}, b_axes = {0};
    if (item_count(arg[2]) == 2) {
        a_axes = as_axes(g, item_at(g, arg[2], 0), rank_of(a));
        b_axes = as_axes(g, item_at(g, arg[2], 1), rank_of(b));
    } else {
        int64_t count = as_size(g, arg[2], 0);
        for (int64_t i = 0; i < count; i++) {
            axes_push(&a_axes, as_axis(g, int_term(i - count), rank_of(a)));
            axes_push(&b_axes, as_axis(g, int_term(i), rank_of(b)));
        }
    }
    return array_term(tensordot(g, a, &a_axes, b, &b_axes));
}

enum { DOT, INNER };

/* Whether dot is not the same as matmul or multiply. */
static bool dot_crosses_stacks(struct array a, struct array b)
{
    return rank_of(a) > 1 && rank_of(b) > 2;
}

static struct term lower_dot(struct lowering *g, const struct term *arg)
{
    struct array a = as_typed_array(g, arg[0]), b = as_typed_array(g, arg[1]);
    if (rank_of(a) == 0 || rank_of(b) == 0)
        return array_term(multiply(g, a, b));
    if (g->op->variant == DOT && !dot_crosses_stacks(a, b))
        return array_term(matmul(g, a, b, false));
    struct axes a_axes = {0}, b_axes = {0};
    axes_push(&a_axes, rank_of(a) - 1);
    axes_push(&b_axes, rank_of(b) - (g->op->variant == DOT ? 2 : 1));
    return array_term(tensordot(g, a, &a_axes, b, &b_axes));
}

static const struct timing *time_dot(struct lowering *g, const struct term *arg, struct array y)
{
    return dot_crosses_stacks(as_array(g, arg[0]), as_array(g, arg[1])) ? NULL
                                                                        : time_matmul(g, arg, y);
}

static struct array axis_last(struct lowering *g, struct term x, struct term axis)
{
    struct array array = as_array(g, x);
    return move_axis(g, array, as_axis(g, axis, rank_of(array)), rank_of(array) - 1);
}

static struct term lower_vecdot(struct lowering *g, const struct term *arg)
{
    struct array pair[] = {conjugate(g, axis_last(g, arg[0], arg[2])),
                           axis_last(g, arg[1], arg[2])};
    if (extent_of(pair[0], -1) != extent_of(pair[1], -1))
        refuse(g, "the vectors have lengths %" PRId64 " and %" PRId64, extent_of(pair[0], -1),
               extent_of(pair[1], -1));
    match_precision(g, pair, 2);
    struct array products = multiply(g, pair[0], pair[1]);
    return array_term(sum_in_dtype(g, products, 1U << (rank_of(products) - 1)));
}

/* The variant says which argument holds the vectors. */
static struct term lower_matvec(struct lowering *g, const struct term *arg)
{
    bool vector_first = g->op->variant == 0;
    struct array vectors = as_array(g, arg[!vector_first]),
                 matrices = as_array(g, arg[vector_first]);
    if (rank_of(vectors) < 1 || rank_of(matrices) < 2)
        refuse(g, "shapes %s and %s do not hold matrices and vectors", SHAPE_TEXT(matrices),
               SHAPE_TEXT(vectors));
    vectors = expand(g, vectors, 1U << (rank_of(vectors) - vector_first));
    struct array product = vector_first ? matmul(g, conjugate(g, vectors), matrices, false)
                                        : matmul(g, matrices, vectors, false);
    return array_term(select_at(g, product, rank_of(product) - 1 - vector_first, 0));
}

static struct term lower_outer(struct lowering *g, const struct term *arg)
{
    struct array column = along(g, flatten(g, as_typed_array(g, arg[0])), 0, 2);
    return array_term(multiply(g, column, flatten(g, as_typed_array(g, arg[1]))));
}

static struct term lower_kron(struct lowering *g, const struct term *arg)
{
    struct array pair[] = {as_typed_array(g, arg[0]), as_typed_array(g, arg[1])};
    int rank = rank_of(pair[0]) > rank_of(pair[1]) ? rank_of(pair[0]) : rank_of(pair[1]);
    /* Each axis of the result is one of a and one of b. Those of extent 1 need no room. */
    struct shape shape = {0}, split[2] = {0};
    for (int back = rank; back > 0; back--) {
        int64_t extents[2];
        for (int i = 0; i < 2; i++) {
            extents[i] = back <= rank_of(pair[i]) ? extent_of(pair[i], -back) : 1;
            if (extents[i] != 1) {
                shape_push(g, &split[i], extents[i]);
                shape_push(g, &split[1 - i], 1);
            }
        }
        shape_push(g, &shape, extent_product(g, extents[0], extents[1]));
    }
    return array_term(reshape(
        g, multiply(g, reshape(g, pair[0], &split[0]), reshape(g, pair[1], &split[1])), &shape));
}

/* The components of vectors, rotated left by `turn`. Those in a plane get a third that is zero. */
static struct array components(struct lowering *g, struct array vectors, int turn)
{
    int last = rank_of(vectors) - 1;
    return stride(g, zero_extend(g, vectors, last, 0, 3), last, turn, 1, 3, BOUNDARY_WRAP);
}

static struct term lower_cross(struct lowering *g, const struct term *arg)
{
    bool standard = g->op->variant == STANDARD;
    struct term axis = arg[standard ? 2 : 5];
    struct array a = axis_last(g, arg[0], is_none(axis) && !standard ? arg[2] : axis);
    struct array b = axis_last(g, arg[1], is_none(axis) && !standard ? arg[3] : axis);
    int64_t least = standard ? 3 : 2, sizes[] = {extent_of(a, -1), extent_of(b, -1)};
    if (sizes[0] < least || sizes[0] > 3 || sizes[1] < least || sizes[1] > 3)
        refuse(g, "the vectors must have %s components, not %" PRId64 " and %" PRId64,
               standard ? "3" : "2 or 3", sizes[0], sizes[1]);
    struct array product = subtract(g, multiply(g, components(g, a, 1), components(g, b, 2)),
                                    multiply(g, components(g, a, 2), components(g, b, 1)));
    int last = rank_of(product) - 1;
    if (sizes[0] == 2 && sizes[1] == 2)
        return array_term(select_at(g, product, last, 2));
    return array_term(
        move_axis(g, product, last, as_axis(g, is_none(axis) ? arg[4] : axis, last + 1)));
}

static struct term lower_trace(struct lowering *g, const struct term *arg)
{
    bool standard = g->op->variant == STANDARD;
    struct term diagonal =
        standard ? call_op_with(g, "linalg.diagonal", arg, 2) : call_op_with(g, "diagonal", arg, 4);
    return call_op(g, "sum", diagonal, int_term(-1), arg[standard ? 2 : 4]);
}

/* ---- Covariance ---- */

/* A matrix with a row for each variable, in double precision. */
static struct array as_variables(struct lowering *g, struct term given, bool in_rows)
{
    struct array x = as_array(g, given);
    if (rank_of(x) > 2)
        refuse(g, "%s must have at most two axes, not shape %s", given.name, SHAPE_TEXT(x));
    x = to_doubles(g, x);
    if (rank_of(x) < 2)
        return reshape(g, x, SHAPE(1, size_of(x)));
    return in_rows ? x : move_axis(g, x, 0, 1);
}

static struct array variables(struct lowering *g, const struct term *arg)
{
    bool in_rows = as_bool(g, arg[2]);
    struct array x = as_variables(g, arg[0], in_rows);
    if (is_none(arg[1]))
        return x;
    struct array y = as_variables(g, arg[1], in_rows);
    if (extent_of(x, 1) != extent_of(y, 1))
        refuse(g, "there are %" PRId64 " observations of %s, but %" PRId64 " of y", extent_of(x, 1),
               arg[0].name, extent_of(y, 1));
    return concatenate(g, ARRAYS(x, y), 0);
}

static struct array observation_weights(struct lowering *g, struct term given, struct array x)
{
    if (is_none(given))
        return filled(g, KIND_REAL, 1, SHAPE(extent_of(x, 1)));
    struct array weights = to_dtype(g, as_vector(g, given), DTYPE_FLOAT64);
    if (size_of(weights) != extent_of(x, 1))
        refuse_argument(g, given, "one number for each observation");
    require_none(g, apply(g, "less", weights, weak_int(g, 0)), weights, "weights are negative");
    return weights;
}

/* The sums of products of deviations from the mean. `weights` is NULL for none. */
static struct array scatter_matrix(struct lowering *g, struct array x, const struct array *weights)
{
    struct array centre = weights
                              ? divide(g, sum(g, multiply(g, x, *weights), 2), sum(g, *weights, 1))
                              : mean(g, x, 2);
    x = subtract(g, x, expand(g, centre, 2));
    return matmul(g, weights ? multiply(g, x, *weights) : x, conjugate(g, move_axis(g, x, 0, 1)),
                  false);
}

/* The matrix of one variable is a number. */
static struct term squeezed(struct lowering *g, struct array matrix, struct term dtype)
{
    return with_dtype(g, size_of(matrix) == 1 ? reshape(g, matrix, NO_AXES) : matrix, dtype);
}

static struct term lower_cov(struct lowering *g, const struct term *arg)
{
    enum { BIAS = 3, DDOF, FWEIGHTS, AWEIGHTS, DTYPE };
    struct array x = variables(g, arg), importance = observation_weights(g, arg[AWEIGHTS], x);
    struct array weights = multiply(g, observation_weights(g, arg[FWEIGHTS], x), importance);
    double ddof = is_none(arg[DDOF]) ? !as_bool(g, arg[BIAS]) : (double)as_int(g, arg[DDOF]);
    struct array total = sum(g, weights, 1);
    struct array lost = divide(g, sum(g, multiply(g, weights, importance), 1), total);
    struct array freedom =
        apply(g, "maximum", subtract(g, total, scale(g, lost, ddof)), weak_int(g, 0));
    bool weighted = !is_none(arg[FWEIGHTS]) || !is_none(arg[AWEIGHTS]);
    return squeezed(g, divide(g, scatter_matrix(g, x, weighted ? &weights : NULL), freedom),
                    arg[DTYPE]);
}

static struct array within_one(struct lowering *g, struct array x)
{
    return apply(g, "clip", x, weak_int(g, -1), weak_int(g, 1));
}

static struct term lower_corrcoef(struct lowering *g, const struct term *arg)
{
    struct array c = scatter_matrix(g, variables(g, arg), NULL);
    struct array spread =
        apply(g, "sqrt", apply(g, "real", call_op(g, "diagonal", array_term(c)).array));
    c = divide(g, divide(g, c, along(g, spread, 0, 2)), spread);
    c = kind_of(c) == KIND_COMPLEX ? apply(g, "complex", within_one(g, apply(g, "real", c)),
                                           within_one(g, apply(g, "imag", c)))
                                   : within_one(g, c);
    return squeezed(g, c, arg[3]);
}

static const struct op ops[] = {
    ROW("dot", "a, b", lower_dot,
        "Sums of products over a's last axis and b's last but one, with no conjugate.",
        .variant = DOT, .timing = time_dot),
    ROW("inner", "a, b", lower_dot, "Sums of products over the last axes, with no conjugate.",
        .variant = INNER),
    ROW("vecdot", "x1, x2, axis=-1", lower_vecdot, "The sum of conj(x1) * x2 along an axis.",
        .namespaces = "linalg"),
    ROW("matvec", "x1, x2", lower_matvec, "Matrices times vectors.", .variant = 1),
    ROW("vecmat", "x1, x2", lower_matvec, "Conjugated vectors times matrices.", .variant = 0),
    ROW("tensordot", "a|x1, b|x2, axes=2", lower_tensordot,
        "Sums of products over the given axes of a and b.", .namespaces = "linalg"),
    ROW("outer", "a, b", lower_outer, "The matrix of all products a[i] * b[j].",
        .namespaces = "linalg"),
    ROW("kron", "a, b", lower_kron, "The Kronecker product."),
    ROW("cross", "a, b, axisa=-1, axisb=-1, axisc=-1, axis=None", lower_cross,
        "The cross product of vectors with 2 or 3 components."),
    ROW("linalg.cross", "x1, x2, axis=-1", lower_cross,
        "The cross product of vectors with 3 components.", .variant = STANDARD),
    ROW("trace", "a, offset=0, axis1=0, axis2=1, dtype=None", lower_trace,
        "The sum along a diagonal, by default of the first two axes."),
    ROW("linalg.trace", "x, offset=0, dtype=None", lower_trace,
        "The sum along a diagonal of the last two axes.", .variant = STANDARD),
    ROW("cov",
        "m, y=None, rowvar=True, bias=False, ddof=None, fweights=None, aweights=None, dtype=None",
        lower_cov, "The covariance matrix, by default of the rows.", .floating = true),
    ROW("corrcoef", "x, y=None, rowvar=True, dtype=None", lower_corrcoef,
        "The matrix of correlation coefficients.", .floating = true),
    {0},
};

const struct family product_family = {"Products", ops, NULL};
