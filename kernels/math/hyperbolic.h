/* The hyperbolic functions. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_HYPERBOLIC_H)
#define C32_MATH_HYPERBOLIC_H
#include "kernels/math/exponential.h"

#define C32_TEMPLATE "kernels/math/hyperbolic.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

/* (sinh r - r) / r^3 and (cosh r - 1) / r^2, from r^2, for |r| up to ln(2). */

C32_INLINE REAL F(sinh_series)(REAL x)
{
#if C32_PRECISION == 24
    const float terms[] = {0.16666672f, 0.00833266f, 0.00020091406f};
#else
    const double terms[] = {0.1666666666666666,     0.008333333333336187, 0.0001984126983726019,
                            2.7557321770436924e-06, 2.50512977916901e-08, 1.6185295501392103e-10};
#endif
    return C32_POLYNOMIAL(x, terms);
}

C32_INLINE REAL F(cosh_series)(REAL x)
{
#if C32_PRECISION == 24
    const float terms[] = {0.5f, 0.041666675f, 0.0013887995f, 2.5082218e-05f};
#else
    const double terms[] = {0.5,
                            0.04166666666666665,
                            0.0013888888888893408,
                            2.4801587296881563e-05,
                            2.7557321628367556e-07,
                            2.0876109622538353e-09,
                            1.1558906229062817e-11};
#endif
    return C32_POLYNOMIAL(x, terms);
}

/* (cosh x, sinh x) for |x| up to C32_EXP_LIMIT, by the addition formulas on |x| = n ln(2) + r.
 * n is rounded down, so that every term is positive and nothing cancels. */
C32_INLINE COMPLEX F(cosh_sinh)(REAL x)
{
    REAL size = F(abs_r)(x);
    F(ln2_split)
    split = F(reduce_by_ln2)(size, F(fma)(size, K(C32_LOG2E), K(-0.499)) + C32_ROUNDER);
    REAL r = split.hi + split.lo, square = r * r;
    REAL odd = split.hi + F(fma)(r * square, F(sinh_series)(square), split.lo);
    REAL even = square * F(cosh_series)(square);
    REAL up = F(power_of_two)(split.count - 1), down = F(power_of_two)(-split.count - 1);
    REAL cosh_n = up + down, sinh_n = up - down, lost = down - (cosh_n - up);
    return F(complex_rr)(cosh_n + F(fma)(sinh_n, odd, F(fma)(cosh_n, even, lost)),
                         F(copysign)(sinh_n + F(fma)(cosh_n, odd, sinh_n * even), x));
}

C32_INLINE COMPLEX C32_FAST(cosh_sinh)(REAL x, c32_flag *needs_slow)
{
    *needs_slow |= !(F(abs_r)(x) <= C32_EXP_LIMIT);
    return F(cosh_sinh)(x);
}

/* (cosh x * for_cosh, sinh x * for_sinh), for any x. */
C32_OUTLINE COMPLEX F(modulate_cosh_sinh)(REAL x, REAL for_cosh, REAL for_sinh)
{
    if (F(abs_r)(x) <= C32_EXP_LIMIT) {
        COMPLEX sizes = F(cosh_sinh)(x);
        return F(complex_rr)(sizes.re * for_cosh, F(modulate)(sizes.im, for_sinh));
    }
    return F(complex_rr)(F(modulate_exp)(F(abs_r)(x), for_cosh, -1),
                         F(modulate_exp)(F(abs_r)(x), for_sinh, -1) * F(copysign)(1, x));
}

C32_INLINE REAL C32_FAST(sinh_r)(REAL x, c32_flag *needs_slow)
{
    return C32_FAST(cosh_sinh)(x, needs_slow).im;
}

C32_INLINE REAL F(sinh_r_slow)(REAL x)
{
    return F(modulate_cosh_sinh)(x, 1, 1).im;
}

C32_INLINE REAL C32_FAST(cosh_r)(REAL x, c32_flag *needs_slow)
{
    return C32_FAST(cosh_sinh)(x, needs_slow).re;
}

C32_INLINE REAL F(cosh_r_slow)(REAL x)
{
    return F(modulate_cosh_sinh)(x, 1, 1).re;
}

C32_INLINE REAL F(tanh_r)(REAL x)
{
    COMPLEX sizes = F(cosh_sinh)(F(clamp_abs)(x, 40));
    return F(approx_quotient)(sizes.im, sizes.re);
}

C32_INLINE COMPLEX C32_FAST(sinh_c)(COMPLEX z, c32_flag *needs_slow)
{
    COMPLEX sizes = C32_FAST(cosh_sinh)(z.re, needs_slow),
            point = C32_FAST(cis_r)(z.im, needs_slow);
    return F(complex_rr)(sizes.im * point.re, sizes.re * point.im);
}

C32_OUTLINE COMPLEX F(sinh_c_slow)(COMPLEX z)
{
    if (F(isinf_r)(z.re) && !F(isfinite_r)(z.im))
        return F(complex_rr)(z.re, C32_NAN);
    COMPLEX point = F(cis_r_slow)(z.im);
    return F(swap)(F(modulate_cosh_sinh)(z.re, point.im, point.re));
}

C32_INLINE COMPLEX C32_FAST(cosh_c)(COMPLEX z, c32_flag *needs_slow)
{
    COMPLEX sizes = C32_FAST(cosh_sinh)(z.re, needs_slow),
            point = C32_FAST(cis_r)(z.im, needs_slow);
    return F(complex_rr)(sizes.re * point.re, sizes.im * point.im);
}

C32_OUTLINE COMPLEX F(cosh_c_slow)(COMPLEX z)
{
    if (F(isinf_r)(z.re) && !F(isfinite_r)(z.im))
        return F(complex_rr)(C32_INFINITY, C32_NAN);
    COMPLEX point = F(cis_r_slow)(z.im);
    return F(modulate_cosh_sinh)(z.re, point.re, point.im);
}

/* tanh(x + iy) = (sinh x cosh x + i sin y cos y) / (sinh^2 x + cos^2 y), in which nothing cancels.
 * It flags an x for which the divisor could overflow. */
C32_INLINE COMPLEX F(tanh_from_cis)(REAL x, COMPLEX point, c32_flag *needs_slow)
{
    *needs_slow |= !(F(abs_r)(x) <= C32_EXP_LIMIT / 2 - 2);
    COMPLEX sizes = F(cosh_sinh)(x);
    REAL divisor = F(fma)(sizes.im, sizes.im, point.re * point.re);
    return F(complex_rr)(F(approx_quotient)(sizes.im * sizes.re, divisor),
                         F(approx_quotient)(point.im * point.re, divisor));
}

C32_INLINE COMPLEX C32_FAST(tanh_c)(COMPLEX z, c32_flag *needs_slow)
{
    return F(tanh_from_cis)(z.re, C32_FAST(cis_r)(z.im, needs_slow), needs_slow);
}

C32_OUTLINE COMPLEX F(tanh_c_slow)(COMPLEX z)
{
    if (!F(isfinite_r)(z.im))
        return F(isinf_r)(z.re) ? F(complex_rr)(F(copysign)(1, z.re), F(copysign)(0, z.im))
                                : F(complex_rr)(z.re == 0 ? z.re : C32_NAN, C32_NAN);
    c32_flag far = 0;
    COMPLEX point = F(cis_r_slow)(z.im), near = F(tanh_from_cis)(z.re, point, &far);
    if (!far)
        return near;
    return F(complex_rr)(F(clamp_abs)(z.re, 1),
                         F(modulate_exp)(-2 * F(abs_r)(z.re), point.re * point.im, 2));
}

C32_WITH_FALLBACK1(REAL, sinh_r, REAL)
C32_WITH_FALLBACK1(REAL, cosh_r, REAL)
C32_WITH_FALLBACK1(COMPLEX, sinh_c, COMPLEX)
C32_WITH_FALLBACK1(COMPLEX, cosh_c, COMPLEX)
C32_WITH_FALLBACK1(COMPLEX, tanh_c, COMPLEX)

#endif
