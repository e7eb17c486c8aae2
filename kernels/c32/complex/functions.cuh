/* The functions. Include <c32/complex.cuh> rather than this.
 *
 * A real result is float for the 16-bit types, in which the norm of 256 would overflow. */
#pragma once

#include "kernels/c32/complex/type.cuh"

namespace c32
{

#define C32_FUNCTION(name, op)                                                                     \
    namespace detail                                                                               \
    {                                                                                              \
    C32_BRIDGE(op##_c)                                                                             \
    }                                                                                              \
    template <class T>                                                                             \
    C32_ANYWHERE auto(name)(complex<T> z)                                                          \
    {                                                                                              \
        return detail::op##_c<T>(z);                                                               \
    }

C32_FUNCTION(abs, abs)
C32_FUNCTION(arg, angle)
C32_FUNCTION(norm, abs2)
C32_FUNCTION(proj, proj)
C32_FUNCTION(sign, sign)
C32_FUNCTION(square, square)
C32_FUNCTION(reciprocal, reciprocal)
C32_FUNCTION(sqrt, sqrt)
C32_FUNCTION(rsqrt, rsqrt)
C32_FUNCTION(exp, exp)
C32_FUNCTION(expm1, expm1)
C32_FUNCTION(log, log)
C32_FUNCTION(log2, log2)
C32_FUNCTION(log10, log10)
C32_FUNCTION(log1p, log1p)
C32_FUNCTION(sin, sin)
C32_FUNCTION(cos, cos)
C32_FUNCTION(tan, tan)
C32_FUNCTION(sinh, sinh)
C32_FUNCTION(cosh, cosh)
C32_FUNCTION(tanh, tanh)
C32_FUNCTION(asin, arcsin)
C32_FUNCTION(acos, arccos)
C32_FUNCTION(atan, arctan)
C32_FUNCTION(asinh, arcsinh)
C32_FUNCTION(acosh, arccosh)
C32_FUNCTION(atanh, arctanh)
C32_FUNCTION(isnan, isnan)
C32_FUNCTION(isinf, isinf)
C32_FUNCTION(isfinite, isfinite)
#undef C32_FUNCTION

namespace detail
{
C32_BRIDGE(polar_rr)
C32_BRIDGE(power_cc)
C32_BRIDGE(power_cr)
C32_BRIDGE(isclose_ccrrb)
C32_BRIDGE(nan_to_num_crrr)
} // namespace detail

template <class T>
C32_ANYWHERE constexpr T real(complex<T> z)
{
    return z.real();
}

template <class T>
C32_ANYWHERE constexpr T imag(complex<T> z)
{
    return z.imag();
}

template <class T>
C32_ANYWHERE constexpr complex<T> conj(complex<T> z)
{
    return {z.real(), -detail::number(z.imag())};
}

template <class T, class Real = T, class = typename detail::part<T>::pair,
          detail::if_real<Real> = 0>
C32_ANYWHERE complex<T> polar(T size, Real angle = Real())
{
    return detail::polar_rr<T>(size, angle);
}

template <class T, class U>
C32_ANYWHERE auto pow(complex<T> x, complex<U> y)
{
    return detail::power_cc<detail::common<T, U>>(x, y);
}

template <class T, class Real, detail::if_real<Real> = 0>
C32_ANYWHERE complex<T> pow(complex<T> x, Real y)
{
    return detail::power_cr<T>(x, y);
}

template <class T, class Real, detail::if_real<Real> = 0>
C32_ANYWHERE complex<T> pow(Real x, complex<T> y)
{
    return detail::power_cc<T>(complex<detail::computed<T>>(x), y);
}

/* Whether abs(a - b) <= atol + rtol * abs(b). */
template <class T, class U>
C32_ANYWHERE bool isclose(complex<T> a, complex<U> b, double rtol = 1e-5, double atol = 1e-8,
                          bool equal_nan = false)
{
    return detail::isclose_ccrrb<detail::common<T, U>>(a, b, rtol, atol, equal_nan);
}

/* z with finite parts: by default 0 for NaN, and T's largest number for infinity. */
template <class T>
C32_ANYWHERE complex<T> nan_to_num(complex<T> z, double nan = 0,
                                   double posinf = detail::part<T>::largest,
                                   double neginf = -detail::part<T>::largest)
{
    return detail::nan_to_num_crrr<T>(z, nan, posinf, neginf);
}

} // namespace c32
