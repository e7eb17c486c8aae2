/* A scan: a recurrence along loop 0, with a thread for each channel and its carries in registers.
 *
 * The steps of a channel cannot overlap, so its time is the latency of their chain of dependent
 * instructions. The threads that run that chain therefore do nothing else. Other warps of the
 * block, the *helpers*, work on whole tiles of steps in shared memory. While the chain goes through
 * tile n, they load tile n + 1 and compute all of it that needs no carry, and they finish and store
 * tile n - 1. They can go through a tile in either direction, so their accesses coalesce whether
 * the steps or the channels are contiguous, and also for a single channel.
 *
 * The generated K has these. With FAST they use the functions' fast paths, which may set the flag.
 *
 *     start(i)                              a channel's State: its carries and its constants
 *     feed<FAST>(i, needs_slow)             what the chain is Fed at one step
 *     step<FAST>(i, state, fed, needs_slow) advances the state, and returns what it has Made
 *     put(i, made, reports)                 stores one step's results
 *     finish(i, state, reports)             stores the last carries
 *
 * A launch runs k.steps() steps of loop 0 from k.first() on. k.channels is the product of the other
 * loops' extents. */
#pragma once

#include "kernels/loops/memory.cuh"

/* A block has CHANNELS channels, and a tile has STEPS steps of each. FEED_ALONG_STEPS and
 * PUT_ALONG_STEPS tell in which direction the helpers' loads and stores are contiguous. */
template <int CHANNELS, int STEPS, int HELPERS, bool FEED_ALONG_STEPS, bool PUT_ALONG_STEPS,
          class K>
struct Scan {
    using index = typename K::index;
    static constexpr int CHAIN_THREADS = CHANNELS < 32 ? 32 : CHANNELS;
    static constexpr int POINTS = CHANNELS * STEPS / HELPERS; /* of a tile, for each helper */
    /* The chain loads this many steps at once, and tests for the slow path once in as many. */
    static constexpr int UNROLL = STEPS < K::UNROLL ? STEPS : K::UNROLL;

    /* Rows of odd length keep both directions free of bank conflicts. */
    struct Tiles {
        typename K::Fed fed[2][STEPS][CHANNELS | 1];
        typename K::Made made[2][STEPS][CHANNELS | 1];
    };

    struct Place {
        int step, channel; /* within the tile */
        index i[K::RANK];  /* the nearest point that exists */
        bool exists;
    };

    const K &k;
    Tiles &tiles;

    DEVICE Place place(index tile, int step, int channel) const
    {
        index t = tile * STEPS + step, flat = index(blockIdx.x) * CHANNELS + channel;
        Place at = {step, channel, {}, t < k.steps() && flat < k.channels};
        unravel<~1u>(min(flat, k.channels - 1), k.extent, at.i);
        at.i[0] = k.first() + min(t, k.steps() - 1);
        return at;
    }

    template <bool ALONG_STEPS>
    DEVICE Place helper_place(index tile, int point) const
    {
        unsigned n = point * HELPERS + (threadIdx.x - CHAIN_THREADS) % HELPERS;
        return ALONG_STEPS ? place(tile, n % STEPS, n / STEPS)
                           : place(tile, n / CHANNELS, n % CHANNELS);
    }

    /* There is no branch between the points, so all their loads are in flight together. */
    DEVICE void feed(index tile) const
    {
        typename K::Fed values[POINTS];
        c32_flag needs_slow = 0;
#pragma unroll
        for (int point = 0; point < POINTS; point++)
            values[point] =
                k.template feed<true>(helper_place<FEED_ALONG_STEPS>(tile, point).i, needs_slow);
#pragma unroll
        for (int point = 0; point < POINTS; point++) {
            Place at = helper_place<FEED_ALONG_STEPS>(tile, point);
            tiles.fed[tile & 1][at.step][at.channel] = values[point];
        }
#pragma unroll 1
        for (int point = 0; needs_slow && point < POINTS; point++) {
            Place at = helper_place<FEED_ALONG_STEPS>(tile, point);
            tiles.fed[tile & 1][at.step][at.channel] = k.template feed<false>(at.i, needs_slow);
        }
    }

    DEVICE void put(index tile, typename K::Reports &reports) const
    {
#pragma unroll
        for (int point = 0; point < POINTS; point++) {
            Place at = helper_place<PUT_ALONG_STEPS>(tile, point);
            if (at.exists)
                k.put(at.i, tiles.made[tile & 1][at.step][at.channel], reports);
        }
    }

    /* Runs UNROLL steps by the fast paths. False, with the state as it was, if those do not do. */
    DEVICE bool try_steps(index tile, int first, typename K::State &state) const
    {
        typename K::Fed fed[UNROLL];
#pragma unroll
        for (int n = 0; n < UNROLL; n++)
            fed[n] = tiles.fed[tile & 1][first + n][threadIdx.x];
        typename K::State next = state;
        c32_flag needs_slow = 0;
#pragma unroll
        for (int n = 0; n < UNROLL; n++)
            tiles.made[tile & 1][first + n][threadIdx.x] = k.template step<true>(
                place(tile, first + n, threadIdx.x).i, next, fed[n], needs_slow);
        if (!needs_slow)
            state = next;
        return !needs_slow;
    }

    DEVICE void advance(index tile, typename K::State &state) const
    {
        int count = min(k.steps() - tile * STEPS, index(STEPS));
#pragma unroll 1
        for (int first = 0; first < count; first += UNROLL) {
            if (first + UNROLL <= count && try_steps(tile, first, state))
                continue;
            c32_flag unused = 0;
#pragma unroll 1
            for (int step = first; step < min(first + UNROLL, count); step++)
                tiles.made[tile & 1][step][threadIdx.x] =
                    k.template step<false>(place(tile, step, threadIdx.x).i, state,
                                           tiles.fed[tile & 1][step][threadIdx.x], unused);
        }
    }

    DEVICE void run() const
    {
        Place own = place(0, 0, threadIdx.x);
        bool is_helper = threadIdx.x >= CHAIN_THREADS;
        bool has_channel = threadIdx.x < CHANNELS && own.exists;
        typename K::Reports reports;
        typename K::State state;
        if (has_channel)
            state = k.start(own.i);
        index count = (k.steps() + STEPS - 1) / STEPS;
        for (index tile = -1; tile <= count; tile++) {
            if (is_helper && tile > 0)
                put(tile - 1, reports);
            if (is_helper && tile + 1 < count)
                feed(tile + 1);
            if (has_channel && tile >= 0 && tile < count)
                advance(tile, state);
            __syncthreads();
        }
        if (has_channel)
            k.finish(own.i, state, reports);
        k.flush(reports);
    }
};

template <int CHANNELS, int STEPS, int HELPERS, bool FEED_ALONG_STEPS, bool PUT_ALONG_STEPS,
          class K>
DEVICE void scan(const K &k)
{
    using Own = Scan<CHANNELS, STEPS, HELPERS, FEED_ALONG_STEPS, PUT_ALONG_STEPS, K>;
    extern __shared__ __align__(16) char shared[];
    Own{k, *reinterpret_cast<typename Own::Tiles *>(shared)}.run();
}
