/* Brings matrices into the forms that cuBLAS and cuSOLVER take, and their results back. */
#pragma once

#include "kernels/linalg/element.cuh"

namespace linalg
{

template <class Dtype, int RANK, bool CONJUGATE>
C32_INLINE void pack(const arrange_arguments &p)
{
    c32_uint at = thread_number(), number = at;
    c32_int k = take_digit(number, p.k), row = take_digit(number, p.operand.rows);
    if (number >= p.batch.count)
        return;
    auto *matrix = matrix_at<RANK, typename Dtype::Stored>(p.operand, p.batch, number);
    auto value = Dtype::widen(matrix[row * p.operand.row_stride + k * p.operand.k_stride]);
    ((decltype(value) *)p.output)[at] = conjugate<CONJUGATE>(value);
}

template <class T, int RANK>
C32_INLINE void list_matrices(const arrange_arguments &p)
{
    c32_uint at = thread_number();
    if (at < p.batch.count)
        ((const T **)p.output)[at] = matrix_at<RANK, T>(p.operand, p.batch, at);
}

/* Copies a library's column-major result, p.a, to the output. p.b has the library's int32 `info`
 * for each matrix, and one that failed becomes NaN. */
template <class T, bool LOWER>
C32_INLINE void unpack(const factor_arguments &p)
{
    c32_uint at = thread_number(), matrix = at;
    c32_int column = take_digit(matrix, p.columns), row = take_digit(matrix, p.order);
    if (matrix >= p.batch)
        return;
    bool failed = ((const int *)p.b)[matrix] != 0;
    if constexpr (LOWER) { /* a NaN that Cholesky did not reject has spread to the last pivot */
        auto last = real_part(((const T *)p.a)[(matrix + 1) * p.order * p.order - 1]);
        failed |= last != last;
    }
    T value = {};
    if (!LOWER || column <= row)
        value = ((const T *)p.a)[(matrix * p.columns + column) * p.order + row];
    ((T *)p.output)[at] = failed ? not_a_number<T>() : value;
    if (row == 0 && column == 0)
        p.failures[matrix] = failed;
}

} // namespace linalg
