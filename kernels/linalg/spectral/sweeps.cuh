/* The implicit QR iteration on a real tridiagonal or bidiagonal matrix, with diagonal d and
 * off-diagonal e. A sweep chases a bulge down an unreduced block with plane rotations, until the
 * block's last e is negligible. One thread runs it, and leaves the rotations for the others. */
#pragma once

#include "kernels/linalg/spectral/state.cuh"

namespace linalg::spectral
{

C32_INLINE float rough_rsqrt(float x)
{
    return c32_approx_rsqrt_f(x);
}
C32_INLINE double rough_rsqrt(double x)
{
    return c32_approx_rsqrt_d(x);
}

/* The rotation that takes (f, g) to (length, 0). */
template <class Real>
C32_INLINE Rotation<Real> rotation_of(Real f, Real g, Real &length)
{
    Real squares = fma(f, f, g * g), inverse = rough_rsqrt(squares);
    /* A Newton step, because any bias in c and s would add up over a column's many rotations. */
    inverse = fma(fma(-squares * inverse, inverse, Real(1)), inverse * Real(0.5), inverse);
    bool nothing = squares < Limits<Real>::TINY_SQUARE;
    length = nothing ? f : squares * inverse;
    return {nothing ? 1 : f * inverse, nothing ? 0 : g * inverse};
}

/* With Wilkinson's shift: the eigenvalue of the last 2 by 2 block that is nearer to its corner. */
template <class T, int N>
C32_INLINE void tridiagonal_sweep(State<T, N> &s, Sweep<RealOf<T>, N> &sweep)
{
    using Real = RealOf<T>;
    int first = sweep.first, last = sweep.last;
    Real half_gap = (s.d[last - 1] - s.d[last]) / 2, square = s.e[last - 1] * s.e[last - 1];
    Real root = copysign(sqrt(fma(half_gap, half_gap, square)), half_gap);
    Real here = s.d[first], g = here - s.d[last] + square / (half_gap + root), moved = 0;
    Real e = s.e[first], next = s.d[first + 1];
    Rotation<Real> r = {1, 1};
#pragma unroll 2
    for (int i = first; i < last; i++) {
        /* Loaded a step ahead, so that the recurrence never waits for shared memory. */
        Real e_ahead = s.e[i + 1], d_ahead = s.d[min(i + 2, last)];
        Real b = r.c * e, length;
        sweep.left[i] = r = rotation_of(g, r.s * e, length);
        if (i > first)
            s.e[i - 1] = length;
        here -= moved;
        Real t = fma(next - here, r.s, r.c * (2 * b));
        moved = r.s * t;
        s.d[i] = here + moved;
        g = fma(r.c, t, -b);
        here = next, next = d_ahead, e = e_ahead;
    }
    s.d[last] = here - moved;
    s.e[last - 1] = g;
}

/* Golub and Kahan's sweep. */
template <class T, int N>
C32_INLINE void shifted_sweep(State<T, N> &s, Sweep<RealOf<T>, N> &sweep, RealOf<T> shift)
{
    using Real = RealOf<T>;
    int first = sweep.first, last = sweep.last;
    Real d = s.d[first], e = s.e[first], bound = 1 / fmax(fabs(d), shift);
    Real f = (fabs(d) - shift) * ((fabs(d) + shift) * bound), g = e * (d * bound);
    for (int i = first; i < last; i++) {
        Real d_next = s.d[i + 1], e_next = i + 1 < last ? s.e[i + 1] : 0, length;
        Rotation<Real> r = sweep.right[i] = rotation_of(f, g, length);
        if (i > first)
            s.e[i - 1] = length;
        Real above = fma(r.c, e, -r.s * d), corner = r.c * d_next;
        r = sweep.left[i] = rotation_of(fma(r.c, d, r.s * e), r.s * d_next, length);
        s.d[i] = length;
        f = fma(r.c, above, r.s * corner);
        d = fma(r.c, corner, -r.s * above);
        g = r.s * e_next;
        e = r.c * e_next;
    }
    s.d[last] = d;
    s.e[last - 1] = f;
}

/* Demmel and Kahan's sweep (SIAM J. Sci. Stat. Comput. 11, 1990). It subtracts nothing, so small
 * values keep their digits, and it carries a zero on the diagonal to the end of the block. */
template <class T, int N>
C32_INLINE void unshifted_sweep(State<T, N> &s, Sweep<RealOf<T>, N> &sweep)
{
    using Real = RealOf<T>;
    int first = sweep.first, last = sweep.last;
    Rotation<Real> left = {1, 0}, right = {1, 0};
    for (int i = first; i < last; i++) {
        Real length;
        sweep.right[i] = right = rotation_of(s.d[i] * right.c, s.e[i], length);
        if (i > first)
            s.e[i - 1] = left.s * length;
        sweep.left[i] = left = rotation_of(left.c * length, s.d[i + 1] * right.s, s.d[i]);
    }
    Real corner = s.d[last] * right.c;
    s.d[last] = corner * left.c;
    s.e[last - 1] = corner * left.s;
}

/* The shift is the smaller singular value of the last 2 by 2 block, unless it would be lost in
 * rounding or the block is singular. */
template <class T, int N>
C32_INLINE void bidiagonal_sweep(State<T, N> &s, Sweep<RealOf<T>, N> &sweep, RealOf<T> negligible)
{
    using Real = RealOf<T>;
    int first = sweep.first, last = sweep.last;
    bool singular = false;
#pragma unroll 4
    for (int i = first; i <= last; i++)
        if (fabs(s.d[i]) <= negligible)
            s.d[i] = 0, singular = true;
    Real f = fabs(s.d[last - 1]), g = s.e[last - 1], h = fabs(s.d[last]);
    Real shift = 2 * f * h / (sqrt(fma(f + h, f + h, g * g)) + sqrt(fma(f - h, f - h, g * g)));
    if (singular || shift * shift < Limits<Real>::EPSILON * s.d[first] * s.d[first])
        unshifted_sweep(s, sweep);
    else
        shifted_sweep(s, sweep, shift);
}

/* Leads one matrix through its sweeps. */
template <class T, int N, bool BIDIAGONAL>
struct Iteration {
    using Real = RealOf<T>;
    /* A value takes two or three sweeps. After PATIENCE, an entry counts as negligible beside the
     * whole matrix and not only beside its neighbours, which is still backward stable. */
    static constexpr int PATIENCE = 10, MAX_SWEEPS = 60;

    int last = N - 1; /* the values after this have converged */
    int sweeps = 0;   /* since that changed */
    bool failed = false;

    DEVICE Real negligible(const State<T, N> &s) const
    {
        constexpr Real EPSILON = Limits<Real>::EPSILON;
        if (sweeps < PATIENCE)
            return Limits<Real>::UNIT * EPSILON * EPSILON * EPSILON;
        Real largest = Limits<Real>::UNIT;
        for (int i = 0; i < N; i++)
            largest = fmax(largest, fabs(s.d[i]));
        return largest * EPSILON * Real(sweeps / PATIENCE);
    }

    /* Whether the matrix falls apart between rows i and i + 1. */
    static DEVICE bool splits(const State<T, N> &s, int i, Real floor)
    {
        constexpr Real TOLERANCE = Limits<Real>::EPSILON / 2;
        return fabs(s.e[i]) <= fmax(TOLERANCE * (fabs(s.d[i]) + fabs(s.d[i + 1])), floor);
    }

    /* Makes one sweep, or returns false if none is left to make. */
    DEVICE bool advance(State<T, N> &s, Sweep<Real, N> &sweep)
    {
        sweep.first = sweep.last = 0;
        if (last == 0 || failed)
            return false;
        while (last > 0 && splits(s, last - 1, negligible(s)))
            last--, sweeps = 0;
        failed = sweeps == MAX_SWEEPS;
        if (last == 0 || failed)
            return false;

        Real floor = negligible(s);
        int first = 0;
#pragma unroll 4
        for (int i = 0; i < last - 1; i++)
            first = splits(s, i, floor) ? i + 1 : first;
        if (first > 0)
            s.e[first - 1] = 0;
        sweep.first = first, sweep.last = last;
        if constexpr (BIDIAGONAL)
            bidiagonal_sweep(s, sweep, floor);
        else
            tridiagonal_sweep(s, sweep);
        sweeps++;
        return true;
    }
};

/* Applies a sweep's rotations to one row, whose elements are STEP apart. */
template <int STEP, class T>
C32_INLINE void rotate_row(T *__restrict__ row, const Rotation<RealOf<T>> *__restrict__ rotations,
                           int first, int last)
{
    T x = row[first * STEP];
#pragma unroll 8
    for (int i = first; i < last; i++) {
        auto [c, s] = rotations[i];
        T y = row[(i + 1) * STEP];
        row[i * STEP] = from_parts<T>(fma(c, real_part(x), s * real_part(y)),
                                      fma(c, imaginary_part(x), s * imaginary_part(y)));
        x = from_parts<T>(fma(-s, real_part(x), c * real_part(y)),
                          fma(-s, imaginary_part(x), c * imaginary_part(y)));
    }
    row[last * STEP] = x;
}

/* The last threads take the first rows, because the first threads lead the iteration. */
template <int ROWS, int LEADING, class T, class Th>
C32_INLINE void rotate_rows(T *a, const Rotation<RealOf<T>> *rotations, int first, int last, Th t)
{
    for (int row = Th::COUNT - 1 - t.rank; row < ROWS; row += Th::COUNT)
        rotate_row<LEADING>(a + row, rotations, first, last);
}

/* Iterates until every matrix of the block has converged or failed, and flags those that failed.
 * Thread i leads matrix i, so that the serial work of a block fills one warp and not a lane of
 * each. Every thread calls rotate(sweep) for the vectors of its own matrix, one sweep behind, so
 * that the other warps do that while the first makes the next sweep. */
template <bool BIDIAGONAL, class K, class Rotate>
C32_INLINE void diagonalise(const Block<K> &block, Rotate rotate)
{
    Iteration<typename K::Value, K::COLUMNS, BIDIAGONAL> iteration;
    bool leads = threadIdx.x < block.k.per_block;
    for (int turn = 0, busy = true; busy; turn++) {
        auto &led = block.state(leads ? threadIdx.x : 0);
        bool swept = leads && iteration.advance(led, led.sweeps[turn % 2]);
        if (K::VECTORS && turn > 0)
            rotate(block.state(block.own).sweeps[(turn - 1) % 2]);
        busy = __syncthreads_or(swept);
    }
    if (threadIdx.x < block.count)
        block.k.result1[block.first_matrix + threadIdx.x] = iteration.failed;
}

} // namespace linalg::spectral
