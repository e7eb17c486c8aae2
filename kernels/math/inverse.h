/* The inverse circular and hyperbolic functions. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_INVERSE_H)
#define C32_MATH_INVERSE_H
#include "kernels/math/division.h"
#include "kernels/math/log1p.h"

#define C32_TEMPLATE "kernels/math/inverse.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

C32_INLINE REAL F(arcsin_r)(REAL x)
{
    return F(unscaled_angle)(F(complex_rr)(F(approx_sqrt)(F(fma)(-x, x, 1)), x));
}

C32_INLINE REAL F(arccos_r)(REAL x)
{
    return F(unscaled_angle)(F(complex_rr)(x, F(approx_sqrt)(F(fma)(-x, x, 1))));
}

C32_INLINE REAL F(arctan_r)(REAL x)
{
    return F(unscaled_angle)(F(complex_rr)(1, F(clamp_abs)(x, C32_LARGE)));
}

/* The t >= 0 with this cosh and sinh: log(cosh + sinh), written so that a small t keeps its digits.
 */
C32_INLINE REAL F(from_cosh_sinh)(REAL cosh, REAL sinh)
{
    return F(pair_log1p)(F(ordered_sum)(sinh, F(approx_quotient)(sinh * sinh, 1 + cosh)));
}

C32_INLINE REAL C32_FAST(arcsinh_r)(REAL x, c32_flag *needs_slow)
{
    *needs_slow |= !(F(abs_r)(x) <= C32_LARGE);
    return F(copysign)(F(from_cosh_sinh)(F(approx_sqrt)(F(fma)(x, x, 1)), F(abs_r)(x)), x);
}

C32_OUTLINE REAL F(arcsinh_r_slow)(REAL x)
{
    return F(copysign)(F(log_r)(F(abs_r)(x)) + K(C32_LN2), x);
}

C32_INLINE REAL C32_FAST(arccosh_r)(REAL x, c32_flag *needs_slow)
{
    *needs_slow |= !((x >= 1) & (x <= C32_LARGE));
    return F(from_cosh_sinh)(x, F(approx_sqrt)(F(fma)(x, x, -1)));
}

C32_INLINE REAL F(arccosh_r_slow)(REAL x)
{
    return x > 1 ? F(arcsinh_r_slow)(x) : C32_NAN;
}

C32_INLINE REAL C32_FAST(arctanh_r)(REAL x, c32_flag *needs_slow)
{
    REAL size = F(abs_r)(x);
    *needs_slow |= !(size < 1);
    return F(copysign)(K(0.5) * F(unchecked_log1p)(F(approx_quotient)(2 * size, 1 - size)), x);
}

C32_INLINE REAL F(arctanh_r_slow)(REAL x)
{
    return F(abs_r)(x) == 1 ? x * C32_INFINITY : C32_NAN;
}

/* If sin(a + ib) = x + iy, then x = sin a cosh b and y = cos a sinh b. arcsin, arccos, arcsinh and
 * arccosh all follow from |b| and from adjacent = cos a cosh b, since tan a = x / adjacent. */
typedef struct F(arc) {
    REAL adjacent, abs_b;
} F(arc);

/* With c = min(|x|, 1), the larger of `adjacent` and sinh |b| is the real part of sqrt(|1 - x^2| +
 * y^2 + 2icy), and its square plus c^2 is cosh^2 b. The smaller follows from adjacent * sinh b = y
 * cosh b. Only the first difference can cancel, and that is exact. */
C32_INLINE F(arc) C32_FAST(arc)(COMPLEX z, c32_flag *needs_slow)
{
    REAL x = F(abs_r)(z.re), y = F(abs_r)(z.im), c = x < 1 ? x : 1;
    F(pair) re = F(pair_add)(F(pair_of)(F(abs_r)(F(fma)(x, x, -1)), 0), F(exact_product)(y, y));
    F(pair) im = F(exact_product)(2 * c, y);
    F(pair) norm = F(pair_add)(F(pair_multiply)(re, re), F(pair_multiply)(im, im));
    *needs_slow |= !F(is_safe_square)(norm.hi);
    F(pair) square = F(pair_half)(F(pair_add)(re, F(pair_sqrt)(norm)));
    F(pair)
    larger = F(pair_sqrt)(square), cosh = F(pair_sqrt)(F(pair_add)(square, F(exact_product)(c, c)));
    REAL large = F(pair_value)(larger), small = F(times_pair)(y, F(pair_divide)(cosh, larger));
    F(arc)
    arc = {x < 1 ? large : small, F(from_cosh_sinh)(F(pair_value)(cosh), x < 1 ? small : large)};
    return arc;
}

/* The slow path: z is at or very near +-1, or so large that sin is an exponential, or NaN. */
C32_OUTLINE F(arc) F(arc_slow)(COMPLEX z)
{
    REAL y = F(abs_r)(z.im);
    F(arc) arc = {z.re == 0 && F(isnan_r)(y) ? 1 : y, F(log_abs)(z, C32_BASE_E) + K(C32_LN2)};
    if (F(norm1)(z) < 2)
        arc.adjacent = arc.abs_b = F(sqrt_r)(y);
    return arc;
}

C32_INLINE COMPLEX C32_FAST(arcsin_c)(COMPLEX z, c32_flag *needs_slow)
{
    F(arc) arc = C32_FAST(arc)(z, needs_slow);
    return F(complex_rr)(F(unscaled_angle)(F(complex_rr)(arc.adjacent, z.re)),
                         F(copysign)(arc.abs_b, z.im));
}

C32_OUTLINE COMPLEX F(arcsin_c_slow)(COMPLEX z)
{
    F(arc) arc = F(arc_slow)(z);
    return F(complex_rr)(F(arctan2_rr_slow)(z.re, arc.adjacent), F(copysign)(arc.abs_b, z.im));
}

C32_INLINE COMPLEX C32_FAST(arccosh_c)(COMPLEX z, c32_flag *needs_slow)
{
    F(arc) arc = C32_FAST(arc)(z, needs_slow);
    return F(complex_rr)(arc.abs_b,
                         F(unscaled_angle)(F(complex_rr)(z.re, F(copysign)(arc.adjacent, z.im))));
}

C32_OUTLINE COMPLEX F(arccosh_c_slow)(COMPLEX z)
{
    F(arc) arc = F(arc_slow)(z);
    return F(complex_rr)(arc.abs_b, F(arctan2_rr_slow)(F(copysign)(arc.adjacent, z.im), z.re));
}

/* For x >= 0, 4 Re = log(1 + 4x / |1 - z|^2), and 2 Im is the angle of 1 - |z|^2 + 2iy. */
C32_INLINE COMPLEX C32_FAST(arctanh_c)(COMPLEX z, c32_flag *needs_slow)
{
    REAL x = F(abs_r)(z.re), y = z.im;
    F(pair) gap = F(exact_sum)(1, -x);
    F(pair) distance = F(pair_add)(F(pair_multiply)(gap, gap), F(exact_product)(y, y));
    *needs_slow |= !((distance.hi >= C32_SMALL) & (distance.hi <= C32_LARGE * C32_LARGE));
    REAL re = K(0.25) * F(pair_log1p)(F(pair_divide)(F(pair_of)(4 * x, 0), distance));
    REAL im = K(0.5) * F(unscaled_angle)(F(complex_rr)(F(fma)(-y, y, F(fma)(-x, x, 1)), 2 * y));
    return F(complex_rr)(F(copysign)(re, z.re), im);
}

/* The slow path: z is at or very near +-1, or so large that the real part is that of 1 / z, or
 * NaN. */
C32_OUTLINE COMPLEX F(arctanh_c_slow)(COMPLEX z)
{
    REAL x = F(abs_r)(z.re), y = z.im;
    if (F(norm1)(z) < 2) {
        COMPLEX log_gap = F(log_c_slow)(F(complex_rr)(1 - x, y));
        REAL re = K(0.5) * (F(fma)(K(0.5), x - 1, K(C32_LN2)) - log_gap.re);
        return F(complex_rr)(F(copysign)(re, z.re), K(0.5) * F(fma)(K(0.5), y, log_gap.im));
    }
    REAL re = x == 0 ? z.re : F(reciprocal_c_slow)(z).re;
    return F(complex_rr)(re, F(isnan_r)(F(isinf_r)(y) ? y : x + y) ? C32_NAN
                                                                   : F(copysign)(K(C32_PI / 2), y));
}

C32_WITH_FALLBACK1(REAL, arcsinh_r, REAL)
C32_WITH_FALLBACK1(REAL, arccosh_r, REAL)
C32_WITH_FALLBACK1(REAL, arctanh_r, REAL)
C32_WITH_FALLBACK1(COMPLEX, arcsin_c, COMPLEX)
C32_WITH_FALLBACK1(COMPLEX, arccosh_c, COMPLEX)
C32_WITH_FALLBACK1(COMPLEX, arctanh_c, COMPLEX)
C32_DERIVE(arccos_c, arccosh_c, z, F(complex_rr)(F(abs_r)(w.im), F(copysign)(w.re, -z.im)))
C32_DERIVE(arcsinh_c, arcsin_c, F(swap)(z), F(swap)(w))
C32_DERIVE(arctan_c, arctanh_c, F(swap)(z), F(swap)(w))

#endif
