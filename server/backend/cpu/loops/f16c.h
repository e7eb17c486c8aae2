/* The decode and encode loops for float16 and complex32, with x86's F16C instructions. Compilers
 * do not derive those from the portable code. Only elements.h includes this. */
#pragma once

#include <immintrin.h>

#include "server/backend/cpu/loops/vector.h"

C32_INLINE void widen_vector(float *to, const uint16_t *from)
{
#ifdef __AVX512F__
    _mm512_storeu_ps(to, _mm512_cvtph_ps(_mm256_loadu_si256((const __m256i *)from)));
#else
    for (int i = 0; i < VECTOR_LANES; i += 8)
        _mm256_storeu_ps(to + i, _mm256_cvtph_ps(_mm_loadu_si128((const __m128i *)(from + i))));
#endif
}

C32_INLINE void narrow_vector(uint16_t *to, const float *from)
{
#ifdef __AVX512F__
    _mm256_storeu_si256((__m256i *)to,
                        _mm512_cvtps_ph(_mm512_loadu_ps(from), _MM_FROUND_TO_NEAREST_INT));
#else
    for (int i = 0; i < VECTOR_LANES; i += 8)
        _mm_storeu_si128((__m128i *)(to + i),
                         _mm256_cvtps_ph(_mm256_loadu_ps(from + i), _MM_FROUND_TO_NEAREST_INT));
#endif
}

static void decode_float16(const struct vreg *result, const void *elements, int count,
                           ptrdiff_t prefetch_bytes)
{
    struct cursor out = cursor_of(result);
    EACH_VECTOR(count)
    {
        prefetch((const uint16_t *)elements + vector, prefetch_bytes, 1);
        widen_vector((float *)out.lanes + vector, (const uint16_t *)elements + vector);
    }
}

static void encode_float16_float(void *elements, const struct vreg *value, int count)
{
    struct cursor in = cursor_of(value);
    EACH_VECTOR(count)
    narrow_vector((uint16_t *)elements + vector, (const float *)in.lanes + (vector & in.mask));
}

static void decode_complex32(const struct vreg *result, const void *elements, int count,
                             ptrdiff_t prefetch_bytes)
{
    decode_float16(result, elements, 2 * count, prefetch_bytes);
}

static void encode_complex32_cfloat(void *elements, const struct vreg *value, int count)
{
    struct cursor in = cursor_of(value);
    EACH_VECTOR(count)
    {
        const float *parts = (const float *)in.lanes + 2 * (vector & in.mask);
        narrow_vector((uint16_t *)elements + 2 * vector, parts);
        narrow_vector((uint16_t *)elements + 2 * vector + VECTOR_LANES, parts + VECTOR_LANES);
    }
}
