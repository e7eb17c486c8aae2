/* The loops that mix a packed real transform: see steps/fft/packing.h. Only table.c includes this.
 *
 * With Z the packed transform, the spectra of the even and the odd samples give
 *
 *     X[k] = e + o        X[M - k] = conj(e - o)
 *
 * where e = (Z[k] + conj(Z[M - k])) / 2, o = w[k] (Z[k] - conj(Z[M - k])), and the weight w[k] is
 * -i exp(-i pi k / M) / 2. With conj(w) the same step goes back, to a transform whose
 * inverse is half of what the whole spectrum's would be. */
#pragma once

#include <string.h>

#include "kernels/math/all.h"
#include "server/backend/cpu/loops/vector.h"

// NOLINTBEGIN(bugprone-macro-parentheses): a type cannot be in parentheses
#define MIX_LOOPS(p, Complex)                                                                      \
    C32_INLINE void mix_pair_##p(Complex *bin, Complex *mirror, Complex coarse, Complex fine)      \
    {                                                                                              \
        Complex a = *bin, b = {mirror->re, -mirror->im};                                           \
        Complex e = {(a.re + b.re) / 2, (a.im + b.im) / 2};                                        \
        Complex o =                                                                                \
            c32_multiply_cc_##p(c32_multiply_cc_##p(coarse, fine), c32_subtract_cc_##p(a, b));     \
        *bin = (Complex){e.re + o.re, e.im + o.im};                                                \
        *mirror = (Complex){e.re - o.re, o.im - e.im};                                             \
    }                                                                                              \
    /* Compilers vectorise a backward run only of whole words, so that is a step of its own. */    \
    C32_INLINE void reverse_##p(Complex *to, const Complex *from)                                  \
    {                                                                                              \
        EACH_LANE_OF_VECTOR memcpy(to + lane, from + VECTOR_LANES - 1 - lane, sizeof *to);         \
    }                                                                                              \
    static void mix_pairs_##p(void *bins, void *mirrors, const void *coarse, const void *fine,     \
                              int count)                                                           \
    {                                                                                              \
        const Complex factor = *(const Complex *)coarse, *weights = fine;                          \
        Complex *bin = bins, *mirror = mirrors, reversed[VECTOR_LANES];                            \
        ptrdiff_t k = 0;                                                                           \
        for (; k + VECTOR_LANES <= count; k += VECTOR_LANES) {                                     \
            Complex *lowest = mirror - (k + VECTOR_LANES - 1);                                     \
            reverse_##p(reversed, lowest);                                                         \
            EACH_LANE_OF_VECTOR                                                                    \
            mix_pair_##p(bin + k + lane, reversed + lane, factor, weights[k + lane]);              \
            reverse_##p(lowest, reversed);                                                         \
        }                                                                                          \
        for (; k < count; k++)                                                                     \
            mix_pair_##p(bin + k, mirror - k, factor, weights[k]);                                 \
    }                                                                                              \
    static void mix_unpaired_##p(void *line, int64_t length, bool inverse)                         \
    {                                                                                              \
        Complex *z = line, ends = {z->re, inverse ? z[length].re : z->im};                         \
        Complex mixed = {ends.re + ends.im, ends.re - ends.im};                                    \
        z[0] = inverse ? (Complex){mixed.re / 2, mixed.im / 2} : (Complex){mixed.re, 0};           \
        z[length] = (Complex){mixed.im, 0};                                                        \
        if (length % 2 == 0)                                                                       \
            z[length / 2].im = 0 - z[length / 2].im;                                               \
    }
// NOLINTEND(bugprone-macro-parentheses)

MIX_LOOPS(f, c32_cfloat)
MIX_LOOPS(d, c32_cdouble)
