/* The copies to and from cuSOLVER's matrices, which may have more precision than the routine's. K
 * is that of a routine with fused operands, and has the `batch` and the `rows` and `columns` that
 * the library sees. */
#pragma once

#include "kernels/linalg/spectral/state.cuh"

namespace linalg::spectral
{

template <class To, class From>
C32_INLINE void assign(To &to, From from)
{
    to = make<To>(real_part(from), imag_of(from));
}

/* Computes the operand into `copy`, for the library to overwrite. */
template <class K>
C32_INLINE void copy_operand(const K &k)
{
    c32_uint at = thread_number(), matrix = at;
    c32_int row = take_digit(matrix, k.rows), column = take_digit(matrix, k.columns);
    if (matrix < k.batch)
        assign(k.copy[at], k.operand0(matrix, column, row));
}

/* From `values`, `u` and `v` to the results of svd, which has the adjoint of V. */
template <class K>
C32_INLINE void copy_singular_system(const K &k)
{
    c32_uint at = thread_number(), matrix = at;
    c32_int row = take_digit(matrix, k.rows), column = take_digit(matrix, k.columns), n = k.columns;
    if (matrix >= k.batch)
        return;
    assign(k.result2[at], k.u[at]);
    if (row < n)
        assign(k.result3[(matrix * n + column) * n + row],
               conjugate(k.v[(matrix * n + row) * n + column]));
    if (row == 0)
        assign(k.result0[matrix * n + column], k.values[matrix * n + column]);
}

} // namespace linalg::spectral
