/* Brings matrices into the forms that cuBLAS and cuSOLVER take. */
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

} // namespace linalg
