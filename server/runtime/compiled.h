/* A graph that has been lowered, planned and loaded, for one set of bindings on one device. */
#pragma once

#include "server/base/mailbox.h"
#include "server/compiler/graph/graph.h"
#include "server/runtime/array.h"
#include "server/runtime/cache.h"

enum { PLANNING_ARENA_BYTES = 256 << 20 };

struct loaded_plan {
    struct executable *executable;
    bool may_fail;       /* it has a fatal check */
    bool may_misfit;     /* a run says whether its complex32 values fit: see arrays/range.h */
    double microseconds; /* what a run has lately taken; the worker's */
};

struct compiled {
    struct cached cached;
    struct worker *worker;
    struct arena arena;
    bool scaled; /* it is the graph's scaled form */
    /* Of the plain form: how the latest run went, whichever form that took. The loop's. */
    enum { FIT_UNKNOWN, FIT_PLAIN, FIT_SCALED } latest_fit;
    const struct lowered *lowered;
    struct loaded_plan main, hoisted; /* as in `lowered` */

    /* What the setup last gave, and a digest of the arrays that it read. The chunks of a stream
     * are separate runs, and find it here. */
    struct device_array **invariants;
    digest invariants_key;

    struct message unload;
};

/* NULL when there is no memory. */
struct compiled *compiled_new(struct worker *worker, digest key, bool scaled);

/* On any thread. Slow. */
bool compiled_build(struct compiled *compiled, const struct graph *graph,
                    const struct binding *bindings, struct error *error);

/* Offers one that has been built to its device's cache. */
void compiled_publish(struct compiled *compiled);

/* Whether it is right for the values of these scalar bindings, which are not in its key. If not,
 * sets *next to the key of the plan to try instead, or to build if there is none. `slots` is
 * scratch space for the program's scalars (server/compiler/program/scalars.h). */
bool compiled_suits(const struct compiled *compiled, const struct binding *bindings,
                    union number *slots, digest *next);

/* Whether the setup's outputs for that key are in compiled->invariants. */
bool compiled_has_invariants(const struct compiled *compiled, digest key);
void compiled_keep_invariants(struct compiled *compiled, digest key,
                              struct device_array *const *arrays);

bool compiled_holds_device_memory(const struct cached *cached);
