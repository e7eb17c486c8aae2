/* The shape of the thread block that computes FFTs of one length: its radices, threads and layout
 * in shared memory. kernels/fft/pass.cuh describes the algorithm. A line is the data of one
 * transform, which may have several axes. These functions are pure, keep nothing, and may run on
 * any thread. */
#pragma once

#include "server/compiler/plan/plan.h"

/* The shared memory for all blocks of a multiprocessor. It comes out of the L1 cache, and loads
 * need the rest. */
enum { FFT_SHARED_BUDGET = 144 << 10 };

enum {
    FFT_MAX_PASSES = 10,
    FFT_MAX_PRIME = 31, /* a butterfly of prime length P takes about P operations for each value */
};

struct fft_shape {
    int length;      /* in complex values, over all axes */
    int value_bytes; /* 8 or 16 */
    int transforms;
    int passes;
    int radix[FFT_MAX_PASSES]; /* a radix of 1 only moves values, so that accesses coalesce */
    /* Of each pass. The innermost is 0, and the passes of one axis are consecutive. */
    int axis[FFT_MAX_PASSES];
    int mirrored; /* the pass in which a real transform has its spectrum, or NONE */
    int lines;    /* how many a block transforms side by side */
    int threads;
    /* How many neighbouring lines are interleaved over neighbouring threads, so that strided
     * accesses coalesce: in the last pass, and in the others. It is 1 where a line is contiguous in
     * memory, and divides `lines`. */
    int interleave_out, interleave_in;
    int resident; /* blocks that a multiprocessor is to hold, which bounds their registers */
    /* In shared memory, in values. */
    int stride[FFT_MAX_PASSES];
    int line_stride;
    int shared_bytes;
};

/* What fft_shape_choose needs to know about a kernel. */
struct fft_problem {
    int length, value_bytes, transforms;
    /* With several axes, the length of each, from the innermost. Then zeros. */
    int lengths[MAX_FFT_AXES];
    /* For real transforms, whose `length` is half their samples: what the first stage works on. */
    enum { FFT_COMPLEX, FFT_FROM_SAMPLES, FFT_FROM_SPECTRUM } kind;
    int element_bytes; /* of the arrays that come in and go out; the smaller */
    /* Whether neighbours in memory belong to different lines, and if so how many lie together. */
    bool strided_in, strided_out;
    int64_t columns;
    int64_t lines;     /* in all */
    bool rereads;      /* a large operand is read again for each batch item, from the L2 cache */
    int sums_bytes;    /* of one set of accumulators; 0 without reductions */
    int totals_bytes;  /* of their wide form, which shared memory holds */
    bool reduces_axis; /* the transform's own loops are reduced */
    bool unfused;      /* one cuFFT call could do all of the kernel's work */
    int loads;         /* of one point, before the first transform */
    int stage_cost;    /* of all its stages, in instructions a point */
};

/* Whether `lines` transforms of this length fit one block. It is a GPU target's fuses_fft. */
bool fft_fits(const struct target *target, enum scalar type, int64_t length, int lines);

/* The length must be above 1 and pass fft_fits. The result has no passes if the accumulators do not
 * fit shared memory, or if the problem is unfused and cuFFT may be faster. */
struct fft_shape fft_shape_choose(const struct target *target, const struct fft_problem *problem);

/* The most that a line takes in shared memory, in values. */
static inline int fft_padded_length(int length)
{
    return length + length / 16 + (length < 256 ? length / 2 : 16) + 1;
}

/* The pass in which a stage runs. */
static inline int fft_stage_digit(const struct fft_shape *shape, int stage)
{
    return stage % 2 ? shape->passes - 1 : 0;
}

static inline int fft_shape_axes(const struct fft_shape *shape)
{
    return shape->axis[0] + shape->axis[shape->passes - 1] + 1;
}

/* Sets the strides, padded to avoid bank conflicts. A line takes up to `limit` values. Returns how
 * many times as long the accesses take as if they had no conflicts. */
double fft_shape_pad(struct fft_shape *shape, int limit);

/* Writes the twiddles unless `table` is NULL, and returns how many values they are. */
size_t fft_twiddles(const struct fft_shape *shape, void *table);
/* Writes the `length` weights of kernels/fft/real.cuh. */
void fft_mirror_weights(const struct fft_shape *shape, void *table);
