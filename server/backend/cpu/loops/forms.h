/* A loop for each form (a function with given operand types) of kernels/pointwise.def, and for
 * each conversion between computed types. Only table.c includes this. */
#pragma once

#include "kernels/math/all.h"
#include "server/backend/cpu/loops/vector.h"

#define OPERANDS1(A) GET(A, in0)
#define OPERANDS2(A, B) OPERANDS1(A), GET(B, in1)
#define OPERANDS3(A, B, C) OPERANDS2(A, B), GET(C, in2)
#define OPERANDS4(A, B, C, D) OPERANDS3(A, B, C), GET(D, in3)
#define OPERANDS5(A, B, C, D, E) OPERANDS4(A, B, C, D), GET(E, in4)
#define CURSORS1 in0 = cursor_of(operands[0])
#define CURSORS2 CURSORS1, in1 = cursor_of(operands[1])
#define CURSORS3 CURSORS2, in2 = cursor_of(operands[2])
#define CURSORS4 CURSORS3, in3 = cursor_of(operands[3])
#define CURSORS5 CURSORS4, in4 = cursor_of(operands[4])

#define PREFETCH1(A) prefetch_lanes(in0, vector, sizeof(A))
#define PREFETCH2(A, B) PREFETCH1(A), prefetch_lanes(in1, vector, sizeof(B))
#define PREFETCH3(A, B, ...) PREFETCH2(A, B)
#define PREFETCH4 PREFETCH3
#define PREFETCH5 PREFETCH3

/* An operand may be an array's own memory. The processor fetches that far enough ahead by itself
 * only in a loop that costs less than this. */
enum { PREFETCHING_COST = 8 };

C32_INLINE void prefetch_lanes(struct cursor at, ptrdiff_t vector, size_t size)
{
    prefetch(at.lanes + (vector & at.mask) * size, PREFETCH_BYTES & at.mask, VECTOR_LANES * size);
}

#define LOOP(function, cost, arity, prefetches, ...)                                               \
    static void loop_##function(const struct vreg *result, const struct vreg *const *operands,     \
                                int count, __attribute__((unused)) int32_t *needs_slow_path)       \
    {                                                                                              \
        struct cursor out = cursor_of(result), CURSORS##arity;                                     \
        EACH_VECTOR(count)                                                                         \
        {                                                                                          \
            if ((cost) >= PREFETCHING_COST && count > PREFETCHED_BLOCK)                            \
                prefetches;                                                                        \
            EACH_LANE_OF_VECTOR                                                                    \
            {                                                                                      \
                __VA_ARGS__;                                                                       \
            }                                                                                      \
        }                                                                                          \
    }
#define LOOP_PLAIN(function, cost, arity, Result, ...)                                             \
    LOOP(function, cost, arity, PREFETCH##arity(__VA_ARGS__),                                      \
         PUT(Result, out, function(OPERANDS##arity(__VA_ARGS__))))
#define ENTRY_PLAIN(function) {loop_##function, false},
#define LOOP_NATIVE LOOP_PLAIN
#define ENTRY_NATIVE ENTRY_PLAIN
#define LOOP_SCALAR(...)
#define ENTRY_SCALAR(function) {NULL, false},

#if defined(__x86_64__) && !defined(__FMA__)
/* Without FMA instructions each fma is a library call, so a vectorised fast path gains nothing. */
#define LOOP_FAST LOOP_SCALAR
#define ENTRY_FAST ENTRY_SCALAR
#else
#define LOOP_FAST(function, cost, arity, Result, ...)                                              \
    LOOP(function, cost, arity, PREFETCH##arity(__VA_ARGS__), c32_flag flag = 0;                   \
         PUT(Result, out, function##_fast(OPERANDS##arity(__VA_ARGS__), &flag));                   \
         needs_slow_path[vector + lane] = flag)
#define ENTRY_FAST(function) {loop_##function, true},
#endif
#define LOOP_HOST LOOP_FAST
#define ENTRY_HOST ENTRY_FAST

#define POINTWISE(name, aliases, parameters, summary, header, forms) forms
#define FORM(name, function, path, cost, ...) LOOP_##path(function, cost, __VA_ARGS__)
#include "kernels/pointwise.def"

/* Whether every dividend has 31 bits and a sign, and every divisor is in [1, 2^30]. */
static bool is_short_division(const struct vreg *const *operands, int count)
{
    const int64_t *x = (const int64_t *)operands[0]->lanes,
                  *y = (const int64_t *)operands[1]->lanes;
    uint64_t excess = 0;
    for (int i = 0, end = operands[0]->uniform ? 1 : count; i < end; i++)
        excess |= ((uint64_t)x[i] + (UINT64_C(1) << 31)) >> 32;
    for (int i = 0, end = operands[1]->uniform ? 1 : count; i < end; i++)
        excess |= ((uint64_t)y[i] - 1) >> 30;
    return !excess;
}

/* Integers have no SIMD division. Short ones are divided in double, where no quotient is close
 * enough to an integer to round to it. */
#define SHORT_DIVISION(function, value)                                                            \
    static void short_##function(const struct vreg *result, const struct vreg *const *operands,    \
                                 int count, int32_t *needs_slow_path)                              \
    {                                                                                              \
        if (!is_short_division(operands, count)) {                                                 \
            loop_##function(result, operands, count, needs_slow_path);                             \
            return;                                                                                \
        }                                                                                          \
        struct cursor out = cursor_of(result), CURSORS2;                                           \
        EACH_LANE(count)                                                                           \
        {                                                                                          \
            double x = (int32_t)GET(c32_int, in0), y = (int32_t)GET(c32_int, in1);                 \
            double quotient = __builtin_floor(x / y);                                              \
            PUT(c32_int, out, (int32_t)(value));                                                   \
        }                                                                                          \
    }
SHORT_DIVISION(c32_floor_divide_ii, quotient)
SHORT_DIVISION(c32_remainder_ii, x - quotient * y)

static const struct form_loop form_loops[] = {
#define loop_c32_floor_divide_ii short_c32_floor_divide_ii
#define loop_c32_remainder_ii short_c32_remainder_ii
#define POINTWISE(name, aliases, parameters, summary, header, forms) forms
#define FORM(name, function, path, ...) ENTRY_##path(function)
#include "kernels/pointwise.def" // NOLINT(readability-duplicate-include)
};

/* X(name, C type, arguments...), in the order of enum scalar. */
#define EACH_SCALAR(X, ...)                                                                        \
    X(bool, bool, __VA_ARGS__)                                                                     \
    X(int, c32_int, __VA_ARGS__)                                                                   \
    X(float, float, __VA_ARGS__)                                                                   \
    X(double, double, __VA_ARGS__)                                                                 \
    X(cfloat, c32_cfloat, __VA_ARGS__)                                                             \
    X(cdouble, c32_cdouble, __VA_ARGS__)
#define CONVERSION(to, To, stem, From) LOOP_PLAIN(stem##to, 1, 1, To, From)
#define CONVERSION_ENTRY(to, To, stem) loop_##stem##to,
#define CONVERSIONS(from, From)                                                                    \
    EACH_SCALAR(CONVERSION, c32_convert_##from##_, From)                                           \
    static pointwise_loop *const from_##from[] = {                                                 \
        EACH_SCALAR(CONVERSION_ENTRY, c32_convert_##from##_)};

CONVERSIONS(bool, bool)
CONVERSIONS(int, c32_int)
CONVERSIONS(float, float)
CONVERSIONS(double, double)
CONVERSIONS(cfloat, c32_cfloat)
CONVERSIONS(cdouble, c32_cdouble)
