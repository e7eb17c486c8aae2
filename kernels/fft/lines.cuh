/* Maps blocks to lines. A line is the data of one transform: one combination of the batch
 * loops, which are all but the transform's.
 *
 * There are k.kept combinations of the batch loops that are not reduced, and k.reduced of those
 * that are. The lines that a block holds at once differ in only one of the two. blockIdx.x selects
 * the kept combinations, and the reduced ones are split over gridDim.y blocks. */
#pragma once

#include "kernels/loops/index.cuh"

namespace fft
{

template <class K>
struct Lines {
    using index = typename K::index;
    using Shape = typename K::Shape;
    static constexpr unsigned BATCH = (1u << K::RANK) - 1 - Shape::transformed;
    static constexpr unsigned KEPT = BATCH & ~Shape::reduced, REDUCED = BATCH & Shape::reduced;
    static constexpr int kept_lines = Shape::reduces_lines ? 1 : Shape::lines;
    static constexpr int reduced_lines = Shape::lines / kept_lines;

    const K &k;
    index kept = index(k.backwards ? gridDim.x - 1 - blockIdx.x : blockIdx.x) * kept_lines;
    index reduced = index(blockIdx.y) * reduced_lines;

    /* Moves on to the block's next lines, and tells whether there are any. */
    DEVICE bool advance()
    {
        reduced += index(gridDim.y) * reduced_lines;
        return REDUCED && reduced < k.reduced;
    }

    /* Moves to the lines that this multiprocessor is likely to take next, if there are any. */
    DEVICE bool look_ahead()
    {
        if constexpr (REDUCED != 0)
            return advance();
        kept += k.backwards ? -k.wave : k.wave;
        return kept >= 0 && kept < k.kept;
    }

    /* Sets the loops in MASK. Shape::inner_loop, along which lines are neighbours, changes fastest.
     * If it is cut into strips, each strip goes through all the other loops before the next one
     * starts, so that its part of a broadcast operand stays in the L2 cache. */
    template <unsigned MASK, int LINES>
    DEVICE bool set_indices(index first, int line, index count, index (&i)[K::RANK]) const
    {
        constexpr unsigned INNER = MASK & (1u << Shape::inner_loop);
        index flat = LINES == 1 ? first : min(first + line, count - 1);
        if constexpr (INNER && Shape::strip) {
            index strips = wrapping(flat) / Shape::strip, strip = k.others->quotient(strips);
            i[Shape::inner_loop] = strip * Shape::strip + wrapping(flat) % Shape::strip;
            unravel<MASK - INNER>(strips - strip * k.others->value, k.extent, i);
        } else if constexpr (INNER && MASK != INNER) {
            index rest = k.extent[Shape::inner_loop].quotient(flat);
            i[Shape::inner_loop] = flat - rest * k.extent[Shape::inner_loop].value;
            unravel<MASK - INNER>(rest, k.extent, i);
        } else {
            unravel<MASK>(flat, k.extent, i);
        }
        return LINES == 1 || first + line < count;
    }

    DEVICE bool locate_kept(int line, index (&i)[K::RANK]) const
    {
        return set_indices<KEPT, kept_lines>(kept, line, k.kept, i);
    }

    /* Sets the batch loops. For a line past the end it sets the last one and returns false, so that
     * loads need no branch. */
    DEVICE bool locate(int line, index (&i)[K::RANK]) const
    {
        return locate_kept(line, i) &
               set_indices<REDUCED, reduced_lines>(reduced, line, k.reduced, i);
    }
};

} // namespace fft
