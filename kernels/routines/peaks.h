/* The serial searches behind find_peaks, for both back ends. One call serves one peak, and calls
 * for different peaks may run at the same time. routines.def describes the operands. */
#pragma once

#include "kernels/math/types.h"
#include "kernels/routines/sizes.h"

/* ---- walk_band ---- */

/* Samples, and the extremes of their aligned blocks. Level l has a value for each whole block of
 * WALK_BLOCK ** l samples, and follows level l - 1. Level 0 is the samples themselves. */
struct block_tree {
    const void *samples, *least, *greatest;
    c32_int length;
    bool single; /* they are floats, and not doubles */
};

struct walk_end {
    c32_int index;
    double least;
};

C32_INLINE double tree_value(const struct block_tree *tree, const void *extremes, int level,
                             c32_int sample)
{
    c32_int at = sample >> (WALK_BLOCK_BITS * level);
    for (int lower = 1; lower < level; lower++)
        at += tree->length >> (WALK_BLOCK_BITS * lower);
    const void *values = level ? extremes : tree->samples;
    return tree->single ? ((const float *)values)[at] : ((const double *)values)[at];
}

/* Each step takes the largest block that starts at the next sample and ends by the stop. Once a
 * block has a sample outside the band, the walk ends inside it, and takes only smaller blocks. */
C32_INLINE struct walk_end walk_in_band(const struct block_tree *tree, c32_int start, c32_int stop,
                                        double low, double high, bool open)
{
    stop = stop < 0 ? 0 : stop < tree->length ? stop : tree->length - 1;
    c32_int step = stop < start ? -1 : 1;
    struct walk_end end = {start, tree_value(tree, tree->samples, 0, start)};
    for (int highest = 56 / WALK_BLOCK_BITS; end.index != stop && highest >= 0;) {
        c32_int edge = end.index + (step > 0), room = (stop - end.index) * step, size = 1;
        int level = 0;
        for (; level < highest && size * WALK_BLOCK <= room && !(edge & (size * WALK_BLOCK - 1));
             level++)
            size *= WALK_BLOCK;
        double least = tree_value(tree, tree->least, level, end.index + step);
        double greatest = tree_value(tree, tree->greatest, level, end.index + step);
        if ((open ? least > low : least >= low) && greatest <= high) {
            end.index += step * size;
            end.least = least < end.least ? least : end.least;
        } else {
            highest = level - 1;
        }
    }
    return end;
}

/* ---- space_peaks ---- */

/* Peaks in the order of their positions. Of two that are equally high, the later ranks higher. */
struct peak_list {
    const c32_int *positions;
    const double *heights;
    bool *kept;
    c32_int count, distance;
};

C32_INLINE bool peaks_are_near(const struct peak_list *peaks, c32_int earlier, c32_int later)
{
    return earlier >= 0 && later < peaks->count &&
           peaks->positions[later] - peaks->positions[earlier] < peaks->distance;
}

/* Whether it ranks above all peaks near it. Looking to both sides in turn finds a higher one soon
 * on any slope. */
C32_INLINE bool peak_is_dominant(const struct peak_list *peaks, c32_int peak)
{
    for (c32_int apart = 1;; apart++) {
        bool left = peaks_are_near(peaks, peak - apart, peak);
        bool right = peaks_are_near(peaks, peak, peak + apart);
        if ((left && peaks->heights[peak - apart] > peaks->heights[peak]) ||
            (right && peaks->heights[peak + apart] >= peaks->heights[peak]))
            return false;
        if (!left && !right)
            return true;
    }
}

/* Decides the peaks from `first` on, where no earlier one that is kept is near. It climbs to each
 * higher peak that is near the highest so far. The last is kept, and so going back is each of the
 * others that is not near one that is kept. Returns that last one, and sets *next to the first peak
 * beyond its reach. */
C32_INLINE c32_int climb_peaks(const struct peak_list *peaks, c32_int first, c32_int *next)
{
    c32_int top = first, peak = first;
    for (; peaks_are_near(peaks, top, peak); peak++) {
        peaks->kept[peak] = peaks->heights[peak] >= peaks->heights[top];
        top = peaks->kept[peak] ? peak : top;
    }
    *next = peak;
    for (c32_int last = top, earlier = top - 1; earlier >= first; earlier--) {
        peaks->kept[earlier] = peaks->kept[earlier] && !peaks_are_near(peaks, earlier, last);
        last = peaks->kept[earlier] ? earlier : last;
    }
    return top;
}

/* A dominant peak is kept whatever happens to the others, so it parts the work. Its call decides
 * the peaks from beyond its reach to the end of the next one's. The call for peak -1 decides those
 * from the start. */
C32_INLINE void space_peaks_after(const struct peak_list *peaks, c32_int peak)
{
    if (peak >= 0 && !peak_is_dominant(peaks, peak))
        return;
    c32_int next = peak + 1;
    while (peaks_are_near(peaks, peak, next))
        next++;
    while (next < peaks->count && !peak_is_dominant(peaks, climb_peaks(peaks, next, &next)))
        continue;
}
