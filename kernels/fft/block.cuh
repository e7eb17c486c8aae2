/* The body of an FFT kernel: one block takes its lines through the first stage, a transform, and
 * optionally a second stage and transform, and then the last stage. pass.cuh has the algorithm. */
#pragma once

#include "kernels/fft/lines.cuh"
#include "kernels/fft/pass.cuh"
#include "kernels/fft/stage.cuh"
#include "kernels/loops/dependent_launch.cuh"

extern __shared__ c32_cdouble fft_shared[];

namespace fft
{

/* The butterflies whose results go to the kernel's last stage. */
template <class Shape>
using LastButterfly =
    Butterfly<Shape, Shape::transforms == 1 ? Shape::passes - 1 : 0, Shape::interleave_out>;

template <class K>
struct Block {
    using Shape = typename K::Shape;
    using Complex = typename Shape::Complex;

    static constexpr int STAGE_WIDTH = 9;

    /* Whether a thread's next lines could overwrite shared memory that another thread has yet to
     * read. After two transforms, a thread writes only positions that it has just read itself. */
    static constexpr bool needs_barrier = Lines<K>::REDUCED && Shape::passes > 1 &&
                                          (Shape::transforms == 1 ||
                                           Shape::interleave_in != Shape::interleave_out);

    /* ptxas hoists loads that all lines share, such as a window, out of the loop over lines, and
     * spills them if they are as many as a filter bank's taps. Adding k.zero to the thread index
     * hides that they are invariant. */
    static constexpr bool reloads = Lines<K>::REDUCED && K::Values0::LOADS > 4;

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

    /* Runs the stage that computes a transform's input. Stage 0 issues all of its loads at once. */
    template <int TRANSFORM, class B>
    DEVICE void run_input_stage(const B &b, Complex (&x)[B::radix])
    {
        Point<K> line;
        bool live = lines.locate(b.line, line.i) && b.exists;
        if constexpr (TRANSFORM == 0) {
            run_stage<typename K::Values0, B::radix, true>(k, line, b, live, x, reports);
        } else {
            swap_if_inverse<0>(x);
            run_stage<typename K::Values1, STAGE_WIDTH, true>(k, line, b, live, x, reports);
        }
        swap_if_inverse<TRANSFORM>(x);
    }

    /* Runs the last stage. `sums`, if given, is a Reducer. */
    template <class B, class... Sums>
    DEVICE void run_output_stage(const B &b, int iteration, Complex (&x)[B::radix], Sums &...sums)
    {
        Point<K> line;
        if (!lines.locate(b.line, line.i))
            return;
        swap_if_inverse<Shape::transforms - 1>(x);
        run_stage<typename K::LastValues, STAGE_WIDTH, false>(k, line, b, true, x, reports,
                                                              sums.of_iteration(iteration)...);
    }

    /* Runs the pass over DIGIT and all that follow it. BACK is set in the second transform. */
    template <int DIGIT = 0, bool BACK = false, class... Sums>
    DEVICE void run(Sums &...sums)
    {
        constexpr bool opens = DIGIT == 0 && !BACK, deepest = DIGIT == Shape::passes - 1;
        constexpr bool reverses = deepest && Shape::transforms == 2, returns = BACK || reverses;
        constexpr bool closes = Shape::transforms == 1 ? deepest : returns && DIGIT == 0;
        using B = Butterfly<Shape, DIGIT, closes ? Shape::interleave_out : Shape::interleave_in>;
        auto *shared = reinterpret_cast<Complex *>(fft_shared);
        unsigned thread = opaque_thread_index<Shape>(opens && reloads ? lines.reduced * k.zero : 0);
        Complex x[B::iterations][B::radix] = {};
        if constexpr (opens) {
#pragma unroll
            for (int iteration = 0; iteration < B::iterations; iteration++)
                run_input_stage<0>(B(thread, iteration), x[iteration]);
            if constexpr (needs_barrier)
                __syncthreads();
        }
#pragma unroll
        for (int iteration = 0; iteration < B::iterations; iteration++) {
            B b(thread, iteration);
            if (!b.exists)
                break;
            if constexpr (!opens)
                b.read(shared, x[iteration]);
            b.template transform<BACK>(k.twiddles, x[iteration]);
            if constexpr (reverses) {
                run_input_stage<1>(b, x[iteration]);
                b.template transform<true>(k.twiddles, x[iteration]);
            }
            if constexpr (closes)
                run_output_stage(b, iteration, x[iteration], sums...);
            else
                b.write(shared, x[iteration]);
        }
        if constexpr (!closes) {
            __syncthreads();
            run<returns ? DIGIT - 1 : DIGIT + 1, returns>(sums...);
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
