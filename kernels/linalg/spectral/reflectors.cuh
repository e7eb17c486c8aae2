/* Householder reflectors H = I - tau v v^H, with v[0] = 1, and the two reductions that are made of
 * them (Golub and Van Loan, Matrix Computations, 5.4.8 and 8.3.1). Every thread of a matrix works
 * out each reflector for itself, which costs less than sharing a sum. */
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
template <int STEP, bool CONJUGATE, class T>
C32_INLINE Reflector<T> reflector_of(const T *x, int count)
{
    using Real = RealOf<T>;
    Real re = real_part(x[0]), im = imag_of(conjugate<CONJUGATE>(x[0])), rest = im * im;
#pragma unroll 4
    for (int i = 1; i < count; i++)
        rest = add_real_product(rest, x[i * STEP], x[i * STEP]);
    Real squares = fma(re, re, rest);
    if (rest == 0 || squares < Limits<Real>::TINY_SQUARE)
        return {make<T>(0), make<T>(0), re};
    Real beta = -copysign(sqrt(squares), re), gap = re - beta;
    Real inverse = 1 / fma(gap, gap, im * im);
    return {make<T>(-gap / beta, -im / beta), make<T>(gap * inverse, -im * inverse), beta};
}

/* Makes the reflector of x, and overwrites x with its v. All threads call it. */
template <int STEP, bool CONJUGATE, int LANES, class T>
C32_INLINE Reflector<T> make_reflector(T *x, int count, int lane)
{
    Reflector<T> h = reflector_of<STEP, CONJUGATE>(x, count);
    __syncthreads();
    for (int i = lane; i < count; i += LANES)
        x[i * STEP] = i ? times(conjugate<CONJUGATE>(x[i * STEP]), h.factor) : make<T>(1);
    __syncthreads();
    return h;
}

/* A column x becomes (I - tau v v^H) x, or with ROW a row x becomes x (I - tau v v^H). */
template <int STEP, int V_STEP, bool ROW, class T>
C32_INLINE void reflect(T *__restrict__ x, const T *__restrict__ v, T tau, int count)
{
    T product = make<T>(0);
#pragma unroll 4
    for (int i = 0; i < count; i++)
        product = add_product(product, conjugate<!ROW>(v[i * V_STEP]), x[i * STEP]);
    product = times(product, scaled(tau, -1));
#pragma unroll 4
    for (int i = 0; i < count; i++)
        x[i * STEP] = add_product(x[i * STEP], product, conjugate<ROW>(v[i * V_STEP]));
}

/* One step of multiplying reflectors together, from the last to the first. q holds the product so
 * far in its rows and columns after k. This extends it to row and column k, whose old contents are
 * not read, and applies the reflector whose v starts at row k. v may be column k itself. */
template <int ROWS, int COLUMNS, int LEADING, int V_STEP, class T>
C32_INLINE void accumulate(T *q, int k, const T *v, T tau, int lane)
{
    if (lane > k) {
        q[lane * LEADING + k] = make<T>(0);
        reflect<1, V_STEP, false>(q + lane * LEADING + k, v, tau, ROWS - k);
    }
    __syncthreads();
    for (int i = lane; i < ROWS - k; i += COLUMNS)
        q[k * LEADING + k + i] = add_product(make<T>(i == 0), scaled(tau, -1), v[i * V_STEP]);
    __syncthreads();
}

/* Completes such a product of reflectors, none of which touches row 0. */
template <int LEADING, class T>
C32_INLINE void set_first_row_and_column(T *q, int lane)
{
    q[lane] = q[lane * LEADING] = make<T>(lane == 0);
    __syncthreads();
}

/* Reduces a Hermitian a, of which the lower triangle is given, to the real tridiagonal matrix in d
 * and e. With VECTORS, a becomes the Q for which the original is Q (d, e) Q^H. */
template <int N, bool VECTORS, class T>
C32_INLINE void tridiagonalise(T *a, State<T, N> &s, int lane)
{
    constexpr int LEADING = N | 1;
    T *row = a + lane;
    for (int j = lane + 1; j < N; j++)
        row[j * LEADING] = conjugate(a[lane * LEADING + j]);

#pragma unroll 1
    for (int k = 0; k < N - 1; k++) {
        const T *v = a + k * LEADING; /* indexed by row */
        Reflector<T> h = make_reflector<1, false, N>(a + k * LEADING + k + 1, N - k - 1, lane);
        T w = make<T>(0);
        if (lane > k) {
#pragma unroll 4
            for (int j = k + 1; j < N; j++)
                w = add_product(w, row[j * LEADING], v[j]);
            s.other[lane] = w = times(h.tau, w);
        } else if (lane == k) {
            s.tau[k] = h.tau;
            s.e[k] = h.beta;
        }
        __syncthreads();
        /* With w = tau A v, H^H A H is A - v w^H - (w - tau (w^H v) v) v^H. */
        if (lane > k) {
            T overlap = make<T>(0), minus_v = scaled(v[lane], -1);
#pragma unroll 4
            for (int j = k + 1; j < N; j++)
                overlap = add_product(overlap, conjugate(s.other[j]), v[j]);
            T minus_w = add(scaled(v[lane], real_part(times(h.tau, overlap))), scaled(w, -1));
            auto update = [&](T *__restrict__ x, const T *__restrict__ vs,
                              const T *__restrict__ ws) {
#pragma unroll 4
                for (int j = k + 1; j < N; j++)
                    x[j * LEADING] =
                        add_product(add_product(x[j * LEADING], minus_v, conjugate(ws[j])), minus_w,
                                    conjugate(vs[j]));
            };
            update(row, v, s.other);
        }
        __syncthreads();
    }
    s.d[lane] = real_part(row[lane * LEADING]);
    __syncthreads();

    if constexpr (VECTORS) {
#pragma unroll 1
        for (int k = N - 1; k > 0; k--)
            accumulate<N, N, LEADING, 1>(a, k, a + (k - 1) * LEADING + k, s.tau[k - 1], lane);
        set_first_row_and_column<LEADING>(a, lane);
    }
}

/* Reduces a (M, N) to the real upper bidiagonal matrix in d and e, and leaves the reflectors in a.
 * The original is U (d, e) V^H. */
template <int M, int N, class T>
C32_INLINE void bidiagonalise(T *a, State<T, N> &s, int lane)
{
    constexpr int LEADING = M | 1;
#pragma unroll 1
    for (int k = 0; k < N; k++) {
        T *column = a + k * LEADING + k, *row = column + LEADING;
        Reflector<T> h = make_reflector<1, false, N>(column, M - k, lane);
        if (lane > k) {
            reflect<1, 1, false>(a + lane * LEADING + k, column, conjugate(h.tau), M - k);
        } else if (lane == k) {
            s.tau[k] = h.tau;
            s.d[k] = h.beta;
        }
        __syncthreads();
        if (k == N - 1)
            break;
        h = make_reflector<LEADING, true, N>(row, N - k - 1, lane);
        for (int i = 1 + lane; i < M - k; i += N)
            reflect<LEADING, LEADING, true>(row + i, row, h.tau, N - k - 1);
        if (lane == k) {
            s.other[k] = h.tau;
            s.e[k] = h.beta;
        }
        __syncthreads();
    }
}

/* Makes V from those reflectors. v may be a, if U is not wanted. */
template <int M, int N, int V_LEADING, class T>
C32_INLINE void form_v(T *v, const T *a, const State<T, N> &s, int lane)
{
    constexpr int LEADING = M | 1;
#pragma unroll 1
    for (int k = N - 1; k > 0; k--)
        accumulate<N, N, V_LEADING, LEADING>(v, k, a + k * LEADING + k - 1, s.other[k - 1], lane);
    set_first_row_and_column<V_LEADING>(v, lane);
}

/* Replaces the reflectors by U. */
template <int M, int N, class T>
C32_INLINE void form_u(T *a, const State<T, N> &s, int lane)
{
    constexpr int LEADING = M | 1;
#pragma unroll 1
    for (int k = N - 1; k >= 0; k--)
        accumulate<M, N, LEADING, 1>(a, k, a + k * LEADING + k, s.tau[k], lane);
}

} // namespace linalg::spectral
