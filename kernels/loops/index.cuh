/* Arithmetic on loop indices. A kernel's `index` is int if all its indices fit, and else 64
 * bits. */
#pragma once

#include "kernels/math/types.h"

#define DEVICE __device__ __forceinline__

DEVICE int high_product(int n, unsigned m)
{
    return __umulhi(n, m);
}
DEVICE c32_int high_product(c32_int n, c32_uint m)
{
    return __umul64hi(n, m);
}
DEVICE unsigned wrapping(int n)
{
    return n;
}
DEVICE c32_uint wrapping(c32_int n)
{
    return n;
}

/* Divides a number that is not negative, by a multiplication and a shift (Granlund and
 * Montgomery). The host fills it in. */
template <class Index>
struct Divisor {
    Index value;
    decltype(wrapping(Index())) magic;
    Index shift;

    DEVICE Index quotient(Index n) const { return (wrapping(high_product(n, magic)) + n) >> shift; }
};

/* Hides how an index was made from NVRTC's optimiser, which takes minutes over a few nested
 * clamps in a loop. It costs no instruction. */
template <class Index>
DEVICE Index opaque_index(Index n)
{
#ifdef __CUDA_ARCH__
    if constexpr (sizeof n == 8)
        asm("" : "+l"(n));
    else
        asm("" : "+r"(n));
#endif
    return n;
}

template <class Number, class Index>
DEVICE Index clamp(Number n, Index bound)
{
    return opaque_index<Index>(n < 0 ? 0 : n < bound ? Index(n) : bound - 1);
}

DEVICE int clamp(int n, int bound)
{
    return opaque_index(max(min(n, bound - 1), 0));
}

/* A number as an integer, if it is so small that sums of a few fit in 32 bits. Otherwise it asks
 * for the slow path. NaN gives 0. */
constexpr int SMALL_INDEX = 1 << 29;

DEVICE int small_index(float x, c32_flag &needs_slow)
{
    needs_slow |= fabsf(x) > SMALL_INDEX;
    return __float2int_rz(x);
}
DEVICE int small_index(double x, c32_flag &needs_slow)
{
    needs_slow |= !(fabs(x) <= SMALL_INDEX); /* this conversion does not give 0 for NaN */
    return __double2int_rz(x);
}
DEVICE int small_index(c32_int n, c32_flag &needs_slow)
{
    /* It may also be the start of a slice, which must stay within its array. */
    int small = n < -SMALL_INDEX ? -SMALL_INDEX : n > SMALL_INDEX ? SMALL_INDEX : n;
    needs_slow |= small != n;
    return small;
}

template <class Index>
DEVICE bool inside(Index n, Index bound)
{
    return wrapping(n) < wrapping(bound);
}

/* For an index that comes from data, and so has 64 bits even where the loops count in 32. */
DEVICE bool inside(long long n, int bound)
{
    return inside(n, (long long)bound);
}

/* Sets the loops in the mask to their `flat`th combination, in C order. */
template <unsigned MASK, class Index, int RANK>
DEVICE void unravel(Index flat, const Divisor<Index> (&extent)[RANK], Index (&i)[RANK])
{
#pragma unroll
    for (int loop = RANK - 1; loop >= 0; loop--) {
        if (!(MASK >> loop & 1))
            continue;
        bool outermost = MASK % (1u << loop) == 0;
        Index rest = outermost ? 0 : extent[loop].quotient(flat);
        i[loop] = flat - rest * extent[loop].value;
        flat = rest;
    }
}
