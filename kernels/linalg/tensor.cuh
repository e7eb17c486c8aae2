/* Products of complex32 or bcomplex32 on tensor cores, with sums in fp32.
 *
 * Tensor cores multiply real matrices. A row of b is read as it is stored, parts in turn. Each row
 * of a becomes two in registers, (re, -im) and (im, re), whose real products with that are the
 * real and the imaginary part of the result. So no operand is ever rewritten in memory.
 *
 * A Config gives
 *   Output           a dtype
 *   bfloat           whether the factors are bcomplex32
 *   A, B             a Panel for each factor. A's rows are warps * strips * 8.
 *   batch_rank
 *   warps            4 or 8
 *   strips           of 8 rows of a, for each warp
 *   stages           of shared memory, at least 3
 *   run              how many stages the tensor cores sum before we take over; 0 for all. They
 *                    round toward zero, so the error of a long run grows with its length. */
#pragma once

#include "kernels/linalg/instructions.cuh"

#ifndef IN_FLIGHT
#define IN_FLIGHT 1
#endif
#ifndef BUNCH
#define BUNCH 1
#endif
namespace linalg
{

/* How a factor goes to shared memory: 16 or 4 bytes at a time, along its depth or its rows. */
enum Copy { DEPTH_16, DEPTH_4, ROWS_16, ROWS_4 };

/* ROWS of a factor on their way through shared memory. Only a can use ROWS_16. */
template <int ROWS, Copy COPY, bool CONJUGATE>
struct Panel {
    static constexpr int rows = ROWS, width = COPY == DEPTH_16 || COPY == ROWS_16 ? 4 : 1;
    static constexpr unsigned sign = CONJUGATE ? 0x8000 : 0;

    struct Place {
        int row, depth;
    };

    /* The place of a stage's nth copy. Bits of n go to bits of the place, so places add up. */
    C32_INLINE Place place(unsigned n)
    {
        constexpr unsigned DEPTHS = TENSOR_DEPTH / width, ACROSS = ROWS / width;
        if constexpr (COPY == ROWS_16)
            return {int(n % ACROSS * 4), int(n / ACROSS)};
        else if constexpr (COPY == ROWS_4)
            return {int(n % 8 + n / (8 * DEPTHS) * 8), int(n / 8 % DEPTHS)};
        else
            return {int(n / DEPTHS), int(n % DEPTHS * width)};
    }

    C32_INLINE int offset(int row, int depth)
    {
        return COPY == ROWS_16 ? (depth * (ROWS + TENSOR_PADDING) + row) * 4 : swizzled(row, depth);
    }

    const linalg_factor &factor;
    const unsigned *next; /* this thread's first source for the next stage */
    int rows_left;

    DEVICE Panel(const linalg_factor &factor, const unsigned *matrix, c32_int row, c32_int depth)
        : factor(factor), rows_left(int(min(factor.rows - row, c32_int(ROWS))))
    {
        Place own = place(threadIdx.x);
        next = matrix + (row + own.row) * factor.row_stride +
               (depth + own.depth) * factor.depth_stride;
    }

    /* Rows past the end are left as they are: they only reach results that are dropped. */
    template <int THREADS, bool WHOLE>
    DEVICE void fetch(char *stage, int depth_left)
    {
        c32_int row_stride = COPY == ROWS_16 ? 1 : factor.row_stride;
        c32_int depth_stride = COPY == DEPTH_16 ? 1 : factor.depth_stride;
        Place own = place(threadIdx.x);
#pragma unroll
        for (int n = 0; n < ROWS * TENSOR_DEPTH / width; n += THREADS) {
            Place step = place(n);
            int row = own.row + step.row, depth = own.depth + step.depth;
            int wanted = WHOLE                 ? width
                         : depth >= depth_left ? 0
                         : COPY == DEPTH_16    ? min(depth_left - depth, width)
                                               : width;
            if (row < rows_left)
                copy_start<4 * width>(stage + offset(row, depth),
                                      next + step.row * row_stride + step.depth * depth_stride,
                                      4 * wanted);
        }
        next += TENSOR_DEPTH * depth_stride;
    }
};

template <class Config>
struct TensorTile {
    using A = typename Config::A;
    using B = typename Config::B;
    using Output = typename Config::Output;
    static constexpr int THREADS = 32 * Config::warps, STRIPS = Config::strips, SUMS = B::rows / 2;
    static constexpr int STAGES = Config::stages, B_BYTES = B::rows * ROW_BYTES;
    static constexpr int STAGE_BYTES = B_BYTES + (A::rows + TENSOR_PADDING) * ROW_BYTES;
    /* One stage is being multiplied, and the tensor cores may still be reading the one before. */
    static constexpr int AHEAD = STAGES - 2;

    char *shared;
    A a;
    B b;
    int depth_left;                  /* to fetch */
    int fetched = 0, multiplied = 0; /* the offsets of the next stage for each */

    C32_INLINE int own_row(int strip)
    {
        return (threadIdx.x / 32 * STRIPS + strip) * 8 + threadIdx.x % 32 / 4;
    }

    DEVICE char *take_stage(int &offset) const
    {
        char *stage = shared + offset;
        offset = offset == (STAGES - 1) * STAGE_BYTES ? 0 : offset + STAGE_BYTES;
        return stage;
    }

    template <class Side>
    DEVICE void fetch_side(Side &side, char *stage) const
    {
        if (depth_left >= TENSOR_DEPTH)
            side.template fetch<THREADS, true>(stage, depth_left);
        else if (depth_left > 0)
            side.template fetch<THREADS, false>(stage, depth_left);
    }

    /* A stage is fetched in two halves, so that multiplications can go between them. */
    DEVICE void fetch_b() { fetch_side(b, shared + fetched); }

    DEVICE void fetch_a()
    {
        fetch_side(a, take_stage(fetched) + B_BYTES);
        depth_left -= TENSOR_DEPTH;
        copy_commit();
    }

    DEVICE void multiply_stage(float (&sums)[STRIPS][SUMS])
    {
        constexpr int STEPS = TENSOR_DEPTH / 8;
        copy_wait<AHEAD - 1>();
        const char *stage = take_stage(multiplied);
        unsigned values[STEPS][STRIPS][2];
#pragma unroll
        for (int i = 0; i < 2 * STEPS; i++)
#pragma unroll
            for (int strip = 0; strip < STRIPS; strip++)
                values[i / 2][strip][i % 2] =
                    *(const unsigned *)(stage + B_BYTES +
                                        A::offset(own_row(strip), 4 * i + threadIdx.x % 4));
#pragma unroll
        for (int step = 0; step < STEPS; step += BUNCH) {
            unsigned rows[BUNCH * STRIPS][4];
#pragma unroll
            for (int i = 0; i < 2 * STRIPS * BUNCH; i++) {
                unsigned value = values[step + i / 2 / STRIPS][i / 2 % STRIPS][i % 2];
                rows[i / 2][i % 2 * 2] = value ^ (0x8000 ^ A::sign ^ B::sign) << 16;
                rows[i / 2][i % 2 * 2 + 1] =
                    __byte_perm(value, 0, 0x1032) ^ (A::sign | B::sign << 16);
            }
#pragma unroll
            for (int i = 0; i < STRIPS * BUNCH; i++)
                pin(rows[i]);
            multiply_begin();
#pragma unroll
            for (int i = 0; i < STRIPS * BUNCH; i++)
                multiply<Config::bfloat>(sums[i % STRIPS], rows[i], stage, 8 * (step + i / STRIPS));
            multiply_commit();
            if (step == 1 / BUNCH)
                fetch_b();
            if (step == 2 / BUNCH * BUNCH)
                fetch_a();
            multiply_wait<IN_FLIGHT>();
        }
    }

    DEVICE void multiply_run(float (&sums)[STRIPS][SUMS], int stages)
    {
#pragma unroll
        for (int strip = 0; strip < STRIPS; strip++) {
#pragma unroll
            for (int i = 0; i < SUMS; i++)
                sums[strip][i] = 0;
            pin(sums[strip]);
        }
#pragma unroll 1
        for (; stages > 0; stages--)
            multiply_stage(sums);
        multiply_wait<0>();
#pragma unroll
        for (int strip = 0; strip < STRIPS; strip++)
            pin(sums[strip]);
    }

    DEVICE void compute(float (&sums)[STRIPS][SUMS])
    {
        int stages = (depth_left + TENSOR_DEPTH - 1) / TENSOR_DEPTH;
#pragma unroll 1
        for (int i = 0; i < AHEAD; i++) {
            fetch_b();
            fetch_a();
        }
        if constexpr (Config::run == 0) {
            multiply_run(sums, stages);
        } else {
            for (; stages > 0; stages -= Config::run) {
                float run[STRIPS][SUMS];
                multiply_run(run, min(stages, Config::run));
#pragma unroll
                for (int i = 0; i < STRIPS * SUMS; i++)
                    sums[i / SUMS][i % SUMS] += run[i / SUMS][i % SUMS];
            }
        }
    }

    DEVICE void store(const product_arguments &p, c32_int corner,
                      const float (&sums)[STRIPS][SUMS]) const
    {
        Rounder<Output> round;
        int first_column = threadIdx.x % 4 * 2;
#pragma unroll
        for (int strip = 0; strip < STRIPS; strip++) {
            auto *row = (typename Output::Stored *)p.output + corner +
                        own_row(strip) * p.a.output_stride + first_column * p.b.output_stride;
            int columns_left = own_row(strip) < a.rows_left ? b.rows_left - first_column : 0;
#pragma unroll
            for (int i = 0; i < SUMS / 2; i++) {
                int column = i / 2 * 8 + i % 2, at = i / 2 * 4 + i % 2;
                if (column < columns_left)
                    row[column * p.b.output_stride] = round({sums[strip][at], sums[strip][at + 2]});
            }
        }
        round.flush(p.report);
    }
};

/* Blocks that run together cover a band of the output, and so share their factors in the cache. */
C32_INLINE void place_in_band(unsigned tile, unsigned a_tiles, unsigned b_tiles, unsigned &a_tile,
                              unsigned &b_tile)
{
    constexpr unsigned BAND = 12;
    unsigned first = tile / a_tiles / BAND * BAND;
    a_tile = tile - first * a_tiles;
    b_tile = first + take_digit(a_tile, min(b_tiles - first, BAND));
}

template <class Config>
C32_INLINE void tensor_product(const product_arguments &p)
{
    using A = typename Config::A;
    using B = typename Config::B;
    using Tile = TensorTile<Config>;
    extern __shared__ __align__(1024) char stages[];

    unsigned a_tiles = (p.a.rows + A::rows - 1) / A::rows, a_tile;
    unsigned b_tiles = (p.b.rows + B::rows - 1) / B::rows, b_tile;
    unsigned number = blockIdx.x;
    place_in_band(take_digit(number, a_tiles * b_tiles), a_tiles, b_tiles, a_tile, b_tile);
    c32_int a_row = c32_int(a_tile) * A::rows, b_row = c32_int(b_tile) * B::rows;
    c32_int corner =
        number * p.a.rows * p.b.rows + a_row * p.a.output_stride + b_row * p.b.output_stride;
    unsigned matrix = take_digit(number, p.batch.count);
    c32_int depth = number * p.slice_depth;

    Tile tile = {
        stages, A(p.a, matrix_at<Config::batch_rank, unsigned>(p.a, p.batch, matrix), a_row, depth),
        B(p.b, matrix_at<Config::batch_rank, unsigned>(p.b, p.batch, matrix), b_row, depth),
        int(min(p.slice_depth, p.depth - depth))};
    float sums[Tile::STRIPS][Tile::SUMS] = {};
    tile.compute(sums);
    tile.store(p, corner, sums);
}

} // namespace linalg
