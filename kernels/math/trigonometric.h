/* Circular and hyperbolic functions. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_TRIGONOMETRIC_H)
#define C32_MATH_TRIGONOMETRIC_H
#include "kernels/math/division.h"
#include "kernels/math/exponential.h"

#define C32_TEMPLATE "kernels/math/trigonometric.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

C32_INLINE REAL F(sin_r)(REAL x)
{
    return C32_LIBM(sin)(x);
}

C32_INLINE REAL F(sin_r_quick)(REAL x, c32_flag *rare)
{
    (void)rare;
    return F(sin_r)(x);
}

C32_INLINE REAL F(cos_r)(REAL x)
{
    return C32_LIBM(cos)(x);
}

C32_INLINE REAL F(cos_r_quick)(REAL x, c32_flag *rare)
{
    (void)rare;
    return F(cos_r)(x);
}

C32_INLINE REAL F(tan_r)(REAL x)
{
    return C32_LIBM(tan)(x);
}

C32_INLINE REAL F(tan_r_quick)(REAL x, c32_flag *rare)
{
    (void)rare;
    return F(tan_r)(x);
}

C32_INLINE REAL F(sinh_r)(REAL x)
{
    return C32_LIBM(sinh)(x);
}

C32_INLINE REAL F(sinh_r_quick)(REAL x, c32_flag *rare)
{
    (void)rare;
    return F(sinh_r)(x);
}

C32_INLINE REAL F(cosh_r)(REAL x)
{
    return C32_LIBM(cosh)(x);
}

C32_INLINE REAL F(cosh_r_quick)(REAL x, c32_flag *rare)
{
    (void)rare;
    return F(cosh_r)(x);
}

C32_INLINE REAL F(tanh_r)(REAL x)
{
    return C32_LIBM(tanh)(x);
}

C32_INLINE REAL F(tanh_r_quick)(REAL x, c32_flag *rare)
{
    (void)rare;
    return F(tanh_r)(x);
}

C32_INLINE COMPLEX F(sin_c)(COMPLEX x)
{
    return F(complex_rr)(C32_LIBM(sin)(x.re) * C32_LIBM(cosh)(x.im),
                         C32_LIBM(cos)(x.re) * C32_LIBM(sinh)(x.im));
}

C32_INLINE COMPLEX F(sin_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(sin_c)(x);
}

C32_INLINE COMPLEX F(cos_c)(COMPLEX x)
{
    return F(complex_rr)(C32_LIBM(cos)(x.re) * C32_LIBM(cosh)(x.im),
                         -C32_LIBM(sin)(x.re) * C32_LIBM(sinh)(x.im));
}

C32_INLINE COMPLEX F(cos_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(cos_c)(x);
}

C32_INLINE COMPLEX F(tan_c)(COMPLEX x)
{
    return F(divide_cc)(F(sin_c)(x), F(cos_c)(x));
}

C32_INLINE COMPLEX F(tan_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(tan_c)(x);
}

C32_INLINE COMPLEX F(sinh_c)(COMPLEX x)
{
    return F(multiply_cc)(F(complex_rr)(0, -1), F(sin_c)(F(complex_rr)(-x.im, x.re)));
}

C32_INLINE COMPLEX F(sinh_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(sinh_c)(x);
}

C32_INLINE COMPLEX F(cosh_c)(COMPLEX x)
{
    return F(cos_c)(F(complex_rr)(-x.im, x.re));
}

C32_INLINE COMPLEX F(cosh_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(cosh_c)(x);
}

C32_INLINE COMPLEX F(tanh_c)(COMPLEX x)
{
    return F(divide_cc)(F(sinh_c)(x), F(cosh_c)(x));
}

C32_INLINE COMPLEX F(tanh_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(tanh_c)(x);
}

C32_INLINE REAL F(sinc_r)(REAL x)
{
    return x == 0 ? 1 : F(sin_r)(K(C32_PI) * x) / (K(C32_PI) * x);
}

#endif
