/* Points on a circle. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_CIRCULAR_H)
#define C32_MATH_CIRCULAR_H
#include "kernels/math/arithmetic.h"

#define C32_TEMPLATE "kernels/math/circular.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

C32_INLINE COMPLEX F(cis_r)(REAL x)
{
    return F(complex_rr)(C32_LIBM(cos)(x), C32_LIBM(sin)(x));
}

C32_INLINE COMPLEX F(cis_r_quick)(REAL x, c32_flag *rare)
{
    (void)rare;
    return F(cis_r)(x);
}

C32_INLINE COMPLEX F(polar_rr)(REAL x, REAL y)
{
    return F(multiply_rc)(x, F(cis_r)(y));
}

C32_INLINE COMPLEX F(polar_rr_quick)(REAL x, REAL y, c32_flag *rare)
{
    (void)rare;
    return F(polar_rr)(x, y);
}

#endif
