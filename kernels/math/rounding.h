/* Whole numbers, and division that gives them. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_ROUNDING_H)
#define C32_MATH_ROUNDING_H
#include "kernels/math/arithmetic.h"
#include "kernels/math/fast_path.h"

C32_INLINE c32_int c32_floor_i(c32_int x)
{
    return x;
}

C32_INLINE c32_int c32_ceil_i(c32_int x)
{
    return x;
}

C32_INLINE c32_int c32_round_i(c32_int x)
{
    return x;
}

/* Dividing by zero gives 0, and the one quotient that overflows wraps. */
C32_INLINE c32_int c32_floor_divide_ii(c32_int x, c32_int y)
{
    if (y == 0 || y == -1)
        return c32_multiply_ii(x, y);
    return x / y - (x % y != 0 && (x < 0) != (y < 0));
}

C32_INLINE c32_int c32_remainder_ii(c32_int x, c32_int y)
{
    if (y == 0 || y == -1)
        return 0;
    c32_int rest = x % y;
    return rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest;
}

C32_INLINE c32_int c32_trunc_i(c32_int x)
{
    return x;
}

C32_INLINE c32_int c32_fmod_ii(c32_int x, c32_int y)
{
    return y == 0 || y == -1 ? 0 : x % y;
}

/* Euclid's algorithm, on the operands' bits taken as unsigned. */
C32_INLINE c32_int c32_unsigned_gcd_ii(c32_int x, c32_int y)
{
    unsigned long long a = (unsigned long long)x, b = (unsigned long long)y;
    while (b != 0) {
        unsigned long long rest = a % b;
        a = b;
        b = rest;
    }
    return (c32_int)a;
}

#define C32_TEMPLATE "kernels/math/rounding.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

C32_INLINE REAL F(floor_r)(REAL x)
{
    return C32_LIBM(floor)(x);
}

C32_INLINE REAL F(ceil_r)(REAL x)
{
    return C32_LIBM(ceil)(x);
}

C32_INLINE REAL F(round_r)(REAL x)
{
    return C32_LIBM(rint)(x);
}

/* An estimate of x / y, rounded to the nearest. That is the exact quotient rounded down, or one
 * more. */
C32_INLINE REAL F(near_quotient)(REAL x, REAL y, c32_flag *needs_slow)
{
    REAL whole = F(fma)(x, F(approx_reciprocal)(y), C32_ROUNDER) - C32_ROUNDER;
    *needs_slow |= !((F(abs_r)(whole) < K(0.0625) / C32_EPSILON) & (F(abs_r)(y) <= C32_LARGE));
    return whole;
}

C32_INLINE bool F(exceeds_quotient)(REAL whole, REAL x, REAL y)
{
    return F(fma)(-whole, F(abs_r)(y), x * F(copysign)(1, y)) < 0;
}

C32_INLINE REAL C32_FAST(floor_divide_rr)(REAL x, REAL y, c32_flag *needs_slow)
{
    REAL whole = F(near_quotient)(x, y, needs_slow);
    return F(copysign)(F(exceeds_quotient)(whole, x, y) ? whole - 1 : whole, x * F(copysign)(1, y));
}

C32_INLINE REAL C32_FAST(remainder_rr)(REAL x, REAL y, c32_flag *needs_slow)
{
    REAL whole = F(near_quotient)(x, y, needs_slow);
    REAL rest = F(fma)(-whole, y, x), more = F(fma)(1 - whole, y, x);
    return F(copysign)(F(exceeds_quotient)(whole, x, y) ? more : rest, y);
}

C32_OUTLINE REAL F(remainder_rr_slow)(REAL x, REAL y)
{
    REAL rest = C32_LIBM(fmod)(x, y);
    return F(copysign)(rest != 0 && (rest < 0) != (y < 0) ? rest + y : rest, y);
}

C32_OUTLINE REAL F(floor_divide_rr_slow)(REAL x, REAL y)
{
    if (y == 0)
        return x / y;
    REAL rest = C32_LIBM(fmod)(x, y), whole = F(round_r)((x - rest) / y);
    if (rest != 0 && (rest < 0) != (y < 0))
        whole -= 1;
    return whole == 0 ? F(copysign)(0, x / y) : whole;
}

C32_WITH_FALLBACK2(REAL, floor_divide_rr, REAL, REAL)
C32_WITH_FALLBACK2(REAL, remainder_rr, REAL, REAL)

C32_INLINE REAL F(rint_r)(REAL x)
{
    return F(round_r)(x);
}

C32_INLINE COMPLEX F(rint_c)(COMPLEX x)
{
    return F(complex_rr)(F(round_r)(x.re), F(round_r)(x.im));
}

C32_INLINE REAL F(trunc_r)(REAL x)
{
    return C32_LIBM(trunc)(x);
}

C32_INLINE REAL F(fmod_rr)(REAL x, REAL y)
{
    return C32_LIBM(fmod)(x, y);
}

#endif
