/* Runs a fused kernel: walks its reduction groups, tiles and blocks (see tiling.h) on the thread
 * pool, and calls the interpreter for each block and FFTW for each tile.
 *
 * The prepared kernel lives in the executable's arena. It is run from the device's worker
 * thread. */
#pragma once

#include "server/backend/cpu/step.h"

struct fused_kernel;

const struct fused_kernel *fused_kernel_prepare(struct preparation *preparation,
                                                const struct kernel *kernel);
void fused_kernel_run(const struct fused_kernel *fused, const struct execution *execution);
