/* A stable partition of long rows around a few pivots. It is one pass of radix_sort.cuh, with the
 * same state, in which a key's digit is its place among the pivots. */
#pragma once

#include "kernels/routines/radix_sort.cuh"

/* Each pivot adds 1 for a key that equals it, and 2 for a greater one. */
template <class Order, int PIVOTS>
struct PlaceOf {
    using Key = typename Order::Key;
    static constexpr int BITS = PIVOTS == 1 ? 2 : 4;
    static_assert(2 * PIVOTS < 1 << BITS);
    Key pivots[PIVOTS];

    __device__ PlaceOf(const Key *values, c32_int row)
    {
#pragma unroll
        for (int i = 0; i < PIVOTS; i++)
            pivots[i] = Order::key(values[row * PIVOTS + i]);
    }

    __device__ unsigned operator()(Key key) const
    {
        unsigned place = 0;
#pragma unroll
        for (int i = 0; i < PIVOTS; i++)
            place += (key >= pivots[i]) + (key > pivots[i]);
        return place;
    }
};

template <class Order, int PIVOTS, class Key>
DEVICE void count_places(const Key *from, const Key *pivots, c32_uint *state, c32_int length,
                         c32_int pieces)
{
    PlaceOf<Order, PIVOTS> place_of(pivots, blockIdx.x / pieces);
    count_passes<Order, 0, 1>(from, state, length, pieces,
                              [&](Key key, int) { return place_of(key); });
}

/* `to` gets the values, or with INDICES `to_indices` gets their indices. An Index holds any. */
template <class Order, int PIVOTS, int KEYS, bool INDICES, class Index, class Key>
DEVICE void partition_tile(const Key *from, const Key *pivots, Key *to, c32_uint *to_indices,
                           c32_uint *state, c32_int rows, c32_int length, c32_int tiles)
{
    distribute_tile<Order, KEYS, INDICES, true, true>(
        from, to, (const Index *)nullptr, to_indices, state, rows, length, tiles, 0,
        [=](c32_int row) { return PlaceOf<Order, PIVOTS>(pivots, row); });
}
