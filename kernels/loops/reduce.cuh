/* A kernel that ends in reductions over the loops in the mask REDUCED. The other loops are kept.
 *
 * A thread group computes one of the k.kept results (a vector of them, if the last loop is kept)
 * from k.count vectors. Loads always coalesce: neighbouring threads are in one group if the last
 * loop is reduced, and in different groups if not. If there are too few results to fill the device,
 * each is split over gridDim.y blocks, and a grid reduction combines them.
 *
 * A transposed load is contiguous along a loop other than the last. A block must then cover both
 * loops, to use all that it brings into the L1 cache. If one is kept and the other reduced, its
 * groups do that already. Otherwise the block reads a patch of ROWS (along ROW_LOOP) by COLUMNS
 * vectors at a time, and k.patches counts each loop in patches. */
#pragma once

#include "kernels/loops/grid_reduction.cuh"
#include "kernels/loops/vector.cuh"

template <int LOOP, int ROW_COUNT, int COLUMN_COUNT>
struct Patch {
    static constexpr int ROW_LOOP = LOOP, ROWS = ROW_COUNT, COLUMNS = COLUMN_COUNT;
};

template <int THREADS, int GROUP_SIZE, int UNROLL, unsigned REDUCED, class Patch, class K>
struct Reducer {
    using index = typename K::index;
    using Totals = typename K::Totals;
    static constexpr bool REDUCES_LAST = REDUCED >> (K::RANK - 1) & 1;
    static constexpr int GROUPS = THREADS / GROUP_SIZE, RESULTS = REDUCES_LAST ? 1 : K::WIDTH;

    const K &k;
    int group = REDUCES_LAST ? threadIdx.x / GROUP_SIZE : threadIdx.x % GROUPS;
    int member = REDUCES_LAST ? threadIdx.x % GROUP_SIZE : threadIdx.x / GROUPS;
    index kept = index(blockIdx.x) * GROUPS + group;
    Point<K> origin = {};
    Totals totals[RESULTS];
    typename K::Reports reports;

    /* Sets the loops in MASK to their `flat`th combination. If that is out of bounds, it sets a
     * valid one and returns false. */
    template <unsigned MASK>
    DEVICE bool locate(index flat, index count, index (&i)[K::RANK]) const
    {
        constexpr int LAST = K::RANK - 1, AREA = Patch::ROWS * Patch::COLUMNS;
        bool exists = flat < count;
        flat = min(flat, count - 1);
        if constexpr (AREA > 1 && MASK >> LAST & 1) {
            unravel<MASK>(index(wrapping(flat) / AREA), k.patches, i);
            index row = i[Patch::ROW_LOOP] * Patch::ROWS + wrapping(flat) % AREA / Patch::COLUMNS;
            index column = i[LAST] * Patch::COLUMNS + wrapping(flat) % Patch::COLUMNS;
            i[Patch::ROW_LOOP] = min(row, k.extent[Patch::ROW_LOOP].value - 1);
            i[LAST] = min(column, k.extent[LAST].value - 1);
            return exists && i[Patch::ROW_LOOP] == row && i[LAST] == column;
        } else {
            unravel<MASK>(flat, k.extent, i);
            return exists;
        }
    }

    DEVICE void accumulate(index start)
    {
        Vector<K> vectors[UNROLL];
#pragma unroll
        for (int v = 0; v < UNROLL; v++) {
            vectors[v].first = origin;
            vectors[v].fetch(k,
                             locate<REDUCED>(start + v * GROUP_SIZE, k.count, vectors[v].first.i));
        }
        typename K::Values values[UNROLL][K::WIDTH];
        compute(k, vectors, values);
        put(k, vectors, values, reports);

        typename K::Sums sums[RESULTS];
#pragma unroll
        for (int v = 0; v < UNROLL; v++)
#pragma unroll
            for (int lane = 0; lane < K::WIDTH; lane++)
                if (vectors[v].live > (K::RAGGED ? lane : 0))
                    k.add(values[v][lane], sums[lane % RESULTS]);
#pragma unroll
        for (int r = 0; r < RESULTS; r++)
            totals[r].merge(sums[r]);
    }

    DEVICE void merge()
    {
#pragma unroll
        for (Totals &total : totals)
            reduce_thread_group<THREADS, REDUCES_LAST ? 1 : GROUPS, GROUP_SIZE>(total);
    }

    /* Writes this block's partial results. Returns true in the last block to do so, which then has
     * the totals of all gridDim.y. */
    DEVICE bool reduce_grid()
    {
        pdl_wait();
        auto partial = [&](int block, int r) {
            int slot = (blockIdx.x * gridDim.y + block) * GROUPS + group;
            return static_cast<Words<Totals> *>(k.partials) + slot * RESULTS + r;
        };
#pragma unroll
        for (int r = 0; r < RESULTS; r++) {
            if (member == 0)
                memcpy(partial(blockIdx.y, r), &totals[r], sizeof(Totals));
            totals[r] = Totals();
        }
        if (!arrives_last(k.counters + blockIdx.x, gridDim.y))
            return false;
#pragma unroll 4
        for (int block = member; block < gridDim.y; block += GROUP_SIZE)
#pragma unroll
            for (int r = 0; r < RESULTS; r++)
                totals[r].merge(load_partial(partial(block, r)));
        merge();
        return true;
    }

    DEVICE void finish()
    {
        origin.i[K::RANK - 1] *= RESULTS;
#pragma unroll
        for (int r = 0; r < RESULTS; r++, origin.i[K::RANK - 1]++)
            if (origin.i[K::RANK - 1] < k.length)
                k.tail(origin.i, totals[r], reports);
    }

    /* Returns false if this thread's group has no result. */
    DEVICE bool sweep()
    {
        pdl_launch_dependents();
        bool exists = locate<~REDUCED>(kept, k.kept, origin.i);
        if (exists)
            for (index start = blockIdx.y * (GROUP_SIZE * UNROLL) + member; start < k.count;
                 start += gridDim.y * (GROUP_SIZE * UNROLL))
                accumulate(start);
        return exists;
    }

    DEVICE void run()
    {
        bool exists = sweep();
        merge();
        if ((gridDim.y == 1 || reduce_grid()) && member == 0 && exists)
            finish();
        k.flush(reports);
    }
};

template <int THREADS, int GROUP_SIZE, int UNROLL, unsigned REDUCED, class Patch = Patch<0, 1, 1>,
          class K>
DEVICE void reduce(const K &k)
{
    Reducer<THREADS, GROUP_SIZE, UNROLL, REDUCED, Patch, K>{k}.run();
}

/* An element-wise stage, whose points go to the same blocks as in reduce(). */
template <int THREADS, int GROUP_SIZE, int UNROLL, unsigned REDUCED, class K>
DEVICE void map_rows(const K &k)
{
    Reducer<THREADS, GROUP_SIZE, UNROLL, REDUCED, Patch<0, 1, 1>, K> rows{k};
    k.prefetch(rows.reports);
    rows.sweep();
    k.flush(rows.reports);
}
