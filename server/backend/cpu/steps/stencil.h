/* Runs a stencil kernel (kernel.h). A thread takes one *box* of the loops at a time, and computes
 * each tile over the box and its halo, in memory that stays in its cache.
 *
 * The prepared stencil lives in the executable's arena. It is run from the device's worker thread.
 */
#pragma once

#include "server/backend/cpu/step.h"

struct prepared_stencil;

/* For target.tile_redundancy. Pure, so any thread may call it. */
double cpu_stencil_redundancy(const struct target *target, const struct kernel *kernel);

const struct prepared_stencil *stencil_prepare(struct preparation *preparation,
                                               const struct kernel *kernel);
void stencil_run(const struct prepared_stencil *stencil, const struct execution *execution);
