/* Spreads values from sorted points onto a grid, with no atomic additions. A warp owns one bin, and
 * keeps its cells in registers. It goes through the bin's candidates, which are the points of every
 * bin from which a window can reach it, in a fixed order.
 *
 * The candidates of a crowded bin are cut into pieces, each for a warp of its own. The first
 * piece's sums go to the grid, and each extra piece's to a slot of the workspace:
 *
 *     list_pieces   gives each extra piece a slot
 *     spread        sums every piece
 *     add_pieces    adds the slots to the grid, in the order of their pieces */
#pragma once

#include "kernels/routines/gridding/window.cuh"

struct alignas(16) Piece {
    unsigned bin, number, count; /* it is that one of the bin's `count` pieces */
};

/* The bins that hold one bin's candidates: itself, and those just before it along each axis. On a
 * small grid a bin comes more than once, as its periodic images. */
template <class G>
struct Neighbours {
    static constexpr int SPAN = (G::WIDTH - 2) / G::EDGE + 2; /* along each axis */
    static constexpr int COUNT = G::RANK == 1   ? SPAN
                                 : G::RANK == 2 ? SPAN * SPAN
                                                : SPAN * SPAN * SPAN;

    /* By how many bins that neighbour lies before the bin, along one axis. */
    static DEVICE unsigned distance(unsigned neighbour, int axis)
    {
        return neighbour / (axis == 0 ? 1 : axis == 1 ? SPAN : SPAN * SPAN) % SPAN;
    }

    /* The grid is at least as wide as a window, so an index wraps at most once. */
    static DEVICE unsigned number(const GridLayout &layout, typename G::Bin bin, unsigned neighbour)
    {
        unsigned found = 0;
#pragma unroll
        for (int axis = 0; axis < G::RANK; axis++) {
            unsigned bins = (unsigned)layout.bins[axis], back = distance(neighbour, axis);
            found = found * bins + bin.at[axis] + (bin.at[axis] < back ? bins : 0) - back;
        }
        return found;
    }
};

/* A thread for each bin. Which slots a bin gets may vary, but its sums do not depend on that. */
template <class G>
DEVICE void list_pieces(const c32_int *starts, Piece *slots, c32_uint *used, c32_int piece_length,
                        GridLayout layout)
{
    if (thread_in_grid() >= layout.all_bins)
        return;
    unsigned number = (unsigned)thread_in_grid();
    typename G::Bin bin(layout, number);
    c32_int candidates = 0;
#pragma unroll
    for (int n = 0; n < Neighbours<G>::COUNT; n++) {
        const c32_int *start = starts + Neighbours<G>::number(layout, bin, n);
        candidates += load(start + 1) - load(start);
    }
    if (candidates <= piece_length)
        return;
    unsigned count = (unsigned)((candidates - 1) / piece_length + 1);
    Piece *own = slots + atomicAdd(used, (c32_uint)count - 1);
    for (unsigned piece = 1; piece < count; piece++)
        own[piece - 1] = {number, piece, count};
}

/* Where the cell at that place of a bin lies in the grid. */
template <class G>
DEVICE unsigned grid_index(const GridLayout &layout, typename G::Bin bin, unsigned place)
{
    unsigned index = 0;
#pragma unroll
    for (int axis = 0; axis < G::RANK; axis++)
        index =
            index * G::extent(layout, axis) + bin.at[axis] * G::EDGE + G::place_in_bin(place, axis);
    return index;
}

/* The candidates of one piece, as a list. Each of a warp's first lanes knows one neighbour's part.
 */
template <class G>
struct Candidates {
    static constexpr int NEIGHBOURS = Neighbours<G>::COUNT;
    int count;      /* in the piece */
    int end;        /* of this lane's neighbour, in the list */
    unsigned shift; /* from that neighbour's places in the list to those among the sorted points */

    DEVICE Candidates(const GridLayout &layout, const c32_int *starts, typename G::Bin bin,
                      c32_int skipped, c32_int piece_length)
    {
        int lane = threadIdx.x % 32;
        const c32_int *range =
            starts + Neighbours<G>::number(layout, bin, min(lane, NEIGHBOURS - 1));
        c32_int stop = load(range + 1), through = lane < NEIGHBOURS ? stop - load(range) : 0;
#pragma unroll
        for (int distance = 1; distance < NEIGHBOURS; distance *= 2) {
            c32_int earlier = __shfl_up_sync(~0u, through, distance);
            through += lane >= distance ? earlier : 0;
        }
        through -= skipped;
        end = (int)max(min(through, piece_length), (c32_int)0);
        shift = (unsigned)(stop - through);
        count = __shfl_sync(~0u, end, NEIGHBOURS - 1);
    }

    struct Point {
        c32_uint key;
        typename G::Real offset[G::RANK];
        int neighbour;
    };

    /* The whole warp must call it. Past the end of the list it gives the last candidate. */
    DEVICE Point at(const GridLayout &layout, const c32_uint *keys, const typename G::Real *offsets,
                    int place) const
    {
        place = min(place, count - 1);
        Point point = {};
#pragma unroll
        for (int step = 16; step > 0; step /= 2)
            if (step < NEIGHBOURS) {
                int passed = min(point.neighbour + step, NEIGHBOURS) - 1;
                point.neighbour += __shfl_sync(~0u, end, passed) <= place ? step : 0;
            }
        unsigned sorted = place + __shfl_sync(~0u, shift, point.neighbour);
        point.key = load(keys + sorted);
#pragma unroll
        for (int axis = 0; axis < G::RANK; axis++)
            point.offset[axis] = load(offsets + axis * layout.points + sorted);
        return point;
    }
};

/* Up to 32 points whose windows reach a bin, in a warp's shared memory. */
template <class G>
struct Chunk {
    using Real = typename G::Real;
    using Complex = typename G::Complex;

    /* For each cell of the bin along one axis; 0 outside the window. */
    struct alignas(16) Weights {
        Real cell[G::EDGE];
    };
    struct alignas(16) Values {
        Complex transform[G::GROUP];
    };
    struct {
        Weights along[G::RANK];
        unsigned point; /* it also keeps the rows from starting in the same bank */
    } rows[32];
    Values values[32];

    /* Each lane offers a candidate. Keeps those that reach the bin, in order, and counts them. */
    DEVICE int fill(const GridLayout &layout, const typename G::Window &window,
                    const typename Candidates<G>::Point &point, bool reaches,
                    const Complex *all_values, c32_int first_transform)
    {
        int lane = threadIdx.x % 32, first[G::RANK];
#pragma unroll
        for (int axis = 0; axis < G::RANK; axis++) {
            first[axis] = G::place_in_bin(cell_of_key(layout, point.key), axis) -
                          G::EDGE * (int)Neighbours<G>::distance(point.neighbour, axis);
            reaches &= first[axis] > -G::WIDTH;
        }
        unsigned kept = __ballot_sync(~0u, reaches);
        if (!kept)
            return 0;
        int count = __popc(kept);
        auto &row = rows[__popc(kept & (1u << lane) - 1)];
        if (reaches)
            row.point = point_of_key(layout, point.key);
        __syncwarp();

        /* Neighbouring lanes load one point's values, which arrive while the weights are made. */
        Complex loaded[G::GROUP];
#pragma unroll
        for (int i = 0; i < G::GROUP; i++) {
            int item = 32 * i + lane;
            c32_int transform = min(first_transform + item % G::GROUP, layout.batch - 1);
            unsigned from = rows[min(item / G::GROUP, count - 1)].point;
            loaded[i] = load(all_values + from * layout.batch + transform);
        }
        if (reaches) {
#pragma unroll
            for (int axis = 0; axis < G::RANK; axis++) {
                row.along[axis] = {};
                typename G::Taps weights = window.weights(axis, point.offset[axis]);
#pragma unroll
                for (int i = 0; i < G::WIDTH; i++)
                    if ((unsigned)(first[axis] + i) < G::EDGE)
                        row.along[axis].cell[first[axis] + i] = weights.tap[i];
            }
        }
#pragma unroll
        for (int i = 0; i < G::GROUP; i++)
            values[(32 * i + lane) / G::GROUP].transform[(32 * i + lane) % G::GROUP] = loaded[i];
        __syncwarp();
        return count;
    }
};

/* The cells of a bin that one lane owns: one in a line, and two of a column in each square. */
template <class G>
struct LaneSums {
    using Real = typename G::Real;
    using Complex = typename G::Complex;
    static constexpr int ROWS = G::RANK > 1 ? 2 : 1, PLANES = G::RANK > 2 ? G::EDGE : 1;
    static constexpr int CELLS = PLANES * ROWS;

    Complex recent[CELLS][G::GROUP] = {}, total[CELLS][G::GROUP] = {};

    static DEVICE unsigned column() { return threadIdx.x % G::EDGE; }
    static DEVICE unsigned row_pair() { return threadIdx.x % 32 / G::EDGE; }

    /* Of one of the lane's cells, in the bin. */
    static DEVICE unsigned place(int cell)
    {
        return ((cell / ROWS * G::EDGE + row_pair() * ROWS + cell % ROWS) * G::EDGE) + column();
    }

    DEVICE void add_point(const typename Chunk<G>::Weights *along, typename Chunk<G>::Values values)
    {
        Real across = along[G::RANK - 1].cell[column()], in_plane[ROWS] = {across};
        if constexpr (G::RANK > 1) {
            auto pair =
                reinterpret_cast<const Pack<Real, 2> *>(along[G::RANK - 2].cell)[row_pair()];
            in_plane[0] = across * pair.lane[0];
            in_plane[1] = across * pair.lane[1];
        }
        if constexpr (G::RANK < 3) {
#pragma unroll
            for (int y = 0; y < ROWS; y++)
#pragma unroll
                for (int t = 0; t < G::GROUP; t++)
                    add_weighted(recent[y][t], in_plane[y], values.transform[t]);
        } else {
            typename Chunk<G>::Weights planes = along[0];
#pragma unroll
            for (int y = 0; y < ROWS; y++)
#pragma unroll
                for (int t = 0; t < G::GROUP; t++) {
                    const Real *value = values.transform[t].part;
                    Complex weighted = {in_plane[y] * value[0], in_plane[y] * value[1]};
#pragma unroll
                    for (int z = 0; z < PLANES; z++)
                        add_weighted(recent[z * ROWS + y][t], planes.cell[z], weighted);
                }
        }
    }

    /* Moves the recent sums to the totals, and leaves behind what that rounds off (Kahan's
     * summation). So the error does not grow with the number of points in a cluster. */
    DEVICE void carry()
    {
#pragma unroll
        for (int i = 0; i < CELLS * G::GROUP * 2; i++) {
            Real &small = recent[i / 2 / G::GROUP][i / 2 % G::GROUP].part[i % 2];
            Real &large = total[i / 2 / G::GROUP][i / 2 % G::GROUP].part[i % 2];
            Real sum = large + small;
            small += large - sum;
            large = sum;
        }
    }
};

/* A warp for each slot, and then one for each bin; and all that for each group of transforms. */
template <class G, class Real = typename G::Real, class Complex = typename G::Complex>
DEVICE void spread(const Complex *values, const c32_uint *keys, const Real *offsets,
                   const c32_int *starts, const Real *polynomials, const Piece *slots,
                   const c32_uint *used, Complex *grid, Complex *slot_sums, c32_int piece_length,
                   c32_int slot_count, GridLayout layout)
{
    __shared__ typename G::Window window;
    __shared__ Chunk<G> chunks[SPREAD_WARPS];
    window.fill(polynomials);

    c32_int task = (c32_int)(blockIdx.x / G::groups(layout)) * SPREAD_WARPS + threadIdx.x / 32;
    c32_int first_transform = (c32_int)(blockIdx.x % G::groups(layout)) * G::GROUP;
    bool is_extra = task < slot_count;
    if (is_extra ? task >= load(used) : task >= slot_count + layout.all_bins)
        return;
    Piece piece = is_extra ? load(slots + task) : Piece{(unsigned)(task - slot_count)};
    typename G::Bin bin(layout, piece.bin);
    Candidates<G> candidates(layout, starts, bin, piece.number * piece_length, piece_length);

    LaneSums<G> sums;
    if (candidates.count > 0) {
        Chunk<G> &chunk = chunks[threadIdx.x / 32];
        int lane = threadIdx.x % 32;
        auto next = candidates.at(layout, keys, offsets, lane);
        for (int done = 0; done < candidates.count; done += 32) {
            auto point = next;
            next = candidates.at(layout, keys, offsets, done + 32 + lane);
            int count = chunk.fill(layout, window, point, done + lane < candidates.count, values,
                                   first_transform);
#pragma unroll(LaneSums <G>::CELLS *G::GROUP > 4 ? 2 : 4)
            for (int i = 0; i < count; i++)
                sums.add_point(chunk.rows[i].along, chunk.values[i]);
            sums.carry();
            __syncwarp();
        }
    }

    c32_int cells = (is_extra ? 1 : layout.all_bins) << G::BIN_BITS;
    Complex *to =
        (is_extra ? slot_sums + task * layout.batch * cells : grid) + first_transform * cells;
#pragma unroll
    for (int cell = 0; cell < LaneSums<G>::CELLS; cell++) {
        unsigned place = LaneSums<G>::place(cell);
        unsigned index = is_extra ? place : grid_index<G>(layout, bin, place);
#pragma unroll
        for (int t = 0; t < G::GROUP; t++)
            if (first_transform + t < layout.batch)
                to[t * cells + index] = sums.total[cell][t];
    }
}

/* A thread for each number in the slots. Those of a bin's first extra piece add up all of its. */
template <class G, class Complex = typename G::Complex>
DEVICE void add_pieces(const Piece *slots, const c32_uint *used, const Complex *slot_sums,
                       Complex *grid, GridLayout layout)
{
    c32_int slot_size = layout.batch << G::BIN_BITS, slot = thread_in_grid() / slot_size;
    if (slot >= load(used))
        return;
    Piece piece = load(slots + slot);
    if (piece.number != 1)
        return;
    c32_int transform = thread_in_grid() % slot_size >> G::BIN_BITS;
    unsigned place = (unsigned)thread_in_grid() % (1 << G::BIN_BITS);
    Complex &cell = grid[transform * (layout.all_bins << G::BIN_BITS) +
                         grid_index<G>(layout, {layout, piece.bin}, place)];
    auto sum = Complex::Sum::from(cell);
#pragma unroll 16
    for (unsigned i = 0; i < piece.count - 1; i++)
        sum = sum + load(slot_sums + thread_in_grid() + i * slot_size);
    cell = Complex::from(sum);
}
