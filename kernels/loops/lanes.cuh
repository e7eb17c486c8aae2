/* Real or complex values that pass between the lanes of a warp, in aligned groups of LANES. Every
 * lane of the warp must make the call. */
#pragma once

#include "kernels/loops/index.cuh"

constexpr unsigned ALL_LANES = 0xffffffffu;

template <class T>
constexpr bool is_complex = false;
template <>
constexpr bool is_complex<c32_cfloat> = true;
template <>
constexpr bool is_complex<c32_cdouble> = true;

/* The value that another lane of the group has. */
template <int LANES, class T>
DEVICE T from_lane(T x, int lane)
{
    if constexpr (is_complex<T>)
        return {from_lane<LANES>(x.re, lane), from_lane<LANES>(x.im, lane)};
    else
        return __shfl_sync(ALL_LANES, x, lane, LANES);
}

/* Every lane of the group gets the same bits. */
template <int LANES, class T>
DEVICE T sum_over_lanes(T x)
{
    if constexpr (is_complex<T>) {
        return {sum_over_lanes<LANES>(x.re), sum_over_lanes<LANES>(x.im)};
    } else {
#pragma unroll
        for (int step = LANES / 2; step > 0; step /= 2)
            x += from_lane<LANES>(x, threadIdx.x ^ step);
        return x;
    }
}
