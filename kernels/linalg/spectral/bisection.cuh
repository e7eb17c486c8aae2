/* The eigenvalues of the real tridiagonal matrices that cuSOLVER's hetrd leaves, by bisection on
 * Sturm counts (Golub and Van Loan, Matrix Computations, 8.4.1). A warp finds one value, and its
 * lanes try 32 points at once. K is as in library.cuh, and `values` holds each matrix's diagonal d
 * and then the one beside it, e. */
#pragma once

#include "kernels/linalg/spectral/library.cuh"

namespace linalg::spectral
{

/* Numbers the finite values in ascending order, with 0 for zero. To bisect these numbers, and not
 * the values, takes a fixed count of steps, and finds a tiny value to its last digit too. */
template <class Real>
struct Numbering {
    static constexpr bool SINGLE = Limits<Real>::SINGLE;
    static constexpr c32_int GREATEST = SINGLE ? 0x7f7fffff : 0x7fefffffffffffff;

    C32_INLINE double value(c32_int number)
    {
        c32_int bits = number < 0 ? -number : number;
        double size = SINGLE ? __int_as_float(int(bits)) : __longlong_as_double(bits);
        return number < 0 ? -size : size;
    }
};

/* How many eigenvalues are at most x: as many as T - x I has pivots that are not positive. A zero
 * pivot is moved, since 0 / 0 would be NaN. An infinite one does no harm. */
template <class Real>
C32_INLINE int count_up_to(double x, const Real *d, const Real *e, int order)
{
    int count = 0;
    double pivot = 1;
#pragma unroll 4
    for (int i = 0; i < order; i++) {
        double beside = i ? e[i - 1] : 0;
        pivot = d[i] - x - beside * beside / pivot;
        pivot = pivot == 0 ? -0x1p-1022 : pivot;
        count += pivot < 0;
    }
    return count;
}

/* Also flags in `redo` a matrix whose reduction may have gone wrong. An element of e is the norm of
 * the column that one reflector was made from, so that was safe if its square is far from
 * underflow. */
template <class K>
C32_INLINE void bisect(const K &k)
{
    using Real = RealOf<typename K::Value>;
    c32_uint result = thread_number() / 32, matrix = result;
    int order = int(k.columns), wanted = int(take_digit(matrix, k.columns));
    if (matrix >= k.batch)
        return;
    const Real *d = k.values + 2 * matrix * order, *e = d + order;

    /* The value's number is among the `span` that start at `least`. */
    c32_int least = -Numbering<Real>::GREATEST;
    for (c32_uint span = 2 * c32_uint(Numbering<Real>::GREATEST) + 1; span > 1;) {
        c32_uint step = (span + 31) / 32, last = min((threadIdx.x % 32 + 1) * step, span) - 1;
        double x = Numbering<Real>::value(c32_int(least + last));
        bool reached = last == span - 1 || count_up_to(x, d, e, order) > wanted;
        c32_uint skipped = (__ffs(__ballot_sync(ALL_LANES, reached)) - 1) * step;
        least = c32_int(least + skipped), span = min(step, span - skipped);
    }
    if (threadIdx.x % 32)
        return;
    k.result0[result] = Real(Numbering<Real>::value(least) / LIBRARY_UNIT);
    Real square = wanted + 1 < order && e[wanted] != 0 ? e[wanted] * e[wanted] : 1;
    if (!isfinite(d[wanted] + square) || square < Limits<Real>::TINY_SQUARE / Limits<Real>::EPSILON)
        k.redo[matrix] = 1;
}

} // namespace linalg::spectral
