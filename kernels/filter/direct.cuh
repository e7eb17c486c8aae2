/* A polyphase FIR filter, summed directly: y[m] = the sum of h[t] x[origin + n], over all t and n
 * with t + up * n = lead + down * m.
 *
 * A *period* is `up` outputs, one of each *phase*, and takes `down` samples, one of each *residue*
 * modulo `down`. For one phase and one residue, every (up * down)th tap makes a polyphase *branch*:
 * a plain filter that runs from period to period.
 *
 * A block holds a tile of samples in shared memory, a row for each period. A thread sums one phase
 * of `run` neighbouring periods, its *group*, and slides a window of samples through its registers.
 * So each sample that it reads serves `run` sums. A decimator has few outputs for its samples, so
 * there `slices` threads share the residues of each output.
 *
 * A long filter takes several *chunks*, each of `residues` residues and `branch_taps` taps of each
 * branch. */
#pragma once

#include "kernels/filter/stages.cuh"

namespace filter
{

/* sums[i] += h[t * STEP] * x[i - t], for t below count. It reads no other sample or tap, since a
 * product with a padding zero could turn an infinity into NaN. */
template <c32_int STEP, class Result, int RUN, class Sample, class Tap>
DEVICE void slide(Result (&sums)[RUN], const Sample *x, const Tap *h, int count)
{
    Sample window[RUN]; /* x[j] is at j modulo RUN */
#pragma unroll
    for (int i = 1; i < RUN; i++)
        window[i] = x[i];
    auto add_tap = [&](int t) {
        window[(RUN - t) % RUN] = x[-t];
        Tap tap = load(h + t * STEP);
#pragma unroll
        for (int i = RUN - 1; i >= 0; i--)
            multiply_add(sums[i], tap, window[(RUN + i - t) % RUN]);
    };
#pragma unroll(RUN < 5 ? 4 : 1)
    for (; count >= RUN; count -= RUN, x -= RUN, h += RUN * STEP) {
#pragma unroll
        for (int t = 0; t < RUN; t++)
            add_tap(t);
    }
#pragma unroll
    for (int t = 0; t < RUN - 1; t++) {
        if (t >= count)
            break;
        add_tap(t);
    }
}

/* One output from memory, without the zeros beyond the ends. Only for taps that are not finite. */
template <class K>
__device__ __noinline__ auto sum_without_padding(const K &k, const Point<K> line, c32_int output)
{
    using Shape = typename K::Shape;
    c32_int time = Shape::lead + Shape::down * output, position = k.origin + time / Shape::up;
    typename Shape::Result sum = {};
    for (c32_int t = time % Shape::up; t < Shape::taps && position >= 0;
         t += Shape::up, position--) {
        if (position >= k.samples)
            continue;
        typename Shape::Sample x[1];
        read_samples<0>(k, line, position, x);
        multiply_add(sum, load(k.taps + t), x[0]);
    }
    return sum;
}

template <class K>
struct Tile {
    using index = typename K::index;
    using Shape = typename K::Shape;
    using Sample = typename Shape::Sample;
    using Result = typename Shape::Result;

    static constexpr int UP = Shape::up, DOWN = Shape::down, RUN = Shape::run;
    static constexpr int WORKERS = Shape::groups * UP * Shape::slices; /* threads for one line */
    static constexpr int PERIODS = Shape::groups * RUN, OUTPUTS = PERIODS * UP;
    static constexpr int HALO = Shape::branch_taps - (UP == 1), ROWS = PERIODS + HALO;
    static constexpr index ALL_BRANCH_TAPS =
        (Shape::taps - 1) / (UP * DOWN) + 1; /* of all chunks */
    /* Shared memory holds a column of the tile for each residue. Later it holds a column of sums
     * for each phase and slice. Odd pitches spread neighbouring threads over the banks. */
    static constexpr int SAMPLE_PITCH = ROWS | 1, SUM_PITCH = PERIODS | 1;

    const K &k;
    int worker, slot; /* among the threads of its line, and that line among the block's */
    index line_number, first_period;
    Point<K> line;

    DEVICE explicit Tile(const K &k) : k(k)
    {
        /* Blocks that run together touch neighbouring memory. */
        index far = k.neighbours->quotient(blockIdx.x);
        index near = index(blockIdx.x) - far * k.neighbours->value;
        worker = Shape::columns ? threadIdx.x / Shape::lines : threadIdx.x % WORKERS;
        slot = Shape::columns ? threadIdx.x % Shape::lines : threadIdx.x / WORKERS;
        if constexpr (Shape::lines == 1)
            slot = 0;
        line_number = (Shape::columns ? near : far) * Shape::lines + slot;
        first_period = (Shape::columns ? far : near) * PERIODS;
        line = line_at(k, min(line_number, k.lines - 1));
    }

    DEVICE Sample *samples() const
    {
        return reinterpret_cast<Sample *>(fft_shared) + slot * (SAMPLE_PITCH * Shape::residues | 1);
    }
    DEVICE Result *partial_sums() const
    {
        return reinterpret_cast<Result *>(fft_shared) + slot * (SUM_PITCH * UP * Shape::slices | 1);
    }

    DEVICE int group() const { return worker % Shape::groups; }
    DEVICE int phase() const { return unsigned(worker) / Shape::groups % UP; }
    DEVICE int slice() const { return unsigned(worker) / (Shape::groups * UP); }

    DEVICE index first_output() const { return first_period * UP; }
    DEVICE index end_output() const
    {
        index end = min(first_output() + OUTPUTS, k.extent[Shape::loop].value);
        return line_number < k.lines ? end : 0;
    }

    /* The sample at the start of the tile's first row, for the chunk that starts at this tap of
     * each branch. */
    DEVICE index first_sample(index first_tap) const
    {
        return k.origin + DOWN * (first_period + 1 - HALO - first_tap);
    }

    /* Fills the tile from the sample `first` on. True if this thread saw any but zeros. */
    DEVICE bool load_samples(index first) const
    {
        constexpr int COUNT = ROWS * Shape::residues, EACH = (COUNT - 1) / WORKERS + 1;
        constexpr int MAX_WIDTH = 160 / sizeof(Sample) < 20 ? 160 / sizeof(Sample) : 20;
        constexpr int BATCHES = (EACH - 1) / MAX_WIDTH + 1, WIDTH = (EACH - 1) / BATCHES + 1;
        /* If a chunk has only some of the residues, there is a slice for each of those. */
        constexpr int STRIDE = Shape::residues == DOWN ? WORKERS : Shape::groups * DOWN;
        first += unsigned(worker) / Shape::residues * DOWN + unsigned(worker) % Shape::residues;
        bool any = false;
#pragma unroll 1
        for (int batch = 0; batch < BATCHES; batch++) {
            Sample x[WIDTH];
            read_samples<STRIDE>(k, line, first + batch * WIDTH * STRIDE, x);
#pragma unroll
            for (int n = 0; n < WIDTH; n++) {
                any |= !is_zero(x[n]);
                put_sample(batch * WIDTH + n, x[n]);
            }
        }
        return any;
    }

    /* The worker's nth sample of the tile. */
    DEVICE void put_sample(int n, Sample x) const
    {
        constexpr unsigned RESIDUES = Shape::residues;
        constexpr bool KEEPS_RESIDUE = WORKERS % RESIDUES == 0;
        unsigned cell = worker + (KEEPS_RESIDUE ? 0 : n * WORKERS);
        unsigned row = cell / RESIDUES + (KEEPS_RESIDUE ? n * (WORKERS / RESIDUES) : 0);
        if ((n + 1) * WORKERS <= ROWS * RESIDUES || row < ROWS)
            samples()[cell % RESIDUES * SAMPLE_PITCH + row] = x;
    }

    /* Adds the chunk's terms. Term j of an output pairs its jth tap with its jth newest sample; the
     * chunk starts at term `term + first_tap * DOWN`. */
    DEVICE void add_chunk(Result (&sums)[RUN], int term, index first_tap) const
    {
        unsigned time = Shape::lead + phase() * DOWN;
        int first_residue = DOWN - term - Shape::residues;
#pragma unroll 1
        for (int j = term + slice(); j < min(term + Shape::residues, DOWN); j += Shape::slices) {
            index tap = time % UP + UP * (j + first_tap * DOWN);
            if (tap >= Shape::taps)
                break;
            int count = min(index(wrapping(Shape::taps - 1 - tap) / (UP * DOWN) + 1),
                            index(Shape::branch_taps));
            unsigned position = time / UP - j;
            int row = group() * RUN + HALO - 1 + position / DOWN;
            slide<UP * DOWN>(sums,
                             samples() + (position % DOWN - first_residue) * SAMPLE_PITCH + row,
                             k.taps + tap, count);
        }
    }

    /* Chunks are added up in double, so that rounding errors do not grow with the taps. */
    DEVICE void sum_chunks(Result (&results)[RUN]) const
    {
        using Total = typename Widened<Result, true>::type;
        Total totals[RUN] = {};
        for (index first_tap = 0; first_tap < ALL_BRANCH_TAPS; first_tap += Shape::branch_taps) {
            index first = first_sample(first_tap);
            if (first >= k.samples || first + ROWS * DOWN <= 0)
                continue;
            for (int term = 0; term < DOWN; term += Shape::residues) {
                Result sums[RUN] = {};
                if (!__syncthreads_or(load_samples(first + DOWN - term - Shape::residues)))
                    continue;
                add_chunk(sums, term, first_tap);
#pragma unroll
                for (int i = 0; i < RUN; i++)
                    totals[i] = Plus::of(totals[i], recast<Total>(sums[i]));
                __syncthreads();
            }
        }
#pragma unroll
        for (int i = 0; i < RUN; i++)
            results[i] = recast<Result>(totals[i]);
    }

    DEVICE void sum(Result (&sums)[RUN]) const
    {
        if constexpr (Shape::chunked) {
            sum_chunks(sums);
        } else {
            load_samples(first_sample(0));
            __syncthreads();
            add_chunk(sums, 0, 0);
            __syncthreads();
        }
    }

    /* The sums are transposed through shared memory, so that the stores coalesce. */
    DEVICE void store(const Result (&sums)[RUN], typename K::Reports &reports) const
    {
        Result *column = partial_sums() + (slice() * UP + phase()) * SUM_PITCH;
#pragma unroll
        for (int i = 0; i < RUN; i++)
            column[group() * RUN + i] = sums[i];
        __syncthreads();

        constexpr int EACH = (OUTPUTS - 1) / WORKERS + 1;
        Result y[EACH] = {};
        const Result *own = partial_sums() + unsigned(worker) % UP * SUM_PITCH + worker / UP;
#pragma unroll
        for (int n = 0; n < EACH; n++) {
            if ((n + 1) * WORKERS > OUTPUTS && worker + n * WORKERS >= OUTPUTS)
                break;
            y[n] = own[n * (WORKERS / UP)];
#pragma unroll
            for (int slice = 1; slice < Shape::slices; slice++)
                y[n] = Plus::of(y[n], own[n * (WORKERS / UP) + slice * UP * SUM_PITCH]);
        }
        write_outputs<WORKERS, EACH>(k, line, first_output() + worker, end_output(), y, reports);
    }

    DEVICE bool is_wanted() const
    {
        bool wanted = false;
        for (index m = first_output() + worker; m < end_output(); m += WORKERS)
            wanted |= load(k.mask + line_number * k.extent[Shape::loop].value + m);
        return __syncthreads_or(wanted);
    }

    /* Whether the zeros that pad the tile, or those that chunks skip, would meet a tap that is not
     * finite. */
    DEVICE bool needs_slow_path() const
    {
        index first = first_sample(0);
        if (!Shape::chunked && first >= 0 && first + ROWS * DOWN <= k.samples)
            return false;
        bool finite = true;
        for (index t = threadIdx.x; t < Shape::taps; t += WORKERS * Shape::lines)
            finite &= is_finite(load(k.taps + t));
        return __syncthreads_or(!finite);
    }
};

template <class K>
DEVICE void direct(const K &k)
{
    using Shape = typename K::Shape;
    pdl_launch_dependents();
    Tile<K> tile(k);
    typename K::Reports reports = {};
    typename Shape::Result sums[Shape::run] = {};
    bool wanted = true;
    if constexpr (Shape::masked)
        wanted = tile.is_wanted();
    if (wanted && tile.needs_slow_path()) {
        c32_int period = tile.first_period + tile.group() * Shape::run;
#pragma unroll
        for (int i = 0; i < Shape::run; i++)
            if (tile.slice() == 0)
                sums[i] =
                    sum_without_padding(k, tile.line, (period + i) * Shape::up + tile.phase());
    } else if (wanted) {
        tile.sum(sums);
    }
    tile.store(sums, reports);
    k.flush(reports);
}

} // namespace filter
