/* A plan that is loaded on a device. Back ends know no loops, so it is cut at each STEP_LOOP into
 * *sections*, each of which is an executable of its own. They share the plan's buffers. A plan
 * without such a step is one section.
 *
 * Any thread may load one. From then on only its timings change, on any thread that runs it. */
#pragma once

#include "server/backend/device.h"

struct section {
    struct executable *executable; /* NULL if it has no steps, and is not the only one */
    _Atomic double microseconds;   /* a moving average of a run's time */
    /* What a run takes when nothing holds it up: the least so far, or at first an estimate. A first
     * run may include a library's start, so it can only lower the estimate. */
    _Atomic double least_microseconds;
    atomic_int runs; /* counted up to 2 */
    /* The loop that follows it, or NULL for the last section. */
    const struct planned_loop *loop;
    struct loaded_plan *body;
};

struct loaded_plan {
    const struct plan *plan;
    LIST(struct section) sections;

    /* The rest includes the bodies of its loops. */
    size_t scratch_bytes, held_bytes, host_bytes; /* as in an executable */
    int compiled;
    int report_words; /* the most of any plan */
    bool may_fail;    /* it has a fatal check */
    bool may_misfit;  /* a run says whether its complex32 values fit: see arrays/range.h */
    bool has_routine; /* it calls one, such as a sort */
    bool has_indices; /* it gathers or updates at positions that are computed */
    bool user_kernel; /* it launches a client's own */
};

/* Fills in a zeroed struct, which needs unloading even if this fails. The arena is not guarded. */
bool plan_load(struct loaded_plan *loaded, const struct plan *plan, struct device *device,
               struct arena *arena, struct error *error);
void plan_unload(const struct loaded_plan *loaded, struct device *device);

void section_note_time(struct section *section, double microseconds);

/* The expected time of its longest section, in its loops' bodies too. */
double plan_longest_microseconds(const struct loaded_plan *loaded);

static inline bool plan_has_loops(const struct loaded_plan *loaded)
{
    return loaded->sections.count > 1;
}
