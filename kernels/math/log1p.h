/* log(1 + x), accurate near 0. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_LOG1P_H)
#define C32_MATH_LOG1P_H
#include "kernels/math/logarithm.h"

#define C32_TEMPLATE "kernels/math/log1p.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

/* For 1 + x between 0 and the largest safe square. */
C32_INLINE REAL F(unchecked_log1p)(REAL x)
{
    return F(log_natural)(F(log_split_1p)(x));
}

C32_INLINE REAL F(pair_log1p)(F(pair) x)
{
    return F(log_natural)(F(log_add)(F(log_split_1p)(x.hi), x.lo));
}

C32_INLINE REAL C32_FAST(log1p_r)(REAL x, c32_flag *needs_slow)
{
    *needs_slow |= !F(is_safe_square)(1 + x);
    return F(copysign)(F(unchecked_log1p)(x), x);
}

C32_OUTLINE REAL F(log1p_r_slow)(REAL x)
{
    return F(log_r)(1 + x);
}

/* |1 + z|^2 - 1 = 2x + x^2 + y^2. On the circle about -1 the terms cancel to any depth, so they are
 * added with their errors, largest first. */
C32_INLINE F(pair) F(norm_1p_minus_1)(COMPLEX z)
{
    F(pair) xx = F(exact_product)(z.re, z.re), yy = F(exact_product)(z.im, z.im);
    F(pair) real = F(exact_sum)(2 * z.re, xx.hi), both = F(exact_sum)(real.hi, yy.hi);
    F(pair) first = F(exact_sum)(both.hi, real.lo), second = F(exact_sum)(first.hi, yy.lo);
    F(pair) third = F(exact_sum)(second.hi, xx.lo);
    return F(pair_of)(third.hi, both.lo + first.lo + second.lo + third.lo);
}

C32_INLINE COMPLEX C32_FAST(log1p_c)(COMPLEX z, c32_flag *needs_slow)
{
    F(pair) minus_1 = F(norm_1p_minus_1)(z);
    *needs_slow |= !((minus_1.hi > K(-0.999)) & (minus_1.hi <= C32_LARGE * C32_LARGE));
    return F(complex_rr)(K(0.5) * F(pair_log1p)(minus_1), F(unscaled_angle)(F(add_cr)(z, 1)));
}

/* Near -1 the sum is exact, and far away its rounding does not matter. */
C32_INLINE COMPLEX F(log1p_c_slow)(COMPLEX z)
{
    return F(log_c_slow)(F(add_cr)(z, 1));
}

C32_WITH_FALLBACK1(REAL, log1p_r, REAL)
C32_WITH_FALLBACK1(COMPLEX, log1p_c, COMPLEX)

#endif
