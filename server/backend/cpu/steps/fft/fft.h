/* FFTs of the rows of one tile, by FFTW's module. Plans are made on any thread, and belong
 * to the executable through preparation.transforms. */
#pragma once

#include "server/backend/cpu/interpreter/tiling.h"
#include "server/backend/cpu/steps/fft/batch.h"

struct cpu_fft;

/* target.fuses_fft: an FFT is fused with its neighbours if one row fits in the cache. */
bool cpu_fft_fits_cache(const struct target *, enum scalar type, int64_t length, int lines);

/* Chooses the strides of a tile in memory, and returns its size, with padding and the spare room
 * that a long transform needs. Both are in complex elements, even for a real transform. */
int64_t cpu_fft_layout(const struct kernel *, const struct loop_tiling *, int64_t *stride);

/* `which` counts the kernel's transforms from 0. */
struct cpu_fft *cpu_fft_prepare(struct preparation *, const struct kernel *, int which,
                                const struct loop_tiling *);
/* A complex transform that is never split, however long its lines are. */
struct cpu_fft *cpu_fft_plan(struct preparation *, const struct fft_batch *);
void cpu_fft_free(struct cpu_fft *transform);
/* About how much memory FFTW holds for it. */
size_t cpu_fft_bytes(const struct cpu_fft *transform);

/* From any thread. Both tiles are aligned to ARRAY_ALIGNMENT, and `from` is overwritten. */
void cpu_fft_run(const struct cpu_fft *transform, void *from, void *to,
                 const atomic_bool *cancelled);

/* Expresses an FFT that was not fused as a kernel (load, FFT, store), whose tiles may be larger
 * than any cache. */
const struct kernel *cpu_fft_as_kernel(struct preparation *, const struct library_fft *fft);
