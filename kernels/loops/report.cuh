/* Detects overflow and underflow in values that are stored in a narrower format. Each thread
 * gathers a Report in registers, and flushes it once to the run's report words (see REPORT_WORDS in
 * the planner). */
#pragma once

#include "kernels/half_range.h"
#include "kernels/loops/index.cuh"

/* The larger magnitude. NaN is the result only if both are NaN. */
DEVICE float larger_size(float a, float b)
{
    return fmaxf(fabsf(a), fabsf(b));
}
DEVICE double larger_size(double a, double b)
{
    return fmax(fabs(a), fabs(b));
}

DEVICE float size_of(float x)
{
    return fabsf(x);
}
DEVICE double size_of(double x)
{
    return fabs(x);
}
DEVICE float size_of(c32_cfloat x)
{
    return larger_size(x.re, x.im);
}
DEVICE double size_of(c32_cdouble x)
{
    return larger_size(x.re, x.im);
}

/* Turns an infinity into NaN, which larger_size and comparisons ignore, in one instruction. */
DEVICE float without_infinity(float x)
{
    return fmaf(x, 0.0f, x);
}
DEVICE double without_infinity(double x)
{
    return fma(x, 0.0, x);
}
template <class Complex>
DEVICE Complex without_infinity(Complex x)
{
    return {without_infinity(x.re), without_infinity(x.im)};
}

/* A format's least normal number, its least peak that keeps full precision, and the least number
 * that rounds to infinity. */
struct HalfRange {
    static constexpr double NORMAL = C32_HALF_NORMAL, LEAST_PEAK = C32_HALF_LEAST_PEAK,
                            OVERFLOW = C32_HALF_OVERFLOW;
};
struct BfloatRange {
    static constexpr double NORMAL = 0x1p-126, LEAST_PEAK = NORMAL, OVERFLOW = 0x1.ffp127;
};
struct FloatRange {
    static constexpr double NORMAL = 0x1p-126, LEAST_PEAK = NORMAL, OVERFLOW = 0x1.ffffffp127;
};

template <class Value, class Range>
struct Report {
    using Real = decltype(size_of(Value()));
    Real peak = 0; /* of the finite parts */
    unsigned overflows = 0;
    int settled = 0; /* another thread has reported REPORT_LARGE_ENOUGH */

    /* Optional. Loads the flag at a thread's start, where other loads hide its latency, so that
     * `flush` need not wait for it. */
    DEVICE void prefetch(const c32_int *words)
    {
        settled = *reinterpret_cast<const int *>(words + 1);
    }

    /* Records one value, without a branch. */
    DEVICE void observe(Value value)
    {
        Real size = size_of(without_infinity(value));
        peak = larger_size(peak, size);
        overflows += size >= Real(Range::OVERFLOW);
    }

    /* Records several values more cheaply. Lanes past `live` may hold anything. */
    template <class Values, int WIDTH>
    DEVICE void observe(const Values (&values)[WIDTH], Value Values::*member, int live)
    {
        Real largest = size_of(values[0].*member);
#pragma unroll
        for (int lane = 1; lane < WIDTH; lane++)
            largest = larger_size(largest, size_of(values[lane].*member));
        if (live == WIDTH && largest < Real(Range::OVERFLOW)) {
            peak = larger_size(peak, largest);
            return;
        }
#pragma unroll
        for (int lane = 0; lane < WIDTH; lane++)
            if (lane < live)
                observe(values[lane].*member);
    }

    DEVICE void flush(c32_int *words) const
    {
        if (overflows)
            atomicAdd(reinterpret_cast<c32_uint *>(words), c32_uint(overflows));
        /* Read the flag before setting it: the read hits the L1 cache, whereas a store from every
         * warp would serialize on one address, and take longer than the kernel. */
        c32_int *flag = words + 1 + (peak < Real(Range::LEAST_PEAK)) + (peak < Real(Range::NORMAL));
        if (!settled && peak != 0 && !*flag)
            *flag = 1;
    }
};
