/* Vectorized evaluation of an element-wise stage. A vector is K::WIDTH neighbouring points of the
 * last loop, which one thread handles together. The generated K has:
 *
 *     fetch(i)                            its vector loads, all issued before any is used
 *     fast(i, loads, lane, needs_slow)    the Values of one point, by the functions' fast paths
 *     slow(i)                             the same for any argument, if K::HAS_SLOW_PATH
 *     put(i, values, live, reports)       stores the Values of a vector's first `live` lanes
 *     add(values, sums)                   adds those of one point to the accumulators
 *
 * k.extent counts the last loop in vectors, and k.length counts it in points. */
#pragma once

#include "kernels/loops/dependent_launch.cuh"
#include "kernels/loops/memory.cuh"

template <class K>
struct Point {
    typename K::index i[K::RANK];
};

template <class K>
__device__ __noinline__ typename K::Values outlined_slow_path(const K &k, const Point<K> point)
{
    return k.slow(point.i);
}

/* One member of each lane's Values, narrowed for storing. */
template <auto narrow, class Values, class Value, int WIDTH>
DEVICE auto pack_lanes(const Values (&values)[WIDTH], Value Values::*member)
{
    Pack<decltype(narrow(Value())), WIDTH> pack;
#pragma unroll
    for (int lane = 0; lane < WIDTH; lane++)
        pack.lane[lane] = narrow(values[lane].*member);
    return pack;
}

template <class K>
struct Vector {
    static constexpr int LAST = K::RANK - 1;
    Point<K> first;
    int live; /* how many of its lanes are in bounds */
    typename K::Loads loads;

    /* Issues the loads. On entry `first` counts the last loop in vectors. For a vector that is out
     * of bounds, the caller gives the position of a valid one, so that loads need no branch. */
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

/* Computes several vectors with no branch between them, so that their loads and arithmetic overlap.
 * If any point needs the slow path, all are computed again by it. */
template <class K, int COUNT>
DEVICE void compute(const K &k, const Vector<K> (&vectors)[COUNT],
                    typename K::Values (&values)[COUNT][K::WIDTH])
{
    c32_flag needs_slow = 0;
#pragma unroll
    for (int v = 0; v < COUNT; v++)
#pragma unroll
        for (int lane = 0; lane < K::WIDTH; lane++)
            values[v][lane] =
                k.fast(vectors[v].point(k, lane).i, vectors[v].loads, lane, needs_slow);
    if constexpr (K::HAS_SLOW_PATH)
        if (needs_slow)
#pragma unroll
            for (int v = 0; v < COUNT; v++)
#pragma unroll
                for (int lane = 0; lane < K::WIDTH; lane++)
                    values[v][lane] = outlined_slow_path(k, vectors[v].point(k, lane));
}

template <class K, int COUNT>
DEVICE void put(const K &k, const Vector<K> (&vectors)[COUNT],
                const typename K::Values (&values)[COUNT][K::WIDTH], typename K::Reports &reports)
{
#pragma unroll
    for (int v = 0; v < COUNT; v++)
        if (vectors[v].live)
            k.put(vectors[v].first.i, values[v], vectors[v].live, reports);
}
