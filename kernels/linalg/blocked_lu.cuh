/* Two of the three steps of a right-looking blocked LU factorisation in device memory. cuBLAS does
 * the third, which subtracts a product from the rows and columns that are left.
 *
 * The matrices are column-major, at k.factors, with k.order rows. Any right-hand sides follow their
 * columns, and are eliminated with them. A panel has K::PANEL columns from k.panel on, or those
 * that are left. */
#pragma once

#include "kernels/linalg/panel.cuh"

namespace linalg
{

template <class T>
struct ColumnMajor {
    T *elements;
    int order;

    template <class K>
    __device__ ColumnMajor(const K &k, c32_int matrix)
        : elements(k.factors + matrix * k.order * k.columns), order(int(k.order))
    {
    }

    DEVICE T &at(int row, c32_int column) const { return elements[column * order + row]; }
};

/* A cluster of K::BLOCKS takes a matrix. It sets k.exchanges and k.failures as LAPACK's getrf. */
template <class K>
C32_INLINE void factor_panel(const K &k)
{
    using T = typename K::Value;
    c32_int matrix = blockIdx.x / K::BLOCKS;
    ColumnMajor<T> a(k, matrix);
    RowMove *moves = (RowMove *)k.moves + matrix * K::PANEL;
    Panel<T, K::PANEL, K::BLOCKS, ColumnMajor<T>> panel = {a, int(k.panel)};
    panel.factor(moves, [&](int row, Candidate<RealOf<T>> pivot) {
        k.exchanges[matrix * k.order + row] = pivot.row + 1;
        if (row == 0 || pivot.size == 0)
            k.failures[matrix] = pivot.size == 0;
    });
    for (int first = 0; first < panel.width; first += K::BLOCKS * blockDim.x / K::PANEL) {
        int j = first + panel.rank / K::PANEL;
        move_rows<T, K::PANEL>(a, panel.panel, moves, panel.panel + j, j < panel.width);
    }
}

/* Makes the panel's exchanges in the other columns, and finishes its rows of U by forward
 * substitution. K::PANEL lanes take a column. */
template <class K>
C32_INLINE void finish_rows(const K &k)
{
    using T = typename K::Value;
    constexpr int PANEL = K::PANEL, ACROSS = MAX_GROUP / PANEL;
    __shared__ T lower[PANEL][PANEL];
    unsigned matrix = blockIdx.x;
    int panel = int(k.panel), width = min(PANEL, int(k.order) - panel), lane = threadIdx.x % PANEL;
    c32_int column = c32_int(take_digit(matrix, (k.columns + ACROSS - 1) / ACROSS)) * ACROSS;
    column += threadIdx.x / PANEL;
    ColumnMajor<T> a(k, matrix);

    bool before = column < panel, after = column >= panel + width && column < k.columns;
    const RowMove *moves = (RowMove *)k.moves + c32_int(matrix) * PANEL;
    T x = move_rows<T, PANEL>(a, panel, moves, column, before || after);
    if (!__syncthreads_or(after))
        return;
    for (int j = threadIdx.x / PANEL; j < PANEL; j += ACROSS)
        lower[j][lane] = j < lane && lane < width ? a.at(panel + lane, panel + j) : T{};
    __syncthreads();
#pragma unroll
    for (int j = 0; j < PANEL - 1; j++) {
        T known = from_lane<PANEL>(x, j);
        if (j < lane)
            x = subtract_product(x, lower[j][lane], known);
    }
    if (after && lane < width)
        a.at(panel + lane, column) = x;
}

} // namespace linalg
