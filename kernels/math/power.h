/* Powers. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_POWER_H)
#define C32_MATH_POWER_H
#include "kernels/math/division.h"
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

/* The largest real power that is a repeated product. */
#define C32_MOST_PRODUCTS PICK(100, 3)

#define C32_TEMPLATE "kernels/math/power.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

C32_INLINE bool F(is_whole_up_to)(REAL y, REAL most)
{
    return F(abs_r)(y) <= most && y == (REAL)(int)y;
}

/* Integer powers are repeated products in double, whose spare digits allow a larger exponent for
 * float. */
C32_OUTLINE REAL F(power_rr_slow)(REAL x, REAL y)
{
    if (y < 0 || !F(is_whole_up_to)(y, C32_MOST_PRODUCTS))
        return C32_LIBM(pow)(x, y);
    double product = 1, square = x;
    for (int n = (int)y; n; n >>= 1, square *= square)
        product = n & 1 ? product * square : product;
    return (REAL)product;
}

#if C32_PRECISION == 24 && !defined(__CUDA_ARCH__)
/* It is computed in double, so a result that a float can hold, such as 9 ** 1.5, is exact. Whole
 * powers are left to the slow path's products, as they often lie halfway between two floats. */
C32_INLINE float c32_power_rr_f_fast(float x, float y, c32_flag *needs_slow)
{
    bool is_whole = (y >= 0) & (y <= C32_MOST_PRODUCTS) & (y + C32_ROUNDER - C32_ROUNDER == y);
    *needs_slow |= is_whole | !F(isfinite_r)(y);
    return (float)c32_exp2_r_d(y * c32_log2_r_d_fast(x, needs_slow));
}
C32_WITH_FALLBACK2(float, power_rr, float, float)
#else
C32_INLINE REAL F(power_rr)(REAL x, REAL y)
{
    return F(power_rr_slow)(x, y);
}
#endif

/* For n >= 1. It does not start from 1 + 0i, whose zero would change signs and spoil infinities. */
C32_INLINE COMPLEX F(repeated_product)(COMPLEX x, int n)
{
    for (; n % 2 == 0; n /= 2)
        x = F(square_c)(x);
    COMPLEX product = x;
    while (n /= 2) {
        x = F(square_c)(x);
        product = n % 2 ? F(multiply_cc)(product, x) : product;
    }
    return product;
}

/* The error of repeated multiplication grows with y, and that of exp(y log x) with y log x. So for
 * x near 1, multiplication is better only for a small y. It is not used if it overflows or
 * underflows. */
C32_INLINE COMPLEX F(power_cr)(COMPLEX x, REAL y)
{
    if (y == 0)
        return F(complex_rr)(1, 0);
    if (y == 1)
        return x;
    if (F(is_whole_up_to)(y, F(norm1)(F(subtract_cr)(x, 1)) < K(0.5) ? 4 : 100)) {
        COMPLEX product = F(repeated_product)(x, (int)F(abs_r)(y));
        if (F(norm1)(product) >= C32_MIN_NORMAL / C32_EPSILON && F(isfinite_c)(product))
            return y < 0 ? F(reciprocal_c)(product) : product;
    }
    return F(exp_c)(F(multiply_cr)(F(log_c)(x), y));
}

C32_INLINE COMPLEX F(power_cc)(COMPLEX x, COMPLEX y)
{
    if (y.im == 0)
        return F(power_cr)(x, y.re);
    if (F(norm1)(x) == 0)
        return y.re > 0 ? F(complex_rr)(0, 0) : F(complex_rr)(C32_NAN, C32_NAN);
    return F(exp_c)(F(multiply_cc)(F(log_c)(x), y));
}

#endif
