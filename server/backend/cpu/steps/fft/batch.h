/* What the parts of an FFT on the CPU share. A batch is a plain value. */
#pragma once

#include "server/backend/cpu/step.h"

/* Complex transforms of a tile's lines, which are contiguous and start `pitch` elements apart. */
struct fft_batch {
    bool single, inverse;
    int64_t length, lines, pitch;
};

static inline int fft_element_bytes(const struct fft_batch *batch)
{
    return batch->single ? 2 * sizeof(float) : 2 * sizeof(double);
}

/* Room for that many of its elements. */
static inline void *fft_table_new(struct arena *arena, const struct fft_batch *batch, int64_t count)
{
    return arena_new(arena, double, count *fft_element_bytes(batch) / (int)sizeof(double));
}
