/* An entry of a device's plan cache: a graph that has been lowered, planned and loaded for one set
 * of input types. The cache and the requests that use it hold references, on the loop's thread.
 * When the last goes, the worker's thread unloads and frees it. */
#pragma once

#include "server/compiler/graph/graph.h"
#include "server/runtime/array.h"
#include "server/runtime/cache.h"
#include "server/runtime/loaded_plan.h"
#include "server/runtime/memory/plan_memory.h"

enum { PLANNING_ARENA_BYTES = 256 << 20 };

struct compiled {
    struct cached cached;
    struct worker *worker;
    struct arena arena;
    bool scaled; /* it is the graph's scaled form, whose complex32 values have exponents */
    /* Kept in the plain form's entry: which form the graph's latest run turned out to need. */
    enum { FIT_UNKNOWN, FIT_PLAIN, FIT_SCALED } latest_fit;
    const struct lowered *lowered;
    struct loaded_plan main, hoisted; /* as in `lowered` */

    /* Loop invariants: the latest outputs of the hoisted plan, and a digest of the arrays that it
     * read. The chunks of a signal are separate runs, which reuse them. */
    struct device_array **invariants;
    digest invariants_key;

    struct message unload;
};

/* NULL when there is no memory. */
struct compiled *compiled_new(struct worker *worker, digest key, bool scaled);

/* Lowers, plans and loads the stage of the graph that follows those answers. It may take seconds,
 * and any thread may call it. */
bool compiled_build(struct compiled *compiled, const struct graph *graph,
                    const struct binding *bindings, const struct repeat *repeat,
                    const answer_list *answers, struct error *error);

/* Adds it, once built, to its device's plan cache. */
void compiled_publish(struct compiled *compiled);

/* Whether it is right for the values of these scalar bindings, which are not in its key. If not,
 * sets *next to the key of the plan to try instead, or to build if there is none. `slots` is
 * scratch space for the program's scalars (server/compiler/program/scalars.h). */
bool compiled_suits(const struct compiled *compiled, const struct binding *bindings,
                    union number *slots, digest *next);

/* Whether the hoisted plan's outputs for that key are in compiled->invariants. */
bool compiled_has_invariants(const struct compiled *compiled, digest key);
/* Takes references to the hoisted plan's outputs, in place of any that it had. */
void compiled_keep_invariants(struct compiled *compiled, digest key,
                              struct device_array *const *arrays);

/* Whether evicting it is known to free device memory. For cache_drop. */
bool compiled_holds_device_memory(const struct cached *cached);
