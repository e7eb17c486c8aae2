/* The angle of a point. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_ANGLE_H)
#define C32_MATH_ANGLE_H
#include "kernels/math/fast_path.h"

#define C32_TEMPLATE "kernels/math/angle.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

/* (atan t - t) / t^3, from t^2, for |t| up to 1. */
C32_INLINE REAL F(atan_series)(REAL x)
{
#if C32_PRECISION == 24
    const float terms[] = {-0.333333f,   0.1999853f,    -0.14264041f, 0.10951509f,   -0.08403342f,
                           0.057993427f, -0.031251792f, 0.010973807f, -0.0018108507f};
#else
    const double terms[] = {-0.33333333333333287,  0.19999999999990617,    -0.142857142850417,
                            0.11111111086454727,   -0.09090908544870481,   0.07692299653676019,
                            -0.06666582984441814,  0.05881710034376421,    -0.052593978330446524,
                            0.04744769663444258,   -0.042858734532650294,  0.03819684872754272,
                            -0.03275915040279425,  0.026110891359035153,   -0.018565019368960562,
                            0.011272041386042934,  -0.005580507843670741,  0.002135353916624301,
                            -0.000587213472269155, 0.00010265213169192298, -8.533075244778994e-06};
#endif
    return C32_POLYNOMIAL(x, terms);
}

C32_INLINE bool F(is_steep)(COMPLEX z)
{
    return F(abs_r)(z.im) > F(abs_r)(z.re);
}

/* z mirrored into the first octant, where 0 <= im <= re. A NaN part is kept. */
C32_INLINE COMPLEX F(first_octant)(COMPLEX z)
{
    REAL x = F(abs_r)(z.re), y = F(abs_r)(z.im);
    return F(complex_rr)(F(is_steep)(z) ? y : x, F(is_steep)(z) ? x : y);
}

/* The angle of z, from the slope im / re of F(first_octant)(z). pi/2 is written as first * second,
 * a pair found by search whose exact product has ten more correct bits than one number holds. */
C32_INLINE REAL F(angle_from_octant)(COMPLEX z, REAL slope)
{
    const REAL first = PICK(1.8005276f, 1.0000000005978462),
               second = PICK(0.8724089f, 1.570796325855802);
    REAL sign_re = F(copysign)(1, z.re), square = slope * slope;
    REAL angle = F(fma)(slope * square, F(atan_series)(square), slope);
    REAL axis = F(is_steep)(z) ? first : F(fma)(sign_re, -first, first);
    return F(copysign)(F(fma)(axis, second, angle * (F(is_steep)(z) ? -sign_re : sign_re)), z.im);
}

/* For a z whose larger part passes F(is_safe_square). */
C32_INLINE REAL F(unscaled_angle)(COMPLEX z)
{
    COMPLEX folded = F(first_octant)(z);
    return F(angle_from_octant)(z, F(approx_quotient)(folded.im, folded.re));
}

C32_INLINE REAL C32_FAST(angle_c)(COMPLEX z, c32_flag *needs_slow)
{
    COMPLEX folded = F(first_octant)(z);
    REAL run = folded.re == 0 ? 1 : folded.re;
    *needs_slow |= !F(is_safe_square)(run);
    return F(angle_from_octant)(z, F(approx_quotient)(folded.im, run));
}

C32_OUTLINE REAL F(angle_c_slow)(COMPLEX z)
{
    COMPLEX folded = F(first_octant)(z);
    return F(angle_from_octant)(z, folded.im == folded.re ? folded.re > 0 : folded.im / folded.re);
}

C32_INLINE REAL F(angle_r)(REAL x)
{
    return F(isnan_r)(x) ? x : F(copysign)(1, x) < 0 ? K(C32_PI) : 0;
}

C32_INLINE REAL C32_FAST(arctan2_rr)(REAL y, REAL x, c32_flag *needs_slow)
{
    return C32_FAST(angle_c)(F(complex_rr)(x, y), needs_slow);
}

C32_INLINE REAL F(arctan2_rr_slow)(REAL y, REAL x)
{
    return F(angle_c_slow)(F(complex_rr)(x, y));
}

C32_WITH_FALLBACK1(REAL, angle_c, COMPLEX)
C32_WITH_FALLBACK2(REAL, arctan2_rr, REAL, REAL)

#endif
