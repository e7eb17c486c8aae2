/* The kernels behind find_peaks: a thread for each peak runs a search of peaks.h. */
#pragma once

#include "kernels/routines/element.cuh"
#include "kernels/routines/peaks.h"

template <class Real, bool OPEN>
DEVICE void walk_band(const Real *samples, const Real *least, const Real *greatest,
                      const c32_int *starts, const c32_int *stops, const double *lows,
                      const double *highs, c32_int *ends, double *lowest, c32_int length,
                      c32_int count)
{
    c32_int i = thread_in_grid();
    if (i >= count)
        return;
    block_tree tree = {samples, least, greatest, length, sizeof(Real) == sizeof(float)};
    walk_end end = walk_in_band(&tree, starts[i], stops[i], lows[i], highs[i], OPEN);
    ends[i] = end.index;
    lowest[i] = end.least;
}

template <class = void> /* a launch always names a template */
DEVICE void space_peaks(const c32_int *positions, const double *heights, bool *kept, c32_int count,
                        c32_int distance)
{
    peak_list peaks = {positions, heights, kept, count, distance};
    if (thread_in_grid() <= count)
        space_peaks_after(&peaks, thread_in_grid() - 1);
}
