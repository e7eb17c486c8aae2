/* Copies between C order and the column-major matrices that cuBLAS and cuSOLVER work on. Those are
 * at k.matrices, with the strides k.leading and k.batch_stride. Each block takes one tile of their
 * first k.rows and k.columns through shared memory, so that its loads and stores both coalesce. */
#pragma once

#include "kernels/linalg/element.cuh"

namespace linalg
{

/* Calls read(matrix, i, j), with neighbouring threads along j, and then write(matrix, i, j, value),
 * with them along i. */
template <class T, class Read, class Write>
C32_INLINE void transpose_tile(c32_int i_count, c32_int j_count, Read read, Write write)
{
    constexpr int EDGE = TRANSPOSE_TILE, STEP = LINALG_THREADS / EDGE;
    __shared__ T tile[EDGE][EDGE + 1];
    unsigned matrix = blockIdx.x;
    c32_int j = c32_int(take_digit(matrix, (j_count + EDGE - 1) / EDGE)) * EDGE;
    c32_int i = c32_int(take_digit(matrix, (i_count + EDGE - 1) / EDGE)) * EDGE;
    int fast = threadIdx.x % EDGE, first = threadIdx.x / EDGE;
#pragma unroll
    for (int slow = 0; slow < EDGE; slow += STEP)
        tile[first + slow][fast] =
            read(matrix, min(i + first + slow, i_count - 1), min(j + fast, j_count - 1));
    __syncthreads();
#pragma unroll
    for (int slow = 0; slow < EDGE; slow += STEP)
        if (i + fast < i_count && j + first + slow < j_count)
            write(matrix, i + fast, j + first + slow, tile[fast][first + slow]);
}

template <auto OPERAND, class K>
C32_INLINE void to_columns(const K &k)
{
    using T = typename K::Value;
    transpose_tile<T>(
        k.rows, k.columns,
        [&](c32_int matrix, c32_int row, c32_int column) {
            return (k.*OPERAND)(matrix, row, column);
        },
        [&](c32_int matrix, c32_int row, c32_int column, T value) {
            k.matrices[matrix * k.batch_stride + column * k.leading + row] = value;
        });
}

/* K::LOWER and K::UPPER keep only that triangle. `failures` may be null. */
template <class K, class T>
C32_INLINE void from_columns(const K &k, T *output, const int *failures)
{
    transpose_tile<T>(
        k.columns, k.rows,
        [&](c32_int matrix, c32_int column, c32_int row) {
            if (failures && failures[matrix])
                return not_a_number<T>();
            if ((K::LOWER && column > row) || (K::UPPER && column < row))
                return T{};
            return k.matrices[matrix * k.batch_stride + column * k.leading + row];
        },
        [&](c32_int matrix, c32_int column, c32_int row, T value) {
            output[(matrix * k.rows + row) * k.columns + column] = value;
        });
}

} // namespace linalg
