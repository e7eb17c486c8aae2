/* Solves and Cholesky factors of tiny matrices. A group of LANES, the power of two that ORDER
 * rounds up to, keeps one matrix in registers, a row in each lane. */
#pragma once

#include "kernels/linalg/element.cuh"
#include "kernels/math/division.h"

namespace linalg
{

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

/* Not T{x}: in a conditional expression, CUDA 13.0 leaves the imaginary part of that undefined. */
template <class T, class Real>
C32_INLINE T from_real(Real x)
{
    if constexpr (is_complex<T>)
        return {x, 0};
    else
        return x;
}

template <class T, class Real>
C32_INLINE T scale(T x, Real by)
{
    if constexpr (is_complex<T>)
        return {x.re * by, x.im * by};
    else
        return x * by;
}

/* What LAPACK compares pivots by. A NaN counts as the largest, so that it spreads. */
template <class T>
C32_INLINE auto pivot_size(T x)
{
    auto size = fabs(real_part(x));
    if constexpr (is_complex<T>)
        size += fabs(x.im);
    return size == size ? size : decltype(size)(__int_as_float(0x7f800000));
}

template <class T>
C32_INLINE bool same(T x, T y)
{
    if constexpr (is_complex<T>)
        return x.re == y.re && x.im == y.im;
    else
        return x == y;
}

/* sum - x y */
template <class T>
C32_INLINE T subtract_product(T sum, T x, T y)
{
    return add_product(sum, scale(x, -1), y);
}

/* Lanes past the last row or matrix repeat it, so that every lane can join the shuffles. */
template <int ORDER, class T>
C32_INLINE void load_row(T (&row)[ORDER], const factor_arguments &p, c32_int matrix, int lane)
{
    constexpr int MOST = 16 / sizeof(T), EVEN = ORDER & -ORDER, WIDTH = EVEN < MOST ? EVEN : MOST;
    const T *first = (const T *)p.a + (matrix * ORDER + min(lane, ORDER - 1)) * ORDER;
#pragma unroll
    for (int j = 0; j < ORDER; j += WIDTH) {
        auto loaded = load_pack<WIDTH>(first + j);
#pragma unroll
        for (int i = 0; i < WIDTH; i++)
            row[j + i] = loaded.lane[i];
    }
}

/* The lane with the largest size; the first among equals. */
template <int LANES, class Real>
C32_INLINE int largest_lane(Real size)
{
    Real most = size;
#pragma unroll
    for (int step = LANES / 2; step > 0; step /= 2)
        most = fmax(most, from_lane<LANES>(most, threadIdx.x ^ step));
    return __ffs(__ballot_sync(ALL_LANES, size == most) >> (threadIdx.x % 32 / LANES * LANES)) - 1;
}

/* LU with partial pivoting. Rows are not exchanged: each stays in its lane, and records the step at
 * which it was the pivot. */
template <class T, int ORDER, int LANES>
struct Elimination {
    T row[ORDER];
    T diagonal = {};
    int lane_of[ORDER];
    int pivot_step = ORDER; /* at which this lane's row was the pivot; ORDER until then */
    bool singular = false;

    DEVICE void factor(int lane)
    {
#pragma unroll
        for (int j = 0; j < ORDER; j++) {
            bool waiting = lane < ORDER && pivot_step == ORDER;
            lane_of[j] = largest_lane<LANES>(waiting ? pivot_size(row[j]) : -1);
            T pivot = from_lane<LANES>(row[j], lane_of[j]);
            singular |= same(pivot, T{});
            if (lane == lane_of[j])
                pivot_step = j, diagonal = pivot;
            /* x / x need not round to 1, and then a repeated row would pass for a regular one. */
            if (pivot_step > j)
                row[j] = same(row[j], pivot) ? from_real<T>(1.f) : divide(row[j], pivot);
#pragma unroll
            for (int k = j + 1; k < ORDER; k++) {
                T above = from_lane<LANES>(row[k], lane_of[j]);
                if (pivot_step > j)
                    row[k] = subtract_product(row[k], row[j], above);
            }
        }
    }

    /* From this lane's row of a right-hand side to the unknown at `pivot_step`. */
    DEVICE T substitute(T x) const
    {
#pragma unroll
        for (int j = 0; j < ORDER - 1; j++) {
            T known = from_lane<LANES>(x, lane_of[j]);
            if (pivot_step > j)
                x = subtract_product(x, row[j], known);
        }
#pragma unroll
        for (int j = ORDER - 1; j >= 0; j--) {
            if (pivot_step == j)
                x = divide(x, diagonal);
            T known = from_lane<LANES>(x, lane_of[j]);
            if (pivot_step < j)
                x = subtract_product(x, row[j], known);
        }
        return x;
    }
};

template <class T, int ORDER, int LANES>
C32_INLINE void solve(const factor_arguments &p)
{
    int lane = threadIdx.x % LANES;
    c32_uint number = thread_number() / LANES;
    c32_int groups = (p.columns + p.columns_at_once - 1) / p.columns_at_once;
    c32_int first = take_digit(number, groups);
    bool exists = number < p.batch && lane < ORDER;
    c32_int matrix = min(c32_int(number), p.batch - 1);

    Elimination<T, ORDER, LANES> lu;
    load_row(lu.row, p, matrix, lane);
    const T *b = (const T *)p.b + (matrix * ORDER + min(lane, ORDER - 1)) * p.columns;
    T next = b[first];
    lu.factor(lane);
    T *output = (T *)p.output + (matrix * ORDER + lu.pivot_step) * p.columns;
#pragma unroll 1
    for (c32_int i = 0, column = first; i < p.columns_at_once; i++, column += groups) {
        T x = next;
        if (column + groups < p.columns)
            next = b[column + groups];
        x = lu.substitute(x);
        if (exists && column < p.columns)
            output[column] = lu.singular ? not_a_number<T>() : x;
    }
    if (exists && first == 0 && lane == 0)
        p.failures[matrix] = lu.singular;
}

/* Reads only the lower triangle, and the real part of the diagonal. */
template <class T, int ORDER, int LANES>
C32_INLINE void cholesky(const factor_arguments &p)
{
    int lane = threadIdx.x % LANES;
    c32_int matrix = thread_number() / LANES;
    T row[ORDER];
    load_row(row, p, min(matrix, p.batch - 1), lane);
    bool failed = false;
#pragma unroll
    for (int j = 0; j < ORDER; j++) {
        auto square = from_lane<LANES>(real_part(row[j]), j), root = sqrt(square);
        failed |= !(square > 0);
        row[j] = lane > j ? scale(row[j], 1 / root) : from_real<T>(lane == j ? root : 0);
#pragma unroll
        for (int k = j + 1; k < ORDER; k++)
            row[k] = subtract_product(row[k], row[j], conjugate(from_lane<LANES>(row[j], k)));
    }
    if (matrix >= p.batch || lane >= ORDER)
        return;
    T *output = (T *)p.output + (matrix * ORDER + lane) * ORDER;
#pragma unroll
    for (int j = 0; j < ORDER; j++)
        output[j] = failed ? not_a_number<T>() : row[j];
    if (lane == 0)
        p.failures[matrix] = failed;
}

} // namespace linalg
