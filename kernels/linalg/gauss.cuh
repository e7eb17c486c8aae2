/* Products of complex64 on the double-precision tensor cores of sm_90.
 *
 * Those are as fast as plain fp32, and leave so many bits to spare that Gauss's three real
 * products can stand for four: re = rr - ii, and im = (r + i)(r + i) - rr - ii. The result is
 * rounded once, so it is both faster and more exact than a product in fp32.
 *
 * The Config is a Pipeline's. Its warps lie in two columns. */
#pragma once

#include "kernels/linalg/pipeline.cuh"

namespace linalg
{

struct GaussTerms {
    double term[3];

    GaussTerms() = default;

    DEVICE GaussTerms(c32_cfloat value, bool conjugate)
    {
        value.im = __int_as_float(__float_as_int(value.im) ^ conjugate << 31);
        term[0] = value.re;
        term[1] = value.im;
        term[2] = term[0] + term[1];
    }
};

/* (16, 8) += (16, 4) by (4, 8). With g = lane / 4 and t = lane % 4, a lane gives depth t of a's
 * rows g and g + 8 and of b's row g. Its sums lie as `multiply` has them. */
C32_INLINE void multiply_doubles(double (&sums)[4], double upper, double lower, double b)
{
    asm("mma.sync.aligned.m16n8k4.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5}, {%6}, "
        "{%0,%1,%2,%3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(upper), "d"(lower), "d"(b));
}

template <class Config>
C32_INLINE void gauss_product(const product_arguments &p)
{
    using A = typename Config::A;
    using B = typename Config::B;
    constexpr int DOWN = A::rows / (Config::warps / 2) / 16, ACROSS = B::rows / 2 / 8;
    int warp = threadIdx.x / 32;
    int a_first = warp / 2 * DOWN * 16, b_first = warp % 2 * ACROSS * 8;

    Pipeline<Config, 1> pipeline(p, a_first, b_first);
    double sums[DOWN][ACROSS][3][4] = {};
#pragma unroll 1
    for (int left = pipeline.stages; left > 0; left--) {
        const char *stage = pipeline.next_stage();
#pragma unroll
        for (int step = 0; step < A::depth / 4; step++) {
            GaussTerms a[2 * DOWN];
#pragma unroll
            for (int i = 0; i < 2 * DOWN; i++)
                a[i] = {pipeline.a.read(stage + B::bytes, {8 * i, 4 * step}), p.a.conjugate};
#pragma unroll
            for (int j = 0; j < ACROSS; j++) {
                GaussTerms b = {pipeline.b.read(stage, {8 * j, 4 * step}), p.b.conjugate};
#pragma unroll
                for (int n = 0; n < 3 * DOWN; n++) {
                    int i = n % DOWN, t = n / DOWN;
                    multiply_doubles(sums[i][j][t], a[2 * i].term[t], a[2 * i + 1].term[t],
                                     b.term[t]);
                }
            }
            if (step == 0)
                pipeline.fetch_b();
            if (step == 1)
                pipeline.fetch_a();
        }
    }

    Rounder<typename Config::Output> round;
#pragma unroll
    for (int i = 0; i < 2 * DOWN; i++)
        pipeline.template store<2 * ACROSS>(a_first + 8 * i, b_first, round, [&](int j) {
            const auto &terms = sums[i / 2][j / 2];
            int at = i % 2 * 2 + j % 2;
            return c32_cfloat{float(terms[0][at] - terms[1][at]),
                              float(terms[2][at] - terms[0][at] - terms[1][at])};
        });
    round.flush(p.report);
}

} // namespace linalg
