/* The types that values are computed in, and the macros that let one source compile as C, C++ and
 * CUDA. The functions of this folder are pure, and shared by the CPU and the GPU. None of its
 * headers includes a system header on the device, where NVRTC has none. */
#pragma once

#ifdef __cplusplus
#define C32_ALIGNED(bytes) alignas(bytes)
#else
#include <stdbool.h>
#define C32_ALIGNED(bytes) _Alignas(bytes)
#endif

/* C32_OUTLINE is for code that rarely runs: it costs its caller no registers and is compiled once.
 */
#if defined(__CUDACC_RTC__)
#define C32_INLINE static __device__ __forceinline__
#define C32_OUTLINE static __device__ __attribute__((noinline, unused))
#elif defined(__CUDACC__)
#define C32_INLINE static __host__ __device__ __forceinline__
#define C32_OUTLINE static __host__ __device__ __attribute__((noinline, unused))
#else
#define C32_INLINE static inline __attribute__((always_inline, unused))
#define C32_OUTLINE static __attribute__((noinline, unused))
#endif

#if defined(__CUDA_ARCH__)
#define C32_UNROLL _Pragma("unroll")
#elif defined(__CUDACC__)
#define C32_UNROLL
#else
#define C32_UNROLL _Pragma("GCC unroll 32")
#endif

typedef long long c32_int;
typedef unsigned long long c32_uint;

typedef struct c32_cfloat {
    C32_ALIGNED(8) float re;
    float im;
} c32_cfloat;

typedef struct c32_cdouble {
    C32_ALIGNED(16) double re;
    double im;
} c32_cdouble;

/* A function NAME with a fast path also has NAME_fast, whose last parameter points to one of these
 * flags. NAME_fast has no branch and calls nothing, so it vectorises. If it cannot handle its
 * arguments it sets the flag, which it never clears, and its result must be discarded. Otherwise it
 * gives the same bits as NAME. */
typedef int c32_flag;
