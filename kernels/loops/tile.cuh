/* A kernel that reads some arrays across the grain. Their neighbours lie along loop DOWN, so a
 * block loads a tile of them that way, and turns it in shared memory. K also has:
 *
 *     Tiles                           a Tile for each such load
 *     fill(tiles, corner, rows, columns)
 *     take(tiles, row, column, loads) completes the Loads of a bundle
 *
 * and k.tiles, which counts each loop in tiles. */
#pragma once

#include "kernels/loops/bundle.cuh"

template <class Stored, int ROWS, int COLUMNS>
struct Tile {
    Stored at[ROWS][COLUMNS + 1]; /* the padding spreads a column over the banks */

    /* Each column is contiguous in memory, and is read in packs of HEIGHT. */
    template <int THREADS, int HEIGHT, class Index>
    DEVICE void fill(const Stored *corner, Index column_stride, int rows, int columns)
    {
        constexpr int PACKS = ROWS / HEIGHT, TURNS = PACKS * COLUMNS / THREADS;
        Pack<Stored, HEIGHT> packs[TURNS];
        int row = threadIdx.x % PACKS * HEIGHT, column = threadIdx.x / PACKS;
#pragma unroll
        for (int turn = 0; turn < TURNS; turn++)
            packs[turn] = load_pack<HEIGHT>(corner + (row < rows ? row : 0) +
                                            min(column + turn * (THREADS / PACKS), columns - 1) *
                                                column_stride);
#pragma unroll
        for (int turn = 0; turn < TURNS; turn++)
#pragma unroll
            for (int lane = 0; lane < HEIGHT; lane++)
                at[row + lane][column + turn * (THREADS / PACKS)] = packs[turn].lane[lane];
    }

    template <int WIDTH>
    DEVICE void take(int row, int column, Pack<Stored, WIDTH> &pack) const
    {
#pragma unroll
        for (int lane = 0; lane < WIDTH; lane++)
            pack.lane[lane] = at[row][column + lane];
    }
};

template <int THREADS, int DOWN, int ROWS, int COLUMNS, class K>
DEVICE void tile(const K &k)
{
    using index = typename K::index;
    constexpr int LAST = K::RANK - 1, ACROSS = COLUMNS / K::WIDTH, DEPTH = ROWS * ACROSS / THREADS;
    __shared__ typename K::Tiles tiles;
    hand_over_early();

    Point<K> corner;
    unravel<~0u>(index(blockIdx.x), k.tiles, corner.i);
    corner.i[DOWN] *= ROWS;
    corner.i[LAST] *= COLUMNS;
    int rows = min(k.extent[DOWN].value - corner.i[DOWN], index(ROWS));
    int columns = min(k.length - corner.i[LAST], index(COLUMNS));

    Bundle<K> bundles[DEPTH];
#pragma unroll
    for (int b = 0; b < DEPTH; b++) {
        int slot = b * THREADS + threadIdx.x, row = slot / ACROSS, across = slot % ACROSS;
        bool exists = row < rows && across * K::WIDTH < columns;
        bundles[b].first = corner;
        bundles[b].first.i[DOWN] += exists ? row : 0;
        bundles[b].first.i[LAST] = corner.i[LAST] / K::WIDTH + (exists ? across : 0);
        bundles[b].fetch(k, exists);
    }
    k.fill(tiles, corner.i, rows, columns);
    __syncthreads();

    typename K::Notes notes;
#pragma unroll
    for (int b = 0; b < DEPTH; b++) {
        int slot = b * THREADS + threadIdx.x;
        Bundle<K> one[] = {bundles[b]};
        typename K::Values values[1][K::WIDTH];
        k.take(tiles, slot / ACROSS, slot % ACROSS * K::WIDTH, one[0].loads);
        compute(k, one, values);
        put(k, one, values, notes);
    }
    k.flush(notes);
}
