/* Magnitudes and square roots. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_ROOTS_H)
#define C32_MATH_ROOTS_H
#include "kernels/math/arithmetic.h"
#include "kernels/math/pair.h"

C32_INLINE c32_int c32_abs_i(c32_int x)
{
    return x < 0 ? c32_negative_i(x) : x;
}

C32_INLINE c32_int c32_sign_i(c32_int x)
{
    return (x > 0) - (x < 0);
}

#define C32_TEMPLATE "kernels/math/roots.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

/* In single precision, the steps of a GPU's own root without its branch. */
C32_INLINE REAL C32_FAST(sqrt_r)(REAL x, c32_flag *needs_slow)
{
    *needs_slow |= PICK(!(F(is_safe_square)(F(abs_r)(x)) | (x == 0)), 0);
    return PICK(F(approx_sqrt)(x), F(sqrt_r)(x));
}

/* For a z that is zero or well scaled. */
C32_INLINE REAL F(unscaled_abs)(COMPLEX z)
{
    return F(approx_sqrt)(F(abs2_c)(z));
}

/* The exact 1 / sqrt of a result of F(rescale_factor). */
C32_INLINE REAL F(rescale_factor_rsqrt)(REAL factor)
{
    return factor > 1 ? C32_SMALL : factor < 1 ? C32_LARGE : 1;
}

/* x * factor / divisor, where the factor is from F(rescale_factor). The order of the two steps is
 * chosen so that x does not underflow first. */
C32_INLINE REAL F(rescaled_quotient)(REAL x, REAL factor, REAL divisor)
{
    return x * (factor > 1 ? factor : 1) / divisor * (factor < 1 ? factor : 1);
}

C32_INLINE c32_flag F(needs_balance)(COMPLEX z)
{
    return !(F(is_safe_square)(F(abs2_c)(z)) | (F(norm1)(z) == 0));
}

C32_INLINE REAL C32_FAST(abs_c)(COMPLEX z, c32_flag *needs_slow)
{
    *needs_slow |= F(needs_balance)(z);
    return F(unscaled_abs)(z);
}

C32_OUTLINE REAL F(abs_c_slow)(COMPLEX z)
{
    if (F(isinf_c)(z))
        return C32_INFINITY;
    REAL factor = F(rescale_factor)(z);
    return F(unscaled_abs)(F(multiply_cr)(z, factor)) *
           F(square_r)(F(rescale_factor_rsqrt)(factor));
}

C32_INLINE REAL C32_FAST(hypot_rr)(REAL x, REAL y, c32_flag *needs_slow)
{
    return C32_FAST(abs_c)(F(complex_rr)(x, y), needs_slow);
}

C32_INLINE REAL F(hypot_rr_slow)(REAL x, REAL y)
{
    return F(abs_c_slow)(F(complex_rr)(x, y));
}

C32_INLINE REAL F(sign_r)(REAL x)
{
    REAL size = F(abs_r)(x);
    return size > 0 ? F(copysign)(1, x) : size;
}

C32_INLINE COMPLEX C32_FAST(sign_c)(COMPLEX z, c32_flag *needs_slow)
{
    REAL size = C32_FAST(abs_c)(z, needs_slow) + C32_MIN_NORMAL;
    return F(complex_rr)(F(approx_quotient)(z.re, size), F(approx_quotient)(z.im, size));
}

/* As in NumPy, one infinite part gives its direction and two give NaN. */
C32_OUTLINE COMPLEX F(sign_c_slow)(COMPLEX z)
{
    if (F(isinf_r)(z.re) != F(isinf_r)(z.im))
        return F(direction)(z);
    REAL factor = F(rescale_factor)(z), size = F(unscaled_abs)(F(multiply_cr)(z, factor));
    return F(complex_rr)(F(rescaled_quotient)(z.re, factor, size),
                         F(rescaled_quotient)(z.im, factor, size));
}

/* sqrt and rsqrt each have a major part, from |re| + |z|, which cannot cancel, and a minor part,
 * which is a multiple of im. This assigns them to the real and the imaginary part. */
C32_INLINE COMPLEX F(place_root)(COMPLEX z, REAL major, REAL minor)
{
    return F(complex_rr)(z.re < 0 ? minor : major, F(copysign)(z.re < 0 ? major : minor, z.im));
}

C32_INLINE REAL F(major_root)(COMPLEX z)
{
    return F(approx_sqrt)(K(0.5) * (F(abs_r)(z.re) + F(unscaled_abs)(z)));
}

C32_INLINE COMPLEX C32_FAST(sqrt_c)(COMPLEX z, c32_flag *needs_slow)
{
    *needs_slow |= F(needs_balance)(z);
    REAL major = F(major_root)(z), twice = F(fma)(2, major, C32_MIN_NORMAL);
    return F(place_root)(z, major, F(approx_quotient)(F(abs_r)(z.im), twice));
}

C32_OUTLINE COMPLEX F(sqrt_c_slow)(COMPLEX z)
{
    if (F(isinf_r)(z.im))
        return F(complex_rr)(C32_INFINITY, z.im);
    if (F(isinf_r)(z.re))
        return F(place_root)(z, C32_INFINITY, 0 * F(abs_r)(z.im));
    REAL factor = F(rescale_factor)(z);
    REAL major = F(major_root)(F(multiply_cr)(z, factor)) * F(rescale_factor_rsqrt)(factor);
    return F(place_root)(z, major, F(approx_quotient)(F(abs_r)(z.im), 2 * major));
}

C32_INLINE REAL C32_FAST(rsqrt_r)(REAL x, c32_flag *needs_slow)
{
    *needs_slow |= !F(is_safe_square)(x);
    return F(approx_rsqrt)(x);
}

C32_OUTLINE REAL F(rsqrt_r_slow)(REAL x)
{
    return 1 / F(sqrt_r)(x);
}

/* For a well-scaled z that is not zero: the major part of 1 / sqrt(z), and im over the minor
 * part. */
C32_INLINE COMPLEX F(rsqrt_parts)(COMPLEX z)
{
    F(pair)
    size = F(pair_sqrt)(F(pair_add)(F(exact_product)(z.re, z.re), F(exact_product)(z.im, z.im)));
    F(pair) root = F(pair_sqrt)(F(pair_half)(F(pair_add)(size, F(pair_of)(F(abs_r)(z.re), 0))));
    return F(complex_rr)(F(pair_value)(F(pair_divide)(root, size)),
                         2 * F(pair_value)(F(pair_multiply)(root, size)));
}

C32_INLINE COMPLEX C32_FAST(rsqrt_c)(COMPLEX z, c32_flag *needs_slow)
{
    *needs_slow |= !F(is_safe_square)(F(abs2_c)(z));
    COMPLEX parts = F(rsqrt_parts)(z);
    return F(place_root)(F(conj_c)(z), parts.re, F(approx_quotient)(F(abs_r)(z.im), parts.im));
}

C32_OUTLINE COMPLEX F(rsqrt_c_slow)(COMPLEX z)
{
    if (F(isinf_c)(z))
        return F(place_root)(F(conj_c)(z), 0, 0);
    if (F(norm1)(z) == 0)
        return F(complex_rr)(C32_INFINITY, C32_NAN);
    REAL factor = F(rescale_factor)(z), root = 1 / F(rescale_factor_rsqrt)(factor);
    COMPLEX parts = F(rsqrt_parts)(F(multiply_cr)(z, factor));
    REAL minor = F(rescaled_quotient)(F(abs_r)(z.im), factor, parts.im);
    return F(place_root)(F(conj_c)(z), parts.re * root, minor * root);
}

C32_WITH_FALLBACK1(REAL, abs_c, COMPLEX)
C32_WITH_FALLBACK2(REAL, hypot_rr, REAL, REAL)
C32_WITH_FALLBACK1(COMPLEX, sign_c, COMPLEX)
C32_WITH_FALLBACK1(COMPLEX, sqrt_c, COMPLEX)
C32_WITH_FALLBACK1(REAL, rsqrt_r, REAL)
C32_WITH_FALLBACK1(COMPLEX, rsqrt_c, COMPLEX)

/* One Newton step removes the error of the C library's root, which differs between libraries. */
C32_INLINE REAL F(cbrt_r)(REAL x)
{
    REAL root = C32_LIBM(cbrt)(x);
    return x != 0 && F(isfinite_r)(x) ? root - (root - x / (root * root)) / 3 : root;
}

#endif
