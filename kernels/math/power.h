/* Powers. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_POWER_H)
#define C32_MATH_POWER_H
#include "kernels/math/exponential.h"
#include "kernels/math/logarithm.h"

/* A negative power is the true one cut towards zero, and 0 for a base of 0. */
C32_INLINE c32_int c32_power_ii(c32_int x, c32_int y)
{
    if (y < 0 && x != 1 && x != -1)
        return 0;
    c32_int product = 1;
    for (c32_uint n = (c32_uint)y; n; n >>= 1, x = c32_square_i(x))
        product = n & 1 ? c32_multiply_ii(product, x) : product;
    return product;
}

#define C32_TEMPLATE "kernels/math/power.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

C32_INLINE REAL F(power_rr)(REAL x, REAL y)
{
    return C32_LIBM(pow)(x, y);
}

C32_INLINE COMPLEX F(power_cr)(COMPLEX x, REAL y)
{
    return F(exp_c)(F(multiply_cr)(F(log_c)(x), y));
}

C32_INLINE COMPLEX F(power_cc)(COMPLEX x, COMPLEX y)
{
    return F(exp_c)(F(multiply_cc)(F(log_c)(x), y));
}

#endif
