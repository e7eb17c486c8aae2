/* A block's lines, taken through a kernel's stages and the transforms between them. */
#pragma once

#include "kernels/fft/lines.cuh"
#include "kernels/fft/pass.cuh"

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

    const K &k;
    Lines<K> lines = {k};
    typename K::Notes notes = {};

    /* An inverse transform is a forward one with the parts exchanged before and after. */
    template <int TRANSFORM>
    static DEVICE Complex orient(Complex z)
    {
        constexpr bool inverse = Shape::inverse[TRANSFORM];
        return inverse ? Complex{z.im, z.re} : z;
    }

    /* Runs the stage that feeds a transform. A repeated butterfly stores the same values again,
     * which is harmless, but its overflows must not be counted again. */
    template <int TRANSFORM, class B>
    DEVICE void feed(const B &b, Complex (&x)[B::radix])
    {
        typename K::index i[K::RANK];
        bool counts = lines.locate(b.line, i) && b.exists;
        typename K::Notes updated = notes;
#pragma unroll
        for (int n = 0; n < B::radix; n++) {
            i[Shape::loop] = b.place(n);
            if constexpr (TRANSFORM == 0)
                x[n] = orient<0>(k.stage0(i, updated));
            else
                x[n] = orient<1>(k.stage1(i, orient<0>(x[n]), updated));
        }
        if (counts)
            notes = updated;
    }

    /* Runs the last stage. `sums(turn, n)`, if given, is where a value is to be added. */
    template <class B, class... Sums>
    DEVICE void drain(const B &b, int turn, const Complex (&x)[B::radix], Sums &...sums)
    {
        typename K::index i[K::RANK];
        if (!lines.locate(b.line, i))
            return;
#pragma unroll
        for (int n = 0; n < B::radix; n++) {
            i[Shape::loop] = b.place(n);
            if constexpr (Shape::transforms == 1)
                k.stage1(i, orient<0>(x[n]), notes, sums(turn, n)...);
            else
                k.stage2(i, orient<1>(x[n]), notes, sums(turn, n)...);
        }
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
        unsigned thread = fresh_thread<Shape>();
        Complex x[B::turns][B::radix];
        if constexpr (opens) {
#pragma unroll
            for (int turn = 0; turn < B::turns; turn++)
                feed<0>(B(thread, turn), x[turn]);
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
    Block<K> block = {k};
    block.run();
    k.flush(block.notes);
}

} // namespace fft
