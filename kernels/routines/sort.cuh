/* A merge sort of rows. Each thread sorts its keys in registers, and a block merges them in a
 * tile of shared memory. In rows longer than a tile, each further launch merges pairs of sorted
 * runs. Short runs are padded with the largest key. */
#pragma once

#include "kernels/routines/order.cuh"

/* A key with its index in the row, which breaks ties. So sorting these is stable. */
template <class Key>
struct alignas(2 * sizeof(Key)) IndexedKey {
    unsigned index;
    Key key;

    __device__ IndexedKey operator~() const { return {~index, ~key}; }
    __device__ bool operator<=(const IndexedKey &other) const
    {
        if constexpr (sizeof key == sizeof index)
            return ((c32_uint)key << 32 | index) <= ((c32_uint)other.key << 32 | other.index);
        else
            return key < other.key || (key == other.key && index <= other.index);
    }
};

/* An order for sort_runs that gives indices in place of values. */
template <class Order>
struct Indexed {
    using Key = IndexedKey<typename Order::Key>;
    __device__ static Key key(typename Order::Key bits, unsigned index)
    {
        return {index, Order::key(bits)};
    }
    __device__ static c32_uint bits(Key key) { return key.index; }
};

template <class Order, class Bits>
DEVICE typename Order::Key key_of(Bits bits, unsigned index)
{
    if constexpr (sizeof(typename Order::Key) > sizeof bits)
        return Order::key(bits, index);
    else
        return Order::key(bits);
}

template <class Key>
DEVICE Key key_at(const Key *keys, int at, int end)
{
    return at < end ? keys[at] : ~Key{};
}

/* Computes KEYS outputs of the merge of keys[start, middle) with keys[middle, end), starting at
 * output `skipped`. A binary search finds where to start in each run (merge path). */
template <int KEYS, class Key>
DEVICE void merge_keys(const Key *keys, int start, int middle, int end, int skipped,
                       Key (&merged)[KEYS])
{
    int sum = start + middle + skipped; /* of the positions in the two runs */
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

/* Odd-even transposition sort. Its indices are constants, so the keys stay in registers. */
template <int KEYS, class Key>
DEVICE void sort_registers(Key (&keys)[KEYS])
{
#pragma unroll
    for (int round = 0; round < KEYS; round++) {
#pragma unroll
        for (int i = round % 2; i + 1 < KEYS; i += 2) {
            Key a = keys[i], b = keys[i + 1];
            keys[i] = a <= b ? a : b;
            keys[i + 1] = a <= b ? b : a;
        }
    }
}

/* Writes each thread's keys back to the tile, with a barrier before and after. */
template <int KEYS, class Key>
DEVICE void replace_keys(Key *tile, const Key (&keys)[KEYS])
{
    __syncthreads();
#pragma unroll
    for (int i = 0; i < KEYS; i++)
        tile[threadIdx.x * KEYS + i] = keys[i];
    __syncthreads();
}

/* Sorts each run of KEYS * GROUP keys with a group of GROUP threads. If the group is smaller
 * than a block, a run is a whole row. `runs` is how many a row has. `from` may equal `to`. */
template <class Order, int KEYS, int GROUP, class Bits, class Result>
DEVICE void sort_runs(const Bits *from, Result *to, c32_int rows, c32_int length, c32_int runs)
{
    using Key = typename Order::Key;
    constexpr int RUN = KEYS * GROUP, GROUPS = ROUTINE_THREADS / GROUP;
    __shared__ Key tile[KEYS * ROUTINE_THREADS];
    c32_int row = blockIdx.x / runs * GROUPS, skipped = blockIdx.x % runs * RUN;
    int width = (int)min(length - skipped, (c32_int)RUN),
        height = (int)min(rows - row, (c32_int)GROUPS);
    from += row * length + skipped;
    to += row * length + skipped;
#pragma unroll
    for (int i = 0, at = threadIdx.x; i < KEYS; i++, at += ROUTINE_THREADS)
        tile[at] = at / RUN < height && at % RUN < width
                       ? key_of<Order>(from[at / RUN * width + at % RUN], at % RUN)
                       : ~Key{};
    __syncthreads();

    Key keys[KEYS];
#pragma unroll
    for (int i = 0; i < KEYS; i++)
        keys[i] = tile[threadIdx.x * KEYS + i];
    sort_registers(keys);
    replace_keys(tile, keys);
#pragma unroll 1
    for (int half = 1; half < GROUP; half *= 2) {
        int member = threadIdx.x & (2 * half - 1), start = (threadIdx.x - member) * KEYS;
        merge_keys(tile, start, start + half * KEYS, start + 2 * half * KEYS, member * KEYS, keys);
        replace_keys(tile, keys);
    }

#pragma unroll
    for (int i = 0, at = threadIdx.x; i < KEYS; i++, at += ROUTINE_THREADS)
        if (at / RUN < height && at % RUN < width)
            to[at / RUN * width + at % RUN] = Order::bits(tile[at]);
}

/* How many of the first `taken` merged keys come from `a`. A whole warp probes 32 positions at
 * a time, because each step of the search waits for global memory. */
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

/* Merges pairs of sorted runs of `run` keys. A block writes one tile, and a row has `tiles`. */
template <class Order, class Key = typename Order::Key>
DEVICE void merge_runs(const Key *from, Key *to, c32_int length, c32_int run, c32_int tiles)
{
    constexpr int KEYS = SORT_MAX_KEYS, TILE = KEYS * ROUTINE_THREADS;
    __shared__ Key tile[TILE];
    __shared__ c32_int splits[2];
    c32_int row_start = blockIdx.x / tiles * length, offset = blockIdx.x % tiles * TILE;
    c32_int taken = offset % (2 * run), remaining = length - (offset - taken);
    c32_int a_count = min(run, remaining), b_count = min(run, remaining - a_count);
    const Key *a = from + row_start + (offset - taken), *b = a + a_count;
    int size = (int)min(length - offset, (c32_int)TILE), warp = threadIdx.x / 32;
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
            to[row_start + offset + at] = Order::bits(tile[at]);
}
