/* What the CPU back end's tests share. */
#pragma once

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>
#include <stdlib.h>
#include <string.h>

#include <cmocka.h>

#include "server/backend/cpu/loops/isa.h"

/* SplitMix64, from a fixed seed. */
static inline uint64_t random_bits(void)
{
    static uint64_t state = 32;
    uint64_t z = state += 0x9e3779b97f4a7c15;
    z = (z ^ z >> 30) * 0xbf58476d1ce4e5b9;
    z = (z ^ z >> 27) * 0x94d049bb133111eb;
    return z ^ z >> 31;
}

/* In [-1, 1). */
static inline double random_real(void)
{
    return (double)(random_bits() >> 11) * 0x1p-52 - 1;
}

/* Aligned as an array is, and full of NaNs. */
static inline void *poisoned(size_t bytes)
{
    size_t padded = array_padded(bytes + 1);
    void *memory = aligned_alloc(ARRAY_ALIGNMENT, padded);
    if (!memory)
        abort();
    return memset(memory, 0xff, padded);
}
