/* SciPy's convolution along several axes at once. Used on the thread that is lowering. */
#pragma once

#include "server/compiler/graph/op.h"

/* signal.convolve or signal.correlate, from their first three arguments. It runs
 * along the last axes of in1, as many as in2 has. The result has its timings. */
struct array convolve_along_last_axes(struct lowering *g, const struct term *arg, bool correlates,
                                      bool by_fft);
