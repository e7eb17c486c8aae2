/* The modified Bessel function of order 0, which Kaiser windows are made of. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_BESSEL_H)
#define C32_MATH_BESSEL_H
#include "kernels/math/machine.h"

#define C32_TEMPLATE "kernels/math/bessel.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

/* Every term of the series is positive, so nothing cancels. It ends for any x: by overflow if not
 * before. */
C32_OUTLINE REAL F(i0_r)(REAL x)
{
    double quarter_square = 0.25 * x * x, term = 1, sum = 1;
    for (int k = 1; term > sum * 1e-17; k++) {
        term *= quarter_square / ((double)k * k);
        sum += term;
    }
    return F(isnan_r)(x) ? x : (REAL)sum;
}

#endif
