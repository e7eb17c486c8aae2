/* Where the kernels for eigh and svd keep a matrix while they work on it, and how it gets there and
 * back.
 *
 * In a large batch, a block holds several matrices, and gives each a thread for every column. Where
 * that would leave the GPU idle, a block holds one, and several threads share each column. As
 * LAPACK does, the kernels read the arrays of routines.def by columns, and so see the transposes.
 *
 * K is that of a routine with fused operands, and also has:
 *     ROWS, COLUMNS     of a matrix as the kernels see it, with ROWS >= COLUMNS
 *     PARTS             the threads that share a column
 *     VECTORS           whether they are wanted
 *     SPLIT             whether two blocks share a matrix: see svd
 *     ELEMENTS          of working memory for each matrix
 *     IN_SHARED         whether that is shared memory, or else `workspace`
 *     batch, per_block  how many matrices there are, in all and in a block */
#pragma once

#include "kernels/linalg/arithmetic.cuh"
#include "kernels/linalg/spectral/sizes.h"

extern __shared__ c32_cdouble spectral_shared[];

namespace linalg::spectral
{

/* The op gives a matrix whose largest part is near 1. Here it is multiplied by UNIT, which centres
 * it in the range where squares are safe: no sum of them overflows, and one under TINY_SQUARE is of
 * values that are negligible many times over. */
template <class Real>
struct Limits {
    static constexpr bool SINGLE = sizeof(Real) == 4;
    static constexpr Real UNIT = 0x1p40;
    static constexpr Real EPSILON = SINGLE ? 0x1p-23 : 0x1p-52;
    static constexpr Real TINY_SQUARE = SINGLE ? 0x1p-110 : 0x1p-900;
};

/* Takes a pair of columns (x, y) to (c x + s y, c y - s x). */
template <class Real>
struct alignas(2 * sizeof(Real)) Rotation {
    Real c, s;
};

/* The rotations of one sweep of the QR iteration. Entry i is for columns i and i + 1. */
template <class Real, int N>
struct Sweep {
    Rotation<Real> left[N], right[N];
    int first, last; /* the columns that it touches */
};

template <class K>
using SweepOf = Sweep<RealOf<typename K::Value>, K::COLUMNS>;

/* All that belongs to a matrix but its elements. It is always in shared memory. */
template <class T, int N>
struct alignas(16) State {
    using Real = RealOf<T>;
    union {
        struct {        /* during the reduction */
            T tau[N];   /* of the reflectors that act from the left */
            T other[N]; /* svd: the same from the right; eigh: the matrix times a reflector */
        };
        Sweep<Real, N> sweeps[2]; /* during the iteration */
    };
    Real d[N], e[N]; /* the diagonal, and the one beside it */
    int source[N];   /* the column that goes to each column of the result */
};

/* One of the threads of a matrix. PARTS neighbours share a row or a column, and take its elements
 * in turn. Their `line` is its number, and is past the matrix for threads that only fill a warp. */
template <int N, int PARTS_>
struct Thread {
    static constexpr int PARTS = PARTS_, COUNT = SPECTRAL_THREADS(N, PARTS), LINES = COUNT / PARTS;
    /* The neighbours that share a sum which every thread needs. */
    static constexpr int SHARERS = PARTS == 1 ? 1 : N > 32 ? 32 : PARTS;

    int rank = threadIdx.x % COUNT, line = rank / PARTS, part = rank % PARTS;

    DEVICE bool has_line_after(int k) const { return line > k && (LINES == N || line < N); }
};

template <class K>
struct Block {
    using T = typename K::Value;
    using Real = RealOf<T>;
    static constexpr int M = K::ROWS, N = K::COLUMNS, LEADING = SPECTRAL_LEADING(M, K::PARTS);
    static constexpr int THREADS = SPECTRAL_THREADS(N, K::PARTS); /* for each matrix */
    static_assert(sizeof(State<T, N>) <= SPECTRAL_STATE_BYTES(N, sizeof(Real)));

    const K &k;
    int own = threadIdx.x / THREADS; /* this thread's matrix */
    Thread<N, K::PARTS> thread = {};
    c32_int first_matrix = c32_int(blockIdx.x >> K::SPLIT) * k.per_block;
    int count = int(min(c32_int(k.per_block), k.batch - first_matrix)); /* that exist */

    DEVICE State<T, N> &state(int matrix) const { return ((State<T, N> *)spectral_shared)[matrix]; }

    DEVICE T *elements(int matrix) const
    {
        if constexpr (K::IN_SHARED)
            return (T *)&state(k.per_block) + matrix * K::ELEMENTS;
        else
            return k.workspace + (c32_int(blockIdx.x) * k.per_block + matrix) * K::ELEMENTS;
    }

    /* Calls visit(matrix, row, column, index) for each element of some (ROWS, N) matrices, with
     * neighbouring threads on neighbouring indices. */
    template <int ROWS, class Visit>
    DEVICE void for_each_element(int matrices, Visit visit) const
    {
#pragma unroll 4
        for (int i = threadIdx.x; i < matrices * ROWS * N; i += int(k.per_block) * THREADS)
            visit(i / (ROWS * N), i % ROWS, i / ROWS % N, first_matrix * (ROWS * N) + i);
    }

    /* Matrices past the end of the batch are zero, so that their threads can meet every barrier. */
    DEVICE void load() const
    {
        for_each_element<M>(k.per_block, [&](int matrix, int row, int column, c32_int) {
            T value =
                matrix < count ? k.operand0(first_matrix + matrix, column, row) : from_parts<T>(0);
            elements(matrix)[column * LEADING + row] = scale(value, Limits<Real>::UNIT);
        });
        __syncthreads();
    }

    /* Writes d in order, and notes that order for store_columns. Each thread counts the values that
     * come before its own. */
    template <bool DESCENDING>
    DEVICE void store_values() const
    {
        State<T, N> &s = state(own);
        int column = thread.rank;
        if (column < N)
            s.source[column] = column; /* a NaN has no place, and must not leave a wild index */
        __syncthreads();
        if (column < N) {
            Real value = s.d[column];
            int place = 0;
            for (int j = 0; j < N; j++)
                place += s.d[j] == value ? j < column
                         : DESCENDING    ? s.d[j] > value
                                         : s.d[j] < value;
            s.source[place] = column;
            if (own < count)
                k.result0[(first_matrix + own) * N + place] = value / Limits<Real>::UNIT;
        }
        __syncthreads();
    }

    /* Writes the matrices that lie first in the working memory, with their columns in order. */
    DEVICE void store_columns(T *output) const
    {
        for_each_element<M>(count, [&](int matrix, int row, int column, c32_int index) {
            output[index] = elements(matrix)[state(matrix).source[column] * LEADING + row];
        });
    }

    /* The same for the (N, N) matrices at `offset`, but writes their adjoints. */
    template <int V_LEADING>
    DEVICE void store_adjoints(T *output, int offset) const
    {
        for_each_element<N>(count, [&](int matrix, int row, int column, c32_int index) {
            const T *v = elements(matrix) + offset;
            output[index] = conjugate(v[state(matrix).source[row] * V_LEADING + column]);
        });
    }
};

} // namespace linalg::spectral
