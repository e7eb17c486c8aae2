/* c32_convert_FROM_TO(x), for every pair of bool, int, float, double, cfloat and cdouble. Integers
 * saturate, NaN gives 0, complex to real takes the real part, and anything but zero is true. */
#pragma once

#include "kernels/math/machine.h"

C32_INLINE c32_int c32_saturate(double x)
{
    const double clamp_abs = 9223372036854775808.0;
    c32_int whole = (c32_int)(((x >= -clamp_abs) & (x < clamp_abs)) ? x : 0);
    return x >= clamp_abs   ? 0x7fffffffffffffffLL
           : x < -clamp_abs ? -0x7fffffffffffffffLL - 1
                            : whole;
}

#define C32_CONVERT(name, To, From, value)                                                         \
    C32_INLINE To c32_convert_##name(From x)                                                       \
    {                                                                                              \
        return value;                                                                              \
    }
#define C32_CONVERT_FROM(from, From, re, im, whole)                                                \
    C32_CONVERT(from##_bool, bool, From, ((re) != 0) | ((im) != 0))                                \
    C32_CONVERT(from##_int, c32_int, From, whole)                                                  \
    C32_CONVERT(from##_float, float, From, (float)(re))                                            \
    C32_CONVERT(from##_double, double, From, (double)(re))                                         \
    C32_CONVERT(from##_cfloat, c32_cfloat, From, c32_complex_rr_f((float)(re), (float)(im)))       \
    C32_CONVERT(from##_cdouble, c32_cdouble, From, c32_complex_rr_d((double)(re), (double)(im)))

C32_CONVERT_FROM(bool, bool, x ? 1.0f : 0.0f, 0, x)
C32_CONVERT_FROM(int, c32_int, x, 0, x)
C32_CONVERT_FROM(float, float, x, 0, c32_saturate(x))
C32_CONVERT_FROM(double, double, x, 0, c32_saturate(x))
C32_CONVERT_FROM(cfloat, c32_cfloat, x.re, x.im, c32_saturate(x.re))
C32_CONVERT_FROM(cdouble, c32_cdouble, x.re, x.im, c32_saturate(x.re))
