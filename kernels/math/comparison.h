/* Comparing and choosing. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_COMPARISON_H)
#define C32_MATH_COMPARISON_H
#include "kernels/math/machine.h"

C32_INLINE bool c32_equal_ii(c32_int x, c32_int y)
{
    return x == y;
}

C32_INLINE bool c32_not_equal_ii(c32_int x, c32_int y)
{
    return x != y;
}

C32_INLINE bool c32_less_ii(c32_int x, c32_int y)
{
    return x < y;
}

C32_INLINE bool c32_less_equal_ii(c32_int x, c32_int y)
{
    return x <= y;
}

C32_INLINE bool c32_greater_ii(c32_int x, c32_int y)
{
    return x > y;
}

C32_INLINE bool c32_greater_equal_ii(c32_int x, c32_int y)
{
    return x >= y;
}

C32_INLINE bool c32_minimum_bb(bool x, bool y)
{
    return x & y;
}

C32_INLINE bool c32_maximum_bb(bool x, bool y)
{
    return x | y;
}

C32_INLINE c32_int c32_minimum_ii(c32_int x, c32_int y)
{
    return x < y ? x : y;
}

C32_INLINE c32_int c32_maximum_ii(c32_int x, c32_int y)
{
    return x > y ? x : y;
}

C32_INLINE c32_int c32_clip_iii(c32_int x, c32_int least, c32_int most)
{
    return c32_minimum_ii(c32_maximum_ii(x, least), most);
}

C32_INLINE bool c32_where_bbb(bool condition, bool x, bool y)
{
    return condition ? x : y;
}

C32_INLINE c32_int c32_where_bii(bool condition, c32_int x, c32_int y)
{
    return condition ? x : y;
}

#define C32_TEMPLATE "kernels/math/comparison.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

C32_INLINE bool F(equal_rr)(REAL x, REAL y)
{
    return x == y;
}

C32_INLINE bool F(not_equal_rr)(REAL x, REAL y)
{
    return x != y;
}

C32_INLINE bool F(less_rr)(REAL x, REAL y)
{
    return x < y;
}

C32_INLINE bool F(less_equal_rr)(REAL x, REAL y)
{
    return x <= y;
}

C32_INLINE bool F(greater_rr)(REAL x, REAL y)
{
    return x > y;
}

C32_INLINE bool F(greater_equal_rr)(REAL x, REAL y)
{
    return x >= y;
}

C32_INLINE bool F(equal_cc)(COMPLEX x, COMPLEX y)
{
    return (x.re == y.re) & (x.im == y.im);
}

C32_INLINE bool F(not_equal_cc)(COMPLEX x, COMPLEX y)
{
    return !F(equal_cc)(x, y);
}

C32_INLINE REAL F(minimum_rr)(REAL x, REAL y)
{
    return ((x < y) | F(isnan_r)(x)) ? x : y;
}

C32_INLINE REAL F(maximum_rr)(REAL x, REAL y)
{
    return ((x > y) | F(isnan_r)(x)) ? x : y;
}

C32_INLINE REAL F(clip_rrr)(REAL x, REAL least, REAL most)
{
    REAL raised = x < least ? least : x, clipped = raised > most ? most : raised;
    return (F(isnan_r)(least) | F(isnan_r)(most)) ? C32_NAN : clipped;
}

C32_INLINE REAL F(where_brr)(bool condition, REAL x, REAL y)
{
    return condition ? x : y;
}

C32_INLINE COMPLEX F(where_bcc)(bool condition, COMPLEX x, COMPLEX y)
{
    return F(complex_rr)(condition ? x.re : y.re, condition ? x.im : y.im);
}

/* Complex values are ordered as in NumPy: by their real parts, and then by their imaginary parts.
 * One with a NaN in either part compares false. */
C32_INLINE bool F(less_cc)(COMPLEX x, COMPLEX y)
{
    return ((x.re < y.re) & !F(isnan_r)(x.im) & !F(isnan_r)(y.im)) |
           ((x.re == y.re) & (x.im < y.im));
}

C32_INLINE bool F(less_equal_cc)(COMPLEX x, COMPLEX y)
{
    return F(less_cc)(x, y) | ((x.re == y.re) & (x.im == y.im));
}

C32_INLINE bool F(greater_cc)(COMPLEX x, COMPLEX y)
{
    return F(less_cc)(y, x);
}

C32_INLINE bool F(greater_equal_cc)(COMPLEX x, COMPLEX y)
{
    return F(less_equal_cc)(y, x);
}

C32_INLINE COMPLEX F(minimum_cc)(COMPLEX x, COMPLEX y)
{
    return F(where_bcc)(F(isnan_c)(x) | F(less_equal_cc)(x, y), x, y);
}

C32_INLINE COMPLEX F(maximum_cc)(COMPLEX x, COMPLEX y)
{
    return F(where_bcc)(F(isnan_c)(x) | F(less_equal_cc)(y, x), x, y);
}

C32_INLINE COMPLEX F(clip_ccc)(COMPLEX x, COMPLEX least, COMPLEX most)
{
    return F(minimum_cc)(F(maximum_cc)(x, least), most);
}

C32_INLINE REAL F(heaviside_rr)(REAL x, REAL at_zero)
{
    return x == 0 ? at_zero : x > 0 ? 1 : x < 0 ? 0 : x;
}

#endif
