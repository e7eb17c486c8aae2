/* Type inference: what a graph's outputs are, found by lowering its nodes and keeping no program.
 * libc32 links this, so a client gets the server's own answer without a request.
 *
 * It is pure, so any thread may call it. The result lives in the caller's arena, and may point
 * into the graph. */
#pragma once

#include "server/compiler/graph/graph.h"

struct inferred_value {
    enum {
        INFERRED_NONE,
        INFERRED_ARRAY,
        INFERRED_NUMBER, /* known without a run, such as a size */
        INFERRED_TEXT,
        INFERRED_TUPLE,
        INFERRED_LIST,
    } kind;
    struct description array;
    enum scalar number_type; /* SCALAR_BOOL, SCALAR_INT or SCALAR_DOUBLE */
    union number number;
    const char *text;
    LIST(struct inferred_value) items;
};

struct inference {
    struct inferred_value *outputs; /* as graph.outputs */
    /* As graph.inputs: whether a pin (program/scalars.h) depends on this scalar binding. Any other
     * scalar may take another value, and the answer stays the same. */
    bool *pinned;
    bool *exact; /* the pin is on the value itself, as for a size, and not on a condition */
    bool depends_on_data; /* the extents are guesses (cut.h); all else is right */
    bool has_long_loop;   /* it takes several launches, so it can be cancelled, and may never end */
    bool may_fail;        /* the data can fail a run, as with an index that is out of range */
};

/* There is one binding for each of graph.inputs. NULL on failure. */
const struct inference *graph_infer(struct arena *arena, const struct graph *graph,
                                    const struct binding *bindings, struct error *error);
