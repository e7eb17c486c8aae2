/* Products of complex32 or bcomplex32 on tensor cores, with sums in fp32.
 *
 * Tensor cores multiply real matrices. A row of b is read as it is stored, parts in turn. Each row
 * of a becomes two in registers, (re, -im) and (im, re), whose real products with that are the
 * real and the imaginary part of the result. So no operand is ever rewritten in memory.
 *
 * The Config is a Pipeline's, where B is not ROWS_WIDE, and also says whether it is `bfloat`. */
#pragma once

#include "kernels/linalg/instructions.cuh"

#ifndef IN_FLIGHT
#define IN_FLIGHT 1
#endif

namespace linalg
{

/* Tensor cores round toward zero, so the error of their sum grows with its length: to about 1e-5
 * after this many stages. Then ordinary additions take over. */
constexpr int LONGEST_RUN = 64;

template <class Config>
struct TensorTile {
    using A = typename Config::A;
    using B = typename Config::B;
    /* A warp has strips of 8 rows of a, each against all of b. */
    static constexpr int STRIPS = A::rows / 8 / Config::warps, SUMS = B::rows / 2;

    Pipeline<Config, 2> pipeline; /* tensor cores may still be reading the stage before */
    float sums[STRIPS][SUMS];

    C32_INLINE int own_row(int strip)
    {
        return (threadIdx.x / 32 * STRIPS + strip) * 8 + threadIdx.x % 32 / 4;
    }

    /* The signs must not be constants. Where one is 0, the compiler would hand the tensor cores
     * the loaded register itself, and load the next stage into it while they still read it. */
    DEVICE void spread(unsigned (&rows)[4], const unsigned (&values)[2]) const
    {
        unsigned a_sign = pipeline.a.factor.conjugate << 15,
                 b_sign = pipeline.b.factor.conjugate << 15;
#pragma unroll
        for (int i = 0; i < 2; i++) {
            rows[2 * i] = values[i] ^ (0x8000 ^ a_sign ^ b_sign) << 16;
            rows[2 * i + 1] = __byte_perm(values[i], 0, 0x1032) ^ (a_sign | b_sign << 16);
        }
        pin(rows);
    }

    DEVICE void multiply_stage()
    {
        constexpr int STEPS = A::depth / 8;
        const char *stage = pipeline.next_stage();
        unsigned values[STEPS][STRIPS][2];
#pragma unroll
        for (int i = 0; i < 2 * STEPS; i++)
#pragma unroll
            for (int strip = 0; strip < STRIPS; strip++)
                values[i / 2][strip][i % 2] =
                    A::read(stage + B::bytes, {own_row(strip), int(4 * i + threadIdx.x % 4)});
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            unsigned rows[STRIPS][4];
#pragma unroll
            for (int strip = 0; strip < STRIPS; strip++)
                spread(rows[strip], values[step][strip]);
            multiply_begin();
#pragma unroll
            for (int strip = 0; strip < STRIPS; strip++)
                multiply<Config::bfloat>(sums[strip], rows[strip], stage, 8 * step);
            multiply_commit();
            if (step == 1)
                pipeline.fetch_b();
            if (step == 2)
                pipeline.fetch_a();
            multiply_wait<IN_FLIGHT>();
        }
    }

    DEVICE void multiply_run(int stages)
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
            multiply_stage();
        multiply_wait<0>();
#pragma unroll
        for (int strip = 0; strip < STRIPS; strip++)
            pin(sums[strip]);
    }

    DEVICE void compute()
    {
        volatile float earlier[STRIPS * SUMS]; /* rarely used, so kept out of the registers */
#pragma unroll 1
        for (int done = 0;; done += LONGEST_RUN) {
            multiply_run(min(pipeline.stages - done, LONGEST_RUN));
            if (done) {
#pragma unroll
                for (int i = 0; i < STRIPS * SUMS; i++)
                    sums[i / SUMS][i % SUMS] += earlier[i];
            }
            if (done + LONGEST_RUN >= pipeline.stages)
                return;
#pragma unroll
            for (int i = 0; i < STRIPS * SUMS; i++)
                earlier[i] = sums[i / SUMS][i % SUMS];
        }
    }
};

template <class Config>
C32_INLINE void tensor_product(const product_arguments &p)
{
    using Tile = TensorTile<Config>;
    Tile tile = {p};
    tile.compute();
    Rounder<typename Config::Output> round;
#pragma unroll
    for (int strip = 0; strip < Tile::STRIPS; strip++)
        tile.pipeline.template store<Tile::SUMS / 2>(tile.own_row(strip), 0, round, [&](int i) {
            const float *pair = &tile.sums[strip][i / 2 * 4 + i % 2];
            return c32_cfloat{pair[0], pair[2]};
        });
    round.flush(p.report);
}

} // namespace linalg
