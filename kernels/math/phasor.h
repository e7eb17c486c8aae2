/* exp(i angle(z)), which has the direction of z and a magnitude of 1. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_PHASOR_H)
#define C32_MATH_PHASOR_H
#include "kernels/math/roots.h"

#define C32_TEMPLATE "kernels/math/phasor.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

/* It is the sign of z, except that the angle of a zero is 0 or pi. */
C32_INLINE COMPLEX C32_FAST(phasor_c)(COMPLEX z, c32_flag *needs_slow)
{
    z.re = F(norm1)(z) == 0 ? F(copysign)(1, z.re) : z.re;
    return C32_FAST(sign_c)(z, needs_slow);
}

/* Two infinite parts have an angle too, but a NaN beside one has none. */
C32_OUTLINE COMPLEX F(phasor_c_slow)(COMPLEX z)
{
    if (F(isnan_c)(z))
        return F(complex_rr)(C32_NAN, C32_NAN);
    z.re = F(norm1)(z) == 0 ? F(copysign)(1, z.re) : z.re;
    return F(sign_c_slow)(F(isinf_c)(z) ? F(direction)(z) : z);
}

C32_WITH_FALLBACK1(COMPLEX, phasor_c, COMPLEX)

#endif
