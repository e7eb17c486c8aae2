/* Adds rows to other rows, with the same result at every run. Each added row has an entry, with its
 * target row in the high bits and its own number in the low ones.
 *
 * Floats need a fixed order, so their entries come sorted. A thread (add_spans) or a block
 * (add_tiles) adds up consecutive entries. Its last target may continue in the next one's, so that
 * sum becomes an entry of a shorter list, which the next launch reduces in the same way. The time
 * does not depend on how many rows share a target.
 *
 * Integers give the same sum in any order, so they are added with atomics (add_integers). */
#pragma once

#include "kernels/routines/element.cuh"

struct ScatterLayout {
    c32_int rows, columns; /* of the result */
    c32_int number_bits;   /* how many of an entry's low bits hold its number */
};

/* Copies x to where the sums are kept, or those to the result. */
template <class To, class From>
DEVICE void copy_elements(const From *from, To *to, c32_int count)
{
    constexpr int LOADS = SCATTER_COPY_TILE / ROUTINE_THREADS;
    c32_int first = (c32_int)blockIdx.x * SCATTER_COPY_TILE + threadIdx.x;
    From elements[LOADS];
#pragma unroll
    for (int i = 0; i < LOADS; i++)
        elements[i] = from[min(first + i * ROUTINE_THREADS, count - 1)];
#pragma unroll
    for (int i = 0; i < LOADS; i++)
        if (first + i * ROUTINE_THREADS < count)
            to[first + i * ROUTINE_THREADS] = To::from(elements[i]);
}

/* `Value` is E for the first list, and its sum for the later ones. */
template <class E, class Value, class Entry>
DEVICE void add_spans(const Entry *entries, const Value *values, E *result, Entry *next_entries,
                      typename E::Sum *next_values, c32_int count, ScatterLayout layout)
{
    c32_int span = thread_in_grid() / layout.columns, column = thread_in_grid() % layout.columns;
    c32_int first = span * SCATTER_SPAN;
    if (first >= count)
        return;
    Entry targets[SCATTER_SPAN];
    Value terms[SCATTER_SPAN];
#pragma unroll
    for (int i = 0; i < SCATTER_SPAN; i++) {
        Entry entry = entries[min(first + i, count - 1)];
        c32_int number = entry & ((1ULL << layout.number_bits) - 1);
        targets[i] = entry >> layout.number_bits;
        terms[i] = first + i < count ? values[number * layout.columns + column] : Value{};
    }

    typename E::Sum sum = {};
#pragma unroll
    for (int i = 0; i < SCATTER_SPAN; i++) {
        sum = sum + terms[i];
        if (i + 1 < SCATTER_SPAN ? targets[i + 1] == targets[i] : count > SCATTER_SPAN)
            continue;
        if (targets[i] < layout.rows) {
            E &element = result[targets[i] * layout.columns + column];
            element = E::from(sum + element);
        }
        sum = {};
    }
    if (count > SCATTER_SPAN) {
        next_values[span * layout.columns + column] = sum;
        if (column == 0)
            next_entries[span] = targets[SCATTER_SPAN - 1] << layout.number_bits | (Entry)span;
    }
}

/* A segmented scan: the sum over this lane and the earlier ones of its run. `ends` has a bit for
 * each lane that ends a run. */
template <class Sum>
DEVICE Sum sum_of_run(Sum sum, unsigned ends)
{
    int lane = threadIdx.x % 32, earlier = lane - 32 + __clz(ends & ((1u << lane) - 1));
    /* `longer` marks the lanes whose run goes on for `distance` more, so short runs end early. */
    for (unsigned distance = 1, longer = ~ends & 0x7fffffff; longer; distance *= 2) {
#pragma unroll
        for (auto &part : sum.part) {
            auto other = __shfl_up_sync(~0u, part, distance);
            if (earlier >= (int)distance)
                part += other;
        }
        longer &= longer >> distance;
    }
    return sum;
}

template <class E, class Sum>
DEVICE void add_to(E &element, Sum sum)
{
    if constexpr (sizeof(E) == sizeof(Sum)) {
        /* No other thread adds here now. The atomic only saves waiting for a load. */
#pragma unroll
        for (int p = 0; p < sizeof sum / sizeof sum.part[0]; p++)
            atomicAdd(&element.part[p], sum.part[p]);
    } else {
        element = E::from(sum + element);
    }
}

/* For rows of one element. A warp takes 32 consecutive entries in each round, so that only the
 * values are read out of order. */
template <class E, class Value, class Entry>
DEVICE void add_tiles(const Entry *entries, const Value *values, E *result, Entry *next_entries,
                      typename E::Sum *next_values, c32_int count, ScatterLayout layout)
{
    using Sum = typename E::Sum;
    constexpr int WARPS = ROUTINE_THREADS / 32;
    __shared__ Entry last_targets[WARPS];
    __shared__ Sum last_sums[WARPS];
    int lane = threadIdx.x % 32, warp = threadIdx.x / 32;
    c32_int first = (c32_int)blockIdx.x * SCATTER_TILE + warp * 32 * SCATTER_ROUNDS + lane;

    Entry targets[SCATTER_ROUNDS];
    Value terms[SCATTER_ROUNDS];
#pragma unroll
    for (int i = 0; i < SCATTER_ROUNDS; i++)
        targets[i] = __ldcs(&entries[min(first + 32 * i, count - 1)]);
#pragma unroll
    for (int i = 0; i < SCATTER_ROUNDS; i++) {
        c32_int number = targets[i] & ((1ULL << layout.number_bits) - 1);
        terms[i] = first + 32 * i < count ? values[number] : Value{};
        targets[i] >>= layout.number_bits;
    }

    /* A run ends where the next entry has another target. The warp's last run stays open. */
    Sum sum = {};
    bool is_end[SCATTER_ROUNDS];
#pragma unroll
    for (int i = 0; i < SCATTER_ROUNDS; i++) {
        bool is_last = i == SCATTER_ROUNDS - 1;
        Entry offered = lane == 0 && !is_last ? targets[i + !is_last] : targets[i];
        is_end[i] =
            __shfl_sync(~0u, offered, (lane + 1) % 32) != targets[i] && !(is_last && lane == 31);
    }
#pragma unroll
    for (int i = 0; i < SCATTER_ROUNDS; i++) {
        unsigned ends = __ballot_sync(~0u, is_end[i]);
        sum = sum_of_run(sum + terms[i], ends);
        if (is_end[i] && targets[i] < layout.rows)
            add_to(result[targets[i]], sum);
#pragma unroll
        for (auto &part : sum.part) { /* lane 0 takes over a run that goes on */
            part = __shfl_sync(~0u, part, 31);
            if (lane > 0 || ends >> 31)
                part = 0;
        }
    }
    if (lane == 0)
        last_sums[warp] = sum;
    if (lane == 31)
        last_targets[warp] = targets[SCATTER_ROUNDS - 1];
    __syncthreads();

    /* One thread for each warp's last run. The last thread of a target adds those up. */
    int own = threadIdx.x;
    if (own >= WARPS || (own + 1 < WARPS && last_targets[own + 1] == last_targets[own]))
        return;
    Entry target = last_targets[own];
    sum = last_sums[own];
    for (int other = own - 1; other >= 0 && last_targets[other] == target; other--)
        sum = sum + last_sums[other];
    if (own == WARPS - 1 && count > SCATTER_TILE) {
        next_values[blockIdx.x] = sum;
        next_entries[blockIdx.x] = target << layout.number_bits | (Entry)blockIdx.x;
    } else if (target < layout.rows) {
        add_to(result[target], sum);
    }
}

/* A block's sums for the first elements that it meets, in a hash table. An element that many values
 * go to is likely to be among them, and then costs the block one atomic in global memory. */
struct CachedSums {
    static constexpr int BITS = 11, SLOTS = 1 << BITS, PROBES = 2;

    c32_uint keys[SLOTS];             /* an element's index plus 1, or 0 in a free slot */
    unsigned low[SLOTS], high[SLOTS]; /* shared memory has fast atomics only for 32 bits */

    /* False if there is no room. */
    __device__ bool add(c32_uint key, c32_uint value)
    {
        unsigned slot = key * 0x9e3779b97f4a7c15ULL >> (64 - BITS); /* Fibonacci hashing */
        for (int probe = 0; probe < PROBES; probe++, slot = (slot + 1) % SLOTS) {
            c32_uint owner = *(volatile c32_uint *)&keys[slot];
            if (owner == 0)
                owner = atomicCAS(&keys[slot], 0ULL, key);
            if (owner != 0 && owner != key)
                continue;
            if (unsigned carry = (value + atomicAdd(&low[slot], (unsigned)value)) >> 32)
                atomicAdd(&high[slot], carry);
            return true;
        }
        return false;
    }
};

/* Entry i is that of row i of the values, which have `count` elements. A block takes `piece`. */
template <bool HAS_COLUMNS>
DEVICE void add_integers(const c32_uint *entries, const c32_uint *values, c32_uint *result,
                         c32_int count, c32_int piece, ScatterLayout layout)
{
    constexpr int LOADS = 4;
    __shared__ CachedSums cache;
    for (int slot = threadIdx.x; slot < cache.SLOTS; slot += ROUTINE_THREADS)
        cache.keys[slot] = cache.low[slot] = cache.high[slot] = 0;
    __syncthreads();
    c32_int columns = HAS_COLUMNS ? layout.columns : 1;
    c32_int start = blockIdx.x * piece, end = min(start + piece, count);
    for (c32_int first = start + threadIdx.x; first < end; first += LOADS * ROUTINE_THREADS) {
        c32_uint elements[LOADS], terms[LOADS];
#pragma unroll
        for (int i = 0; i < LOADS; i++) {
            c32_int at = min(first + i * ROUTINE_THREADS, end - 1);
            elements[i] = (entries[at / columns] >> layout.number_bits) * columns + at % columns;
            terms[i] = first + i * ROUTINE_THREADS < end ? values[at] : 0;
        }
#pragma unroll
        for (int i = 0; i < LOADS; i++)
            if (terms[i] && elements[i] < layout.rows * columns &&
                !cache.add(elements[i] + 1, terms[i]))
                atomicAdd(&result[elements[i]], terms[i]);
    }
    __syncthreads();
    for (int slot = threadIdx.x; slot < cache.SLOTS; slot += ROUTINE_THREADS)
        if (cache.keys[slot])
            atomicAdd(&result[cache.keys[slot] - 1],
                      (c32_uint)cache.high[slot] << 32 | cache.low[slot]);
}
