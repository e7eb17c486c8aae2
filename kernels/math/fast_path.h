/* Building blocks for functions that have a fast path and a slow path.
 *
 * Such a function comes in three forms: NAME_fast, which is branch-free (see c32_flag); NAME_slow,
 * for the arguments that the fast path flags; and NAME, which tries one and falls back on the
 * other.
 *
 * Polynomials are near-minimax fits, lowest term first, and err by less than a tenth of an ulp of
 * the function that they serve. kernels/fit_polynomials.py derives and checks them. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_FAST_PATH_H)
#define C32_MATH_FAST_PATH_H
#include "kernels/math/machine.h"

#define C32_WITH_FALLBACK1(Result, name, X)                                                        \
    C32_INLINE Result F(name)(X x)                                                                 \
    {                                                                                              \
        c32_flag needs_slow = 0;                                                                   \
        Result result = C32_FAST(name)(x, &needs_slow);                                            \
        return __builtin_expect(needs_slow, 0) ? F(name##_slow)(x) : result;                       \
    }
#define C32_WITH_FALLBACK2(Result, name, X, Y)                                                     \
    C32_INLINE Result F(name)(X x, Y y)                                                            \
    {                                                                                              \
        c32_flag needs_slow = 0;                                                                   \
        Result result = C32_FAST(name)(x, y, &needs_slow);                                         \
        return __builtin_expect(needs_slow, 0) ? F(name##_slow)(x, y) : result;                    \
    }

/* Defines all three forms of a complex function from those of another: `result` is an expression of
 * w = other(operand), and `operand` one of z. */
#define C32_DERIVE(name, other, operand, result)                                                   \
    C32_INLINE COMPLEX C32_FAST(name)(COMPLEX z, c32_flag * needs_slow)                            \
    {                                                                                              \
        COMPLEX w = C32_FAST(other)(operand, needs_slow);                                          \
        return result;                                                                             \
    }                                                                                              \
    C32_INLINE COMPLEX F(name##_slow)(COMPLEX z)                                                   \
    {                                                                                              \
        COMPLEX w = F(other##_slow)(operand);                                                      \
        return result;                                                                             \
    }                                                                                              \
    C32_WITH_FALLBACK1(COMPLEX, name, COMPLEX)

#define C32_POLYNOMIAL(x, terms) F(horner)(x, terms, sizeof(terms) / sizeof(REAL))

/* Between these, a number can be squared, and the rounding error of that is still normal. */
#define C32_SMALL PICK(0x1p-50f, 0x1p-400)
#define C32_LARGE PICK(0x1p50f, 0x1p400)

/* Adding this rounds to a whole number, and leaves that number in the low bits of the sum. */
#define C32_ROUNDER PICK(0x1.8p23f, 0x1.8p52)

#define C32_TEMPLATE "kernels/math/fast_path.h"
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

/* A product that is never fused into an fma, for callers that correct its rounding error later.
 * Users' kernels are compiled with contraction, which would make that correction wrong. */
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
C32_INLINE REAL F(clamp_abs)(REAL x, REAL most)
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
C32_INLINE REAL F(norm1)(COMPLEX z)
{
    return F(abs_r)(z.re) + F(abs_r)(z.im);
}

/* The power of two that scales a finite z to about the range from C32_SMALL to C32_LARGE. A z in
 * that range is called well scaled. */
C32_INLINE REAL F(rescale_factor)(COMPLEX z)
{
    REAL norm1 = F(norm1)(z);
    return norm1 > C32_LARGE   ? C32_SMALL * C32_SMALL
           : norm1 < C32_SMALL ? C32_LARGE * C32_LARGE
                               : 1;
}

/* The device's exact division and square root test their operands and may call a subroutine. The
 * next four do not, and need operands well inside the normal range. These two are within 2 ulp. */

C32_INLINE REAL F(approx_reciprocal)(REAL x)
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

C32_INLINE REAL F(approx_rsqrt)(REAL x)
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

C32_INLINE REAL F(approx_quotient)(REAL x, REAL y)
{
#ifdef __CUDA_ARCH__
    REAL reciprocal = F(approx_reciprocal)(y), guess = x * reciprocal;
    return F(fma)(-F(fma)(guess, y, -x), reciprocal, guess);
#else
    return x / y;
#endif
}

/* x may be zero, or negative to give NaN. */
C32_INLINE REAL F(approx_sqrt)(REAL x)
{
#ifdef __CUDA_ARCH__
    REAL reciprocal = F(approx_rsqrt)(x + C32_MIN_NORMAL), guess = x * reciprocal;
    return F(fma)(F(fma)(-guess, guess, x), K(0.5) * reciprocal, guess);
#else
    return F(sqrt_r)(x);
#endif
}

#endif
