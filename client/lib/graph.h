/* A graph as the client builds it: already the messages of c32.proto, and only ever added to. */
#pragma once

#include <c32.h>
#include <stdatomic.h>

#include "client/lib/place.h"
#include "client/lib/sticky.h"
#include "proto/c32.pb-c.h"

typedef C32__V1__Argument argument;

/* What a name stands for. An id of 0 means that it has no such meaning. */
struct symbol {
    const char *name;
    c32_value input, assigned;
};

/* What the client remembers of a node, beside its message. */
struct origin {
    struct place place;
    const c32_value *arguments;
};

typedef LIST(C32__V1__NamedValue *) named_values;

struct c32_graph {
    struct sticky sticky;
    atomic_int references;
    LIST(argument *) values; /* by c32_value.id - 1 */
    LIST(C32__V1__Node *) nodes;
    LIST(struct origin) origins; /* one for each node */
    void *symbols;               /* a tsearch tree of struct symbol */
    LIST(const char *) inputs;
    LIST(struct symbol *) variables;
    named_values outputs;
    bool default_outputs; /* the first c32_output replaces them */
};

/* A graph as it was at one moment. It holds a reference, and later additions do not reach it. */
struct snapshot {
    c32_graph *graph;
    C32__V1__Graph message;
    const struct origin *origins;
    const char **inputs;
    int input_count;
};

/* The graph must be free of errors. */
struct snapshot snapshot_take(const c32_graph *graph);
struct snapshot snapshot_copy(const struct snapshot *snapshot);
void snapshot_release(struct snapshot *snapshot);
/* Adds the graph's variables, for Explain. Inside the guard of `arena`. */
void snapshot_label(struct snapshot *snapshot, struct arena *arena);
/* Shows where in its program the node stands that an error from the server begins with. */
void snapshot_locate(const struct snapshot *snapshot, struct error *error);

/* NULL for a name that means nothing yet. */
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
c32_value graph_op(c32_graph *graph, struct place place, const char *op, const c32_value *arguments,
                   size_t count);
c32_value graph_input(c32_graph *graph, struct place place, const char *name);
c32_value graph_item(c32_graph *graph, struct place place, c32_value results, size_t index);
void graph_assign(c32_graph *graph, const char *name, c32_value value);
void graph_output(c32_graph *graph, const char *name, c32_value value);

const argument *graph_argument(c32_graph *graph, c32_value value);
/* The arguments of a value that this op made, such as the items of a "tuple". NULL for any other.
 */
const c32_value *graph_items(c32_graph *graph, c32_value value, const char *op, size_t *count);
