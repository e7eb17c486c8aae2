/* Writes a kernel's source: a CUDA struct K, and a __global__ function whose one parameter it is. K
 * holds what differs between kernels, and a template in kernels/ holds the loops around it.
 * Pointers, numbers, extents and strides are fields of K, so new values need no new compilation.
 *
 * Every K has these, where `i` is an array of RANK loop indices:
 *
 *     index, RANK                 the type and count of loop indices
 *     Reports, flush(reports)     a thread's overflow reports, which it writes once, at its end
 *
 * and if the kernel has reductions:
 *
 *     Sums, Totals                accumulators, narrow and wide; a.merge(b) takes either
 *     tail(i, totals, reports)    the epilogue, for one point of the loops that are not reduced
 *     counters, partials          the memory for kernels/loops/grid_reduction.cuh
 *
 * Ownership and thread are as in writer.h. */
#pragma once

#include "server/backend/cuda/codegen/writer/stage.h"

/* Adds a launch to the recipe. `header` holds the template that will be called. */
struct writer source_start(struct arena *arena, struct recipe *recipe, const struct kernel *kernel,
                           const char *function, const char *header);
/* Starts a new K, for another kernel in the same launch. The K so far becomes its field `earlier`.
 */
void source_nest(struct writer *writer, const struct kernel *kernel);
/* Completes the source, with `call` as the function's body: "map<256, 2>(k)". `threads` and
 * `resident` (blocks per multiprocessor) become its __launch_bounds__. The caller sets the grid. */
void source_finish(struct writer *writer, int threads, int resident, const char *call);
