/* The routines of program.h. Each is made of items that are independent, such as rows. */
#pragma once

#include "server/backend/cpu/step.h"

/* The arrays of one call. */
struct arguments {
    enum scalar type; /* of the first operand, which is stored as that */
    size_t size;      /* of one of its elements */
    const struct shape *shapes[3];
    const char *operands[3];
    char *results[2];
    const atomic_bool *cancelled;
};

struct routine_size {
    int64_t items;
    double item_work; /* in operations, roughly */
    size_t worker_bytes;
};

struct cpu_routine {
    /* Only the dtype and the shapes are known by then. */
    struct routine_size (*measure)(const struct arguments *);
    /* Does the items from `first` to `end`, less one. */
    void (*run)(const struct arguments *, int64_t first, int64_t end, char *memory);
};

extern const struct cpu_routine routine_cumsum, routine_sort, routine_scatter_add, routine_solve,
    routine_cholesky;

struct shared_call;

const struct shared_call *routine_prepare(struct preparation *, const struct routine_call *);
void routine_run(const struct shared_call *, const struct execution *);

bool routine_refuse_user_kernel(struct error *error);
