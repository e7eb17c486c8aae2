/* What sorting, selection and compaction share: keys, a walk along a row, and a scan of counts. */
#pragma once

#include "kernels/routines/element.cuh"

/* An order maps the bits of a value to an unsigned key that compares the same way, and back. */
template <class Bits>
struct Unsigned {
    using Key = Bits;
    __device__ static Key key(Bits bits) { return bits; }
    __device__ static Bits bits(Key key) { return key; }
};

struct Signed {
    using Key = c32_uint;
    __device__ static Key key(Key bits) { return bits ^ 1ULL << 63; }
    __device__ static Key bits(Key key) { return key ^ 1ULL << 63; }
    __device__ static Key canonical(Key bits) { return bits; }
};

/* A NaN loses its sign, and so comes last. */
template <class Bits, Bits INFINITE>
struct Floating {
    using Key = Bits;
    static constexpr Bits SIGN = (Bits)1 << (8 * sizeof(Bits) - 1);
    __device__ static Key key(Bits bits)
    {
        return bits >= SIGN && bits - SIGN <= INFINITE ? ~bits : bits | SIGN;
    }
    __device__ static Bits bits(Key key) { return key >= SIGN ? key - SIGN : ~key; }
    /* One pattern for all NaNs, and one for 0 and -0. */
    __device__ static Bits canonical(Bits bits)
    {
        return (bits & ~SIGN) > INFINITE ? ~SIGN : bits == SIGN ? 0 : bits;
    }
};

using Floats = Floating<unsigned, 0x7f800000U>;
using Doubles = Floating<c32_uint, 0x7ff0000000000000ULL>;

/* For argsort: values that NumPy ranks as equal get equal keys. There is no way back to bits. */
template <class Order, bool DESCENDING>
struct Ranked {
    using Key = typename Order::Key;
    __device__ static Key key(Key bits)
    {
        return Order::key(Order::canonical(bits)) ^ (DESCENDING ? ~(Key)0 : 0);
    }
};

/* Calls visit(key) for each element of one of the `pieces` equal parts of a row, with the whole
 * block. */
template <class Order, class Key, class Visit>
DEVICE void visit_piece(const Key *row, c32_int length, c32_int piece, c32_int pieces, Visit visit)
{
    constexpr int LOADS = 64 / sizeof(Key), TILE = LOADS * ROUTINE_THREADS;
    c32_int span = ((length + pieces - 1) / pieces + TILE - 1) / TILE * TILE;
    c32_int start = piece * span, end = min(start + span, length);
    for (; start + TILE <= end; start += TILE) {
        Key bits[LOADS];
#pragma unroll
        for (int i = 0; i < LOADS; i++)
            bits[i] = (row + start + threadIdx.x)[i * ROUTINE_THREADS];
#pragma unroll
        for (int i = 0; i < LOADS; i++)
            visit(Order::key(bits[i]));
    }
#pragma unroll 4
    for (c32_int at = start + threadIdx.x; at < end; at += ROUTINE_THREADS)
        visit(Order::key(row[at]));
}

/* The sum of `count` over the threads before this one in the block. Every thread must call it, with
 * a barrier between two calls. */
template <class Count>
DEVICE Count count_before(Count count)
{
    __shared__ Count warps[ROUTINE_THREADS / 32];
    Count sum = count;
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2) {
        Count earlier = __shfl_up_sync(~0u, sum, distance);
        sum += threadIdx.x % 32 >= distance ? earlier : 0;
    }
    if (threadIdx.x % 32 == 31)
        warps[threadIdx.x / 32] = sum;
    __syncthreads();
#pragma unroll
    for (int warp = 0; warp < ROUTINE_THREADS / 32 - 1; warp++)
        sum += warp < threadIdx.x / 32 ? warps[warp] : 0;
    return sum - count;
}
