/* An accumulator for each kind of reduction. `add` takes a value, and `merge` another accumulator.
 *
 * With WIDE set, sums and products of floats are held in double. A thread adds a few values in the
 * narrow form and merges that into the wide one, so the error does not grow with the count. */
#pragma once

#include "kernels/loops/index.cuh"
#include "kernels/math/arithmetic.h"
#include "kernels/math/convert.h"

template <class T, bool WIDE>
struct Widened {
    using type = T;
};
template <>
struct Widened<float, true> {
    using type = double;
};
template <>
struct Widened<c32_cfloat, true> {
    using type = c32_cdouble;
};

template <class To, class From>
DEVICE To recast(From x)
{
    return To(x);
}
template <>
DEVICE c32_cdouble recast(c32_cfloat x)
{
    return c32_convert_cfloat_cdouble(x);
}
template <>
DEVICE c32_cfloat recast(c32_cdouble x)
{
    return c32_convert_cdouble_cfloat(x);
}

struct Plus {
    static constexpr int IDENTITY = 0;
    template <class Real>
    static DEVICE Real of(Real a, Real b)
    {
        return a + b;
    }
    static DEVICE c32_int of(c32_int a, c32_int b) { return c32_add_ii(a, b); }
    static DEVICE c32_cfloat of(c32_cfloat a, c32_cfloat b) { return c32_add_cc_f(a, b); }
    static DEVICE c32_cdouble of(c32_cdouble a, c32_cdouble b) { return c32_add_cc_d(a, b); }
};

struct Times {
    static constexpr int IDENTITY = 1;
    template <class Real>
    static DEVICE Real of(Real a, Real b)
    {
        return a * b;
    }
    static DEVICE c32_int of(c32_int a, c32_int b) { return c32_multiply_ii(a, b); }
    static DEVICE c32_cfloat of(c32_cfloat a, c32_cfloat b) { return c32_multiply_cc_f(a, b); }
    static DEVICE c32_cdouble of(c32_cdouble a, c32_cdouble b) { return c32_multiply_cc_d(a, b); }
};

template <class Operation, class T, bool WIDE>
struct Fold {
    using Total = typename Widened<T, WIDE>::type;
    Total total = {Operation::IDENTITY};

    DEVICE void add(Total value) { total = Operation::of(total, value); }
    template <class Other>
    DEVICE void merge(const Other &other)
    {
        add(recast<Total>(other.total));
    }
    DEVICE T result() const { return recast<T>(total); }
};

/* A sum of floats whose result is a double, for a kernel that has no registers for doubles. The
 * narrow form takes up to MOST_TERMS values, and divides each by that, so it cannot overflow. */
template <class T, bool WIDE>
struct ScaledSum : Fold<Plus, T, WIDE> {
    static constexpr float MOST_TERMS = 64;
    using Fold<Plus, T, WIDE>::total;

    DEVICE void add(float value) { total = fmaf(value, 1 / MOST_TERMS, total); }
    DEVICE void add(c32_cfloat value)
    {
        total = {fmaf(value.re, 1 / MOST_TERMS, total.re),
                 fmaf(value.im, 1 / MOST_TERMS, total.im)};
    }
    DEVICE auto result() const
    {
        if constexpr (sizeof(T) == sizeof(float))
            return total * MOST_TERMS;
        else
            return c32_cdouble{total.re * MOST_TERMS, total.im * MOST_TERMS};
    }
};

/* The identity of max (if LARGEST) or of min. */
template <bool LARGEST>
DEVICE bool worst(bool)
{
    return !LARGEST;
}
template <bool LARGEST>
DEVICE c32_int worst(c32_int)
{
    return (~c32_uint() >> 1) + LARGEST;
}
template <bool LARGEST, class Real>
DEVICE Real worst(Real)
{
    return __int_as_float(LARGEST ? 0xff800000 : 0x7f800000);
}

/* Whether a should replace b. NaN replaces any number, so that it propagates as in NumPy. */
template <bool LARGEST, class T>
DEVICE bool beats(T a, T b)
{
    return !(LARGEST ? a <= b : a >= b) && b == b;
}

template <bool LARGEST, class T>
struct Extreme {
    T best = worst<LARGEST>(T());

    DEVICE void add(T value) { best = beats<LARGEST>(value, best) ? value : best; }
    DEVICE void merge(const Extreme &other) { add(other.best); }
    DEVICE T result() const { return best; }
};

template <bool LARGEST, class T, class Index>
struct ArgExtreme {
    T best = worst<LARGEST>(T());
    Index position = ~wrapping(Index()) >> 1;

    DEVICE void add(T value, Index at)
    {
        bool wins = at < position ? !beats<LARGEST>(best, value) : beats<LARGEST>(value, best);
        best = wins ? value : best;
        position = wins ? at : position;
    }
    DEVICE void merge(const ArgExtreme &other) { add(other.best, other.position); }
    DEVICE c32_int result() const { return position; }
};
