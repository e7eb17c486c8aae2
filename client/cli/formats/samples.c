#include "client/cli/formats/samples.h"

#include <assert.h>
#include <math.h>
#include <string.h>
#include <strings.h>

enum part { BOOLEAN, I8, U8, U8_CENTRED, I16, I32, I64, F16, BF16, F32, F64 };

static const struct {
    enum part part;
    int parts;
} layouts[] = {
    [C32_BOOL] = {BOOLEAN, 1},   [C32_INT32] = {I32, 1},       [C32_INT64] = {I64, 1},
    [C32_FLOAT16] = {F16, 1},    [C32_FLOAT32] = {F32, 1},     [C32_FLOAT64] = {F64, 1},
    [C32_COMPLEX32] = {F16, 2},  [C32_BCOMPLEX32] = {BF16, 2}, [C32_COMPLEX64] = {F32, 2},
    [C32_COMPLEX128] = {F64, 2}, [C32_INT8] = {I8, 1},         [C32_UINT8] = {U8, 1},
    [C32_INT16] = {I16, 1},      [C32_CI8] = {I8, 2},          [C32_CU8] = {U8_CENTRED, 2},
    [C32_CI16] = {I16, 2},
};

static const double U8_CENTRE = 127.5;

bool sample_is_complex(c32_dtype dtype)
{
    return layouts[dtype].parts == 2;
}

bool sample_is_whole(c32_dtype dtype)
{
    return layouts[dtype].part < F16;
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

static float float_of_bits(uint32_t bits)
{
    float value;
    memcpy(&value, &bits, sizeof value);
    return value;
}

static float widen_half(uint32_t half)
{
    uint32_t sign = (half & 0x8000) << 16, rest = (half & 0x7fff) << 13;
    if ((half & 0x7c00) == 0x7c00)
        return float_of_bits(sign | 0x7f800000 | rest);
    return float_of_bits(sign | rest) * 0x1p112F; /* moves the bias, and is right for subnormals */
}

static double get_part(enum part part, const void *parts, size_t i)
{
    switch (part) {
    case BOOLEAN:
        return ((const uint8_t *)parts)[i] != 0;
    case I8:
        return ((const int8_t *)parts)[i];
    case U8:
        return ((const uint8_t *)parts)[i];
    case U8_CENTRED:
        return ((const uint8_t *)parts)[i] - U8_CENTRE;
    case I16:
        return ((const int16_t *)parts)[i];
    case I32:
        return ((const int32_t *)parts)[i];
    case I64:
        return (double)((const int64_t *)parts)[i];
    case F16:
        return widen_half(((const uint16_t *)parts)[i]);
    case BF16:
        return float_of_bits((uint32_t)((const uint16_t *)parts)[i] << 16);
    case F32:
        return ((const float *)parts)[i];
    default:
        return ((const double *)parts)[i];
    }
}

struct sample sample_get(c32_dtype dtype, const void *samples, size_t index, int exponent)
{
    enum part part = layouts[dtype].part;
    if (!sample_is_complex(dtype))
        return (struct sample){get_part(part, samples, index), 0};
    double real = get_part(part, samples, 2 * index), imag = get_part(part, samples, 2 * index + 1);
    return exponent ? (struct sample){ldexp(real, exponent), ldexp(imag, exponent)}
                    : (struct sample){real, imag};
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
        value = (isnan(value) ? 0 : value) + U8_CENTRE;
        /* fall through */
    case U8:
        ((uint8_t *)parts)[i] = (uint8_t)saturate(value, 0, UINT8_MAX, fits);
        break;
    case I16:
        ((int16_t *)parts)[i] = (int16_t)saturate(value, INT16_MIN, INT16_MAX, fits);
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
