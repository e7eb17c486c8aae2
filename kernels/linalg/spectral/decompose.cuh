/* eigh and svd of a batch of small matrices, by LAPACK's method: reflectors reduce a matrix to two
 * real diagonals, and the QR iteration reduces those to one. state.cuh describes K. */
#pragma once

#include "kernels/linalg/spectral/reflectors.cuh"
#include "kernels/linalg/spectral/sweeps.cuh"

namespace linalg::spectral
{

template <class K>
C32_INLINE void eigh(const K &k)
{
    constexpr int N = K::COLUMNS, LEADING = Block<K>::LEADING;
    Block<K> block{k};
    auto *a = block.elements(block.own);

    block.load();
    tridiagonalise<LEADING, K::VECTORS>(a, block.state(block.own), block.thread);
    diagonalise<false>(block, [&](const SweepOf<K> &sweep) {
        rotate_rows<N, LEADING>(a, sweep.left, sweep.first, sweep.last, block.thread);
    });
    block.template store_values<false>();
    if constexpr (K::VECTORS)
        block.store_columns(k.result2);
}

/* With SPLIT, two blocks run the same iteration on a matrix, and one makes U and the other V. Each
 * then needs memory for only one matrix, and has half of the rotations to apply. */
template <class K>
C32_INLINE void svd(const K &k)
{
    constexpr int M = K::ROWS, N = K::COLUMNS, LEADING = Block<K>::LEADING;
    constexpr int V_OFFSET = K::SPLIT ? 0 : N * LEADING;
    constexpr int V_LEADING = K::SPLIT ? LEADING : SPECTRAL_LEADING(N, K::PARTS);
    bool makes_u = K::VECTORS && (!K::SPLIT || blockIdx.x % 2 == 0);
    bool makes_v = K::VECTORS && (!K::SPLIT || blockIdx.x % 2 == 1);
    Block<K> block{k};
    auto &s = block.state(block.own);
    auto *u = block.elements(block.own), *v = u + V_OFFSET;
    auto t = block.thread;

    block.load();
    bidiagonalise<M, LEADING>(u, s, t);
    if (makes_v)
        form_v<LEADING, V_LEADING>(v, u, s, t);
    if (makes_u)
        form_u<M, LEADING>(u, s, t);
    diagonalise<true>(block, [&](const SweepOf<K> &sweep) {
        if (makes_u)
            rotate_rows<M, LEADING>(u, sweep.left, sweep.first, sweep.last, t);
        if (makes_v)
            rotate_rows<N, V_LEADING>(v, sweep.right, sweep.first, sweep.last, t);
    });
    if (t.rank < N) {
        if (makes_v && s.d[t.rank] < 0)
            for (int row = 0; row < N; row++)
                v[t.rank * V_LEADING + row] = scale(v[t.rank * V_LEADING + row], -1);
        s.d[t.rank] = fabs(s.d[t.rank]);
    }
    block.template store_values<true>();
    if constexpr (K::VECTORS) {
        if (makes_u)
            block.store_columns(k.result2);
        if (makes_v)
            block.template store_adjoints<V_LEADING>(k.result3, V_OFFSET);
    }
}

} // namespace linalg::spectral
