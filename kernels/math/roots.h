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

/* For a z that is zero or balanced. */
C32_INLINE REAL F(plain_abs)(COMPLEX z)
{
    return F(near_sqrt)(F(abs2_c)(z));
}

/* 1 / sqrt of what F(balancer) gave, exactly. */
C32_INLINE REAL F(balancer_rsqrt)(REAL factor)
{
    return factor > 1 ? C32_SMALL : factor < 1 ? C32_LARGE : 1;
}

/* x * factor / divisor, where the factor is a balancer. Shrinking x first could lose it. */
C32_INLINE REAL F(balanced_quotient)(REAL x, REAL factor, REAL divisor)
{
    return x * (factor > 1 ? factor : 1) / divisor * (factor < 1 ? factor : 1);
}

C32_INLINE c32_flag F(needs_balance)(COMPLEX z)
{
    return !(F(is_safe_square)(F(abs2_c)(z)) | (F(extent)(z) == 0));
}

C32_INLINE REAL QUICK(abs_c)(COMPLEX z, c32_flag *rare)
{
    *rare |= F(needs_balance)(z);
    return F(plain_abs)(z);
}

C32_OUTLINE REAL F(abs_c_careful)(COMPLEX z)
{
    if (F(isinf_c)(z))
        return C32_INFINITY;
    REAL factor = F(balancer)(z);
    return F(plain_abs)(F(multiply_cr)(z, factor)) * F(square_r)(F(balancer_rsqrt)(factor));
}

C32_INLINE REAL QUICK(hypot_rr)(REAL x, REAL y, c32_flag *rare)
{
    return QUICK(abs_c)(F(complex_rr)(x, y), rare);
}

C32_INLINE REAL F(hypot_rr_careful)(REAL x, REAL y)
{
    return F(abs_c_careful)(F(complex_rr)(x, y));
}

C32_INLINE REAL F(sign_r)(REAL x)
{
    return x > 0 ? 1 : x < 0 ? -1 : F(abs_r)(x);
}

C32_INLINE COMPLEX QUICK(sign_c)(COMPLEX z, c32_flag *rare)
{
    REAL size = QUICK(abs_c)(z, rare) + C32_MIN_NORMAL;
    return F(complex_rr)(F(near_quotient)(z.re, size), F(near_quotient)(z.im, size));
}

/* As in NumPy, one infinite part gives its direction and two give NaN. */
C32_OUTLINE COMPLEX F(sign_c_careful)(COMPLEX z)
{
    if (F(isinf_r)(z.re) != F(isinf_r)(z.im))
        return F(direction)(z);
    REAL factor = F(balancer)(z), size = F(plain_abs)(F(multiply_cr)(z, factor));
    return F(complex_rr)(F(balanced_quotient)(z.re, factor, size),
                         F(balanced_quotient)(z.im, factor, size));
}

/* Both roots have a major part, from |re| + |z|, which cannot cancel, and a minor part, which is
 * a multiple of im. This puts them in their places. */
C32_INLINE COMPLEX F(place_root)(COMPLEX z, REAL major, REAL minor)
{
    return F(complex_rr)(z.re < 0 ? minor : major, F(copysign)(z.re < 0 ? major : minor, z.im));
}

C32_INLINE REAL F(major_root)(COMPLEX z)
{
    return F(near_sqrt)(K(0.5) * (F(abs_r)(z.re) + F(plain_abs)(z)));
}

C32_INLINE COMPLEX QUICK(sqrt_c)(COMPLEX z, c32_flag *rare)
{
    *rare |= F(needs_balance)(z);
    REAL major = F(major_root)(z), twice = F(fma)(2, major, C32_MIN_NORMAL);
    return F(place_root)(z, major, F(near_quotient)(F(abs_r)(z.im), twice));
}

C32_OUTLINE COMPLEX F(sqrt_c_careful)(COMPLEX z)
{
    if (F(isinf_r)(z.im))
        return F(complex_rr)(C32_INFINITY, z.im);
    if (F(isinf_r)(z.re))
        return F(place_root)(z, C32_INFINITY, 0 * F(abs_r)(z.im));
    REAL factor = F(balancer)(z);
    REAL major = F(major_root)(F(multiply_cr)(z, factor)) * F(balancer_rsqrt)(factor);
    return F(place_root)(z, major, F(near_quotient)(F(abs_r)(z.im), 2 * major));
}

C32_INLINE REAL QUICK(rsqrt_r)(REAL x, c32_flag *rare)
{
    *rare |= !F(is_safe_square)(x);
    return F(near_rsqrt)(x);
}

C32_OUTLINE REAL F(rsqrt_r_careful)(REAL x)
{
    return 1 / F(sqrt_r)(x);
}

/* For a balanced z that is not zero: the major part of 1 / sqrt(z), and im over the minor part. */
C32_INLINE COMPLEX F(rsqrt_parts)(COMPLEX z)
{
    F(pair)
    size = F(pair_sqrt)(F(pair_add)(F(exact_product)(z.re, z.re), F(exact_product)(z.im, z.im)));
    F(pair) root = F(pair_sqrt)(F(pair_half)(F(pair_add)(size, F(pair_of)(F(abs_r)(z.re), 0))));
    return F(complex_rr)(F(pair_value)(F(pair_divide)(root, size)),
                         2 * F(pair_value)(F(pair_multiply)(root, size)));
}

C32_INLINE COMPLEX QUICK(rsqrt_c)(COMPLEX z, c32_flag *rare)
{
    *rare |= !F(is_safe_square)(F(abs2_c)(z));
    COMPLEX parts = F(rsqrt_parts)(z);
    return F(place_root)(F(conj_c)(z), parts.re, F(near_quotient)(F(abs_r)(z.im), parts.im));
}

C32_OUTLINE COMPLEX F(rsqrt_c_careful)(COMPLEX z)
{
    if (F(isinf_c)(z))
        return F(place_root)(F(conj_c)(z), 0, 0);
    if (F(extent)(z) == 0)
        return F(complex_rr)(C32_INFINITY, C32_NAN);
    REAL factor = F(balancer)(z), root = 1 / F(balancer_rsqrt)(factor);
    COMPLEX parts = F(rsqrt_parts)(F(multiply_cr)(z, factor));
    REAL minor = F(balanced_quotient)(F(abs_r)(z.im), factor, parts.im);
    return F(place_root)(F(conj_c)(z), parts.re * root, minor * root);
}

C32_JOIN1(REAL, abs_c, COMPLEX)
C32_JOIN2(REAL, hypot_rr, REAL, REAL)
C32_JOIN1(COMPLEX, sign_c, COMPLEX)
C32_JOIN1(COMPLEX, sqrt_c, COMPLEX)
C32_JOIN1(REAL, rsqrt_r, REAL)
C32_JOIN1(COMPLEX, rsqrt_c, COMPLEX)

#endif
