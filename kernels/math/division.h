/* Quotients. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_DIVISION_H)
#define C32_MATH_DIVISION_H
#include "kernels/math/arithmetic.h"
#include "kernels/math/quick.h"
#include "kernels/math/scaling.h"

#define C32_TEMPLATE "kernels/math/division.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

C32_INLINE REAL F(divide_rr)(REAL x, REAL y)
{
    return x / y;
}

C32_INLINE REAL F(reciprocal_r)(REAL x)
{
    return 1 / x;
}

C32_INLINE COMPLEX F(divide_cr)(COMPLEX x, REAL y)
{
    return F(complex_rr)(x.re / y, x.im / y);
}

/* a*b + c*d, accurate even where it cancels (Kahan), so that z / z is exactly 1. */
C32_INLINE REAL F(dot)(REAL a, REAL b, REAL c, REAL d)
{
    REAL product = c * d;
    return F(fma)(a, b, product) - F(fma)(-c, d, product);
}

/* Gives x / y from x * conj(y). `extent` is that of x. */
C32_INLINE COMPLEX F(over_norm)(COMPLEX product, REAL extent, COMPLEX y, c32_flag *rare)
{
    REAL norm = F(abs2_c)(y);
    bool safe = ((extent >= C32_SMALL) | (extent == 0)) & (extent <= C32_LARGE);
    *rare |= !(safe & F(is_safe_square)(norm));
    return F(complex_rr)(F(near_quotient)(product.re, norm), F(near_quotient)(product.im, norm));
}

C32_INLINE COMPLEX QUICK(divide_cc)(COMPLEX x, COMPLEX y, c32_flag *rare)
{
    COMPLEX product = {F(dot)(x.re, y.re, x.im, y.im), F(dot)(x.im, y.re, -x.re, y.im)};
    return F(over_norm)(product, F(extent)(x), y, rare);
}

/* fraction * 2^exponent, with an exponent of any size. */
typedef struct F(wide) {
    REAL fraction;
    int exponent;
} F(wide);

/* Zero gets an exponent so low that it loses to any other term. */
C32_OUTLINE F(wide) F(widen)(REAL x)
{
    int exponent = F(ilogb)(x);
    F(wide) wide = {F(scale)(x, -exponent), x == 0 ? -8192 : exponent};
    return wide;
}

C32_OUTLINE F(wide) F(wide_dot)(REAL a, REAL b, REAL c, REAL d)
{
    F(wide) wa = F(widen)(a), wb = F(widen)(b), wc = F(widen)(c), wd = F(widen)(d);
    int first = wa.exponent + wb.exponent, second = wc.exponent + wd.exponent;
    int top = first > second ? first : second;
    F(wide)
    sum = {F(dot)(F(scale)(wa.fraction, first - top), wb.fraction,
                  F(scale)(wc.fraction, second - top), wd.fraction),
           top};
    return sum;
}

/* Every product keeps its own exponent, since scaling x and y as wholes would lose a part that is
 * far smaller than the other. Infinities and zeros follow C17 G.5.1. */
C32_OUTLINE COMPLEX F(divide_cc_careful)(COMPLEX x, COMPLEX y)
{
    if (F(extent)(y) == 0)
        return F(multiply_cr)(x, F(copysign)(C32_INFINITY, y.re));
    if (F(isinf_c)(x) && F(isfinite_c)(y))
        return F(multiply_cr)(F(multiply_cc)(F(direction)(x), F(conj_c)(y)), C32_INFINITY);
    if (F(isinf_c)(y) && F(isfinite_c)(x)) {
        COMPLEX signs = F(multiply_cc)(x, F(conj_c)(F(direction)(y)));
        return F(complex_rr)(F(copysign)(0, signs.re), F(copysign)(0, signs.im));
    }
    F(wide) norm = F(wide_dot)(y.re, y.re, y.im, y.im);
    F(wide) re = F(wide_dot)(x.re, y.re, x.im, y.im), im = F(wide_dot)(x.im, y.re, -x.re, y.im);
    return F(complex_rr)(
        F(scale)(F(near_quotient)(re.fraction, norm.fraction), re.exponent - norm.exponent),
        F(scale)(F(near_quotient)(im.fraction, norm.fraction), im.exponent - norm.exponent));
}

C32_INLINE COMPLEX QUICK(divide_rc)(REAL x, COMPLEX y, c32_flag *rare)
{
    return F(over_norm)(F(multiply_rc)(x, F(conj_c)(y)), F(abs_r)(x), y, rare);
}

/* The signs are those of x * conj(y), which the zero given to x could change. */
C32_INLINE COMPLEX F(divide_rc_careful)(REAL x, COMPLEX y)
{
    COMPLEX size = F(divide_cc_careful)(F(complex_rr)(x, 0), y);
    COMPLEX signs = F(multiply_rc)(F(copysign)(1, x), F(conj_c)(y));
    return F(complex_rr)(F(copysign)(size.re, signs.re), F(copysign)(size.im, signs.im));
}

C32_INLINE COMPLEX QUICK(reciprocal_c)(COMPLEX z, c32_flag *rare)
{
    return QUICK(divide_rc)(1, z, rare);
}

C32_INLINE COMPLEX F(reciprocal_c_careful)(COMPLEX z)
{
    return F(divide_rc_careful)(1, z);
}

C32_JOIN2(COMPLEX, divide_cc, COMPLEX, COMPLEX)
C32_JOIN2(COMPLEX, divide_rc, REAL, COMPLEX)
C32_JOIN1(COMPLEX, reciprocal_c, COMPLEX)

#endif
