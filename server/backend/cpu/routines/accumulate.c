/* Running products, minima and maxima (an inclusive scan). An item is a row. */
#include <math.h>

#include "server/backend/cpu/routines/routine.h"

/* (re + i im) * 2^exponent. The exponent is kept apart so that a product can leave the range of a
 * double and come back, as it can on a GPU, which multiplies in another order. */
struct scaled {
    double re, im;
    int64_t exponent;
};

static struct scaled normalised(struct scaled x)
{
    double peak = fmax(fabs(x.re), fabs(x.im));
    if ((peak > 0x1p-200 && peak < 0x1p200) || peak == 0 || !isfinite(peak))
        return x;
    int shift = ilogb(peak);
    return (struct scaled){ldexp(x.re, -shift), ldexp(x.im, -shift), x.exponent + shift};
}

static struct scaled multiplied(struct scaled a, struct scaled b, int parts)
{
    struct scaled product = {a.re * b.re, 0, a.exponent + b.exponent};
    if (parts == 2) {
        product.re -= a.im * b.im;
        product.im = a.re * b.im + a.im * b.re;
    }
    return normalised(product);
}

static double with_exponent(double part, int64_t exponent)
{
    return exponent ? ldexp(part, (int)most(least(exponent, 4096), -4096)) : part;
}

#define RUNNING_PRODUCTS(name, Part, parts)                                                        \
    static void name(void *to, const void *from, int64_t length)                                   \
    {                                                                                              \
        struct scaled product = {0};                                                               \
        for (int64_t i = 0; i < length * (parts); i += (parts)) {                                  \
            struct scaled factor = normalised((struct scaled){                                     \
                ((const Part *)from)[i], (parts) == 2 ? ((const Part *)from)[i + 1] : 0, 0});      \
            product = i ? multiplied(product, factor, parts) : factor;                             \
            ((Part *)to)[i] = (Part)with_exponent(product.re, product.exponent);                   \
            if ((parts) == 2)                                                                      \
                ((Part *)to)[i + 1] = (Part)with_exponent(product.im, product.exponent);           \
        }                                                                                          \
    }

/* `combined` is an expression of `before` and `next`. */
#define RUNNING(name, Type, combined)                                                              \
    static void name(void *to, const void *from, int64_t length)                                   \
    {                                                                                              \
        Type before = 0;                                                                           \
        for (int64_t i = 0; i < length; i++) {                                                     \
            Type next = ((const Type *)from)[i];                                                   \
            ((Type *)to)[i] = before = i ? (combined) : next;                                      \
        }                                                                                          \
    }

RUNNING(product_int, uint64_t, (before * next))
RUNNING_PRODUCTS(product_float, float, 1)
RUNNING_PRODUCTS(product_double, double, 1)
RUNNING_PRODUCTS(product_cfloat, float, 2)
RUNNING_PRODUCTS(product_cdouble, double, 2)
RUNNING(least_int, int64_t, next < before ? next : before)
RUNNING(least_float, float, next < before || isnan(next) ? next : before)
RUNNING(least_double, double, next < before || isnan(next) ? next : before)
RUNNING(greatest_int, int64_t, next > before ? next : before)
RUNNING(greatest_float, float, next > before || isnan(next) ? next : before)
RUNNING(greatest_double, double, next > before || isnan(next) ? next : before)

static struct phase_size measure(const struct routine_arguments *arguments)
{
    const int64_t *extent = arguments->shapes[0]->extent;
    return (struct phase_size){.items = extent[0], .item_work = 4.0 * (double)extent[1]};
}

static void run(const struct routine_arguments *arguments, int64_t first, int64_t end,
                __attribute__((unused)) char *memory)
{
    static void (*const scans[][SCALAR_COUNT])(void *, const void *, int64_t) = {
        [REDUCE_PROD] = {[SCALAR_INT] = product_int,
                         product_float,
                         product_double,
                         product_cfloat,
                         product_cdouble},
        [REDUCE_MIN] = {[SCALAR_INT] = least_int, least_float, least_double},
        [REDUCE_MAX] = {[SCALAR_INT] = greatest_int, greatest_float, greatest_double}};
    int64_t length = arguments->shapes[0]->extent[1];
    size_t bytes = (size_t)length * arguments->size;
    for (int64_t row = first; row < end; row++)
        scans[arguments->attributes->accumulate.reducer][arguments->type](
            arguments->results[0] + row * bytes, arguments->operands[0] + row * bytes, length);
}

CPU_ROUTINE(accumulate, {measure, run});
