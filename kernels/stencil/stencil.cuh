/* A stencil kernel. A block takes a *box* of the loops, which is long along three of them: Z, Y and
 * X. It fills each tile in shared memory, over the box and the tile's halo, and then runs the stage
 * that stores. Each stage may read the tiles before it (window.cuh).
 *
 * The generated K has a struct S for each stage, with:
 *
 *     Value                     what it computes at a point
 *     planes, rows, columns     the points that it computes, from the corner of the box
 *     patch_rows, patch_width   a thread's patch
 *     spread                    the patch's columns are far apart, so that a warp's loads coalesce.
 *                               That is for a tile whose stage reads no other tile.
 *     shared_offset             of its tile, in bytes
 *     number, has_slow_path
 *
 * and these members, besides `fetch`, `put` and WIDTH, which are as in loops/vector.cuh:
 *
 *     Z, Y, X                   the three loops. Z and Y may be -1, for none.
 *     boxes                     each loop, counted in boxes
 *     last[3 * S::number + n]   the stage's last counters along Z, Y and X
 *     read(S(), patch)          the stage's reads of tiles, for a whole patch
 *     fast(S(), i, reads, row, lane, loads, needs_slow), slow(S(), i, reads, row, lane)
 *                               its Value at one point */
#pragma once

#include "kernels/loops/vector.cuh"
#include "kernels/stencil/window.cuh"

namespace stencil
{

/* The loop counters at a place in the box. A place past the end of a loop gets the last counter, so
 * that its loads need no branch. */
template <class S, class K>
DEVICE Point<K> point_at(const K &k, Point<K> corner, Place place)
{
    const auto *last = k.last + 3 * S::number;
    if constexpr (K::Z >= 0)
        corner.i[K::Z] = min(corner.i[K::Z] + place.z, last[0]);
    if constexpr (K::Y >= 0)
        corner.i[K::Y] = min(corner.i[K::Y] + place.y, last[1]);
    corner.i[K::X] = min(corner.i[K::X] + place.x, last[2]);
    return corner;
}

template <class S, class K>
__device__ __noinline__ typename S::Value outlined_slow_point(const K &k, const Point<K> corner,
                                                              const Place place)
{
    return k.slow(S(), point_at<S>(k, corner, place).i, k.read(S(), Patch<1, 1>{place}), 0, 0);
}

/* A thread's work on one patch of a stage. */
template <class S>
struct PatchValues {
    static constexpr int ROWS = S::patch_rows, WIDTH = S::patch_width;
    static constexpr int ACROSS = (S::columns + WIDTH - 1) / WIDTH;
    static constexpr int DOWN = (S::rows + ROWS - 1) / ROWS, COUNT = S::planes * DOWN * ACROSS;

    Patch<ROWS, WIDTH> patch;
    typename S::Value values[ROWS][WIDTH];

    DEVICE PatchValues(unsigned number)
    {
        patch.z = S::planes == 1 ? 0 : number / (ACROSS * DOWN);
        patch.y = (number / ACROSS - patch.z * DOWN) * ROWS;
        patch.x = number % ACROSS * (S::spread ? 1 : WIDTH);
    }

    DEVICE Place place(int row, int lane) const
    {
        return {patch.z, patch.y + row, patch.x + lane * (S::spread ? ACROSS : 1)};
    }

    /* No branch lies between the points, so that their loads overlap. */
    template <class K, class Loads>
    DEVICE void compute(const K &k, const Point<K> &corner, const Loads (&loads)[ROWS])
    {
        c32_flag needs_slow = 0;
        auto reads = k.read(S(), patch);
#pragma unroll
        for (int row = 0; row < ROWS; row++)
#pragma unroll
            for (int lane = 0; lane < WIDTH; lane++)
                values[row][lane] = k.fast(S(), point_at<S>(k, corner, place(row, lane)).i, reads,
                                           row, lane, loads[row], needs_slow);
        if constexpr (S::has_slow_path)
            if (needs_slow)
#pragma unroll
                for (int row = 0; row < ROWS; row++)
#pragma unroll
                    for (int lane = 0; lane < WIDTH; lane++)
                        values[row][lane] = outlined_slow_point<S>(k, corner, place(row, lane));
    }
};

template <int WIDTH, class Value>
DEVICE void store_shared(Value *to, const Value (&values)[WIDTH])
{
    if constexpr (sizeof values == 16)
        *reinterpret_cast<uint4 *>(to) = same_bits<uint4>(values);
    else
        *reinterpret_cast<Pack<Value, WIDTH> *>(to) = same_bits<Pack<Value, WIDTH>>(values);
}

/* Keeps the compiler from moving loads into the branches that store their values, where they would
 * wait for one another. */
template <class Value, int ROWS, int WIDTH>
DEVICE void compute_now(const Value (&values)[ROWS][WIDTH])
{
#pragma unroll
    for (int n = 0; n < ROWS * WIDTH; n++) {
        unsigned words[4] = {};
        memcpy(words, &values[n / WIDTH][n % WIDTH], sizeof(Value));
        asm volatile("" ::"r"(words[0]));
    }
}

template <int THREADS, class S, class K>
DEVICE void fill(const K &k, const Point<K> &corner)
{
    using Work = PatchValues<S>;
#pragma unroll 1
    for (int number = threadIdx.x; number < Work::COUNT; number += THREADS) {
        Work work(number);
        const bool no_loads[Work::ROWS] = {};
        work.compute(k, corner, no_loads);
        if constexpr (S::spread)
            compute_now(work.values);
#pragma unroll
        for (int row = 0; row < Work::ROWS; row++) {
            if (S::rows % Work::ROWS && work.place(row, 0).y >= S::rows)
                continue;
            if constexpr (!S::spread)
                store_shared(tile_at<S>(work.place(row, 0)), work.values[row]);
            else
#pragma unroll
                for (int lane = 0; lane < Work::WIDTH; lane++)
                    if (S::columns % Work::WIDTH == 0 || work.place(row, lane).x < S::columns)
                        *tile_at<S>(work.place(row, lane)) = work.values[row][lane];
        }
    }
    __syncthreads();
}

template <int THREADS, class S, class K>
DEVICE void store(const K &k, const Point<K> &corner)
{
    using Work = PatchValues<S>;
    using index = typename K::index;
    /* The last place in the box that is within the loops. */
    const index *last = k.last + 3 * S::number;
    Place end = {};
    if constexpr (K::Z >= 0)
        end.z = min(last[0] - corner.i[K::Z], index(S::planes));
    if constexpr (K::Y >= 0)
        end.y = min(last[1] - corner.i[K::Y], index(S::rows));
    end.x = min(last[2] - corner.i[K::X], index(S::columns));

    typename K::Reports reports;
    k.prefetch(reports);
#pragma unroll 1
    for (int number = threadIdx.x; number < Work::COUNT; number += THREADS) {
        Work work(number);
        if (work.patch.z > end.z || work.patch.y > end.y || work.patch.x > end.x)
            continue;
        typename K::Loads loads[Work::ROWS];
#pragma unroll
        for (int row = 0; row < Work::ROWS; row++)
            loads[row] = k.fetch(point_at<S>(k, corner, work.place(row, 0)).i);
        work.compute(k, corner, loads);
        int live = K::RAGGED ? min(end.x + 1 - work.patch.x, K::WIDTH) : K::WIDTH;
#pragma unroll
        for (int row = 0; row < Work::ROWS; row++)
            if (work.patch.y + row <= end.y)
                k.put(point_at<S>(k, corner, work.place(row, 0)).i, work.values[row], live,
                      reports);
    }
    k.flush(reports);
}

template <int THREADS, class Last, class... Tiles, class K>
DEVICE void run(const K &k)
{
    pdl_launch_dependents();
    Point<K> corner;
    unravel<~0u>(typename K::index(blockIdx.x), k.boxes, corner.i);
    if constexpr (K::Z >= 0)
        corner.i[K::Z] *= Last::planes;
    if constexpr (K::Y >= 0)
        corner.i[K::Y] *= Last::rows;
    corner.i[K::X] *= Last::columns;
    (fill<THREADS, Tiles>(k, corner), ...);
    store<THREADS, Last>(k, corner);
}

} // namespace stencil
