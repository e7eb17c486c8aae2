/* Logarithms. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_LOGARITHM_H)
#define C32_MATH_LOGARITHM_H
#include "kernels/math/angle.h"
#include "kernels/math/roots.h"

#define C32_TEMPLATE "kernels/math/logarithm.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

C32_INLINE REAL F(log_r)(REAL x)
{
    return C32_LIBM(log)(x);
}

C32_INLINE REAL F(log_r_quick)(REAL x, c32_flag *rare)
{
    (void)rare;
    return F(log_r)(x);
}

C32_INLINE REAL F(log2_r)(REAL x)
{
    return C32_LIBM(log2)(x);
}

C32_INLINE REAL F(log2_r_quick)(REAL x, c32_flag *rare)
{
    (void)rare;
    return F(log2_r)(x);
}

C32_INLINE REAL F(log10_r)(REAL x)
{
    return C32_LIBM(log10)(x);
}

C32_INLINE REAL F(log10_r_quick)(REAL x, c32_flag *rare)
{
    (void)rare;
    return F(log10_r)(x);
}

C32_INLINE REAL F(log1p_r)(REAL x)
{
    return C32_LIBM(log1p)(x);
}

C32_INLINE REAL F(log1p_r_quick)(REAL x, c32_flag *rare)
{
    (void)rare;
    return F(log1p_r)(x);
}

C32_INLINE COMPLEX F(log_c)(COMPLEX x)
{
    return F(complex_rr)(F(log_r)(F(abs_c)(x)), F(angle_c)(x));
}

C32_INLINE COMPLEX F(log_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(log_c)(x);
}

C32_INLINE COMPLEX F(log2_c)(COMPLEX x)
{
    return F(multiply_cr)(F(log_c)(x), K(C32_LOG2E));
}

C32_INLINE COMPLEX F(log2_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(log2_c)(x);
}

C32_INLINE COMPLEX F(log10_c)(COMPLEX x)
{
    return F(multiply_cr)(F(log_c)(x), K(C32_LOG10E));
}

C32_INLINE COMPLEX F(log10_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(log10_c)(x);
}

C32_INLINE COMPLEX F(log1p_c)(COMPLEX x)
{
    return F(log_c)(F(add_cr)(x, 1));
}

C32_INLINE COMPLEX F(log1p_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(log1p_c)(x);
}

#endif
