/* Roots of unity that are known when a kernel is compiled. */
#pragma once

#include "kernels/loops/index.cuh"

namespace fft
{

/* exp(-2 pi i n / count). */
__device__ constexpr c32_cdouble root_of_unity(int n, int count)
{
    /* The series runs from the nearest axis, where it converges to the last bit. */
    int quarters = (8 * n + count) / (2 * count);
    double x = -1.5707963267948966 * (4 * n - quarters * count) / count, c = 1, s = 1;
    for (int k = 20; k > 0; k -= 2) {
        c = 1 - c * x * x / (k * (k - 1));
        s = 1 - s * x * x / (k * (k + 1));
    }
    s *= x;
    const double cycle[] = {c, s, -c, -s};
    return {cycle[quarters % 4], cycle[(quarters + 1) % 4]};
}

template <int COUNT>
struct Roots {
    c32_cdouble at[COUNT];

    __device__ constexpr Roots() : at()
    {
        for (int n = 0; n < COUNT; n++)
            at[n] = root_of_unity(n, COUNT);
    }
};

/* One of them, rounded to C. */
template <int N, int COUNT, class C>
DEVICE C root()
{
    using Real = decltype(C::re);
    constexpr c32_cdouble exact = root_of_unity(N, COUNT);
    return {Real(exact.re), Real(exact.im)};
}

template <class C>
DEVICE C multiply(C a, C b)
{
    return {fma(a.re, b.re, -a.im * b.im), fma(a.re, b.im, a.im * b.re)};
}

/* z root<N, COUNT>(). Quarter turns are free, so roots that differ by them share one product. */
template <int N, int COUNT, class C>
DEVICE C rotate(C z)
{
    constexpr int period = COUNT % 4 == 0 ? COUNT / 4 : COUNT % 2 == 0 ? COUNT / 2 : COUNT;
    constexpr int rest = N % period, quarters = (N - rest) * 4 / COUNT;
    if constexpr (rest != 0)
        z = multiply(z, root<rest, COUNT, C>());
    if constexpr (quarters % 2 == 1)
        z = {z.im, -z.re};
    if constexpr (quarters / 2 % 2 == 1)
        z = {-z.re, -z.im};
    return z;
}

} // namespace fft
