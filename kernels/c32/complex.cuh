/* c32::complex<T> for your own kernels: c32's functions, for nvcc and NVRTC, host and device.
 *
 * T is c32::half, c32::bfloat16, float or double. The 16-bit types are storage: each operation
 * computes in float and rounds its result once. docs/guide/kernels.md lists what there is. */
#pragma once

#include "kernels/c32/complex/type.cuh"

#include "kernels/c32/complex/functions.cuh"
#include "kernels/c32/complex/operators.cuh"

#ifndef __CUDACC_RTC__
#include <complex>
#include <istream>
#include <ostream>

namespace c32
{

/* The text is that of std::complex: (re,im), or (re) or re when read. */
template <class T, class Char, class Traits>
std::basic_ostream<Char, Traits> &operator<<(std::basic_ostream<Char, Traits> &out, complex<T> z)
{
    return out << std::complex<detail::computed<T>>(z);
}

template <class T, class Char, class Traits>
std::basic_istream<Char, Traits> &operator>>(std::basic_istream<Char, Traits> &in, complex<T> &z)
{
    std::complex<double> read;
    if (in >> read)
        z = read;
    return in;
}

} // namespace c32
#endif

#undef C32_BRIDGE
#undef C32_ANYWHERE
