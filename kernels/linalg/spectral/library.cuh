/* The copies to and from cuSOLVER's matrices, and the check of its vectors. K is that of a routine
 * with fused operands, and has the `batch`, and the `rows` and `columns` that the library sees.
 *
 * Where values underflow inside it, syevd gives NaN or wrong vectors with no report (CUDA 13.0).
 * With RESCALED, elements under 2^FLOOR therefore become zero, and the rest are multiplied by
 * LIBRARY_UNIT. eig does without that, because its values can depend on the least element.
 *
 * The reduction may still reach underflow, if the matrix is steeply graded or cancels exactly, as
 * one of all ones does. So the results are checked, and a matrix that fails gets a flag in `redo`.
 * With RETRY, the copies take only those, for a call in double. They add noise as large as one
 * rounding error of the largest element, which leaves nothing tiny and nothing to cancel. */
#pragma once

#include "kernels/linalg/spectral/state.cuh"

namespace linalg::spectral
{

/* The operand's largest part is near 1. */
constexpr double LIBRARY_UNIT = 0x1p30;
constexpr double RETRY_NOISE = 0x1p-53;

template <class To, class From>
C32_INLINE void assign(To &to, From from, double factor = 1)
{
    to = from_parts<To>(real_part(from) * factor, imaginary_part(from) * factor);
}

/* A fixed pseudo-random number with a magnitude from 0.5 to 1.5. */
C32_INLINE double noise(unsigned i)
{
    unsigned bits = (i + 1) * 0x9e3779b9u;
    bits = (bits ^ bits >> 15) * 0x85ebca6bu;
    return (bits >> 31 ? -1 : 1) * (0.5 + (bits << 1) * 0x1p-32);
}

template <class K>
C32_INLINE bool is_copied(const K &k, c32_int matrix)
{
    if constexpr (K::RETRY)
        return matrix < k.batch && k.redo[matrix];
    else
        return matrix < k.batch;
}

/* Computes the operand into `copy`, for the library to overwrite. */
template <class K>
C32_INLINE void copy_to_library(const K &k)
{
    c32_uint at = thread_number(), matrix = at;
    c32_int row = take_digit(matrix, k.rows), column = take_digit(matrix, k.columns);
    if (at < k.batch)
        k.result1[at] = 0; /* for matrices that the library does not report on there */
    if (!is_copied(k, matrix))
        return;
    auto x = k.operand0(matrix, column, row);
    if constexpr (K::RETRY) {
        double real = real_part(x) + RETRY_NOISE * noise(column * k.rows + row);
        assign(k.copy[at], c32_cdouble{real, imaginary_part(x)}, LIBRARY_UNIT);
    } else {
        bool negligible =
            double(fmax(fabs(real_part(x)), fabs(imaginary_part(x)))) < ldexp(1.0, K::FLOOR);
        assign(k.copy[at], x, !K::RESCALED ? 1 : negligible ? 0 : LIBRARY_UNIT);
    }
}

/* From `values`, and the first MATRICES of `vectors` and `right_vectors`, to the results. None has
 * more elements than the operand. */
template <class K>
C32_INLINE void copy_from_library(const K &k)
{
    c32_uint at = thread_number(), matrix = at;
    c32_int row = take_digit(matrix, k.rows), column = take_digit(matrix, k.columns);
    if (!is_copied(k, matrix))
        return;
    c32_int value = matrix * k.columns + column;
    if (row == 0) {
        auto own = k.values[value];
        /* In a cluster, syevd's values can be out of order by a rounding error. */
        if constexpr (K::ASCENDING)
            for (c32_int before = value - column; before < value; before++)
                own = k.values[before] > own ? k.values[before] : own;
        assign(k.result0[value], own, K::RESCALED ? 1 / LIBRARY_UNIT : 1);
    }
    if constexpr (K::RESCALED && !K::RETRY)
        if (row == 0 && !isfinite(k.values[value]))
            k.redo[matrix] = 1;
    if constexpr (K::MATRICES > 0)
        assign(k.result2[at], k.vectors[at]);
    if constexpr (K::MATRICES > 1)
        if (row < k.columns)
            assign(k.result3[value * k.columns + row], k.right_vectors[value * k.columns + row]);
}

/* ---- Freivalds' check that `vectors` V are orthonormal: V^H (V x) must be x ----
 *
 * Element i of x is noise(i). Both kernels give a warp each element of a product. */

/* `image` = V x, in double. */
template <class K>
C32_INLINE void multiply_probe(const K &k)
{
    c32_uint matrix = thread_number() / 32;
    c32_int row = take_digit(matrix, k.rows);
    if (matrix >= k.batch)
        return;
    c32_cdouble sum = {};
#pragma unroll 4
    for (c32_int column = threadIdx.x % 32; column < k.columns; column += 32) {
        c32_cdouble term;
        assign(term, k.vectors[(matrix * k.columns + column) * k.rows + row], noise(column));
        sum = add(sum, term);
    }
    sum = sum_over_lanes<32>(sum);
    if (threadIdx.x % 32 == 0)
        k.image[matrix * k.rows + row] = sum;
}

/* An element of V^H V x - x is about as large as that column of V^H V - I. */
template <class K>
C32_INLINE void check_probe(const K &k)
{
    c32_uint vector = thread_number() / 32, matrix = vector;
    c32_int column = take_digit(matrix, k.columns);
    if (matrix >= k.batch)
        return;
    c32_cdouble sum = {};
#pragma unroll 4
    for (c32_int row = threadIdx.x % 32; row < k.rows; row += 32) {
        c32_cdouble element;
        assign(element, conjugate(k.vectors[vector * k.rows + row]));
        sum = add_product(sum, element, k.image[matrix * k.rows + row]);
    }
    sum = sum_over_lanes<32>(sum);
    double limit = (8 + k.rows) * double(Limits<decltype(real_part(*k.vectors))>::EPSILON);
    if (!(hypot(sum.re - noise(column), sum.im) <= limit))
        k.redo[matrix] = 1;
}

} // namespace linalg::spectral
