/* From a client's graph to a program. Everything here is pure, so any thread may call it.
 * Results live in the caller's arena, and do not point into the message. */
#pragma once

#include "proto/c32.pb-c.h"
#include "server/compiler/program/program.h"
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

/* What one input of a graph stands for. Start it zeroed. */
struct binding {
    enum { BINDING_ARRAY, BINDING_SCALAR, BINDING_KERNEL } kind;

    struct array_type type; /* BINDING_ARRAY */
    /* An array that does not widen what it meets, such as `iteration`. It has a dtype that a weak
     * output can have: bool, int64, float64 or complex128. */
    bool weak;
    /* It is scaled only to keep its range, as between the steps of a loop. So what depends on it
     * need not be scaled too. */
    bool keeps_range;

    enum scalar scalar_type; /* BINDING_SCALAR: always weak, so not SCALAR_FLOAT or SCALAR_CFLOAT */
    union number scalar;

    const struct user_kernel *kernel; /* BINDING_KERNEL */

    /* How it changes from one step of a loop or a stream to the next. */
    enum loop_variance {
        LOOP_INVARIANT,
        LOOP_COUNTER,  /* `iteration` and `offset` */
        LOOP_STREAMED, /* a chunk, cut along axis 0 */
        LOOP_CARRIED,  /* the next step gets output `carried_from` here */
    } loop_variance;
    int carried_from;
    const struct timing *timing; /* to follow this array through the graph; see timing.h */
    bool last;                   /* no step follows, so a carried value may change its shape */
};

/* What a named value turned out to be. */
struct description {
    struct array_type type; /* as it would be stored; DTYPE_NONE for a string, a tuple or such */
    bool weak;
};

/* A carried output has the type of its binding. If that is weak, the output has its own dtype and
 * shape instead: bind the next step as `outputs` describes it, and lower again if that differs. */
struct lowered {
    /* Its inputs are the graph's, in order, and then the outputs of `hoisted`. */
    struct program *program;
    /* What is the same at every step and is worth keeping, or NULL. Its inputs are the graph's,
     * and it reads only LOOP_INVARIANT ones. */
    struct program *hoisted;
    bool hoisted_is_constant; /* no binding moves, so it reads no input and serves every run */

    const struct description *outputs; /* as graph.outputs */
    const struct description *labels;  /* as graph.labels */
    const struct timing **timings;     /* a list for each output */
    LIST(const char *) warnings;
    /* Every chunk but the last must be a multiple of this many samples, or the program's hop or
     * decimation would slip. Lowering does not refuse others, since the last may be any length. */
    int64_t chunk_multiple;
};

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
