/* The inner loop of a FIR filter. Each lane sums one output, in the order of the taps, so that
 * every instruction set gives the same bits. Only table.c includes this. */
#pragma once

#include <string.h>

#include "server/backend/cpu/loops/vector.h"

enum { FIR_VECTORS = 4 };

#define FIR_LOOP(name, Real)                                                                       \
    static void name(double *totals, const void *x, ptrdiff_t step, const void *taps,              \
                     int tap_count, int count)                                                     \
    {                                                                                              \
        typedef Real Vector __attribute__((vector_size(NATIVE_BYTES)));                            \
        enum { LANES = sizeof(Vector) / sizeof(Real), OUTPUTS = FIR_VECTORS * LANES };             \
        for (ptrdiff_t first = 0; first < count; first += OUTPUTS) {                               \
            Vector sums[FIR_VECTORS] = {0};                                                        \
            for (ptrdiff_t k = 0; k < tap_count; k++) {                                            \
                C32_UNROLL for (ptrdiff_t v = 0; v < FIR_VECTORS; v++)                             \
                {                                                                                  \
                    Vector samples;                                                                \
                    memcpy(&samples, (const Real *)x + first + v * LANES - step * k,               \
                           sizeof samples);                                                        \
                    sums[v] += ((const Real *)taps)[k] * samples;                                  \
                }                                                                                  \
            }                                                                                      \
            Real outputs[OUTPUTS];                                                                 \
            memcpy(outputs, sums, sizeof outputs);                                                 \
            INDEPENDENT for (ptrdiff_t i = 0; i < OUTPUTS; i++) totals[first + i] += outputs[i];   \
        }                                                                                          \
    }

FIR_LOOP(fir_float, float)
FIR_LOOP(fir_double, double)
