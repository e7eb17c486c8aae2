/* One recursive filter of an order too high for iir.cuh. A block takes a line, one sample after
 * another, and its threads share the delays. K has PARTS, COEFFICIENT_PARTS and STATEFUL as there,
 * and also `order`, THREADS and SHARED, which says whether the delays fit in shared memory. If not,
 * they are in the workspace `delays`. */
#pragma once

#include "kernels/scan/iir.cuh"

namespace scan
{

template <class K>
DEVICE void filter_sequentially(const K &k)
{
    using index = typename K::index;
    using Sample = Number<K::PARTS>;
    __shared__ Sample samples[K::THREADS];
    Line<K> line(k, blockIdx.x);
    index thread = threadIdx.x, size = k.order + 1;

    /* A ring, in which delay j is at head + j. The spare entry lets one barrier serve a sample. */
    Sample *ring = K::SHARED ? reinterpret_cast<Sample *>(scan_shared)
                             : static_cast<Sample *>(k.delays) + c32_int(blockIdx.x) * size;
    index head = 0;
    auto delay = [&](index j) -> Sample & { return ring[head + j - (head + j < size ? 0 : size)]; };
    auto coefficient = [&](index which, index j) {
        return to_number<K::COEFFICIENT_PARTS>(k.operand1(0, which, j));
    };
    for (index j = thread; j < k.order; j += K::THREADS)
        ring[j] = load_state(k, line, j);

    typename K::Reports reports;
    k.prefetch(reports);
    auto gain = coefficient(0, 0);
    index own = min(thread + 1, k.order);
    auto own_b = coefficient(0, own), own_a = coefficient(1, own);
    for (index start = 0; start < k.length; start += K::THREADS) {
        index count = min(k.length - start, index(K::THREADS));
        if (thread < count)
            samples[thread] =
                to_number<K::PARTS>(k.operand0(line.outer, start + thread, line.inner));
        __syncthreads();
        Sample output = {};
        for (index n = 0; n < count; n++) {
            Sample x = samples[n], y = add_product(ring[head], gain, x);
            output = n == thread ? y : output;
            for (index j = thread + 1; j < size; j += K::THREADS) {
                auto b = j == own ? own_b : coefficient(0, j);
                auto a = j == own ? own_a : coefficient(1, j);
                delay(j) =
                    subtract_product(add_product(j < k.order ? delay(j) : Sample{}, b, x), a, y);
            }
            head = head < k.order ? head + 1 : 0;
            __syncthreads();
        }
        if (thread < count)
            k.put(line.flat(k, k.length, start + thread), to_value<typename K::Value>(output),
                  reports);
    }
    for (index j = thread; j < k.order; j += K::THREADS)
        store_state(k, line, k.order, j, delay(j));
    k.flush(reports);
}

} // namespace scan
