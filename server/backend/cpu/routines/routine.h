/* How the routines of routines.def run on the CPU. Each has a file under this folder, which ends
 * with CPU_ROUTINE. A routine is one or more phases, which run in order. A phase is made of
 * independent items, such as rows, and the thread pool runs ranges of them in parallel.
 *
 * A routine allocates nothing. It states the memory that it needs, and gets it from the run's
 * workspace, where it counts towards the client's quota. */
#pragma once

#include "server/backend/cpu/step.h"

/* One call. A phase's `measure` gets the first group of fields, and its `run` gets both. */
struct routine_arguments {
    const union routine_attributes *attributes;
    enum scalar type;                  /* of the first operand, which is stored as that */
    size_t size;                       /* of one of its elements, in bytes */
    const struct shape *const *shapes; /* of the operands */
    const enum dtype *dtypes;          /* of the operands */
    const struct isa *isa;
    struct arena *arena; /* only for `measure`, to refuse a call with arena_fail */

    const char **operands; /* dense, in C order */
    char **results;
    char *shared; /* common to all threads, and kept from one phase to the next */
    const atomic_bool *cancelled;
};

struct phase_size {
    int64_t items;
    double item_work;    /* in operations, roughly. It decides how many items make a chunk. */
    size_t thread_bytes; /* the `memory` that each thread needs */
    size_t shared_bytes; /* the `shared` memory that it needs */
    /* An item is a call of LAPACK, which no cancel can stop, and it writes its equal share of each
     * result. A long one runs in a child process: see forked.h. */
    bool calls_lapack;
};

struct routine_phase {
    /* Called once, when the plan is loaded. */
    struct phase_size (*measure)(const struct routine_arguments *);
    /* Computes the items in [first, end), on a thread of the pool. `memory` is that thread's own.
     * Like `shared`, it is aligned as an array is, and starts uninitialised. */
    void (*run)(const struct routine_arguments *, int64_t first, int64_t end, char *memory);
};

struct cpu_routine {
    const struct routine_phase *phases;
    int phase_count;
};

/* Defines the CPU's part of a row, from its phases: CPU_ROUTINE(sort, {measure, run}); */
#define CPU_ROUTINE(name, ...)                                                                     \
    static const struct routine_phase name##_phases[] = {__VA_ARGS__};                             \
    const struct cpu_routine cpu_routine_##name = {name##_phases,                                  \
                                                   sizeof name##_phases / sizeof *name##_phases}

#define ROUTINE(name, ...) extern const struct cpu_routine cpu_routine_##name;
#include "server/compiler/program/routines.def"
#undef ROUTINE

/* ---- For the rest of the back end ---- */

/* Lives in the preparation's arena. */
struct prepared_call;

const struct prepared_call *routine_prepare(struct preparation *, const struct routine_call *);
void routine_run(const struct prepared_call *, const struct execution *);

/* Sets the error that says that a CPU cannot run CUDA source. Returns false. */
bool routine_refuse_user_kernel(struct error *error);
