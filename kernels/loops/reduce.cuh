/* A kernel that ends in reductions over the loops in REDUCED.
 *
 * A team of threads shares one of the k.kept results (or a bundle of them, if the last loop is
 * kept), and walks through its k.count bundles. Neighbouring threads always read neighbouring
 * memory: they are in one team if the last loop is reduced, and in different teams if not. With too
 * few results to fill the device, gridDim.y blocks share each, and the last to finish adds up.
 *
 * An array that is read across the grain has its neighbours along another loop. A block then covers
 * a patch of both loops, so that it uses all that it brings into the L1 cache. If one is kept and
 * the other reduced, its teams do that by themselves. If not, that loop is DOWN, and k.patches
 * counts each loop in patches of ROWS by COLUMNS bundles. */
#pragma once

#include "kernels/loops/bundle.cuh"
#include "kernels/loops/rally.cuh"

template <int DOWN_LOOP, int ROW_COUNT, int COLUMN_COUNT>
struct Patch {
    static constexpr int DOWN = DOWN_LOOP, ROWS = ROW_COUNT, COLUMNS = COLUMN_COUNT;
};

template <int THREADS, int TEAM, int DEPTH, unsigned REDUCED, class Patch, class K>
struct Reducer {
    using index = typename K::index;
    using Totals = typename K::Totals;
    static constexpr bool ALONG = REDUCED >> (K::RANK - 1) & 1;
    static constexpr int TEAMS = THREADS / TEAM, RESULTS = ALONG ? 1 : K::WIDTH;

    const K &k;
    int team = ALONG ? threadIdx.x / TEAM : threadIdx.x % TEAMS;
    int member = ALONG ? threadIdx.x % TEAM : threadIdx.x / TEAMS;
    index kept = index(blockIdx.x) * TEAMS + team;
    Point<K> origin = {};
    Totals totals[RESULTS];
    typename K::Notes notes;

    /* Sets the loops in MASK to their `flat`th combination. Past an end it gives one that exists,
     * and is false. */
    template <unsigned MASK>
    DEVICE bool locate(index flat, index count, index (&i)[K::RANK]) const
    {
        constexpr int LAST = K::RANK - 1, AREA = Patch::ROWS * Patch::COLUMNS;
        bool exists = flat < count;
        flat = min(flat, count - 1);
        if constexpr (AREA > 1 && MASK >> LAST & 1) {
            unravel<MASK>(index(wrapping(flat) / AREA), k.patches, i);
            index row = i[Patch::DOWN] * Patch::ROWS + wrapping(flat) % AREA / Patch::COLUMNS;
            index column = i[LAST] * Patch::COLUMNS + wrapping(flat) % Patch::COLUMNS;
            i[Patch::DOWN] = min(row, k.extent[Patch::DOWN].value - 1);
            i[LAST] = min(column, k.extent[LAST].value - 1);
            return exists && i[Patch::DOWN] == row && i[LAST] == column;
        } else {
            unravel<MASK>(flat, k.extent, i);
            return exists;
        }
    }

    DEVICE void take(index start)
    {
        Bundle<K> bundles[DEPTH];
#pragma unroll
        for (int b = 0; b < DEPTH; b++) {
            bundles[b].first = origin;
            bundles[b].fetch(k, locate<REDUCED>(start + b * TEAM, k.count, bundles[b].first.i));
        }
        typename K::Values values[DEPTH][K::WIDTH];
        compute(k, bundles, values);
        put(k, bundles, values, notes);

        typename K::Sums sums[RESULTS];
#pragma unroll
        for (int b = 0; b < DEPTH; b++)
#pragma unroll
            for (int lane = 0; lane < K::WIDTH; lane++)
                if (bundles[b].live > (K::RAGGED ? lane : 0))
                    k.add(values[b][lane], sums[lane % RESULTS]);
#pragma unroll
        for (int r = 0; r < RESULTS; r++)
            totals[r].merge(sums[r]);
    }

    DEVICE void merge()
    {
#pragma unroll
        for (Totals &total : totals)
            merge_team<THREADS, ALONG ? 1 : TEAMS, TEAM>(total);
    }

    /* Whether this block now has the totals of all that share its results. */
    DEVICE bool rally()
    {
        hand_over();
        auto partial = [&](int block, int r) {
            int posting = (blockIdx.x * gridDim.y + block) * TEAMS + team;
            return static_cast<Words<Totals> *>(k.partials) + posting * RESULTS + r;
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
        for (int block = member; block < gridDim.y; block += TEAM)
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
                k.tail(origin.i, totals[r], notes);
    }

    DEVICE void run()
    {
        hand_over_early();
        bool exists = locate<~REDUCED>(kept, k.kept, origin.i);
        if (exists)
            for (index start = blockIdx.y * (TEAM * DEPTH) + member; start < k.count;
                 start += gridDim.y * (TEAM * DEPTH))
                take(start);
        merge();
        if ((gridDim.y == 1 || rally()) && member == 0 && exists)
            finish();
        k.flush(notes);
    }
};

template <int THREADS, int TEAM, int DEPTH, unsigned REDUCED, class Patch = Patch<0, 1, 1>, class K>
DEVICE void reduce(const K &k)
{
    Reducer<THREADS, TEAM, DEPTH, REDUCED, Patch, K>{k}.run();
}
