/* What spread.cuh and interpolate.cuh share: the sorted points, and the weights of a point's
 * window. docs/internals/nufft.md describes the method. */
#pragma once

#include "kernels/routines/element.cuh"
#include "kernels/routines/gridding/bins.h"

struct GridLayout {
    c32_int points, batch, number_bits;
    c32_int bins[GRID_MAX_RANK]; /* along each axis that the grid has, the slowest first */
    c32_int all_bins;
};

/* The types and sizes of one call. A thread works on GROUP transforms of the batch at a time. */
template <class RealType, int GRID_RANK, int WINDOW_WIDTH, int GROUP_SIZE>
struct Gridding {
    using Real = RealType;
    using Complex = Element<Real, 2>;
    static constexpr int RANK = GRID_RANK, WIDTH = WINDOW_WIDTH, GROUP = GROUP_SIZE;
    static constexpr int EDGE_BITS = BIN_EDGE_BITS(RANK), EDGE = 1 << EDGE_BITS;
    static constexpr int BIN_BITS = RANK * EDGE_BITS;
    static constexpr int TERMS = WIDTH + 1;

    /* A number for each cell that a point touches along one axis. It is read 16 bytes at a time. */
    struct alignas(16) Taps {
        Real tap[WIDTH];
    };

    /* The coefficients of the window's polynomials, for shared memory. */
    struct Window {
        Taps terms[RANK][TERMS];

        /* Every thread of the block must call it. */
        DEVICE void fill(const Real *polynomials)
        {
            for (int i = threadIdx.x; i < RANK * TERMS * WIDTH; i += blockDim.x)
                terms[i / WIDTH / TERMS][i / WIDTH % TERMS].tap[i % WIDTH] = load(polynomials + i);
            __syncthreads();
        }

        DEVICE Taps weights(int axis, Real offset) const
        {
            Taps sums = terms[axis][0];
#pragma unroll
            for (int term = 1; term < TERMS; term++) {
                Taps coefficients = terms[axis][term];
#pragma unroll
                for (int i = 0; i < WIDTH; i++)
                    sums.tap[i] = fma(sums.tap[i], offset, coefficients.tap[i]);
            }
            return sums;
        }
    };

    /* A bin's index along each axis. */
    struct Bin {
        unsigned at[RANK];

        DEVICE Bin(const GridLayout &layout, unsigned number)
        {
#pragma unroll
            for (int axis = RANK - 1; axis > 0; axis--) {
                at[axis] = number % (unsigned)layout.bins[axis];
                number /= (unsigned)layout.bins[axis];
            }
            at[0] = number;
        }
    };

    /* Where the cell of that number lies in its bin, along one axis. */
    static DEVICE int place_in_bin(unsigned cell, int axis)
    {
        return cell >> (RANK - 1 - axis) * EDGE_BITS & EDGE - 1;
    }

    static DEVICE unsigned extent(const GridLayout &layout, int axis)
    {
        return (unsigned)layout.bins[axis] * EDGE;
    }

    static DEVICE unsigned groups(const GridLayout &layout)
    {
        return (unsigned)((layout.batch + GROUP - 1) / GROUP);
    }
};

DEVICE unsigned cell_of_key(const GridLayout &layout, c32_uint key)
{
    return (unsigned)(key >> layout.number_bits);
}

DEVICE unsigned point_of_key(const GridLayout &layout, c32_uint key)
{
    return (unsigned)(key & ((c32_uint)1 << layout.number_bits) - 1);
}

/* sum += weight * value */
template <class Real>
DEVICE void add_weighted(Element<Real, 2> &sum, Real weight, const Element<Real, 2> &value)
{
    sum.part[0] = fma(weight, value.part[0], sum.part[0]);
    sum.part[1] = fma(weight, value.part[1], sum.part[1]);
}
