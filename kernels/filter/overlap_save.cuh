/* A FIR filter by overlap-save, whose errors stay as local as those of direct sums.
 *
 * A thread block convolves one block of samples by two FFTs. Their rounding error is in proportion
 * to the block's 2-norm, so an output is trusted only if S, the sum of |h| |x| over its own window,
 * is at least `threshold` times that norm (see server/compiler/arrays/filter.c). There are three
 * steps, and ordinary signals need only the first.
 *
 * 1. A cheap lower bound on S, from the least |x| in each segment of 32 samples.
 * 2. S itself, by convolving |x| with |h|.
 * 3. Direct sums for the outputs that are still not trusted. */
#pragma once

#include "kernels/fft/pass.cuh"
#include "kernels/filter/stages.cuh"

namespace filter
{

constexpr int SEGMENT = 32; /* a warp holds one at a time */

/* The least of the warp's values, which are not negative, or a little less. */
DEVICE float least_in_warp(float x)
{
#if __CUDA_ARCH__ >= 800
    return __uint_as_float(__reduce_min_sync(~0u, __float_as_uint(x)));
#else
#pragma unroll
    for (int distance = SEGMENT / 2; distance; distance /= 2)
        x = fminf(x, __shfl_xor_sync(~0u, x, distance));
    return x;
#endif
}
DEVICE double least_in_warp(double x)
{
    return __hiloint2double(__float_as_int(least_in_warp(__int_as_float(__double2hiint(x)))), 0);
}

/* Within a few units in the last place, which a bound can afford. */
DEVICE float rough_sqrt(float x)
{
    asm("sqrt.approx.f32 %0, %0;" : "+f"(x));
    return x;
}
DEVICE double rough_sqrt(double x)
{
    return x > 0 ? x * rsqrt(x) : x;
}

template <class K>
struct OverlapSave {
    using index = typename K::index;
    using Shape = typename K::Shape;
    using Complex = typename Shape::Complex;
    using Real = decltype(Complex::re);
    using Sample = typename Shape::Sample;
    using Tap = typename Shape::Tap;
    using Result = typename Shape::Result;

    /* Value n of a thread is at position threadIdx.x + n * THREADS of the block. */
    static constexpr int HELD = Shape::radix[0], THREADS = Shape::threads;
    static constexpr int SEGMENTS = Shape::length / SEGMENT, WARPS = THREADS / SEGMENT;
    static constexpr int TAP_SEGMENTS = (Shape::taps - 1) / SEGMENT + 1;
    /* Added to the block's energy, to stand for squares that underflowed. */
    static constexpr Real MIN_ENERGY = sizeof(Real) == 4 ? 1e-33 : 1e-290;

    const K &k;
    Point<K> line;
    index first_output; /* the one at position Shape::overlap */

    DEVICE explicit OverlapSave(const K &k) : k(k)
    {
        index number = k.blocks->quotient(blockIdx.x);
        line = line_at(k, number);
        first_output =
            (index(blockIdx.x) - number * k.blocks->value) * (Shape::length - Shape::overlap);
    }

    static DEVICE Complex *shared() { return reinterpret_cast<Complex *>(fft_shared); }
    static DEVICE Real *of_segments()
    {
        return reinterpret_cast<Real *>(shared() + Shape::line_stride);
    }
    static DEVICE Real *of_warps() { return of_segments() + SEGMENTS; }

    DEVICE index first_sample() const { return k.origin + first_output; }
    DEVICE bool is_output(int position) const
    {
        return position >= Shape::overlap &&
               first_output + (position - Shape::overlap) < k.extent[Shape::loop].value;
    }

    DEVICE void load_block(Complex (&x)[HELD]) const
    {
        Sample samples[HELD];
        read_samples<THREADS>(k, line, first_sample() + int(threadIdx.x), samples);
#pragma unroll
        for (int n = 0; n < HELD; n++) {
            if constexpr (is_complex<Sample>)
                x[n] = samples[n];
            else
                x[n] = {samples[n], 0};
        }
    }

    static DEVICE Real power_of(Complex z)
    {
        return fma(z.re, z.re, z.im * z.im);
    }

    /* The value that S must exceed. NaN or infinite if a sample or a tap is. Valid only after the
     * first barrier. */
    DEVICE Real needed() const
    {
        Real energy = MIN_ENERGY;
#pragma unroll
        for (int warp = 0; warp < WARPS; warp++)
            energy += of_warps()[warp];
        return rough_sqrt(energy) * load(k.threshold);
    }

    /* Step 1. Tap segment j of the outputs in segment s meets the sample segments s - j and
     * s - j - 1. */
    DEVICE bool all_are_trusted(const Complex (&x)[HELD]) const
    {
        unsigned lane = threadIdx.x % SEGMENT, warp = threadIdx.x / SEGMENT;
        Real energy = 0, own = 0;
#pragma unroll
        for (int n = 0; n < HELD; n++) {
            energy += power_of(x[n]);
            Real least = least_in_warp(power_of(x[n]));
            own = lane == n ? least : own;
        }
        energy = sum_over_lanes<SEGMENT>(energy);
        if (lane < HELD)
            of_segments()[lane * WARPS + warp] = rough_sqrt(own);
        if (lane == 0)
            of_warps()[warp] = energy;
        __syncthreads();

        int segment = Shape::overlap / SEGMENT + threadIdx.x;
        bool trusted = true;
        if (segment < SEGMENTS && is_output(segment * SEGMENT)) {
            Real bound = 0, later = of_segments()[segment];
#pragma unroll 16
            for (int j = 0; j < TAP_SEGMENTS; j++) {
                Real earlier = of_segments()[max(segment - j - 1, 0)];
                bound = fma(load(k.tap_sums + j), fmin(earlier, later), bound);
                later = earlier;
            }
            trusted = bound > needed();
        }
        return !__syncthreads_or(!trusted);
    }

    /* The passes after the first, and back again, in place in shared memory. The inverse transform
     * is a forward one with the parts exchanged before and after. */
    template <int DIGIT = 1, bool BACK = false>
    DEVICE void inner_passes(const Complex *spectrum) const
    {
        using B = fft::Butterfly<Shape, DIGIT, 1>;
        constexpr bool deepest = DIGIT == Shape::passes - 1;
        unsigned thread = fft::opaque_thread_index<Shape>();
#pragma unroll
        for (int iteration = 0; iteration < B::iterations; iteration++) {
            B b(thread, iteration);
            Complex x[B::radix];
            b.read(shared(), x);
            b.template transform<BACK>(k.twiddles, x);
            if constexpr (deepest) {
#pragma unroll
                for (int n = 0; n < B::radix; n++) {
                    Complex product = fft::multiply(x[n], load(spectrum + b.position(n)));
                    x[n] = {product.im, product.re};
                }
                b.template transform<true>(k.twiddles, x);
            }
            b.write(shared(), x);
        }
        __syncthreads();
        if constexpr (!BACK && !deepest)
            inner_passes<DIGIT + 1, false>(spectrum);
        else if constexpr (DIGIT > 1)
            inner_passes<DIGIT - 1, true>(spectrum);
    }

    /* A circular convolution. It needs no barrier before the next one, since each thread ends by
     * reading the positions that it writes first. */
    DEVICE void convolve(Complex (&x)[HELD], const Complex *spectrum) const
    {
        using B = fft::Butterfly<Shape, 0, 1>;
        B opening(fft::opaque_thread_index<Shape>(), 0);
        opening.template transform<false>(k.twiddles, x);
        opening.write(shared(), x);
        __syncthreads();
        inner_passes(spectrum);
        B closing(fft::opaque_thread_index<Shape>(), 0);
        closing.read(shared(), x);
        closing.template transform<true>(k.twiddles, x);
#pragma unroll
        for (Complex &z : x)
            z = {z.im, z.re};
    }

    /* Step 2, given S. A bit for each of the thread's outputs that is not trusted. */
    DEVICE unsigned untrusted_outputs(const Complex (&sums)[HELD]) const
    {
        Real least = needed();
        unsigned bits = 0;
#pragma unroll
        for (int n = 0; n < HELD; n++)
            bits |= unsigned(is_output(threadIdx.x + n * THREADS) && !(sums[n].re > least)) << n;
        return bits;
    }

    /* For step 3: copies the samples to shared memory, and flags the segments that must be summed.
     * One of zeros need not be, unless a tap is not finite. */
    DEVICE void stage_samples() const
    {
        bool taps_are_finite = isfinite(load(k.threshold));
#pragma unroll 4
        for (int position = threadIdx.x; position < Shape::length; position += THREADS) {
            Sample x[1];
            read_samples<0>(k, line, first_sample() + position, x);
            reinterpret_cast<Sample *>(fft_shared)[position] = x[0];
            bool counts = __any_sync(~0u, !is_zero(x[0]) || !taps_are_finite);
            if (position % SEGMENT == 0)
                of_segments()[position / SEGMENT] = counts;
        }
        __syncthreads();
    }

    /* The part of a block that the windows of one segment of outputs need. */
    struct Window {
        const Tap *taps;
        int from, to;

        DEVICE void add_term(Result &sum, int position, int at) const
        {
            if (at >= from && at < to && inside(position - at, int(Shape::taps)))
                multiply_add(sum, load(taps + position - at),
                             reinterpret_cast<const Sample *>(fft_shared)[at]);
        }

        /* Each thread sums its own output, a segment at a time to keep rounding errors small. */
        DEVICE Result sum_alone(int position) const
        {
            Result total = {};
#pragma unroll 1
            for (int first = from - from % SEGMENT; first < to; first += SEGMENT) {
                Result sum = {};
#pragma unroll 8
                for (int at = first; at < first + SEGMENT; at++)
                    add_term(sum, position, at);
                total = Plus::of(total, sum);
            }
            return total;
        }

        /* The whole warp sums one output, and each thread gets it. */
        DEVICE Result sum_together(int position) const
        {
            Result sum = {};
#pragma unroll 4
            for (int at = from + threadIdx.x % SEGMENT; at < to; at += SEGMENT)
                add_term(sum, position, at);
            return sum_over_lanes<SEGMENT>(sum);
        }
    };

    /* Step 3, for a warp's segment of outputs. Gives y back where no sum is wanted. */
    static __device__ __noinline__ Result sum_directly(const K &k, index first_sample, int segment,
                                                       bool wanted, Result y)
    {
        int lane = threadIdx.x % SEGMENT, low = SEGMENTS, high = -1;
        for (int first = max(segment - TAP_SEGMENTS, 0); first <= segment; first += SEGMENT) {
            unsigned counted =
                __ballot_sync(~0u, first + lane <= segment && of_segments()[first + lane]);
            if (counted) {
                low = min(low, first + __ffs(counted) - 1);
                high = first + 31 - __clz(counted);
            }
        }
        Window window = {k.taps, int(max(index(low * SEGMENT), -first_sample)),
                         int(min(index((high + 1) * SEGMENT), k.samples - first_sample))};
        unsigned lanes = __ballot_sync(~0u, wanted);
        if (__popc(lanes) > 8) {
            Result sum = window.sum_alone(segment * SEGMENT + lane);
            return wanted ? sum : y;
        }
        for (; lanes; lanes &= lanes - 1) {
            Result sum = window.sum_together(segment * SEGMENT + __ffs(lanes) - 1);
            y = lane == __ffs(lanes) - 1 ? sum : y;
        }
        return y;
    }

    DEVICE void store(const Result (&y)[HELD]) const
    {
        /* From value WHOLE on, every thread's position is past the overlap, and so is an output. */
        constexpr int WHOLE = (Shape::overlap + THREADS - 1) / THREADS;
        index first = first_output + (int(threadIdx.x) + WHOLE * THREADS - Shape::overlap);
        index end = k.extent[Shape::loop].value;
        typename K::Reports reports = {};
        if constexpr (Shape::overlap % THREADS != 0) {
            if (threadIdx.x >= Shape::overlap % THREADS)
                write_outputs<0, 1>(k, line, first - THREADS, end, y + WHOLE - 1, reports);
        }
        if constexpr (WHOLE < HELD)
            write_outputs<THREADS, HELD - WHOLE>(k, line, first, end, y + WHOLE, reports);
        k.flush(reports);
    }

    DEVICE void run() const
    {
        Complex x[HELD];
        load_block(x);
        bool trusted = all_are_trusted(x);
        unsigned untrusted = 0;
        /* Step 2 is an extra first iteration, so that the transforms are compiled only once. */
#pragma unroll 1
        for (bool bounding = !trusted;; bounding = false) {
            if (bounding) {
#pragma unroll
                for (Complex &z : x)
                    z = {rough_sqrt(power_of(z))};
            }
            convolve(x, k.spectra + bounding * Shape::length);
            if (!bounding)
                break;
            untrusted = untrusted_outputs(x);
            load_block(x);
        }

        Result y[HELD];
#pragma unroll
        for (int n = 0; n < HELD; n++) {
            if constexpr (is_complex<Result>)
                y[n] = x[n];
            else
                y[n] = x[n].re;
        }
        if (!trusted && __syncthreads_or(untrusted)) {
            stage_samples();
#pragma unroll
            for (int n = Shape::overlap / THREADS; n < HELD; n++)
                if (__any_sync(~0u, untrusted >> n & 1))
                    y[n] = sum_directly(k, first_sample(), n * WARPS + threadIdx.x / SEGMENT,
                                        untrusted >> n & 1, y[n]);
        }
        store(y);
    }
};

template <class K>
DEVICE void overlap_save(const K &k)
{
    pdl_launch_dependents();
    OverlapSave<K>(k).run();
}

} // namespace filter
