/* Combines partial results: within a thread group by shuffles and shared memory, and across a grid
 * by letting the last block to finish add them up. The order is fixed, so every run gives the same
 * bits. */
#pragma once

#include "kernels/loops/memory.cuh"

template <class Accumulator>
struct Words {
    unsigned word[(sizeof(Accumulator) + 3) / 4];
};

template <class Accumulator>
DEVICE Accumulator shuffle_down(const Accumulator &accumulator, int distance)
{
    Words<Accumulator> words = {};
    memcpy(&words, &accumulator, sizeof accumulator);
#pragma unroll
    for (unsigned &word : words.word)
        word = __shfl_down_sync(~0u, word, distance);
    return same_bits<Accumulator>(words);
}

/* Reduces over a thread group: GROUP_SIZE threads, STRIDE apart, both powers of two. The group's
 * first thread gets the result. Every thread of the block must call this. */
template <int THREADS, int STRIDE, int GROUP_SIZE, class Accumulator>
DEVICE void reduce_thread_group(Accumulator &accumulator)
{
    constexpr int SPAN = STRIDE * GROUP_SIZE, APART = STRIDE < 32 ? 32 : STRIDE;
#pragma unroll
    for (int distance = (SPAN < 32 ? SPAN : 32) / 2; distance >= STRIDE; distance /= 2)
        accumulator.merge(shuffle_down(accumulator, distance));
    if constexpr (SPAN > APART) {
        __shared__ Words<Accumulator> partial[THREADS];
        if (threadIdx.x % APART < STRIDE)
            memcpy(&partial[threadIdx.x], &accumulator, sizeof accumulator);
        __syncthreads();
        if (threadIdx.x % SPAN < STRIDE)
#pragma unroll
            for (int other = APART; other < SPAN; other += APART)
                accumulator.merge(same_bits<Accumulator>(partial[threadIdx.x + other]));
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

/* Bypasses the L1 cache, which is not coherent with other blocks' writes. */
template <class Accumulator>
DEVICE Accumulator load_partial(const Words<Accumulator> *from)
{
    Words<Accumulator> words;
#pragma unroll
    for (int i = 0; i < sizeof words / 4; i++)
        words.word[i] = __ldcg(&from->word[i]);
    return same_bits<Accumulator>(words);
}
