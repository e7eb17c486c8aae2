/* The transforms of one panel, by FFTW. */
#pragma once

#include "server/backend/cpu/interpreter/tiling.h"
#include "server/backend/cpu/step.h"

struct cpu_fft;

bool cpu_fft_fits_cache(const struct target *, enum scalar type, int64_t length, int lines);

/* Chooses the panel's strides, and gives the elements that it then spans. */
int64_t cpu_fft_layout(const struct tiling *tiling, int64_t *stride);

struct cpu_fft *cpu_fft_prepare(struct preparation *, const struct tiling *, const int64_t *stride,
                                enum scalar type, bool inverse);
void cpu_fft_free(struct cpu_fft *transform);
/* About how much memory FFTW holds for it. */
size_t cpu_fft_bytes(const struct cpu_fft *transform);

/* From any thread. Both panels are aligned as arrays are, and the first is used up. */
void cpu_fft_run(const struct cpu_fft *transform, void *from, void *to);

/* A kernel that does the step, with panels that may be larger than any cache. */
const struct kernel *cpu_fft_as_kernel(struct preparation *, const struct library_fft *fft);
