/* The search for pivots, and LU with partial pivoting of a panel: a few columns of a matrix, from
 * the diagonal down. elimination.cuh and blocked_lu.cuh build whole factorisations from it. */
#pragma once

#include "kernels/linalg/arithmetic.cuh"

namespace linalg
{

/* The best pivot so far: the first of the largest. A NaN counts as infinite, so that it spreads. */
template <class Real>
struct Candidate {
    Real size;
    int row;

    template <class T>
    C32_INLINE Candidate of(T entry, int row)
    {
        return {fmin(norm1(entry), Real(__int_as_float(0x7f800000))), row};
    }

    DEVICE void offer(Candidate other)
    {
        if (other.size > size || (other.size == size && other.row < row))
            *this = other;
    }

    /* The best of an aligned group of LANES. The whole warp must call it. */
    template <int LANES>
    DEVICE Candidate over_lanes() const
    {
#if __CUDA_ARCH__ >= 800
        if constexpr (LANES == 32 && sizeof(Real) == sizeof(int)) {
            int bits = __float_as_int(size), most = __reduce_max_sync(ALL_LANES, bits);
            return {__int_as_float(most),
                    int(__reduce_min_sync(ALL_LANES, bits == most ? unsigned(row) : ~0u))};
        }
#endif
        Candidate best = *this;
#pragma unroll
        for (int step = LANES / 2; step > 0; step /= 2)
            best.offer({__shfl_xor_sync(ALL_LANES, best.size, step),
                        __shfl_xor_sync(ALL_LANES, best.row, step)});
        return best;
    }
};

/* What the entries under a pivot are divided by. If it is zero, then so are they. Callers divide,
 * because x / x is exactly 1, unlike x * (1 / x), and so a repeated row becomes zero. */
template <class T>
C32_INLINE T divisor_of(T pivot)
{
    return norm1(pivot) == 0 ? from_parts<T>(1) : pivot;
}

/* A barrier for the BLOCKS of a thread block cluster, which sm_90 has. */
template <int BLOCKS>
C32_INLINE void sync_cluster()
{
    if constexpr (BLOCKS == 1)
        __syncthreads();
    else
        asm volatile("barrier.cluster.arrive; barrier.cluster.wait;" ::: "memory");
}

/* The same place in the shared memory of another block of the cluster. */
template <class T>
C32_INLINE const T *in_block(const T *own, int block)
{
    asm("mapa.u64 %0, %0, %1;" : "+l"(own) : "r"(block));
    return own;
}

/* What a panel's exchanges come to, for each of the rows at its top. */
struct RowMove {
    int source; /* the row that takes its place */
    int target; /* where it goes */
};

/* Each thread of BLOCKS blocks holds one row of the panel in registers. Rows stay where they are:
 * an exchange only changes their `place`, and move_rows applies all of them afterwards. A Matrix
 * has at(row, column), and an `order`. */
template <class T, int PANEL, int BLOCKS, class Matrix>
struct Panel {
    using Best = Candidate<RealOf<T>>;
    static constexpr int STAGE = PANEL < 8 ? PANEL : 8;

    /* A block's best row for the next pivot. */
    struct alignas(16) Offer {
        T row[PANEL];
        Best best;
        int origin;
    };

    Matrix a;
    int panel; /* its first row and column */
    int rank = blockIdx.x % BLOCKS * blockDim.x + threadIdx.x;
    int origin = panel + rank, place = origin, width = min(PANEL, a.order - panel);
    T row[PANEL]; /* from the pivot's column on, since registers cannot be indexed at run time */

    /* The best of all offers, in this block's shared memory. Only `live` columns are left. */
    DEVICE const Offer &choose_pivot(int top, int live) const
    {
        __shared__ Best of_warps[MAX_GROUP / 32];
        __shared__ Offer own[2]; /* in turns, since another block may still be reading the last */
        Best best = place >= top && place < a.order ? Best::of(row[0], place) : Best{-1, top};
        best = best.template over_lanes<32>();
        if (threadIdx.x % 32 == 0)
            of_warps[threadIdx.x / 32] = best;
        __syncthreads();
        best = of_warps[min(threadIdx.x % 32, blockDim.x / 32 - 1)].template over_lanes<32>();

        Offer &offer = own[top % 2];
        if (threadIdx.x == 0)
            offer.best = best;
        if (place == best.row) {
#pragma unroll
            for (int j = 0; j < PANEL; j++)
                if (j < live)
                    offer.row[j] = row[j];
            offer.origin = origin;
        }
        sync_cluster<BLOCKS>();
        if constexpr (BLOCKS == 1)
            return offer;
        else
            return best_in_cluster(offer);
    }

    static DEVICE const Offer &best_in_cluster(const Offer &own)
    {
        using Word = Pack<unsigned, 4>;
        constexpr int WORDS = sizeof(Offer) / sizeof(Word);
        __shared__ Offer offers[BLOCKS];
        for (int i = threadIdx.x; i < BLOCKS * WORDS; i += blockDim.x)
            ((Word *)offers)[i] = in_block((const Word *)&own, i / WORDS)[i % WORDS];
        __syncthreads();
        Best some = offers[threadIdx.x % BLOCKS].best, best = some.template over_lanes<32>();
        return offers[__ffs(__ballot_sync(ALL_LANES, some.size >= 0 && some.row == best.row)) - 1];
    }

    /* Stores column `top` of L and the panel's part of row `top` of U. */
    DEVICE void eliminate(const Offer &pivot, int top, int live)
    {
        if (rank < panel + width - top)
            a.at(pivot.origin, top + rank) = pivot.row[rank];
        place = place == pivot.best.row ? top : place == top ? pivot.best.row : place;
        if (place <= top || place >= a.order)
            return;
        T multiplier = a.at(origin, top) = divide(row[0], divisor_of(pivot.row[0]));
#pragma unroll
        for (int j = 1; j < PANEL; j++)
            if (j < live)
                row[j - 1] = subtract_product(row[j], multiplier, pivot.row[j]);
    }

    /* Fills in the panel's `moves`. The first thread calls note(row, pivot) at each step, with the
     * row that is exchanged for the best Candidate. */
    template <class Note>
    DEVICE void factor(RowMove *moves, Note note)
    {
#pragma unroll
        for (int j = 0; j < PANEL; j++)
            row[j] = origin < a.order && j < width ? a.at(origin, panel + j) : T{};
#pragma unroll
        for (int done = 0; done < PANEL; done += STAGE) {
#pragma unroll 1
            for (int k = done; k < min(done + STAGE, width); k++) {
                const Offer &pivot = choose_pivot(panel + k, PANEL - done);
                if (rank == 0)
                    moves[k].source = pivot.origin, note(panel + k, pivot.best);
                eliminate(pivot, panel + k, PANEL - done);
            }
        }
        if (rank < width)
            moves[rank].target = place;
        sync_cluster<BLOCKS>();
    }
};

/* Makes a panel's exchanges in a column, if it is `wanted`, with one of PANEL neighbouring lanes
 * for each top row. Returns what that row now holds. The whole warp must call it. */
template <class T, int PANEL, class Matrix, class Index>
C32_INLINE T move_rows(Matrix a, int panel, const RowMove *moves, Index column, bool wanted)
{
    int k = threadIdx.x % PANEL;
    wanted &= panel + k < a.order;
    RowMove move = wanted ? moves[k] : RowMove{};
    T rising = wanted ? a.at(move.source, column) : T{};
    T falling = wanted ? a.at(panel + k, column) : rising;
    __syncwarp();
    if (wanted)
        a.at(panel + k, column) = rising;
    if (move.target >= panel + PANEL)
        a.at(move.target, column) = falling;
    return rising;
}

} // namespace linalg
