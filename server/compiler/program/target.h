/* A target: what the compiler needs to know of the device that it compiles for. The device
 * owns it, and it never changes, so any thread may read it. */
#pragma once

#include <stddef.h>

#include "kernels/pointwise.h"
#include "proto/array_type.h"

struct arena;
struct kernel;
struct plan;
struct product;

struct target {
    const char *name;
    /* Whether a kernel can hold this many lines of a transform side by side. */
    bool (*fuses_fft)(const struct target *target, enum scalar type, int64_t length, int lines);
    /* Kernels hold transforms over several axes. Lengths that they do not hold are better made from
     * those that they do than left to the library, which then gets no real transform. */
    bool builds_transforms;
    /* The longest block of a FILTER_OVERLAP_SAVE, in bytes. 0 where kernels hold no filters: those
     * are then direct, along the last axis, and from memory to memory. */
    int64_t filter_block_bytes;
    /* Whether that product does well to read operands of these dtypes as they are. May be NULL. */
    bool (*reads_narrow)(const struct target *target, const struct product *product, enum dtype a,
                         enum dtype b);
    bool narrow_products;   /* products write 16-bit parts, with a report */
    bool scatters_unsorted; /* its scatter_add takes the rows in any order */
    bool fused_operands;    /* routines with FUSES_OPERANDS get loaders instead of buffers */
    /* Whether that product can run this kernel on its results (plan.h). May be NULL. */
    bool (*fuses_epilogue)(const struct target *target, const struct plan *plan,
                           const struct product *product, const struct kernel *epilogue);
    /* Whether a kernel and its later sweeps (kernel.h) do well as one step. May be NULL. */
    bool (*fuses_sweeps)(struct arena *arena, const struct target *target, const struct plan *plan,
                         const struct kernel *first);
    /* How many elements a stencil kernel (kernel.h) would compute in its largest tile, for each
     * that it stores. Infinite if the tiles do not fit. */
    double (*tile_redundancy)(const struct target *target, const struct kernel *kernel);
    /* GPUs only. */
    int architecture;  /* 90 for sm_90 */
    bool fast_doubles; /* it has the FP64 tensor cores of sm_90, which are as fast as fp32 */
    int multiprocessors;
    size_t shared_bytes; /* the most that one block may have */
};
