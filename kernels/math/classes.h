/* Infinity, NaN and nearness. */
#if !defined(C32_PRECISION) && !defined(C32_MATH_CLASSES_H)
#define C32_MATH_CLASSES_H
#include "kernels/math/arithmetic.h"
#include "kernels/math/comparison.h"
#include "kernels/math/roots.h"

#define C32_TEMPLATE "kernels/math/classes.h"
#include "kernels/math/precisions.h"
#elif defined(C32_PRECISION)

C32_INLINE COMPLEX F(proj_c)(COMPLEX x)
{
    return F(where_bcc)(F(isinf_c)(x), F(complex_rr)(C32_INFINITY, F(copysign)(0, x.im)), x);
}

C32_INLINE bool F(isclose_rrrrb)(REAL a, REAL b, REAL rtol, REAL atol, bool equal_nan)
{
    bool near = F(abs_r)(a - b) <= atol + rtol * F(abs_r)(b);
    return (near & F(isfinite_r)(b)) | (a == b) | (equal_nan & F(isnan_r)(a) & F(isnan_r)(b));
}

C32_INLINE bool F(isclose_ccrrb)(COMPLEX a, COMPLEX b, REAL rtol, REAL atol, bool equal_nan)
{
    bool near = F(abs_c)(F(subtract_cc)(a, b)) <= atol + rtol * F(abs_c)(b);
    return (near && F(isfinite_c)(b)) || F(equal_cc)(a, b) ||
           (equal_nan && F(isnan_c)(a) && F(isnan_c)(b));
}

/* An infinite `posinf` or `neginf` stands for the largest finite number of its sign. */
C32_INLINE REAL F(nan_to_num_rrrr)(REAL x, REAL nan, REAL posinf, REAL neginf)
{
    REAL large = F(clip_rrr)(x > 0 ? posinf : neginf, -C32_MAX_FINITE, C32_MAX_FINITE);
    return F(isnan_r)(x) ? nan : F(isinf_r)(x) ? large : x;
}

C32_INLINE COMPLEX F(nan_to_num_crrr)(COMPLEX x, REAL nan, REAL posinf, REAL neginf)
{
    return F(complex_rr)(F(nan_to_num_rrrr)(x.re, nan, posinf, neginf),
                         F(nan_to_num_rrrr)(x.im, nan, posinf, neginf));
}

#endif
