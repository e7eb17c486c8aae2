/* Non-temporal stores. They do not first read the cache line that they overwrite, which saves a
 * third of a copy's memory traffic. Only table.c includes this. */
#pragma once

#include <string.h>

#include "server/backend/cpu/extents.h"

#ifdef __x86_64__
#include <immintrin.h>

static inline void copy_line_nontemporal(char *to, const char *from)
{
#ifdef __AVX512F__
    _mm512_stream_si512((__m512i *)to, _mm512_loadu_si512(from));
#else
    for (int i = 0; i < CACHE_LINE; i += sizeof(__m128i))
        _mm_stream_si128((__m128i *)(to + i), _mm_loadu_si128((const __m128i *)(from + i)));
#endif
}

static void *copy_nontemporal(void *to, const void *from, size_t bytes)
{
    size_t done = (size_t)least((int64_t)bytes, (int64_t)(-(uintptr_t)to % CACHE_LINE));
    if (done > 0)
        memmove(to, from, done);
    for (; done + CACHE_LINE <= bytes; done += CACHE_LINE)
        copy_line_nontemporal((char *)to + done, (const char *)from + done);
    if (done < bytes)
        memmove((char *)to + done, (const char *)from + done, bytes - done);
    return to;
}

static void store_fence(void)
{
    _mm_sfence();
}
#else
/* Arm cores detect writes of whole cache lines by themselves. */
static void *copy_nontemporal(void *to, const void *from, size_t bytes)
{
    return memmove(to, from, bytes);
}

static void store_fence(void) {}
#endif
