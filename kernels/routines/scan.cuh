/* Running sums along rows, as a segmented inclusive scan. A block takes a span, which is either
 * several whole rows or a piece of one. Pieces use reduce-then-scan: one launch sums each
 * piece, and in the next a piece starts from the totals of those before it.
 *
 * A "sum" is whatever an element type's Sum does with +, which must be associative and commutative.
 * accumulate.cuh has types for products, minima and maxima. */
#pragma once

#include "kernels/routines/element.cuh"

/* The operand of the segmented scan: the sum of consecutive elements. If a row starts among
 * them, `restarts` is set, and the sum covers only those from the last such start.
 * Always give both members: NVRTC 13.0 leaves `restarts` undefined in SegmentSum{f()}. */
template <class Sum>
struct SegmentSum {
    Sum sum;
    bool restarts;

    __device__ SegmentSum then(const SegmentSum &next) const
    {
        return {next.restarts ? next.sum : sum + next.sum, restarts || next.restarts};
    }

    /* The value of the lane `distance` before this one, or the identity if there is none. */
    __device__ SegmentSum earlier(unsigned distance) const
    {
        SegmentSum other;
#pragma unroll
        for (int p = 0; p < sizeof sum / sizeof *sum.part; p++)
            other.sum.part[p] = __shfl_up_sync(~0u, sum.part[p], distance);
        other.restarts = __shfl_up_sync(~0u, restarts, distance);
        return threadIdx.x % 32 >= distance ? other : SegmentSum{Sum::identity(), false};
    }
};

/* An exclusive scan over the block's threads. Returns the sum before this thread's elements,
 * starting from `carry`, and advances `carry` past the block. Every thread must call it, with a
 * barrier between two calls. */
template <class Sum>
DEVICE Sum scan_block(SegmentSum<Sum> segment, Sum &carry)
{
    __shared__ SegmentSum<Sum> warps[ROUTINE_THREADS / 32];
#pragma unroll
    for (int distance = 1; distance < 32; distance *= 2)
        segment = segment.earlier(distance).then(segment);
    if (threadIdx.x % 32 == 31)
        warps[threadIdx.x / 32] = segment;
    __syncthreads();
    SegmentSum<Sum> all = {carry, false}, before = all;
#pragma unroll
    for (int warp = 0; warp < ROUTINE_THREADS / 32; warp++) {
        if (warp == threadIdx.x / 32)
            before = all;
        all = all.then(warps[warp]);
    }
    carry = all.sum;
    return before.then(segment.earlier(1)).sum;
}

/* Sums the elements with the whole block. Every thread gets the total. */
template <class E>
DEVICE typename E::Sum sum_block(const E *elements, c32_int count)
{
    typename E::Sum mine = E::Sum::identity(), total = mine;
#pragma unroll 8
    for (c32_int i = threadIdx.x; i < count; i += ROUTINE_THREADS)
        mine = mine + E::Sum::from(elements[i]);
    scan_block({mine, false}, total);
    return total;
}

struct ScanLayout {
    c32_int count, length; /* elements in all, and in a row */
    c32_int span, pieces;  /* elements for each block, and blocks for each row */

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
    SegmentSum<Sum> segment = {Sum::identity(), false};
    Sum sums[ITEMS];
    int next = restart;
#pragma unroll
    for (int i = 0; i < ITEMS; i++) {
        segment = segment.then({Sum::from(items[i]), i == next});
        next += i == next ? length : 0;
        sums[i] = segment.sum;
    }
    Sum before = scan_block(segment, carry);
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
    typename E::Sum carry = E::Sum::identity();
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
        /* Each thread reads only the slots that it fills next, so no barrier is needed. */
#pragma unroll
        for (int i = 0, at = threadIdx.x; i < ITEMS; i++, at += ROUTINE_THREADS)
            if (at < size)
                to[start + at] = tile[at / ITEMS][at % ITEMS];
    }
}
