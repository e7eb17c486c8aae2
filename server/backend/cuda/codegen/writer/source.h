/* Writes a kernel as a CUDA struct K, which is the one parameter of its __global__ function.
 * K holds what differs between kernels, and a template in kernels/ holds the loops around it.
 * Pointers, numbers, extents and strides are fields, so new ones need no new code.
 *
 * Every K has these, where `i` is an array of RANK loop indices:
 *
 *     index, RANK               the type and count of loop indices
 *     Reports, flush(notes)       a thread's overflow reports, which it sends once, at its end
 *
 * and if the kernel has reductions:
 *
 *     Sums, Totals              their state, narrow and wide; a.merge(b) takes either
 *     tail(i, totals, notes)    finishes one point of the loops that are kept
 *     counters, partials        the memory for kernels/loops/grid_reduction.cuh
 *
 * All functions run inside arena_guard. */
#pragma once

#include "server/backend/cuda/codegen/writer/stage.h"

/* Adds a launch to the recipe. `header` holds the template that will be called. */
struct writer source_start(struct arena *arena, struct recipe *recipe, const struct kernel *kernel,
                           const char *function, const char *header);
/* Completes the source, with `call` as the function's body: "map<256, 2>(k)". The compiler keeps to
 * few enough registers for `resident` blocks on a multiprocessor. The caller sets the grid. */
void source_finish(struct writer *writer, int threads, int resident, const char *call);
