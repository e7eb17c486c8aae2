/* The body of an FFT kernel: one block takes its lines through the stages, with a transform between
 * each and the next. pass.cuh has the algorithm. Transforms alternate between running the passes
 * forwards and backwards, so the stages run in the first pass and in the deepest by turns. */
#pragma once

#include "kernels/fft/lines.cuh"
#include "kernels/fft/real.cuh"
#include "kernels/fft/stage.cuh"
#include "kernels/loops/dependent_launch.cuh"

extern __shared__ c32_cdouble fft_shared[];

namespace fft
{

template <class Shape>
__device__ constexpr int stage_digit(int stage)
{
    return stage % 2 ? Shape::passes - 1 : 0;
}

/* The first stage that is yet to run, after a pass over this digit has started with `stage` so. */
template <class Shape>
__device__ constexpr int stage_after(int stage, int digit)
{
    bool runs = stage <= Shape::transforms && stage_digit<Shape>(stage) == digit;
    return runs ? stage_after<Shape>(stage + 1, digit) : stage;
}

/* The butterflies whose results go to the kernel's last stage. */
template <class Shape>
using LastButterfly =
    Butterfly<Shape, stage_digit<Shape>(Shape::transforms), Shape::interleave_out>;

template <class K>
struct Block {
    using Shape = typename K::Shape;
    using Complex = typename Shape::Complex;

    /* Whether a thread's next lines could overwrite shared memory that another thread has yet to
     * read. After a backward transform, a thread writes only positions that it has just read
     * itself. */
    static constexpr bool needs_barrier = Lines<K>::REDUCED && Shape::passes > 1 &&
                                          (Shape::transforms % 2 ||
                                           Shape::interleave_in != Shape::interleave_out);

    /* ptxas hoists loads that all lines share, such as a window, out of the loop over lines, and
     * spills them if they are as many as a filter bank's taps. Adding k.zero to the thread index
     * hides that they are invariant. */
    static constexpr bool reloads = Lines<K>::REDUCED && K::Values0::LOADS > 4;

    /* The same keeps it from holding the twiddles of one transform for a later one. */
    static constexpr bool repeats = Shape::transforms > 2;

    const K &k;
    Lines<K> lines = {k};
    typename K::Reports reports = {};

    /* An inverse transform is a forward one with the parts exchanged before and after. */
    template <int TRANSFORM, int RADIX>
    static DEVICE void swap_if_inverse(Complex (&x)[RADIX])
    {
        if constexpr (Shape::inverse[TRANSFORM]) {
#pragma unroll
            for (Complex &z : x)
                z = {z.im, z.re};
        }
    }

    /* Runs a stage on COUNT points of a butterfly, from point FIRST on. Stage 0 issues all of its
     * loads at once. `sums`, if given, is a Reducer. */
    template <int STAGE, int FIRST = 0, class B, class T, int COUNT, class... Sums>
    DEVICE void run_points(const B &b, int iteration, bool live, T (&x)[COUNT], Sums &...sums)
    {
        using Values = decltype(k.values_of(Stage<STAGE>()));
        using P = Points<Shape, B, STAGE>;
        constexpr int WIDTH = STAGE ? Values::AT_ONCE : COUNT;
        Point<K> line;
        live &= lines.locate(b.line, line.i);
        if constexpr (STAGE < Shape::transforms)
            run_stage<Values, P, FIRST, WIDTH, true>(k, line, b.number, live, x, reports);
        else if (live)
            run_stage<Values, P, FIRST, WIDTH, false>(k, line, b.number, true, x, reports,
                                                      sums.of_iteration(iteration)...);
    }

    template <int STAGE, class B, class... Sums>
    DEVICE void run_samples(const B &b, int iteration, Complex (&x)[B::radix], Sums &...sums)
    {
        decltype(x->re) samples[2 * B::radix];
#pragma unroll
        for (int n = 0; n < B::radix; n++)
            samples[2 * n] = x[n].re, samples[2 * n + 1] = x[n].im;
        run_points<STAGE>(b, iteration, b.exists, samples, sums...);
#pragma unroll
        for (int n = 0; n < B::radix; n++)
            x[n] = {samples[2 * n], samples[2 * n + 1]};
    }

    /* Takes a group of butterflies from the output of one transform to the input of the next. */
    template <int STAGE, class B, class... Sums>
    DEVICE void run_stage_on(const B (&b)[B::group], int iteration, Complex (*x)[B::radix],
                             Sums &...sums)
    {
        constexpr Domain domain = Points<Shape, B, STAGE>::domain;
        Complex nyquist[1] = {};
        if constexpr (domain == HALF_SPECTRUM && STAGE > 0)
            mix_mirror_images<false>(*b, x, *nyquist, k.mirror_weights);
#pragma unroll
        for (int m = 0; m < B::group; m++) {
            if constexpr (STAGE > 0)
                swap_if_inverse<STAGE - 1>(x[m]);
            if constexpr (domain == SAMPLES)
                run_samples<STAGE>(b[m], iteration + m, x[m], sums...);
            else
                run_points<STAGE>(b[m], iteration + m, b[m].exists, x[m], sums...);
        }
        if constexpr (domain == HALF_SPECTRUM) {
            B zeroth = *b; /* every thread computes this bin, so that its loads need no branch */
            zeroth.number = 0;
            run_points<STAGE, B::radix>(zeroth, iteration, b->exists && !b->number, nyquist,
                                        sums...);
        }
        if constexpr (STAGE < Shape::transforms) {
            if constexpr (domain == HALF_SPECTRUM)
                mix_mirror_images<true>(*b, x, *nyquist, k.mirror_weights);
#pragma unroll
            for (int m = 0; m < B::group; m++)
                swap_if_inverse<STAGE>(x[m]);
        }
    }

    /* Does all that a group of butterflies can before it needs the values of other threads. */
    template <int STAGE, int DIGIT, class B, class... Sums>
    DEVICE void run_in_registers(const B (&b)[B::group], int iteration, Complex (*x)[B::radix],
                                 Sums &...sums)
    {
#pragma unroll
        for (int m = 0; m < B::group; m++) {
            end_basic_block();
            b[m].template transform<STAGE % 2 == 0>(k.twiddles, x[m]);
            end_basic_block();
        }
        if constexpr (stage_digit<Shape>(STAGE) == DIGIT) {
            run_stage_on<STAGE>(b, iteration, x, sums...);
            if constexpr (STAGE < Shape::transforms)
                run_in_registers<STAGE + 1, DIGIT>(b, iteration, x, sums...);
        }
    }

    /* A block that has a multiprocessor to itself leaves it idle while it waits for memory. So it
     * has the L2 cache fetch what its LATER stages will load, and the next line's first stage. */
    template <bool LATER>
    DEVICE void prefetch(const Lines<K> &of)
    {
        Point<K> line = {};
        of.locate(0, line.i);
        k.template prefetch_line<LATER>(line.i);
    }

    template <class B>
    static DEVICE void take_group(B (&b)[B::group], unsigned thread, int iteration)
    {
#pragma unroll
        for (int m = 0; m < B::group; m++)
            b[m] = B(thread, iteration + m);
    }

    /* Takes a group of butterflies through a pass. False if the thread has no such group. */
    template <int STAGE, int DIGIT, bool OPENS, bool CLOSES, class B, class... Sums>
    DEVICE bool run_group(B (&b)[B::group], unsigned thread, int iteration, Complex (*x)[B::radix],
                          Sums &...sums)
    {
        auto *shared = reinterpret_cast<Complex *>(fft_shared);
        take_group(b, thread, iteration);
        if (!b->exists)
            return false;
#pragma unroll
        for (int m = 0; m < B::group; m++)
            if (!OPENS && b[m].exists)
                b[m].read(shared, x[iteration + m]);
        run_in_registers<STAGE, DIGIT>(b, iteration, x + iteration, sums...);
#pragma unroll
        for (int m = 0; m < B::group; m++)
            if (!CLOSES && b[m].exists)
                b[m].write(shared, x[iteration + m]);
        return true;
    }

    /* CUDA 12.4 does not unroll so long a loop, and then keeps x in local memory. CUDA 13 does, and
     * compiles the loop faster than the pack expansion. */
    template <int STAGE, int DIGIT, bool OPENS, bool CLOSES, class B, int... N, class... Sums>
    DEVICE void run_groups(B (&b)[B::group], unsigned thread, Complex (*x)[B::radix],
                           Sequence<N...>, Sums &...sums)
    {
#if __CUDACC_VER_MAJOR__ == 12
        (void)(run_group<STAGE, DIGIT, OPENS, CLOSES>(b, thread, N * B::group, x, sums...) && ...);
#else
#pragma unroll
        for (int iteration = 0; iteration < B::iterations; iteration += B::group)
            if (!run_group<STAGE, DIGIT, OPENS, CLOSES>(b, thread, iteration, x, sums...))
                break;
#endif
    }

    /* Runs the pass over DIGIT of the transform that leads to STAGE, and all that follow it. */
    template <int STAGE = 1, int DIGIT = 0, class... Sums>
    DEVICE void run(Sums &...sums)
    {
        constexpr int NEXT_STAGE = stage_after<Shape>(STAGE, DIGIT);
        constexpr bool opens = STAGE == 1 && DIGIT == 0, closes = NEXT_STAGE > Shape::transforms;
        using B = Butterfly<Shape, DIGIT, closes ? Shape::interleave_out : Shape::interleave_in>;
        unsigned thread = opaque_thread_index<Shape>(k.zero * (opens && reloads ? lines.reduced
                                                               : repeats        ? STAGE - 1
                                                                                : 0));
        B b[B::group];
        Complex x[B::iterations][B::radix] = {};
        if constexpr (opens) {
#pragma unroll
            for (int iteration = 0; iteration < B::iterations; iteration += B::group) {
                take_group(b, thread, iteration);
                run_stage_on<0>(b, iteration, x + iteration);
            }
            if constexpr (Shape::prefetches)
                prefetch<true>(lines);
            if constexpr (needs_barrier)
                __syncthreads();
        }
        if constexpr (Shape::prefetches && STAGE == 1 && DIGIT == Shape::passes - 1) {
            Lines<K> next = lines;
            if (next.look_ahead())
                prefetch<false>(next);
        }
        run_groups<STAGE, DIGIT, opens, closes>(b, thread, x, Count<B::iterations / B::group>(),
                                                sums...);
        if constexpr (!closes) {
            __syncthreads();
            run<NEXT_STAGE, NEXT_STAGE % 2 ? DIGIT + 1 : DIGIT - 1>(sums...);
        }
    }
};

/* A kernel with transforms and no reduction. */
template <class K>
DEVICE void transform(const K &k)
{
    pdl_launch_dependents();
    Block<K> block = {k};
    block.run();
    k.flush(block.reports);
}

} // namespace fft
