/* How a kernel with transforms walks through memory, and what follows for its blocks. */
#pragma once

#include "server/backend/cuda/codegen/fft_shape.h"
#include "server/backend/cuda/codegen/writer.h"

/* See kernels/fft/lines.cuh. */
struct fft_walk {
    struct fft_shape shape;
    int side;  /* the loop along which a block's lines are neighbours */
    int strip; /* how many of its lines come before the other loops move on; 0 for all */
    uint32_t reduced_loops;
    int64_t kept, reduced;
    bool reduces_lines;
    struct hint load, store; /* from kernels/fft/hints.cuh */
    int64_t posted_bytes;    /* at most, a block's partial results */
};

struct fft_walk fft_walk_choose(const struct plan *plan, const struct target *target,
                                const struct kernel *kernel);

/* Whether the kernel does nothing but one transform of dense rows, and so could be this call. */
bool fft_is_bare(const struct plan *plan, const struct kernel *kernel, struct library_fft *call);
