/* Transforms of 2 M real samples, as complex ones of length M.
 *
 * Neighbouring samples are packed as the parts of one value. From the transform Z of those, bins k
 * and M - k of the real signal's spectrum are
 *
 *     X[k] = conj(Z[M - k]) + t        X[M - k] = conj(Z[k] - t)
 *
 * where t = w[k] (Z[k] - conj(Z[M - k])), and w[k] = (1 - i exp(-i pi k / M)) / 2. With conj(w) the
 * same step goes back. Bin k and its mirror image are in two butterflies that one thread holds, so
 * the step needs no shared memory. */
#pragma once

#include "kernels/fft/pass.cuh"

namespace fft
{

template <bool INVERSE, class C>
DEVICE void mix(C &bin, C &mirror, const C *weight)
{
    C w = load(weight), difference = {bin.re - mirror.re, bin.im + mirror.im};
    C t = multiply(difference, C{w.re, INVERSE ? -w.im : w.im});
    C mixed = {mirror.re + t.re, t.im - mirror.im};
    mirror = {bin.re - t.re, t.im - bin.im};
    bin = mixed;
}

/* Turns a group's packed transform into bins of the spectrum or, with INVERSE, back. `first` is the
 * group's first butterfly. If its number is 0 it also has bin M, as `nyquist`. */
template <bool INVERSE, class B, class C>
DEVICE void mix_mirror_images(const B &first, C (*x)[B::radix], C &nyquist, const C *weights)
{
    constexpr int R = B::radix;
    if (first.number) {
#pragma unroll
        for (int n = 0; n < R; n++)
            mix<INVERSE>(x[0][n], x[1][R - 1 - n], weights + first.number + n * B::per_line);
        return;
    }
    /* Each of these two butterflies is its own mirror image. */
    if constexpr (INVERSE)
        x[0][0].im = nyquist.im = 0;
    else
        nyquist = x[0][0];
#pragma unroll
    for (int n = 0; n <= R / 2; n++)
        mix<INVERSE>(x[0][n], n ? x[0][R - n] : nyquist, weights + n * B::per_line);
#pragma unroll
    for (int n = 0; n < (R + 1) / 2; n++)
        mix<INVERSE>(x[1][n], x[1][R - 1 - n], weights + B::per_line / 2 + n * B::per_line);
}

} // namespace fft
