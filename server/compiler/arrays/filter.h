/* FIR filters, lowered to whichever primitives are fastest for their sizes. Used on the thread that
 * is lowering, whose arena owns the result. The GPU's kernels are in kernels/filter/. */
#pragma once

#include "server/compiler/arrays/array.h"

/* SciPy's `method`. Only METHOD_FFT lets a sample's error reach outputs beyond its own windows. */
enum summation { METHOD_AUTO, METHOD_DIRECT, METHOD_FFT };

/* Outputs `first + down * m` of the full convolution of h with x upsampled, for m below `count`. */
struct fir {
    int axis;
    int64_t first, count, up, down; /* `first` is 0 unless `up` is 1 */
    enum summation method;
};

/* h is a vector, and neither it nor the axis is empty. */
struct array fir_filter(struct lowering *g, struct array x, struct array h, struct fir fir);
