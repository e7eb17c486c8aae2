/* A merge sort of rows. A thread sorts its keys in registers, and a block merges those in shared
 * memory. Rows that are longer than that tile then have their runs merged, a launch for each
 * doubling. The greatest key pads everything that is short. */
#pragma once

#include "kernels/routines/element.cuh"

/* An order turns the bits of a value into an unsigned key, and back. */
template <class Bits>
struct Unsigned {
    using Key = Bits;
    __device__ static Key key(Bits bits) { return bits; }
    __device__ static Bits bits(Key key) { return key; }
};

struct Signed {
    using Key = c32_uint;
    __device__ static Key key(Key bits) { return bits ^ 1ULL << 63; }
    __device__ static Key bits(Key key) { return key ^ 1ULL << 63; }
};

/* A NaN loses its sign, and so comes last. */
template <class Bits, Bits INFINITE>
struct Floating {
    using Key = Bits;
    static constexpr Bits SIGN = (Bits)1 << (8 * sizeof(Bits) - 1);
    __device__ static Key key(Bits bits)
    {
        return bits >= SIGN && bits - SIGN <= INFINITE ? ~bits : bits | SIGN;
    }
    __device__ static Bits bits(Key key) { return key >= SIGN ? key - SIGN : ~key; }
};

using Floats = Floating<unsigned, 0x7f800000U>;
using Doubles = Floating<c32_uint, 0x7ff0000000000000ULL>;

template <class Key>
DEVICE Key key_at(const Key *keys, int at, int end)
{
    return at < end ? keys[at] : ~(Key)0;
}

/* Merges keys[start, middle) with keys[middle, end), from place `skipped` of the result on. */
template <int KEYS, class Key>
DEVICE void merge_keys(const Key *keys, int start, int middle, int end, int skipped,
                       Key (&merged)[KEYS])
{
    int sum = start + middle + skipped; /* of the places in the two runs */
    int i = max(start, sum - end);
    for (int high = min(middle, start + skipped); i < high;) {
        int probe = (i + high) / 2;
        if (keys[probe] <= keys[sum - 1 - probe])
            i = probe + 1;
        else
            high = probe;
    }
    int j = sum - i;
    Key left = key_at(keys, i, middle), right = key_at(keys, j, end);
#pragma unroll
    for (Key &key : merged) {
        bool first = left <= right;
        key = first ? left : right;
        i += first;
        j += !first;
        Key next = key_at(keys, first ? i : j, first ? middle : end);
        left = first ? next : left;
        right = first ? right : next;
    }
}

/* Odd-even transposition, whose places are all known to the compiler. */
template <int KEYS, class Key>
DEVICE void sort_registers(Key (&keys)[KEYS])
{
#pragma unroll
    for (int round = 0; round < KEYS; round++) {
#pragma unroll
        for (int i = round % 2; i + 1 < KEYS; i += 2) {
            Key low = min(keys[i], keys[i + 1]);
            keys[i + 1] = max(keys[i], keys[i + 1]);
            keys[i] = low;
        }
    }
}

/* Once every thread has finished reading the tile, and before any reads it again. */
template <int KEYS, class Key>
DEVICE void replace_keys(Key *tile, const Key (&keys)[KEYS])
{
    __syncthreads();
#pragma unroll
    for (int i = 0; i < KEYS; i++)
        tile[threadIdx.x * KEYS + i] = keys[i];
    __syncthreads();
}

/* Sorts each run of KEYS * TEAM keys, which is a whole row if the team is less than a block.
 * `runs` is how many a row has. It may work in place. */
template <class Order, int KEYS, int TEAM, class Key = typename Order::Key>
DEVICE void sort_runs(const Key *from, Key *to, c32_int rows, c32_int length, c32_int runs)
{
    constexpr int RUN = KEYS * TEAM, TEAMS = ROUTINE_THREADS / TEAM;
    __shared__ Key tile[KEYS * ROUTINE_THREADS];
    c32_int row = blockIdx.x / runs * TEAMS, skipped = blockIdx.x % runs * RUN;
    int width = (int)min(length - skipped, (c32_int)RUN),
        height = (int)min(rows - row, (c32_int)TEAMS);
    from += row * length + skipped;
    to += row * length + skipped;
#pragma unroll
    for (int i = 0, at = threadIdx.x; i < KEYS; i++, at += ROUTINE_THREADS)
        tile[at] = at / RUN < height && at % RUN < width
                       ? Order::key(from[at / RUN * width + at % RUN])
                       : ~(Key)0;
    __syncthreads();

    Key keys[KEYS];
#pragma unroll
    for (int i = 0; i < KEYS; i++)
        keys[i] = tile[threadIdx.x * KEYS + i];
    sort_registers(keys);
    replace_keys(tile, keys);
#pragma unroll 1
    for (int half = 1; half < TEAM; half *= 2) {
        int member = threadIdx.x & (2 * half - 1), start = (threadIdx.x - member) * KEYS;
        merge_keys(tile, start, start + half * KEYS, start + 2 * half * KEYS, member * KEYS, keys);
        replace_keys(tile, keys);
    }

#pragma unroll
    for (int i = 0, at = threadIdx.x; i < KEYS; i++, at += ROUTINE_THREADS)
        if (at / RUN < height && at % RUN < width)
            to[at / RUN * width + at % RUN] = Order::bits(tile[at]);
}

/* How many of the first `taken` of the merged runs come from `a`. A whole warp searches, 32 ways
 * at a time, since each step waits for memory. */
template <class Order, class Key>
DEVICE c32_int split_runs(const Key *a, c32_int a_count, const Key *b, c32_int b_count,
                          c32_int taken)
{
    c32_int low = max(taken - b_count, 0LL), high = min(taken, a_count);
    while (low < high) {
        c32_int step = (high - low + 31) / 32, probe = low + threadIdx.x % 32 * step;
        int passed = __popc(__ballot_sync(
            ~0u, probe < high && Order::key(a[probe]) <= Order::key(b[taken - 1 - probe])));
        high = min(high, low + passed * step);
        low += passed ? (passed - 1) * step + 1 : 0;
    }
    return low;
}

/* Merges each two sorted runs of `run` keys. A block writes one tile, of which a row has `tiles`.
 */
template <class Order, class Key = typename Order::Key>
DEVICE void merge_runs(const Key *from, Key *to, c32_int length, c32_int run, c32_int tiles)
{
    constexpr int KEYS = SORT_MOST_KEYS, TILE = KEYS * ROUTINE_THREADS;
    __shared__ Key tile[TILE];
    __shared__ c32_int splits[2];
    c32_int row_start = blockIdx.x / tiles * length, place = blockIdx.x % tiles * TILE;
    c32_int taken = place % (2 * run), remaining = length - (place - taken);
    c32_int a_count = min(run, remaining), b_count = min(run, remaining - a_count);
    const Key *a = from + row_start + (place - taken), *b = a + a_count;
    int size = (int)min(length - place, (c32_int)TILE), warp = threadIdx.x / 32;
    if (warp < 2) {
        c32_int split = split_runs<Order>(a, a_count, b, b_count, taken + warp * size);
        if (threadIdx.x % 32 == 0)
            splits[warp] = split;
    }
    __syncthreads();

    int middle = (int)(splits[1] - splits[0]);
    a += splits[0];
    b += taken - splits[0] - middle;
    Key keys[KEYS];
#pragma unroll
    for (int i = 0, at = threadIdx.x; i < KEYS; i++, at += ROUTINE_THREADS)
        keys[i] = at < size ? (at < middle ? a : b)[at] : 0;
#pragma unroll
    for (int i = 0, at = threadIdx.x; i < KEYS; i++, at += ROUTINE_THREADS)
        tile[at] = Order::key(keys[i]);
    __syncthreads();
    merge_keys(tile, 0, middle, size, min((int)threadIdx.x * KEYS, size), keys);
    replace_keys(tile, keys);
#pragma unroll
    for (int i = 0, at = threadIdx.x; i < KEYS; i++, at += ROUTINE_THREADS)
        if (at < size)
            to[row_start + place + at] = Order::bits(tile[at]);
}
