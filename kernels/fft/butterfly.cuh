/* Butterflies: forward DFTs of up to 32 points in one thread's registers, by Cooley-Tukey
 * decimation in time, with the twiddle factors folded into fused multiply-adds. */
#pragma once

#include "kernels/fft/roots.cuh"

namespace fft
{

__device__ constexpr int least_factor(int n)
{
    int factor = 2;
    while (n % factor)
        factor++;
    return factor;
}

/* How many powers of its twiddle a butterfly reads: p - 1 for each prime factor p. */
__device__ constexpr int power_count(int radix)
{
    return radix == 1 ? 0 : least_factor(radix) - 1 + power_count(radix / least_factor(radix));
}

/* a + s b, for a real s. */
template <class C>
DEVICE C add_scaled(C a, double s, C b)
{
    using Real = decltype(a.re);
    return {fma(Real(s), b.re, a.re), fma(Real(s), b.im, a.im)};
}

/* a, b = a + b, a - b. */
template <class C>
DEVICE void radix2(C &a, C &b)
{
    C sum = {a.re + b.re, a.im + b.im};
    b = {a.re - b.re, a.im - b.im};
    a = sum;
}

/* a, b = a + w b, a - w b, in six operations: the difference is 2 a less the sum. */
template <class C>
DEVICE void radix2(C &a, C &b, C w)
{
    C sum = {fma(w.re, b.re, fma(-w.im, b.im, a.re)), fma(w.re, b.im, fma(w.im, b.re, a.im))};
    b = add_scaled(C{-sum.re, -sum.im}, 2, a);
    a = sum;
}

/* Completes a DFT of odd prime length, after radix2 has been applied to each y[j] and y[P - j]. */
template <int P, class C>
DEVICE void combine_pairs(C (&y)[P])
{
    constexpr Roots<P> roots;
    C x[P] = {y[0]};
#pragma unroll
    for (int q = 1; q <= P / 2; q++) {
        C even = y[0], odd = y[P - 1]; /* odd lacks a factor of roots.im[q] */
#pragma unroll
        for (int j = 1; j <= P / 2; j++) {
            even = add_scaled(even, roots.re[j * q % P], y[j]);
            if (j > 1)
                odd = add_scaled(odd, roots.im[j * q % P] / roots.im[q], y[P - j]);
        }
        x[0] = {x[0].re + y[q].re, x[0].im + y[q].im};
        x[q] = add_scaled(even, roots.im[q], C{-odd.im, odd.re});
        x[P - q] = add_scaled(even, roots.im[q], C{odd.im, -odd.re});
    }
#pragma unroll
    for (int q = 0; q < P; q++)
        y[q] = x[q];
}

/* The transform of prime length P of y[j] (w exp(-2 pi i k / R))^j, where powers[j - 1] is w^j.
 * Without TWIDDLED, w is 1. */
template <int R, bool TWIDDLED, int P, class C>
DEVICE void prime_butterfly(C (&y)[P], int k, const C *powers)
{
    using Real = decltype(y[0].re);
    constexpr Roots<R> roots;
    auto twiddle = [&](int j) {
        return TWIDDLED ? rotate<R>(powers[j - 1], j * k)
                        : C{Real(roots.re[j * k]), Real(roots.im[j * k])};
    };
#pragma unroll
    for (int j = P - 1; j >= P - P / 2; j--) {
        int mate = P == 2 ? 0 : P - j;
        if (mate)
            y[mate] = TWIDDLED ? multiply(y[mate], twiddle(mate)) : rotate<R>(y[mate], mate * k);
        if (TWIDDLED || 4 * j * k % R) {
            radix2(y[mate], y[j], twiddle(j));
        } else {
            y[j] = rotate<R>(y[j], j * k);
            radix2(y[mate], y[j]);
        }
    }
    if constexpr (P > 2)
        combine_pairs(y);
}

/* Replaces x by the transform of x[n] w^n. For each prime factor p of R, from the least, `powers`
 * holds v, v^2 ... v^(p - 1), where v is w to the product of the factors before p. */
template <bool TWIDDLED, int R, class C>
DEVICE void butterfly(C (&x)[R], const C *powers)
{
    if constexpr (R > 1) {
        constexpr int P = least_factor(R), M = R / P;
        C parts[P][M];
#pragma unroll
        for (int j = 0; j < P; j++) {
#pragma unroll
            for (int m = 0; m < M; m++)
                parts[j][m] = x[P * m + j];
            butterfly<TWIDDLED>(parts[j], powers + P - 1);
        }
#pragma unroll
        for (int k = 0; k < M; k++) {
            C y[P];
#pragma unroll
            for (int j = 0; j < P; j++)
                y[j] = parts[j][k];
            prime_butterfly<R, TWIDDLED>(y, k, powers);
#pragma unroll
            for (int j = 0; j < P; j++)
                x[k + M * j] = y[j];
        }
    }
}

} // namespace fft
