/* Takes values that generated operands have made double back to the precision of their data.
 *
 * Rounding a sum's terms, or a function's argument, can lose far more than rounding the result. So
 * those stay double. Rounding a product's factors costs only an ulp each, provided that they stay
 * in range. So in fft(x * hanning(n)) it is the window that is rounded, and the kernel that
 * multiplies and transforms has no doubles. */
#include <math.h>

#include "server/compiler/arrays/dtypes/promotion.h"

enum {
    MAX_SPREAD = 120, /* binary orders of magnitude from 1 that a float holds as a normal number */
    SCALAR_SPREAD = 32, /* what a scalar parameter is tested against */
    MAX_DEPTH = 8,
    MAX_VISITS = 1024,
};

struct narrowing {
    struct lowering *g;
    int visits_left;
};

static bool is_double(const struct value *value)
{
    return value->type == SCALAR_DOUBLE || value->type == SCALAR_CDOUBLE;
}

static double spread_of_doubles(const void *numbers, int64_t count)
{
    double spread = 0;
    for (int64_t i = 0; i < count; i++) {
        double number = ((const double *)numbers)[i];
        if (number != 0 && isfinite(number))
            spread = fmax(spread, fabs(log2(fabs(number))));
    }
    return spread;
}

static double spread_of_scalar(struct lowering *g, struct value *scalar)
{
    struct array size = apply(g, "abs", weak(scalar));
    struct array near_one = apply(g, "clip", size, weak_real(g, ldexp(1, -SCALAR_SPREAD)),
                                  weak_real(g, ldexp(1, SCALAR_SPREAD)));
    struct array far =
        apply(g, "logical_and", apply(g, "not_equal", size, near_one), to_kind(g, size, KIND_BOOL));
    return known_false(g, far) ? SCALAR_SPREAD : INFINITY;
}

static bool is_product(const struct value *value)
{
    return value_is(value, "multiply") || value_is(value, "divide");
}

static bool is_square(const struct value *value)
{
    return value_is(value, "square") || value_is(value, "abs2");
}

/* Whether a relative error in the operands gives no greater one in the value. */
static bool keeps_error(const struct value *value)
{
    return value_rearranges(value) || value->primitive == PRIM_CONVERT ||
           value_is(value, "where") || value_is(value, "negative") || value_is(value, "abs") ||
           value_is(value, "sqrt");
}

static bool is_kaiser_window(const struct value *value)
{
    return value_is(value, "multiply") && value_is(value->operands[0], "divide") &&
           value_is(value->operands[0]->operands[0], "i0e");
}

/* An estimate of the binary orders of magnitude by which the doubles in a value scale its data,
 * up or down. Infinite if that is not known. */
static double spread_of(struct narrowing *n, struct value *value)
{
    int parts = value->type == SCALAR_CDOUBLE ? 2 : 1;
    if (!is_double(value))
        return value->type == SCALAR_INT ? 63 : 0;
    if (n->visits_left-- <= 0)
        return INFINITY;
    if (value->primitive == PRIM_CONSTANT)
        return spread_of_doubles(value->constant.cd, parts);
    if (value->primitive == PRIM_TABLE)
        return spread_of_doubles(value->table, parts * shape_count(&value->shape));
    if (value_is_known(value))
        return spread_of_scalar(n->g, value);
    if (value_is(value, "cis") || value_is(value, "sin") || value_is(value, "cos") ||
        value_is(value, "sinc") || value_is(value, "phasor") ||
        (value->primitive == PRIM_POINTWISE && strncmp(value->form->name, "random_", 7) == 0) ||
        is_kaiser_window(value))
        return 0;

    bool sums = value_is(value, "add") || value_is(value, "subtract") ||
                (value->primitive == PRIM_REDUCE && value->reduce.reducer != REDUCE_PROD) ||
                value->primitive == PRIM_FFT;
    if (!sums && !is_product(value) && !is_square(value) && !keeps_error(value))
        return INFINITY;
    double spread = 0;
    for (int i = 0; i < value->operand_count; i++) {
        double own = spread_of(n, value->operands[i]);
        spread = is_product(value) ? spread + own : fmax(spread, own);
    }
    return is_square(value) ? 2 * spread : spread;
}

/* Whether it is made from single-precision data, by steps that rounding can be moved before. */
static bool scales_data(const struct value *value, int depth)
{
    if (scalar_is_single(value->type))
        return true;
    bool passes = is_double(value) && (keeps_error(value) || is_product(value) || is_square(value));
    for (int i = 0; passes && depth > 0 && i < value->operand_count; i++)
        if (scales_data(value->operands[i], depth - 1))
            return true;
    return false;
}

static struct value *narrow(struct narrowing *n, struct value *value, int depth)
{
    struct lowering *g = n->g;
    if (!is_double(value))
        return value;
    enum scalar type = kind_scalar(scalar_kind(value->type), true);
    bool only_moves = value->primitive != PRIM_POINTWISE || value_is(value, "where");
    if (!(value->primitive == PRIM_VIEW && depth > 0) && !scales_data(value, depth))
        return build_convert(g, value, type);
    if (!only_moves && spread_of(n, value) > MAX_SPREAD)
        return build_convert(g, value, type);

    struct value *operands[POINTWISE_MAX_OPERANDS] = {0};
    struct array arrays[POINTWISE_MAX_OPERANDS];
    for (int i = 0; i < value->operand_count; i++)
        arrays[i] = weak(operands[i] = narrow(n, value->operands[i], depth - 1));
    if (value->primitive == PRIM_POINTWISE)
        return apply_all(g, value->form->name, arrays, value->operand_count).value;
    if (value->primitive == PRIM_CONVERT)
        return build_convert(g, operands[0], type);
    struct value draft = *value;
    draft.type = type;
    draft.dtype = DTYPE_NONE;
    draft.operands = operands;
    return build_value(g, draft);
}

static struct array in_single(struct lowering *g, struct array x)
{
    x.value = narrow(&(struct narrowing){g, MAX_VISITS}, x.value, MAX_DEPTH);
    x.origin |= ORIGIN_DATA;
    return generated(x);
}

struct array in_own_precision(struct lowering *g, struct array x)
{
    return is_double(x.value) && scalar_is_single(dtype_scalar(dtype_of(x))) ? in_single(g, x) : x;
}

void match_precision(struct lowering *g, struct array *arrays, int count)
{
    bool floating = false;
    for (int i = 0; i < count; i++)
        floating |= kind_of(arrays[i]) >= KIND_REAL;
    struct precision common = common_precision(g, arrays, count, true);
    if (floating && common.origin & ORIGIN_DOUBLE && common.origin & ORIGIN_WIDTHS)
        warn(g,
             "%s widens narrower data, so that a transform or product runs in double precision "
             "(128 bits if complex); narrow it with astype to avoid that",
             common.widener ? arena_format(g->arena, "input '%.64s'", common.widener)
                            : "a 64-bit array");
    if (!floating || common.single || !has_single_data(common.origin))
        return;
    for (int i = 0; i < count; i++) {
        if (kind_of(arrays[i]) == KIND_INT)
            arrays[i] = to_kind(g, arrays[i], KIND_REAL);
        if (is_double(arrays[i].value)) {
            arrays[i].origin &= ~ORIGIN_DOUBLE;
            arrays[i] = in_single(g, arrays[i]);
        }
    }
}
