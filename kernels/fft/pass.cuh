/* One pass of a mixed-radix Cooley-Tukey FFT, in place in shared memory: which thread takes which
 * butterfly, and where its values lie.
 *
 * A position along a line is a number with one digit for each radix, and a pass transforms one
 * digit. The first transform starts with the most significant digit. Unlike a Stockham FFT it does
 * not sort as it goes: shared memory ends in digit-reversed order, and the last pass works out the
 * true positions. A second transform runs the same passes backwards, so it starts on the values
 * that each thread already has in its registers.
 *
 * `Shape` is a struct fft_shape (server/backend/cuda/codegen/fft/shape.h) as constants. */
#pragma once

#include "kernels/fft/butterfly.cuh"
#include "kernels/loops/memory.cuh"

namespace fft
{

/* The product of the radices in [from, to). */
template <class Shape>
__device__ constexpr int span(int from, int to)
{
    return from < to ? Shape::radix[from] * span<Shape>(from + 1, to) : 1;
}

/* How many twiddles differ in a pass: one for each value of the digits already transformed. */
template <class Shape>
__device__ constexpr int twiddle_count(int digit, bool back)
{
    return back ? span<Shape>(digit + 1, Shape::passes) : span<Shape>(0, digit);
}

/* Where a pass's twiddles start in the table, which is in the order that passes run. */
template <class Shape>
__device__ constexpr int table_offset(int digit, bool back)
{
    int offset = 0;
    for (int step = 0; step < (back ? 2 * Shape::passes - 1 - digit : digit); step++) {
        bool late = step >= Shape::passes;
        int earlier = late ? 2 * Shape::passes - 1 - step : step;
        offset += power_count(Shape::radix[earlier]) * twiddle_count<Shape>(earlier, late);
    }
    return offset;
}

/* The shared-memory offset of `number`, whose digits are FROM (the least significant) up or down to
 * but not including TO. */
template <class Shape, int FROM, int TO>
DEVICE unsigned digit_offset(unsigned number)
{
    if constexpr (FROM == TO) {
        return 0;
    } else {
        constexpr int radix = Shape::radix[FROM], stride = Shape::stride[FROM];
        constexpr int next = FROM < TO ? FROM + 1 : FROM - 1;
        unsigned digit = next == TO ? number : number % radix;
        return digit * stride + digit_offset<Shape, next, TO>(number / radix);
    }
}

/* threadIdx.x, hidden from the optimiser, which would otherwise keep the twiddles and addresses of
 * one pass in registers for the next, and spill data to make room. */
template <class Shape>
DEVICE unsigned opaque_thread_index(unsigned zero = 0)
{
    unsigned thread = threadIdx.x + zero;
    asm volatile("" : "+r"(thread));
    __builtin_assume(thread < Shape::threads);
    return thread;
}

/* One butterfly of the pass over DIGIT. Neighbouring threads take INTERLEAVE neighbouring lines,
 * and then neighbouring butterflies. */
template <class Shape, int DIGIT, int INTERLEAVE>
struct Butterfly {
    using Complex = typename Shape::Complex;
    static constexpr int radix = Shape::radix[DIGIT], stride = Shape::stride[DIGIT];
    static constexpr int per_line = Shape::length / radix, per_block = per_line * Shape::lines;
    static constexpr int iterations = (per_block + Shape::threads - 1) / Shape::threads;
    static constexpr int later = span<Shape>(DIGIT + 1, Shape::passes);

    bool exists; /* if not, the rest describes the block's last butterfly */
    unsigned line, number;

    DEVICE Butterfly(unsigned thread, int iteration)
    {
        unsigned item = thread + iteration * Shape::threads;
        exists = (iteration + 1) * Shape::threads <= per_block || item < per_block;
        item = exists ? item : per_block - 1;
        if constexpr (INTERLEAVE == Shape::lines) {
            line = item % INTERLEAVE;
            number = item / INTERLEAVE;
        } else {
            line = item % INTERLEAVE + item / (INTERLEAVE * per_line) * INTERLEAVE;
            number = item / INTERLEAVE % per_line;
        }
    }

    /* The digits before DIGIT and after it. */
    DEVICE unsigned high() const { return DIGIT ? number / later : 0; }
    DEVICE unsigned low() const { return DIGIT ? number % later : number; }

    /* Where along the line its nth value is, in the first pass or the last. */
    DEVICE int position(int n) const { return int(number) + n * per_line; }

    DEVICE Complex *shared_address(Complex *shared) const
    {
        return shared + line * Shape::line_stride + digit_offset<Shape, 0, DIGIT>(high()) +
               digit_offset<Shape, Shape::passes - 1, DIGIT>(low());
    }

    DEVICE void read(Complex *shared, Complex (&x)[radix]) const
    {
        const Complex *from = shared_address(shared);
#pragma unroll
        for (int n = 0; n < radix; n++)
            x[n] = from[n * stride];
    }

    DEVICE void write(Complex *shared, const Complex (&x)[radix]) const
    {
        Complex *to = shared_address(shared);
#pragma unroll
        for (int n = 0; n < radix; n++)
            to[n * stride] = x[n];
    }

    template <bool BACK>
    DEVICE void transform(const Complex *table, Complex (&x)[radix]) const
    {
        constexpr int count = twiddle_count<Shape>(DIGIT, BACK), used = power_count(radix);
        constexpr int offset = table_offset<Shape>(DIGIT, BACK);
        Complex powers[used + 1];
        if constexpr (count > 1) {
            const Complex *from = table + (BACK ? low() : high());
#pragma unroll
            for (int p = 0; p < used; p++)
                powers[p] = load(from + offset + p * count);
        }
        butterfly<(count > 1)>(x, powers);
    }
};

} // namespace fft
