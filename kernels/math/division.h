/* Quotients. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_DIVISION_H)
#define C32_MATH_DIVISION_H
#include "kernels/math/arithmetic.h"
#include "kernels/math/fast_path.h"
#include "kernels/math/scaling.h"

#define C32_TEMPLATE "kernels/math/division.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

C32_INLINE REAL F(divide_rr)(REAL x, REAL y)
{
    return x / y;
}

/* The steps of a GPU's own division, without its branch. */
C32_INLINE REAL C32_FAST(divide_rr)(REAL x, REAL y, c32_flag *needs_slow)
{
    REAL size = F(abs_r)(y), top = x * F(copysign)(1, y), rough = F(approx_reciprocal)(size);
    REAL reciprocal = F(fma)(rough, F(fma)(-size, rough, 1), rough), guess = top * reciprocal;
    *needs_slow |= !(F(is_safe_square)(y * y) & (F(is_safe_square)(x * x) | (x == 0)));
    return F(fma)(-F(fma)(guess, size, -top), reciprocal, guess);
}

C32_INLINE REAL F(reciprocal_r)(REAL x)
{
    return 1 / x;
}

C32_INLINE COMPLEX F(divide_cr)(COMPLEX x, REAL y)
{
    return F(complex_rr)(x.re / y, x.im / y);
}

C32_INLINE COMPLEX C32_FAST(divide_cr)(COMPLEX x, REAL y, c32_flag *needs_slow)
{
    return F(complex_rr)(C32_FAST(divide_rr)(x.re, y, needs_slow),
                         C32_FAST(divide_rr)(x.im, y, needs_slow));
}

/* The number (value - excess) * 2^exponent. Only the slow path has an exponent. */
typedef struct F(term) {
    REAL value, excess;
    int exponent;
} F(term);

/* a*b + c*d, with the rounding error of c*d, which may be all that is left if they cancel. */
C32_INLINE F(term) F(dot)(REAL a, REAL b, REAL c, REAL d)
{
    REAL product = c * d;
    F(term) sum = {F(fma)(a, b, product), F(fma)(-c, d, product), 0};
    return sum;
}

/* x / y, their exponents aside, for a positive y. It is exactly 1 if they are the same. */
C32_INLINE REAL F(ratio)(F(term) x, F(term) y)
{
    REAL reciprocal = F(approx_reciprocal)(y.value), guess = (x.value - x.excess) * reciprocal;
    REAL excess = F(fma)(-guess, y.excess, F(fma)(guess, y.value, -x.value) + x.excess);
    /* Negating `excess` instead lets gcc fold that into its fma, and lose the sign of a zero. */
    return F(fma)(excess, -reciprocal, guess);
}

/* Gives x / y from the parts of x * conj(y). `norm1` is |re| + |im| of x. */
C32_INLINE COMPLEX F(over_norm)(F(term) re, F(term) im, REAL norm1, COMPLEX y, c32_flag *needs_slow)
{
    F(term) norm = F(dot)(y.re, y.re, y.im, y.im);
    bool safe = ((norm1 >= C32_SMALL) | (norm1 == 0)) & (norm1 <= C32_LARGE);
    *needs_slow |= !(safe & F(is_safe_square)(norm.value));
    return F(complex_rr)(F(ratio)(re, norm), F(ratio)(im, norm));
}

C32_INLINE COMPLEX C32_FAST(divide_cc)(COMPLEX x, COMPLEX y, c32_flag *needs_slow)
{
    return F(over_norm)(F(dot)(x.re, y.re, x.im, y.im), F(dot)(x.im, y.re, -x.re, y.im),
                        F(norm1)(x), y, needs_slow);
}

/* x with a value from 1 to 2. Zero gets an exponent so low that it loses to any other term. */
C32_OUTLINE F(term) F(normalise)(REAL x)
{
    int exponent = F(ilogb)(x);
    F(term) term = {F(scale)(x, -exponent), 0, x == 0 ? -8192 : exponent};
    return term;
}

C32_OUTLINE F(term) F(wide_dot)(REAL a, REAL b, REAL c, REAL d)
{
    F(term) ta = F(normalise)(a), tb = F(normalise)(b), tc = F(normalise)(c), td = F(normalise)(d);
    int first = ta.exponent + tb.exponent, second = tc.exponent + td.exponent;
    int top = first > second ? first : second;
    F(term)
    sum = F(dot)(ta.value * F(power_of_two)(F(clamp_exponent)(first - top)), tb.value,
                 tc.value * F(power_of_two)(F(clamp_exponent)(second - top)), td.value);
    sum.exponent = top;
    return sum;
}

C32_OUTLINE REAL F(wide_ratio)(F(term) x, F(term) y)
{
    return F(scale)(F(ratio)(x, y), x.exponent - y.exponent);
}

/* Every product keeps its own exponent, since scaling x and y as wholes would lose a part that is
 * far smaller than the other. Infinities and zeros follow C17 G.5.1. */
C32_OUTLINE COMPLEX F(divide_cc_slow)(COMPLEX x, COMPLEX y)
{
    if (F(norm1)(y) == 0)
        return F(multiply_cr)(x, F(copysign)(C32_INFINITY, y.re));
    if (F(isinf_c)(x) && F(isfinite_c)(y))
        return F(multiply_cr)(F(multiply_cc)(F(direction)(x), F(conj_c)(y)), C32_INFINITY);
    if (F(isinf_c)(y) && F(isfinite_c)(x)) {
        COMPLEX signs = F(multiply_cc)(x, F(conj_c)(F(direction)(y)));
        return F(complex_rr)(F(copysign)(0, signs.re), F(copysign)(0, signs.im));
    }
    F(term) norm = F(wide_dot)(y.re, y.re, y.im, y.im);
    return F(complex_rr)(F(wide_ratio)(F(wide_dot)(x.re, y.re, x.im, y.im), norm),
                         F(wide_ratio)(F(wide_dot)(x.im, y.re, -x.re, y.im), norm));
}

C32_INLINE COMPLEX C32_FAST(divide_rc)(REAL x, COMPLEX y, c32_flag *needs_slow)
{
    F(term) re = {x * y.re, 0, 0}, im = {x * -y.im, 0, 0};
    return F(over_norm)(re, im, F(abs_r)(x), y, needs_slow);
}

/* The signs are those of x * conj(y), which the zero given to x could change. */
C32_INLINE COMPLEX F(divide_rc_slow)(REAL x, COMPLEX y)
{
    COMPLEX size = F(divide_cc_slow)(F(complex_rr)(x, 0), y);
    COMPLEX signs = F(multiply_rc)(F(copysign)(1, x), F(conj_c)(y));
    return F(complex_rr)(F(copysign)(size.re, signs.re), F(copysign)(size.im, signs.im));
}

C32_INLINE COMPLEX C32_FAST(reciprocal_c)(COMPLEX z, c32_flag *needs_slow)
{
    return C32_FAST(divide_rc)(1, z, needs_slow);
}

C32_INLINE COMPLEX F(reciprocal_c_slow)(COMPLEX z)
{
    return F(divide_rc_slow)(1, z);
}

C32_WITH_FALLBACK2(COMPLEX, divide_cc, COMPLEX, COMPLEX)
C32_WITH_FALLBACK2(COMPLEX, divide_rc, REAL, COMPLEX)
C32_WITH_FALLBACK1(COMPLEX, reciprocal_c, COMPLEX)

#endif
