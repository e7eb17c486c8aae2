/* Sums, products and parts. Integers wrap, and a real operand never gains an imaginary part. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_ARITHMETIC_H)
#define C32_MATH_ARITHMETIC_H
#include "kernels/math/machine.h"

C32_INLINE bool c32_add_bb(bool x, bool y)
{
    return x | y;
}

C32_INLINE bool c32_multiply_bb(bool x, bool y)
{
    return x & y;
}

C32_INLINE c32_int c32_add_ii(c32_int x, c32_int y)
{
    return (c32_int)((c32_uint)x + (c32_uint)y);
}

C32_INLINE c32_int c32_subtract_ii(c32_int x, c32_int y)
{
    return (c32_int)((c32_uint)x - (c32_uint)y);
}

C32_INLINE c32_int c32_multiply_ii(c32_int x, c32_int y)
{
    return (c32_int)((c32_uint)x * (c32_uint)y);
}

C32_INLINE c32_int c32_negative_i(c32_int x)
{
    return c32_subtract_ii(0, x);
}

C32_INLINE c32_int c32_square_i(c32_int x)
{
    return c32_multiply_ii(x, x);
}

C32_INLINE c32_int c32_abs2_i(c32_int x)
{
    return c32_square_i(x);
}

C32_INLINE c32_int c32_imag_i(c32_int x)
{
    return x & 0;
}

C32_INLINE c32_int c32_real_i(c32_int x)
{
    return x;
}

C32_INLINE c32_int c32_conj_i(c32_int x)
{
    return x;
}

C32_INLINE c32_int c32_positive_i(c32_int x)
{
    return x;
}

#define C32_TEMPLATE "kernels/math/arithmetic.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

C32_INLINE REAL F(add_rr)(REAL x, REAL y)
{
    return x + y;
}

C32_INLINE COMPLEX F(add_cr)(COMPLEX x, REAL y)
{
    return F(complex_rr)(x.re + y, x.im);
}

C32_INLINE COMPLEX F(add_rc)(REAL x, COMPLEX y)
{
    return F(complex_rr)(x + y.re, y.im);
}

C32_INLINE COMPLEX F(add_cc)(COMPLEX x, COMPLEX y)
{
    return F(complex_rr)(x.re + y.re, x.im + y.im);
}

C32_INLINE REAL F(subtract_rr)(REAL x, REAL y)
{
    return x - y;
}

C32_INLINE COMPLEX F(subtract_cr)(COMPLEX x, REAL y)
{
    return F(complex_rr)(x.re - y, x.im);
}

C32_INLINE COMPLEX F(subtract_rc)(REAL x, COMPLEX y)
{
    return F(complex_rr)(x - y.re, -y.im);
}

C32_INLINE COMPLEX F(subtract_cc)(COMPLEX x, COMPLEX y)
{
    return F(complex_rr)(x.re - y.re, x.im - y.im);
}

C32_INLINE REAL F(multiply_rr)(REAL x, REAL y)
{
    return x * y;
}

C32_INLINE COMPLEX F(multiply_cr)(COMPLEX x, REAL y)
{
    return F(complex_rr)(x.re * y, x.im * y);
}

C32_INLINE COMPLEX F(multiply_rc)(REAL x, COMPLEX y)
{
    return F(complex_rr)(x * y.re, x * y.im);
}

C32_INLINE COMPLEX F(multiply_cc)(COMPLEX x, COMPLEX y)
{
    return F(complex_rr)(F(fma)(x.re, y.re, -(x.im * y.im)), F(fma)(x.re, y.im, x.im * y.re));
}

C32_INLINE REAL F(square_r)(REAL x)
{
    return x * x;
}

C32_INLINE COMPLEX F(square_c)(COMPLEX x)
{
    return F(complex_rr)(F(fma)(x.re, x.re, -(x.im * x.im)), 2 * (x.re * x.im));
}

C32_INLINE REAL F(abs2_r)(REAL x)
{
    return x * x;
}

C32_INLINE REAL F(abs2_c)(COMPLEX x)
{
    return F(fma)(x.re, x.re, x.im * x.im);
}

C32_INLINE REAL F(negative_r)(REAL x)
{
    return -x;
}

C32_INLINE COMPLEX F(negative_c)(COMPLEX x)
{
    return F(complex_rr)(-x.re, -x.im);
}

C32_INLINE REAL F(positive_r)(REAL x)
{
    return x;
}

C32_INLINE COMPLEX F(positive_c)(COMPLEX x)
{
    return x;
}

C32_INLINE REAL F(conj_r)(REAL x)
{
    return x;
}

C32_INLINE COMPLEX F(conj_c)(COMPLEX x)
{
    return F(complex_rr)(x.re, -x.im);
}

C32_INLINE REAL F(real_r)(REAL x)
{
    return x;
}

C32_INLINE REAL F(real_c)(COMPLEX x)
{
    return x.re;
}

C32_INLINE REAL F(imag_r)(REAL x)
{
    (void)x;
    return 0;
}

C32_INLINE REAL F(imag_c)(COMPLEX x)
{
    return x.im;
}

C32_INLINE REAL F(fabs_r)(REAL x)
{
    return F(abs_r)(x);
}

C32_INLINE REAL F(copysign_rr)(REAL magnitude, REAL sign)
{
    return F(copysign)(magnitude, sign);
}

C32_INLINE bool F(signbit_r)(REAL x)
{
    return F(copysign)(1, x) < 0;
}

C32_INLINE REAL F(deg2rad_r)(REAL x)
{
    return x * K(C32_PI / 180);
}

C32_INLINE REAL F(rad2deg_r)(REAL x)
{
    return x * K(180 / C32_PI);
}

#endif
