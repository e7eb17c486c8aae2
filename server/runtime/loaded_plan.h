/* A plan that is loaded on a device. Back ends know no loops, so it is cut at each STEP_LOOP into
 * *sections*, each of which is an executable of its own. They share the plan's buffers. A plan
 * without such a step is one section.
 *
 * Any thread may load one. From then on only `microseconds` changes, on the worker's thread. */
#pragma once

#include "server/backend/device.h"

struct section {
    struct executable *executable; /* NULL if it has no steps, and is not the only one */
    double microseconds;           /* a moving average of a run's time */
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
};

/* Fills in a zeroed struct, which needs unloading even if this fails. The arena is not guarded. */
bool plan_load(struct loaded_plan *loaded, const struct plan *plan, struct device *device,
               struct arena *arena, struct error *error);
void plan_unload(const struct loaded_plan *loaded, struct device *device);

static inline bool plan_has_loops(const struct loaded_plan *loaded)
{
    return loaded->sections.count > 1;
}
