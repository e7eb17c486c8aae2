/* The type itself, and its conversions. Include <c32/complex.cuh> rather than this. */
#pragma once

#include <cuda_bf16.h>
#include <cuda_fp16.h>

#define C32_ANYWHERE __host__ __device__ inline

namespace c32
{

using half = __half;
using bfloat16 = __nv_bfloat16;

template <class T>
class complex;

namespace detail
{

/* Included inside the namespace, so that its names clash neither with yours nor with c32.h. */
#include "kernels/math/all.h"

/* NVRTC has no <type_traits>. */
template <bool>
struct only_if {
};
template <>
struct only_if<true> {
    using type = int;
};
template <bool condition>
using when = typename only_if<condition>::type;

template <bool, class Yes, class No>
struct choose {
    using type = Yes;
};
template <class Yes, class No>
struct choose<false, Yes, No> {
    using type = No;
};

template <class T, class U>
constexpr bool same = false;
template <class T>
constexpr bool same<T, T> = true;

/* Whether every T is a U. Neither 16-bit type holds the other. */
template <class T, class U>
constexpr bool widens = same<T, U> || sizeof(T) < sizeof(U);

/* A real operand as a number that C++ has arithmetic for. */
template <class Real, class = decltype(static_cast<double>(Real()))>
C32_ANYWHERE constexpr Real number(Real x)
{
    return x;
}

C32_ANYWHERE float number(half x)
{
    return __half2float(x);
}

C32_ANYWHERE float number(bfloat16 x)
{
    return __bfloat162float(x);
}

template <class Real>
using if_real = decltype(number(Real()), 0);

/* std::complex, cuda::std::complex, thrust::complex and their like, without including any. */
template <class Other>
using if_foreign = decltype(Other().imag(), typename Other::value_type(), 0);

template <class T>
using computed = decltype(number(T()));

/* `round` takes any number to a T, rounding once. `pair` is CUDA's own type for two of them. */
template <class T>
struct part;

#define C32_PART(T, Pair, most, qualifier, from_float, from_double)                                \
    template <>                                                                                    \
    struct part<T> {                                                                               \
        using pair = Pair;                                                                         \
        static constexpr double largest = most;                                                    \
        template <class Number>                                                                    \
        static C32_ANYWHERE qualifier T round(Number x)                                            \
        {                                                                                          \
            return same<Number, float> ? from_float(x) : from_double(x);                           \
        }                                                                                          \
    };
C32_PART(half, __half2, 0x1.ffcp15, , __float2half, __double2half)
C32_PART(bfloat16, __nv_bfloat162, 0x1.fep127, , __float2bfloat16, __double2bfloat16)
C32_PART(float, float2, 0x1.fffffep127, constexpr, float, float)
C32_PART(double, double2, 0x1.fffffffffffffp1023, constexpr, double, double)
#undef C32_PART

/* What two complex operands of these parts give. */
template <class T, class U>
using common =
    typename choose<widens<T, U>, U, typename choose<widens<U, T>, T, float>::type>::type;

} // namespace detail

template <class T>
class alignas(2 * sizeof(T)) complex
{
    using part = detail::part<T>;
    using pair = typename part::pair;

  public:
    using value_type = T;

    complex() = default;

    template <class Re, class Im = T, detail::if_real<Re> = 0, detail::if_real<Im> = 0>
    C32_ANYWHERE constexpr complex(Re re, Im im = Im())
        : re_(part::round(detail::number(re))), im_(part::round(detail::number(im)))
    {
    }

    template <class U, detail::when<detail::widens<U, T>> = 0>
    C32_ANYWHERE constexpr complex(complex<U> z) : complex(z.real(), z.imag())
    {
    }

    template <class U, detail::when<!detail::widens<U, T>> = 0>
    C32_ANYWHERE explicit constexpr complex(complex<U> z) : complex(z.real(), z.imag())
    {
    }

    /* cuComplex is float2, and cuDoubleComplex is double2. */
    C32_ANYWHERE explicit constexpr complex(pair z) : re_(z.x), im_(z.y) {}

    C32_ANYWHERE explicit constexpr operator pair() const { return pair{re_, im_}; }

    /* std::complex is host-only. This stops nvcc from warning about that in these templates. */
#pragma nv_exec_check_disable
    template <template <class> class Other, class U, detail::if_foreign<Other<U>> = 0,
              detail::when<!detail::same<Other<U>, complex<U>>> = 0>
    C32_ANYWHERE explicit constexpr complex(const Other<U> &z) : complex(z.real(), z.imag())
    {
    }

#pragma nv_exec_check_disable
    template <template <class> class Other, class U, detail::if_foreign<Other<U>> = 0,
              detail::when<!detail::same<Other<U>, complex<U>>> = 0>
    C32_ANYWHERE explicit constexpr operator Other<U>() const
    {
        return Other<U>(complex<U>(*this).real(), complex<U>(*this).imag());
    }

    /* Any complex type may be assigned, a wider one too, as with std::complex. */
    template <class Other, detail::if_foreign<Other> = 0>
    C32_ANYWHERE constexpr complex &operator=(const Other &z)
    {
        return *this = complex(z);
    }

    C32_ANYWHERE explicit constexpr operator bool() const
    {
        return detail::number(re_) != 0 || detail::number(im_) != 0;
    }

    C32_ANYWHERE constexpr T real() const
    {
        return re_;
    }
    C32_ANYWHERE constexpr T imag() const
    {
        return im_;
    }
    C32_ANYWHERE constexpr void real(T re)
    {
        re_ = re;
    }
    C32_ANYWHERE constexpr void imag(T im)
    {
        im_ = im;
    }

  private:
    T re_ = T(), im_ = T();
};

template <class T>
complex(T, T) -> complex<T>;

inline namespace literals
{

#define C32_LITERAL(suffix, T, qualifier)                                                          \
    C32_ANYWHERE qualifier complex<T> operator""##suffix(long double im)                           \
    {                                                                                              \
        return complex<T>(0, double(im));                                                          \
    }                                                                                              \
    C32_ANYWHERE qualifier complex<T> operator""##suffix(unsigned long long im)                    \
    {                                                                                              \
        return complex<T>(0, im);                                                                  \
    }
C32_LITERAL(_ih, half, )
C32_LITERAL(_ib, bfloat16, )
C32_LITERAL(_if, float, constexpr)
C32_LITERAL(_id, double, constexpr)
#undef C32_LITERAL

} // namespace literals

namespace detail
{

/* Converts operands for the functions of kernels/math, and their result to parts of type T. */
template <class T>
struct bridge {
    using real = computed<T>;
    using raw = typename choose<same<T, double>, c32_cdouble, c32_cfloat>::type;

    template <class U>
    static C32_ANYWHERE raw in(complex<U> z)
    {
        return {real(number(z.real())), real(number(z.imag()))};
    }

    template <class Real, if_real<Real> = 0>
    static C32_ANYWHERE constexpr real in(Real x)
    {
        return real(number(x));
    }

    static C32_ANYWHERE complex<T> out(raw z) { return complex<T>(z.re, z.im); }
    static C32_ANYWHERE real out(real x) { return x; }
    static C32_ANYWHERE bool out(bool truth) { return truth; }
};

/* name<T>(operands...) calls c32_name_f or c32_name_d. */
#define C32_BRIDGE(name)                                                                           \
    template <class T, class... Operands>                                                          \
    C32_ANYWHERE auto name(Operands... operands)                                                   \
    {                                                                                              \
        if constexpr (same<T, double>)                                                             \
            return bridge<T>::out(c32_##name##_d(bridge<T>::in(operands)...));                     \
        else                                                                                       \
            return bridge<T>::out(c32_##name##_f(bridge<T>::in(operands)...));                     \
    }

} // namespace detail
} // namespace c32
