/* The arithmetic that factorisations need, for real and complex values alike. */
#pragma once

#include "kernels/linalg/element.cuh"
#include "kernels/math/division.h"

namespace linalg
{

template <class T>
using RealOf = decltype(real_part(T()));

C32_INLINE float divide(float x, float y)
{
    return x / y;
}
C32_INLINE double divide(double x, double y)
{
    return x / y;
}
C32_INLINE c32_cfloat divide(c32_cfloat x, c32_cfloat y)
{
    return c32_divide_cc_f(x, y);
}
C32_INLINE c32_cdouble divide(c32_cdouble x, c32_cdouble y)
{
    return c32_divide_cc_d(x, y);
}

/* A real T drops `im`. Not T{re}: in a conditional expression, CUDA 13.0 leaves the imaginary part
 * of that undefined. */
template <class T>
C32_INLINE T from_parts(RealOf<T> re, RealOf<T> im = 0)
{
    if constexpr (is_complex<T>)
        return {re, im};
    else
        return re;
}

template <class T, class Real>
C32_INLINE T scale(T x, Real by)
{
    if constexpr (is_complex<T>)
        return {x.re * by, x.im * by};
    else
        return x * by;
}

template <class T>
C32_INLINE auto imaginary_part(T x)
{
    if constexpr (is_complex<T>)
        return x.im;
    else
        return T(0);
}

/* To another precision, or from complex to real by dropping the imaginary part. */
template <class To, class From>
C32_INLINE To convert(From x)
{
    return from_parts<To>(real_part(x), imaginary_part(x));
}

/* What LAPACK compares pivots by. */
template <class T>
C32_INLINE auto norm1(T x)
{
    if constexpr (is_complex<T>)
        return fabs(x.re) + fabs(x.im);
    else
        return fabs(x);
}

template <class T>
C32_INLINE T times(T x, T y)
{
    if constexpr (is_complex<T>)
        return {fma(-x.im, y.im, x.re * y.re), fma(x.im, y.re, x.re * y.im)};
    else
        return x * y;
}

/* sum - x y */
template <class T>
C32_INLINE T subtract_product(T sum, T x, T y)
{
    return add_product(sum, scale(x, -1), y);
}

/* sum + the real part of conj(x) y */
template <class T>
C32_INLINE RealOf<T> add_real_product(RealOf<T> sum, T x, T y)
{
    if constexpr (is_complex<T>)
        return sum + fma(x.re, y.re, x.im * y.im);
    else
        return fma(x, y, sum);
}

} // namespace linalg
