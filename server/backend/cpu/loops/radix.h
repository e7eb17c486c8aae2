/* The loop of a pass with an odd radix r: see steps/fft/primes.c. Only table.c includes this.
 *
 * Rows j and r - j have conjugate factors. So with c + i s = exp(-2 pi i j k / r), and sums over j
 * from 1 to r / 2, the factors are real and bins k and r - k share the work:
 *
 *     a = x[0] + the sum of c (x[j] + x[r - j])        X[k] = a + i b
 *     b = the sum of s (x[j] - x[r - j])               X[r - k] = a - i b
 */
#pragma once

#include <string.h>

#include "kernels/math/all.h"
#include "server/backend/cpu/loops/vector.h"

enum { RADIX_VECTORS = 4 }; /* of each of a and b, which stay in registers */

/* For a multiple of 8 bytes, too few to be worth a call. The last piece may overlap another. */
C32_INLINE void copy_run(char *to, const char *from, size_t bytes)
{
    if (bytes >= NATIVE_BYTES) {
        for (size_t at = 0; at + NATIVE_BYTES < bytes; at += NATIVE_BYTES)
            memcpy(to + at, from + at, NATIVE_BYTES);
        memcpy(to + bytes - NATIVE_BYTES, from + bytes - NATIVE_BYTES, NATIVE_BYTES);
        return;
    }
    UNROLLED for (size_t at = 0; at < NATIVE_BYTES - 8; at += 8)
    {
        memcpy(to + at, from + at, 8);
        if (at + 8 == bytes)
            return;
    }
}

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be in parentheses
#define RADIX_LOOP(p, Complex, Real)                                                               \
    enum { RADIX_LANES_##p = RADIX_BYTES / sizeof(Complex) };                                      \
    typedef struct {                                                                               \
        _Alignas(CACHE_LINE) Complex lane[RADIX_LANES_##p];                                        \
    } radix_row_##p;                                                                               \
    static void load_row_##p(radix_row_##p *row, const Complex *tile,                              \
                             const struct radix_pass *pass, const struct radix_columns *columns,   \
                             int64_t number)                                                       \
    {                                                                                              \
        const Complex *from = tile + number * pass->columns;                                       \
        const Complex *twiddles = (const Complex *)pass->twiddles + number * pass->columns;        \
        bool has_twiddles = number > 0 && pass->columns > 1; /* that are not 1 */                  \
        radix_row_##p factors;                                                                     \
        if (columns->count < RADIX_LANES_##p)                                                      \
            *row = factors = (radix_row_##p){0};                                                   \
        for (int r = 0, at = 0; r < columns->run_count; at += columns->runs[r++].count) {          \
            struct column_run run = columns->runs[r];                                              \
            copy_run((char *)&row->lane[at], (const char *)&from[run.first],                       \
                     run.count * sizeof *tile);                                                    \
            if (has_twiddles)                                                                      \
                copy_run((char *)&factors.lane[at], (const char *)&twiddles[run.column],           \
                         run.count * sizeof *tile);                                                \
        }                                                                                          \
        if (!has_twiddles)                                                                         \
            return;                                                                                \
        /* A factor of 1 is skipped, since its imaginary 0 would turn an infinity into a NaN. */   \
        EACH_OF(RADIX_LANES_##p)                                                                   \
        {                                                                                          \
            Complex x = row->lane[lane], w = factors.lane[lane],                                   \
                    product = c32_multiply_cc_##p(x, w);                                           \
            bool is_one = (w.re == 1) & (w.im == 0);                                               \
            row->lane[lane] = (Complex){is_one ? x.re : product.re, is_one ? x.im : product.im};   \
        }                                                                                          \
    }                                                                                              \
    static void store_row_##p(const radix_row_##p *row, Complex *tile,                             \
                              const struct radix_pass *pass, const struct radix_columns *columns,  \
                              int64_t number)                                                      \
    {                                                                                              \
        Complex *to = tile + number * pass->columns;                                               \
        for (int r = 0, at = 0; r < columns->run_count; at += columns->runs[r++].count)            \
            copy_run((char *)&to[columns->runs[r].first], (const char *)&row->lane[at],            \
                     columns->runs[r].count * sizeof *tile);                                       \
    }                                                                                              \
    /* sums[0] is x[0], and `roots` has the factors of bin k. */                                   \
    C32_INLINE void weigh_rows_##p(radix_row_##p *a, radix_row_##p *b, const radix_row_##p *sums,  \
                                   const radix_row_##p *differences, const Complex *roots,         \
                                   int half)                                                       \
    {                                                                                              \
        typedef Real Vector __attribute__((vector_size(NATIVE_BYTES), may_alias));                 \
        for (int first = 0; first < RADIX_BYTES / NATIVE_BYTES; first += RADIX_VECTORS) {          \
            Vector a_part[RADIX_VECTORS], b_part[RADIX_VECTORS] = {0};                             \
            UNROLLED for (int v = 0; v < RADIX_VECTORS; v++) a_part[v] =                           \
                ((const Vector *)sums)[first + v];                                                 \
            for (int j = 1; j <= half; j++)                                                        \
                UNROLLED for (int v = 0; v < RADIX_VECTORS; v++)                                   \
                {                                                                                  \
                    a_part[v] += roots[j].re * ((const Vector *)&sums[j])[first + v];              \
                    b_part[v] += roots[j].im * ((const Vector *)&differences[j])[first + v];       \
                }                                                                                  \
            UNROLLED for (int v = 0; v < RADIX_VECTORS; v++)                                       \
            {                                                                                      \
                ((Vector *)a)[first + v] = a_part[v];                                              \
                ((Vector *)b)[first + v] = b_part[v];                                              \
            }                                                                                      \
        }                                                                                          \
    }                                                                                              \
    static void radix_##p(void *tile, const struct radix_pass *pass,                               \
                          const struct radix_columns *columns)                                     \
    {                                                                                              \
        radix_row_##p sums[LARGEST_RADIX / 2 + 1], differences[LARGEST_RADIX / 2 + 1], a, b, low,  \
            high;                                                                                  \
        int half = pass->radix / 2;                                                                \
        load_row_##p(sums, tile, pass, columns, 0);                                                \
        for (int j = 1; j <= half; j++) {                                                          \
            load_row_##p(&low, tile, pass, columns, j);                                            \
            load_row_##p(&high, tile, pass, columns, pass->radix - j);                             \
            EACH_OF(RADIX_LANES_##p)                                                               \
            {                                                                                      \
                sums[j].lane[lane] = c32_add_cc_##p(low.lane[lane], high.lane[lane]);              \
                differences[j].lane[lane] = c32_subtract_cc_##p(low.lane[lane], high.lane[lane]);  \
            }                                                                                      \
        }                                                                                          \
        for (ptrdiff_t k = 0; k <= half; k++) {                                                    \
            weigh_rows_##p(&a, &b, sums, differences,                                              \
                           (const Complex *)pass->roots + k * (half + 1), half);                   \
            EACH_OF(RADIX_LANES_##p)                                                               \
            {                                                                                      \
                Complex x = a.lane[lane], y = b.lane[lane];                                        \
                low.lane[lane] = (Complex){x.re - y.im, x.im + y.re};                              \
                high.lane[lane] = (Complex){x.re + y.im, x.im - y.re};                             \
            }                                                                                      \
            store_row_##p(k ? &low : &a, tile, pass, columns, k);                                  \
            if (k)                                                                                 \
                store_row_##p(&high, tile, pass, columns, pass->radix - k);                        \
        }                                                                                          \
    }
// NOLINTEND(bugprone-macro-parentheses)

RADIX_LOOP(f, c32_cfloat, float)
RADIX_LOOP(d, c32_cdouble, double)
