/* How a block of threads carries out transforms of one length. See kernels/fft/pass.cuh. */
#pragma once

#include "server/plan/plan.h"

enum { FFT_MAX_PASSES = 6 };

struct fft_shape {
    int length;
    int value_bytes; /* 8 or 16 */
    int transforms;
    int passes;
    int radix[FFT_MAX_PASSES]; /* a radix of 1 only moves values, so that accesses coalesce */
    int lines;                 /* how many a block transforms side by side */
    int threads;
    /* How many neighbouring lines go to neighbouring threads: in the last pass, and in the others.
     * It is 1 where a line is contiguous in memory, and divides `lines`. */
    int across_out, across_in;
    int resident; /* blocks that a multiprocessor is to hold, which bounds their registers */
    /* In shared memory, in values. */
    int stride[FFT_MAX_PASSES];
    int line_stride;
};

/* Sets the strides, padded so that few accesses meet in one bank. */
void fft_shape_pad(struct fft_shape *shape);

/* Writes the twiddles unless `table` is NULL, and returns how many values they are. */
size_t fft_twiddles(const struct fft_shape *shape, void *table);
