/* Magnitudes and square roots. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_ROOTS_H)
#define C32_MATH_ROOTS_H
#include "kernels/math/division.h"

C32_INLINE c32_int c32_abs_i(c32_int x)
{
    return x < 0 ? c32_negative_i(x) : x;
}

C32_INLINE c32_int c32_sign_i(c32_int x)
{
    return (x > 0) - (x < 0);
}

#define C32_TEMPLATE "kernels/math/roots.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

C32_INLINE REAL F(hypot_rr)(REAL x, REAL y)
{
    return C32_LIBM(hypot)(x, y);
}

C32_INLINE REAL F(hypot_rr_quick)(REAL x, REAL y, c32_flag *rare)
{
    (void)rare;
    return F(hypot_rr)(x, y);
}

C32_INLINE REAL F(abs_c)(COMPLEX x)
{
    return F(hypot_rr)(x.re, x.im);
}

C32_INLINE REAL F(abs_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(abs_c)(x);
}

C32_INLINE REAL F(sign_r)(REAL x)
{
    return x > 0 ? 1 : x < 0 ? -1 : x + 0;
}

C32_INLINE COMPLEX F(sign_c)(COMPLEX x)
{
    return F(divide_cr)(x, F(abs_c)(x) + C32_MIN_NORMAL);
}

C32_INLINE COMPLEX F(sign_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(sign_c)(x);
}

C32_INLINE COMPLEX F(sqrt_c)(COMPLEX x)
{
    return F(complex_rr)(F(sqrt_r)((F(abs_c)(x) + x.re) / 2),
                         F(copysign)(F(sqrt_r)((F(abs_c)(x) - x.re) / 2), x.im));
}

C32_INLINE COMPLEX F(sqrt_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(sqrt_c)(x);
}

C32_INLINE REAL F(rsqrt_r)(REAL x)
{
    return 1 / F(sqrt_r)(x);
}

C32_INLINE REAL F(rsqrt_r_quick)(REAL x, c32_flag *rare)
{
    (void)rare;
    return F(rsqrt_r)(x);
}

C32_INLINE COMPLEX F(rsqrt_c)(COMPLEX x)
{
    return F(reciprocal_c)(F(sqrt_c)(x));
}

C32_INLINE COMPLEX F(rsqrt_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(rsqrt_c)(x);
}

#endif
