/* Matrix products, by OpenBLAS's GEMM on tiles of the output. The prepared product lives in the
 * executable's arena. It is run from the device's worker thread, on the thread pool. */
#pragma once

#include "server/backend/cpu/step.h"

struct tiled_matmul;

const struct tiled_matmul *matmul_prepare(struct preparation *, const struct product *);
void matmul_run(const struct tiled_matmul *, const struct execution *);
