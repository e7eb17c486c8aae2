/* What one thread has seen of the values that it narrows. See REPORT_WORDS in the planner. */
#pragma once

#include "kernels/loops/index.cuh"

/* The larger magnitude, or NaN. */
DEVICE float larger_size(float a, float b)
{
#if __CUDA_ARCH__ >= 800
    float larger;
    asm("max.NaN.f32 %0, %1, %2;" : "=f"(larger) : "f"(fabsf(a)), "f"(fabsf(b)));
    return larger;
#else
    return __int_as_float(max(__float_as_int(a) & 0x7fffffff, __float_as_int(b) & 0x7fffffff));
#endif
}

DEVICE double larger_size(double a, double b)
{
    return fabs(a) > fabs(b) || a != a ? fabs(a) : fabs(b);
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

/* The least normal number of a format, and the least that rounds to infinity. */
struct HalfRange {
    static constexpr double NORMAL = 0x1p-14, OVERFLOW = 0x1.ffep15;
};
struct BrainRange {
    static constexpr double NORMAL = 0x1p-126, OVERFLOW = 0x1.ffp127;
};
struct FloatRange {
    static constexpr double NORMAL = 0x1p-126, OVERFLOW = 0x1.ffffffp127;
};

template <class Value, class Range>
struct Report {
    using Real = decltype(size_of(Value()));
    Real peak = 0;
    unsigned overflows = 0;
    int settled = 0; /* another thread has reported a normal value */

    /* Optional. At a thread's start the load is hidden among its others; in `flush` it is not. */
    DEVICE void peek(const c32_int *words) { settled = *reinterpret_cast<const int *>(words + 1); }

    DEVICE void count(Real size) { overflows += size >= Real(Range::OVERFLOW) && !isinf(size); }

    /* Has no branch. */
    DEVICE void note(Value value)
    {
        peak = larger_size(peak, size_of(value));
        count(size_of(value));
    }

    /* Cheaper, for several values. Lanes past `live` may hold anything. */
    template <class Values, int WIDTH>
    DEVICE void note(const Values (&values)[WIDTH], Value Values::*member, int live)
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
                note(values[lane].*member);
    }

    DEVICE void flush(c32_int *words) const
    {
        if (overflows)
            atomicAdd(reinterpret_cast<c32_uint *>(words), c32_uint(overflows));
        /* Looking first is served by the L1 cache. A store from every warp would queue up at one
         * address, and take longer than the kernel. */
        c32_int *flag = words + (peak < Real(Range::NORMAL) ? 2 : 1);
        if (!settled && peak != 0 && !*flag)
            *flag = 1;
    }
};
