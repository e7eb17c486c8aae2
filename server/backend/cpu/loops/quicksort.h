/* The inner loops of quicksort, on unsigned keys: a partition, and a sort of a few keys. With
 * AVX-512 the partition compresses vectors, and the few keys go through a bitonic network in
 * registers. Only table.c includes this. */
#pragma once

#include "server/backend/cpu/loops/vector.h"

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be in parentheses
#ifdef __AVX512F__
#include <immintrin.h>

enum {
    QUICKSORT_IS_VECTORISED = true,
    FEW_VECTORS = 16,
    FEW_KEY_BYTES = FEW_VECTORS * sizeof(__m512i)
};

/* In the network, key i is in vector i % vectors and lane i / vectors, so that most comparators
 * join whole vectors and need no shuffle. */
#define QUICKSORT_LOOPS(bits, Mask, ...)                                                           \
    enum { LANES_##bits = 512 / (bits) };                                                          \
    C32_INLINE Mask first_lanes_##bits(int64_t count)                                              \
    {                                                                                              \
        return (Mask)((1U << most(0, least(count, LANES_##bits))) - 1);                            \
    }                                                                                              \
    C32_INLINE void split_##bits(uint##bits##_t **low, uint##bits##_t **high, __m512i keys,        \
                                 __m512i pivots, Mask lanes)                                       \
    {                                                                                              \
        Mask below = _mm512_mask_cmplt_epu##bits##_mask(lanes, keys, pivots);                      \
        int lows = __builtin_popcount(below), highs = __builtin_popcount(lanes) - lows;            \
        _mm512_mask_storeu_epi##bits(*low, (Mask)((1U << lows) - 1),                               \
                                     _mm512_mask_compress_epi##bits(keys, below, keys));           \
        *low += lows;                                                                              \
        *high -= highs;                                                                            \
        _mm512_mask_storeu_epi##bits(*high, (Mask)((1U << highs) - 1),                             \
                                     _mm512_mask_compress_epi##bits(keys, lanes ^ below, keys));   \
    }                                                                                              \
    static int64_t partition_##bits(void *first, void *end, const void *keys, int64_t count,       \
                                    uint64_t pivot)                                                \
    {                                                                                              \
        uint##bits##_t *low = first, *high = end;                                                  \
        const uint##bits##_t *from = keys;                                                         \
        __m512i pivots = _mm512_set1_epi##bits((int##bits##_t)pivot);                              \
        __m512i reversed =                                                                         \
            _mm512_sub_epi##bits(_mm512_set1_epi##bits(LANES_##bits - 1),                          \
                                 _mm512_loadu_si512((const int##bits##_t[]){__VA_ARGS__}));        \
        /* Whole vectors are stored while there is room, as that is faster. */                     \
        for (; count >= 2 * LANES_##bits; count -= LANES_##bits, from += LANES_##bits) {           \
            __m512i v = _mm512_loadu_si512(from);                                                  \
            Mask below = _mm512_cmplt_epu##bits##_mask(v, pivots);                                 \
            __m512i highs = _mm512_mask_compress_epi##bits(v, (Mask)~below, v);                    \
            _mm512_storeu_si512(low, _mm512_mask_compress_epi##bits(v, below, v));                 \
            _mm512_storeu_si512(high - LANES_##bits,                                               \
                                _mm512_permutexvar_epi##bits(reversed, highs));                    \
            low += __builtin_popcount(below);                                                      \
            high -= LANES_##bits - __builtin_popcount(below);                                      \
        }                                                                                          \
        for (; count > 0; count -= LANES_##bits, from += LANES_##bits) {                           \
            Mask rest = first_lanes_##bits(count);                                                 \
            split_##bits(&low, &high, _mm512_maskz_loadu_epi##bits(rest, from), pivots, rest);     \
        }                                                                                          \
        return low - (uint##bits##_t *)first;                                                      \
    }                                                                                              \
    /* Orders each key i and key i ^ partner. */                                                   \
    C32_INLINE void exchange_##bits(__m512i *v, int vectors, int partner)                          \
    {                                                                                              \
        int across = partner / vectors, top = across - (across & across >> 1);                     \
        __m512i lanes = _mm512_loadu_si512((const int##bits##_t[]){__VA_ARGS__}),                  \
                before[FEW_VECTORS];                                                               \
        __m512i others = _mm512_xor_si512(lanes, _mm512_set1_epi##bits(across));                   \
        Mask upper = (Mask)(0xffff / ((1 << top) + 1) << top); /* the lanes that have that bit */  \
        UNROLLED for (int i = 0; i < vectors; i++) before[i] = v[i];                               \
        UNROLLED for (int i = 0; i < vectors; i++)                                                 \
        {                                                                                          \
            int j = i ^ partner % vectors;                                                         \
            __m512i other = across ? _mm512_permutexvar_epi##bits(others, before[j]) : before[j];  \
            __m512i lesser = _mm512_min_epu##bits(v[i], other);                                    \
            v[i] = across  ? _mm512_mask_max_epu##bits(lesser, upper, v[i], other)                 \
                   : i < j ? lesser                                                                \
                           : _mm512_max_epu##bits(v[i], other);                                    \
        }                                                                                          \
    }                                                                                              \
    /* A perfect shuffle: the two halves of the keys are interleaved. */                           \
    C32_INLINE void riffle_##bits(__m512i *v, int vectors)                                         \
    {                                                                                              \
        __m512i lanes = _mm512_loadu_si512((const int##bits##_t[]){__VA_ARGS__}),                  \
                before[FEW_VECTORS];                                                               \
        __m512i halves = _mm512_srli_epi##bits(lanes, 1);                                          \
        __m512i low = _mm512_mask_add_epi##bits(halves, (Mask)0xaaaa, halves,                      \
                                                _mm512_set1_epi##bits(LANES_##bits));              \
        __m512i high = _mm512_add_epi##bits(low, _mm512_set1_epi##bits(LANES_##bits / 2));         \
        UNROLLED for (int i = 0; i < vectors; i++) before[i] = v[i];                               \
        UNROLLED for (int i = 0; i < vectors; i++) v[i] = _mm512_permutex2var_epi##bits(           \
            before[i / 2], i % 2 ? high : low, before[(i + vectors) / 2]);                         \
    }                                                                                              \
    C32_INLINE void bitonic_##bits(uint##bits##_t *to, const uint##bits##_t *from, int count,      \
                                   int vectors)                                                    \
    {                                                                                              \
        __m512i v[FEW_VECTORS];                                                                    \
        UNROLLED for (ptrdiff_t i = 0; i < vectors; i++) v[i] = _mm512_mask_loadu_epi##bits(       \
            _mm512_set1_epi32(-1), first_lanes_##bits(count - i * LANES_##bits),                   \
            from + i * LANES_##bits);                                                              \
        UNROLLED for (int stage = 1; stage <= __builtin_ctz(vectors * LANES_##bits); stage++)      \
            UNROLLED for (int step = 1; step <= stage; step++)                                     \
                exchange_##bits(v, vectors, step == 1 ? (1 << stage) - 1 : 1 << (stage - step));   \
        UNROLLED for (int round = 0; round < __builtin_ctz(vectors); round++)                      \
            riffle_##bits(v, vectors);                                                             \
        UNROLLED for (ptrdiff_t i = 0; i < vectors; i++) _mm512_mask_storeu_epi##bits(             \
            to + i * LANES_##bits, first_lanes_##bits(count - i * LANES_##bits), v[i]);            \
    }                                                                                              \
    static void sort_few_##bits(void *to, const void *from, int count)                             \
    {                                                                                              \
        if (count <= LANES_##bits)                                                                 \
            bitonic_##bits(to, from, count, 1);                                                    \
        else if (count <= 2 * LANES_##bits)                                                        \
            bitonic_##bits(to, from, count, 2);                                                    \
        else if (count <= 4 * LANES_##bits)                                                        \
            bitonic_##bits(to, from, count, 4);                                                    \
        else if (count <= 8 * LANES_##bits)                                                        \
            bitonic_##bits(to, from, count, 8);                                                    \
        else                                                                                       \
            bitonic_##bits(to, from, count, FEW_VECTORS);                                          \
    }

QUICKSORT_LOOPS(32, __mmask16, 0, 1, 2, 3, 4, 5, 6, 7, 8, 9, 10, 11, 12, 13, 14, 15)
QUICKSORT_LOOPS(64, __mmask8, 0, 1, 2, 3, 4, 5, 6, 7)
#else
enum { QUICKSORT_IS_VECTORISED = false, FEW_KEY_BYTES = 256 };

/* The partition writes each key to both ends, and so has no branch to mispredict. */
#define QUICKSORT_LOOPS(bits)                                                                      \
    static int64_t partition_##bits(void *first, void *end, const void *keys, int64_t count,       \
                                    uint64_t pivot)                                                \
    {                                                                                              \
        uint##bits##_t *low = first, *high = end;                                                  \
        for (int64_t i = 0; i < count; i++) {                                                      \
            uint##bits##_t key = ((const uint##bits##_t *)keys)[i];                                \
            *low = high[-1] = key;                                                                 \
            low += key < pivot;                                                                    \
            high -= key >= pivot;                                                                  \
        }                                                                                          \
        return low - (uint##bits##_t *)first;                                                      \
    }                                                                                              \
    static void sort_few_##bits(void *sorted, const void *from, int count)                         \
    {                                                                                              \
        uint##bits##_t *to = sorted;                                                               \
        for (int i = 0; i < count; i++) {                                                          \
            uint##bits##_t key = ((const uint##bits##_t *)from)[i];                                \
            int at = i;                                                                            \
            for (; at > 0 && to[at - 1] > key; at--)                                               \
                to[at] = to[at - 1];                                                               \
            to[at] = key;                                                                          \
        }                                                                                          \
    }

QUICKSORT_LOOPS(32)
QUICKSORT_LOOPS(64)
#endif
// NOLINTEND(bugprone-macro-parentheses)
