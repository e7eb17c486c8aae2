/* How a block of threads carries out transforms of one length. See kernels/fft/pass.cuh. */
#pragma once

#include "server/compiler/plan/plan.h"

/* For all blocks of a multiprocessor. It comes out of the L1 cache, and loads need the rest. */
enum { FFT_SHARED_BUDGET = 144 << 10 };

enum { FFT_MAX_PASSES = 8 };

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
    int interleave_out, interleave_in;
    int resident; /* blocks that a multiprocessor is to hold, which bounds their registers */
    /* In shared memory, in values. */
    int stride[FFT_MAX_PASSES];
    int line_stride;
    int shared_bytes;
};

/* What a kernel asks of its shape. */
struct fft_problem {
    int length, value_bytes, transforms;
    int element_bytes; /* of the arrays that come in and go out; the smaller */
    /* Whether neighbours in memory belong to different lines, and if so how many lie together. */
    bool strided_in, strided_out;
    int64_t columns;
    int64_t lines;  /* in all */
    bool rereads;   /* a large operand, which keeps a block waiting for the L2 cache */
    int sums_bytes; /* 0 without reductions */
    bool reduces_axis;
    bool unfused;   /* a call of cuFFT could do all of its work */
    int loads;      /* of one point, before the first transform */
    int stage_cost; /* of all its stages, in instructions a point */
};

/* A GPU target's fuses_fft. */
bool fft_fits(const struct target *target, enum scalar type, int64_t length, int lines);

/* For a length above 1 that fft_fits. It has no passes if the sums do not fit shared memory, or if
 * it is bare and cuFFT may be faster. */
struct fft_shape fft_shape_choose(const struct target *target, const struct fft_problem *problem);

/* The most that a line takes in shared memory, in values. */
static inline int fft_padded_length(int length)
{
    return length + length / 16 + (length < 256 ? length / 2 : 16) + 1;
}

/* Sets the strides, padded so that few accesses meet in one bank. */
void fft_shape_pad(struct fft_shape *shape);

/* Writes the twiddles unless `table` is NULL, and returns how many values they are. */
size_t fft_twiddles(const struct fft_shape *shape, void *table);
