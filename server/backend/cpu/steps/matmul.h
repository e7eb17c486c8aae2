/* Matrix products, by OpenBLAS. */
#pragma once

#include "server/backend/cpu/step.h"

struct tiled_matmul;

const struct tiled_matmul *matmul_prepare(struct preparation *, const struct product *);
void matmul_run(const struct tiled_matmul *, const struct execution *);
