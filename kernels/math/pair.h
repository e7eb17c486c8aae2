/* Double-word arithmetic: numbers held as the unevaluated sum of two, for the steps that need twice
 * the digits (Dekker, 1971). */
#if !defined(C32_PRECISION) && !defined(C32_MATH_PAIR_H)
#define C32_MATH_PAIR_H
#include "kernels/math/fast_path.h"

#define C32_TEMPLATE "kernels/math/pair.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

typedef struct F(pair) {
    REAL hi, lo;
} F(pair);

C32_INLINE F(pair) F(pair_of)(REAL hi, REAL lo)
{
    F(pair) pair = {hi, lo};
    return pair;
}

C32_INLINE REAL F(pair_value)(F(pair) x)
{
    return x.hi + x.lo;
}

C32_INLINE F(pair) F(exact_sum)(REAL x, REAL y)
{
    REAL sum = x + y, from_y = sum - x;
    return F(pair_of)(sum, (x - (sum - from_y)) + (y - from_y));
}

/* Fast two-sum: the same in half the operations. x must be a multiple of the ulp of y, as it is if
 * |x| >= |y|. */
C32_INLINE F(pair) F(ordered_sum)(REAL x, REAL y)
{
    REAL sum = x + y;
    return F(pair_of)(sum, (x - sum) + y);
}

C32_INLINE F(pair) F(exact_product)(REAL x, REAL y)
{
    REAL product = F(rounded_product)(x, y);
    return F(pair_of)(product, F(fma)(x, y, -product));
}

/* For operands of one sign. */
C32_INLINE F(pair) F(pair_add)(F(pair) x, F(pair) y)
{
    F(pair) sum = F(exact_sum)(x.hi, y.hi);
    return F(pair_of)(sum.hi, sum.lo + (x.lo + y.lo));
}

C32_INLINE F(pair) F(pair_half)(F(pair) x)
{
    return F(pair_of)(K(0.5) * x.hi, K(0.5) * x.lo);
}

C32_INLINE F(pair) F(pair_multiply)(F(pair) x, F(pair) y)
{
    F(pair) product = F(exact_product)(x.hi, y.hi);
    return F(pair_of)(product.hi, F(fma)(x.hi, y.lo, F(fma)(x.lo, y.hi, product.lo)));
}

C32_INLINE F(pair) F(pair_divide)(F(pair) x, F(pair) y)
{
    REAL reciprocal = F(approx_reciprocal)(y.hi), guess = F(rounded_product)(x.hi, reciprocal);
    REAL rest = F(fma)(-guess, y.lo, F(fma)(-guess, y.hi, x.hi) + x.lo);
    return F(pair_of)(guess, rest * reciprocal);
}

C32_INLINE F(pair) F(pair_sqrt)(F(pair) x)
{
    REAL reciprocal = F(approx_rsqrt)(x.hi), guess = F(rounded_product)(x.hi, reciprocal);
    return F(pair_of)(guess, (F(fma)(-guess, guess, x.hi) + x.lo) * (K(0.5) * reciprocal));
}

/* x times a constant that has more digits than REAL. */
C32_INLINE REAL F(times_pair)(REAL x, F(pair) factor)
{
    return F(fma)(x, factor.hi, x * factor.lo);
}

#endif
