/* Macros for writing loops that the compiler vectorises: each inner loop has VECTOR_LANES
 * independent iterations, and becomes a few SIMD instructions. For the files of this folder
 * only. */
#pragma once

#include "kernels/storage.h"
#include "server/backend/cpu/loops/isa.h"

#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
/* GCC would otherwise unroll the loop fully before its vectoriser sees it. */
#define INDEPENDENT _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#endif

/* The size of one SIMD register. */
#if defined(__AVX512F__)
#define NATIVE_BYTES 64
#elif defined(__AVX2__)
#define NATIVE_BYTES 32
#else
#define NATIVE_BYTES 16
#endif

#define UNROLLED _Pragma("GCC unroll 16")
#define EACH_VECTOR(count) for (ptrdiff_t vector = 0; vector < (count); vector += VECTOR_LANES)
#define EACH_OF(lanes) INDEPENDENT for (ptrdiff_t lane = 0; lane < (lanes); lane++)
#define EACH_LANE_OF_VECTOR EACH_OF(VECTOR_LANES)
#define EACH_LANE(count) EACH_VECTOR(count) EACH_LANE_OF_VECTOR

/* A local copy of a register, so that the compiler knows that no store changes it. */
struct cursor {
    char *lanes;
    ptrdiff_t mask; /* ANDed with a vector's offset: 0 for a uniform register, else all ones */
};

C32_INLINE struct cursor cursor_of(const struct vreg *reg)
{
    return (struct cursor){reg->lanes, (ptrdiff_t)reg->uniform - 1};
}

#define LANE(Part, pointer, start) ((Part *)(pointer) + (start))[lane]

#define REAL_ACCESS(scalar, Type, Part)                                                            \
    C32_INLINE Type get_##scalar(struct cursor at, ptrdiff_t vector, ptrdiff_t lane)               \
    {                                                                                              \
        return (Type)LANE(Part, at.lanes, vector & at.mask);                                       \
    }                                                                                              \
    C32_INLINE void put_##scalar(struct cursor at, ptrdiff_t vector, ptrdiff_t lane, Type value)   \
    {                                                                                              \
        LANE(Part, at.lanes, vector) = value;                                                      \
    }

#define COMPLEX_ACCESS(scalar, Type, Part)                                                         \
    C32_INLINE Type get_##scalar(struct cursor at, ptrdiff_t vector, ptrdiff_t lane)               \
    {                                                                                              \
        const Part *parts = (const Part *)at.lanes + 2 * (vector & at.mask);                       \
        return (Type){parts[2 * lane], parts[2 * lane + 1]};                                       \
    }                                                                                              \
    C32_INLINE void put_##scalar(struct cursor at, ptrdiff_t vector, ptrdiff_t lane, Type value)   \
    {                                                                                              \
        ((Part *)at.lanes + 2 * vector)[2 * lane] = value.re;                                      \
        ((Part *)at.lanes + 2 * vector)[2 * lane + 1] = value.im;                                  \
    }

REAL_ACCESS(bool, bool, int32_t)
REAL_ACCESS(int, c32_int, int64_t)
REAL_ACCESS(float, float, float)
REAL_ACCESS(double, double, double)
COMPLEX_ACCESS(cfloat, c32_cfloat, float)
COMPLEX_ACCESS(cdouble, c32_cdouble, double)

// clang-format off
#define BY_TYPE(value, verb) _Generic(value, bool: verb##_bool, c32_int: verb##_int, \
    float: verb##_float, double: verb##_double, c32_cfloat: verb##_cfloat, c32_cdouble: verb##_cdouble)
// clang-format on

/* Read and write the current lane, inside EACH_LANE. */
#define GET(Type, cursor) BY_TYPE((Type){0}, get)(cursor, vector, lane)
#define PUT(Type, cursor, value) BY_TYPE((Type){0}, put)(cursor, vector, lane, value)
