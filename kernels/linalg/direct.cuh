/* Small and thin products, which memory bounds. Each thread sums a small tile of the output,
 * straight from the factors: what neighbours share comes from the cache.
 *
 * A Config gives
 *   Output           a dtype
 *   Index            an unsigned type that counts the tiles
 *   A, B             a Side for each factor. Results of b's neighbouring rows are neighbours.
 *   batch_rank
 *   step             how far along the depth a thread goes at once. It divides the depth.
 *   fixed_depth      the depth, if it is short; otherwise 0
 *   lanes            how many threads share a tile, taking steps in turn
 *   sliced           whether the depth is cut into slices
 *   tiles            for each thread, so that enough loads are in flight
 *   store_width      results that are stored at once. It divides b's rows. */
#pragma once

#include "kernels/linalg/element.cuh"

namespace linalg
{

/* A tile has ROWS of the factor. A load takes ACROSS rows or ALONG depths: one of them is 1, and
 * they divide the extents. FIXED_ROWS is the factor's number of rows if that is small, or 0. */
template <class Dtype, int ROWS, int ACROSS, int ALONG, int FIXED_ROWS, bool CONJUGATE>
struct Side {
    using Stored = typename Dtype::Stored;
    static constexpr int rows = ROWS;

    C32_INLINE c32_int all_rows(const linalg_factor &factor)
    {
        return FIXED_ROWS ? FIXED_ROWS : factor.rows;
    }

    /* Takes the first row of a tile off the tile's number. */
    template <class Index>
    C32_INLINE c32_int take_row(Index &number, const linalg_factor &factor)
    {
        return c32_int(take_digit(number, c32_uint(all_rows(factor) + ROWS - 1) / ROWS)) * ROWS;
    }

    /* Rows past the end repeat the last ones. */
    template <int STEP>
    C32_INLINE void read(typename Dtype::Value (&tile)[ROWS][STEP], const linalg_factor &factor,
                         const Stored *matrix, c32_int first_row, c32_int depth)
    {
#pragma unroll
        for (int r = 0; r < ROWS; r += ACROSS) {
            c32_int row = r ? min(first_row + r, all_rows(factor) - ACROSS) : first_row;
#pragma unroll
            for (int d = 0; d < STEP; d += ALONG) {
                c32_int at = row * (ACROSS > 1 ? 1 : factor.row_stride) +
                             (depth + d) * (ALONG > 1 ? 1 : factor.depth_stride);
                auto loaded = load_pack<ACROSS * ALONG>(matrix + at);
#pragma unroll
                for (int i = 0; i < ACROSS * ALONG; i++)
                    tile[r + i % ACROSS][d + i % ALONG] =
                        conjugate<CONJUGATE>(Dtype::widen(loaded.lane[i]));
            }
        }
    }
};

template <class Config>
struct DirectTile {
    using A = typename Config::A;
    using B = typename Config::B;
    using Index = typename Config::Index;

    using Output = typename Config::Output;

    using Value = typename Output::Value;
    static constexpr int STEP = Config::step, LANES = Config::lanes, WIDTH = Config::store_width;

    Value sums[A::rows][B::rows];
    c32_int a_row, b_row;
    Index output_matrix; /* counts slices too */
    bool exists;

    DEVICE void add_step(const product_arguments &p, const typename A::Stored *a,
                         const typename B::Stored *b, c32_int depth)
    {
        Value x[A::rows][STEP], y[B::rows][STEP];
        A::read(x, p.a, a, a_row, depth);
        B::read(y, p.b, b, b_row, depth);
#pragma unroll
        for (int d = 0; d < STEP; d++)
#pragma unroll
            for (int i = 0; i < A::rows * B::rows; i++) {
                Value &sum = sums[i / B::rows][i % B::rows];
                sum = add_product(sum, x[i / B::rows][d], y[i % B::rows][d]);
            }
    }

    /* A tile past the end works on the first matrix, so that no branch separates the loads. */
    DEVICE void compute(const product_arguments &p, Index number)
    {
        b_row = B::take_row(number, p.b);
        a_row = A::take_row(number, p.a);
        exists = number < Index(p.batch.count * p.slices);
        output_matrix = number = exists ? number : 0;
        Index matrix = Config::sliced ? take_digit(number, p.batch.count) : number;
        auto *a = matrix_at<Config::batch_rank, typename A::Stored>(p.a, p.batch, matrix);
        auto *b = matrix_at<Config::batch_rank, typename B::Stored>(p.b, p.batch, matrix);
#pragma unroll
        for (int i = 0; i < A::rows * B::rows; i++)
            sums[i / B::rows][i % B::rows] = {};

        if constexpr (Config::fixed_depth > 0) {
#pragma unroll
            for (int depth = 0; depth < Config::fixed_depth; depth += STEP)
                add_step(p, a, b, depth);
        } else {
            c32_int first = Config::sliced ? number * p.slice_depth : 0;
            int length = int(min(p.slice_depth, p.depth - first));
#pragma unroll 4
            for (int depth = threadIdx.x % LANES * STEP; depth < length; depth += LANES * STEP)
                add_step(p, a, b, first + depth);
#pragma unroll
            for (int i = 0; i < A::rows * B::rows; i++) {
                Value &sum = sums[i / B::rows][i % B::rows];
                sum = sum_over_lanes<LANES>(sum);
            }
        }
    }

    DEVICE void store(const product_arguments &p, Rounder<Output> &round) const
    {

        c32_int a_rows = A::all_rows(p.a), b_rows = B::all_rows(p.b);
        auto *corner =
            (typename Output::Stored *)p.output + (output_matrix * a_rows + a_row) * b_rows + b_row;
#pragma unroll
        for (int i = 0; i < A::rows; i++)
#pragma unroll
            for (int j = 0; j < B::rows; j += WIDTH) {
                if ((i && a_row + i >= a_rows) || (j && b_row + j >= b_rows))
                    continue;
                Pack<typename Output::Stored, WIDTH> results;
#pragma unroll
                for (int w = 0; w < WIDTH; w++)
                    results.lane[w] = round(sums[i][j + w]);
                store_pack(corner + i * b_rows + j, results, WIDTH);
            }
    }
};

template <class Config>
C32_INLINE void direct_product(const product_arguments &p)
{
    using Index = typename Config::Index;
    constexpr int AT_ONCE = LINALG_THREADS / Config::lanes;
    Index first = Index(blockIdx.x) * (AT_ONCE * Config::tiles) + threadIdx.x / Config::lanes;

    DirectTile<Config> tiles[Config::tiles];
#pragma unroll
    for (int t = 0; t < Config::tiles; t++)
        tiles[t].compute(p, first + t * AT_ONCE);
    Rounder<typename Config::Output> round;
#pragma unroll
    for (int t = 0; t < Config::tiles; t++)
        if (tiles[t].exists && threadIdx.x % Config::lanes == 0)
            tiles[t].store(p, round);
    round.flush(p.report);
}

/* Adds up the slices of a product, with LANES threads for each result. */
template <class Output, int LANES>
C32_INLINE void total_slices(const total_arguments &p)
{
    using Value = typename Output::Value;
    c32_int at = thread_number() / LANES;
    int lane = threadIdx.x % LANES;
    Value sum = {};
    if (at < p.count) {
#pragma unroll 8
        for (c32_int slice = lane; slice < p.slices; slice += LANES)
            sum = add(sum, ((const Value *)p.partials)[slice * p.count + at]);
    }
    sum = sum_over_lanes<LANES>(sum);
    Rounder<Output> round;
    if (at < p.count && lane == 0)
        ((typename Output::Stored *)p.output)[at] = round(sum);
    round.flush(p.report);
}

} // namespace linalg
