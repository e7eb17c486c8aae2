/* Random integers, as functions of a seed and a counter: see random.h. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_DISCRETE_H)
#define C32_MATH_DISCRETE_H
#include "kernels/math/exponential.h"
#include "kernels/math/log1p.h"
#include "kernels/math/random.h"
#include "kernels/math/rounding.h"

/* From 0 to below `count`, which is unsigned, with 0 for 2^64. It scales a fraction of 128 bits, so
 * no value is likelier than another by more than one part in 2^64. */
C32_INLINE c32_int c32_random_below_iii(c32_int seed, c32_int counter, c32_int count)
{
    c32_random_bits bits = c32_philox(seed, counter);
    c32_uint low = bits.first * (c32_uint)count;
    c32_uint carry = low + c32_high_product(bits.second, (c32_uint)count) < low;
    return (c32_int)(count ? c32_high_product(bits.first, (c32_uint)count) + carry : bits.first);
}

/* The logarithm of the Poisson probability of k = mean + excess. It is written in the excess, since
 * for a huge mean the terms of k log(mean) - mean - log(k!) would cancel. */
C32_INLINE double c32_poisson_log_probability(double mean, double excess, c32_int count)
{
    double k = (double)count, v = excess / mean;
    if (count < 16) {
        double factorial = 1;
        for (int i = 2; i <= count; i++)
            factorial *= i;
        return k * c32_log_r_d(mean) - mean - c32_log_r_d(factorial);
    }
    double series = 1.0 / 2 - v * (1.0 / 6 - v * (1.0 / 12 - v * (1.0 / 20 - v / 30)));
    double deviance = c32_abs_r_d(v) < 1e-3 ? excess * v * series : k * c32_log1p_r_d(v) - excess;
    double stirling = (1.0 / 12 - (1.0 / 360 - 1 / (1260 * k * k)) / (k * k)) / k;
    return -deviance - stirling - c32_log_r_d(2 * C32_PI * k) / 2;
}

/* For a mean of at least 10: transformed rejection with squeeze (PTRS: Hoermann, Insurance:
 * Mathematics and Economics 12, 1993). Over three attempts in four succeed. */
C32_INLINE c32_int c32_poisson_by_rejection(c32_int seed, c32_int counter, double mean)
{
    double b = 0.931 + 2.53 * c32_sqrt_r_d(mean), a = 0.02483 * b - 0.059;
    /* The whole part is kept apart, since above 2^53 a double has no odd numbers. */
    c32_int whole = (c32_int)mean;
    double fraction = mean - (double)whole;
    for (unsigned attempt = 0;; attempt++) {
        c32_random_bits bits = c32_philox_again(seed, counter, attempt);
        double u = c32_unit_interval_d(bits.first) - 0.5, v = 1 - c32_unit_interval_d(bits.second);
        double edge = 0.5 - c32_abs_r_d(u);
        if (edge < 0.013 && v > edge)
            continue;
        double offset = c32_floor_r_d((2 * a / edge + b) * u + fraction + 0.43);
        if (offset < -(double)whole || offset >= 0x1p63 - mean)
            continue;
        c32_int count = whole + (c32_int)offset;
        if (edge >= 0.07 && v <= 0.9277 - 3.6224 / (b - 2))
            return count;
        double height = v * (1.1239 + 1.1328 / (b - 3.4)) / (a / (edge * edge) + b);
        if (c32_log_r_d(height) <= c32_poisson_log_probability(mean, offset - fraction, count))
            return count;
    }
}

/* For a small mean: adds up probabilities until they pass one uniform value. */
C32_INLINE c32_int c32_poisson_by_inversion(c32_int seed, c32_int counter, double mean)
{
    double rest = c32_random_uniform_ii_d(seed, counter), probability = c32_exp_r_d(-mean);
    int count = 0;
    while (rest >= probability && probability > 1e-18) {
        rest -= probability;
        probability *= mean / ++count;
    }
    return count;
}

#define C32_TEMPLATE "kernels/math/discrete.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

/* A mean that is out of range gives 0. */
C32_OUTLINE c32_int F(random_poisson_iir)(c32_int seed, c32_int counter, REAL mean)
{
    if (!(mean > 0 && mean < K(0x1p63)))
        return 0;
    return mean < 10 ? c32_poisson_by_inversion(seed, counter, mean)
                     : c32_poisson_by_rejection(seed, counter, mean);
}

#endif
