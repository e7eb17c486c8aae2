/* The modified Bessel function of order 0, which Kaiser windows are made of. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_BESSEL_H)
#define C32_MATH_BESSEL_H
#include "kernels/math/exponential.h"

#define C32_TEMPLATE "kernels/math/bessel.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

/* I0(x) * exp(-|x|), which cannot overflow. Small arguments use the power series, and large ones
 * the asymptotic series, whose terms from 25 on become negligible before they grow again. Every
 * term is positive, so nothing cancels. */
C32_OUTLINE REAL F(i0e_r)(REAL x)
{
    double size = F(abs_r)(x), term = 1, sum = 1;
    for (int k = 1; term > sum * 1e-17; k++) {
        term *= size < 25 ? size * size / (4.0 * k * k) : (k - 0.5) * (k - 0.5) / (2 * k) / size;
        sum += term;
    }
    const double root_two_pi = 2.5066282746310002;
    return (REAL)(size < 25 ? sum * c32_exp_r_d(-size) : sum / (root_two_pi * c32_sqrt_r_d(size)));
}

/* As i0e, but the power series carries the rounding error of each term along, since those errors
 * would otherwise add up to about 10 ulp. */
C32_OUTLINE REAL F(i0_r)(REAL x)
{
    double size = F(abs_r)(x), term = 1, term_error = 0, sum = 1, rest = 0;
    if (!(size < 25)) {
        for (int k = 1; term > 1e-17; k++) {
            term *= (k - 0.5) * (k - 0.5) / (2 * k) / size;
            rest += term;
        }
        /* exp(size) overflows a little before the result does. */
        double shift = size > 700 ? 16 : 0, exp_shift = size > 700 ? 8886110.520507872 : 1;
        double grown = c32_exp_r_d(size - shift) / c32_sqrt_r_d(2 * C32_PI * size);
        return (REAL)(size > 800 ? size * 1e308 : c32_fma_d(grown, rest, grown) * exp_shift);
    }
    double square = size * size, square_error = c32_fma_d(size, size, -square);
    for (int k = 1; term > sum * 1e-17; k++) {
        double product = term * square, divisor = 4.0 * k * k;
        double error =
            c32_fma_d(term, square, -product) + term * square_error + term_error * square;
        term = product / divisor;
        term_error = (c32_fma_d(-term, divisor, product) + error) / divisor;
        double next = sum + term, added = next - sum;
        rest += (sum - (next - added)) + (term - added) + term_error;
        sum = next;
    }
    return (REAL)(sum + rest);
}

#endif
