/* Blocked Gaussian elimination, back substitution and Cholesky factorisation of one matrix in a
 * thread group's memory (group.cuh).
 *
 * The matrix has K::ORDER rows of K::PITCH elements, which is odd, so that a column has no bank
 * conflicts. K::SIDES right-hand sides follow it in each row. One warp factors a panel of a few
 * columns, or with K::TALL_PANELS the whole block does (panel.cuh). Then the whole group updates
 * the rest, which it loads and stores once for each panel. */
#pragma once

#include "kernels/linalg/group.cuh"
#include "kernels/linalg/panel.cuh"
#include "kernels/linalg/pivots.h"

namespace linalg
{

/* pivots.h says what the CAREFUL form is for. */
template <class T, class K, bool CAREFUL = false>
struct Elimination {
    using G = Group<T, K>;
    using Real = RealOf<T>;
    static constexpr int N = K::ORDER, WIDTH = N + K::SIDES;

    /* The CAREFUL form seldom runs, and narrow panels compile faster. */
    static constexpr int WIDEST = (N < 48 ? 4 : 8) / (CAREFUL ? 2 : 1);
    static constexpr int PANEL = N < WIDEST ? N : WIDEST;
    static constexpr int LANES = G::SIZE < 32 ? G::SIZE : 32; /* that work on a panel */
    static constexpr bool SINGLE = sizeof(RealOf<typename K::Value>) == sizeof(float);

    static constexpr int order = N;
    T *a;

    DEVICE T &at(int row, int column) const { return a[row * K::PITCH + column]; }

    /* The threads that lie side by side along that many columns: at most one row of banks, or in
     * device memory a warp. */
    __device__ static constexpr int lanes_along(int columns)
    {
        int lanes = 1, most = K::IN_SHARED ? 128 / sizeof(T) : 32;
        while (lanes < columns && lanes < G::SIZE && lanes < most)
            lanes *= 2;
        return lanes;
    }

    /* Subtracts the product of the panel at column `panel` and of right(k, column), from the rows
     * [top, bottom) of the columns [left, WIDTH). LOWER skips most of the upper triangle. In device
     * memory a thread loads a RUN of rows before it stores any, so that their latencies overlap. */
    template <int ACROSS, bool LOWER = false, class Right>
    DEVICE void update(int top, int bottom, int left, int panel, Right right) const
    {
        constexpr int DOWN = G::SIZE / ACROSS, RUN = K::IN_SHARED ? 1 : 4;
#pragma unroll 1
        for (int column = left + G::rank() % ACROSS; column < WIDTH; column += ACROSS) {
            T factors[PANEL];
#pragma unroll
            for (int k = 0; k < PANEL; k++)
                factors[k] = right(k, column);
#pragma unroll(RUN == 1 ? 2 : 1)
            for (int first = top + G::rank() / ACROSS; first < bottom; first += RUN * DOWN) {
                T sums[RUN];
#pragma unroll
                for (int i = 0; i < RUN; i++)
                    sums[i] = first + i * DOWN < bottom ? at(first + i * DOWN, column) : T{};
#pragma unroll
                for (int i = 0; i < RUN; i++) {
                    int row = min(first + i * DOWN, bottom - 1);
#pragma unroll
                    for (int k = 0; k < PANEL; k++)
                        sums[i] = subtract_product(sums[i], at(row, panel + k), factors[k]);
                }
#pragma unroll
                for (int i = 0; i < RUN; i++)
                    if (first + i * DOWN < bottom)
                        at(first + i * DOWN, column) = sums[i];
            }
            top += LOWER ? ACROSS : 0;
        }
    }

    /* ---- LU with partial pivoting ---- */

    /* Of an entry on or below the diagonal, before it is divided by its pivot. See pivots.h. */
    DEVICE bool has_cancelled(int row, int column) const
    {
        cancellation terms = cancellation_start(norm1(at(row, column)), column, SINGLE, CAREFUL);
#pragma unroll 4
        for (int k = column - 1; k >= 0; k--)
            cancellation_add(&terms, double(norm1(at(row, k))) * norm1(at(k, column)));
        return terms.cause > 0;
    }

    /* Among the rows [top, bottom) of a column. For the lanes that work on a panel. */
    DEVICE Candidate<Real> largest_in(int column, int top, int bottom) const
    {
        Candidate<Real> best = {-1, top};
        for (int row = top + G::rank(); row < bottom; row += LANES)
            best.offer(Candidate<Real>::of(at(row, column), row));
        return best.template over_lanes<LANES>();
    }

    /* No multiplier has a norm1 over 2, so most entries are plainly too large to have cancelled. */
    DEVICE void clear_cancelled(int column) const
    {
        double bound = 4 * cancellation_start(0, column, SINGLE, true).tolerance *
                       largest_in(column, 0, column).size;
        for (int row = column + G::rank(); row < N; row += LANES) {
            Real size = norm1(at(row, column));
            if (size > 0 && size <= bound && has_cancelled(row, column))
                at(row, column) = T{};
        }
        __syncwarp();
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
            int best = largest_in(j, j, N).row;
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
            for (int row = j + 1 + G::rank(); row < N; row += LANES) {
                T multiplier = at(row, j) = divide(at(row, j), divisor_of(above[k]));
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

    /* The same, by a group that is a whole block and has a thread for each row. */
    DEVICE bool factor_tall_panel(int panel) const
    {
        __shared__ RowMove moves[PANEL];
        bool odd = false;
        Panel<T, PANEL, 1, Elimination>{*this, panel}.factor(
            moves, [&](int row, Candidate<Real> pivot) { odd ^= pivot.row != row; });
        for (int first = 0; first < WIDTH; first += G::SIZE / PANEL) {
            int column = first + G::rank() / PANEL;
            move_rows<T, PANEL>(*this, panel, moves, column, column < WIDTH);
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
            if constexpr (K::TALL_PANELS && !CAREFUL)
                odd ^= factor_tall_panel(panel);
            else if (G::rank() < LANES)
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
                T entry = at(row, j) = row == j ? from_parts<T>(root) : scale(at(row, j), inverse);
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
