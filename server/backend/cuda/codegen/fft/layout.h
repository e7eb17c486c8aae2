/* How a kernel with transforms walks through memory, and what follows for its blocks. */
#pragma once

#include "server/backend/cuda/codegen/fft/shape.h"
#include "server/backend/cuda/codegen/writer/source.h"

/* See kernels/fft/lines.cuh. */
struct fft_layout {
    struct fft_shape shape;
    int inner_loop; /* the loop along which a block's lines are neighbours */
    int strip;      /* how many of its lines come before the other loops move on; 0 for all */
    uint32_t reduced_loops;
    int64_t kept, reduced;
    bool reduces_lines;
    struct hint load, store; /* from kernels/fft/hints.cuh */
    int64_t partial_bytes;   /* at most, a block's partial results */
};

struct fft_layout fft_layout_choose(const struct plan *plan, const struct target *target,
                                    const struct kernel *kernel);

/* Whether the kernel does nothing but one transform of dense rows, and so could be this call. */
bool fft_is_unfused(const struct plan *plan, const struct kernel *kernel, struct library_fft *call);
