/* Reads what a large factorisation does not report from its factors. These are column-major, of
 * k.order, at k.factors and k.batch_stride apart. k.failures has the library's `info` for each
 * matrix. */
#pragma once

#include "kernels/linalg/arithmetic.cuh"
#include "kernels/linalg/pivots.h"

namespace linalg
{

/* Fails the matrices in which a pivot has cancelled. A block of 32 warps takes 32 pivots, one in
 * each lane, and each warp a slice of their terms. */
template <class K>
C32_INLINE void check_pivots(const K &k)
{
    __shared__ double largest[32][32];
    constexpr bool SINGLE = sizeof(RealOf<typename K::Value>) == sizeof(float);
    unsigned matrix = blockIdx.x;
    int lane = threadIdx.x % 32, slice = threadIdx.x / 32;
    c32_int n = k.order, first = take_digit(matrix, (n + 31) / 32) * 32;
    c32_int j = min(first + lane, n - 1), length = first / 32 + 1;
    const auto *a = k.factors + c32_int(matrix) * k.batch_stride;

    cancellation terms = cancellation_start(norm1(a[j * n + j]), j, SINGLE, false);
#pragma unroll 4
    for (c32_int i = min(j, (slice + 1) * length) - 1; i >= slice * length; i--)
        cancellation_add(&terms, double(norm1(a[i * n + j])) * norm1(a[j * n + i]));
    largest[slice][lane] = terms.largest;
    __syncthreads();
    bool cancelled = terms.cause > 0;
    for (int later = slice + 1; later < 32; later++)
        cancelled &= terms.tolerance * terms.cause > largest[later][lane];
    if (cancelled)
        k.failures[matrix] = 1;
}

/* A block of one warp takes a matrix. */
template <class K>
C32_INLINE void multiply_pivots(const K &k)
{
    c32_int n = k.order, matrix = blockIdx.x;
    determinant product = {{1, 0}, 0};
    for (c32_int j = threadIdx.x; j < n; j += 32) {
        auto pivot = convert<c32_cdouble>(k.factors[matrix * k.batch_stride + j * n + j]);
        determinant_multiply(&product, scale(pivot, k.exchanges[matrix * n + j] == j + 1 ? 1 : -1));
    }
    for (int step = 16; step > 0; step /= 2) {
        product.exponent += from_lane<32>(product.exponent, threadIdx.x ^ step);
        determinant_multiply(&product, from_lane<32>(product.significand, threadIdx.x ^ step));
    }
    if (threadIdx.x > 0)
        return;
    /* After a zero pivot, a library may leave NaN in the later ones. */
    k.result0[matrix] =
        convert<typename K::Value>(k.failures[matrix] ? c32_cdouble{} : product.significand);
    k.result1[matrix] = product.exponent;
}

/* A NaN that Cholesky did not reject has spread to the last pivot. A block is one thread. */
template <class K>
C32_INLINE void check_last_pivot(const K &k)
{
    auto last = real_part(k.factors[(blockIdx.x + c32_int(1)) * k.order * k.order - 1]);
    if (last != last)
        k.failures[blockIdx.x] = 1;
}

} // namespace linalg
