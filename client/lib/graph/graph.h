/* The client's graph, kept as the messages of c32.proto so that it is sent without conversion.
 * Building one checks no op and infers no type: the compiler does that.
 *
 * A graph only grows, and everything in it lives in its arena. It is reference counted, so jobs
 * can outlive the program's c32_graph_free. One thread builds it; then any number may run it. */
#pragma once

#include <c32.h>
#include <stdatomic.h>

#include "client/lib/base/position.h"
#include "client/lib/base/sticky.h"
#include "proto/c32.pb-c.h"

typedef C32__V1__Argument argument;

/* A name in a program, which may be an input, an assigned variable or both. An id of 0 means that
 * it is not that. */
struct symbol {
    const char *name;
    c32_value input, assigned;
};

/* Where a node was written, and the values that it was given. This is not sent. */
struct node_source {
    struct position position;
    const c32_value *arguments;
};

typedef LIST(C32__V1__NamedValue *) named_values;

struct c32_graph {
    struct sticky sticky;
    atomic_int references;
    LIST(argument *) values; /* by c32_value.id - 1 */
    LIST(C32__V1__Node *) nodes;
    LIST(struct node_source) sources; /* one for each node */
    void *symbols;                    /* a tsearch tree of struct symbol */
    LIST(const char *) inputs;
    LIST(struct symbol *) variables;
    LIST(const struct definition *) definitions; /* of its programs: see parser/function.h */
    named_values outputs;
    bool numpy_rules;
    bool default_outputs; /* `outputs` came from c32_graph_parse; c32_output replaces them */
};

/* A graph as it was at one moment: later additions are not seen. It holds a reference. */
struct snapshot {
    c32_graph *graph;
    C32__V1__Graph message;
    const struct node_source *sources;
    const char **inputs;
    int input_count;
};

/* The graph must be free of errors. */
struct snapshot snapshot_take(const c32_graph *graph);
struct snapshot snapshot_copy(const struct snapshot *snapshot);
void snapshot_release(struct snapshot *snapshot);
/* Adds the graph's variables as labels, for Explain. Only inside the guard of `arena`. */
void snapshot_add_labels(struct snapshot *snapshot, struct arena *arena);
/* If a server error starts with "node N", appends that node's position in the program's text. */
void snapshot_add_position(const struct snapshot *snapshot, struct error *error);

/* NULL if the name is neither an input nor a variable. */
const struct symbol *graph_symbol(const c32_graph *graph, const char *name);

/* ---- Only inside STICKY_GUARD ---- */

#define GRAPH_GUARD(graph, failed) STICKY_GUARD((graph) ? &(graph)->sticky : NULL, failed)

C32__V1__Complex *complex_message(struct arena *arena, double real, double imag);

c32_value graph_integer(c32_graph *graph, int64_t value);
c32_value graph_real(c32_graph *graph, double value);
c32_value graph_complex(c32_graph *graph, double real, double imag);
c32_value graph_boolean(c32_graph *graph, bool value);
c32_value graph_text(c32_graph *graph, const char *text);
c32_value graph_none(c32_graph *graph);
c32_value graph_ellipsis(c32_graph *graph);
c32_value graph_keyword(c32_graph *graph, const char *keyword, c32_value value);
c32_value graph_call(c32_graph *graph, struct position position, const char *op,
                     const c32_value *arguments, size_t count);
c32_value graph_input(c32_graph *graph, struct position position, const char *name);
c32_value graph_item(c32_graph *graph, struct position position, c32_value results, size_t index);
c32_value graph_begin_function(c32_graph *graph, struct position position, size_t count);
c32_value graph_end_function(c32_graph *graph, struct position position, c32_value parameters,
                             c32_value result);
void graph_assign(c32_graph *graph, const char *name, c32_value value);
void graph_output(c32_graph *graph, const char *name, c32_value value);

const argument *graph_argument(c32_graph *graph, c32_value value);
/* If `value` is the result of `op`, returns that node's arguments, such as the items of a "tuple".
 * Otherwise NULL. */
const c32_value *graph_items(c32_graph *graph, c32_value value, const char *op, size_t *count);
