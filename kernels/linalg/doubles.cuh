/* Products of complex64 or complex128 on the double-precision tensor cores of sm_90, which are as
 * fast as plain fp32.
 *
 * The Config is a Pipeline's. Its warps lie in two columns. */
#pragma once

#include "kernels/linalg/pipeline.cuh"

namespace linalg
{

/* A complex product as real ones: term t of a times term t of b is added to sum t % SUMS. */
template <class Stored>
struct Expansion;

/* complex64 in double has enough spare bits for Gauss's three multiplications (the 3M method): re =
 * rr - ii, and im = (r + i)(r + i) - rr - ii. The result is rounded once, so it is both faster and
 * more exact than a product in fp32. */
template <>
struct Expansion<c32_cfloat> {
    static constexpr int TERMS = 3, SUMS = 3;
    double term[TERMS];

    template <bool FIRST>
    C32_INLINE Expansion of(c32_cfloat value, bool conjugate)
    {
        double re = value.re, im = __int_as_float(__float_as_int(value.im) ^ conjugate << 31);
        return {{re, im, re + im}};
    }

    C32_INLINE c32_cfloat result(const double (&sums)[SUMS][4], int at)
    {
        return {float(sums[0][at] - sums[1][at]), float(sums[2][at] - sums[0][at] - sums[1][at])};
    }
};

/* Here Gauss's form would lose a part that is much smaller than the other. */
template <>
struct Expansion<c32_cdouble> {
    static constexpr int TERMS = 4, SUMS = 2;
    double term[TERMS];

    template <bool FIRST>
    C32_INLINE Expansion of(c32_cdouble value, bool conjugate)
    {
        double re = value.re, im = __hiloint2double(__double2hiint(value.im) ^ conjugate << 31,
                                                    __double2loint(value.im));
        return FIRST ? Expansion{{re, re, -im, im}} : Expansion{{re, im, im, re}};
    }

    C32_INLINE c32_cdouble result(const double (&sums)[SUMS][4], int at)
    {
        return {sums[0][at], sums[1][at]};
    }
};

/* (16, 8) += (16, 8) by (8, 8), for one term. With g = lane / 4 and t = lane % 4, a lane gives k =
 * t and t + 4 of a's rows g and g + 8 and of b's row g. Its sums are laid out as for `multiply` in
 * instructions.cuh. */
template <class Terms>
C32_INLINE void multiply_doubles(double (&sums)[4], const Terms (&a)[4], const Terms (&b)[2], int t)
{
    asm("mma.sync.aligned.m16n8k8.row.col.f64.f64.f64.f64 {%0,%1,%2,%3}, {%4,%5,%6,%7}, {%8,%9}, "
        "{%0,%1,%2,%3};"
        : "+d"(sums[0]), "+d"(sums[1]), "+d"(sums[2]), "+d"(sums[3])
        : "d"(a[0].term[t]), "d"(a[1].term[t]), "d"(a[2].term[t]), "d"(a[3].term[t]),
          "d"(b[0].term[t]), "d"(b[1].term[t]));
}

template <class Config, class Sink = Rounder<typename Config::Output>>
C32_INLINE void doubles_product(const product_arguments &p, Sink sink = {})
{
    using A = typename Config::A;
    using B = typename Config::B;
    using Terms = Expansion<typename A::Stored>;
    constexpr int M_FRAGMENTS = A::rows / (Config::warps / 2) / 16, N_FRAGMENTS = B::rows / 2 / 8;
    int warp = threadIdx.x / 32;
    int a_first = warp / 2 * M_FRAGMENTS * 16, b_first = warp % 2 * N_FRAGMENTS * 8;

    pdl_launch_dependents();
    Pipeline<Config, 1> pipeline(p, a_first, b_first);
    double sums[M_FRAGMENTS][N_FRAGMENTS][Terms::SUMS][4] = {};
#pragma unroll 1
    for (int left = pipeline.stages; left > 0; left--) {
        const char *stage = pipeline.next_stage();
#pragma unroll
        for (int k = 0; k < A::k; k += 8) {
            Terms a[M_FRAGMENTS][4], b[2];
#pragma unroll
            for (int i = 0; i < M_FRAGMENTS; i++)
#pragma unroll
                for (int n = 0; n < 4; n++)
                    a[i][n] = Terms::template of<true>(
                        pipeline.a.read(stage + B::bytes, {16 * i + n % 2 * 8, k + n / 2 * 4}),
                        p.a.conjugate);
#pragma unroll
            for (int j = 0; j < N_FRAGMENTS; j++) {
#pragma unroll
                for (int n = 0; n < 2; n++)
                    b[n] = Terms::template of<false>(pipeline.b.read(stage, {8 * j, k + 4 * n}),
                                                     p.b.conjugate);
#pragma unroll
                for (int n = 0; n < Terms::TERMS * M_FRAGMENTS; n++) {
                    int i = n % M_FRAGMENTS, t = n / M_FRAGMENTS;
                    multiply_doubles(sums[i][j][t % Terms::SUMS], a[i], b, t);
                }
                if (k == 0 && j == 0)
                    pipeline.fetch_b();
                if (k == 0 && j == N_FRAGMENTS - 1)
                    pipeline.fetch_a();
            }
        }
    }

#pragma unroll
    for (int i = 0; i < 2 * M_FRAGMENTS; i++)
        pipeline.template store<2 * N_FRAGMENTS>(a_first + 8 * i, b_first, sink, [&](int j) {
            return Terms::result(sums[i / 2][j / 2], i % 2 * 2 + j % 2);
        });
    sink.flush(p.report);
}

} // namespace linalg
