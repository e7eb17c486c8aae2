/* A fused kernel: a nest of loops around straight-line code. Both back ends run exactly this.
 * It belongs to its plan's arena and never changes after planning, so any thread may read it.
 *
 *     stage 0 -> [FFT -> stage 1 -> [FFT -> stage 2 ...]] -> [reductions -> tail]
 *     stage 0 -> filter -> stage 1
 *     tiles -> stage 0
 *     stage 0 -> reductions -> tail -> the next sweep
 *
 * A *transform* is an FFT or a filter. Each stage runs once in every iteration of the loops.
 * The tail, which is the epilogue of the reductions, runs once for every iteration of the loops
 * that are not reduced. Iterations may run in any order: no kernel reads what it stores.
 *
 * A *scan* is the exception. It has one stage, whose iterations along loop 0 run in order and pass
 * *carries* on. That loop counts as reduced, so the tail runs once for each *channel*, which is one
 * iteration of the other loops. */
#pragma once

#include <assert.h>

#include "server/compiler/program/program.h"

enum { NONE = -1, MAX_TRANSFORMS = 4, MAX_FFT_AXES = 3, MAX_REDUCTIONS = 8, FEW_REDUCTIONS = 3 };

/* An index expression: offset + the sum of stride[l] * the counter of loop l + the sum of the
 * terms, each of which is scale * an earlier SCALAR_INT instruction. Without terms it is a
 * plain strided view, in elements. With terms, only the total is sure to be in range: the parts
 * may overflow, so add them up unsigned. */
struct index {
    int64_t offset;
    int64_t stride[MAX_RANK];
    int term_count;
    const struct index_term {
        int instruction;
        int64_t scale;
    } * terms;
};

/* Whether it is just the value of one instruction. */
static inline bool index_is_one_term(const struct index *index)
{
    bool is_one = index->offset == 0 && index->term_count == 1 && index->terms->scale == 1;
    for (int loop = 0; loop < MAX_RANK; loop++)
        is_one &= index->stride[loop] == 0;
    return is_one;
}

enum opcode {
    OP_CONSTANT,
    OP_SCALAR,      /* as PRIM_SCALAR */
    OP_INDEX,       /* index */
    OP_QUOTIENT,    /* index / bound, where index >= 0 and bound > 0 */
    OP_CLAMP,       /* index, brought into [0, bound) */
    OP_INSIDE,      /* whether index is in [0, bound); SCALAR_BOOL */
    OP_LOAD,        /* buffer[index], widened. Always in bounds. */
    OP_POINTWISE,   /* form(operands) */
    OP_CONVERT,     /* as PRIM_CONVERT */
    OP_ROUND,       /* as PRIM_ROUND */
    OP_TRANSFORMED, /* this iteration's output of the FFT or filter before the stage */
    OP_REDUCED,     /* in the tail: the result of a reduction */
    OP_CARRIED,     /* in a scan: a carry before this step or, in the tail, after the last one */
    OP_WINDOW,      /* one element of a tile, or several combined: see struct tile_window */
};

/* The elements of one of the kernel's tiles at i + start + k, where i is the loop counters and k is
 * every position below `extent`, each times its weight, and combined by the reducer. A plain
 * shifted read has extents of 1 and no weights. */
struct tile_window {
    int tile;
    int64_t start[MAX_RANK], extent[MAX_RANK]; /* for each loop */
    enum reducer reducer;                      /* REDUCE_SUM, REDUCE_MIN or REDUCE_MAX */
    int weights;                               /* a buffer, or NONE */
    enum scalar weight_type;                   /* SCALAR_BOOL if there are none */
    struct index weight_index;                 /* in terms of k */
    /* Elements whose weight is zero are left out, even if they are NaN. That is all that the
     * weights of a minimum or maximum do. */
    bool skips_zeros;
};

struct instruction {
    enum opcode opcode;
    enum scalar type;
    int operand_count;
    int operands[POINTWISE_MAX_OPERANDS]; /* earlier instructions of the same stage */
    const struct index *index;            /* OP_INDEX to OP_LOAD; otherwise NULL */
    union {
        union number constant;
        int scalar;
        int64_t bound;
        int buffer;
        const struct pointwise_form *form;
        enum dtype dtype;
        int reduction;
        int carry;
        const struct tile_window *window;
    };
};

/* buffer[index] = value, rounded to the buffer's dtype. No element gets two different values. The
 * pieces of a concatenation are several stores to one buffer, in one kernel or in several. */
struct store {
    int value;
    int guard; /* a SCALAR_BOOL instruction that must hold, or NONE */
    int buffer;
    struct index index;
};

struct stage {
    LIST(struct instruction) code;
    LIST(struct store) stores;
    int transform_input; /* the instruction that the next transform takes, or NONE */
};

/* Its operands are instructions of the last stage. */
struct reduction {
    enum reducer reducer;
    int value;
    int position;   /* argmin and argmax: this element's flat index. On a tie the lowest wins. */
    int guard;      /* as in a store */
    bool for_range; /* as in a PRIM_REDUCE */
};

/* Both are instructions of stage 0. */
struct carry {
    int first; /* before the first step. It is the same all along loop 0. */
    int next;
};

/* A PRIM_FILTER, with the sizes along its axis and the buffers that it reads. */
struct planned_filter {
    struct filter filter;
    int64_t samples, taps, outputs;
    int64_t lines; /* the product of the other extents */
    enum scalar sample_type, tap_type, result_type;
    int operand_count;
    int operands[MAX_FILTER_OPERANDS]; /* in a kernel the samples come from stage 0 instead */
    int result;                        /* only outside a kernel */
};

struct kernel {
    /* At least one loop, and none is empty. Loops that are contiguous everywhere are merged. */
    struct shape loops;
    int64_t
        max_index; /* bounds every index and loop count, so that small kernels can use 32 bits */

    int transform_count;
    int transform_loop;   /* all transforms run along this loop */
    uint32_t outer_loops; /* and along these, which come before it, for an FFT over several axes */
    /* If not 0, the FFTs are real ones of this length, forward and inverse by turns. The extent of
     * their loop is that of the last stage: see kernel_stage_loops. */
    int64_t real_length;
    enum scalar transform_type; /* SCALAR_CFLOAT or SCALAR_CDOUBLE */
    bool inverse[MAX_TRANSFORMS];
    /* If not NULL, the one transform is this filter. The loops then cover its outputs, but in stage
     * 0 the transform's loop runs over its samples. */
    const struct planned_filter *filter;
    struct stage stages[MAX_TRANSFORMS + 1];

    /* A *stencil* kernel reads values at several shifts, and has no transform or reduction. Each
     * such value is a tile: a thread block computes its part once, in shared memory or the cache. A
     * tile is described as a kernel that stores nothing, and has the value as its transform_input.
     * Its loops are these, lengthened by a *halo* that covers the shifts. It may have tiles too. */
    LIST(struct kernel *) tiles;

    uint32_t reduced; /* a bit for each reduced loop; may be 0 if their extents were all 1 */
    LIST(struct reduction) reductions;
    struct stage tail; /* its indices have stride 0 along reduced loops */

    /* A *row* is the points that are reduced to one result. A kernel with reductions and no
     * transform may be the first of several *sweeps* over the same rows, which run in one step, so
     * that a row is still on the chip. A row of a later sweep may load what the same row of an
     * earlier one stored. Each has the `reduced` loops of its rows, even if it has no reductions.
     */
    struct kernel *next_sweep;

    LIST(struct carry) carries; /* with any, it is a scan */
    int64_t segment; /* if not 0, a launch runs that many steps, from RUN_STEP times as many on */
    bool backwards;  /* loop 0 counts down. Never in a finished plan. */
};

static inline const struct stage *kernel_last_stage(const struct kernel *kernel)
{
    return &kernel->stages[kernel->transform_count];
}

static inline bool window_is_one_element(const struct tile_window *window)
{
    bool is_one = window->weights == NONE;
    for (int loop = 0; loop < MAX_RANK; loop++)
        is_one &= window->extent[loop] == 1;
    return is_one;
}

static inline enum scalar tile_type(const struct kernel *tile)
{
    return tile->stages[0].code.items[tile->stages[0].transform_input].type;
}

static inline uint32_t kernel_transform_loops(const struct kernel *kernel)
{
    return kernel->transform_count ? kernel->outer_loops | 1u << kernel->transform_loop : 0;
}

static inline bool kernel_transforms(const struct kernel *kernel, int loop)
{
    assert(loop >= 0 && loop < MAX_RANK);
    return kernel_transform_loops(kernel) >> loop & 1;
}

/* Whether the stage runs over the samples of a real FFT, rather than over its bins. */
static inline bool kernel_stage_is_real(const struct kernel *kernel, int stage)
{
    return kernel->real_length && stage % 2 == kernel->inverse[0];
}

/* The loops that one of the kernel's stages, or its tail, runs over. */
static inline struct shape kernel_stage_loops(const struct kernel *kernel,
                                              const struct stage *stage)
{
    struct shape loops = kernel->loops;
    int64_t *extent = &loops.extent[kernel->transform_loop], length = kernel->real_length;
    if (kernel->filter && stage == kernel->stages)
        *extent = kernel->filter->samples;
    if (length && stage != &kernel->tail)
        *extent =
            kernel_stage_is_real(kernel, (int)(stage - kernel->stages)) ? length : length / 2 + 1;
    return loops;
}

/* The stages in order and then the tail, for loops over `which <= transform_count + 1`. */
static inline struct stage *kernel_part(const struct kernel *kernel, int which)
{
    return (struct stage *)(which > kernel->transform_count ? &kernel->tail
                                                            : &kernel->stages[which]);
}
