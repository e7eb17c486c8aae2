/* Blocked Gaussian elimination, back substitution and Cholesky factorisation of one matrix in a
 * thread group's memory (group.cuh).
 *
 * The matrix has K::ORDER rows of K::PITCH elements, which is odd, so that a column has no bank
 * conflicts. K::SIDES right-hand sides follow it in each row. One warp factors a panel of a few
 * columns, and then the whole group updates the rest, which it loads and stores once for each
 * panel. */
#pragma once

#include "kernels/linalg/group.cuh"
#include "kernels/linalg/pivots.h"

namespace linalg
{

/* The CAREFUL form (pivots.h) seldom runs, and has narrow panels, which compile faster. */
template <class T, class K, bool CAREFUL = false>
struct Elimination {
    using G = Group<T, K>;
    using Real = decltype(real_part(T()));
    static constexpr int N = K::ORDER, WIDTH = N + K::SIDES;
    static constexpr int WIDEST = CAREFUL ? 2 : N < 48 ? 4 : 8, PANEL = N < WIDEST ? N : WIDEST;
    static constexpr int LANES = G::SIZE < 32 ? G::SIZE : 32; /* that work on a panel */
    static constexpr bool SINGLE = sizeof(real_part(typename K::Value())) == sizeof(float);

    T *a;

    DEVICE T &at(int row, int column) const { return a[row * K::PITCH + column]; }

    /* The threads that lie side by side along that many columns: at most one row of banks. */
    __device__ static constexpr int lanes_along(int columns)
    {
        int lanes = 1;
        while (lanes < columns && lanes < G::SIZE && lanes * sizeof(T) < 128)
            lanes *= 2;
        return lanes;
    }

    /* Subtracts the product of the panel at column `panel` and of right(k, column), from the rows
     * [top, bottom) of the columns [left, WIDTH). LOWER skips most of the upper triangle. */
    template <int ACROSS, bool LOWER = false, class Right>
    DEVICE void update(int top, int bottom, int left, int panel, Right right) const
    {
#pragma unroll 1
        for (int column = left + G::rank() % ACROSS; column < WIDTH; column += ACROSS) {
            T factors[PANEL];
#pragma unroll
            for (int k = 0; k < PANEL; k++)
                factors[k] = right(k, column);
#pragma unroll 2
            for (int row = top + G::rank() / ACROSS; row < bottom; row += G::SIZE / ACROSS) {
                T sum = at(row, column);
#pragma unroll
                for (int k = 0; k < PANEL; k++)
                    sum = subtract_product(sum, at(row, panel + k), factors[k]);
                at(row, column) = sum;
            }
            top += LOWER ? ACROSS : 0;
        }
    }

    /* ---- LU with partial pivoting ---- */

    DEVICE void clear_cancelled(int column) const
    {
        for (int row = column + G::rank(); row < N; row += LANES) {
            cancellation terms = cancellation_start(norm1(at(row, column)), column, SINGLE, true);
            for (int k = column - 1; k >= 0; k--)
                cancellation_add(&terms, norm1(at(row, k)) * norm1(at(k, column)));
            if (terms.cause > 0)
                at(row, column) = T{};
        }
        __syncwarp();
    }

    /* The first of the largest. A NaN counts as infinite, so that it spreads. */
    DEVICE int pivot_row(int column) const
    {
        Real most = -1;
        int best = column;
        for (int row = column + G::rank(); row < N; row += LANES) {
            Real size = fmin(norm1(at(row, column)), Real(__int_as_float(0x7f800000)));
            if (size > most)
                most = size, best = row;
        }
#if __CUDA_ARCH__ >= 800
        if constexpr (LANES == 32 && sizeof(Real) == sizeof(int)) {
            int bits = __float_as_int(most);
            return __reduce_min_sync(ALL_LANES,
                                     bits == __reduce_max_sync(ALL_LANES, bits) ? best : N);
        }
#endif
#pragma unroll
        for (int step = LANES / 2; step > 0; step /= 2) {
            Real size = __shfl_xor_sync(ALL_LANES, most, step);
            int row = __shfl_xor_sync(ALL_LANES, best, step);
            if (size > most || (size == most && row < best))
                most = size, best = row;
        }
        return best;
    }

    /* Returns whether it exchanged rows an odd number of times. */
    DEVICE bool factor_panel(int panel) const
    {
        bool odd = false;
#pragma unroll
        for (int k = 0; k < PANEL; k++) {
            int j = panel + k;
            if (N % PANEL && j >= N)
                break;
            if constexpr (CAREFUL)
                clear_cancelled(j);
            int best = pivot_row(j);
            odd ^= best != j;
            __syncwarp();
#pragma unroll 4
            for (int column = G::rank(); column < WIDTH; column += LANES) {
                T upper = at(j, column), lower = at(best, column);
                at(best, column) = upper;
                at(j, column) = lower;
            }
            __syncwarp();
            T above[PANEL];
#pragma unroll
            for (int later = k; later < PANEL; later++)
                above[later] = at(j, min(panel + later, N - 1));
            if (norm1(above[k]) == 0) /* and so is the rest of the column */
                above[k] = from_real<T>(Real(1));
            for (int row = j + 1 + G::rank(); row < N; row += LANES) {
                /* Unlike x * (1 / x), x / x is exactly 1, so that a repeated row becomes zero. */
                T multiplier = at(row, j) = divide(at(row, j), above[k]);
#pragma unroll
                for (int later = k + 1; later < PANEL; later++)
                    if (N % PANEL == 0 || panel + later < N)
                        at(row, panel + later) =
                            subtract_product(at(row, panel + later), multiplier, above[later]);
            }
            __syncwarp();
        }
        return odd;
    }

    /* Finishes the panel's rows of U, from column `left` on. */
    DEVICE void substitute_forward(int panel, int left) const
    {
        for (int column = left + G::rank(); column < WIDTH; column += G::SIZE) {
            T known[PANEL];
#pragma unroll
            for (int k = 0; k < PANEL; k++) {
                if (N % PANEL && panel + k >= N)
                    break;
                known[k] = at(panel + k, column);
#pragma unroll
                for (int earlier = 0; earlier < k; earlier++)
                    known[k] =
                        subtract_product(known[k], at(panel + k, panel + earlier), known[earlier]);
                at(panel + k, column) = known[k];
            }
        }
    }

    /* Leaves L and U in place of the matrix, and applies L's inverse to the right-hand sides. The
     * group's first thread learns whether the permutation is odd. */
    DEVICE bool factor() const
    {
        bool odd = false;
#pragma unroll 1
        for (int panel = 0; panel < N; panel += PANEL) {
            int next = min(panel + PANEL, N);
            if (G::rank() < LANES)
                odd ^= factor_panel(panel);
            G::sync();
            substitute_forward(panel, next);
            G::sync();
            if (next == N)
                break;
            update<lanes_along(WIDTH - PANEL)>(
                next, N, next, panel, [&](int k, int column) { return at(panel + k, column); });
            G::sync();
        }
        return odd;
    }

    /* After `factor`, in every thread. See pivots.h. */
    DEVICE bool is_suspect() const
    {
        bool suspect = false;
        for (int row = G::rank(); row < N; row += G::SIZE) {
            Real largest = 0;
#pragma unroll 4
            for (int k = 0; k < row; k++)
                largest =
                    fmax(largest, norm1(at(row, k)) * fmax(norm1(at(k, row)), norm1(at(k, k))));
            suspect |= !(norm1(at(row, row)) > suspect_share(SINGLE) * largest);
        }
        return G::any(suspect);
    }

    DEVICE bool has_zero_pivot() const
    {
        bool zero = false;
        for (int row = G::rank(); row < N; row += G::SIZE)
            zero |= norm1(at(row, row)) == 0;
        return G::any(zero);
    }

    /* Solves with the upper triangle, in place of the right-hand sides. */
    DEVICE void substitute_back() const
    {
#pragma unroll 1
        for (int panel = N - PANEL; panel > -PANEL; panel -= PANEL) {
#pragma unroll 1
            for (int column = N + G::rank(); column < WIDTH; column += G::SIZE) {
                T known[PANEL];
#pragma unroll
                for (int k = PANEL - 1; k >= 0; k--) {
                    int row = panel + k;
                    if (N % PANEL && row < 0)
                        break;
                    T sum = at(row, column);
#pragma unroll
                    for (int later = PANEL - 1; later > k; later--)
                        sum = subtract_product(sum, at(row, panel + later), known[later]);
                    at(row, column) = known[k] = divide(sum, at(row, row));
                }
            }
            G::sync();
            if (panel <= 0)
                break;
            update<lanes_along(K::SIDES)>(0, panel, N, panel,
                                          [&](int k, int column) { return at(panel + k, column); });
            G::sync();
        }
    }

    /* ---- Cholesky ---- */

    DEVICE bool cholesky_panel(int panel) const
    {
        bool failed = false;
#pragma unroll
        for (int k = 0; k < PANEL; k++) {
            int j = panel + k;
            if (N % PANEL && j >= N)
                break;
            Real square = real_part(at(j, j)), root = sqrt(square), inverse = 1 / root;
            failed |= !(square > 0);
            T beside[PANEL];
#pragma unroll
            for (int later = k + 1; later < PANEL; later++)
                beside[later] = conjugate(scale(at(min(panel + later, N - 1), j), inverse));
            __syncwarp();
            for (int row = j + G::rank(); row < N; row += LANES) {
                T entry = at(row, j) = row == j ? from_real<T>(root) : scale(at(row, j), inverse);
#pragma unroll
                for (int later = k + 1; later < PANEL; later++)
                    if (N % PANEL == 0 || panel + later < N)
                        at(row, panel + later) =
                            subtract_product(at(row, panel + later), entry, beside[later]);
            }
            __syncwarp();
        }
        return failed;
    }

    /* Replaces the lower triangle by its factor, and the upper by anything. The group's first
     * thread learns whether the matrix is not positive definite. */
    DEVICE bool cholesky() const
    {
        bool failed = false;
#pragma unroll 1
        for (int panel = 0; panel < N; panel += PANEL) {
            int next = panel + PANEL;
            if (G::rank() < LANES)
                failed |= cholesky_panel(panel);
            G::sync();
            if (next >= N)
                break;
            update<lanes_along(N - PANEL), true>(next, N, next, panel, [&](int k, int column) {
                return conjugate(at(column, panel + k));
            });
            G::sync();
        }
        return failed;
    }
};

} // namespace linalg
