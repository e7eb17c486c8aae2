/* The dtypes that matrices are stored in, and the little arithmetic that the kernels need. */
#pragma once

#include "kernels/linalg/arguments.h"
#include "kernels/loops/lanes.cuh"
#include "kernels/loops/memory.cuh"
#include "kernels/loops/report.cuh"

namespace linalg
{

#define LINALG_DTYPE(name)                                                                         \
    struct name {                                                                                  \
        using Stored = c32_stored_##name;                                                          \
        using Value = decltype(c32_widen_##name(Stored()));                                        \
        C32_INLINE Value widen(Stored stored) { return c32_widen_##name(stored); }                 \
    }

LINALG_DTYPE(float16);
LINALG_DTYPE(float32);
LINALG_DTYPE(float64);
LINALG_DTYPE(complex32);
LINALG_DTYPE(bcomplex32);
LINALG_DTYPE(complex64);
LINALG_DTYPE(complex128);
LINALG_DTYPE(ri8);
LINALG_DTYPE(ru8);
LINALG_DTYPE(ri16);
LINALG_DTYPE(ci8);
LINALG_DTYPE(cu8);
LINALG_DTYPE(ci16);

/* Rounds the results of one thread to a dtype, and keeps the report of a narrow one. */
template <class Dtype>
struct Rounder {
    DEVICE typename Dtype::Stored operator()(typename Dtype::Value value) { return value; }
    DEVICE void flush(c32_int *) const {}
};

template <>
struct Rounder<complex32> : Report<c32_cfloat, HalfRange> {
    DEVICE c32_stored_complex32 operator()(c32_cfloat value)
    {
        observe(value);
        return c32_narrow_complex32_cfloat(value);
    }
};

template <>
struct Rounder<bcomplex32> : Report<c32_cfloat, BfloatRange> {
    DEVICE c32_stored_bcomplex32 operator()(c32_cfloat value)
    {
        observe(value);
        return c32_narrow_bcomplex32_cfloat(value);
    }
};

template <bool WANTED = true, class T>
C32_INLINE T conjugate(T x)
{
    if constexpr (WANTED && is_complex<T>)
        x.im = -x.im;
    return x;
}

template <class T>
C32_INLINE auto real_part(T x)
{
    if constexpr (is_complex<T>)
        return x.re;
    else
        return x;
}

template <class T>
C32_INLINE T add(T x, T y)
{
    if constexpr (is_complex<T>)
        return {x.re + y.re, x.im + y.im};
    else
        return x + y;
}

template <class T>
C32_INLINE T not_a_number()
{
    float nan = __int_as_float(0x7fc00000);
    if constexpr (is_complex<T>)
        return {nan, nan};
    else
        return nan;
}

/* sum + x y */
template <class T>
C32_INLINE T add_product(T sum, T x, T y)
{
    if constexpr (is_complex<T>)
        return {fma(-x.im, y.im, fma(x.re, y.re, sum.re)),
                fma(x.im, y.re, fma(x.re, y.im, sum.im))};
    else
        return fma(x, y, sum);
}

C32_INLINE c32_uint thread_number()
{
    return c32_uint(blockIdx.x) * LINALG_THREADS + threadIdx.x;
}

/* Takes the fastest digit off a mixed-radix number. */
template <class Index>
C32_INLINE Index take_digit(Index &number, c32_int radix)
{
    Index rest = number / Index(radix), digit = number - rest * Index(radix);
    number = rest;
    return digit;
}

/* Where one matrix of a batch begins. */
template <int RANK, class Stored, class Index>
C32_INLINE const Stored *matrix_at(const linalg_operand &operand, const linalg_batch &batch,
                                   Index matrix)
{
    const Stored *at = (const Stored *)operand.data;
#pragma unroll
    for (int axis = RANK - 1; axis >= 0; axis--)
        at += c32_int(axis ? take_digit(matrix, batch.extent[axis]) : matrix) *
              operand.batch_stride[axis];
    return at;
}

} // namespace linalg
