/* A task: one thing for a device to do. The loop makes it in a request's arena, a worker carries
 * it out, and it comes back to the loop. Whoever made it holds its arrays until then. */
#pragma once

#include "server/runtime/compiled.h"

enum task_kind { TASK_RUN, TASK_UPLOAD, TASK_DOWNLOAD, TASK_COPY, TASK_PIN };

/* Bytes to or from part of an array. */
struct transfer {
    struct device_array *array; /* NULL for TASK_PIN */
    size_t offset, bytes;
    void *host; /* unused by TASK_COPY */
};

/* What one step of a run exchanges with the host. */
struct step_slot {
    int64_t iteration;
    uint8_t until;
    int64_t *report;
};

/* One run of an executable, or a loop of them. */
struct execution {
    struct loaded_plan *loaded;
    struct device_array **inputs; /* NULL where that is no array */
    struct device_array **outputs;
    int *carried_to;     /* for each output, the input that it is in the next step, or NONE */
    int iteration_input; /* a 0-d int64 that is written before each step, or NONE */
    int64_t first_iteration;
    int until;             /* the output that ends the loop, or NONE */
    uint64_t seed;         /* with the iteration, it gives each step's RUN_SEED */
    union number *scalars; /* by slot (compiler/program/scalars.h). The worker sets RUN_SEED. */
    bool stops_at_misfit;  /* since it will be redone. That step's fatal checks are ignored. */

    /* Results. */
    int64_t *report; /* summed over the steps */
    bool met;
    bool misfit; /* at some step, a complex32 value needed an exponent */

    /* The worker's. */
    struct block *scratch;
    struct block **spares; /* carried outputs alternate between their own block and this */
    struct device_buffer *input_buffers, *output_buffers; /* of the latest step */
    struct step_slot *slots;
    int slot_count;
};

struct task {
    struct message message;
    void (*done)(struct task *); /* on the loop's thread */
    void *context;
    enum task_kind kind;
    union {
        struct transfer transfer;
        struct execution execution;
    };
    struct device_buffer source; /* of TASK_COPY */
    uint64_t steps;              /* 1, but for a loop */
    bool beyond_quota;           /* its memory is for a named array */

    /* The worker's until it is done. */
    struct worker *worker;
    struct task_queue *task_queue;
    STAILQ_ENTRY(task) link;
    bool begun;  /* it has its memory, and may have changed it */
    bool failed; /* or was skipped. The task queue has the error. */
    uint64_t started;
    _Atomic uint64_t finished;
};

/* ---- On the loop's thread, inside arena_guard ---- */

struct task *task_transfer(struct arena *arena, enum task_kind kind, struct transfer transfer);
/* Fills an array from a buffer of its size, on another device of the same kind. */
struct task *task_copy(struct arena *arena, struct device_array *to, struct device_buffer from);
/* Moves array->exponent, of a scaled array, to or from the device. */
struct task *task_exponent(struct arena *arena, enum task_kind kind, struct device_array *array);
/* The caller fills in the inputs, outputs and scalars. Nothing is carried, or ends it early. */
struct task *task_run(struct arena *arena, struct loaded_plan *loaded, uint64_t steps);

/* ---- On the worker's thread ---- */

/* The device memory that it has yet to take. */
size_t task_needs(const struct task *task);
/* Takes all of that, or none. */
bool task_begin(struct task *task, struct error *error);
/* Gives back what only it used. */
void task_end(struct task *task);

enum stream task_stream(const struct task *task);
double task_expected_microseconds(const struct task *task);
/* Whether the steps in flight must finish before anything more of its task queue starts. */
bool task_holds_back(const struct task *task);

/* Queues the next step. */
bool task_start_step(struct task *task, enum stream stream, struct error *error);
/* Looks at the oldest step, which the device has finished in about that time. */
bool task_finish_step(struct task *task, double microseconds, struct error *error);
