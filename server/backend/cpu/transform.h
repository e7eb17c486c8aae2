/* The transforms of one panel, by FFTW. */
#pragma once

#include "server/backend/cpu/step.h"
#include "server/backend/cpu/tiling.h"

struct transform;

bool transform_fits_cache(const struct target *, enum scalar type, int64_t length, int lines);

/* Chooses the panel's strides, and gives the elements that it then spans. */
int64_t transform_layout(const struct tiling *tiling, int64_t *stride);

struct transform *transform_prepare(struct preparation *, const struct tiling *,
                                    const int64_t *stride, enum scalar type, bool inverse);
void transform_free(struct transform *transform);
/* About how much memory FFTW holds for it. */
size_t transform_bytes(const struct transform *transform);

/* From any thread. Both panels are aligned as arrays are, and the first is used up. */
void transform_run(const struct transform *transform, void *from, void *to);

/* A kernel that does the step, with panels that may be larger than any cache. */
const struct kernel *transform_as_kernel(struct preparation *, const struct library_fft *fft);
