/* Roots of unity that are known when a kernel is compiled. */
#pragma once

#include "kernels/loops/index.cuh"

namespace fft
{

/* exp(-2 pi i n / N) for each n. */
template <int N>
struct Roots {
    double re[N], im[N];

    __device__ constexpr Roots() : re(), im()
    {
        for (int n = 0; n < N; n++) {
            /* The series runs from the nearest axis, where it converges to the last bit. */
            int quarters = (8 * n + N) / (2 * N);
            double x = -1.5707963267948966 * (4 * n - quarters * N) / N, c = 1, s = 1;
            for (int k = 20; k > 0; k -= 2) {
                c = 1 - c * x * x / (k * (k - 1));
                s = 1 - s * x * x / (k * (k + 1));
            }
            s *= x;
            const double cycle[] = {c, s, -c, -s};
            re[n] = cycle[quarters % 4];
            im[n] = cycle[(quarters + 1) % 4];
        }
    }
};

template <class C>
DEVICE C multiply(C a, C b)
{
    return {fma(a.re, b.re, -a.im * b.im), fma(a.re, b.im, a.im * b.re)};
}

/* z exp(-2 pi i n / N), where n is a constant once loops are unrolled. Quarter turns are free, so
 * roots that differ by them share one product. */
template <int N, class C>
DEVICE C rotate(C z, int n)
{
    using Real = decltype(z.re);
    constexpr Roots<N> roots;
    constexpr int period = N % 4 == 0 ? N / 4 : N % 2 == 0 ? N / 2 : N;
    int rest = n % period, quarters = (n - rest) * 4 / N;
    if (rest)
        z = multiply(z, C{Real(roots.re[rest]), Real(roots.im[rest])});
    if (quarters & 1)
        z = {z.im, -z.re};
    if (quarters & 2)
        z = {-z.re, -z.im};
    return z;
}

} // namespace fft
