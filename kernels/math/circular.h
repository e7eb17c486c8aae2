/* The sine and cosine of a real angle, together. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_CIRCULAR_H)
#define C32_MATH_CIRCULAR_H
#include "kernels/math/arithmetic.h"
#include "kernels/math/fast_path.h"

/* The angle quarters * pi/2 + radians - excess, where excess is a rounding error. Only the last two
 * bits of `quarters` matter. */
typedef struct c32_reduced_angle {
    double radians, excess;
    unsigned quarters;
} c32_reduced_angle;

C32_INLINE c32_uint c32_high_product(c32_uint x, c32_uint y)
{
#ifdef __CUDA_ARCH__
    return __umul64hi(x, y);
#else
    return (c32_uint)(__extension__(unsigned __int128) x * y >> 64);
#endif
}

/* Payne and Hanek's reduction, for a finite x above 1/2: of the bits of 2/pi, only the 192 that
 * give the last two bits of the whole part of x * 2/pi, and its fraction, are multiplied. */
C32_INLINE c32_reduced_angle c32_reduce_payne_hanek(double x)
{
    static const c32_uint two_over_pi[] = {0,
                                           0xa2f9836e4e441529,
                                           0xfc2757d1f534ddc0,
                                           0xdb6295993c439041,
                                           0xfe5163abdebbc561,
                                           0xb7246e3a424dd2e0,
                                           0x06492eea09d1921c,
                                           0xfe1deb1cb129a73e,
                                           0xe88235f52ebb4484,
                                           0xe99c7026b45f7e41,
                                           0x3991d639835339f4,
                                           0x9c845f8bbdf9283b,
                                           0x1ff897ffde05980f,
                                           0xef2f118b5a0a6d1f,
                                           0x6d367ecf27cb09b7,
                                           0x4f463f669e5fea2d,
                                           0x7527bac7ebe5f17b,
                                           0x3d0739f78a5292ea,
                                           0x6bfb5fb11f8d5d08,
                                           0x56033046fc7b6bab};
    c32_uint bits = c32_bits_d(x), digits = (bits & 0xfffffffffffffULL) | 1ULL << 52;
    unsigned skipped = (unsigned)(bits >> 52) - (1023 + 52 + 2 - 64), shift = skipped % 64;
    const c32_uint *words = two_over_pi + skipped / 64;
    c32_uint window[3];
    C32_UNROLL
    for (int i = 0; i < 3; i++)
        window[i] = words[i] << shift | words[i + 1] >> 1 >> (63 - shift);
    c32_uint carried = c32_high_product(digits, window[2]), low = digits * window[1] + carried;
    c32_uint high = digits * window[0] + c32_high_product(digits, window[1]) + (low < carried);

    /* From half way on, measure back from the next quarter. */
    c32_uint back = 0 - (high >> 61 & 1);
    unsigned quarters = (unsigned)((high >> 62) - back);
    high = (high ^ back) & 0x3fffffffffffffffULL;
    double coarse = (double)(high & ~0x7ffULL),
           fine = (double)(high & 0x7ff) + (double)(low ^ back) * 0x1p-64;
    double sum = coarse + fine, sum_error = (coarse - sum) + fine;
    double unit = back ? -0x1p-62 : 0x1p-62, radians = sum * (C32_PI / 2);
    double error = c32_fma_d(sum, C32_PI / 2, -radians) +
                   (sum * 6.123233995736766e-17 + sum_error * (C32_PI / 2));
    c32_reduced_angle angle = {radians * unit, -error * unit, quarters};
    return angle;
}

#define C32_TEMPLATE "kernels/math/circular.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

/* (r - sin r) / r^3 and (cos r - 1) / r^2, from r^2, for |r| up to a little more than pi/4. */

C32_INLINE REAL F(sin_series)(REAL x)
{
#if C32_PRECISION == 24
    const float terms[] = {0.16666654f, -0.008332105f, 0.00019507646f};
#else
    const double terms[] = {0.16666666666666624,   -0.008333333333320423,
                            0.0001984126982819901, -2.7557313128928238e-06,
                            2.505066929000844e-08, -1.5891612531290964e-10};
#endif
    return C32_POLYNOMIAL(x, terms);
}

C32_INLINE REAL F(cos_series)(REAL x)
{
#if C32_PRECISION == 24
    const float terms[] = {-0.5f, 0.041666646f, -0.0013887295f, 2.4429633e-05f};
#else
    const double terms[] = {-0.5,
                            0.04166666666666658,
                            -0.001388888888887097,
                            2.480158728752796e-05,
                            -2.7557313791565746e-07,
                            2.0875647490042996e-09,
                            -1.1355743999747387e-11};
#endif
    return C32_POLYNOMIAL(x, terms);
}

/* The point on the unit circle at `quarters` right angles plus r - excess. */
C32_INLINE COMPLEX F(cis_reduced)(unsigned quarters, REAL r, REAL excess)
{
    REAL square = r * r;
    REAL sine = r - F(fma)(r * square, F(sin_series)(square), excess);
    REAL cosine = F(fma)(r, F(fma)(r, F(cos_series)(square), excess), 1);
    const int to_sign = 8 * sizeof(REAL) - 2;
    BITS flip_re = (BITS)((quarters + 1) & 2) << to_sign, flip_im = (BITS)(quarters & 2) << to_sign;
    return F(complex_rr)(F(from_bits)(F(bits)(quarters & 1 ? sine : cosine) ^ flip_re),
                         F(from_bits)(F(bits)(quarters & 1 ? cosine : sine) ^ flip_im));
}

/* pi/2 is taken away in three pieces (Cody and Waite). All are positive, which keeps a -0.
 * The roundings go into `excess`, or a product with this result could be more than 4 ulp out. */
C32_INLINE COMPLEX C32_FAST(cis_r)(REAL x, c32_flag *needs_slow)
{
    *needs_slow |= !(F(abs_r)(x) <= PICK(0x1p17f, 0x1p44));
    REAL rounded = F(fma)(x, K(2 / C32_PI), C32_ROUNDER), quarters = rounded - C32_ROUNDER;
    const REAL first = PICK(1.5707963f, 1.5707963267948966),
               second = PICK(7.5497894e-08f, 6.123233995736765e-17);
    const REAL third = PICK(5.390303e-15f, 1.082856673921914e-32);
    REAL exact = F(fma)(quarters, -first, x), more = F(rounded_product)(quarters, second),
         r = exact - more;
    REAL excess = F(fma)(quarters, third, F(fma)(quarters, second, -more)) + ((r - exact) + more);
    return F(cis_reduced)((unsigned)F(bits)(rounded), r, excess);
}

/* Valid for every x, so that other slow paths need not inline the fast one too. */
C32_OUTLINE COMPLEX F(cis_r_slow)(REAL x)
{
    if (!F(isfinite_r)(x))
        return F(complex_rr)(C32_NAN, C32_NAN);
    c32_reduced_angle angle = {F(abs_r)(x), 0, 0};
    if (angle.radians > C32_PI / 4)
        angle = c32_reduce_payne_hanek(angle.radians);
    REAL r = (REAL)angle.radians;
    COMPLEX point = F(cis_reduced)(angle.quarters, r, (REAL)(r - angle.radians + angle.excess));
    return F(complex_rr)(point.re, point.im * F(copysign)(1, x));
}

C32_INLINE COMPLEX C32_FAST(polar_rr)(REAL size, REAL angle, c32_flag *needs_slow)
{
    *needs_slow |= !F(isfinite_r)(size);
    return F(multiply_rc)(size, C32_FAST(cis_r)(angle, needs_slow));
}

/* size * wave, where wave is a sine or cosine. Annex G lets an exact zero win over infinity and
 * over NaN, since it would be zero for any finite value in their place. */
C32_INLINE REAL F(modulate)(REAL size, REAL wave)
{
    return size == 0 || wave == 0 ? F(copysign)(0, size) * F(copysign)(1, wave) : size * wave;
}

/* An infinity in an unknown direction is written (inf, NaN). */
C32_OUTLINE COMPLEX F(polar_rr_slow)(REAL size, REAL angle)
{
    if (F(isinf_r)(size) && !F(isfinite_r)(angle))
        return F(complex_rr)(C32_INFINITY, C32_NAN);
    COMPLEX point = F(cis_r_slow)(angle);
    return F(complex_rr)(F(modulate)(size, point.re), F(modulate)(size, point.im));
}

C32_WITH_FALLBACK1(COMPLEX, cis_r, REAL)
C32_WITH_FALLBACK2(COMPLEX, polar_rr, REAL, REAL)

#endif
