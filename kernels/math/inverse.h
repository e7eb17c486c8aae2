/* Inverse circular and hyperbolic functions. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_INVERSE_H)
#define C32_MATH_INVERSE_H
#include "kernels/math/logarithm.h"

#define C32_TEMPLATE "kernels/math/inverse.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

C32_INLINE REAL F(arcsin_r)(REAL x)
{
    return C32_LIBM(asin)(x);
}

C32_INLINE REAL F(arcsin_r_quick)(REAL x, c32_flag *rare)
{
    (void)rare;
    return F(arcsin_r)(x);
}

C32_INLINE REAL F(arccos_r)(REAL x)
{
    return C32_LIBM(acos)(x);
}

C32_INLINE REAL F(arccos_r_quick)(REAL x, c32_flag *rare)
{
    (void)rare;
    return F(arccos_r)(x);
}

C32_INLINE REAL F(arctan_r)(REAL x)
{
    return C32_LIBM(atan)(x);
}

C32_INLINE REAL F(arctan_r_quick)(REAL x, c32_flag *rare)
{
    (void)rare;
    return F(arctan_r)(x);
}

C32_INLINE REAL F(arcsinh_r)(REAL x)
{
    return C32_LIBM(asinh)(x);
}

C32_INLINE REAL F(arcsinh_r_quick)(REAL x, c32_flag *rare)
{
    (void)rare;
    return F(arcsinh_r)(x);
}

C32_INLINE REAL F(arccosh_r)(REAL x)
{
    return C32_LIBM(acosh)(x);
}

C32_INLINE REAL F(arccosh_r_quick)(REAL x, c32_flag *rare)
{
    (void)rare;
    return F(arccosh_r)(x);
}

C32_INLINE REAL F(arctanh_r)(REAL x)
{
    return C32_LIBM(atanh)(x);
}

C32_INLINE REAL F(arctanh_r_quick)(REAL x, c32_flag *rare)
{
    (void)rare;
    return F(arctanh_r)(x);
}

C32_INLINE COMPLEX F(arcsinh_c)(COMPLEX x)
{
    return F(log_c)(F(add_cc)(x, F(sqrt_c)(F(add_cr)(F(square_c)(x), 1))));
}

C32_INLINE COMPLEX F(arcsinh_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(arcsinh_c)(x);
}

C32_INLINE COMPLEX F(arccosh_c)(COMPLEX x)
{
    return F(log_c)(
        F(add_cc)(x, F(multiply_cc)(F(sqrt_c)(F(add_cr)(x, 1)), F(sqrt_c)(F(add_cr)(x, -1)))));
}

C32_INLINE COMPLEX F(arccosh_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(arccosh_c)(x);
}

C32_INLINE COMPLEX F(arctanh_c)(COMPLEX x)
{
    return F(multiply_cr)(F(log_c)(F(divide_cc)(F(add_rc)(1, x), F(subtract_rc)(1, x))), K(0.5));
}

C32_INLINE COMPLEX F(arctanh_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(arctanh_c)(x);
}

C32_INLINE COMPLEX F(arcsin_c)(COMPLEX x)
{
    return F(multiply_cc)(F(complex_rr)(0, -1), F(arcsinh_c)(F(complex_rr)(-x.im, x.re)));
}

C32_INLINE COMPLEX F(arcsin_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(arcsin_c)(x);
}

C32_INLINE COMPLEX F(arctan_c)(COMPLEX x)
{
    return F(multiply_cc)(F(complex_rr)(0, -1), F(arctanh_c)(F(complex_rr)(-x.im, x.re)));
}

C32_INLINE COMPLEX F(arctan_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(arctan_c)(x);
}

C32_INLINE COMPLEX F(arccos_c)(COMPLEX x)
{
    return F(subtract_rc)(K(C32_PI / 2), F(arcsin_c)(x));
}

C32_INLINE COMPLEX F(arccos_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(arccos_c)(x);
}

#endif
