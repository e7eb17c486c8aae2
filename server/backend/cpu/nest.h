/* Runs a fused kernel's nest of loops: piles, their panels, and their blocks. */
#pragma once

#include "server/backend/cpu/step.h"

struct nest;

const struct nest *nest_prepare(struct preparation *preparation, const struct kernel *kernel);
void nest_run(const struct nest *nest, const struct execution *execution);
