/* Stream compaction. One launch packs a mask into bits and counts them in each tile. Once the
 * counts have been scanned, another writes the positions of the set bits, in order. A block takes
 * one tile. */
#pragma once

#include "kernels/routines/order.cuh"

/* Four booleans as four bits. The product moves the low bit of byte i to bit 24 + i. */
DEVICE unsigned pack_bytes(unsigned bytes)
{
    unsigned truths = ((((bytes & 0x7f7f7f7fu) + 0x7f7f7f7fu) | bytes) & 0x80808080u) >> 7;
    return truths * 0x01020408u >> 24;
}

/* A thread packs 16 booleans at a time, so that a warp's loads are contiguous. */
template <int LOADS = MASK_TILE / 16 / ROUTINE_THREADS>
DEVICE void pack_mask(const unsigned char *mask, unsigned short *bits, c32_int *counts,
                      c32_int length)
{
    c32_int first = (c32_int)blockIdx.x * (MASK_TILE / 16) + threadIdx.x;
    Pack<unsigned, 4> loaded[LOADS] = {};
#pragma unroll
    for (int i = 0; i < LOADS; i++) {
        c32_int at = 16 * (first + i * ROUTINE_THREADS);
        if (at < length) /* it may end in the array's padding */
            loaded[i] = load_pack<4>(reinterpret_cast<const unsigned *>(mask + at));
    }
    int count = 0;
#pragma unroll
    for (int i = 0; i < LOADS; i++) {
        c32_int group = first + i * ROUTINE_THREADS, left = length - 16 * group;
        unsigned packed = 0;
#pragma unroll
        for (int lane = 0; lane < 4; lane++)
            packed |= pack_bytes(loaded[i].lane[lane]) << 4 * lane;
        if (left > 0 && left < 16)
            packed &= (1u << left) - 1;
        bits[group] = (unsigned short)packed;
        count += __popc(packed);
    }
    count += count_before(count);
    if (threadIdx.x == ROUTINE_THREADS - 1)
        counts[blockIdx.x] = count;
}

/* A tile's positions are gathered in shared memory first, so that the stores are contiguous. Block
 * b also writes the zeros, if any, among results [b, b + 1) * MASK_TILE. */
template <int THREADS = ROUTINE_THREADS>
DEVICE void find_bits(const c32_uint *words, const c32_int *ends, c32_int *positions, c32_int tiles,
                      c32_int count)
{
    __shared__ unsigned short found[MASK_TILE];
    c32_int tile = blockIdx.x, origin = tile * MASK_TILE;
    c32_int stop = min(count, origin + MASK_TILE);
    for (c32_int i = max(ends[tiles - 1], origin) + threadIdx.x; i < stop; i += THREADS)
        positions[i] = 0;
    if (tile >= tiles)
        return;

    c32_uint word = words[tile * MASK_TILE_WORDS + threadIdx.x];
    c32_int start = tile ? ends[tile - 1] : 0;
    int total = int(ends[tile] - start), next = count_before(__popcll(word));
    for (; word; word &= word - 1)
        found[next++] = (unsigned short)(64 * threadIdx.x + __ffsll((long long)word) - 1);
    __syncthreads();
    for (int i = threadIdx.x; i < total && start + i < count; i += THREADS)
        positions[start + i] = origin + found[i];
}
