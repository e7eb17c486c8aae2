/* The decode and encode loops, which convert between a buffer's dtype and a register. Only
 * table.c includes this. */
#pragma once

#include "server/backend/cpu/loops/vector.h"

/* As EACH_LANE, but in one long loop. Within VECTOR_LANES lanes, narrow elements would keep the
 * compiler to narrow SIMD vectors. */
#define EACH_ELEMENT(count)                                                                        \
    INDEPENDENT for (ptrdiff_t lane = 0; lane < ((count) & -VECTOR_LANES); lane++)

#define DECODE(dtype, Computed)                                                                    \
    static void decode_##dtype(const struct vreg *result, const void *elements, int count,         \
                               ptrdiff_t prefetch_bytes)                                           \
    {                                                                                              \
        struct cursor out = cursor_of(result);                                                     \
        const c32_stored_##dtype *stored = elements;                                               \
        prefetch(stored, prefetch_bytes, prefetch_bytes ? count * sizeof *stored : 0);             \
        EACH_ELEMENT(count)                                                                        \
        BY_TYPE((Computed){0}, put)(out, 0, lane, c32_widen_##dtype(stored[lane]));                \
    }

#define ENCODE(dtype, scalar, Scalar)                                                              \
    static void encode_##dtype##_##scalar(void *elements, const struct vreg *value, int count)     \
    {                                                                                              \
        struct cursor in = cursor_of(value);                                                       \
        c32_stored_##dtype *stored = elements;                                                     \
        if (value->uniform) {                                                                      \
            c32_stored_##dtype element = c32_narrow_##dtype##_##scalar(get_##scalar(in, 0, 0));    \
            EACH_ELEMENT(count) stored[lane] = element;                                            \
            return;                                                                                \
        }                                                                                          \
        EACH_ELEMENT(count)                                                                        \
        stored[lane] = c32_narrow_##dtype##_##scalar(get_##scalar(in, 0, lane));                   \
    }

DECODE(bool, bool)
DECODE(int32, c32_int)
DECODE(int64, c32_int)
DECODE(float32, float)
DECODE(float64, double)
DECODE(bcomplex32, c32_cfloat)
DECODE(complex64, c32_cfloat)
DECODE(complex128, c32_cdouble)
DECODE(int8, c32_int)
DECODE(uint8, c32_int)
DECODE(int16, c32_int)
DECODE(uint16, c32_int)
DECODE(uint32, c32_int)
DECODE(ri8, float)
DECODE(ru8, float)
DECODE(ri16, float)
DECODE(ci8, c32_cfloat)
DECODE(cu8, c32_cfloat)
DECODE(ci16, c32_cfloat)

ENCODE(bool, bool, bool)
ENCODE(int8, int, c32_int)
ENCODE(uint8, int, c32_int)
ENCODE(int16, int, c32_int)
ENCODE(uint16, int, c32_int)
ENCODE(uint32, int, c32_int)
ENCODE(int32, int, c32_int)
ENCODE(int64, int, c32_int)
ENCODE(float16, double, double)
ENCODE(float32, float, float)
ENCODE(float32, double, double)
ENCODE(float64, float, float)
ENCODE(float64, double, double)
ENCODE(complex32, cdouble, c32_cdouble)
ENCODE(bcomplex32, cfloat, c32_cfloat)
ENCODE(bcomplex32, cdouble, c32_cdouble)
ENCODE(complex64, cfloat, c32_cfloat)
ENCODE(complex64, cdouble, c32_cdouble)
ENCODE(complex128, cfloat, c32_cfloat)
ENCODE(complex128, cdouble, c32_cdouble)

#ifdef __F16C__
#include "server/backend/cpu/loops/f16c.h"
#else
DECODE(float16, float)
DECODE(complex32, c32_cfloat)
ENCODE(float16, float, float)
ENCODE(complex32, cfloat, c32_cfloat)
#endif

static decode_loop *const decoders[DTYPE_COUNT] = {
    [DTYPE_BOOL] = decode_bool,
    [DTYPE_INT32] = decode_int32,
    [DTYPE_INT64] = decode_int64,
    [DTYPE_FLOAT16] = decode_float16,
    [DTYPE_FLOAT32] = decode_float32,
    [DTYPE_FLOAT64] = decode_float64,
    [DTYPE_COMPLEX32] = decode_complex32,
    [DTYPE_BCOMPLEX32] = decode_bcomplex32,
    [DTYPE_COMPLEX64] = decode_complex64,
    [DTYPE_COMPLEX128] = decode_complex128,
    [DTYPE_INT8] = decode_int8,
    [DTYPE_UINT8] = decode_uint8,
    [DTYPE_INT16] = decode_int16,
    [DTYPE_UINT16] = decode_uint16,
    [DTYPE_UINT32] = decode_uint32,
    [DTYPE_UINT64] = decode_int64,
    [DTYPE_RI8] = decode_ri8,
    [DTYPE_RU8] = decode_ru8,
    [DTYPE_RI16] = decode_ri16,
    [DTYPE_CI8] = decode_ci8,
    [DTYPE_CU8] = decode_cu8,
    [DTYPE_CI16] = decode_ci16,
};

static encode_loop *const encoders[DTYPE_COUNT][SCALAR_COUNT] = {
    [DTYPE_BOOL] = {[SCALAR_BOOL] = encode_bool_bool},
    [DTYPE_INT8] = {[SCALAR_INT] = encode_int8_int},
    [DTYPE_UINT8] = {[SCALAR_INT] = encode_uint8_int},
    [DTYPE_INT16] = {[SCALAR_INT] = encode_int16_int},
    [DTYPE_UINT16] = {[SCALAR_INT] = encode_uint16_int},
    [DTYPE_UINT32] = {[SCALAR_INT] = encode_uint32_int},
    [DTYPE_UINT64] = {[SCALAR_INT] = encode_int64_int},
    [DTYPE_INT32] = {[SCALAR_INT] = encode_int32_int},
    [DTYPE_INT64] = {[SCALAR_INT] = encode_int64_int},
    [DTYPE_FLOAT16] = {[SCALAR_FLOAT] = encode_float16_float, encode_float16_double},
    [DTYPE_FLOAT32] = {[SCALAR_FLOAT] = encode_float32_float, encode_float32_double},
    [DTYPE_FLOAT64] = {[SCALAR_FLOAT] = encode_float64_float, encode_float64_double},
    [DTYPE_COMPLEX32] = {[SCALAR_CFLOAT] = encode_complex32_cfloat, encode_complex32_cdouble},
    [DTYPE_BCOMPLEX32] = {[SCALAR_CFLOAT] = encode_bcomplex32_cfloat, encode_bcomplex32_cdouble},
    [DTYPE_COMPLEX64] = {[SCALAR_CFLOAT] = encode_complex64_cfloat, encode_complex64_cdouble},
    [DTYPE_COMPLEX128] = {[SCALAR_CFLOAT] = encode_complex128_cfloat, encode_complex128_cdouble},
};
