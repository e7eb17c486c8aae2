/* Householder reflectors H = I - tau v v^H, with v[0] = 1, and the two reductions that are made of
 * them (Golub and Van Loan, Matrix Computations, 5.4.8 and 8.3.1). A sum that all threads of a
 * matrix need is repeated by each thread or each warp, which costs less than a barrier.
 *
 * All threads of the block must call these functions. `t` is the caller's Thread (state.cuh). */
#pragma once

#include "kernels/linalg/spectral/state.cuh"

namespace linalg::spectral
{

/* H^H x = (beta, 0, 0...), where the rest of v is the rest of x times `factor`. */
template <class T>
struct Reflector {
    T tau, factor;
    RealOf<T> beta;
};

/* For the `count` elements at x, STEP apart, or with CONJUGATE for their conjugates. */
template <int STEP, bool CONJUGATE, class T, class Th>
C32_INLINE Reflector<T> reflector_of(const T *x, int count, Th t)
{
    using Real = RealOf<T>;
    Real re = real_part(x[0]), im = imaginary_part(conjugate<CONJUGATE>(x[0])), rest = 0;
#pragma unroll 4
    for (int i = 1 + t.rank % Th::SHARERS; i < count; i += Th::SHARERS)
        rest = add_real_product(rest, x[i * STEP], x[i * STEP]);
    rest = fma(im, im, sum_over_lanes<Th::SHARERS>(rest));
    Real squares = fma(re, re, rest);
    if (rest == 0 || squares < Limits<Real>::TINY_SQUARE)
        return {from_parts<T>(0), from_parts<T>(0), re};
    Real beta = -copysign(sqrt(squares), re), gap = re - beta;
    Real inverse = 1 / fma(gap, gap, im * im);
    return {from_parts<T>(-gap / beta, -im / beta), from_parts<T>(gap * inverse, -im * inverse),
            beta};
}

/* Makes the reflector of x, and overwrites x with its v. */
template <int STEP, bool CONJUGATE, class T, class Th>
C32_INLINE Reflector<T> make_reflector(T *x, int count, Th t)
{
    Reflector<T> h = reflector_of<STEP, CONJUGATE>(x, count, t);
    __syncthreads();
    for (int i = t.rank; i < count; i += Th::COUNT)
        x[i * STEP] = i ? times(conjugate<CONJUGATE>(x[i * STEP]), h.factor) : from_parts<T>(1);
    __syncthreads();
    return h;
}

/* A column x becomes (I - tau v v^H) x, or with ROW a row x becomes x (I - tau v v^H). Threads that
 * have no x give a count of 0. */
template <int STEP, int V_STEP, bool ROW, class T, class Th>
C32_INLINE void reflect(T *__restrict__ x, const T *__restrict__ v, T tau, int count, Th t)
{
    T product = from_parts<T>(0);
#pragma unroll 4
    for (int i = t.part; i < count; i += Th::PARTS)
        product = add_product(product, conjugate<!ROW>(v[i * V_STEP]), x[i * STEP]);
    product = times(sum_over_lanes<Th::PARTS>(product), scale(tau, -1));
#pragma unroll 4
    for (int i = t.part; i < count; i += Th::PARTS)
        x[i * STEP] = add_product(x[i * STEP], product, conjugate<ROW>(v[i * V_STEP]));
}

/* One step of multiplying reflectors together, from the last to the first. q holds the product so
 * far in its rows and columns after k. This extends it to row and column k, whose old contents are
 * not read, and applies the reflector whose v starts at row k. v may be column k itself. */
template <int ROWS, int LEADING, int V_STEP, class T, class Th>
C32_INLINE void accumulate(T *q, int k, const T *v, T tau, Th t)
{
    T *column = q + t.line * LEADING + k;
    if (t.has_line_after(k) && t.part == 0)
        column[0] = from_parts<T>(0);
    reflect<1, V_STEP, false>(column, v, tau, t.has_line_after(k) ? ROWS - k : 0, t);
    __syncthreads();
    for (int i = t.rank; i < ROWS - k; i += Th::COUNT)
        q[k * LEADING + k + i] = add_product(from_parts<T>(i == 0), scale(tau, -1), v[i * V_STEP]);
    __syncthreads();
}

/* Completes such a product of reflectors, none of which touches row 0. */
template <int N, int LEADING, class T, class Th>
C32_INLINE void set_first_row_and_column(T *q, Th t)
{
    if (t.rank < N)
        q[t.rank] = q[t.rank * LEADING] = from_parts<T>(t.rank == 0);
    __syncthreads();
}

/* Subtracts v w^H + z v^H from this thread's row, after column k. */
template <int N, int LEADING, class T, class Th>
C32_INLINE void subtract_rank_two(T *__restrict__ row, int k, const T *__restrict__ v,
                                  const T *__restrict__ w, T own_z, Th t)
{
    T own_v = v[t.line];
#pragma unroll 4
    for (int j = k + 1 + t.part; j < N; j += Th::PARTS)
        row[j * LEADING] = subtract_product(
            subtract_product(row[j * LEADING], own_v, conjugate(w[j])), own_z, conjugate(v[j]));
}

/* Reduces a Hermitian a, of which the lower triangle is given, to the real tridiagonal matrix in d
 * and e. With VECTORS, a becomes the Q for which the original is Q (d, e) Q^H. */
template <int LEADING, bool VECTORS, int N, class T, class Th>
C32_INLINE void tridiagonalise(T *a, State<T, N> &s, Th t)
{
    T *row = a + t.line;
    for (int j = t.line + 1 + t.part; j < N; j += Th::PARTS)
        row[j * LEADING] = conjugate(a[t.line * LEADING + j]);

#pragma unroll 1
    for (int k = 0; k < N - 1; k++) {
        /* With w = tau A v and z = w - tau (w^H v) v, H^H A H is A - v w^H - z v^H. */
        const T *v = a + k * LEADING; /* indexed by row */
        Reflector<T> h = make_reflector<1, false>(a + k * LEADING + k + 1, N - k - 1, t);
        bool active = t.has_line_after(k);
        T w = from_parts<T>(0), overlap = from_parts<T>(0);
#pragma unroll 4
        for (int j = active ? k + 1 + t.part : N; j < N; j += Th::PARTS)
            w = add_product(w, row[j * LEADING], v[j]);
        w = times(h.tau, sum_over_lanes<Th::PARTS>(w));
        if (active && t.part == 0)
            s.other[t.line] = w;
        if (t.rank == 0)
            s.tau[k] = h.tau, s.e[k] = h.beta;
        __syncthreads();
#pragma unroll 4
        for (int j = k + 1 + t.rank % Th::SHARERS; j < N; j += Th::SHARERS)
            overlap = add_product(overlap, conjugate(s.other[j]), v[j]);
        RealOf<T> weight = real_part(times(h.tau, sum_over_lanes<Th::SHARERS>(overlap)));
        if (active)
            subtract_rank_two<N, LEADING>(row, k, v, s.other, add(w, scale(v[t.line], -weight)), t);
        __syncthreads();
    }
    if (t.rank < N)
        s.d[t.rank] = real_part(a[t.rank * (LEADING + 1)]);
    __syncthreads();

    if constexpr (VECTORS) {
#pragma unroll 1
        for (int k = N - 1; k > 0; k--)
            accumulate<N, LEADING, 1>(a, k, a + (k - 1) * LEADING + k, s.tau[k - 1], t);
        set_first_row_and_column<N, LEADING>(a, t);
    }
}

/* Reduces a (M, N) to the real upper bidiagonal matrix in d and e, and leaves the reflectors in a.
 * The original is U (d, e) V^H. */
template <int M, int LEADING, int N, class T, class Th>
C32_INLINE void bidiagonalise(T *a, State<T, N> &s, Th t)
{
#pragma unroll 1
    for (int k = 0; k < N; k++) {
        T *column = a + k * LEADING + k, *row = column + LEADING;
        Reflector<T> h = make_reflector<1, false>(column, M - k, t);
        reflect<1, 1, false>(a + t.line * LEADING + k, column, conjugate(h.tau),
                             t.has_line_after(k) ? M - k : 0, t);
        if (t.rank == 0)
            s.tau[k] = h.tau, s.d[k] = h.beta;
        __syncthreads();
        if (k == N - 1)
            break;
        h = make_reflector<LEADING, true>(row, N - k - 1, t);
        for (int below = 1; below < M - k; below += Th::LINES)
            reflect<LEADING, LEADING, true>(row + below + t.line, row, h.tau,
                                            below + t.line < M - k ? N - k - 1 : 0, t);
        if (t.rank == 0)
            s.other[k] = h.tau, s.e[k] = h.beta;
        __syncthreads();
    }
}

/* Makes V from those reflectors. v may be a, if U is not wanted. */
template <int LEADING, int V_LEADING, int N, class T, class Th>
C32_INLINE void form_v(T *v, const T *a, const State<T, N> &s, Th t)
{
#pragma unroll 1
    for (int k = N - 1; k > 0; k--)
        accumulate<N, V_LEADING, LEADING>(v, k, a + k * LEADING + k - 1, s.other[k - 1], t);
    set_first_row_and_column<N, V_LEADING>(v, t);
}

/* Replaces the reflectors by U. */
template <int M, int LEADING, int N, class T, class Th>
C32_INLINE void form_u(T *a, const State<T, N> &s, Th t)
{
#pragma unroll 1
    for (int k = N - 1; k >= 0; k--)
        accumulate<M, LEADING, 1>(a, k, a + k * LEADING + k, s.tau[k], t);
}

} // namespace linalg::spectral
