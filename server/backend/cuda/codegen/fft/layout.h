/* How the lines of an FFT kernel lie in memory, and what follows from that: the order in which
 * blocks take them, the block's shape and the cache hints. Pure, and returned by value. */
#pragma once

#include "server/backend/cuda/codegen/fft/shape.h"
#include "server/backend/cuda/codegen/writer/source.h"

/* See kernels/fft/lines.cuh. */
struct fft_layout {
    struct fft_shape shape;
    int loops[MAX_FFT_AXES]; /* of the transform's axes, from the innermost */
    int inner_loop;          /* the batch loop along which a block's lines are neighbours */
    int strip;               /* lines of inner_loop that are blocked for the L2 cache; 0 for all */
    uint32_t reduced_loops;
    int64_t kept, reduced;
    bool reduces_lines;
    bool prefetches;         /* see Block::prefetch */
    struct hint load, store; /* from kernels/fft/hints.cuh */
    int64_t partial_bytes;   /* an upper bound on one block's partial results */
};

struct fft_layout fft_layout_choose(const struct plan *plan, const struct target *target,
                                    const struct kernel *kernel);

/* Whether the kernel does nothing but one transform of dense rows. If so, fills in the cuFFT call
 * that does the same. */
bool fft_is_unfused(const struct plan *plan, const struct kernel *kernel, struct library_fft *call);
