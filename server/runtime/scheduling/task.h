/* A task: one unit of work for a device, which is a transfer or a run of one plan. It is carried
 * out in steps: one for each launch of a run (cursor.h), and otherwise one in all.
 *
 * The loop's thread makes a task in its request's arena, and submits it (dispatcher.h). The
 * worker's thread then has it until task->done is called. The request holds its arrays until then.
 */
#pragma once

#include "server/runtime/compiled.h"
#include "server/runtime/scheduling/cursor.h"
#include "server/runtime/scheduling/task_queue.h"

enum task_kind {
    TASK_RUN,
    TASK_UPLOAD,
    TASK_DOWNLOAD,
    TASK_COPY_IN,
    TASK_COPY_OUT,
    TASK_PIN,
    TASK_IMPORT
};

/* A range of an array, in bytes, and the host memory that it moves to or from. */
struct transfer {
    struct device_array *array; /* NULL for TASK_PIN and TASK_IMPORT */
    size_t offset, bytes;
    void *host;
    struct device_buffer other; /* in place of `host`, for TASK_COPY_IN and TASK_COPY_OUT */
};

/* Another process's device memory: a descriptor and the allocation's size, or else an IPC handle.
 */
struct import {
    int fd;
    size_t bytes;
    const uint8_t *ipc_handle;
    struct device_memory **memory; /* receives the mapping */
};

/* One run of a plan. */
struct task_execution {
    struct loaded_plan *loaded;
    struct device_array **inputs; /* NULL where that is no array */
    struct device_array **outputs;
    /* For each output, NONE or the input whose memory it takes (plan.output_base or plan.reusable),
     * which nothing else may hold. That input is left without memory. */
    int *overwrites;
    struct run_cursor cursor;
    struct block *scratch;
};

struct task {
    struct message message;
    void (*done)(struct task *); /* on the loop's thread */
    void *context;
    enum task_kind kind;
    union {
        struct transfer transfer;
        struct task_execution execution;
    };
    const struct import *import; /* of TASK_IMPORT */
    bool beyond_quota;           /* the quota cannot refuse it: its memory is for a named array */

    /* The worker's thread owns these until the task is done. */
    struct worker *worker;
    struct task_queue *task_queue;
    STAILQ_ENTRY(task) link;
    bool admitted;       /* it has its memory, and may have written to it */
    bool failed;         /* or was skipped. The task queue has the error. */
    bool started;        /* a step has been queued on the device */
    bool aside;          /* a side's thread has it: see side.h */
    bool declined;       /* no side could take it */
    size_t staged_bytes; /* of the copies that a side will make, which admission reserves */
    int in_flight;       /* steps that are queued and have not completed */
};

/* ---- On the loop's thread, inside arena_guard ---- */

struct task *task_transfer(struct arena *arena, enum task_kind kind, struct transfer transfer);
/* Fills an array from a buffer of its size, on another device of the same kind. */
struct task *task_copy(struct arena *arena, struct device_array *to, struct device_buffer from);
/* Moves array->exponent, of a scaled array, to or from the device. */
struct task *task_exponent(struct arena *arena, enum task_kind kind, struct device_array *array);
/* The caller fills in the inputs and outputs, and what the cursor asks for apart from buffers. */
struct task *task_run(struct arena *arena, struct loaded_plan *loaded);

/* ---- On the worker's thread ---- */

/* The device memory that it must allocate: new outputs, and temporaries. */
size_t task_needed_bytes(const struct task *task);
/* Takes all of that from the pool and reserves `staged_bytes`, or does neither. */
bool task_take_memory(struct task *task, struct error *error);
/* Once its last step has completed. The outputs keep their memory. */
void task_free_temporaries(struct task *task);

/* The stream for its next step. */
enum stream task_stream(const struct task *task);
/* Whether any step has yet to be queued. */
bool task_has_next_step(const struct task *task);
/* Of the step that was queued last. */
double task_expected_microseconds(const struct task *task);
/* Whether the host needs that step's results at once, so that an event must follow it. */
bool task_ends_turn(const struct task *task);
/* Whether its steps in flight must complete before anything more of its task queue starts. */
bool task_blocks_queue(const struct task *task);

/* Queues the next step on the device. */
bool task_start_step(struct task *task, enum stream stream, struct error *error);
/* Reads the results of the oldest step in flight, which has completed in about that time. False if
 * a fatal check failed. The task may turn out to have no next step. */
bool task_finish_step(struct task *task, double microseconds, struct error *error);
