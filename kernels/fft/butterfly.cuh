/* Butterflies: forward DFTs of up to 32 points in one thread's registers, by Cooley-Tukey
 * decimation in time, with the twiddle factors folded into fused multiply-adds.
 *
 * Values are passed by value, and most loops are written as pack expansions. NVRTC simplifies such
 * a function once, before it inlines it. Unrolled loops and arrays that are passed by reference
 * wait until the whole kernel is one function, where they take it far longer. */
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

/* Count<N> is Sequence<0, 1 ... N - 1>. */
template <int... N>
struct Sequence {
};

template <int LEFT, int... N>
struct Counter : Counter<LEFT - 1, LEFT - 1, N...> {
};

template <int... N>
struct Counter<0, N...> {
    using All = Sequence<N...>;
};

template <int N>
using Count = typename Counter<N>::All;

template <class T, int N>
struct Array {
    T at[N];
};

/* a + s b, for a real s. */
template <class C>
DEVICE C add_scaled(C a, double s, C b)
{
    using Real = decltype(a.re);
    return {fma(Real(s), b.re, a.re), fma(Real(s), b.im, a.im)};
}

/* a + b and a - b. */
template <class C>
DEVICE Array<C, 2> radix2(C a, C b)
{
    return {{{a.re + b.re, a.im + b.im}, {a.re - b.re, a.im - b.im}}};
}

/* a + w b and a - w b, in six operations: the difference is 2 a less the sum. */
template <class C>
DEVICE Array<C, 2> radix2(C a, C b, C w)
{
    C sum = {fma(w.re, b.re, fma(-w.im, b.im, a.re)), fma(w.re, b.im, fma(w.im, b.re, a.im))};
    return {{sum, add_scaled(C{-sum.re, -sum.im}, 2, a)}};
}

/* z w root<N, R>(). Here and below, w is 1 and is not read unless TWIDDLED. */
template <bool TWIDDLED, int N, int R, class C>
DEVICE C twiddle(C z, const C *w)
{
    if constexpr (TWIDDLED)
        return multiply(z, rotate<N, R>(*w));
    else
        return rotate<N, R>(z);
}

/* radix2(a, twiddle(b, w)). */
template <bool TWIDDLED, int N, int R, class C>
DEVICE Array<C, 2> twiddled_radix2(C a, C b, const C *w)
{
    if constexpr (TWIDDLED)
        return radix2(a, b, rotate<N, R>(*w));
    else if constexpr (4 * N % R != 0)
        return radix2(a, b, root<N, R, C>());
    else
        return radix2(a, rotate<N, R>(b));
}

/* Completes a DFT of odd prime length, from input 0 and the radix2 of each input j and P - j. As a
 * pack expansion, its P^2 / 4 steps would take longer to compile than these loops. */
template <int P, class C>
DEVICE Array<C, P> combine_pairs(C first, Array<Array<C, 2>, P / 2> pairs)
{
    constexpr Roots<P> roots;
    Array<C, P> x = {{first}};
#pragma unroll
    for (int q = 1; q <= P / 2; q++) {
        C even = first, odd = pairs.at[0].at[1]; /* odd lacks a factor of roots.at[q].im */
#pragma unroll
        for (int j = 1; j <= P / 2; j++) {
            even = add_scaled(even, roots.at[j * q % P].re, pairs.at[j - 1].at[0]);
            if (j > 1)
                odd =
                    add_scaled(odd, roots.at[j * q % P].im / roots.at[q].im, pairs.at[j - 1].at[1]);
        }
        C sum = pairs.at[q - 1].at[0];
        x.at[0] = {x.at[0].re + sum.re, x.at[0].im + sum.im};
        x.at[q] = add_scaled(even, roots.at[q].im, C{-odd.im, odd.re});
        x.at[P - q] = add_scaled(even, roots.at[q].im, C{odd.im, -odd.re});
    }
    return x;
}

/* The DFT of odd prime length P of parts[j][K] (w root<K, P M>())^j, where powers[j - 1] is w^j. J
 * counts to P / 2. */
template <bool TWIDDLED, int K, int P, int M, class C, int... J>
DEVICE Array<C, P> odd_butterfly(Array<Array<C, M>, P> parts, const C *powers, Sequence<J...>)
{
    Array<Array<C, 2>, P / 2> pairs = {{twiddled_radix2<TWIDDLED, (P - 1 - J) * K, P * M>(
        twiddle<TWIDDLED, (J + 1) * K, P * M>(parts.at[J + 1].at[K], powers + J),
        parts.at[P - 1 - J].at[K], powers + P - 2 - J)...}};
    return combine_pairs<P>(parts.at[0].at[K], pairs);
}

template <bool TWIDDLED, int R, int STEP, class C>
DEVICE Array<C, R> dft(const C *x, const C *powers);

/* One step of Cooley-Tukey: P DFTs of length M, and then M of length P. J counts to P, K to M, and
 * N to P M. */
template <bool TWIDDLED, int STEP, class C, int... J, int... K, int... N>
DEVICE Array<C, sizeof...(N)> decimate(const C *x, const C *powers, Sequence<J...>, Sequence<K...>,
                                       Sequence<N...>)
{
    constexpr int P = sizeof...(J), M = sizeof...(K);
    Array<Array<C, M>, P> parts = {{dft<TWIDDLED, M, STEP * P>(x + STEP * J, powers + P - 1)...}};
    if constexpr (P == 2) {
        Array<C, 2> y[] = {
            twiddled_radix2<TWIDDLED, K, P * M>(parts.at[0].at[K], parts.at[1].at[K], powers)...};
        return {{y[N % M].at[N / M]...}};
    } else {
        Array<C, P> y[] = {odd_butterfly<TWIDDLED, K>(parts, powers, Count<P / 2>())...};
        return {{y[N % M].at[N / M]...}};
    }
}

/* The DFT of x[STEP n] w^n. For each prime factor p of R, from the least, `powers` holds v, v^2 ...
 * v^(p - 1), where v is w to the product of the factors before p. */
template <bool TWIDDLED, int R, int STEP, class C>
DEVICE Array<C, R> dft(const C *x, const C *powers)
{
    if constexpr (R == 1) {
        return {{*x}};
    } else {
        constexpr int P = least_factor(R);
        return decimate<TWIDDLED, STEP>(x, powers, Count<P>(), Count<R / P>(), Count<R>());
    }
}

/* Not memcpy, for which CUDA 12.4 keeps both arrays in local memory. */
template <class C, int... N>
DEVICE void copy(C *to, Array<C, sizeof...(N)> from, Sequence<N...>)
{
    ((to[N] = from.at[N]), ...);
}

/* Replaces x by its dft. */
template <bool TWIDDLED, int R, class C>
DEVICE void butterfly(C (&x)[R], const C *powers)
{
    copy(x, dft<TWIDDLED, R, 1>(x, powers), Count<R>());
}

} // namespace fft
