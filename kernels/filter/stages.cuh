/* What both filter kernels share: their samples come from stage 0 of the generated K, and their
 * outputs go to stage 1 (see kernels/fft/stage.cuh). A line is one combination of the loops other
 * than the filter's. K also has:
 *
 *     samples, extent[Shape::loop]   how many go into a line, and how many come out
 *     taps, Shape::taps              the taps, and their count
 *     Shape::Sample, Tap, Result     their types. Each may be real or complex. */
#pragma once

#include "kernels/fft/stage.cuh"
#include "kernels/filter/terms.cuh"
#include "kernels/loops/accumulators.cuh"
#include "kernels/loops/lanes.cuh"

extern __shared__ c32_cdouble fft_shared[];

namespace filter
{

template <class K>
DEVICE Point<K> line_at(const K &k, typename K::index number)
{
    Point<K> line = {};
    unravel<~(1u << K::Shape::loop)>(number, k.extent, line.i);
    return line;
}

/* Runs a stage at WIDTH positions of a line, STRIDE apart. With CLAMPED they are clamped to [0,
 * count). Without it they differ by constants, which the compiler folds into the addresses. */
template <int STRIDE, bool CLAMPED, class K, class Values, int WIDTH>
struct Positions {
    Point<K> points[WIDTH];
    int steps[WIDTH];
    Values values[WIDTH];

    DEVICE Positions(const K &k, const Point<K> &line, typename K::index first,
                     typename K::index count, const typename K::Shape::Result *filtered)
    {
#pragma unroll
        for (int n = 0; n < WIDTH; n++) {
            steps[n] = CLAMPED ? 0 : n * STRIDE;
            points[n] = line;
            points[n].i[K::Shape::loop] =
                CLAMPED ? clamp(first + n * STRIDE, count) : first + n * STRIDE;
        }
        fft::compute(k, points, steps, filtered, values);
    }
};

/* x[n] is sample first + n * STRIDE of the line, or zero if there is none. */
template <int STRIDE, class K, int WIDTH>
DEVICE void read_samples(const K &k, const Point<K> &line, typename K::index first,
                         typename K::Shape::Sample (&x)[WIDTH])
{
    using Values = typename K::Values0;
    typename K::Shape::Result unused[WIDTH] = {};
    if (WIDTH > 1 && first >= 0 && first + (WIDTH - 1) * STRIDE < k.samples) {
        Positions<STRIDE, false, K, Values, WIDTH> positions(k, line, first, k.samples, unused);
#pragma unroll
        for (int n = 0; n < WIDTH; n++)
            x[n] = positions.values[n].transform_input;
    } else {
        Positions<STRIDE, true, K, Values, WIDTH> positions(k, line, first, k.samples, unused);
#pragma unroll
        for (int n = 0; n < WIDTH; n++)
            x[n] = inside(first + n * STRIDE, k.samples) ? positions.values[n].transform_input
                                                         : typename K::Shape::Sample();
    }
}

/* y[n] is output first + n * STRIDE of the line, unless that is at `end` or beyond. */
template <int STRIDE, int COUNT, class K>
DEVICE void write_outputs(const K &k, const Point<K> &line, typename K::index first,
                          typename K::index end, const typename K::Shape::Result *y,
                          typename K::Reports &reports)
{
    using Values = typename K::Values1;
    constexpr int MAX_WIDTH = 8,
                  WIDTH = COUNT < MAX_WIDTH ? COUNT : MAX_WIDTH; /* each takes registers */
    if (first + (WIDTH - 1) * STRIDE < end) {
        Positions<STRIDE, false, K, Values, WIDTH> positions(k, line, first, end, y);
#pragma unroll
        for (int n = 0; n < WIDTH; n++)
            k.put(positions.points[n].i, positions.steps[n], positions.values[n]);
        k.observe(positions.values, reports);
    } else if (WIDTH > 1 && first < end) {
        Positions<STRIDE, true, K, Values, WIDTH> positions(k, line, first, end, y);
#pragma unroll
        for (int n = 0; n < WIDTH; n++) {
            if (first + n * STRIDE < end)
                k.put(positions.points[n].i, 0, positions.values[n]);
            else
                positions.values[n] = {};
        }
        k.observe(positions.values, reports);
    }
    if constexpr (COUNT > WIDTH)
        write_outputs<STRIDE, COUNT - WIDTH>(k, line, first + WIDTH * STRIDE, end, y + WIDTH,
                                             reports);
}

} // namespace filter
