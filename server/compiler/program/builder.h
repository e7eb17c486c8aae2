/* The builder of a program. It merges equal values (hash consing), folds constants, and composes
 * views of views. Callers have already checked types and shapes.
 *
 * A `struct lowering` belongs to one thread, and all that is built lives in its arena. Errors leave
 * through arena_fail, so functions that take one return no status. */
#pragma once

#include "server/compiler/program/binding.h"
#include "server/compiler/program/target.h"

/* The state of one call to graph_lower. Everything that takes one runs inside its arena's guard. */
struct lowering {
    struct arena *arena;
    const struct graph *graph;
    const struct binding *bindings;
    const struct target *target;
    bool scaled; /* the scaled form (arrays/range.h) */
    /* NULL if only types are wanted. A question then gets its guess, and sets `guessed`. */
    const answer_list *answers;
    bool guessed;
    const struct repeat *repeat; /* NULL unless the client repeats the graph */
    /* Inside a loop or a repeat: a 0-d SCALAR_INT that differs at every step. Otherwise NULL. */
    struct value *step_key;
    int call_depth; /* of the loops' functions that are being lowered */

    int node;            /* the node being lowered */
    const struct op *op; /* its op (graph/op.h) */
    const char *op_name; /* for messages */

    const struct term *terms; /* what each earlier node gave */
    int node_first_value;     /* the id of the first value that this node built */
    bool node_asked;          /* it has asked for a number that depends on data (graph/cut.h) */
    LIST(const struct value *) questions; /* those that have been answered */
    LIST(const struct value *) kept;      /* by earlier stages; NULL for one that was dropped */

    struct stream_lowering *stream; /* NULL unless this is a step of a stream (stream/stream.h) */

    LIST(struct value *) values;
    struct value **slots; /* a hash table of the values, at most half full */
    size_t slot_count;
    struct formula_index *formula_index; /* of result->scalars; NULL until there is a formula */

    LIST(struct guarded_check {
        struct check check;
        const struct value *subject; /* the check is dropped if no output needs this */
        bool done;                   /* an earlier stage has made it */
    })
    checks;
    struct lowered *result;
};

/* Goes back to the node of an earlier copy, after a function's body was lowered or refused. */
static inline void return_to_caller(struct lowering *g, const struct lowering *caller)
{
    g->stream = caller->stream;
    g->step_key = caller->step_key;
    g->call_depth = caller->call_depth;
    g->node = caller->node;
    g->op = caller->op;
    g->op_name = caller->op_name;
    g->node_first_value = caller->node_first_value;
    g->node_asked = caller->node_asked;
}

/* Fails the lowering with STATUS_INVALID and a message for the user. Does not return. */
#define refuse(g, ...) arena_fail((g)->arena, STATUS_INVALID, __VA_ARGS__)
/* The same, where NumPy raises another exception than ValueError. */
#define refuse_as(g, kind, ...) arena_refuse((g)->arena, kind, __VA_ARGS__)

/* Adds a warning, unless it has been given already. */
PRINTF_LIKE(2) void warn(struct lowering *g, const char *format, ...);

/* Adds a check, which reports a nonzero `count` as "<count> <what> at node 3 (take)". It is left
 * out if no output depends on `subject`. */
void add_check(struct lowering *g, const struct value *subject, struct value *count, bool fatal,
               const char *what);
/* A fatal check, where NumPy raises another exception than ValueError. */
void add_check_as(struct lowering *g, enum error_kind kind, const struct value *subject,
                  struct value *count, const char *what);

/* Returns the existing value that equals the draft, or else a new copy of it. The dtype may be left
 * out. */
struct value *build_value(struct lowering *g, struct value draft);

struct value *build_constant(struct lowering *g, enum scalar type, union number number,
                             const struct shape *shape);
struct value *build_pointwise(struct lowering *g, const struct pointwise_form *form,
                              struct value **operands);
struct value *build_convert(struct lowering *g, struct value *x, enum scalar type);

/* The number of a repeat's step. */
struct value *build_step(struct lowering *g);
/* The number that a BINDING_SCALAR has at each run, as a 0-d value. */
struct value *build_scalar_binding(struct lowering *g, int input);
/* If x is a formula of scalar bindings, pins it (scalars.h) and returns its value as a
 * PRIM_CONSTANT. Any other x is returned as it is. Each value of a pin costs a plan, so pin a
 * condition rather than a number where that will do. */
struct value *build_pinned(struct lowering *g, struct value *x);

/* A view's shape, and where each of its points lies along each axis of the source. */
struct view {
    struct shape shape;
    struct view_axis axes[MAX_RANK];
};

struct value *build_view(struct lowering *g, struct value *x, const struct view *view);
struct value *build_reshape(struct lowering *g, struct value *x, const struct shape *shape);

/* Whether the value is a call of the pointwise function of that name. */
bool value_is(const struct value *value, const char *function);
/* Whether it is a PRIM_CONSTANT of that value. */
bool value_is_number(const struct value *value, double number);

/* Returns the shape, or fails if it has too many elements. */
const struct shape *checked_shape(struct lowering *g, const struct shape *shape);
