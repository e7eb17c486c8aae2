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
    constexpr int N = K::COLUMNS;
    Block<K> block{k};
    auto &s = block.state(block.own);
    auto *a = block.elements(block.own);

    block.load();
    tridiagonalise<N, K::VECTORS>(a, s, block.lane);
    diagonalise<false>(block, [&] { rotate_row<N | 1>(a + block.lane, s.left, s.first, s.last); });
    block.template store_values<false>();
    if constexpr (K::VECTORS)
        block.store_columns(k.result2);
}

/* With SPLIT, two blocks run the same iteration on a matrix, and one makes U and the other V. Each
 * then needs memory for only one matrix, and has half of the rotations to apply. */
template <class K>
C32_INLINE void svd(const K &k)
{
    constexpr int M = K::ROWS, N = K::COLUMNS;
    constexpr int V_OFFSET = K::SPLIT ? 0 : SPECTRAL_ELEMENTS(M, N),
                  V_LEADING = (K::SPLIT ? M : N) | 1;
    bool makes_u = K::VECTORS && (!K::SPLIT || blockIdx.x % 2 == 0);
    bool makes_v = K::VECTORS && (!K::SPLIT || blockIdx.x % 2 == 1);
    Block<K> block{k};
    auto &s = block.state(block.own);
    auto *u = block.elements(block.own), *v = u + V_OFFSET;
    int lane = block.lane;

    block.load();
    bidiagonalise<M, N>(u, s, lane);
    if (makes_v)
        form_v<M, N, V_LEADING>(v, u, s, lane);
    if (makes_u)
        form_u<M, N>(u, s, lane);
    diagonalise<true>(block, [&] {
        for (int row = lane; makes_u && row < M; row += N)
            rotate_row<M | 1>(u + row, s.left, s.first, s.last);
        if (makes_v)
            rotate_row<V_LEADING>(v + lane, s.right, s.first, s.last);
    });
    if (makes_v && s.d[lane] < 0)
        for (int row = 0; row < N; row++)
            v[lane * V_LEADING + row] = scaled(v[lane * V_LEADING + row], -1);
    s.d[lane] = fabs(s.d[lane]);
    block.template store_values<true>();
    if constexpr (K::VECTORS) {
        if (makes_u)
            block.store_columns(k.result2);
        if (makes_v)
            block.template store_adjoints<V_LEADING>(k.result3, V_OFFSET);
    }
}

} // namespace linalg::spectral
