/* One pass of a mixed-radix Cooley-Tukey FFT, in place in shared memory: which thread takes which
 * butterfly, and where its values lie.
 *
 * A position along a line is a number with one digit for each radix, and a pass transforms one
 * digit. The first transform starts with the most significant digit. Unlike a Stockham FFT it does
 * not sort as it goes: shared memory ends in digit-reversed order, and the last pass works out the
 * true positions. A second transform runs the same passes backwards, so it starts on the values
 * that each thread already has in its registers.
 *
 * A transform over several axes is the same, except that each axis has its own run of digits, and
 * that no twiddles lie between the runs. Axis 0 is the innermost.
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

/* An axis has the digits in [first_digit, end_digit). */
template <class Shape>
__device__ constexpr int first_digit(int axis, int digit = 0)
{
    return Shape::axis[digit] == axis ? digit : first_digit<Shape>(axis, digit + 1);
}

template <class Shape>
__device__ constexpr int end_digit(int axis, int digit = Shape::passes)
{
    return Shape::axis[digit - 1] == axis ? digit : end_digit<Shape>(axis, digit - 1);
}

/* How many twiddles differ in a pass: one for each value of the digits of its axis that are already
 * transformed. */
template <class Shape>
__device__ constexpr int twiddle_count(int digit, bool back)
{
    return back ? span<Shape>(digit + 1, end_digit<Shape>(Shape::axis[digit]))
                : span<Shape>(first_digit<Shape>(Shape::axis[digit]), digit);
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

/* Ends a basic block for NVRTC's optimiser, whose time grows with the square of a block's length.
 * ptxas knows that the branch is never taken, and removes it. */
DEVICE void end_basic_block()
{
#ifdef __CUDA_ARCH__
    unsigned never;
    asm volatile("mov.b32 %0, 0;" : "=r"(never));
    if (never)
        asm volatile("trap;");
#endif
}

/* One butterfly of the pass over DIGIT. Neighbouring threads take INTERLEAVE neighbouring lines,
 * and then neighbouring butterflies.
 *
 * In the mirrored pass of a real transform (real.cuh), a thread takes butterflies in groups of two:
 * number j and number per_line - j, or 0 and per_line / 2. */
template <class Shape, int DIGIT, int INTERLEAVE>
struct Butterfly {
    using Complex = typename Shape::Complex;
    static constexpr int radix = Shape::radix[DIGIT], stride = Shape::stride[DIGIT];
    static constexpr int per_line = Shape::length / radix, group = DIGIT == Shape::mirrored ? 2 : 1;
    static constexpr int groups = (per_line + group - 1) / group, per_block = groups * Shape::lines;
    static constexpr int iterations = (per_block + Shape::threads - 1) / Shape::threads * group;

    static constexpr int axis = Shape::axis[DIGIT];
    static constexpr int first = first_digit<Shape>(axis), end = end_digit<Shape>(axis);
    static constexpr int later = span<Shape>(DIGIT + 1, end);
    /* How many butterflies a line has along an axis. */
    template <int AXIS>
    static constexpr int along = span<Shape>(first_digit<Shape>(AXIS), end_digit<Shape>(AXIS)) /
                                 (AXIS == axis ? radix : 1);

    bool exists; /* if not, the rest describes another butterfly of the block */
    unsigned line, number;

    Butterfly() = default;

    DEVICE Butterfly(unsigned thread, int iteration)
    {
        unsigned item = thread + iteration / group * Shape::threads;
        exists = (iteration / group + 1) * Shape::threads <= per_block || item < per_block;
        item = exists ? item : per_block - 1;
        if constexpr (INTERLEAVE == Shape::lines) {
            line = item % INTERLEAVE;
            number = item / INTERLEAVE;
        } else {
            line = item % INTERLEAVE + item / (INTERLEAVE * groups) * INTERLEAVE;
            number = item / INTERLEAVE % groups;
        }
        if (iteration % group) {
            exists &= number || per_line % 2 == 0;
            number = number ? per_line - number : per_line / 2;
        }
    }

    /* The part of a butterfly's number that counts along an axis. */
    template <int AXIS, int INNER = 0>
    static DEVICE unsigned part(unsigned number)
    {
        if constexpr (INNER < AXIS)
            return part<AXIS, INNER + 1>(number / along<INNER>);
        else
            return AXIS == Shape::axes - 1 ? number : number % along<AXIS>;
    }

    /* The digits of its own axis before DIGIT, and after it. */
    DEVICE unsigned high() const { return DIGIT > first ? part<axis>(number) / later : 0; }
    DEVICE unsigned low() const
    {
        return DIGIT > first ? part<axis>(number) % later : part<axis>(number);
    }

    /* Where along a line of one axis its nth value is, in the first pass or the last. */
    DEVICE int position(int n) const { return int(number) + n * per_line; }

    template <int AXIS = 0>
    DEVICE unsigned offset_of_other_axes() const
    {
        if constexpr (AXIS == Shape::axes) {
            return 0;
        } else {
            constexpr int from = first_digit<Shape>(AXIS), to = end_digit<Shape>(AXIS);
            unsigned rest = offset_of_other_axes<AXIS + 1>();
            if constexpr (AXIS == axis)
                return rest;
            else if constexpr (from < DIGIT) /* transformed, and so digit-reversed */
                return rest + digit_offset<Shape, from, to>(part<AXIS>(number));
            else
                return rest + digit_offset<Shape, to - 1, from - 1>(part<AXIS>(number));
        }
    }

    DEVICE Complex *shared_address(Complex *shared) const
    {
        return shared + line * Shape::line_stride + digit_offset<Shape, first, DIGIT>(high()) +
               digit_offset<Shape, end - 1, DIGIT>(low()) + offset_of_other_axes();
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
