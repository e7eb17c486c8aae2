/* The trigonometric functions. Those of a complex number come from the hyperbolic ones, by
 * exchanging or negating parts. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_TRIGONOMETRIC_H)
#define C32_MATH_TRIGONOMETRIC_H
#include "kernels/math/hyperbolic.h"

#define C32_TEMPLATE "kernels/math/trigonometric.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

C32_INLINE REAL C32_FAST(sin_r)(REAL x, c32_flag *needs_slow)
{
    return C32_FAST(cis_r)(x, needs_slow).im;
}

C32_INLINE REAL F(sin_r_slow)(REAL x)
{
    return F(cis_r_slow)(x).im;
}

C32_INLINE REAL C32_FAST(cos_r)(REAL x, c32_flag *needs_slow)
{
    return C32_FAST(cis_r)(x, needs_slow).re;
}

C32_INLINE REAL F(cos_r_slow)(REAL x)
{
    return F(cis_r_slow)(x).re;
}

C32_INLINE REAL F(slope)(COMPLEX point)
{
    return F(approx_quotient)(point.im * F(copysign)(1, point.re), F(abs_r)(point.re));
}

C32_INLINE REAL C32_FAST(tan_r)(REAL x, c32_flag *needs_slow)
{
    return F(slope)(C32_FAST(cis_r)(x, needs_slow));
}

C32_INLINE REAL F(tan_r_slow)(REAL x)
{
    return F(slope)(F(cis_r_slow)(x));
}

/* x is reduced before it is multiplied by pi, so the zeros are exact however large x is. */
C32_INLINE REAL F(sinc_r)(REAL x)
{
    const REAL pi = K(C32_PI), pi_error = PICK(-8.742278e-08f, 1.2246467991473532e-16);
    REAL half_turns = F(fma)(-2, C32_LIBM(rint)(K(0.5) * x), x);
    REAL rounded = F(fma)(2, half_turns, C32_ROUNDER);
    REAL rest = F(fma)(K(-0.5), rounded - C32_ROUNDER, half_turns),
         r = F(rounded_product)(rest, pi);
    REAL sine =
        F(cis_reduced)((unsigned)F(bits)(rounded), r, F(fma)(-rest, pi_error, F(fma)(-rest, pi, r)))
            .im;
    return F(abs_r)(x) < C32_EPSILON ? 1 : sine / F(fma)(x, pi, x * pi_error) + 0;
}

C32_WITH_FALLBACK1(REAL, sin_r, REAL)
C32_WITH_FALLBACK1(REAL, cos_r, REAL)
C32_WITH_FALLBACK1(REAL, tan_r, REAL)
C32_DERIVE(sin_c, sinh_c, F(swap)(z), F(swap)(w))
C32_DERIVE(cos_c, cosh_c, F(complex_rr)(-z.im, z.re), w)
C32_DERIVE(tan_c, tanh_c, F(swap)(z), F(swap)(w))

#endif
