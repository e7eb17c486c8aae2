/* Runs a fused kernel's nest of loops: piles, their panels, and their blocks. */
#pragma once

#include "server/backend/cpu/step.h"

struct fused_kernel;

const struct fused_kernel *fused_kernel_prepare(struct preparation *preparation,
                                                const struct kernel *kernel);
void fused_kernel_run(const struct fused_kernel *fused, const struct execution *execution);
