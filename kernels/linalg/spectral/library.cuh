/* The copies to and from cuSOLVER's matrices. K is that of a routine with fused operands, and has
 * the `batch`, and the `rows` and `columns` that the library sees.
 *
 * syevd gives NaN for a matrix that is graded so steeply that squares underflow (CUDA 13.0). So the
 * library always works in double precision. With RESCALED, elements far below the rounding error
 * also become zero, and the rest are moved up, away from underflow. eig does without that, because
 * its values can depend on the least element. */
#pragma once

#include "kernels/linalg/spectral/state.cuh"

namespace linalg::spectral
{

constexpr double LIBRARY_UNIT = 0x1p30, LIBRARY_FLOOR = 0x1p-200; /* the largest part is near 1 */

template <class To, class From>
C32_INLINE void assign(To &to, From from, double factor = 1)
{
    to = make<To>(real_part(from) * factor, imag_of(from) * factor);
}

/* Computes the operand into `copy`, for the library to overwrite. */
template <class K>
C32_INLINE void copy_to_library(const K &k)
{
    c32_uint at = thread_number(), matrix = at;
    c32_int row = take_digit(matrix, k.rows), column = take_digit(matrix, k.columns);
    if (matrix >= k.batch)
        return;
    auto x = k.operand0(matrix, column, row);
    bool negligible = double(fmax(fabs(real_part(x)), fabs(imag_of(x)))) < LIBRARY_FLOOR;
    assign(k.copy[at], x, !K::RESCALED ? 1 : negligible ? 0 : LIBRARY_UNIT);
}

/* From `values`, and the first MATRICES of `vectors` and `right_vectors`, to the results. None has
 * more elements than the operand. */
template <class K>
C32_INLINE void copy_from_library(const K &k)
{
    c32_int at = thread_number(), values = c32_int(k.batch) * k.columns;
    if (at < values)
        assign(k.result0[at], k.values[at], K::RESCALED ? 1 / LIBRARY_UNIT : 1);
    if constexpr (K::MATRICES > 0)
        if (at < values * k.rows)
            assign(k.result2[at], k.vectors[at]);
    if constexpr (K::MATRICES > 1)
        if (at < values * k.columns)
            assign(k.result3[at], k.right_vectors[at]);
}

} // namespace linalg::spectral
