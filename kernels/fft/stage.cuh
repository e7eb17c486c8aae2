/* Runs one of a kernel's element-wise stages on the values of a butterfly. For stage N the
 * generated K has:
 *
 *     ValuesN                     what it stores or reduces, and the next `transform_input`
 *     ValuesN::LOADS              how many loads one point takes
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

namespace fft
{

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

/* Takes up to MAX_WIDTH points at a time, since their Values all need registers at once. With
 * HAS_NEXT_TRANSFORM, replaces x by that transform's input. Unless `live`, nothing is stored or
 * added. `sums(n)` is the accumulator for value n. */
template <class Values, int MAX_WIDTH, bool HAS_NEXT_TRANSFORM, class K, class B, class... Sums>
DEVICE void run_stage(const K &k, Point<K> line, const B &b, bool live,
                      typename K::Shape::Complex (&x)[B::radix], typename K::Reports &reports,
                      Sums... sums)
{
    constexpr int WIDTH = divisor_within(B::radix, MAX_WIDTH);
#pragma unroll
    for (int first = 0; first < B::radix; first += WIDTH) {
        Point<K> points[WIDTH];
        int steps[WIDTH];
        Values values[WIDTH];
#pragma unroll
        for (int n = 0; n < WIDTH; n++) {
            steps[n] = (first + n) * B::per_line;
            points[n] = line;
            points[n].i[K::Shape::loop] = b.position(first + n);
        }
        compute(k, points, steps, x + first, values);
        if (live) {
#pragma unroll
            for (int n = 0; n < WIDTH; n++)
                k.put(points[n].i, steps[n], values[n], sums(first + n)...);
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
