/* Interpolates a grid at sorted points. Each thread of a block works out the weights of one point.
 * Then the block goes through its points in order. A thread group takes a point, with a lane for
 * each column of the window, so that it reads whole rows. Neighbouring points find them in the L1
 * cache. */
#pragma once

#include "kernels/routines/gridding/window.cuh"

/* Adds up each of COUNT sums over a thread group of 2 * STEP lanes. While there are several, two
 * lanes swap halves, which takes fewer shuffles. Afterwards a lane has the totals from `first` on,
 * in its first COUNT / (2 * STEP) sums, or in the first one. */
template <int STEP, int COUNT, class Complex>
DEVICE void add_across_lanes(Complex *sums, int &first)
{
    constexpr int KEPT = COUNT > 1 ? COUNT / 2 : 1;
    bool upper = COUNT > 1 && threadIdx.x & STEP;
    first += upper ? KEPT : 0;
#pragma unroll
    for (int i = 0; i < KEPT; i++)
#pragma unroll
        for (int p = 0; p < 2; p++) {
            auto low = sums[i].part[p], high = sums[i + COUNT / 2].part[p];
            sums[i].part[p] = (upper ? high : low) + __shfl_xor_sync(~0u, upper ? low : high, STEP);
        }
    if constexpr (STEP > 1)
        add_across_lanes<STEP / 2, KEPT>(sums, first);
}

/* For indices below twice the extent. */
DEVICE unsigned wrap_once(unsigned index, unsigned extent)
{
    return index < extent ? index : index - extent;
}

/* G is a Gridding whose GROUP is a power of two. */
template <class G, int THREADS, class Real = typename G::Real, class Complex = typename G::Complex>
DEVICE void interpolate(const Complex *grid, const c32_uint *keys, const Real *offsets,
                        const Real *polynomials, Complex *values, GridLayout layout)
{
    constexpr int RANK = G::RANK, WIDTH = G::WIDTH, GROUP = G::GROUP;
    constexpr int LANES = WIDTH <= 4 ? 4 : WIDTH <= 8 ? 8 : 16;
    constexpr int ROWS = RANK > 1 ? WIDTH : 1, PLANES = RANK > 2 ? WIDTH : 1;
    struct alignas(16) Corner {
        unsigned point, cell[RANK];
    };
    __shared__ typename G::Window window;
    __shared__ typename G::Taps weights[RANK][THREADS];
    __shared__ Corner corners[THREADS];

    c32_int start = (c32_int)(blockIdx.x / G::groups(layout)) * THREADS;
    c32_int first_transform = (c32_int)(blockIdx.x % G::groups(layout)) * GROUP;
    int count = (int)min(layout.points - start, (c32_int)THREADS);
    c32_int own = start + min((int)threadIdx.x, count - 1);
    c32_uint key = load(keys + own);
    Real offset[RANK];
#pragma unroll
    for (int axis = 0; axis < RANK; axis++)
        offset[axis] = load(offsets + axis * layout.points + own);
    window.fill(polynomials);

    unsigned cell = cell_of_key(layout, key);
    typename G::Bin bin(layout, cell >> G::BIN_BITS);
    Corner found = {point_of_key(layout, key)};
#pragma unroll
    for (int axis = 0; axis < RANK; axis++) {
        found.cell[axis] = bin.at[axis] * G::EDGE + G::place_in_bin(cell, axis);
        weights[axis][threadIdx.x] = window.weights(axis, offset[axis]);
    }
    corners[threadIdx.x] = found;
    __syncthreads();

    /* Spare transforms read the batch's last one, and spare lanes the window's last column. */
    const Complex *grids[GROUP];
#pragma unroll
    for (int t = 0; t < GROUP; t++)
        grids[t] =
            grid + min(first_transform + t, layout.batch - 1) * (layout.all_bins << G::BIN_BITS);
    int lane = threadIdx.x % LANES, tap = min(lane, WIDTH - 1);
    unsigned columns = G::extent(layout, RANK - 1);
    unsigned rows = RANK > 1 ? G::extent(layout, RANK > 1 ? RANK - 2 : 0) : 1;

#pragma unroll(ROWS *GROUP > 8 ? 1 : 4)
    for (int done = 0; done < THREADS; done += THREADS / LANES) {
        int point = done + threadIdx.x / LANES;
        Corner corner = corners[point];
        typename G::Taps row_weights = weights[RANK > 1 ? RANK - 2 : 0][point];
        unsigned in_plane[ROWS];
#pragma unroll
        for (int y = 0; y < ROWS; y++) {
            unsigned row = RANK > 1 ? wrap_once(corner.cell[RANK > 1 ? RANK - 2 : 0] + y, rows) : 0;
            in_plane[y] = row * columns + wrap_once(corner.cell[RANK - 1] + tap, columns);
        }
        Real column_weight = lane < WIDTH ? weights[RANK - 1][point].tap[tap] : 0;
        Complex sums[GROUP] = {};
#pragma unroll(GROUP > 1 ? 1 : 2)
        for (int z = 0; z < PLANES; z++) {
            unsigned plane = RANK > 2 ? wrap_once(corner.cell[0] + z, G::extent(layout, 0)) : 0;
            Real factor = RANK > 2 ? column_weight * weights[0][point].tap[z] : column_weight;
#pragma unroll
            for (int t = 0; t < GROUP; t++) {
                Complex column = {};
#pragma unroll
                for (int y = 0; y < ROWS; y++)
                    add_weighted(column, RANK > 1 ? row_weights.tap[y] : 1,
                                 load(grids[t] + (plane * rows * columns + in_plane[y])));
                add_weighted(sums[t], factor, column);
            }
        }

        int first = 0;
        add_across_lanes<LANES / 2, GROUP>(sums, first);
        bool stores = point < count && lane % (LANES > GROUP ? LANES / GROUP : 1) == 0;
#pragma unroll
        for (int i = 0; i < (GROUP > LANES ? GROUP / LANES : 1); i++)
            if (c32_int transform = first_transform + first + i; stores && transform < layout.batch)
                values[corner.point * layout.batch + transform] = sums[i];
    }
}
