/* Exponents and powers of two. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_SCALING_H)
#define C32_MATH_SCALING_H
#include "kernels/math/machine.h"

#define C32_TEMPLATE "kernels/math/scaling.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

/* 2^n, for n within the exponents of normal numbers. */
C32_INLINE REAL F(power_of_two)(int n)
{
    return F(from_bits)((BITS)(unsigned)(n + C32_EXPONENT_BIAS) << (C32_PRECISION - 1));
}

C32_INLINE int F(clamp_exponent)(int n)
{
    n = n < C32_EXPONENT_BIAS ? n : C32_EXPONENT_BIAS;
    return n > 1 - C32_EXPONENT_BIAS ? n : 1 - C32_EXPONENT_BIAS;
}

/* x * 2^n, rounded once. The last factor takes all of n that it can, so an earlier product is
 * subnormal only where the result is zero. */
C32_INLINE REAL F(scale)(REAL x, int n)
{
    int last = F(clamp_exponent)(n), middle = F(clamp_exponent)(n - last);
    int first = F(clamp_exponent)(n - last - middle);
    return x * F(power_of_two)(first) * F(power_of_two)(middle) * F(power_of_two)(last);
}

C32_INLINE REAL F(ldexp_ri)(REAL x, c32_int n)
{
    n = n < 4096 ? n : 4096;
    return F(scale)(x, (int)(n > -4096 ? n : -4096));
}

C32_INLINE COMPLEX F(ldexp_ci)(COMPLEX x, c32_int n)
{
    return F(complex_rr)(F(ldexp_ri)(x.re, n), F(ldexp_ri)(x.im, n));
}

/* The n for which 2^n <= |x| < 2^(n+1). It is 0 if x is zero or not finite. */
C32_INLINE int F(ilogb)(REAL x)
{
    x = F(abs_r)(x);
    int lift = x < C32_MIN_NORMAL ? C32_PRECISION : 0;
    int field = (int)(F(bits)(x * F(power_of_two)(lift)) >> (C32_PRECISION - 1));
    return ((x > 0) & F(isfinite_r)(x)) ? field - C32_EXPONENT_BIAS - lift : 0;
}

C32_INLINE c32_int F(exponent_r)(REAL x)
{
    return F(ilogb)(x);
}

/* The magnitude of the largest finite part, or 0 if there is none. */
C32_INLINE REAL F(finite_peak_r)(REAL x)
{
    return F(isfinite_r)(x) ? F(abs_r)(x) : 0;
}

C32_INLINE REAL F(finite_peak_c)(COMPLEX x)
{
    REAL re = F(finite_peak_r)(x.re), im = F(finite_peak_r)(x.im);
    return re > im ? re : im;
}

/* A number's bits as an integer, and back. */
C32_INLINE c32_int F(bits_r)(REAL x)
{
    return (c32_int)F(bits)(x);
}

C32_INLINE REAL F(from_bits_i)(c32_int bits)
{
    return F(from_bits)((BITS)bits);
}

#endif
