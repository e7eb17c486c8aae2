/* A bundle is K::WIDTH neighbouring points of the last loop, which one thread handles together.
 * The generated K has:
 *
 *     fetch(i)                        its packed loads, which are all issued before any is used
 *     quick(i, loads, lane, rare)     the Values of one point, by the functions' short paths
 *     careful(i)                      the same by their full forms, if K::HAS_RARE
 *     put(i, values, live, notes)     stores the Values of a bundle
 *     add(values, sums)               adds those of one point to its reductions
 *
 * Here k.extent counts the last loop in bundles, and k.length in points. */
#pragma once

#include "kernels/loops/memory.cuh"
#include "kernels/loops/overlap.cuh"

template <class K>
struct Point {
    typename K::index i[K::RANK];
};

template <class K>
__device__ __noinline__ typename K::Values redo(const K &k, const Point<K> point)
{
    return k.careful(point.i);
}

/* One member of each lane's Values, narrowed for storing. */
template <auto narrow, class Values, class Value, int WIDTH>
DEVICE auto lanes(const Values (&values)[WIDTH], Value Values::*member)
{
    Pack<decltype(narrow(Value())), WIDTH> pack;
#pragma unroll
    for (int lane = 0; lane < WIDTH; lane++)
        pack.lane[lane] = narrow(values[lane].*member);
    return pack;
}

template <class K>
struct Bundle {
    static constexpr int LAST = K::RANK - 1;
    Point<K> first;
    int live; /* how many of its points exist */
    typename K::Loads loads;

    /* Takes `first` with the last loop in bundles. One that does not exist must be given the place
     * of one that does: its loads then need no branch. */
    DEVICE void fetch(const K &k, bool exists)
    {
        first.i[LAST] *= K::WIDTH;
        live = !exists     ? 0
               : K::RAGGED ? min(k.length - first.i[LAST], typename K::index(K::WIDTH))
                           : K::WIDTH;
        loads = k.fetch(first.i);
    }

    DEVICE Point<K> point(const K &k, int lane) const
    {
        Point<K> at = first;
        at.i[LAST] += lane;
        if (K::RAGGED)
            at.i[LAST] = min(at.i[LAST], k.length - 1);
        return at;
    }
};

/* Computes several bundles with no branch between them, so that their loads and arithmetic
 * overlap. */
template <class K, int COUNT>
DEVICE void compute(const K &k, const Bundle<K> (&bundles)[COUNT],
                    typename K::Values (&values)[COUNT][K::WIDTH])
{
    c32_flag rare = 0;
#pragma unroll
    for (int b = 0; b < COUNT; b++)
#pragma unroll
        for (int lane = 0; lane < K::WIDTH; lane++)
            values[b][lane] = k.quick(bundles[b].point(k, lane).i, bundles[b].loads, lane, rare);
    if constexpr (K::HAS_RARE)
        if (rare)
#pragma unroll
            for (int b = 0; b < COUNT; b++)
#pragma unroll
                for (int lane = 0; lane < K::WIDTH; lane++)
                    values[b][lane] = redo(k, bundles[b].point(k, lane));
}

template <class K, int COUNT>
DEVICE void put(const K &k, const Bundle<K> (&bundles)[COUNT],
                const typename K::Values (&values)[COUNT][K::WIDTH], typename K::Notes &notes)
{
#pragma unroll
    for (int b = 0; b < COUNT; b++)
        if (bundles[b].live)
            k.put(bundles[b].first.i, values[b], bundles[b].live, notes);
}
