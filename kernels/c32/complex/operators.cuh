/* Arithmetic and equality. Include <c32/complex.cuh> rather than this.
 *
 * Two complex operands give the wider type. A real or integer operand stays real, and never widens
 * the result. */
#pragma once

#include "kernels/c32/complex/type.cuh"

namespace c32
{
namespace detail
{

/* The compiler cannot run kernels/math, so constant expressions use the textbook formulas. */
template <class T>
C32_ANYWHERE constexpr complex<T> fold(char operation, complex<T> x, complex<T> y)
{
    computed<T> a = number(x.real()), b = number(x.imag());
    computed<T> c = number(y.real()), d = number(y.imag());
    if (operation == '*')
        return {a * c - b * d, a * d + b * c};
    if (operation == '/')
        return {(a * c + b * d) / (c * c + d * d), (b * c - a * d) / (c * c + d * d)};
    return operation == '+' ? complex<T>(a + c, b + d) : complex<T>(a - c, b - d);
}

} // namespace detail

#define C32_OPERATE(T, symbol, function)                                                           \
    {                                                                                              \
        return __builtin_is_constant_evaluated() ? detail::fold<T>(*#symbol, x, y)                 \
                                                 : detail::function<T>(x, y);                      \
    }

#define C32_OPERATOR(symbol, name)                                                                 \
    namespace detail                                                                               \
    {                                                                                              \
    C32_BRIDGE(name##_cc)                                                                          \
    C32_BRIDGE(name##_cr)                                                                          \
    C32_BRIDGE(name##_rc)                                                                          \
    }                                                                                              \
    template <class T, class U, class Common = detail::common<T, U>>                               \
    C32_ANYWHERE constexpr complex<Common> operator symbol(complex<T> x, complex<U> y)             \
        C32_OPERATE(Common, symbol,                                                                \
                    name##_cc) template <class T, class Real, detail::if_real<Real> = 0>           \
        C32_ANYWHERE constexpr complex<T> operator symbol(complex<T> x, Real y) C32_OPERATE(       \
            T, symbol, name##_cr) template <class T, class Real, detail::if_real<Real> = 0>        \
        C32_ANYWHERE constexpr complex<T> operator symbol(Real x, complex<T> y)                    \
            C32_OPERATE(T, symbol, name##_rc) template <class T, class Operand>                    \
            C32_ANYWHERE constexpr complex<T> &operator symbol##=(complex<T> &x, Operand y)        \
    {                                                                                              \
        return x = x symbol y;                                                                     \
    }

C32_OPERATOR(+, add)
C32_OPERATOR(-, subtract)
C32_OPERATOR(*, multiply)
C32_OPERATOR(/, divide)
#undef C32_OPERATOR
#undef C32_OPERATE

template <class T>
C32_ANYWHERE constexpr complex<T> operator+(complex<T> z)
{
    return z;
}

template <class T>
C32_ANYWHERE constexpr complex<T> operator-(complex<T> z)
{
    return {-detail::number(z.real()), -detail::number(z.imag())};
}

template <class T, class U>
C32_ANYWHERE constexpr bool operator==(complex<T> x, complex<U> y)
{
    using detail::number;
    return number(x.real()) == number(y.real()) && number(x.imag()) == number(y.imag());
}

template <class T, class Real, detail::if_real<Real> = 0>
C32_ANYWHERE constexpr bool operator==(complex<T> x, Real y)
{
    return x == complex<detail::computed<T>>(y);
}

template <class T, class Real, detail::if_real<Real> = 0>
C32_ANYWHERE constexpr bool operator==(Real x, complex<T> y)
{
    return y == x;
}

template <class T, class Operand>
C32_ANYWHERE constexpr bool operator!=(complex<T> x, Operand y)
{
    return !(x == y);
}

template <class T, class Real, detail::if_real<Real> = 0>
C32_ANYWHERE constexpr bool operator!=(Real x, complex<T> y)
{
    return !(y == x);
}

} // namespace c32
