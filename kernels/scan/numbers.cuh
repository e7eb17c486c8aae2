/* The arithmetic of recursive filters: real or complex numbers whose parts are doubles, or pairs of
 * doubles with twice the digits. */
#pragma once

#include "kernels/math/pair.h"
#include "kernels/routines/element.cuh"

namespace scan
{

using Pair = c32_pair_d;

template <int PARTS>
using Number = Element<double, PARTS>;

template <int PARTS>
struct alignas(16) WideNumber {
    Pair part[PARTS];

    static DEVICE WideNumber from(const WideNumber &x) { return x; }

    static DEVICE WideNumber from(const Number<PARTS> &x)
    {
        WideNumber wide;
#pragma unroll
        for (int p = 0; p < PARTS; p++)
            wide.part[p] = {x.part[p], 0};
        return wide;
    }
};

template <int PARTS>
DEVICE Number<PARTS> rounded(const Number<PARTS> &x)
{
    return x;
}

/* x must be normalised. */
template <int PARTS>
DEVICE Number<PARTS> rounded(const WideNumber<PARTS> &x)
{
    Number<PARTS> narrow;
#pragma unroll
    for (int p = 0; p < PARTS; p++)
        narrow.part[p] = x.part[p].hi;
    return narrow;
}

template <int PARTS>
DEVICE Number<PARTS> normalised(const Number<PARTS> &x)
{
    return x;
}

/* With each part's `hi` rounded from the whole pair. After cancellation `lo` may be the larger. */
template <int PARTS>
DEVICE WideNumber<PARTS> normalised(WideNumber<PARTS> x)
{
#pragma unroll
    for (Pair &part : x.part)
        part = c32_exact_sum_d(part.hi, part.lo);
    return x;
}

DEVICE double negated(double x)
{
    return -x;
}

DEVICE Pair negated(Pair x)
{
    return {-x.hi, -x.lo};
}

DEVICE double multiply_add(double a, double b, double sum)
{
    return fma(a, b, sum);
}

/* Its error is relative to the operands, not to the result, as that of a sum of doubles is. */
DEVICE Pair multiply_add(Pair a, Pair b, Pair sum)
{
    return c32_pair_add_d(sum, c32_pair_multiply_d(a, b));
}

/* sum + factor * x. The factor is complex only if x is. */
template <class Factor, class T>
DEVICE T add_product(T sum, const Factor &factor, const T &x)
{
    constexpr int PARTS = sizeof x.part / sizeof *x.part;
#pragma unroll
    for (int p = 0; p < PARTS; p++)
        sum.part[p] = multiply_add(factor.part[0], x.part[p], sum.part[p]);
    if constexpr (sizeof factor.part / sizeof *factor.part == 2) {
        sum.part[0] = multiply_add(negated(factor.part[1]), x.part[1], sum.part[0]);
        sum.part[1] = multiply_add(factor.part[1], x.part[0], sum.part[1]);
    }
    return sum;
}

/* sum - factor * x */
template <class Factor, class T>
DEVICE T subtract_product(const T &sum, Factor factor, const T &x)
{
#pragma unroll
    for (auto &part : factor.part)
        part = negated(part);
    return add_product(sum, factor, x);
}

template <int PARTS>
DEVICE bool is_finite(const Number<PARTS> &x)
{
    return isfinite(x.part[0]) && isfinite(x.part[PARTS - 1]);
}

template <int PARTS>
DEVICE bool is_zero(const Number<PARTS> &x)
{
    return x.part[0] == 0 && x.part[PARTS - 1] == 0;
}

/* A float, a double or one of their complex types, as a Number, and back. */
template <int PARTS, class Value>
DEVICE Number<PARTS> to_number(Value x)
{
    if constexpr (sizeof(Value) == PARTS * sizeof(float))
        return Number<PARTS>::from(same_bits<Element<float, PARTS>>(x));
    else
        return same_bits<Number<PARTS>>(x);
}

template <class Value, int PARTS>
DEVICE Value to_value(const Number<PARTS> &x)
{
    if constexpr (sizeof(Value) == PARTS * sizeof(float))
        return same_bits<Value>(Element<float, PARTS>::from(x));
    else
        return same_bits<Value>(x);
}

} // namespace scan
