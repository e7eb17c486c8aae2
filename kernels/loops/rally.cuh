/* Brings the partial results of a reduction together, in an order that is the same every time. */
#pragma once

#include "kernels/loops/memory.cuh"

template <class Tally>
struct Words {
    unsigned word[(sizeof(Tally) + 3) / 4];
};

template <class Tally>
DEVICE Tally shuffle_down(const Tally &tally, int distance)
{
    Words<Tally> words = {};
    memcpy(&words, &tally, sizeof tally);
#pragma unroll
    for (unsigned &word : words.word)
        word = __shfl_down_sync(~0u, word, distance);
    return same_bits<Tally>(words);
}

/* A team is TEAM threads, STRIDE apart; both are powers of two. Its first thread gets the result.
 * Every thread of the block must call this. */
template <int THREADS, int STRIDE, int TEAM, class Tally>
DEVICE void merge_team(Tally &tally)
{
    constexpr int SPAN = STRIDE * TEAM, APART = STRIDE < 32 ? 32 : STRIDE;
#pragma unroll
    for (int distance = (SPAN < 32 ? SPAN : 32) / 2; distance >= STRIDE; distance /= 2)
        tally.merge(shuffle_down(tally, distance));
    if constexpr (SPAN > APART) {
        __shared__ Words<Tally> posted[THREADS];
        if (threadIdx.x % APART < STRIDE)
            memcpy(&posted[threadIdx.x], &tally, sizeof tally);
        __syncthreads();
        if (threadIdx.x % SPAN < STRIDE)
#pragma unroll
            for (int other = APART; other < SPAN; other += APART)
                tally.merge(same_bits<Tally>(posted[threadIdx.x + other]));
        __syncthreads();
    }
}

/* Call once a block has written its partial results. True in the last of `blocks` to do so, which
 * can then read them all. Leaves the counter at zero. */
DEVICE bool arrives_last(unsigned *counter, unsigned blocks)
{
    __threadfence();
    __syncthreads();
    bool last = __syncthreads_or(threadIdx.x == 0 && atomicInc(counter, blocks - 1) == blocks - 1);
    if (last)
        __threadfence();
    return last;
}

/* Reads past the L1 cache, which does not see other blocks' writes. */
template <class Tally>
DEVICE Tally load_partial(const Words<Tally> *from)
{
    Words<Tally> words;
#pragma unroll
    for (int i = 0; i < sizeof words / 4; i++)
        words.word[i] = __ldcg(&from->word[i]);
    return same_bits<Tally>(words);
}
