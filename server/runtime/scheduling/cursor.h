/* A cursor walks a run through the sections of its plan (loaded_plan.h), and round its loops. It
 * queues one section at a time, a *launch*, so the dispatcher can serve other clients or cancel the
 * run between any two. A loop needs no memory beyond its plan's, however many steps it has.
 *
 * A loop's condition is downloaded after each step. Waiting for it would leave the device idle, so
 * the next step is queued meanwhile (planned_loop.runs_ahead). Steps write their carries to two
 * buffers in turn. If the condition turns out false, the carries that it was about are therefore
 * intact, and the launches after it are discarded.
 *
 * The loop's thread makes a cursor in its request's arena. It is then used as its task is. */
#pragma once

#include "server/runtime/loaded_plan.h"

/* The run's plan or the body of a loop, and how far it has got. */
struct activation {
    struct loaded_plan *loaded;
    struct device_buffer *inputs, *outputs, scratch;
    int section;                /* the next to launch, or the one whose loop is running */
    int64_t *report;            /* summed over its launches */
    struct activation **bodies; /* by section */

    /* The rest is for a body. */
    struct activation *outer;
    const struct planned_loop *loop;
    int64_t length;
    int64_t steps;  /* that have been queued whole */
    int64_t passed; /* the steps that the condition is known to allow */
    bool stopped;   /* by the condition, after `steps` steps */
};

/* What one launch exchanges with the host. */
struct launch_slot {
    struct activation *activation;
    struct section *section;
    int64_t *report;
    struct activation *tested; /* the loop whose condition follows the launch, or NULL */
    uint8_t goes_on;           /* that condition */
};

struct run_cursor {
    /* The caller sets these, and the root's inputs, outputs and scratch. */
    struct activation *root;
    union number *scalars; /* by slot. Its RUN_STEP is the first step of a repeat. */
    uint64_t repeats;      /* the most steps that a loop which `repeats` may run */
    bool stops_at_misfit;  /* as the run is then redone, its fatal checks are ignored */

    /* Results. */
    _Atomic uint64_t repeated; /* the steps of that loop that have completed; for any thread */
    bool met;                  /* its condition stopped it */
    bool misfit;               /* a complex32 value needed an exponent */

    struct activation *current; /* NULL once there is nothing more to launch */
    int64_t first_step;
    struct launch_slot *slots; /* a ring, with one for each launch in flight */
    int slot_count;
    uint64_t launched, finished;
    uint64_t discarded_until; /* the launches before this one that have yet to finish are void */
};

/* Inside arena_guard. */
void cursor_init(struct run_cursor *cursor, struct arena *arena, struct loaded_plan *loaded);

/* Whether launches in flight must finish before the next can be queued. */
bool cursor_must_wait(const struct run_cursor *cursor);
/* Queues the next launch on STREAM_COMPUTE. */
bool cursor_launch(struct run_cursor *cursor, struct device *device, const atomic_bool *cancelled,
                   struct error *error);
/* Reads the results of the oldest launch in flight, which has completed in about that time. False
 * if a fatal check failed. */
bool cursor_finish(struct run_cursor *cursor, double microseconds, struct error *error);

static inline const struct launch_slot *cursor_latest(const struct run_cursor *cursor)
{
    return &cursor->slots[(cursor->launched - 1) % (uint64_t)cursor->slot_count];
}

/* Copies a buffer, unless the two are the same memory. */
bool copy_buffer(struct device *device, enum stream stream, struct device_buffer to,
                 struct device_buffer from, struct error *error);
