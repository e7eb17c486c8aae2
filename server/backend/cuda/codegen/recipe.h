/* A recipe: a plan spelt out for a GPU, as CUDA sources to launch and library calls to make.
 * Writing one is pure, and needs no CUDA. */
#pragma once

#include "server/compiler/plan/plan.h"

/* Memory that the device keeps for every launch to use while it runs: room for partial
 * results, and then counters, which are zero between launches. */
enum { GRID_REDUCTION_COUNTERS = 16384, GRID_REDUCTION_BYTES = 8 << 20 };

/* A place in the memory of a run. */
struct address {
    enum {
        ADDRESS_BUFFER,    /* plan.buffers[index] */
        ADDRESS_REPORT,    /* the first report word */
        ADDRESS_WORKSPACE, /* recipe.workspace_bytes, which hold nothing from step to step */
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
    bool dependent_launch; /* keeps to kernels/loops/dependent_launch.cuh */
    uint32_t grid[3], block[3], shared_bytes;
    int shared_percent; /* of a multiprocessor's most, the rest being L1 cache; 0 leaves it open */
    /* The bytes of the function's parameters, and the pointers and scalars to fill in at each run.
     */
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
        const struct linalg_call *linalg; /* codegen/linalg.h */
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

/* The target for a GPU. With no GPU at hand, `explain` uses recipe_default_target: an H100. */
struct target recipe_target(int architecture, int multiprocessors, size_t shared_bytes);
struct target recipe_default_target(void);

/* The recipe lives in the arena. NULL on failure. */
const struct recipe *recipe_write(struct arena *arena, const struct plan *plan,
                                  const struct target *target, struct error *error);

/* The actions, for people, with or without their sources. NULL on failure. */
const char *recipe_print(struct arena *arena, const struct recipe *recipe, bool sources,
                         struct error *error);
