/* Running sums, products, minima and maxima (inclusive scans). */
#include <math.h>

#include "server/backend/cpu/routines/scan/lines.h"

enum { COLUMNS = 256, SPAN = 1024 };

/* Scans `count` neighbouring columns, whose rows are `stride` elements apart. */
typedef void scan_function(void *to, const void *from, int64_t length, int64_t stride, int count,
                           const atomic_bool *cancelled);

/* Defines a scan_function from NAME_columns. The constants let a single line stay in registers. */
#define SCAN_FUNCTION(name)                                                                        \
    static void name(void *to, const void *from, int64_t length, int64_t stride, int count,        \
                     const atomic_bool *cancelled)                                                 \
    {                                                                                              \
        if (stride == 1)                                                                           \
            name##_columns(to, from, length, 1, 1, cancelled);                                     \
        else                                                                                       \
            name##_columns(to, from, length, stride, count, cancelled);                            \
    }

#define SCAN_COLUMNS(name, Part)                                                                   \
    static inline __attribute__((always_inline)) void name##_columns(                              \
        Part to[restrict], const Part from[restrict], int64_t length, int64_t stride, int count,   \
        const atomic_bool *cancelled)

/* Floats are added up in double, in blocks of SPAN elements, so that the large total of a long line
 * is not rounded again at every element. */
#define RUNNING_SUMS(name, Part, Sum, parts)                                                       \
    SCAN_COLUMNS(name, Part)                                                                       \
    {                                                                                              \
        Sum before[COLUMNS * (parts)], sum[COLUMNS * (parts)];                                     \
        for (int64_t start = 0; start < length; start += SPAN) {                                   \
            for (int c = 0; c < count * (parts); c++) {                                            \
                before[c] = start ? before[c] + sum[c] : 0;                                        \
                sum[c] = 0;                                                                        \
            }                                                                                      \
            for (int64_t i = start; i < least(start + SPAN, length); i++) {                        \
                _Pragma("GCC unroll 2") for (int c = 0; c < count * (parts); c++)                  \
                {                                                                                  \
                    sum[c] += from[i * stride * (parts) + c];                                      \
                    to[i * stride * (parts) + c] = (Part)(before[c] + sum[c]);                     \
                }                                                                                  \
            }                                                                                      \
            if (is_cancelled(cancelled))                                                           \
                return;                                                                            \
        }                                                                                          \
    }                                                                                              \
    SCAN_FUNCTION(name)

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
    SCAN_COLUMNS(name, Part)                                                                       \
    {                                                                                              \
        struct scaled products[COLUMNS];                                                           \
        FOR_UNTIL_CANCELLED (i, 0, length, cancelled) {                                            \
            for (int c = 0; c < count; c++) {                                                      \
                int64_t at = (i * stride + c) * (parts);                                           \
                struct scaled x =                                                                  \
                    normalised((struct scaled){from[at], (parts) == 2 ? from[at + 1] : 0, 0});     \
                products[c] = x = i ? multiplied(products[c], x, parts) : x;                       \
                to[at] = (Part)with_exponent(x.re, x.exponent);                                    \
                if ((parts) == 2)                                                                  \
                    to[at + 1] = (Part)with_exponent(x.im, x.exponent);                            \
            }                                                                                      \
        }                                                                                          \
    }                                                                                              \
    SCAN_FUNCTION(name)

/* `combined` is an expression of `before` and `next`. */
#define RUNNING(name, Type, combined)                                                              \
    SCAN_COLUMNS(name, Type)                                                                       \
    {                                                                                              \
        memcpy(to, from, (size_t)count * sizeof *to);                                              \
        FOR_UNTIL_CANCELLED (i, 1, length, cancelled) {                                            \
            for (int c = 0; c < count; c++) {                                                      \
                Type before = to[(i - 1) * stride + c], next = from[i * stride + c];               \
                to[i * stride + c] = (combined);                                                   \
            }                                                                                      \
        }                                                                                          \
    }                                                                                              \
    SCAN_FUNCTION(name)

RUNNING_SUMS(sum_int, uint64_t, uint64_t, 1)
RUNNING_SUMS(sum_float, float, double, 1)
RUNNING_SUMS(sum_double, double, double, 1)
RUNNING_SUMS(sum_cfloat, float, double, 2)
RUNNING_SUMS(sum_cdouble, double, double, 2)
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
    return measure_line_groups(arguments->shapes[0]->extent, COLUMNS, 2);
}

static void scan_items(const struct routine_arguments *arguments, enum reducer reducer,
                       int64_t first, int64_t end)
{
    static scan_function *const scans[][SCALAR_COUNT] = {
        [REDUCE_SUM] = {[SCALAR_INT] = sum_int, sum_float, sum_double, sum_cfloat, sum_cdouble},
        [REDUCE_PROD] = {[SCALAR_INT] = product_int,
                         product_float,
                         product_double,
                         product_cfloat,
                         product_cdouble},
        [REDUCE_MIN] = {[SCALAR_INT] = least_int, least_float, least_double},
        [REDUCE_MAX] = {[SCALAR_INT] = greatest_int, greatest_float, greatest_double}};
    const int64_t *extent = arguments->shapes[0]->extent;
    for (int64_t item = first; item < end; item++) {
        struct line_group group = line_group_at(extent, COLUMNS, item);
        size_t at = (size_t)(group.outer * extent[1] * extent[2] + group.inner) * arguments->size;
        scans[reducer][arguments->type](arguments->results[0] + at, arguments->operands[0] + at,
                                        extent[1], extent[2], group.count, arguments->cancelled);
    }
}

static void run_sums(const struct routine_arguments *arguments, int64_t first, int64_t end,
                     __attribute__((unused)) char *memory)
{
    scan_items(arguments, REDUCE_SUM, first, end);
}

static void run_others(const struct routine_arguments *arguments, int64_t first, int64_t end,
                       __attribute__((unused)) char *memory)
{
    scan_items(arguments, (enum reducer)arguments->attributes->accumulate.reducer, first, end);
}

CPU_ROUTINE(cumsum, {measure, run_sums});
CPU_ROUTINE(accumulate, {measure, run_others});
