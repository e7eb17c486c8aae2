/* A block's lines, taken through a kernel's stages and the transforms between them. */
#pragma once

#include "kernels/fft/pass.cuh"

namespace fft {

/* The butterflies whose results go to the kernel's last stage. */
template <class Shape>
using Closing = Butterfly<Shape, Shape::transforms == 1 ? Shape::passes - 1 : 0, Shape::across_out>;

/* `locate(line, i)` fills in the loops other than the transform's. For a line past the end of the
 * batch it gives the last one and returns false, so that loads need no branch.
 * `close(turn, n, i, z)` runs the last stage on value n of the thread's closing butterfly. */
template <class Shape, class K, class Locate, class Close>
struct Block {
    using Complex = typename Shape::Complex;
    static constexpr int last = Shape::passes - 1;

    const K &k;
    typename K::Notes &notes;
    const Complex *table;
    Complex *shared;
    Locate locate;
    Close close;

    /* An inverse transform is a forward one with the parts exchanged before and after. */
    template <int TRANSFORM>
    C32_INLINE Complex orient(Complex z)
    {
        constexpr bool inverse = Shape::inverse[TRANSFORM];
        return inverse ? Complex{z.im, z.re} : z;
    }

    /* Runs the stage that feeds a transform. A repeated line stores the same values again, which
     * is harmless, but its overflows must not be counted again. */
    template <int TRANSFORM, class B>
    __device__ __forceinline__ void feed(const B &b, Complex (&x)[B::radix])
    {
        typename K::index i[Shape::rank];
        bool counts = locate(b.line, i) && b.exists;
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

    template <class B>
    __device__ __forceinline__ void drain(const B &b, int turn, Complex (&x)[B::radix])
    {
        typename K::index i[Shape::rank];
        if (!locate(b.line, i))
            return;
#pragma unroll
        for (int n = 0; n < B::radix; n++) {
            i[Shape::loop] = b.place(n);
            close(turn, n, i, orient<Shape::transforms - 1>(x[n]));
        }
    }

    /* Runs the pass over DIGIT and all that follow it. */
    template <int DIGIT = 0, bool BACK = false>
    __device__ __forceinline__ void run()
    {
        constexpr bool opens = DIGIT == 0 && !BACK;
        constexpr bool reverses = DIGIT == last && Shape::transforms == 2;
        constexpr bool closes = Shape::transforms == 1 ? DIGIT == last : (BACK || reverses) && !DIGIT;
        using B = Butterfly<Shape, DIGIT, closes ? Shape::across_out : Shape::across_in>;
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
            b.template transform<BACK>(table, x[turn]);
            if constexpr (reverses) {
                feed<1>(b, x[turn]);
                b.template transform<true>(table, x[turn]);
            }
            if constexpr (closes)
                drain(b, turn, x[turn]);
            else
                b.write(shared, x[turn]);
        }
        if constexpr (!closes) {
            __syncthreads();
            constexpr bool back = BACK || reverses;
            run<back ? DIGIT - 1 : DIGIT + 1, back>();
        }
    }
};

template <class Shape, class K, class Locate, class Close>
C32_INLINE void run_block(const K &k, typename K::Notes &notes,
                          const typename Shape::Complex *table, void *shared, Locate locate,
                          Close close)
{
    auto *values = static_cast<typename Shape::Complex *>(shared);
    Block<Shape, K, Locate, Close>{k, notes, table, values, locate, close}.run();
}

} // namespace fft
