/* Loads and stores with cache hints. The code generator's fft/layout.c chooses among them. */
#pragma once

#include "kernels/loops/memory.cuh"

namespace fft
{

#ifdef __CUDA_ARCH__
#define FFT_LOAD(hints)                                                                            \
    unsigned word[4];                                                                              \
    if constexpr (sizeof(T) == 16)                                                                 \
        asm("ld.global.nc" hints ".v4.b32 {%0, %1, %2, %3}, [%4];"                                 \
            : "=r"(word[0]), "=r"(word[1]), "=r"(word[2]), "=r"(word[3])                           \
            : "l"(from));                                                                          \
    else if constexpr (sizeof(T) == 8)                                                             \
        asm("ld.global.nc" hints ".v2.b32 {%0, %1}, [%2];"                                         \
            : "=r"(word[0]), "=r"(word[1])                                                         \
            : "l"(from));                                                                          \
    else if constexpr (sizeof(T) == 4)                                                             \
        asm("ld.global.nc" hints ".b32 %0, [%1];" : "=r"(word[0]) : "l"(from));                    \
    else                                                                                           \
        return load(from);                                                                         \
    return same_bits<T>(word)
#else
#define FFT_LOAD(hints) return load(from)
#endif

/* Prefetches the whole 128-byte line into L2. For a block whose columns fill only part of it: the
 * next block needs the rest. */
template <class T>
DEVICE T load_line(const T *from)
{
    FFT_LOAD(".L2::128B");
}

/* The same, without allocating in L1, so that an operand which is read again stays cached. */
template <class T>
DEVICE T load_streaming(const T *from)
{
    FFT_LOAD(".L1::no_allocate.L2::128B");
}

#undef FFT_LOAD

/* The THREADS of a block ask the L2 cache for COUNT elements. */
template <int COUNT, int THREADS, class T>
DEVICE void prefetch(const T *from)
{
#ifdef __CUDA_ARCH__
    constexpr int STEP = 128 / sizeof(T); /* a cache line */
#pragma unroll
    for (int first = 0; first < COUNT; first += THREADS * STEP)
        if (int at = first + threadIdx.x * STEP; at < COUNT)
            asm volatile("prefetch.global.L2 [%0];" : : "l"(from + at));
#endif
}

template <class T>
DEVICE void store_streaming(T *to, T value)
{
    if constexpr (sizeof(T) == 16)
        __stcs(reinterpret_cast<uint4 *>(to), same_bits<uint4>(value));
    else if constexpr (sizeof(T) == 8)
        __stcs(reinterpret_cast<uint2 *>(to), same_bits<uint2>(value));
    else
        *to = value;
}

} // namespace fft
