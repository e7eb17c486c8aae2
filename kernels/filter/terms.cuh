/* Arithmetic on the terms of a filter, whose taps and samples may each be real or complex. */
#pragma once

#include "kernels/loops/lanes.cuh"

namespace filter
{

/* sum += tap * x */
template <class Result, class Tap, class Sample>
DEVICE void multiply_add(Result &sum, Tap tap, Sample x)
{
    if constexpr (is_complex<Tap> && is_complex<Sample>)
        sum = {fma(tap.re, x.re, fma(-tap.im, x.im, sum.re)),
               fma(tap.re, x.im, fma(tap.im, x.re, sum.im))};
    else if constexpr (is_complex<Sample>)
        sum = {fma(tap, x.re, sum.re), fma(tap, x.im, sum.im)};
    else if constexpr (is_complex<Tap>)
        multiply_add(sum, x, tap);
    else
        sum = fma(tap, x, sum);
}

template <class T>
DEVICE bool is_zero(T x)
{
    if constexpr (is_complex<T>)
        return x.re == 0 && x.im == 0;
    else
        return x == 0;
}

template <class T>
DEVICE bool is_finite(T x)
{
    if constexpr (is_complex<T>)
        return isfinite(x.re) && isfinite(x.im);
    else
        return isfinite(x);
}

} // namespace filter
