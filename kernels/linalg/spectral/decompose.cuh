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

template <class K>
C32_INLINE void svd(const K &k)
{
    constexpr int M = K::ROWS, N = K::COLUMNS;
    Block<K> block{k};
    auto &s = block.state(block.own);
    auto *u = block.elements(block.own), *v = u + SPECTRAL_ELEMENTS(M, N);
    int lane = block.lane;

    block.load();
    bidiagonalise<M, N, K::VECTORS>(u, v, s, lane);
    diagonalise<true>(block, [&] {
        for (int row = lane; row < M; row += N)
            rotate_row<M | 1>(u + row, s.left, s.first, s.last);
        rotate_row<N | 1>(v + lane, s.right, s.first, s.last);
    });
    if (K::VECTORS && s.d[lane] < 0)
        for (int row = 0; row < N; row++)
            v[lane * (N | 1) + row] = scaled(v[lane * (N | 1) + row], -1);
    s.d[lane] = fabs(s.d[lane]);
    block.template store_values<true>();
    if constexpr (K::VECTORS) {
        block.store_columns(k.result2);
        block.store_adjoints(k.result3);
    }
}

/* For larger matrices: computes the operand into `copy`, for a library to overwrite. */
template <class K>
C32_INLINE void copy_operand(const K &k)
{
    c32_uint at = thread_number(), matrix = at;
    c32_int row = take_digit(matrix, k.rows), column = take_digit(matrix, k.columns);
    if (matrix < k.batch)
        k.copy[at] = k.operand0(matrix, column, row);
}

} // namespace linalg::spectral
