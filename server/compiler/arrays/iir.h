/* Recursive (IIR) filters, lowered to the routine `iir`. They compute in double, whatever the
 * precision of their samples. Used on the thread that is lowering, whose arena owns the results. */
#pragma once

#include "server/compiler/arrays/array.h"

/* A FIR filter and then a cascade of recursive ones. Either may be missing, and then has no value.
 */
struct iir {
    struct array taps;
    struct array sections; /* (count, 2, order + 1): each one's b and a, where a[0] is 1 */
    int64_t delays;        /* in its state */
};

/* From vectors that are not empty, where a[0] is 1. Its state is that of SciPy's lfilter. */
struct iir iir_of_polynomials(struct lowering *g, struct array b, struct array a);
/* From SciPy's (count, 6) second-order sections. Its state has the two delays of each in turn. */
struct iir iir_of_sections(struct lowering *g, struct array sos);

/* A state has the shape of the samples, with the filter's delays in place of the time axis. It is
 * double, and complex if the samples are. */
struct filtered {
    struct array y, state;
};

/* x is floating, and complex if the filter or the state is. y has its type. If `state` has no value
 * the filter starts from zeros, and the result has no state either. */
struct filtered iir_filter(struct lowering *g, const struct iir *filter, struct array x, int axis,
                           struct array state);

/* The state, as a vector, that a constant input of 1 does not change. A pole at 1 fails the run. */
struct array iir_steady_state(struct lowering *g, const struct iir *filter);
