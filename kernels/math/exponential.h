/* Exponentials. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_EXPONENTIAL_H)
#define C32_MATH_EXPONENTIAL_H
#include "kernels/math/circular.h"
#include "kernels/math/scaling.h"

/* Above this, e^x is close to overflow. */
#define C32_EXP_LIMIT PICK(87.0f, 708.0)
/* Beyond this, it is zero or infinite. */
#define C32_EXP_CLAMP PICK(110.0f, 760.0)

#define C32_TEMPLATE "kernels/math/exponential.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

/* (e^r - 1 - r) / r^2, for |r| up to ln(2) / 2. */
C32_INLINE REAL F(exp_series)(REAL x)
{
#if C32_PRECISION == 24
    const float terms[] = {0.5f,         0.16666667f,   0.041666556f,
                           0.008333321f, 0.0013926205f, 0.00019882784f};
#else
    const double terms[] = {0.5,
                            0.16666666666666669,
                            0.041666666666666664,
                            0.008333333333330055,
                            0.0013888888888886504,
                            0.0001984126986309019,
                            2.4801587317323107e-05,
                            2.755726840318513e-06,
                            2.7557282735668955e-07,
                            2.5100412510880337e-08,
                            2.091133633131859e-09};
#endif
    return C32_POLYNOMIAL(x, terms);
}

/* x as count * ln(2) + hi + lo, where hi is exact. */
typedef struct F(ln2_split) {
    REAL hi, lo;
    int count;
} F(ln2_split);

/* `rounded` is C32_ROUNDER plus the count, which is read from its last 22 bits. */
C32_INLINE F(ln2_split) F(reduce_by_ln2)(REAL x, REAL rounded)
{
    REAL count = rounded - C32_ROUNDER;
    F(ln2_split)
    split = {F(fma)(count, -K(C32_LN2), x), count * PICK(1.9046542e-09f, -2.3190468138462996e-17),
             (int)((unsigned)F(bits)(rounded) << 10) >> 10};
    return split;
}

/* Returns m, and sets the exponent, such that e^x = (1 + m) * 2^exponent. */
C32_INLINE REAL F(expm1_reduced)(REAL x, int *exponent)
{
    F(ln2_split) split = F(reduce_by_ln2)(x, F(fma)(x, K(C32_LOG2E), C32_ROUNDER));
    REAL r = split.hi + split.lo;
    *exponent = split.count;
    return split.hi + F(fma)(r * r, F(exp_series)(r), split.lo);
}

/* The power of two is applied in two halves, so overflow and underflow need no slow path. */
C32_INLINE REAL F(exp_r)(REAL x)
{
    int n;
    REAL minus_1 = F(expm1_reduced)(F(clamp_abs)(x, C32_EXP_CLAMP), &n),
         half = F(power_of_two)(n >> 1);
    return F(fma)(minus_1, half, half) * F(power_of_two)(n - (n >> 1));
}

/* wave * e^x * 2^shift, which may be finite when e^x is not. */
C32_OUTLINE REAL F(modulate_exp)(REAL x, REAL wave, int shift)
{
    int n;
    REAL minus_1 = F(expm1_reduced)(F(clamp_abs)(x, PICK(200, 1500)), &n);
    REAL lifted = wave * C32_LARGE; /* a subnormal has too few digits to multiply */
    return wave == 0 ? wave : F(scale)(F(fma)(minus_1, lifted, lifted), n + shift - PICK(50, 400));
}

C32_INLINE COMPLEX C32_FAST(exp_c)(COMPLEX z, c32_flag *needs_slow)
{
    *needs_slow |= !(z.re <= C32_EXP_LIMIT);
    int n;
    REAL minus_1 = F(expm1_reduced)(F(clamp_abs)(z.re, C32_EXP_CLAMP), &n);
    /* What could make the size subnormal is applied last, so that underflow rounds once. */
    int early = n > PICK(-100, -900) ? n : PICK(-100, -900);
    REAL power = F(power_of_two)(early), size = F(fma)(minus_1, power, power);
    return F(multiply_cr)(F(multiply_rc)(size, C32_FAST(cis_r)(z.im, needs_slow)),
                          F(power_of_two)(n - early));
}

C32_OUTLINE COMPLEX F(exp_c_slow)(COMPLEX z)
{
    if (F(isinf_r)(z.re) && !F(isfinite_r)(z.im))
        return z.re > 0 ? F(complex_rr)(z.re, C32_NAN) : F(complex_rr)(0, 0);
    COMPLEX point = F(cis_r_slow)(z.im);
    return F(complex_rr)(F(modulate_exp)(z.re, point.re, 0), F(modulate_exp)(z.re, point.im, 0));
}

C32_INLINE REAL C32_FAST(expm1_r)(REAL x, c32_flag *needs_slow)
{
    *needs_slow |= !(x <= C32_EXP_LIMIT);
    int n;
    REAL minus_1 = F(expm1_reduced)(F(clamp_abs)(x, C32_EXP_LIMIT), &n), power = F(power_of_two)(n);
    return F(copysign)(F(fma)(minus_1, power, power - 1), x);
}

C32_OUTLINE REAL F(expm1_r_slow)(REAL x)
{
    return F(exp_r)(x);
}

/* e^z - 1 for z = x + iy, where point = cis y. The real part is (e^x - 1) cos y + (cos y - 1). Near
 * cos y = 1 the last term would cancel, so it is computed from the sine. */
C32_INLINE COMPLEX F(expm1_from_cis)(REAL x, COMPLEX point, c32_flag *needs_slow)
{
    REAL from_sine = -F(approx_quotient)(point.im * point.im, 1 + F(abs_r)(point.re));
    REAL drop = point.re > K(0.75) ? from_sine : point.re - 1;
    return F(complex_rr)(F(fma)(C32_FAST(expm1_r)(x, needs_slow), point.re, drop),
                         F(exp_r)(x) * point.im);
}

C32_INLINE COMPLEX C32_FAST(expm1_c)(COMPLEX z, c32_flag *needs_slow)
{
    return F(expm1_from_cis)(z.re, C32_FAST(cis_r)(z.im, needs_slow), needs_slow);
}

C32_OUTLINE COMPLEX F(expm1_c_slow)(COMPLEX z)
{
    c32_flag far = !F(isfinite_r)(z.im);
    COMPLEX near = F(expm1_from_cis)(z.re, F(cis_r_slow)(z.im), &far);
    return far ? F(subtract_cr)(F(exp_c_slow)(z), 1) : near;
}

C32_WITH_FALLBACK1(COMPLEX, exp_c, COMPLEX)
C32_WITH_FALLBACK1(REAL, expm1_r, REAL)
C32_WITH_FALLBACK1(COMPLEX, expm1_c, COMPLEX)

/* The whole part of x is split off exactly, so whole powers are exact. */
C32_INLINE REAL F(exp2_r)(REAL x)
{
    x = F(clamp_abs)(x, 2 * C32_EXPONENT_BIAS);
    REAL rounded = x + C32_ROUNDER, r = (x - (rounded - C32_ROUNDER)) * K(C32_LN2);
    int n = F(reduce_by_ln2)(x, rounded).count;
    return F(scale)(1 + F(fma)(r * r, F(exp_series)(r), r), n);
}

#endif
