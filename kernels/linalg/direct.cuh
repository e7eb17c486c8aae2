/* Small and thin matrix products, which are memory-bound. Each thread sums a small tile of the
 * output straight from global memory, and relies on the cache for what its neighbours also read.
 *
 * The generated Config gives
 *
 *     Output        a dtype
 *     Index         an unsigned type that counts the tiles
 *     A, B          an Operand for each. The output is contiguous along b's rows (n).
 *     batch_rank
 *     step          how far along k a thread goes at once. It divides k.
 *     fixed_k       k, if it is small enough to unroll; otherwise 0
 *     lanes         how many lanes of a warp share a tile, taking steps in turn
 *     split_k       whether k is split, so that the output is partial sums
 *     tiles         for each thread, so that enough loads are in flight
 *     store_width   results that are stored at once. It divides n. */
#pragma once

#include "kernels/linalg/element.cuh"

namespace linalg
{

/* A tile has ROWS of the operand. One load takes ROW_WIDTH rows or K_WIDTH values along k: one of
 * the two is 1, and both divide their extents. FIXED_ROWS is the operand's number of rows if that
 * is small, or 0. */
template <class Dtype, int ROWS, int ROW_WIDTH, int K_WIDTH, int FIXED_ROWS, bool CONJUGATE>
struct Operand {
    using Stored = typename Dtype::Stored;
    static constexpr int rows = ROWS;

    C32_INLINE c32_int all_rows(const linalg_operand &operand)
    {
        return FIXED_ROWS ? FIXED_ROWS : operand.rows;
    }

    /* Returns a tile's first row, and divides that digit out of the tile's number. */
    template <class Index>
    C32_INLINE c32_int take_row(Index &number, const linalg_operand &operand)
    {
        return c32_int(take_digit(number, c32_uint(all_rows(operand) + ROWS - 1) / ROWS)) * ROWS;
    }

    /* Rows past the end repeat the last ones. */
    template <int STEP>
    C32_INLINE void read(typename Dtype::Value (&tile)[ROWS][STEP], const linalg_operand &operand,
                         const Stored *matrix, c32_int first_row, c32_int k)
    {
#pragma unroll
        for (int r = 0; r < ROWS; r += ROW_WIDTH) {
            c32_int row = r ? min(first_row + r, all_rows(operand) - ROW_WIDTH) : first_row;
#pragma unroll
            for (int d = 0; d < STEP; d += K_WIDTH) {
                c32_int at = row * (ROW_WIDTH > 1 ? 1 : operand.row_stride) +
                             (k + d) * (K_WIDTH > 1 ? 1 : operand.k_stride);
                auto loaded = load_pack<ROW_WIDTH * K_WIDTH>(matrix + at);
#pragma unroll
                for (int i = 0; i < ROW_WIDTH * K_WIDTH; i++)
                    tile[r + i % ROW_WIDTH][d + i % K_WIDTH] =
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
    Index output_matrix; /* counts splits too */
    bool exists;

    DEVICE void add_step(const product_arguments &p, const typename A::Stored *a,
                         const typename B::Stored *b, c32_int k)
    {
        Value x[A::rows][STEP], y[B::rows][STEP];
        A::read(x, p.a, a, a_row, k);
        B::read(y, p.b, b, b_row, k);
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
        exists = number < Index(p.batch.count * p.splits);
        output_matrix = number = exists ? number : 0;
        Index matrix = Config::split_k ? take_digit(number, p.batch.count) : number;
        auto *a = matrix_at<Config::batch_rank, typename A::Stored>(p.a, p.batch, matrix);
        auto *b = matrix_at<Config::batch_rank, typename B::Stored>(p.b, p.batch, matrix);
#pragma unroll
        for (int i = 0; i < A::rows * B::rows; i++)
            sums[i / B::rows][i % B::rows] = {};

        if constexpr (Config::fixed_k > 0) {
#pragma unroll
            for (int k = 0; k < Config::fixed_k; k += STEP)
                add_step(p, a, b, k);
        } else {
            c32_int first = Config::split_k ? number * p.k_per_split : 0;
            int length = int(min(p.k_per_split, p.k - first));
#pragma unroll 4
            for (int k = threadIdx.x % LANES * STEP; k < length; k += LANES * STEP)
                add_step(p, a, b, first + k);
#pragma unroll
            for (int i = 0; i < A::rows * B::rows; i++) {
                Value &sum = sums[i / B::rows][i % B::rows];
                sum = sum_over_lanes<LANES>(sum);
            }
        }
    }

    DEVICE void store(const product_arguments &p, Rounder<Output> &round) const
    {

        c32_int m = A::all_rows(p.a), n = B::all_rows(p.b);
        auto *corner =
            (typename Output::Stored *)p.output + (output_matrix * m + a_row) * n + b_row;
#pragma unroll
        for (int i = 0; i < A::rows; i++)
#pragma unroll
            for (int j = 0; j < B::rows; j += WIDTH) {
                if ((i && a_row + i >= m) || (j && b_row + j >= n))
                    continue;
                Pack<typename Output::Stored, WIDTH> results;
#pragma unroll
                for (int w = 0; w < WIDTH; w++)
                    results.lane[w] = round(sums[i][j + w]);
                store_pack(corner + i * n + j, results, WIDTH);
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

/* Adds up the partial sums of a split-k product, with LANES threads for each result. */
template <class Output, int LANES>
C32_INLINE void reduce_splits(const split_arguments &p)
{
    using Value = typename Output::Value;
    c32_int at = thread_number() / LANES;
    int lane = threadIdx.x % LANES;
    Value sum = {};
    if (at < p.count) {
#pragma unroll 8
        for (c32_int split = lane; split < p.splits; split += LANES)
            sum = add(sum, ((const Value *)p.partials)[split * p.count + at]);
    }
    sum = sum_over_lanes<LANES>(sum);
    Rounder<Output> round;
    if (at < p.count && lane == 0)
        ((typename Output::Stored *)p.output)[at] = round(sum);
    round.flush(p.report);
}

} // namespace linalg
