/* Order statistics by radix selection. The key of each wanted rank is found a digit at a time, from
 * the top: a histogram of the keys that share its known bits shows what the next digit is. One read
 * of a row serves all of its ranks.
 *
 * A block does all of that for a row in select_in_row. If rows are split among blocks, then each
 * digit takes a launch of count_piece and one of narrow_row. */
#pragma once

#include "kernels/routines/order.cuh"

struct Search {
    c32_uint prefix; /* the key's known bits, and zeros below them */
    c32_uint rank;   /* among the keys that have those bits */
};

static_assert(sizeof(Search) == SELECT_SEARCH_WORDS * sizeof(c32_uint), "the launch allocates it");

template <int RANKS, class Count>
struct Selection {
    Search searches[RANKS];
    Count counts[RANKS][SELECT_DIGITS];

    /* Searches with equal prefixes share the histogram of the first of them. */
    __device__ int histogram_of(int search) const
    {
        int first = 0;
        while (searches[first].prefix != searches[search].prefix)
            first++;
        return first;
    }

    __device__ void clear_counts()
    {
        for (int search = 0; search < RANKS; search++)
            for (int digit = threadIdx.x; digit < SELECT_DIGITS; digit += ROUTINE_THREADS)
                counts[search][digit] = 0;
    }
};

/* The lowest bit of the digit that follows the `known` top bits. The last digit may overlap them.
 */
template <class Key>
DEVICE int digit_shift(int known)
{
    return max(8 * (int)sizeof(Key) - known - SELECT_DIGIT_BITS, 0);
}

template <class Order, int RANKS, class Key>
DEVICE void count_digits(Selection<RANKS, unsigned> &selection, const Key *row, c32_int length,
                         c32_int piece, c32_int pieces, int known)
{
    Key mask = ~(~(Key)0 >> known), prefixes[RANKS];
    int shift = digit_shift<Key>(known);
#pragma unroll
    for (int search = 0; search < RANKS; search++) /* no masked key equals 1 */
        prefixes[search] =
            selection.histogram_of(search) == search ? (Key)selection.searches[search].prefix : 1;
    selection.clear_counts();
    __syncthreads();
    visit_piece<Order>(row, length, piece, pieces, [&](Key key) {
        int found = -1;
#pragma unroll
        for (int search = 0; search < RANKS; search++)
            found = (key & mask) == prefixes[search] ? search : found;
        if (found >= 0)
            atomicAdd(&selection.counts[found][(key >> shift) % SELECT_DIGITS], 1);
    });
    __syncthreads();
}

/* Adds the next digit to each search. The last goes first, so that histogram_of only sees prefixes
 * from before this digit. */
template <class Key, int RANKS, class Count>
DEVICE void narrow_searches(Selection<RANKS, Count> &selection, int known)
{
    constexpr int OWN = SELECT_DIGITS / ROUTINE_THREADS;
    for (int search = RANKS - 1; search >= 0; search--) {
        const Count *counts = selection.counts[selection.histogram_of(search)] + threadIdx.x * OWN;
        Search before = selection.searches[search];
        Count total = 0;
#pragma unroll
        for (int i = 0; i < OWN; i++)
            total += counts[i];
        Count rank = (Count)before.rank - count_before(total); /* wraps if it lies earlier */
        if (rank < total) {
            int i = 0;
            for (; rank >= counts[i]; i++)
                rank -= counts[i];
            c32_uint digit = threadIdx.x * OWN + i;
            selection.searches[search] = {before.prefix | digit << digit_shift<Key>(known), rank};
        }
        __syncthreads();
    }
}

template <class Order, int RANKS, class Key>
DEVICE void select_in_row(const Key *from, const c32_uint *ranks, Key *to, c32_int length)
{
    __shared__ Selection<RANKS, unsigned> selection;
    c32_int row = blockIdx.x;
    if (threadIdx.x < RANKS)
        selection.searches[threadIdx.x] = {0, ranks[row * RANKS + threadIdx.x]};
    __syncthreads();
#pragma unroll 1
    for (int known = 0; known < 8 * sizeof(Key); known += SELECT_DIGIT_BITS) {
        count_digits<Order>(selection, from + row * length, length, 0, 1, known);
        narrow_searches<Key>(selection, known);
    }
    if (threadIdx.x < RANKS)
        to[row * RANKS + threadIdx.x] = Order::bits((Key)selection.searches[threadIdx.x].prefix);
}

/* `state` holds a Selection for each row, and starts as zeros. */
template <class Order, int RANKS, class Key>
DEVICE void count_piece(const Key *from, c32_uint *state, c32_int length, c32_int pieces, int known)
{
    __shared__ Selection<RANKS, unsigned> own;
    c32_int row = blockIdx.x / pieces;
    auto &whole = ((Selection<RANKS, c32_uint> *)state)[row];
    if (threadIdx.x < RANKS)
        own.searches[threadIdx.x] = whole.searches[threadIdx.x];
    __syncthreads();
    count_digits<Order>(own, from + row * length, length, blockIdx.x % pieces, pieces, known);
    for (int search = 0; search < RANKS; search++)
        for (int digit = threadIdx.x; digit < SELECT_DIGITS; digit += ROUTINE_THREADS)
            if (own.counts[search][digit])
                atomicAdd(&whole.counts[search][digit], (c32_uint)own.counts[search][digit]);
}

template <class Order, int RANKS, class Key>
DEVICE void narrow_row(const c32_uint *ranks, c32_uint *state, Key *to, int known)
{
    c32_int row = blockIdx.x;
    auto &selection = ((Selection<RANKS, c32_uint> *)state)[row];
    if (known == 0 && threadIdx.x < RANKS)
        selection.searches[threadIdx.x].rank = ranks[row * RANKS + threadIdx.x];
    __syncthreads();
    narrow_searches<Key>(selection, known);
    selection.clear_counts();
    if (known + SELECT_DIGIT_BITS >= 8 * sizeof(Key) && threadIdx.x < RANKS)
        to[row * RANKS + threadIdx.x] = Order::bits((Key)selection.searches[threadIdx.x].prefix);
}
