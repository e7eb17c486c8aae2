/* The inner loops of sorting: keys, and Batcher's merge-exchange network with a row in each lane.
 * It has no branch to mispredict, and a comparator is one minimum and one maximum of vectors. Only
 * table.c includes this. */
#pragma once

#include "server/backend/cpu/loops/vector.h"

/* The longest rows for which the network beats sorting them one by one. */
#if defined(__AVX512VL__)
enum { NETWORK_LONGEST = 32 };
#elif defined(__AVX2__)
enum { NETWORK_LONGEST = 1024 };
#else
enum { NETWORK_LONGEST = 128 };
#endif

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be in parentheses
/* `magnitude` masks the bits that are flipped in a negative float, and `infinity` is the bit
 * pattern of infinity. For integers they are 0 and the largest value. A NaN loses its sign, and
 * so comes last. */
#define SORT_KEYS(name, Key, magnitude, infinity)                                                  \
    static void name##_to_keys(void *keys, const void *values, int64_t count)                      \
    {                                                                                              \
        const Key sign = (Key)1 << (8 * sizeof(Key) - 1);                                          \
        INDEPENDENT for (int64_t i = 0; i < count; i++)                                            \
        {                                                                                          \
            Key bits = ((const Key *)values)[i];                                                   \
            bits = (bits & ~sign) > (infinity) ? bits & ~sign : bits;                              \
            ((Key *)keys)[i] = bits ^ sign ^ (bits & sign ? (magnitude) : 0);                      \
        }                                                                                          \
    }                                                                                              \
    static void name##_from_keys(void *keys, int64_t count)                                        \
    {                                                                                              \
        const Key sign = (Key)1 << (8 * sizeof(Key) - 1);                                          \
        for (int64_t i = 0; i < count; i++)                                                        \
            ((Key *)keys)[i] ^= sign ^ (((Key *)keys)[i] & sign ? 0 : (magnitude));                \
    }

/* Rows are interleaved this many places at a time, so that those stay in the L1 cache. */
enum { INTERLEAVED_PLACES = 128 };

/* Unused lanes repeat the last row. */
#define NETWORK(name, Key)                                                                         \
    C32_INLINE void name##_exchange(Key *restrict low, Key *restrict high)                         \
    {                                                                                              \
        INDEPENDENT for (size_t lane = 0; lane < NETWORK_BYTES / sizeof(Key); lane++)              \
        {                                                                                          \
            Key a = low[lane], b = high[lane];                                                     \
            low[lane] = a < b ? a : b;                                                             \
            high[lane] = a < b ? b : a;                                                            \
        }                                                                                          \
    }                                                                                              \
    static void name(void *keys, int rows, int length, void *spare)                                \
    {                                                                                              \
        enum { LANES = NETWORK_BYTES / sizeof(Key) };                                              \
        Key(*places)[LANES] = spare;                                                               \
        for (int64_t start = 0; start < length; start += INTERLEAVED_PLACES)                       \
            for (int64_t lane = 0; lane < LANES; lane++)                                           \
                for (int64_t i = start; i < least(start + INTERLEAVED_PLACES, length); i++)        \
                    places[i][lane] = ((const Key *)keys)[least(lane, rows - 1) * length + i];     \
        int top = (int)power_of_two(length);                                                       \
        for (int bit = top / 2; bit > 0; bit /= 2)                                                 \
            for (int far = top, first = 0, gap = bit; far > bit;                                   \
                 far /= 2, gap = far - bit, first = bit)                                           \
                for (int i = first; i + gap < length; i = (((i | bit) + 1) & ~bit) | first)        \
                    name##_exchange(places[i], places[i + gap]);                                   \
        for (int64_t start = 0; start < length; start += INTERLEAVED_PLACES)                       \
            for (int64_t lane = 0; lane < rows; lane++)                                            \
                for (int64_t i = start; i < least(start + INTERLEAVED_PLACES, length); i++)        \
                    ((Key *)keys)[lane * length + i] = places[i][lane];                            \
    }
// NOLINTEND(bugprone-macro-parentheses)

SORT_KEYS(int, uint64_t, 0, INT64_MAX)
SORT_KEYS(float, uint32_t, INT32_MAX, 0x7f800000)
SORT_KEYS(double, uint64_t, INT64_MAX, 0x7ff0000000000000)
NETWORK(network_32, uint32_t)
NETWORK(network_64, uint64_t)
