/* The inner loops of spread and interpolate. Each lane has a sum of its own, so that every
 * instruction set gives the same bits. Only table.c includes this. */
#pragma once

#include "server/backend/cpu/loops/vector.h"

/* A vector that stays in registers, and need not be aligned in memory. */
typedef double grid_vector __attribute__((vector_size(NATIVE_BYTES), aligned(8), may_alias));
enum { GRID_VECTOR_LANES = NATIVE_BYTES / sizeof(double) };

static void polynomials(double *values, const double *terms, int term_count, int lanes,
                        const double *x, int count)
{
    enum { TOGETHER = 4 }; /* independent sums, which hide each other's latency */
    for (ptrdiff_t first = 0; first < count; first += TOGETHER)
        for (ptrdiff_t i = 0; i < lanes; i += GRID_VECTOR_LANES) {
            grid_vector sums[TOGETHER] = {0};
            for (ptrdiff_t term = 0; term < term_count; term++) {
                grid_vector coefficients = *(const grid_vector *)(terms + term * lanes + i);
                C32_UNROLL for (ptrdiff_t k = 0; k < TOGETHER; k++) sums[k] =
                    sums[k] * x[least(first + k, count - 1)] + coefficients;
            }
            C32_UNROLL for (ptrdiff_t k = 0; k < TOGETHER; k++)
            {
                *(grid_vector *)(values + least(first + k, count - 1) * lanes + i) = sums[k];
            }
        }
}

static void add_to_rows(const struct weighted_rows *rows, const double *line)
{
    struct weighted_rows r = *rows;
    for (ptrdiff_t z = 0; z < r.planes; z++)
        for (ptrdiff_t i = 0; i < r.length; i += GRID_VECTOR_LANES) {
            grid_vector part = *(const grid_vector *)(line + i) * r.plane_weights[z];
            double *cells = r.first + z * r.plane_step + i;
            for (ptrdiff_t y = 0; y < r.rows; y++)
                *(grid_vector *)(cells + y * r.row_step) += part * r.row_weights[y];
        }
}

static void sum_rows(const struct weighted_rows *rows, double *line)
{
    struct weighted_rows r = *rows;
    for (ptrdiff_t i = 0; i < r.length; i += GRID_VECTOR_LANES) {
        grid_vector sum = {0};
        for (ptrdiff_t z = 0; z < r.planes; z++) {
            const double *cells = r.first + z * r.plane_step + i;
            grid_vector part = {0};
            for (ptrdiff_t y = 0; y < r.rows; y++)
                part += *(const grid_vector *)(cells + y * r.row_step) * r.row_weights[y];
            sum += part * r.plane_weights[z];
        }
        *(grid_vector *)(line + i) = sum;
    }
}
