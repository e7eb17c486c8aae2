/* Real and complex elements (one or two parts), and the wider types that their sums are kept
 * in. */
#pragma once

#include "kernels/loops/memory.cuh"
#include "kernels/routines/sizes.h"

template <class Part>
struct Wider {
    using Type = double;
};

template <>
struct Wider<c32_uint> {
    using Type = c32_uint;
};

/* Integers are c32_uint, so that their sums wrap. */
template <class Part, int PARTS>
struct alignas(sizeof(Part) * PARTS) Element {
    using Sum = Element<typename Wider<Part>::Type, PARTS>;

    Part part[PARTS];

    __device__ static Element identity() { return {}; }

    template <class Other>
    __device__ static Element from(const Element<Other, PARTS> &other)
    {
        Element result;
#pragma unroll
        for (int p = 0; p < PARTS; p++)
            result.part[p] = (Part)other.part[p];
        return result;
    }

    template <class Other>
    __device__ Element operator+(const Element<Other, PARTS> &other) const
    {
        Element result;
#pragma unroll
        for (int p = 0; p < PARTS; p++)
            result.part[p] = part[p] + other.part[p];
        return result;
    }
};

DEVICE c32_int thread_in_grid()
{
    return (c32_int)blockIdx.x * ROUTINE_THREADS + threadIdx.x;
}

template <class Word>
DEVICE void clear_words(Word *words, c32_int count)
{
    if (thread_in_grid() < count)
        words[thread_in_grid()] = 0;
}
