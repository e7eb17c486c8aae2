/* Products of complex32 or bcomplex32 on tensor cores, with sums in fp32.
 *
 * Tensor cores multiply real matrices. A row of b is read as it is stored, with its parts
 * interleaved. Each row of a becomes two in registers, (re, -im) and (im, re), whose real products
 * with that are the real and the imaginary part of the result. So no operand is ever rewritten in
 * memory.
 *
 * The Config is a Pipeline's, where B is not ROWS_WIDE, and also says whether it is `bfloat`. */
#pragma once

#include "kernels/linalg/instructions.cuh"

namespace linalg
{

template <class Config>
struct TensorTile {
    using A = typename Config::A;
    using B = typename Config::B;
    /* A warp has strips of 8 rows of a, each against all of b. */
    static constexpr int STRIPS = A::rows / 8 / Config::warps, SUMS = B::rows / 2, STEPS = A::k / 8;

    Pipeline<Config, 2> pipeline; /* tensor cores may still be reading the stage before */
    unsigned signs[2];
    float sums[STRIPS][SUMS] = {};

    /* The signs must not be constants. Where one is 0, the compiler would hand the tensor cores
     * the loaded register itself, and load the next stage into it while they still read it. */
    DEVICE TensorTile(const product_arguments &p) : pipeline(p, first_row(0), 0)
    {
        signs[0] = in_register(unsigned(p.a.conjugate == p.b.conjugate) << 31);
        signs[1] = in_register(unsigned(p.a.conjugate) << 15 | unsigned(p.b.conjugate) << 31);
    }

    C32_INLINE int first_row(int strip) { return (threadIdx.x / 32 * STRIPS + strip) * 8; }

    DEVICE void expand_rows(unsigned (&rows)[4], const unsigned (&values)[2]) const
    {
#pragma unroll
        for (int i = 0; i < 2; i++) {
            rows[2 * i] = values[i] ^ signs[0];
            rows[2 * i + 1] = __byte_perm(values[i], 0, 0x1032) ^ signs[1];
        }
        pin(rows);
    }

    DEVICE void multiply_stage()
    {
        const char *stage = pipeline.next_stage();
        unsigned values[STEPS][STRIPS][2];
#pragma unroll
        for (int i = 0; i < 2 * STEPS; i++)
#pragma unroll
            for (int strip = 0; strip < STRIPS; strip++)
                values[i / 2][strip][i % 2] = pipeline.a.read(stage + B::bytes, {8 * strip, 4 * i});
#pragma unroll
        for (int step = 0; step < STEPS; step++) {
            unsigned rows[STRIPS][4];
#pragma unroll
            for (int strip = 0; strip < STRIPS; strip++)
                expand_rows(rows[strip], values[step][strip]);
            multiply_begin();
#pragma unroll
            for (int strip = 0; strip < STRIPS; strip++)
                multiply<Config::bfloat>(sums[strip], rows[strip], stage, 8 * step);
            multiply_commit();
            if (step == 1)
                pipeline.fetch_b();
            if (step == 2)
                pipeline.fetch_a();

            multiply_wait<1>();
        }
    }

    DEVICE void multiply_run(int stages)
    {
#pragma unroll
        for (int strip = 0; strip < STRIPS; strip++)
            pin(sums[strip]);
#pragma unroll 1
        for (; stages > 0; stages--)
            multiply_stage();
        multiply_wait<0>();
#pragma unroll
        for (int strip = 0; strip < STRIPS; strip++)
            pin(sums[strip]);
    }

    /* Returns the high 16 bits of a sum, and subtracts them from it, exactly. */
    C32_INLINE unsigned take_high_half(float &sum)
    {
        unsigned high = __float_as_int(sum) & 0xffff0000;
        sum = sum == __int_as_float(high) ? 0 : sum - __int_as_float(high); /* inf - inf is NaN */
        return high;
    }

    /* Tensor cores round toward zero, to an ulp of the sum so far, which biases a long sum. So they
     * sum in runs of TENSOR_RUN stages. Between runs the high half of each sum is moved to shared
     * memory, after the stages, and the next run starts from the small remainder. */
    DEVICE void compute()
    {
        constexpr int THREADS = 32 * Config::warps;
        auto *high_halves = (c32_uint *)pipeline.after_stages() + threadIdx.x;
#pragma unroll 1
        for (int done = 0;; done += TENSOR_RUN) {
            multiply_run(min(pipeline.stages - done, int(TENSOR_RUN)));
            if (done) {
#pragma unroll
                for (int i = 0; i < STRIPS * SUMS; i++)
                    sums[i / SUMS][i % SUMS] +=
                        __int_as_float(unsigned(high_halves[i / 4 * THREADS] >> i % 4 * 16) << 16);
            }
            if (done + TENSOR_RUN >= pipeline.stages)
                return;
#pragma unroll
            for (int i = 0; i < STRIPS * SUMS; i += 4) {
                c32_uint four = 0;
#pragma unroll
                for (int j = 0; j < 4; j++)
                    four |= c32_uint(take_high_half(sums[i / SUMS][i % SUMS + j]) >> 16) << 16 * j;
                high_halves[i / 4 * THREADS] = four;
            }
        }
    }
};

template <class Config>
C32_INLINE void tensor_product(const product_arguments &p)
{
    using Tile = TensorTile<Config>;
    pdl_launch_dependents();
    Tile tile(p);
    tile.compute();
    Rounder<typename Config::Output> round;
#pragma unroll
    for (int strip = 0; strip < Tile::STRIPS; strip++)
        tile.pipeline.template store<Tile::SUMS / 2>(tile.first_row(strip), 0, round, [&](int i) {
            const float *pair = &tile.sums[strip][i / 2 * 4 + i % 2];
            return c32_cfloat{pair[0], pair[2]};
        });
    round.flush(p.report);
}

} // namespace linalg
