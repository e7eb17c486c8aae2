/* A block's lines, taken through a kernel's stages and the transforms between them. */
#pragma once

#include "kernels/fft/lines.cuh"
#include "kernels/fft/pass.cuh"
#include "kernels/fft/stage.cuh"
#include "kernels/loops/overlap.cuh"

extern __shared__ c32_cdouble fft_shared[];

namespace fft
{

/* The butterflies whose results go to the kernel's last stage. */
template <class Shape>
using Closing = Butterfly<Shape, Shape::transforms == 1 ? Shape::passes - 1 : 0, Shape::across_out>;

template <class K>
struct Block {
    using Shape = typename K::Shape;
    using Complex = typename Shape::Complex;

    static constexpr int STAGE_WIDTH = 9;

    /* Whether a thread's next lines could overwrite what another has yet to read. After two
     * transforms it has just read the very places that it writes next. */
    static constexpr bool overtakes = Lines<K>::REDUCED && Shape::passes > 1 &&
                                      (Shape::transforms == 1 ||
                                       Shape::across_in != Shape::across_out);

    /* The assembler keeps what all lines share, such as a window, in registers, and spills it if it
     * is as large as a filter bank's taps. A zero that it cannot see through stops that. */
    static constexpr bool reloads = Lines<K>::REDUCED && K::Values0::LOADS > 4;

    const K &k;
    Lines<K> lines = {k};
    typename K::Notes notes = {};

    /* An inverse transform is a forward one with the parts exchanged before and after. */
    template <int TRANSFORM, int RADIX>
    static DEVICE void orient(Complex (&x)[RADIX])
    {
        if constexpr (Shape::inverse[TRANSFORM]) {
#pragma unroll
            for (Complex &z : x)
                z = {z.im, z.re};
        }
    }

    /* Runs the stage that feeds a transform. The first issues all of its loads at once. */
    template <int TRANSFORM, class B>
    DEVICE void feed(const B &b, Complex (&x)[B::radix])
    {
        Point<K> line;
        bool live = lines.locate(b.line, line.i) && b.exists;
        if constexpr (TRANSFORM == 0) {
            run_stage<typename K::Values0, B::radix, true>(k, line, b, live, x, notes);
        } else {
            orient<0>(x);
            run_stage<typename K::Values1, STAGE_WIDTH, true>(k, line, b, live, x, notes);
        }
        orient<TRANSFORM>(x);
    }

    /* Runs the last stage. `sums`, if given, is a Reducer. */
    template <class B, class... Sums>
    DEVICE void drain(const B &b, int turn, Complex (&x)[B::radix], Sums &...sums)
    {
        Point<K> line;
        if (!lines.locate(b.line, line.i))
            return;
        orient<Shape::transforms - 1>(x);
        run_stage<typename K::LastValues, STAGE_WIDTH, false>(k, line, b, true, x, notes,
                                                              sums.of_turn(turn)...);
    }

    /* Runs the pass over DIGIT and all that follow it. */
    template <int DIGIT = 0, bool BACK = false, class... Sums>
    DEVICE void run(Sums &...sums)
    {
        constexpr bool opens = DIGIT == 0 && !BACK, deepest = DIGIT == Shape::passes - 1;
        constexpr bool reverses = deepest && Shape::transforms == 2, returns = BACK || reverses;
        constexpr bool closes = Shape::transforms == 1 ? deepest : returns && DIGIT == 0;
        using B = Butterfly<Shape, DIGIT, closes ? Shape::across_out : Shape::across_in>;
        auto *shared = reinterpret_cast<Complex *>(fft_shared);
        unsigned thread = fresh_thread<Shape>(opens && reloads ? lines.reduced * k.zero : 0);
        Complex x[B::turns][B::radix] = {};
        if constexpr (opens) {
#pragma unroll
            for (int turn = 0; turn < B::turns; turn++)
                feed<0>(B(thread, turn), x[turn]);
            if constexpr (overtakes)
                __syncthreads();
        }
#pragma unroll
        for (int turn = 0; turn < B::turns; turn++) {
            B b(thread, turn);
            if (!b.exists)
                break;
            if constexpr (!opens)
                b.read(shared, x[turn]);
            b.template transform<BACK>(k.twiddles, x[turn]);
            if constexpr (reverses) {
                feed<1>(b, x[turn]);
                b.template transform<true>(k.twiddles, x[turn]);
            }
            if constexpr (closes)
                drain(b, turn, x[turn], sums...);
            else
                b.write(shared, x[turn]);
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
    hand_over_early();
    Block<K> block = {k};
    block.run();
    k.flush(block.notes);
}

} // namespace fft
