/* Angles. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_ANGLE_H)
#define C32_MATH_ANGLE_H
#include "kernels/math/machine.h"

#define C32_TEMPLATE "kernels/math/angle.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

C32_INLINE REAL F(arctan2_rr)(REAL x, REAL y)
{
    return C32_LIBM(atan2)(x, y);
}

C32_INLINE REAL F(arctan2_rr_quick)(REAL x, REAL y, c32_flag *rare)
{
    (void)rare;
    return F(arctan2_rr)(x, y);
}

C32_INLINE REAL F(angle_c)(COMPLEX x)
{
    return F(arctan2_rr)(x.im, x.re);
}

C32_INLINE REAL F(angle_c_quick)(COMPLEX x, c32_flag *rare)
{
    (void)rare;
    return F(angle_c)(x);
}

C32_INLINE REAL F(angle_r)(REAL x)
{
    return F(arctan2_rr)(0, x);
}

#endif
