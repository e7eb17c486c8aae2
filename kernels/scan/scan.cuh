/* A parallel scan in one pass over memory, along the middle axis of (outer, length, inner). Running
 * sums and recursive filters both use it. docs/internals/scans.md gives the reasons for its design.
 *
 * A block takes a *tile*: the same stretch of K::LINES lines. Each thread takes one *run* of K::RUN
 * samples, and K::RUNS runs lie end to end in a tile. A thread goes through its run twice. It first
 * starts from the identity, which gives the run's *aggregate*. A Brent-Kung scan of the aggregates
 * gives the true state before each run, and from there the thread computes its outputs.
 *
 * If K::WINDOW is 0, one block takes all the tiles of its lines in turn. Otherwise each tile has a
 * block, which finds its first state by a *look-back*. Every tile publishes its aggregate, and
 * every K::STRIDE-th also the state after it. A tile takes the earliest such state among the
 * K::WINDOW tiles before it, and combines that with the aggregates in between. This never depends
 * on which blocks have finished, so every run of the program gives the same bits.
 *
 * The recurrence R has:
 *
 *     Entry, WIDTH                    a state is WIDTH entries
 *     start(k)                        called by every thread, before the block's first barrier
 *     identity()                      an entry of the state that has seen no samples
 *     first_entry(k, line, row)       an entry of the state before a line
 *     Weights, weights(k, level, row) what carries a state across 2^level runs, for one entry
 *     combine(weights, row, earlier, later)   that entry of the state after two stretches
 *     Stepper(k, state)               a state in registers, with step(x), save(state), and
 *                                     finish(k, line), which is called after a line's last sample
 */
#pragma once

#include "kernels/scan/mailbox.cuh"

extern __shared__ c32_cdouble scan_shared[];

namespace scan
{

template <class K>
struct Line {
    using index = typename K::index;
    index outer, inner;
    bool exists; /* If not, this is the last line again, so that it can be loaded. */

    DEVICE Line(const K &k, index number) : exists(number < k.lines)
    {
        number = min(number, k.lines - 1);
        outer = K::COLUMNS ? k.inner->quotient(number) : number;
        inner = K::COLUMNS ? number - outer * k.inner->value : 0;
    }

    /* The place of an element in a dense array of shape (outer, length, inner). */
    DEVICE index flat(const K &k, index length, index position) const
    {
        index row = outer * length + position;
        return K::COLUMNS ? row * k.inner->value + inner : row;
    }
};

/* The kernel that is fused after a scan loops over a slice of the result. Finds the loop indices at
 * which it reads the element `flat`, and returns whether there are any. */
template <class K>
DEVICE bool find_in_slice(const K &k, typename K::index flat, typename K::index (&i)[K::RANK])
{
    typename K::index rest = flat - k.slice_start;
    bool found = rest >= 0;
#pragma unroll
    for (int loop = 0; loop < K::RANK; loop++) {
        bool unit = loop == K::RANK - 1 && K::SLICE_UNIT_STEP;
        i[loop] = unit ? rest : k.slice_step[loop].quotient(rest);
        rest = unit ? 0 : rest - i[loop] * k.slice_step[loop].value;
        found &= i[loop] < k.slice_extent[loop].value;
        if (K::SLICE_REVERSED >> loop & 1)
            i[loop] = k.slice_extent[loop].value - 1 - i[loop];
    }
    return K::SLICE_IS_WHOLE || (found && rest == 0);
}

template <class K, class R>
struct Block {
    using index = typename K::index;
    using Value = typename K::Value;
    using Entry = typename R::Entry;
    static constexpr int LINES = K::LINES, RUNS = K::RUNS, RUN = K::RUN;
    static constexpr int WINDOW = K::WINDOW, STRIDE = K::STRIDE;
    static constexpr int THREADS = LINES * RUNS, TILE = RUNS * RUN, WIDTH = R::WIDTH;

    struct State {
        Entry entry[WIDTH];
    };

    /* The odd sizes avoid bank conflicts. */
    struct Shared {
        /* Slot 0 is the state before the tile, and slot r + 1 belongs to run r. */
        Entry slots[LINES][RUNS + 1][WIDTH | 1];
        Value samples[THREADS][RUN | 1];
    };
    static_assert(sizeof(Shared) <= K::SHARED_BYTES);

    const K &k;
    Shared &shared = *reinterpret_cast<Shared *>(scan_shared);
    int thread = threadIdx.x;
    int line = K::COLUMNS ? thread % LINES : thread / RUNS;
    int run = K::COLUMNS ? thread / LINES : thread % RUNS;
    /* Lines vary fastest, so that with many of them a tile's predecessors have long finished. */
    index tile = WINDOW ? k.groups->quotient(blockIdx.x) : 0;
    index group = index(blockIdx.x) - tile * k.groups->value;
    Line<K> own = {k, group *LINES + line};

    DEVICE State &slot(int number) const
    {
        return *reinterpret_cast<State *>(shared.slots[line][number]);
    }

    DEVICE State identity() const
    {
        State state;
#pragma unroll
        for (int row = 0; row < WIDTH; row++)
            state.entry[row] = R::identity();
        return state;
    }

    DEVICE State first_state() const
    {
        State state;
#pragma unroll
        for (int row = 0; row < WIDTH; row++)
            state.entry[row] = R::first_entry(k, own, row);
        return state;
    }

    /* ---- Between memory and the tile. Neighbouring threads take neighbouring addresses. ---- */

    struct Sample {
        Line<K> line;
        index position;
        Value &value;
    };

    /* The nth of the RUN samples that this thread loads and stores. */
    DEVICE Sample sample(int n) const
    {
        if constexpr (K::COLUMNS) {
            unsigned at = n * RUNS + unsigned(thread) / LINES;
            return {own, tile * TILE + index(at),
                    shared.samples[at / RUN * LINES + line][at % RUN]};
        } else {
            unsigned at = n * THREADS + unsigned(thread) % THREADS;
            return {LINES == 1 ? own : Line<K>(k, group * LINES + index(at / TILE)),
                    tile * TILE + index(at % TILE), shared.samples[at / RUN][at % RUN]};
        }
    }

    /* Past a line's end its last sample is repeated, which affects no result. */
    DEVICE void load_tile() const
    {
#pragma unroll 1
        for (int first = 0; first < RUN; first += K::LOAD_BATCH) {
            Value values[K::LOAD_BATCH];
#pragma unroll
            for (int n = 0; n < K::LOAD_BATCH; n++) {
                Sample s = sample(first + n);
                values[n] = k.operand0(s.line.outer, min(s.position, k.length - 1), s.line.inner);
            }
#pragma unroll
            for (int n = 0; n < K::LOAD_BATCH; n++)
                sample(first + n).value = values[n];
        }
    }

    DEVICE void store_tile(typename K::Reports &reports) const
    {
#pragma unroll K::STORE_BATCH
        for (int n = 0; n < RUN; n++) {
            Sample s = sample(n);
            if (s.line.exists && s.position < k.length)
                k.put(s.line.flat(k, k.length, s.position), s.value, reports);
        }
    }

    /* ---- The scan of the slots. All threads share the work, an entry at a time. ---- */

    /* In each line, for j below `count`, carries slot `first + 2 * j * distance` into the one that
     * is `distance` after it. */
    DEVICE void carry(const typename R::Weights &weights, int first, int distance, int count) const
    {
        constexpr int AT_ONCE = THREADS / WIDTH;
        int row = unsigned(thread) % WIDTH;
        if (thread >= AT_ONCE * WIDTH)
            return;
#pragma unroll 1
        for (unsigned item = unsigned(thread) / WIDTH; item < LINES * count; item += AT_ONCE) {
            auto *from = &shared.slots[item % LINES][first + 2 * (item / LINES) * distance];
            Entry &to = from[distance][row];
            to = R::combine(weights, row, *from, to);
        }
    }

    /* Goes through LEVELS levels of the tree over slots 1 to 2^LEVELS, each of which stands for
     * 2^base runs. Going up leaves the aggregate of them all in the last. Going down then brings in
     * slot 0, and leaves in each of the others the state after it. A barrier comes first and last.
     */
    template <int LEVELS, bool UP>
    DEVICE void sweep(int base) const
    {
        /* Weights are loaded a level ahead to hide the latency, if there are registers to spare. */
        constexpr bool AHEAD = LEVELS > 1 && sizeof(typename R::Weights) <= 160;
        int row = unsigned(thread) % WIDTH;
        auto level_at = [](int step) { return UP ? step : LEVELS - 1 - step; };
        typename R::Weights next;
        if constexpr (AHEAD)
            next = R::weights(k, base + level_at(0), row);
#pragma unroll 1
        for (int step = 0; step < LEVELS; step++) {
            int level = level_at(step);
            auto weights = AHEAD ? next : R::weights(k, base + level, row);
            if constexpr (AHEAD)
                next = R::weights(k, base + level_at(min(step + 1, LEVELS - 1)), row);
            __syncthreads();
            carry(weights, UP ? 1 << level : 0, 1 << level, 1 << (LEVELS - 1 - level));
        }
        __syncthreads();
    }

    /* A group's mailboxes hold the states, and then any aggregates. */
    DEVICE Mailbox<State> mailbox(index of_tile, bool for_state) const
    {
        index number = for_state ? of_tile / STRIDE : k.tiles / STRIDE + of_tile;
        return {k.mail, (c32_uint(group) * k.mailboxes + number) * LINES + line};
    }

    /* Puts the state before the tile in slot 0, once the sweep up is done. The window is summed in
     * the same slots, whose contents wait in registers meanwhile. */
    DEVICE void look_back() const
    {
        bool sends = run == RUNS - 1 && tile < k.tiles - 1;
        State saved = slot(run + 1);
        if (sends && WINDOW > 1)
            mailbox(tile, false).send(saved);
        if (run < WINDOW) {
            int back = WINDOW - run;
            int earliest = int(min(WINDOW - STRIDE + tile % STRIDE, tile)) + 1;
            if (back > earliest)
                slot(run + 1) = identity();
            else if (back > tile)
                slot(run + 1) = first_state();
            else
                slot(run + 1) = mailbox(tile - back, back == earliest).receive();
        }
        sweep<K::WINDOW_LEVELS, true>(K::RUN_LEVELS);
        if (run == WINDOW - 1)
            slot(0) = slot(WINDOW);
        slot(run + 1) = saved;
        if (tile % STRIDE != STRIDE - 1)
            return;
        auto weights = R::weights(k, K::RUN_LEVELS, unsigned(thread) % WIDTH);
        __syncthreads();
        carry(weights, 0, RUNS, 1);
        __syncthreads();
        if (sends)
            mailbox(tile, true).send(slot(RUNS));
    }

    /* Leaves in slot r the state before run r. */
    DEVICE void find_states() const
    {
        State start = identity();
        typename R::Stepper stepper(k, start.entry);
#pragma unroll 8
        for (int n = 0; n < RUN; n++)
            stepper.step(shared.samples[thread][n]);
        stepper.save(slot(run + 1).entry);
        sweep<K::RUN_LEVELS, true>(0);
        if constexpr (WINDOW > 0)
            look_back();
        sweep<K::RUN_LEVELS, false>(0);
    }

    DEVICE void scan_tile(typename K::Reports &reports) const
    {
        load_tile();
        __syncthreads();
        if constexpr (RUNS > 1 || WINDOW > 0)
            find_states();

        index left = k.length - (tile * TILE + run * RUN);
        int count = int(min(left, index(RUN)));
        typename R::Stepper stepper(k, slot(run).entry);
#pragma unroll 8
        for (int n = 0; n < count; n++)
            shared.samples[thread][n] = stepper.step(shared.samples[thread][n]);
        if (own.exists && left > 0 && left <= RUN)
            stepper.finish(k, own);
        __syncthreads();
        if (WINDOW == 0 && run == RUNS - 1)
            stepper.save(slot(0).entry);
        /* A thread stores the very samples that it loads next, so no barrier has to follow. */
        store_tile(reports);
    }
};

template <class R, class K>
DEVICE void scan(const K &k)
{
    Block<K, R> block = {k};
    typename K::Reports reports;
    k.prefetch(reports);
    R::start(k);
    if constexpr (K::WINDOW > 0) {
        block.scan_tile(reports);
    } else {
        if (block.run == 0)
            block.slot(0) = block.first_state();
        for (; block.tile < k.tiles; block.tile++)
            block.scan_tile(reports);
    }
    k.flush(reports);
}

} // namespace scan
