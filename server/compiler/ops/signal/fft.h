/* The arguments that the Fourier and cosine transforms share. Read on the thread that is lowering.
 */
#pragma once

#include "server/compiler/graph/term.h"

struct fft_axes {
    struct axes axes;
    int64_t length[MAX_RANK]; /* in the order of `axes`; 0 where none is given */
};

/* From n and axis if `one_axis`, and otherwise from s and axes. */
struct fft_axes as_fft_axes(struct lowering *g, struct array x, struct term lengths,
                            struct term listed, bool one_axis);
