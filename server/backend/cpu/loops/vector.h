/* How loops are written so that the compiler turns each group into a few vector instructions. */
#pragma once

#include "kernels/storage.h"
#include "server/backend/cpu/isa.h"

#ifdef __clang__
#define INDEPENDENT _Pragma("clang loop vectorize(assume_safety)")
#else
/* Unrolled first, the loop would no longer be there to vectorise. */
#define INDEPENDENT _Pragma("GCC ivdep") _Pragma("GCC unroll 1")
#endif

#define EACH_GROUP(count) for (ptrdiff_t group = 0; group < (count); group += GROUP)
#define EACH_LANE_OF_GROUP INDEPENDENT for (ptrdiff_t lane = 0; lane < GROUP; lane++)
#define EACH_LANE(count) EACH_GROUP(count) EACH_LANE_OF_GROUP

/* A register, in a local that the compiler knows no store can change. */
struct cursor {
    char *re, *im;
    ptrdiff_t mask; /* of the group's first lane: 0 for a uniform register */
};

C32_INLINE struct cursor cursor_of(const struct lanes *lanes)
{
    return (struct cursor){lanes->part[0], lanes->part[1], (ptrdiff_t)lanes->uniform - 1};
}

#define LANE(Part, pointer, start) ((Part *)(pointer) + (start))[lane]

#define REAL_ACCESS(scalar, Type, Part)                                                            \
    C32_INLINE Type get_##scalar(struct cursor at, ptrdiff_t group, ptrdiff_t lane)                \
    {                                                                                              \
        return (Type)LANE(Part, at.re, group & at.mask);                                           \
    }                                                                                              \
    C32_INLINE void put_##scalar(struct cursor at, ptrdiff_t group, ptrdiff_t lane, Type value)    \
    {                                                                                              \
        LANE(Part, at.re, group) = value;                                                          \
    }

#define COMPLEX_ACCESS(scalar, Type, Part)                                                         \
    C32_INLINE Type get_##scalar(struct cursor at, ptrdiff_t group, ptrdiff_t lane)                \
    {                                                                                              \
        return (Type){LANE(Part, at.re, group & at.mask), LANE(Part, at.im, group & at.mask)};     \
    }                                                                                              \
    C32_INLINE void put_##scalar(struct cursor at, ptrdiff_t group, ptrdiff_t lane, Type value)    \
    {                                                                                              \
        LANE(Part, at.re, group) = value.re;                                                       \
        LANE(Part, at.im, group) = value.im;                                                       \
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

/* Inside EACH_LANE. */
#define GET(Type, cursor) BY_TYPE((Type){0}, get)(cursor, group, lane)
#define PUT(Type, cursor, value) BY_TYPE((Type){0}, put)(cursor, group, lane, value)
