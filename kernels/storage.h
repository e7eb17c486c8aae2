/* One element of each dtype as it lies in memory, and the way to and from the type it is computed
 * in.
 *
 *     c32_stored_DTYPE                   as large and as aligned as the element
 *     c32_widen_DTYPE(stored)            exact
 *     c32_narrow_DTYPE_SCALAR(value)     rounds once, to nearest even. SCALAR is bool, int, float,
 *                                        double, cfloat or cdouble: any of the dtype's own kind.
 *
 * Integers wrap. Sample formats are input only, so they have no c32_narrow. Nothing here branches.
 */
#pragma once

#include "kernels/math/convert.h"

typedef unsigned char c32_stored_bool;
typedef int c32_stored_int32;
typedef c32_int c32_stored_int64;
typedef unsigned short c32_stored_float16;
typedef float c32_stored_float32;
typedef double c32_stored_float64;
typedef c32_cfloat c32_stored_complex64;
typedef c32_cdouble c32_stored_complex128;
typedef signed char c32_stored_int8;
typedef unsigned char c32_stored_uint8;
typedef short c32_stored_int16;
typedef unsigned short c32_stored_uint16;
typedef unsigned c32_stored_uint32;
typedef c32_int c32_stored_uint64; /* computed as its bit pattern */
typedef signed char c32_stored_ri8;
typedef unsigned char c32_stored_ru8;
typedef short c32_stored_ri16;
/* In these the real part is the low half. */
typedef unsigned c32_stored_complex32;
typedef unsigned c32_stored_bcomplex32;
typedef unsigned short c32_stored_ci8;
typedef unsigned short c32_stored_cu8;
typedef unsigned c32_stored_ci16;

C32_INLINE float c32_widen_float16(c32_stored_float16 half)
{
#ifdef __CUDA_ARCH__
    float x;
    asm("cvt.f32.f16 %0, %1;" : "=f"(x) : "h"(half));
    return x;
#else
    unsigned rest = half & 0x7fffU, moved = rest << 13;
    /* A subnormal is read as if it had a leading 1, which is then taken away. */
    float subnormal = c32_from_bits_f(moved + (113U << 23)) - 6.103515625e-5f;
    float normal = c32_from_bits_f(moved + (rest >= 0x7c00 ? 224U << 23 : 112U << 23));
    return c32_from_bits_f(c32_bits_f(rest < 0x400 ? subnormal : normal) | (half & 0x8000U) << 16);
#endif
}

C32_INLINE c32_stored_float16 c32_narrow_float16_float(float x)
{
#ifdef __CUDA_ARCH__
    c32_stored_float16 half;
    asm("cvt.rn.f16.f32 %0, %1;" : "=h"(half) : "f"(x));
    return half;
#else
    unsigned bits = c32_bits_f(x), rest = bits & 0x7fffffffU;
    /* Floats just above 0.5 are as far apart as subnormal halves, so the addition rounds. */
    unsigned subnormal = c32_bits_f(c32_abs_r_f(x) + 0.5f) - c32_bits_f(0.5f);
    unsigned normal = (rest - (112U << 23) + 0xfff + (rest >> 13 & 1)) >> 13;
    unsigned half = rest < 113U << 23 ? subnormal : normal < 0x7c00 ? normal : 0x7c00;
    return (c32_stored_float16)((rest > 0x7f800000U ? 0x7e00 : half) | (bits >> 16 & 0x8000));
#endif
}

C32_INLINE unsigned c32_bfloat16_bits(float x)
{
    unsigned bits = c32_bits_f(x);
    return c32_isnan_r_f(x) ? 0x7fff : (bits + 0x7fff + (bits >> 16 & 1)) >> 16;
}

/* Of the two floats around x, the one whose last bit is set. Rounding that to 16 bits gives what
 * rounding x would, where the nearest float could land on a tie. */
C32_INLINE float c32_round_to_odd(double x)
{
    float nearest = (float)x;
    double size = c32_abs_r_d(x), rounded = c32_abs_r_f(nearest);
    return c32_from_bits_f((c32_bits_f(nearest) - (rounded > size)) | (rounded != size));
}

C32_INLINE c32_stored_complex32 c32_narrow_complex32_cfloat(c32_cfloat x)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    c32_stored_complex32 pair;
    asm("cvt.rn.f16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(x.im), "f"(x.re));
    return pair;
#else
    return c32_narrow_float16_float(x.re) | (unsigned)c32_narrow_float16_float(x.im) << 16;
#endif
}

C32_INLINE c32_stored_bcomplex32 c32_narrow_bcomplex32_cfloat(c32_cfloat x)
{
#if defined(__CUDA_ARCH__) && __CUDA_ARCH__ >= 800
    c32_stored_bcomplex32 pair;
    asm("cvt.rn.bf16x2.f32 %0, %1, %2;" : "=r"(pair) : "f"(x.im), "f"(x.re));
    return pair;
#else
    return c32_bfloat16_bits(x.re) | c32_bfloat16_bits(x.im) << 16;
#endif
}

C32_INLINE c32_cfloat c32_widen_complex32(c32_stored_complex32 pair)
{
#ifdef __CUDA_ARCH__
    /* Splitting the word with `mov` lets each half be converted in place, with no shift. */
    c32_stored_float16 re, im;
    asm("mov.b32 {%0, %1}, %2;" : "=h"(re), "=h"(im) : "r"(pair));
#else
    c32_stored_float16 re = (c32_stored_float16)pair, im = (c32_stored_float16)(pair >> 16);
#endif
    return c32_complex_rr_f(c32_widen_float16(re), c32_widen_float16(im));
}

#define C32_WIDEN(dtype, Computed, value)                                                          \
    C32_INLINE Computed c32_widen_##dtype(c32_stored_##dtype x)                                    \
    {                                                                                              \
        return value;                                                                              \
    }
#define C32_NARROW(dtype, scalar, Scalar, value)                                                   \
    C32_INLINE c32_stored_##dtype c32_narrow_##dtype##_##scalar(Scalar x)                          \
    {                                                                                              \
        return value;                                                                              \
    }

// clang-format off
C32_WIDEN(bool, bool, x != 0)
C32_WIDEN(int32, c32_int, x)
C32_WIDEN(int64, c32_int, x)
C32_WIDEN(float32, float, x)
C32_WIDEN(float64, double, x)
C32_WIDEN(bcomplex32, c32_cfloat,
          c32_complex_rr_f(c32_from_bits_f(x << 16), c32_from_bits_f(x & 0xffff0000U)))
C32_WIDEN(complex64, c32_cfloat, x)
C32_WIDEN(complex128, c32_cdouble, x)
C32_WIDEN(int8, c32_int, x)
C32_WIDEN(uint8, c32_int, x)
C32_WIDEN(int16, c32_int, x)
C32_WIDEN(uint16, c32_int, x)
C32_WIDEN(uint32, c32_int, x)
C32_WIDEN(uint64, c32_int, x)
C32_WIDEN(ri8, float, x)
C32_WIDEN(ru8, float, x)
C32_WIDEN(ri16, float, x)
C32_WIDEN(ci8, c32_cfloat, c32_complex_rr_f((signed char)x, (signed char)(x >> 8)))
C32_WIDEN(cu8, c32_cfloat, c32_complex_rr_f((x & 0xff) - 127.5f, (x >> 8) - 127.5f))
C32_WIDEN(ci16, c32_cfloat, c32_complex_rr_f((int)(x << 16) >> 16, (int)x >> 16))

C32_NARROW(bool, bool, bool, x)
C32_NARROW(int8, int, c32_int, (c32_stored_int8)x)
C32_NARROW(uint8, int, c32_int, (c32_stored_uint8)x)
C32_NARROW(int16, int, c32_int, (c32_stored_int16)x)
C32_NARROW(uint16, int, c32_int, (c32_stored_uint16)x)
C32_NARROW(uint32, int, c32_int, (c32_stored_uint32)x)
C32_NARROW(uint64, int, c32_int, (c32_stored_uint64)x)
C32_NARROW(int32, int, c32_int, (c32_stored_int32)x)
C32_NARROW(int64, int, c32_int, x)
C32_NARROW(float16, double, double, c32_narrow_float16_float(c32_round_to_odd(x)))
C32_NARROW(float32, float, float, x)
C32_NARROW(float32, double, double, (float)x)
C32_NARROW(float64, float, float, x)
C32_NARROW(float64, double, double, x)
C32_NARROW(complex32, cdouble, c32_cdouble,
           c32_narrow_complex32_cfloat(c32_complex_rr_f(c32_round_to_odd(x.re), c32_round_to_odd(x.im))))
C32_NARROW(bcomplex32, cdouble, c32_cdouble,
           c32_narrow_bcomplex32_cfloat(c32_complex_rr_f(c32_round_to_odd(x.re), c32_round_to_odd(x.im))))
C32_NARROW(complex64, cfloat, c32_cfloat, x)
C32_NARROW(complex64, cdouble, c32_cdouble, c32_convert_cdouble_cfloat(x))
C32_NARROW(complex128, cfloat, c32_cfloat, c32_convert_cfloat_cdouble(x))
C32_NARROW(complex128, cdouble, c32_cdouble, x)
// clang-format on
