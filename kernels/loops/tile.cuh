/* An element-wise kernel with transposed loads, which are contiguous along ROW_LOOP rather than the
 * last loop. A block loads a tile of each with coalesced accesses, and transposes it in shared
 * memory. Besides the members in vector.cuh, K has:
 *
 *     Tiles                               a Tile for each transposed load
 *     fill(tiles, corner, rows, columns)  loads them
 *     take(tiles, row, column, loads)     completes the Loads of a vector from them
 *
 * and k.tiles, which counts each loop in tiles. */
#pragma once

#include "kernels/loops/vector.cuh"

template <class Stored, int ROWS, int COLUMNS>
struct Tile {
    Stored at[ROWS][COLUMNS + 1]; /* the padding avoids bank conflicts down a column */

    /* Each column is contiguous in memory, and is read in packs of HEIGHT. */
    template <int THREADS, int HEIGHT, class Index>
    DEVICE void fill(const Stored *corner, Index column_stride, int rows, int columns)
    {
        constexpr int PACKS = ROWS / HEIGHT, ITERATIONS = PACKS * COLUMNS / THREADS;
        Pack<Stored, HEIGHT> packs[ITERATIONS];
        int row = threadIdx.x % PACKS * HEIGHT, column = threadIdx.x / PACKS;
#pragma unroll
        for (int iteration = 0; iteration < ITERATIONS; iteration++)
            packs[iteration] = load_pack<HEIGHT>(
                corner + (row < rows ? row : 0) +
                min(column + iteration * (THREADS / PACKS), columns - 1) * column_stride);
#pragma unroll
        for (int iteration = 0; iteration < ITERATIONS; iteration++)
#pragma unroll
            for (int lane = 0; lane < HEIGHT; lane++)
                at[row + lane][column + iteration * (THREADS / PACKS)] =
                    packs[iteration].lane[lane];
    }

    template <int WIDTH>
    DEVICE void take(int row, int column, Pack<Stored, WIDTH> &pack) const
    {
#pragma unroll
        for (int lane = 0; lane < WIDTH; lane++)
            pack.lane[lane] = at[row][column + lane];
    }
};

template <int THREADS, int ROW_LOOP, int ROWS, int COLUMNS, class K>
DEVICE void tile(const K &k)
{
    using index = typename K::index;
    constexpr int LAST = K::RANK - 1, ROW_VECTORS = COLUMNS / K::WIDTH,
                  UNROLL = ROWS * ROW_VECTORS / THREADS;
    __shared__ typename K::Tiles tiles;
    pdl_launch_dependents();

    Point<K> corner;
    unravel<~0u>(index(blockIdx.x), k.tiles, corner.i);
    corner.i[ROW_LOOP] *= ROWS;
    corner.i[LAST] *= COLUMNS;
    int rows = min(k.extent[ROW_LOOP].value - corner.i[ROW_LOOP], index(ROWS));
    int columns = min(k.length - corner.i[LAST], index(COLUMNS));

    Vector<K> vectors[UNROLL];
#pragma unroll
    for (int v = 0; v < UNROLL; v++) {
        int slot = v * THREADS + threadIdx.x, row = slot / ROW_VECTORS, in_row = slot % ROW_VECTORS;
        bool exists = row < rows && in_row * K::WIDTH < columns;
        vectors[v].first = corner;
        vectors[v].first.i[ROW_LOOP] += exists ? row : 0;
        vectors[v].first.i[LAST] = corner.i[LAST] / K::WIDTH + (exists ? in_row : 0);
        vectors[v].fetch(k, exists);
    }
    k.fill(tiles, corner.i, rows, columns);
    __syncthreads();

    typename K::Reports reports;
#pragma unroll
    for (int v = 0; v < UNROLL; v++) {
        int slot = v * THREADS + threadIdx.x;
        Vector<K> one[] = {vectors[v]};
        typename K::Values values[1][K::WIDTH];
        k.take(tiles, slot / ROW_VECTORS, slot % ROW_VECTORS * K::WIDTH, one[0].loads);
        compute(k, one, values);
        put(k, one, values, reports);
    }
    k.flush(reports);
}
