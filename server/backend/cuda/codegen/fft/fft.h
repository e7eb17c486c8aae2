/* Launches for kernels with transforms. */
#pragma once

#include "server/backend/cuda/codegen/fft/shape.h"
#include "server/backend/cuda/codegen/writer/source.h"

/* Inside arena_guard. */
void fft_write(struct arena *arena, struct recipe *recipe, const struct target *target,
               const struct kernel *kernel);

/* Writes the members of K::Shape that kernels/fft/pass.cuh reads, and the field `twiddles`. */
void fft_write_passes(struct writer *writer, const struct fft_shape *shape);
