#include "client/cli/formats/core/samples.h"

#include <assert.h>
#include <math.h>
#include <strings.h>

enum part { BOOLEAN, I8, U8, U8_CENTRED, I16, U16, I32, U32, I64, U64, F16, BF16, F32, F64 };

static const struct {
    enum part part;
    int parts;
    sample_decoder *decode;
} layouts[] = {
    [C32_BOOL] = {BOOLEAN, 1, decode_bool},
    [C32_INT32] = {I32, 1, decode_int32},
    [C32_INT64] = {I64, 1, decode_int64},
    [C32_FLOAT16] = {F16, 1, decode_float16},
    [C32_FLOAT32] = {F32, 1, decode_float32},
    [C32_FLOAT64] = {F64, 1, decode_float64},
    [C32_COMPLEX32] = {F16, 2, decode_complex32},
    [C32_BCOMPLEX32] = {BF16, 2, decode_bcomplex32},
    [C32_COMPLEX64] = {F32, 2, decode_complex64},
    [C32_COMPLEX128] = {F64, 2, decode_complex128},
    [C32_INT8] = {I8, 1, decode_int8},
    [C32_UINT8] = {U8, 1, decode_uint8},
    [C32_INT16] = {I16, 1, decode_int16},
    [C32_UINT16] = {U16, 1, decode_uint16},
    [C32_UINT32] = {U32, 1, decode_uint32},
    [C32_UINT64] = {U64, 1, decode_uint64},
    [C32_CI8] = {I8, 2, decode_ci8},
    [C32_CU8] = {U8_CENTRED, 2, decode_cu8},
    [C32_CI16] = {I16, 2, decode_ci16},
};

bool sample_is_complex(c32_dtype dtype)
{
    return layouts[dtype].parts == 2;
}

bool sample_is_whole(c32_dtype dtype)
{
    return layouts[dtype].part < F16;
}

bool sample_is_unsigned(c32_dtype dtype)
{
    enum part part = layouts[dtype].part;
    return part == U8 || part == U8_CENTRED || part == U16 || part == U32 || part == U64;
}

bool sample_needs_double(c32_dtype dtype)
{
    size_t size = c32_dtype_size(dtype) >> sample_is_complex(dtype);
    return size > (sample_is_whole(dtype) ? sizeof(int16_t) : sizeof(float));
}

c32_dtype sample_as_capture(c32_dtype dtype)
{
    return dtype == C32_INT8    ? C32_RI8
           : dtype == C32_UINT8 ? C32_RU8
           : dtype == C32_INT16 ? C32_RI16
                                : dtype;
}

c32_dtype sample_as_stored(c32_dtype dtype)
{
    return dtype == C32_RI8    ? C32_INT8
           : dtype == C32_RU8  ? C32_UINT8
           : dtype == C32_RI16 ? C32_INT16
                               : dtype;
}

bool sample_part_names(const char *real, const char *imag)
{
    static const char *const spellings[][2] = {
        {"r", "i"}, {"re", "im"}, {"real", "imag"}, {"i", "q"}};
    for (size_t i = 0; i < sizeof spellings / sizeof *spellings; i++)
        if (!strcasecmp(real, spellings[i][0]) && !strcasecmp(imag, spellings[i][1]))
            return true;
    return false;
}

struct sample sample_get(c32_dtype dtype, const void *samples, size_t index, int exponent)
{
    struct sample value = layouts[dtype].decode(samples, index);
    return exponent && sample_is_complex(dtype)
               ? (struct sample){ldexp(value.real, exponent), ldexp(value.imag, exponent)}
               : value;
}

static double saturate(double value, double least, double most, bool *fits)
{
    value = rint(value);
    *fits &= value >= least && value <= most;
    return isnan(value) ? 0 : value < least ? least : value > most ? most : value;
}

static void put_part(enum part part, void *parts, size_t i, double value, bool *fits)
{
    switch (part) {
    case I8:
        ((int8_t *)parts)[i] = (int8_t)saturate(value, INT8_MIN, INT8_MAX, fits);
        break;
    case U8_CENTRED:
        *fits &= !isnan(value);
        /* The value of code 0 is the offset of the format. */
        value = (isnan(value) ? 0 : value) - decode_cu8((const uint8_t[2]){0}, 0).real;
        /* fall through */
    case U8:
        ((uint8_t *)parts)[i] = (uint8_t)saturate(value, 0, UINT8_MAX, fits);
        break;
    case I16:
        ((int16_t *)parts)[i] = (int16_t)saturate(value, INT16_MIN, INT16_MAX, fits);
        break;
    case U16:
        ((uint16_t *)parts)[i] = (uint16_t)saturate(value, 0, UINT16_MAX, fits);
        break;
    case U32:
        ((uint32_t *)parts)[i] = (uint32_t)saturate(value, 0, UINT32_MAX, fits);
        break;
    case U64:
        ((uint64_t *)parts)[i] = (uint64_t)saturate(value, 0, nextafter(0x1p64, 0), fits);
        break;
    case I32:
        ((int32_t *)parts)[i] = (int32_t)saturate(value, INT32_MIN, INT32_MAX, fits);
        break;
    case I64:
        ((int64_t *)parts)[i] = (int64_t)saturate(value, -0x1p63, nextafter(0x1p63, 0), fits);
        break;
    case F32:
        ((float *)parts)[i] = (float)value;
        *fits &= !isinf((float)value) || isinf(value);
        break;
    default:
        assert(part == F64);
        ((double *)parts)[i] = value;
    }
}

bool sample_put(c32_dtype dtype, void *samples, size_t index, struct sample value)
{
    bool fits = true;
    size_t first = index * layouts[dtype].parts;
    put_part(layouts[dtype].part, samples, first, value.real, &fits);
    if (sample_is_complex(dtype))
        put_part(layouts[dtype].part, samples, first + 1, value.imag, &fits);
    return fits;
}
