/* A recipe is a plan translated for a GPU: a list of CUDA sources to launch and library calls to
 * make. generator.h writes one. It lives in an arena and points into its plan, which must outlive
 * it. Once written it does not change, except that each run fills in its launches' parameters. */
#pragma once

#include "server/compiler/plan/plan.h"

/* The scratch memory of grid reductions (kernels/loops/grid_reduction.cuh), which each device
 * allocates once: room for partial results, followed by counters that are zero between launches. */
enum { GRID_REDUCTION_COUNTERS = 16384, GRID_REDUCTION_BYTES = 8 << 20 };

/* A device address that is resolved each time the recipe runs. */
struct address {
    enum {
        ADDRESS_BUFFER,    /* plan.buffers[index] */
        ADDRESS_REPORT,    /* the first report word */
        ADDRESS_WORKSPACE, /* recipe.workspace_bytes of scratch, reused by every step */
        ADDRESS_CONSTANTS, /* recipe.constants[index], copied to the device once */
        ADDRESS_COUNTERS,  /* GRID_REDUCTION_COUNTERS of uint32 */
        ADDRESS_PARTIALS,  /* GRID_REDUCTION_BYTES */
    } space;
    int index;
    size_t offset; /* in bytes */
};

struct launch {
    const char *source;    /* may include any file of kernels/, as "kernels/loops/map.cuh" */
    const char *function;  /* an extern "C" __global__ of the source */
    bool from_user;        /* compiled with the toolkit's headers and the compiler's defaults */
    bool dependent_launch; /* may start early: see kernels/loops/dependent_launch.cuh */
    uint32_t grid[3], block[3], shared_bytes;
    int cluster; /* if over 1, the blocks of a thread block cluster. It goes into the source. */
    /* The shared-memory carve-out, in percent. The rest is L1 cache. 0 lets the driver choose. */
    int shared_percent;
    /* The bytes of the function's parameters, followed by where in them the pointers and scalars
     * are filled in at each run. */
    LIST(char) parameters;
    LIST(struct pointer {
        size_t at;
        struct address address;
    })
    pointers;
    LIST(struct scalar_field {
        size_t at;
        size_t size;
        int scalar;
    })
    scalars;
};

struct action {
    enum { ACTION_LAUNCH, ACTION_FFT, ACTION_LINALG } kind;
    union {
        struct launch *launch;
        struct library_fft fft;
        const struct linalg_call *linalg; /* see linalg/linalg.h */
    };
};

struct constant {
    const void *data;
    size_t bytes;
};

struct recipe {
    const struct plan *plan;
    LIST(struct action) actions;
    LIST(struct constant) constants;
    size_t workspace_bytes;
};
