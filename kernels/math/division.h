/* Quotients. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_DIVISION_H)
#define C32_MATH_DIVISION_H
#include "kernels/math/arithmetic.h"

#define C32_TEMPLATE "kernels/math/division.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

C32_INLINE REAL F(divide_rr)(REAL x, REAL y)
{
    return x / y;
}

C32_INLINE COMPLEX F(divide_cr)(COMPLEX x, REAL y)
{
    return F(complex_rr)(x.re / y, x.im / y);
}

C32_INLINE REAL F(reciprocal_r)(REAL x)
{
    return 1 / x;
}

C32_INLINE COMPLEX F(divide_cc)(COMPLEX x, COMPLEX y)
{
    return F(divide_cr)(F(multiply_cc)(x, F(conj_c)(y)), F(abs2_c)(y));
}

C32_INLINE COMPLEX F(divide_cc_quick)(COMPLEX x, COMPLEX y, c32_flag *rare)
{
    (void)rare;
    return F(divide_cc)(x, y);
}

C32_INLINE COMPLEX F(divide_rc)(REAL x, COMPLEX y)
{
    return F(divide_cc)(F(complex_rr)(x, 0), y);
}

C32_INLINE COMPLEX F(divide_rc_quick)(REAL x, COMPLEX y, c32_flag *rare)
{
    (void)rare;
    return F(divide_rc)(x, y);
}

C32_INLINE COMPLEX F(reciprocal_c)(COMPLEX x)
{
    return F(divide_rc)(1, x);
}

C32_INLINE COMPLEX F(reciprocal_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(reciprocal_c)(x);
}

#endif
