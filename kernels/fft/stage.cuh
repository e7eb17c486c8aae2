/* Runs one of a kernel's element-wise stages on the values of a butterfly. For stage N the
 * generated K has:
 *
 *     ValuesN                     what it stores or reduces, and the next `transform_input`
 *     values_of(Stage<N>)         is declared to return that type
 *     ValuesN::LOADS              how many loads one point takes
 *     ValuesN::AT_ONCE            how many points to compute side by side
 *     fast(i, step, z, values, needs_slow)
 *                                 computes them by the functions' fast paths, unless OUTLINED
 *     slow(i, step, z, values)    the same for any argument, if HAS_SLOW_PATH or OUTLINED
 *     put(i, step, values[, sums])
 *                                 stores them, and adds them to the accumulators
 *     observe(values, reports)    checks those that are narrowed for overflow, several at a time
 *
 * `z` is the previous transform's output. `step` is the part of the position along the line that is
 * a constant once loops are unrolled. */
#pragma once

#include "kernels/fft/hints.cuh"
#include "kernels/loops/vector.cuh"

template <c32_int STRIDE, class Stored, class Index>
DEVICE Stored &element_at(Stored *array, Index line, Index position, int step)
{
    return (array + (line + (position - step) * Index(STRIDE)))[step * STRIDE];
}

/* Real samples come in pairs of neighbours, of which the first has an even step. These access an
 * aligned pair of elements at once. Both of its points make the same load, so the second is free.
 */
template <class Stored>
DEVICE Stored load_of_pair(const Stored *from, int step)
{
    return load_pack<2>(from - step % 2).lane[step % 2];
}

template <class Stored>
DEVICE void store_of_pair(Stored *to, int step, Stored first, Stored own)
{
    if (step % 2)
        store_pack<2>(to - 1, {first, own}, 2);
}

/* A pair's Values are neighbours in an array. */
template <class Values>
DEVICE const Values &first_of_pair(const Values &values, int step)
{
    return (&values)[-(step % 2)];
}

namespace fft
{

template <int N>
struct Stage {
};

/* What a stage works on. Those of a real transform have SAMPLES and HALF_SPECTRUM by turns. */
enum Domain { COMPLEX, SAMPLES, HALF_SPECTRUM };

/* The points of a stage that a butterfly B holds. Each value is a point, or two of SAMPLES. Of a
 * HALF_SPECTRUM, butterfly 0 has one more at the end: the Nyquist bin. */
template <class Shape, class B, int STAGE>
struct Points {
    static constexpr Domain domain = Shape::mirrored < 0              ? COMPLEX
                                     : STAGE % 2 == Shape::inverse[0] ? SAMPLES
                                                                      : HALF_SPECTRUM;
    static constexpr int packed = domain == SAMPLES ? 2 : 1, extra = domain == HALF_SPECTRUM;
    static constexpr int count = packed * B::radix + extra;
    static constexpr int per_line = packed * Shape::length + extra;

    static DEVICE int step(int n)
    {
        return n / packed * packed * B::template along<B::axis> + n % packed;
    }

    /* Sets the transform's loops to the nth point of the butterfly with this number. */
    template <int AXIS = 0, class Index, int RANK>
    static DEVICE void place(unsigned number, int n, Index (&i)[RANK])
    {
        constexpr int loop = Shape::loops[AXIS];
        i[loop] = int(packed * B::template part<AXIS>(number)) + (AXIS == B::axis ? step(n) : 0);
        if constexpr (AXIS + 1 < Shape::axes)
            place<AXIS + 1>(number, n, i);
    }
};

template <class Values, class K, class Result>
__device__ __noinline__ Values outlined(const K &k, const Point<K> point, Result z)
{
    Values values;
    k.slow(point.i, 0, z, values);
    return values;
}

/* Has no branch between the points, so that their loads and arithmetic overlap. */
template <class K, class Result, class Values, int WIDTH>
DEVICE void compute(const K &k, const Point<K> (&points)[WIDTH], const int (&steps)[WIDTH],
                    const Result *z, Values (&values)[WIDTH])
{
    c32_flag needs_slow = Values::OUTLINED;
    if constexpr (!Values::OUTLINED) {
#pragma unroll
        for (int n = 0; n < WIDTH; n++)
            k.fast(points[n].i, steps[n], z[n], values[n], needs_slow);
    }
    if constexpr (Values::OUTLINED || Values::HAS_SLOW_PATH) {
        if (needs_slow) {
#pragma unroll
            for (int n = 0; n < WIDTH; n++)
                values[n] = outlined<Values>(k, points[n], z[n]);
        }
    }
}

__device__ constexpr int divisor_within(int n, int limit)
{
    return n % limit == 0 ? limit : divisor_within(n, limit - 1);
}

/* x holds the points of P from FIRST on. Takes up to MAX_WIDTH at a time, since their Values all
 * need registers at once. With HAS_NEXT_TRANSFORM, replaces x by that transform's input. Unless
 * `live`, nothing is stored or added. `sums(n)` is the accumulator for point n. */
template <class Values, class P, int FIRST, int MAX_WIDTH, bool HAS_NEXT_TRANSFORM, class K,
          class T, int COUNT, class... Sums>
DEVICE void run_stage(const K &k, Point<K> line, unsigned number, bool live, T (&x)[COUNT],
                      typename K::Reports &reports, Sums... sums)
{
    constexpr int PACKED = P::packed;
    constexpr int WIDTH = PACKED * divisor_within(COUNT / PACKED, MAX_WIDTH / PACKED);
#pragma unroll
    for (int first = 0; first < COUNT; first += WIDTH) {
        Point<K> points[WIDTH];
        int steps[WIDTH];
        Values values[WIDTH];
#pragma unroll
        for (int n = 0; n < WIDTH; n++) {
            steps[n] = P::step(FIRST + first + n);
            points[n] = line;
            P::place(number, FIRST + first + n, points[n].i);
        }
        compute(k, points, steps, x + first, values);
        if (live) {
#pragma unroll
            for (int n = 0; n < WIDTH; n++)
                k.put(points[n].i, steps[n], values[n], sums(FIRST + first + n)...);
            k.observe(values, reports);
        }
        if constexpr (HAS_NEXT_TRANSFORM) {
#pragma unroll
            for (int n = 0; n < WIDTH; n++)
                x[first + n] = values[n].transform_input;
        }
    }
}

} // namespace fft
