/* What short paths are made of.
 *
 * A function with a short path is three: NAME_quick (see c32_flag), NAME_careful for the arguments
 * that it flags, and NAME, which joins them. Polynomials are near-minimax fits, lowest term first,
 * and err by less than a tenth of an ulp of the function that they serve. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_QUICK_H)
#define C32_MATH_QUICK_H
#include "kernels/math/machine.h"

#define C32_JOIN1(Result, name, X)                                                                 \
    C32_INLINE Result F(name)(X x)                                                                 \
    {                                                                                              \
        c32_flag rare = 0;                                                                         \
        Result result = QUICK(name)(x, &rare);                                                     \
        return __builtin_expect(rare, 0) ? F(name##_careful)(x) : result;                          \
    }
#define C32_JOIN2(Result, name, X, Y)                                                              \
    C32_INLINE Result F(name)(X x, Y y)                                                            \
    {                                                                                              \
        c32_flag rare = 0;                                                                         \
        Result result = QUICK(name)(x, y, &rare);                                                  \
        return __builtin_expect(rare, 0) ? F(name##_careful)(x, y) : result;                       \
    }

/* All three functions of a complex z, from another function: `result` in terms of w =
 * other(operand). */
#define C32_DERIVE(name, other, operand, result)                                                   \
    C32_INLINE COMPLEX QUICK(name)(COMPLEX z, c32_flag * rare)                                     \
    {                                                                                              \
        COMPLEX w = QUICK(other)(operand, rare);                                                   \
        return result;                                                                             \
    }                                                                                              \
    C32_INLINE COMPLEX F(name##_careful)(COMPLEX z)                                                \
    {                                                                                              \
        COMPLEX w = F(other##_careful)(operand);                                                   \
        return result;                                                                             \
    }                                                                                              \
    C32_JOIN1(COMPLEX, name, COMPLEX)

#define C32_POLYNOMIAL(x, terms) F(horner)(x, terms, sizeof(terms) / sizeof(REAL))

/* Between these, a number can be squared, and the rounding error of that is still normal. */
#define C32_SMALL PICK(0x1p-50f, 0x1p-400)
#define C32_LARGE PICK(0x1p50f, 0x1p400)

/* Adding this rounds to a whole number, and leaves that number in the low bits of the sum. */
#define C32_ROUNDER PICK(0x1.8p23f, 0x1.8p52)

#define C32_TEMPLATE "kernels/math/quick.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

C32_INLINE REAL F(horner)(REAL x, const REAL *terms, int count)
{
    REAL sum = terms[count - 1];
    C32_UNROLL
    for (int i = count - 2; i >= 0; i--)
        sum = F(fma)(sum, x, terms[i]);
    return sum;
}

/* A product whose rounding error is put right later. People's own kernels are compiled with
 * contraction, which would otherwise fuse it into a sum and leave no such error. */
C32_INLINE REAL F(rounded_product)(REAL x, REAL y)
{
#ifdef __CUDA_ARCH__
    return PICK(__fmul_rn, __dmul_rn)(x, y);
#else
    return x * y;
#endif
}

C32_INLINE bool F(is_safe_square)(REAL square)
{
    return (square >= C32_SMALL * C32_SMALL) & (square <= C32_LARGE * C32_LARGE);
}

/* x brought into [-most, most]. NaN stays. */
C32_INLINE REAL F(limit)(REAL x, REAL most)
{
    return F(abs_r)(x) > most ? F(copysign)(most, x) : x;
}

/* The mirror image in the line re = im. */
C32_INLINE COMPLEX F(swap)(COMPLEX z)
{
    return F(complex_rr)(z.im, z.re);
}

/* Each part as 1 if it is infinite and otherwise 0, with its sign. */
C32_INLINE COMPLEX F(direction)(COMPLEX z)
{
    return F(complex_rr)(F(copysign)(F(isinf_r)(z.re), z.re), F(copysign)(F(isinf_r)(z.im), z.im));
}

/* |re| + |im|: zero only for zero, and NaN if either part is. */
C32_INLINE REAL F(extent)(COMPLEX z)
{
    return F(abs_r)(z.re) + F(abs_r)(z.im);
}

/* The power of two that brings a finite z near the range from C32_SMALL to C32_LARGE. */
C32_INLINE REAL F(balancer)(COMPLEX z)
{
    REAL extent = F(extent)(z);
    return extent > C32_LARGE   ? C32_SMALL * C32_SMALL
           : extent < C32_SMALL ? C32_LARGE * C32_LARGE
                                : 1;
}

/* The device's exact division and square root test their operands and may call a subroutine. The
 * next four do not, and need operands well inside the normal range. These two are within 2 ulp. */

C32_INLINE REAL F(near_reciprocal)(REAL x)
{
#ifndef __CUDA_ARCH__
    return 1 / x;
#elif C32_PRECISION == 24
    asm("rcp.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
#else
    double guess;
    asm("rcp.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
    double error = F(fma)(-x, guess, 1);
    return F(fma)(guess, F(fma)(error, error, error), guess);
#endif
}

C32_INLINE REAL F(near_rsqrt)(REAL x)
{
#ifndef __CUDA_ARCH__
    return 1 / F(sqrt_r)(x);
#elif C32_PRECISION == 24
    asm("rsqrt.approx.ftz.f32 %0, %0;" : "+f"(x));
    return x;
#else
    double guess;
    asm("rsqrt.approx.ftz.f64 %0, %1;" : "=d"(guess) : "d"(x));
    double error = F(fma)(-x * guess, guess, 1);
    return F(fma)(guess * error, F(fma)(error, 0.375, 0.5), guess);
#endif
}

/* These two are almost always correctly rounded. x may be tiny or zero, and y is positive. */

C32_INLINE REAL F(near_quotient)(REAL x, REAL y)
{
#ifdef __CUDA_ARCH__
    REAL reciprocal = F(near_reciprocal)(y), guess = x * reciprocal;
    return F(fma)(-F(fma)(guess, y, -x), reciprocal, guess);
#else
    return x / y;
#endif
}

/* x may be zero, or negative to give NaN. */
C32_INLINE REAL F(near_sqrt)(REAL x)
{
#ifdef __CUDA_ARCH__
    REAL reciprocal = F(near_rsqrt)(x + C32_MIN_NORMAL), guess = x * reciprocal;
    return F(fma)(F(fma)(-guess, guess, x), K(0.5) * reciprocal, guess);
#else
    return F(sqrt_r)(x);
#endif
}

#endif
