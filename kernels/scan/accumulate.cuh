/* Running sums, products, minima and maxima, as recurrences for scan.cuh. Each has an element type,
 * whose Sum keeps the running result and is combined with +. That of sums is in element.cuh. */
#pragma once

#include "kernels/routines/element.cuh"
#include "kernels/scan/scan.cuh"

namespace scan
{

template <class E>
struct Accumulate {
    using Entry = typename E::Sum;
    static constexpr int WIDTH = 1;
    struct Weights {
    };

    template <class K>
    static DEVICE void start(const K &)
    {
    }

    static DEVICE Entry identity() { return Entry::identity(); }

    template <class K>
    static DEVICE Entry first_entry(const K &, const Line<K> &, int)
    {
        return identity();
    }

    template <class K>
    static DEVICE Weights weights(const K &, int, int)
    {
        return {};
    }

    static DEVICE Entry combine(Weights, int, const Entry *earlier, Entry later)
    {
        return *earlier + later;
    }

    struct Stepper {
        Entry sum;

        template <class K>
        DEVICE Stepper(const K &, const Entry *state) : sum(*state)
        {
        }

        template <class Value>
        DEVICE Value step(Value x)
        {
            sum = sum + Entry::from(same_bits<E>(x));
            return same_bits<Value>(E::from(sum));
        }

        DEVICE void save(Entry *state) const { *state = sum; }

        template <class K>
        DEVICE void finish(const K &, const Line<K> &) const
        {
        }
    };
};

/* NaN wins over any number. */
template <class Part, bool GREATEST>
struct Extreme {
    using Sum = Extreme;

    Part part[1];

    __device__ static Extreme identity()
    {
        if constexpr ((Part)0.5 == 0)
            return {GREATEST ? ~0x7fffffffffffffffLL : 0x7fffffffffffffffLL};
        else
            return {__uint_as_float(GREATEST ? 0xff800000U : 0x7f800000U)}; /* an infinity */
    }
    __device__ static Extreme from(Extreme x) { return x; }
    __device__ Extreme operator+(Extreme next) const
    {
        Part a = part[0], b = next.part[0];
        return {(GREATEST ? b > a : b < a) || b != b ? b : a};
    }
};

struct IntegerFactor {
    using Sum = IntegerFactor;

    c32_uint part[1];

    __device__ static IntegerFactor identity() { return {1}; }
    __device__ static IntegerFactor from(IntegerFactor x) { return x; }
    __device__ IntegerFactor operator+(IntegerFactor next) const
    {
        return {part[0] * next.part[0]};
    }
};

template <class Part, int PARTS>
struct Factor;

/* A significand of one or two parts, and then an exponent of two. The scan multiplies stretches in
 * the middle of a row, whose products can overflow even if no running product does. */
template <int PARTS>
struct Product {
    using Sum = Product;

    double part[PARTS + 1];

    __device__ static Product identity()
    {
        Product x = {};
        x.part[0] = 1;
        return x;
    }
    __device__ static Product from(Product x) { return x; }

    template <class Part>
    __device__ static Product from(Factor<Part, PARTS> factor)
    {
        Product x = {};
#pragma unroll
        for (int p = 0; p < PARTS; p++)
            x.part[p] = factor.part[p];
        return x.normalised();
    }

    __device__ Product normalised() const
    {
        Product x = *this;
        double peak = fmax(fabs(part[0]), fabs(part[PARTS - 1]));
        if ((peak > 0x1p-200 && peak < 0x1p200) || peak == 0 || !isfinite(peak))
            return x;
        int shift = ilogb(peak);
#pragma unroll
        for (int p = 0; p < PARTS; p++)
            x.part[p] = ldexp(part[p], -shift);
        x.part[PARTS] += shift;
        return x;
    }

    __device__ Product operator+(Product next) const
    {
        Product x;
        x.part[0] = part[0] * next.part[0];
        if constexpr (PARTS == 2) {
            x.part[0] -= part[1] * next.part[1];
            x.part[1] = part[0] * next.part[1] + part[1] * next.part[0];
        }
        x.part[PARTS] = part[PARTS] + next.part[PARTS];
        return x.normalised();
    }
};

template <class Part, int PARTS>
struct alignas(sizeof(Part) * PARTS) Factor {
    using Sum = Product<PARTS>;

    Part part[PARTS];

    __device__ static Factor from(Sum product)
    {
        int exponent = (int)fmax(fmin(product.part[PARTS], 4096.0), -4096.0);
        Factor x;
#pragma unroll
        for (int p = 0; p < PARTS; p++)
            x.part[p] = (Part)(exponent ? ldexp(product.part[p], exponent) : product.part[p]);
        return x;
    }
};

} // namespace scan
