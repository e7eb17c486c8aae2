/* From a client's graph to a program. Everything here is pure, so any thread may call it.
 * Results live in the caller's arena, and do not point into the message. */
#pragma once

#include "proto/c32.pb-c.h"
#include "server/compiler/program/binding.h"
#include "server/compiler/program/target.h"

enum { GRAPH_MAX_NODES = 16384 };

/* ---- Checking ---- */

/* A graph whose ops exist, whose references are sound and whose arguments fit their parameters.
 * It never changes, and may be lowered many times, by several threads at once. */
struct graph {
    LIST(const char *) inputs;  /* each name once, in the order of first use */
    LIST(const char *) outputs; /* as in the message */
    LIST(const char *) labels;
    const struct graph_body *body;
};

/* NULL on failure. */
const struct graph *graph_check(struct arena *arena, const C32__V1__Graph *message,
                                struct error *error);

/* ---- Lowering ---- */

/* There is one binding for each of graph.inputs. The result points into neither them nor the
 * graph. NULL on failure. */
const struct lowered *graph_lower(struct arena *arena, const struct graph *graph,
                                  const struct binding *bindings, const struct target *target,
                                  struct error *error);
/* The same, for data that does not fit plain complex32: see range.h. */
const struct lowered *graph_lower_scaled(struct arena *arena, const struct graph *graph,
                                         const struct binding *bindings,
                                         const struct target *target, struct error *error);

/* ---- The op table ---- */

struct op_summary {
    const char *name;
    const char *aliases;    /* split by spaces; may be empty */
    const char *parameters; /* as in Python: "x, n=None, axis=-1" */
    const char *summary;
    const char *family; /* a heading, such as "Fourier transforms" */
};

/* The table lists a family at a time. Its strings are static. */
int graph_op_count(void);
struct op_summary graph_op(int index);

/* The index of an op, by its name or an alias. -1 on failure, with the nearest name suggested. */
int graph_op_find(const char *name, struct error *error);
