/* Running sums along rows. A block takes a span, which is either whole rows or a piece of one. A
 * piece starts from the totals of the pieces before it, which an earlier launch has found. */
#pragma once

#include "kernels/routines/element.cuh"

/* The sum of a stretch of elements, or of those from the last start of a row in it. */
template <class Sum>
struct Stretch {
    Sum sum;
    bool restarts;

    __device__ Stretch then(const Stretch &next) const
    {
        return {next.restarts ? next.sum : sum + next.sum, restarts || next.restarts};
    }

    /* What the thread `distance` before this one in the warp has, or nothing. */
    __device__ Stretch earlier(unsigned distance) const
    {
        Stretch other;
#pragma unroll
        for (int p = 0; p < sizeof sum / sizeof *sum.part; p++)
            other.sum.part[p] = __shfl_up_sync(~0u, sum.part[p], distance);
        other.restarts = __shfl_up_sync(~0u, restarts, distance);
        return threadIdx.x % 32 >= distance ? other : Stretch{};
    }
};

/* Gives what comes before this thread's stretch, starting from `carry`, and moves that on past the
 * whole block. Every thread must call it, with a barrier between two calls. */
template <class Sum>
DEVICE Sum scan_block(Stretch<Sum> stretch, Sum &carry)
{
    __shared__ Stretch<Sum> warps[ROUTINE_THREADS / 32];
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2)
        stretch = stretch.earlier(distance).then(stretch);
    if (threadIdx.x % 32 == 31)
        warps[threadIdx.x / 32] = stretch;
    __syncthreads();
    Stretch<Sum> all = {carry}, before = all;
#pragma unroll
    for (int warp = 0; warp < ROUTINE_THREADS / 32; warp++) {
        if (warp == threadIdx.x / 32)
            before = all;
        all = all.then(warps[warp]);
    }
    carry = all.sum;
    return before.then(stretch.earlier(1)).sum;
}

/* In every thread. */
template <class E>
DEVICE typename E::Sum sum_block(const E *elements, c32_int count)
{
    typename E::Sum mine = {}, total = {};
#pragma unroll 8
    for (c32_int i = threadIdx.x; i < count; i += ROUTINE_THREADS)
        mine = mine + elements[i];
    scan_block({mine}, total);
    return total;
}

struct ScanLayout {
    c32_int count, length; /* of all the elements, and of a row */
    c32_int span, pieces;  /* of a row */

    __device__ c32_int start() const
    {
        return pieces > 1 ? blockIdx.x / pieces * length + blockIdx.x % pieces * span
                          : blockIdx.x * span;
    }

    __device__ c32_int size() const
    {
        return min(span, (pieces > 1 ? (blockIdx.x / pieces + 1) * length : count) - start());
    }
};

template <class E>
DEVICE void total_pieces(const E *from, typename E::Sum *totals, ScanLayout layout)
{
    typename E::Sum total = sum_block(from + layout.start(), layout.size());
    if (threadIdx.x == 0)
        totals[blockIdx.x] = total;
}

/* Scans a thread's own elements in place. A row starts at element `restart`, and every `length`
 * from there. */
template <int ITEMS, class E>
DEVICE void scan_items(E *items, int restart, int length, typename E::Sum &carry)
{
    using Sum = typename E::Sum;
    Stretch<Sum> stretch = {};
    Sum sums[ITEMS];
    int next = restart;
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        stretch = stretch.then({Sum::from(items[i]), i == next});
        next += i == next ? length : 0;
        sums[i] = stretch.sum;
    }
    Sum before = scan_block(stretch, carry);
#pragma unroll
    for (int i = 0; i < ITEMS; i++)
        items[i] = E::from(i < restart ? before + sums[i] : sums[i]);
}

template <class E>
DEVICE void scan_spans(const E *from, typename E::Sum *totals, E *to, ScanLayout layout)
{
    constexpr int ITEMS = SCAN_THREAD_BYTES / sizeof(E), TILE = ITEMS * ROUTINE_THREADS;
    __shared__ E tile[ROUTINE_THREADS][ITEMS + 1];
    c32_int start = layout.start(), end = start + layout.size();
    c32_int piece = blockIdx.x % layout.pieces;
    typename E::Sum carry = {};
    if (piece > 0)
        carry = sum_block(totals + (blockIdx.x - piece), piece);
    for (; start < end; start += TILE) {
        int size = (int)min(end - start, (c32_int)TILE);
#pragma unroll
        for (int i = 0, at = threadIdx.x; i < ITEMS; i++, at += ROUTINE_THREADS)
            tile[at / ITEMS][at % ITEMS] = at < size ? from[start + at] : E{};
        __syncthreads();
        c32_int past = (start + threadIdx.x * ITEMS) % layout.length;
        scan_items<ITEMS>(tile[threadIdx.x], past ? min(layout.length - past, (c32_int)ITEMS) : 0,
                          min(layout.length, (c32_int)ITEMS), carry);
        __syncthreads();
        /* Each thread takes back the very places that it fills next, so no barrier is needed. */
#pragma unroll
        for (int i = 0, at = threadIdx.x; i < ITEMS; i++, at += ROUTINE_THREADS)
            if (at < size)
                to[start + at] = tile[at / ITEMS][at % ITEMS];
    }
}
