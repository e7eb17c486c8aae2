/* Brings matrices into the forms that cuBLAS and cuSOLVER take, and their results back. */
#pragma once

#include "kernels/linalg/element.cuh"

namespace linalg
{

template <class Dtype, int RANK, bool CONJUGATE>
C32_INLINE void pack(const arrange_arguments &p)
{
    c32_uint at = thread_number(), number = at;
    c32_int depth = take_digit(number, p.depth), row = take_digit(number, p.factor.rows);
    if (number >= p.batch.count)
        return;
    auto *matrix = matrix_at<RANK, typename Dtype::Stored>(p.factor, p.batch, number);
    auto value = Dtype::widen(matrix[row * p.factor.row_stride + depth * p.factor.depth_stride]);
    ((decltype(value) *)p.output)[at] = conjugate<CONJUGATE>(value);
}

template <class T, int RANK>
C32_INLINE void list_matrices(const arrange_arguments &p)
{
    c32_uint at = thread_number();
    if (at < p.batch.count)
        ((const T **)p.output)[at] = matrix_at<RANK, T>(p.factor, p.batch, at);
}

/* a is a library's result, by columns, and b its int32 verdict on each matrix. */
template <class T, bool LOWER>
C32_INLINE void unpack(const factor_arguments &p)
{
    c32_uint at = thread_number(), matrix = at;
    c32_int column = take_digit(matrix, p.columns), row = take_digit(matrix, p.order);
    if (matrix >= p.batch)
        return;
    bool failed = ((const int *)p.b)[matrix] != 0;
    if constexpr (LOWER) { /* a NaN that passed for positive has reached the last pivot */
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
