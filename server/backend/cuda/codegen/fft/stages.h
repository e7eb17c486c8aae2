/* Writes the element-wise stages before, between and after a kernel's transforms or filter, as the
 * members of K that kernels/fft/stage.cuh calls. Ownership and thread are as in writer/writer.h. */
#pragma once

#include "server/backend/cuda/codegen/writer/source.h"

/* K::Shape must have been written. Strides along the transform's loop become literals. */
/* `stepped_loops` has the loop along which a thread's points lie, in even and in odd stages. */
void fft_write_stages(struct writer *writer, const int stepped_loops[2]);
