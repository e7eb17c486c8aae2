/* Argument reduction and series for logarithms, shared by all bases so that each rounds only
 * once. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_LOG_PARTS_H)
#define C32_MATH_LOG_PARTS_H
#include "kernels/math/angle.h"
#include "kernels/math/arithmetic.h"
#include "kernels/math/pair.h"
#include "kernels/math/scaling.h"

#define C32_TEMPLATE "kernels/math/log_parts.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

/* The number (1 + fraction + tail) * 2^exponent, where 1 + fraction is about sqrt(1/2) to sqrt(2),
 * and tail is of the size of a rounding error. */
typedef struct F(log_parts) {
    REAL exponent, fraction, tail;
    REAL unit; /* 2^-exponent, unless that is out of range */
} F(log_parts);

/* For a positive normal x. */
C32_INLINE F(log_parts) F(log_split)(REAL x)
{
    const int digits = C32_PRECISION - 1;
    BITS field = (F(bits)(x) + (F(bits)(1) - F(bits)(K(0.70710678118654752)))) >> digits;
    int exponent = (int)field - C32_EXPONENT_BIAS;
    REAL mantissa = F(from_bits)(F(bits)(x) - ((BITS)exponent << digits));
    F(log_parts) parts = {(REAL)exponent, mantissa - 1, K(-0.0), F(power_of_two)(-exponent)};
    return parts;
}

/* Adds a rounding error of the number, and loses none of it: near 1 it may be all there is. */
C32_INLINE F(log_parts) F(log_add)(F(log_parts) parts, REAL error)
{
    REAL fraction = F(fma)(error, parts.unit, parts.fraction);
    parts.tail += F(fma)(error, parts.unit, parts.fraction - fraction);
    parts.fraction = fraction;
    return parts;
}

/* The parts of 1 + x. */
C32_INLINE F(log_parts) F(log_split_1p)(REAL x)
{
    F(pair) sum = F(exact_sum)(1, x);
    return F(log_add)(F(log_split)(sum.hi), sum.lo);
}

/* The parts of |z|^2, for a well-scaled z. No digit is dropped, since near the unit circle the
 * logarithm cancels. */
C32_INLINE F(log_parts) F(log_split_norm)(COMPLEX z)
{
    COMPLEX folded = F(first_octant)(z);
    F(pair)
    large = F(exact_product)(folded.re, folded.re), small = F(exact_product)(folded.im, folded.im);
    F(pair) sum = F(ordered_sum)(large.hi, small.hi);
    F(log_parts) parts = F(log_add)(F(log_add)(F(log_split)(sum.hi), sum.lo), large.lo);
    return F(log_add)(parts, small.lo);
}

/* The same for any finite z but zero. */
C32_INLINE F(log_parts) F(log_split_any_norm)(COMPLEX z)
{
    REAL factor = F(rescale_factor)(z);
    F(log_parts) parts = F(log_split_norm)(F(multiply_cr)(z, factor));
    parts.exponent += factor > 1 ? -PICK(200, 1600) : factor < 1 ? PICK(200, 1600) : 0;
    return parts;
}

/* (2 atanh s - 2s) / s^3, from s^2, for |s| up to 0.1716. */
C32_INLINE REAL F(log_series)(REAL x)
{
#if C32_PRECISION == 24
    const float terms[] = {0.66666776f, 0.39977553f, 0.29872137f};
#else
    const double terms[] = {0.6666666666666735,  0.39999999999408586, 0.285714287439699,
                            0.22222198391019005, 0.18183574708920924, 0.15313763494716248,
                            0.14799021272339424};
#endif
    return C32_POLYNOMIAL(x, terms);
}

/* log(1 + f + tail) - f. With s = f / (2 + f), log(1 + f) = 2 atanh s, and 2s = f - f^2/2 + s
 * f^2/2, so the error in s reaches only the third-order term. */
C32_INLINE REAL F(log_remainder)(F(log_parts) parts)
{
    REAL f = parts.fraction, half_square = K(0.5) * f * f;
    REAL s = f * F(approx_reciprocal)(2 + f), square = s * s;
    REAL second_order = F(fma)(-f, parts.tail, parts.tail) - half_square;
    return F(fma)(s, F(fma)(square, F(log_series)(square), half_square), second_order);
}

C32_INLINE REAL F(log_natural)(F(log_parts) parts)
{
    REAL low = F(fma)(parts.exponent, PICK(-1.9046542e-09f, 2.3190468138462996e-17),
                      F(log_remainder)(parts));
    return F(fma)(parts.exponent, K(C32_LN2), parts.fraction + low);
}

/* The logarithm to the base in which those of 2 and e are as given. */
C32_INLINE REAL F(log_in_base)(F(log_parts) parts, F(pair) of_2, F(pair) of_e)
{
    REAL low = F(fma)(F(log_remainder)(parts), of_e.hi,
                      F(fma)(parts.fraction, of_e.lo, parts.exponent * of_2.lo));
    return F(fma)(parts.exponent, of_2.hi, F(fma)(parts.fraction, of_e.hi, low));
}

#endif
