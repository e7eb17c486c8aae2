/* Exponentials. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_EXPONENTIAL_H)
#define C32_MATH_EXPONENTIAL_H
#include "kernels/math/circular.h"

#define C32_TEMPLATE "kernels/math/exponential.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

C32_INLINE REAL F(exp_r)(REAL x)
{
    return C32_LIBM(exp)(x);
}

C32_INLINE REAL F(exp_r_quick)(REAL x, c32_flag *rare)
{
    (void)rare;
    return F(exp_r)(x);
}

C32_INLINE REAL F(expm1_r)(REAL x)
{
    return C32_LIBM(expm1)(x);
}

C32_INLINE REAL F(expm1_r_quick)(REAL x, c32_flag *rare)
{
    (void)rare;
    return F(expm1_r)(x);
}

C32_INLINE COMPLEX F(exp_c)(COMPLEX x)
{
    return F(polar_rr)(F(exp_r)(x.re), x.im);
}

C32_INLINE COMPLEX F(exp_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(exp_c)(x);
}

C32_INLINE COMPLEX F(expm1_c)(COMPLEX x)
{
    return F(subtract_cr)(F(exp_c)(x), 1);
}

C32_INLINE COMPLEX F(expm1_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(expm1_c)(x);
}

#endif
