/* The compiler's front end, which checks a client's graph and lowers it to a program.
 *
 *     graph/    checks the nodes, holds the op table, and lowers one node after another
 *     ops/      has the ops, a file for each family, in folders by subject
 *     arrays/   has what ops are built from: NumPy's arithmetic, views, reductions, filters
 *     gradient/ differentiates what has been lowered
 *     timing/   follows time axes, for sample rates
 *     stream/   gives ops their history and state, when an input is one chunk of a stream
 *     program/  has the primitives, their builder and the run-time scalars
 *     passes/   drops unused values, hoists loop invariants, and makes a repeat a loop
 *
 * Everything here is pure, so any thread may call it. Results live in the caller's arena, and do
 * not point into the message. */
#pragma once

#include "proto/frame.h"
#include "server/compiler/program/binding.h"
#include "server/compiler/program/target.h"

/* ---- Checking ---- */

/* NULL on failure. */
const struct graph *graph_check(struct arena *arena, const C32__V1__Graph *message,
                                struct error *error);

/* ---- Lowering ---- */

/* There is one binding for each of graph.inputs. The result points into neither them nor the
 * graph. NULL on failure. */
const struct lowered *graph_lower(struct arena *arena, const struct graph *graph,
                                  const struct binding *bindings, const struct target *target,
                                  struct error *error);
/* graph_lower gives the first stage of the plain form, which for most graphs is all. This gives the
 * stage that follows those answers (cut.h) and, if `scaled`, the form for data that does not fit
 * plain complex32 (range.h). `repeat` may be NULL. */
const struct lowered *graph_lower_stage(struct arena *arena, const struct graph *graph,
                                        const struct binding *bindings, const struct target *target,
                                        const struct repeat *repeat, bool scaled,
                                        const answer_list *answers, struct error *error);

/* ---- The op table ---- */

struct op_summary {
    const char *name;
    const char *aliases;    /* split by spaces; may be empty */
    const char *parameters; /* as in Python: "x, n=None, axis=-1" */
    const char *summary;
    const char *family;     /* a heading, such as "Fourier transforms" */
    const char *namespaces; /* the modules that also have it, split by spaces; may be empty */
};

/* The table lists a family at a time. Its strings are static. */
int graph_op_count(void);
struct op_summary graph_op(int index);
/* The same, as the protocol has it. Only inside the arena's guard. */
C32__V1__Op *graph_op_message(struct arena *arena, int index);

/* The index of an op, by its name, an alias or "namespace.name". -1 on failure, with the nearest
 * name suggested. */
int graph_op_find(const char *name, struct error *error);
