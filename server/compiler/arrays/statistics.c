/* Means, products and sums of squares that overflow or underflow only if their result does.
 *
 * Single precision is widened to double, whose range holds any sum of squares of floats. Double
 * precision keeps a second or third sum of scaled terms in the same pass, and picks one at the end
 * (Blue, ACM TOMS 4, 1978). */
#include <math.h>

#include "server/compiler/gradient/reverse.h"

/* Whether x is floating and of double precision, so that no wider type is there to work in. */
static bool is_double_precision(struct array x)
{
    return kind_of(x) >= KIND_REAL && !scalar_is_single(x.value->type);
}

/* ---- Means ---- */

/* Whether the value is made from float16 parts by at most `depth` products or magnitudes. With two
 * it is below 2^68, so that a float holds the sum of the longest array. */
static bool is_bounded(const struct value *value, int depth)
{
    while (value->primitive == PRIM_VIEW || value->primitive == PRIM_RESHAPE)
        value = value->operands[0];
    if (value->dtype == DTYPE_FLOAT16 || value->dtype == DTYPE_COMPLEX32)
        return true;
    bool bounded = depth > 0 && (value_is(value, "abs") || value_is(value, "abs2") ||
                                 value_is(value, "square") || value_is(value, "multiply"));
    for (int i = 0; bounded && i < value->operand_count; i++)
        bounded = is_bounded(value->operands[i], depth - 1);
    return bounded;
}

/* x, with zeros where the mask is false. */
static struct array masked(struct lowering *g, struct array x, const struct array *mask)
{
    return mask ? where(g, *mask, x, weak_int(g, 0)) : x;
}

static struct array masked_count(struct lowering *g, struct array x, uint32_t axes,
                                 const struct array *mask)
{
    return mask ? as_index(sum(g, *mask, axes)) : weak_int(g, count_along(x, axes));
}

static struct array plain_mean(struct lowering *g, struct array x, uint32_t axes,
                               const struct array *mask)
{
    return divide(g, sum(g, masked(g, x, mask), axes), masked_count(g, x, axes, mask));
}

/* The sum of single-precision values, with the range of a double. */
static struct array sum_for_range(struct lowering *g, struct array x, uint32_t axes)
{
    struct array total = sum(g, in_double(g, x), axes);
    if (total.value->primitive == PRIM_REDUCE) {
        struct value draft = *total.value;
        draft.reduce.for_range = true;
        total.value = build_value(g, draft);
    }
    return total;
}

struct array mean(struct lowering *g, struct array x, uint32_t axes)
{
    return masked_mean(g, x, axes, NULL);
}

struct array masked_mean(struct lowering *g, struct array x, uint32_t axes,
                         const struct array *mask)
{
    if (kind_of(x) < KIND_REAL || is_bounded(x.value, 2)) {
        promote(g, KIND_REAL, &x, 1);
        return plain_mean(g, x, axes, mask);
    }
    if (!is_double_precision(x)) {
        struct array total = sum_for_range(g, masked(g, x, mask), axes);
        return in_precision_of(g, divide(g, total, masked_count(g, x, axes, mask)), x);
    }
    struct array plain = plain_mean(g, in_double(g, x), axes, mask);
    struct array reduced = plain_mean(g, scale(g, x, 0x1p-64), axes, mask);
    struct array finite = apply(g, "isfinite", plain);
    return in_precision_of(g, where(g, finite, plain, scale(g, reduced, 0x1p64)), x);
}

struct array midpoint(struct lowering *g, struct array a, struct array b)
{
    /* Halving first would round subnormals. */
    struct array total = add(g, a, b);
    return where(g, apply(g, "isfinite", total), scale(g, total, 0.5),
                 add(g, scale(g, a, 0.5), scale(g, b, 0.5)));
}

/* ---- Sums of squares ---- */

/* The square of any double is a normal number after one of these factors, or is too small to count
 * beside a square that is. */
#define SCALE_UP 0x1p600
#define SCALE_DOWN 0x1p-600
/* Above this, a sum has lost nothing that matters to squares that underflowed. */
#define LEAST_SAFE_SUM 0x1p-900

/* The sum is total * unit * unit. Both are doubles. */
struct squares {
    struct array total, unit;
};

static struct array sum_squares(struct lowering *g, struct array x, uint32_t axes)
{
    return sum(g, squared_magnitude(g, x), axes);
}

/* The sum of |x - centre|^2. The centre is NULL for zero. */
static struct squares squares_about(struct lowering *g, struct array x, const struct array *centre,
                                    uint32_t axes, const struct array *mask)
{
    struct array offsets = centre ? subtract(g, in_double(g, x), *centre) : in_double(g, x);
    offsets = masked(g, offsets, mask);
    struct array plain = sum_squares(g, offsets, axes), one = weak_real(g, 1);
    if (!is_double_precision(x))
        return (struct squares){plain, one};

    struct array shrunk = scale(g, x, SCALE_DOWN);
    if (centre) /* after the scaling, since the difference itself may overflow */
        shrunk = subtract(g, shrunk, scale(g, *centre, SCALE_DOWN));
    struct array down = sum_squares(g, masked(g, shrunk, mask), axes);
    struct array up = sum_squares(g, scale(g, offsets, SCALE_UP), axes);
    struct array large = apply(g, "isinf", plain);
    /* Zeros take the plain sum, whose second derivative does not underflow. */
    struct array small =
        apply(g, "logical_and", apply(g, "less", plain, weak_real(g, LEAST_SAFE_SUM)),
              to_kind(g, up, KIND_BOOL));
    return (struct squares){
        where(g, large, down, where(g, small, up, plain)),
        where(g, large, weak_real(g, SCALE_UP), where(g, small, weak_real(g, SCALE_DOWN), one))};
}

/* The mean as a double, with the axes kept. Doubles are measured from their first element, so that
 * equal values have exactly that mean: the square of one ulp of 1e200 would overflow. A mask may
 * exclude that element, so then a first estimate of the mean takes its place. */
static struct array centre_of(struct lowering *g, struct array x, uint32_t axes,
                              const struct array *mask)
{
    if (!is_double_precision(x) || size_of(x) == 0)
        return expand(g, plain_mean(g, in_double(g, x), axes, mask), axes);
    struct array first = mask ? expand(g, masked_mean(g, x, axes, mask), axes) : x;
    for (int axis = 0; axis < rank_of(x); axis++)
        if (axes >> axis & 1)
            first = slice(g, first, axis, 0, 1);
    struct array halves = subtract(g, scale(g, x, 0.5), scale(g, first, 0.5));
    struct array half = expand(g, masked_mean(g, halves, axes, mask), axes);
    return add(g, add(g, first, half), half);
}

/* `root` is of a sum of powers. Where that is 0, this gives it a gradient of 0, as abs has. */
static struct array flat_at_zero(struct lowering *g, struct array total, struct array root)
{
    return depends_on_variable(g, total.value) ? where(g, total, root, weak_int(g, 0)) : root;
}

static struct array square_root(struct lowering *g, struct array total)
{
    return flat_at_zero(g, total, apply(g, "sqrt", total));
}

struct array variance(struct lowering *g, struct array x, const struct spread *options)
{
    /* Two passes, since the mean of the squares less the square of the mean would cancel. */
    uint32_t axes = options->axes;
    struct array centre = options->centre ? *options->centre : centre_of(g, x, axes, options->mask);
    struct squares squares = squares_about(g, x, &centre, axes, options->mask);
    struct array freedom =
        subtract(g, masked_count(g, x, axes, options->mask), weak_real(g, options->ddof));
    freedom = where(g, apply(g, "greater", freedom, weak_int(g, 0)), freedom,
                    weak_real(g, options->skips_nan ? NAN : 0));
    struct array spread = divide(g, squares.total, freedom);
    spread = options->root ? square_root(g, spread) : multiply(g, spread, squares.unit);
    return in_precision_of(g, multiply(g, spread, squares.unit), x);
}

struct array power_norm(struct lowering *g, struct array x, uint32_t axes, double order)
{
    if (order == 2) {
        struct squares squares = squares_about(g, x, NULL, axes, NULL);
        return in_precision_of(g, multiply(g, square_root(g, squares.total), squares.unit), x);
    }
    /* The magnitudes are divided by the one whose power is greatest. Orders nearer to zero shrink
     * the range by themselves, and there a quotient that underflowed would still count. */
    struct array magnitude = apply(g, "abs", in_double(g, x)), unit = weak_real(g, 1);
    if (fabs(order) > 0.5 && size_of(x) > 0) {
        struct array peak = reduce(g, order > 0 ? REDUCE_MAX : REDUCE_MIN, magnitude, axes);
        unit = where(g, apply(g, "finite_peak", peak), peak, unit);
        magnitude = divide(g, magnitude, expand(g, unit, axes));
    }
    struct array total = sum(g, apply(g, "power", magnitude, weak_real(g, order)), axes);
    struct array root = apply(g, "power", total, weak_real(g, 1 / order));
    root = order > 0 ? flat_at_zero(g, total, root) : root;
    return in_precision_of(g, multiply(g, root, unit), x);
}

/* ---- Products ---- */

/* A significand's magnitude is from 1 to 2 sqrt(2), so a double holds the product of this many. */
enum { PRODUCT_BLOCK = 512 };

/* The axis, padded with `fill`, as two: blocks of PRODUCT_BLOCK, and the indices in each. */
static struct array in_blocks(struct lowering *g, struct array x, int axis, int fill)
{
    int64_t blocks = (extent_of(x, axis) + PRODUCT_BLOCK - 1) / PRODUCT_BLOCK;
    x = extend(g, x, axis, 0, blocks * PRODUCT_BLOCK, weak_int(g, fill), weak_int(g, fill));
    return move_axis(g, frames(g, x, axis, PRODUCT_BLOCK, PRODUCT_BLOCK), rank_of(x), axis + 1);
}

/* Multiplies significands and adds exponents, a block at a time, so that the order of the factors
 * cannot take a partial product out of range. */
struct array product_along(struct lowering *g, struct array x, uint32_t axes)
{
    struct array result = reduce(g, REDUCE_PROD, x, axes);
    if (kind_of(x) < KIND_REAL || result.value->primitive != PRIM_REDUCE ||
        count_along(x, axes) < 2)
        return result;

    int axis = __builtin_ctz(axes);
    struct array factors = merge_axes(g, weak(in_double(g, x).value), axes, axis);
    struct array exponents = filled(g, KIND_INT, 0, shape_of(factors));
    for (bool last = false; !last;) {
        struct array own = apply(g, "exponent", apply(g, "finite_peak", factors));
        factors = apply(g, "ldexp", factors, apply(g, "negative", own));
        exponents = add(g, exponents, own);
        last = extent_of(factors, axis) <= PRODUCT_BLOCK;
        uint32_t within = 1U << (axis + !last);
        factors = reduce(g, REDUCE_PROD, last ? factors : in_blocks(g, factors, axis, 1), within);
        exponents = sum(g, last ? exponents : in_blocks(g, exponents, axis, 0), within);
    }
    result.value = in_precision_of(g, apply(g, "ldexp", factors, exponents), x).value;
    return result;
}
