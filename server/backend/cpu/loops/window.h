/* The inner loops of sums, minima and maxima over sliding windows. Each lane makes one output, in
 * the order of the terms, so that every instruction set gives the same bits. Only table.c includes
 * this. */
#pragma once

#include "server/backend/cpu/loops/fir.h"

/* `first` takes a term's element and its weight, and `join` combines two such values. The partial
 * results of a batch fill a few vectors. */
// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be in parentheses
#define WINDOW_LOOP(name, Type, first, join)                                                       \
    C32_INLINE void name##_batch(Type *totals, const Type *x, const struct window_terms *terms,    \
                                 int count)                                                        \
    {                                                                                              \
        const Type *weights = (const Type *)terms->weights;                                        \
        Type partial[FIR_VECTORS * NATIVE_BYTES / sizeof(Type)];                                   \
        INDEPENDENT for (ptrdiff_t i = 0; i < count; i++) partial[i] =                             \
            first(x[terms->offsets[0] + i], weights[0]);                                           \
        for (int k = 1; k < terms->count; k++) {                                                   \
            const Type *samples = x + terms->offsets[k];                                           \
            INDEPENDENT for (ptrdiff_t i = 0; i < count; i++) partial[i] =                         \
                join(partial[i], first(samples[i], weights[k]));                                   \
        }                                                                                          \
        INDEPENDENT for (ptrdiff_t i = 0; i < count; i++) totals[i] = join(totals[i], partial[i]); \
    }                                                                                              \
    static void name(void *totals, const void *x, const struct window_terms *terms, int count)     \
    {                                                                                              \
        enum { BATCH = FIR_VECTORS * NATIVE_BYTES / sizeof(Type) };                                \
        int done = 0;                                                                              \
        for (; done + BATCH <= count; done += BATCH)                                               \
            name##_batch((Type *)totals + done, (const Type *)x + done, terms, BATCH);             \
        name##_batch((Type *)totals + done, (const Type *)x + done, terms, count - done);          \
    }
// NOLINTEND(bugprone-macro-parentheses)

#define WEIGHTED(x, weight) ((x) * (weight))
#define UNWEIGHTED(x, weight) ((void)(weight), (x))
#define PLUS(a, b) ((a) + (b))
#define BOTH(a, b) ((a) & (b))
#define EITHER(a, b) ((a) | (b))

WINDOW_LOOP(window_sum_int, c32_uint, WEIGHTED, PLUS)
WINDOW_LOOP(window_sum_float, float, WEIGHTED, PLUS)
WINDOW_LOOP(window_sum_double, double, WEIGHTED, PLUS)
WINDOW_LOOP(window_min_bool, uint8_t, UNWEIGHTED, BOTH)
WINDOW_LOOP(window_min_int, c32_int, UNWEIGHTED, c32_minimum_ii)
WINDOW_LOOP(window_min_float, float, UNWEIGHTED, c32_minimum_rr_f)
WINDOW_LOOP(window_min_double, double, UNWEIGHTED, c32_minimum_rr_d)
WINDOW_LOOP(window_max_bool, uint8_t, UNWEIGHTED, EITHER)
WINDOW_LOOP(window_max_int, c32_int, UNWEIGHTED, c32_maximum_ii)
WINDOW_LOOP(window_max_float, float, UNWEIGHTED, c32_maximum_rr_f)
WINDOW_LOOP(window_max_double, double, UNWEIGHTED, c32_maximum_rr_d)
