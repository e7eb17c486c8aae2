/* A stable LSD radix sort of long rows, after Onesweep (Adinets and Merrill, 2022). One launch
 * counts every byte of the keys. Then each pass reads and writes them once: a block orders a tile
 * by one byte, and learns where its keys go from the tiles before it (decoupled look-back).
 *
 * The state is an array of 64-bit words, which start as zero:
 *     RADIX_MAX_PASSES           how many tiles each pass has handed out
 *     rows x passes x digits     the histograms
 *     rows x tiles x digits      what each tile has published: see TileCount */
#pragma once

#include "kernels/routines/order.cuh"

static_assert((int)RADIX_DIGITS == ROUTINE_THREADS, "each thread looks after one digit");

/* What a pass orders keys by: a digit of BITS bits, which is greatest for the greatest key. */
struct ByteOf {
    static constexpr int BITS = 8;
    int pass;

    template <class Key>
    __device__ unsigned operator()(Key key) const
    {
        return (unsigned)(key >> 8 * pass) % RADIX_DIGITS;
    }
};

/* Counts digit_of(key, pass), for the passes from FIRST to before END. */
template <class Order, int FIRST, int END, class Key, class Digit>
DEVICE void count_passes(const Key *from, c32_uint *state, c32_int length, c32_int pieces,
                         Digit digit_of)
{
    constexpr int PASSES = sizeof(Key);
    __shared__ unsigned counts[PASSES][RADIX_DIGITS];
    for (int pass = FIRST; pass < END; pass++)
        counts[pass][threadIdx.x] = 0;
    __syncthreads();
    c32_int row = blockIdx.x / pieces;
    visit_piece<Order>(from + row * length, length, blockIdx.x % pieces, pieces, [&](Key key) {
#pragma unroll
        for (int pass = FIRST; pass < END; pass++)
            atomicAdd(&counts[pass][digit_of(key, pass)], 1);
    });
    __syncthreads();
    c32_uint *histograms = state + RADIX_MAX_PASSES + row * PASSES * RADIX_DIGITS;
    for (int pass = FIRST; pass < END; pass++)
        atomicAdd(&histograms[pass * RADIX_DIGITS + threadIdx.x],
                  (c32_uint)counts[pass][threadIdx.x]);
}

template <class Order, int FIRST, int END, class Key>
DEVICE void count_all_digits(const Key *from, c32_uint *state, c32_int length, c32_int pieces)
{
    count_passes<Order, FIRST, END>(from, state, length, pieces,
                                    [](Key key, int pass) { return ByteOf{pass}(key); });
}

/* A tile's word for one digit. It first holds how many of the tile's keys have the digit, and later
 * where in the row the last of those ends. A tag in the top byte says which, and grows with each
 * pass, so the words need no clearing between passes. */
struct TileCount {
    volatile c32_uint *word;
    int pass;

    __device__ void publish(c32_uint number, bool is_end) const
    {
        *word = (c32_uint)(2 * pass + 1 + is_end) << 56 | number;
    }

    /* Where the tile's first key with the digit goes. Tile 0 only ever publishes its end. */
    __device__ c32_uint look_back() const
    {
        c32_uint start = 0;
        for (volatile c32_uint *earlier = word - RADIX_DIGITS;; earlier -= RADIX_DIGITS) {
            c32_uint seen;
            do
                seen = *earlier;
            while (seen >> 56 <= 2 * pass);
            start += seen << 8 >> 8;
            if (seen >> 56 == 2 * pass + 2)
                return start;
        }
    }
};

/* The lanes of the warp that have the same digit as this one. */
template <int BITS>
DEVICE unsigned lanes_with(unsigned digit)
{
    unsigned lanes = ~0u;
#pragma unroll
    for (int bit = 0; bit < BITS; bit++) {
        /* In PTX, since the compiler would otherwise test the bit twice. */
        unsigned same;
        asm volatile("{ .reg .pred p; setp.ne.u32 p, %1, 0; vote.sync.ballot.b32 %0, p, 0xffffffff;"
                     " @!p not.b32 %0, %0; }"
                     : "=r"(same)
                     : "r"(digit & 1 << bit));
        lanes &= same;
    }
    return lanes;
}

/* The FIRST pass reads values, and the LAST writes them. Between those the buffers hold keys. With
 * INDICES, each key's original index moves with it, and the last pass writes only those.
 * digits_in(row) gives the row's function from keys to digits. */
template <class Order, int KEYS, bool INDICES, bool FIRST, bool LAST, class Key, class Index,
          class Result, class Digits>
DEVICE void distribute_tile(const Key *from, Key *to, const Index *from_indices, Result *to_indices,
                            c32_uint *state, c32_int rows, c32_int length, c32_int tiles, int pass,
                            Digits digits_in)
{
    constexpr int TILE = KEYS * ROUTINE_THREADS, WARPS = ROUTINE_THREADS / 32;
    __shared__ Key tile[TILE];
    __shared__ Index tile_indices[INDICES ? TILE : 1];
    __shared__ unsigned slots[WARPS][RADIX_DIGITS]; /* counts, and then next places in the tile */
    __shared__ Index shifts[RADIX_DIGITS];          /* from a place in the tile to one in the row */
    __shared__ unsigned ticket;

    /* Tiles go to blocks in the order that they start, so that none waits for one that has not. */
    if (threadIdx.x == 0)
        ticket = (unsigned)atomicAdd(&state[pass], 1ULL);
#pragma unroll
    for (int warp = 0; warp < WARPS; warp++)
        slots[warp][threadIdx.x] = 0;
    __syncthreads();
    c32_int row = ticket / (unsigned)tiles, offset = (ticket - row * tiles) * TILE;
    int size = (int)min(length - offset, (c32_int)TILE);
    int lane = threadIdx.x % 32, first = threadIdx.x / 32 * 32 * KEYS + lane;
    unsigned *warp_slots = slots[threadIdx.x / 32];
    auto digit_of = digits_in(row);

    /* The last tile is padded with the largest key, which stays at its end. */
    Key keys[KEYS];
    Index indices[KEYS];
    from += row * length + offset + first;
    from_indices += row * length + offset + first;
#pragma unroll
    for (int i = 0; i < KEYS; i++)
        keys[i] = 32 * i < size - first ? from[32 * i] : ~(Key)0;
#pragma unroll
    for (int i = 0; i < KEYS; i++) {
        if (FIRST && 32 * i < size - first)
            keys[i] = Order::key(keys[i]);
        atomicAdd(&warp_slots[digit_of(keys[i])], 1);
    }
    __syncthreads();

    unsigned count = 0;
#pragma unroll
    for (int warp = 0; warp < WARPS; warp++)
        count += slots[warp][threadIdx.x];
    c32_uint *histograms = state + RADIX_MAX_PASSES + threadIdx.x, start = 0;
    TileCount published = {histograms + (rows * sizeof(Key) + ticket) * RADIX_DIGITS, pass};
    if (offset == 0)
        start = count_before(histograms[(row * sizeof(Key) + pass) * RADIX_DIGITS]);
    published.publish(start + count, offset == 0);
    unsigned first_slot = count_before(count);
#pragma unroll
    for (unsigned warp = 0, slot = first_slot; warp < WARPS; warp++) {
        unsigned own = slots[warp][threadIdx.x];
        slots[warp][threadIdx.x] = slot;
        slot += own;
    }
#pragma unroll
    for (int i = 0; INDICES && i < KEYS; i++)
        indices[i] = FIRST                   ? (Index)(offset + first + 32 * i)
                     : 32 * i < size - first ? from_indices[32 * i]
                                             : 0;
    __syncthreads();

#pragma unroll
    for (int i = 0; i < KEYS; i++) {
        unsigned digit = digit_of(keys[i]), peers = lanes_with<decltype(digit_of)::BITS>(digit);
        unsigned place = __popc(peers << (31 - lane)), leader = 31 - __clz(peers), slot = 0;
        if (lane == leader)
            slot = atomicAdd(&warp_slots[digit], place);
        slot = __shfl_sync(~0u, slot, leader) + place - 1;
        tile[slot] = keys[i];
        if (INDICES)
            tile_indices[slot] = indices[i];
    }
    if (offset > 0) {
        start = published.look_back();
        published.publish(start + count, true);
    }
    shifts[threadIdx.x] = (Index)(start - first_slot);
    __syncthreads();

    to += row * length;
    to_indices += row * length;
#pragma unroll
    for (int i = 0, at = threadIdx.x; i < KEYS; i++, at += ROUTINE_THREADS) {
        Key key = tile[at];
        Index place = shifts[digit_of(key)] + at;
        if constexpr (LAST && !INDICES)
            key = Order::bits(key);
        if (at < size && !(LAST && INDICES))
            to[place] = key;
        if (at < size && INDICES)
            to_indices[place] = tile_indices[at];
    }
}

template <class Order, int KEYS, bool INDICES, bool FIRST, bool LAST, class Key, class Index,
          class Result>
DEVICE void radix_pass(const Key *from, Key *to, const Index *from_indices, Result *to_indices,
                       c32_uint *state, c32_int rows, c32_int length, c32_int tiles, int pass)
{
    distribute_tile<Order, KEYS, INDICES, FIRST, LAST>(from, to, from_indices, to_indices, state,
                                                       rows, length, tiles, pass,
                                                       [=](c32_int) { return ByteOf{pass}; });
}
