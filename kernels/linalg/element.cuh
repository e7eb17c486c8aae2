/* The dtypes that matrices are stored in, and the little arithmetic that the kernels need. */
#pragma once

#include "kernels/linalg/arguments.h"
#include "kernels/storage.h"

namespace linalg
{

constexpr unsigned ALL_LANES = 0xffffffffu;

template <class T>
struct wide {
    using Stored = T;
    using Value = T;
    static constexpr bool narrow = false;
    C32_INLINE T widen(T stored) { return stored; }
    C32_INLINE T round(T value) { return value; }
};

using float32 = wide<float>;
using float64 = wide<double>;
using complex64 = wide<c32_cfloat>;
using complex128 = wide<c32_cdouble>;

struct complex32 {
    using Stored = unsigned;
    using Value = c32_cfloat;
    static constexpr bool narrow = true, bfloat = false;
    static constexpr float least_normal = 0x1p-14f, least_overflow = 65520.f;
    C32_INLINE Value widen(Stored stored) { return c32_widen_complex32(stored); }
    C32_INLINE Stored round(Value value) { return c32_narrow_complex32_cfloat(value); }
};

struct bcomplex32 {
    using Stored = unsigned;
    using Value = c32_cfloat;
    static constexpr bool narrow = true, bfloat = true;
    static constexpr float least_normal = 0x1p-126f, least_overflow = 0x1.ffp127f;
    C32_INLINE Value widen(Stored stored) { return c32_widen_bcomplex32(stored); }
    C32_INLINE Stored round(Value value) { return c32_narrow_bcomplex32_cfloat(value); }
};

/* Neighbours that one instruction loads or stores. */
template <class T, int COUNT>
struct alignas(sizeof(T) * COUNT) Packet {
    T item[COUNT];
};

/* Rounds the values of one thread to a dtype, and keeps its report. */
template <class Dtype>
struct Rounder {
    int overflows = 0;
    bool normal = false, nonzero = false;

    __device__ __forceinline__ typename Dtype::Stored operator()(typename Dtype::Value value)
    {
        if constexpr (Dtype::narrow) {
            float re = fabsf(value.re), im = fabsf(value.im), most = 0x1.fffffep127f;
            normal |= !(re < Dtype::least_normal && im < Dtype::least_normal);
            nonzero |= re != 0 || im != 0;
            overflows += re <= most && im <= most && fmaxf(re, im) >= Dtype::least_overflow;
        }
        return Dtype::round(value);
    }

    __device__ __forceinline__ void report(c32_int *words) const
    {
        if constexpr (Dtype::narrow) {
            if (overflows)
                atomicAdd((c32_uint *)words, (c32_uint)overflows);
            if (normal ? !words[1] : nonzero && !words[2])
                words[normal ? 1 : 2] = 1;
        }
    }
};

template <class T>
constexpr bool is_complex = false;
template <>
constexpr bool is_complex<c32_cfloat> = true;
template <>
constexpr bool is_complex<c32_cdouble> = true;

template <bool WANTED = true, class T>
C32_INLINE T conjugate(T x)
{
    if constexpr (WANTED && is_complex<T>)
        x.im = -x.im;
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

/* The value that another lane of the same aligned group of LANES has. */
template <int LANES, class T>
C32_INLINE T from_lane(T x, int lane)
{
    if constexpr (is_complex<T>)
        return {from_lane<LANES>(x.re, lane), from_lane<LANES>(x.im, lane)};
    else
        return __shfl_sync(ALL_LANES, x, lane, LANES);
}

/* Every lane of the group gets the same bits. */
template <int LANES, class T>
C32_INLINE T sum_over_lanes(T x)
{
#pragma unroll
    for (int step = LANES / 2; step > 0; step /= 2)
        x = add(x, from_lane<LANES>(x, threadIdx.x ^ step));
    return x;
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
C32_INLINE const Stored *matrix_at(const linalg_factor &factor, const linalg_batch &batch,
                                   Index matrix)
{
    const Stored *at = (const Stored *)factor.data;
#pragma unroll
    for (int axis = RANK - 1; axis >= 0; axis--)
        at += c32_int(axis ? take_digit(matrix, batch.extent[axis]) : matrix) *
              factor.batch_stride[axis];
    return at;
}

} // namespace linalg
