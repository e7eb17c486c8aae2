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

#endif
