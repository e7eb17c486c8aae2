/* An FFT kernel that ends in reductions.
 *
 * Each thread keeps its accumulators in registers while the block loops over its reduced lines.
 * Those of one result are then combined in shared memory, and those of the gridDim.y blocks in a
 * grid reduction, as a tree. The order of every merge is fixed. No more than a few dozen terms are
 * added in single precision before the sum moves into double, where it stays, so the error does not
 * grow with their count. */
#pragma once

#include "kernels/fft/block.cuh"
#include "kernels/loops/grid_reduction.cuh"

namespace fft
{

template <class K>
struct Reducer {
    using Shape = typename K::Shape;
    using Sums = typename K::Sums;
    using Totals = typename K::Totals;
    using B = LastButterfly<Shape>;
    using P = Points<Shape, B, Shape::transforms>;

    /* Whether the transform's own loops are reduced. If so a butterfly has one sum, and a line one
     * result. If not, point n of a butterfly is its line's result at position(n). */
    static constexpr bool reduces_axis = Shape::reduced & Shape::transformed;
    static constexpr int held = reduces_axis ? 1 : P::count,
                         positions = reduces_axis ? 1 : P::per_line;
    static constexpr int kept_lines = Lines<K>::kept_lines, results = kept_lines * positions;

    /* Shared memory takes `batch` of each butterfly's sums at a time, as a row for each line. */
    static constexpr int room =
        (Shape::shared_bytes / Shape::lines / sizeof(Totals) - 1) / B::per_line;
    static constexpr int batch = room < held ? room : held;
    static constexpr int width = batch * B::per_line, pitch = width | 1;
    static_assert(batch > 0);

    Block<K> block;
    static constexpr int COUNT = B::iterations * held;
    /* Flat, because CUDA 13.0 gives default member values to only the first row of a 2-D array. */
    Sums sums[COUNT];

    DEVICE auto of_iteration(int iteration)
    {
        return [this, iteration](int n) -> Sums & {
            return sums[iteration * held + (reduces_axis ? 0 : n)];
        };
    }

    /* Moves the thread's sums into `totals`. If they are many, the loop over them stays a loop,
     * which puts both arrays in local memory and leaves the registers to the transform. */
    DEVICE void widen_sums(Words<Totals> (&totals)[COUNT], bool first)
    {
        Sums recent[COUNT];
#pragma unroll
        for (int n = 0; n < COUNT; n++) {
            recent[n] = sums[n];
            sums[n] = Sums();
        }
#pragma unroll(reduces_axis ? COUNT : 1)
        for (int n = 0; n < COUNT; n++) {
            Totals total = first ? Totals() : same_bits<Totals>(totals[n]);
            total.merge(recent[n]);
            memcpy(&totals[n], &total, sizeof total);
        }
    }

    /* Takes the block through all of its lines. Returns whether `totals` holds a part of the sums.
     */
    DEVICE bool accumulate(Words<Totals> (&totals)[COUNT])
    {
        constexpr bool widens = Shape::long_sums && sizeof(Totals) > sizeof(Sums);
        constexpr unsigned PERIOD =
            reduces_axis ? 1 : 32; /* steps, between two calls of widen_sums */
        unsigned steps = 0;
        do {
            if (widens && steps && steps % PERIOD == 0)
                widen_sums(totals, steps == PERIOD);
            block.run(*this);
            steps++;
        } while (block.lines.advance());
        return widens && steps > PERIOD;
    }

    static DEVICE Totals *cells()
    {
        return reinterpret_cast<Totals *>(fft_shared);
    }

    /* In each of RUNS runs of cells, merges CELLS that are STEP apart into the first. */
    template <int CELLS, int STEP, int RUNS, int RUN_STEP>
    static DEVICE void fold()
    {
        if constexpr (CELLS > 1) {
            constexpr int FAN = 8, LEFT = (CELLS + FAN - 1) / FAN;
            for (unsigned item = threadIdx.x; item < LEFT * RUNS; item += Shape::threads) {
                unsigned first = STEP == 1 ? item % LEFT : item / RUNS;
                unsigned run = STEP == 1 ? item / LEFT : item % RUNS;
                Totals *cell = cells() + first * STEP + run * RUN_STEP, total = *cell;
#pragma unroll
                for (int other = LEFT; other < CELLS; other += LEFT)
                    if (first + other < CELLS)
                        total.merge(cell[other * STEP]);
                *cell = total;
            }
            __syncthreads();
            fold<LEFT, STEP, RUNS, RUN_STEP>();
        }
    }

    /* Brings together the block's sums for values [first, first + batch) of each butterfly. */
    DEVICE void gather(int first, const Words<Totals> (&totals)[COUNT], bool widened)
    {
#pragma unroll
        for (int iteration = 0; iteration < B::iterations; iteration++) {
            B b(opaque_thread_index<Shape>(), iteration);
#pragma unroll
            for (int n = 0; n < held; n++)
                if (b.exists && n >= first && n < first + batch) {
                    int own = iteration * held + n;
                    Totals total = widened ? same_bits<Totals>(totals[own]) : Totals();
                    total.merge(sums[own]);
                    cells()[b.line * pitch + b.position(n - first)] = total;
                }
        }
        __syncthreads();
        if constexpr (reduces_axis)
            fold<B::per_line, 1, Shape::lines, pitch>();
        fold<Lines<K>::reduced_lines, pitch, reduces_axis ? 1 : width, 1>();
    }

    /* Results are numbered so that neighbouring threads store to neighbouring memory. */
    static constexpr int interleave = kept_lines > 1 && Shape::interleave_out > 1 ? kept_lines : 1;
    static DEVICE int line_of(unsigned result, int count)
    {
        return interleave > 1 ? result % interleave : result / count;
    }
    static DEVICE int position_of(unsigned result, int count)
    {
        return interleave > 1 ? result / interleave : result % count;
    }

    DEVICE Words<Totals> *partials(unsigned member) const
    {
        return static_cast<Words<Totals> *>(block.k.partials) +
               (blockIdx.x * gridDim.y + member) * results;
    }

    /* Runs the epilogue on a result that is whole. Otherwise stores it as the partial result of
     * block `member` along gridDim.y. */
    DEVICE void deliver(int line, int position, const Totals &total, bool whole, unsigned member)
    {
        typename K::index i[K::RANK] = {};
        P::place(unsigned(position) % B::per_line, unsigned(position) / B::per_line, i);
        if (!whole)
            memcpy(partials(member) + (interleave > 1 ? position * interleave + line
                                                      : line * positions + position),
                   &total, sizeof total);
        else if (block.lines.locate_kept(line, i))
            block.k.tail(i, total, block.reports);
    }

    DEVICE void merge_block(const Words<Totals> (&totals)[COUNT], bool widened)
    {
#pragma unroll 1
        for (int first = 0; first < held; first += batch) {
            __syncthreads();
            gather(first, totals, widened);
            constexpr int count = reduces_axis ? 1 : width;
#pragma unroll 1
            for (unsigned result = threadIdx.x; result < kept_lines * count;
                 result += Shape::threads) {
                int line = line_of(result, count), cell = position_of(result, count);
                int position = first * B::per_line + cell;
                if (position < positions)
                    deliver(line, position, cells()[line * pitch + cell], gridDim.y == 1,
                            blockIdx.y);
            }
        }
    }

    /* The grid reduction, a tree with FAN blocks under each parent. The last of them to arrive
     * merges their partial results into the first one's slot. A single block merging them all would
     * take longer than the transforms, and so would a wide tree if the results are many. */
    DEVICE void reduce_grid()
    {
        constexpr unsigned FAN = results * sizeof(Totals) > 64 << 10 ? 6 : 24;
        constexpr unsigned AT_ONCE = sizeof(Totals) <= 8 ? 24 : sizeof(Totals) <= 16 ? 12 : 4;
        for (unsigned step = 1, level = 0; step < gridDim.y; step *= FAN, level++) {
            unsigned leader = blockIdx.y - blockIdx.y % (step * FAN);
            unsigned members = min(FAN, (gridDim.y - leader + step - 1) / step);
            if (members == 1)
                continue;
            if (!arrives_last(block.k.counters + blockIdx.x * gridDim.y + leader + level, members))
                return;
#pragma unroll 1
            for (unsigned result = threadIdx.x; result < results; result += Shape::threads) {
                Totals total;
#pragma unroll AT_ONCE
                for (unsigned m = 0; m < FAN; m++) {
                    unsigned member = leader + min(m, members - 1) * step;
                    Totals partial = load_partial(partials(member) + result);
                    total.merge(m < members ? partial : Totals());
                }
                deliver(line_of(result, positions), position_of(result, positions), total,
                        step * FAN >= gridDim.y, leader);
            }
        }
    }
};

template <class K>
DEVICE void reduce(const K &k)
{
    Reducer<K> reducer = {{k}};
    Words<typename K::Totals> totals[Reducer<K>::COUNT];
    bool widened = reducer.accumulate(totals);
    pdl_wait(); /* late: the blocks end together, and leave no room for the next kernel before */
    reducer.merge_block(totals, widened);
    if constexpr (Lines<K>::REDUCED != 0)
        reducer.reduce_grid();
    k.flush(reducer.block.reports);
}

} // namespace fft
