/* An element-wise kernel. Each thread takes UNROLL of the k.count vectors; there is no grid-stride
 * loop. */
#pragma once

#include "kernels/loops/vector.cuh"

template <int THREADS, int UNROLL, class K>
DEVICE void map(const K &k)
{
    using index = typename K::index;
    pdl_launch_dependents();
    typename K::Reports reports;
    k.prefetch(reports);
    Vector<K> vectors[UNROLL];
#pragma unroll
    for (int v = 0; v < UNROLL; v++) {
        index flat = (index(blockIdx.x) * UNROLL + v) * THREADS + int(threadIdx.x);
        unravel<~0u>(min(flat, k.count - 1), k.extent, vectors[v].first.i);
        vectors[v].fetch(k, flat < k.count);
    }
    typename K::Values values[UNROLL][K::WIDTH];
    compute(k, vectors, values);
    put(k, vectors, values, reports);
    k.flush(reports);
}
