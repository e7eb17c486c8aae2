/* The loops for 16-bit floats where the processor converts them, which compilers do not find. */
#pragma once

#include <immintrin.h>

#include "server/backend/cpu/loops/vector.h"

C32_INLINE void widen_group(float *to, const uint16_t *from)
{
#ifdef __AVX512F__
    _mm512_storeu_ps(to, _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)from)));
#else
    for (int i = 0; i < GROUP; i += 8)
        _mm256_storeu_ps(to + i, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(from + i))));
#endif
}

C32_INLINE void narrow_group(uint16_t *to, const float *from)
{
#ifdef __AVX512F__
    _mm256_storeu_si256((__m256i *)to,
                        _mm512_cvtps_ph(_mm512_loadu_ps(from), _MM_FROUND_TO_NEAREST_INT));
#else
    for (int i = 0; i < GROUP; i += 8)
        _mm_storeu_si128((__m128i *)(to + i),
                         _mm256_cvtps_ph(_mm256_loadu_ps(from + i), _MM_FROUND_TO_NEAREST_INT));
#endif
}

static void decode_float16(const struct lanes *result, const void *elements, int count,
                           ptrdiff_t ahead)
{
    struct cursor out = cursor_of(result);
    EACH_GROUP(count)
    {
        prefetch((const uint16_t *)elements + group, ahead, 1);
        widen_group((float *)out.re + group, (const uint16_t *)elements + group);
    }
}

static void encode_float16_float(void *elements, const struct lanes *value, int count)
{
    struct cursor in = cursor_of(value);
    EACH_GROUP(count)
    narrow_group((uint16_t *)elements + group, (const float *)in.re + (group & in.mask));
}

static void decode_complex32(const struct lanes *result, const void *elements, int count,
                             ptrdiff_t ahead)
{
    struct cursor out = cursor_of(result);
    EACH_GROUP(count)
    {
        float parts[2 * GROUP];
        prefetch((const uint16_t *)elements + 2 * group, ahead, 1);
        widen_group(parts, (const uint16_t *)elements + 2 * group);
        widen_group(parts + GROUP, (const uint16_t *)elements + 2 * group + GROUP);
        EACH_LANE_OF_GROUP
        PUT(c32_cfloat, out, c32_complex_rr_f(parts[2 * lane], parts[2 * lane + 1]));
    }
}

static void encode_complex32_cfloat(void *elements, const struct lanes *value, int count)
{
    struct cursor in = cursor_of(value);
    EACH_GROUP(count)
    {
        float parts[2 * GROUP];
        EACH_LANE_OF_GROUP
        {
            c32_cfloat z = GET(c32_cfloat, in);
            parts[2 * lane] = z.re;
            parts[2 * lane + 1] = z.im;
        }
        narrow_group((uint16_t *)elements + 2 * group, parts);
        narrow_group((uint16_t *)elements + 2 * group + GROUP, parts + GROUP);
    }
}
