#include "server/compiler/arrays/range.h"

#include <math.h>

#include "kernels/half_range.h"

enum {
    PEAK_EXPONENT = 14,        /* of a scaled array's largest part, as it is stored */
    ROUNDS_TO_THE_TOP = 32760, /* the least value that float16 rounds to 2^15 */
};

static struct array finite_peak(struct lowering *g, struct array x)
{
    return reduce(g, REDUCE_MAX, apply(g, "finite_peak", x), all_axes(x));
}

struct array fitting_exponent(struct lowering *g, struct array x)
{
    if (size_of(x) == 0)
        return weak_int(g, 0);
    struct array peak = finite_peak(g, x);
    struct array exponent = subtract(g, apply(g, "exponent", peak), weak_int(g, PEAK_EXPONENT));
    struct array stored = apply(g, "ldexp", peak, apply(g, "negative", exponent));
    struct array spills = apply(g, "greater_equal", stored, weak_int(g, ROUNDS_TO_THE_TOP));
    return where(g, peak, add(g, exponent, spills), weak_int(g, 0));
}

static struct array is_small(struct lowering *g, struct array peak, double least)
{
    return apply(g, "logical_and", apply(g, "less", peak, weak_real(g, least)),
                 apply(g, "greater", peak, weak_int(g, 0)));
}

/* 1 if the largest finite part of x overflows float16, or is below `least` and is not zero. */
static struct array is_outside(struct lowering *g, struct array x, double least)
{
    struct array peak = finite_peak(g, x);
    struct array large = apply(g, "greater_equal", peak, weak_real(g, C32_HALF_OVERFLOW));
    return to_kind(g, apply(g, "logical_or", large, is_small(g, peak, least)), KIND_INT);
}

static bool constant_fits(const struct value *constant)
{
    union number z = number_convert(constant->constant, constant->type, SCALAR_CDOUBLE);
    double peak = fmax(fabs(z.cd[0]), fabs(z.cd[1]));
    return peak == 0 || (peak >= C32_HALF_LEAST_PEAK && peak < C32_HALF_OVERFLOW);
}

/* Whether it is known before the run that rounding to complex32 cannot cost the value its range.
 * Not so for a value that may have an exponent at a later step, or in the scaled form. */
static bool always_fits(const struct lowering *g, const struct value *value)
{
    if (shape_count(&value->shape) == 0)
        return true;
    for (;
         value_rearranges(value) || value_moves_elements(value) || value->primitive == PRIM_UPDATE;
         value = value->operands[0])
        if (value->primitive == PRIM_UPDATE &&
            (value->dtype != DTYPE_COMPLEX32 || !always_fits(g, value->operands[UPDATE_PATCH])))
            return false;
    if (value->primitive == PRIM_INPUT &&
        g->bindings[value->input.index].loop_variance == LOOP_CARRIED)
        return false;
    if (value->primitive == PRIM_CONSTANT)
        return constant_fits(value);
    for (int i = 0; value->primitive == PRIM_ROUND && i < g->checks.count; i++)
        if (g->checks.items[i].check.misfit && g->checks.items[i].subject == value)
            return false;
    return value->dtype == DTYPE_COMPLEX32;
}

/* Adds a check that reports a misfit of x, to runs that need `subject`. Returns a 0-d array that is
 * 1 for a misfit, and otherwise 0. */
static struct array check_fit(struct lowering *g, struct array x, const struct value *subject)
{
    struct array misfits = is_outside(g, x, C32_HALF_LEAST_PEAK);
    struct check check = {misfits.value, .text = "values need an exponent", .misfit = true};
    list_push(g->arena, &g->checks, {check, .subject = subject});
    return misfits;
}

struct output store_in_range(struct lowering *g, struct array x, enum dtype dtype)
{
    struct output output = store(g, x, dtype, false);
    output.keeps_range = dtype == DTYPE_COMPLEX32 && !always_fits(g, output.value);
    if (!output.keeps_range || !g->scaled)
        return output;
    x.value = output.value;
    struct array fitting = fitting_exponent(g, x);
    struct array exponent = multiply(g, fitting, check_fit(g, x, fitting.value));
    output.type.scaled = true;
    output.exponent = exponent.value;
    output.value = apply(g, "ldexp", x, apply(g, "negative", exponent)).value;
    return output;
}

struct array reload_in_range(struct lowering *g, const struct output *stored)
{
    struct array x = reload(g, stored);
    x.origin &= ~ORIGIN_SCALED;
    if (stored->keeps_range && !g->scaled)
        check_fit(g, derive(stored->value, &x, 1), x.value);
    return x;
}

void watch_underflow(struct lowering *g, struct array x, const struct value *rounded)
{
    if (size_of(x) == 0)
        return;
    struct array sinks = is_small(g, finite_peak(g, x), C32_HALF_NORMAL);
    add_check(g, rounded, where(g, sinks, weak_int(g, size_of(x)), weak_int(g, 0)).value, false,
              arena_format(g->arena, "values are all below the normal range of %s",
                           dtypes[rounded->dtype].name));
}

void require_half_range(struct lowering *g, struct array x, const struct value *subject,
                        const char *what)
{
    if (!always_fits(g, x.value))
        add_check(g, subject, is_outside(g, x, C32_HALF_NORMAL).value, true, what);
}
