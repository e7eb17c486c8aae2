/* A kernel with no reduction: each thread takes DEPTH of the k.count bundles, and ends. */
#pragma once

#include "kernels/loops/bundle.cuh"

template <int THREADS, int DEPTH, class K>
DEVICE void map(const K &k)
{
    using index = typename K::index;
    hand_over_early();
    typename K::Notes notes;
    k.peek(notes);
    Bundle<K> bundles[DEPTH];
#pragma unroll
    for (int b = 0; b < DEPTH; b++) {
        index flat = (index(blockIdx.x) * DEPTH + b) * THREADS + int(threadIdx.x);
        unravel<~0u>(min(flat, k.count - 1), k.extent, bundles[b].first.i);
        bundles[b].fetch(k, flat < k.count);
    }
    typename K::Values values[DEPTH][K::WIDTH];
    compute(k, bundles, values);
    put(k, bundles, values, notes);
    k.flush(notes);
}
