/* The code generator for kernels with FFTs. layout.h reads the kernel's strides, shape.h
 * chooses radices and a block, and stages.h writes the fused work around the transforms. The device
 * code is in kernels/fft/. Ownership and thread are as in writer/writer.h. */
#pragma once

#include "server/backend/cuda/codegen/fft/shape.h"
#include "server/backend/cuda/codegen/writer/source.h"

/* Appends the kernel's launch, or a cuFFT call if nothing is fused and cuFFT may be faster. */
void fft_write(struct arena *arena, struct recipe *recipe, const struct target *target,
               const struct kernel *kernel);

/* Writes the members of K::Shape that kernels/fft/pass.cuh reads, and the field `twiddles`. */
void fft_write_passes(struct writer *writer, const struct fft_shape *shape);
