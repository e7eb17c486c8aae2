/* What goes into lowering, and what comes out. Bindings are the caller's. A `struct lowered` lives
 * in the arena that it was lowered into and never changes, so any thread may read it. */
#pragma once

#include "server/compiler/program/scalars.h"

/* A graph whose ops exist, whose references are sound and whose arguments fit their parameters.
 * It never changes, and may be lowered many times, by several threads at once. */
struct graph {
    LIST(const char *) inputs;  /* each name once, in the order of first use */
    LIST(const char *) outputs; /* as in the message */
    LIST(const char *) labels;
    const struct graph_body *body;
    bool numpy_rules; /* no array counts as generated (arrays/array.h) */
};

/* Describes a piece of the state that one step of a stream leaves for the next
 * (stream/state.h). */
struct stream_slot {
    int node, index;
    bool has_array;
    /* Of an operand's history: whether its op has given results, how many elements it holds, and
     * how many of those the op will have seen before. */
    bool started;
    int64_t held, overlap;
};

/* What is bound to one input of a graph. Unused fields must be zero. */
struct binding {
    enum {
        BINDING_ARRAY,
        BINDING_SCALAR,
        BINDING_KERNEL,
        BINDING_STEP, /* the number of a repeat's step, as a weak integer */
    } kind;

    struct array_type type; /* BINDING_ARRAY */
    /* The array widens no data: it is generated or, if 0-d and of no origin, weak (arrays/array.h).
     * A stream's `offset` is one. Its dtype is bool, int64, float64 or complex128. */
    bool weak;
    unsigned origin; /* as in the description of the output that it was; usually 0 */
    /* It has an exponent only because its values needed one (range.h), as between the steps of a
     * loop. So results that depend on it do not inherit the scaling. */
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
        LOOP_STATE,    /* a piece of a stream's state. These follow the graph's own inputs. */
    } loop_variance;
    int carried_from;
    const struct timing *timing; /* to follow this array through the graph; see timing.h */
    bool first, last; /* no step comes before, or after. In the last, a carried value may change its
                         shape. */
    bool stateless;   /* LOOP_STREAMED: the caller passes no state from step to step */
    struct stream_slot
        slot; /* LOOP_STATE. Without an array, the binding is a scalar that nothing reads. */
};

/* A client's wish that the graph be run over and over (Run.loop). */
struct repeat {
    int until; /* the output that ends it, or -1 */
};

/* The inferred type of an output or a label. */
struct description {
    struct array_type type; /* as it would be stored; DTYPE_NONE for a string, a tuple or such */
    bool weak;
    unsigned origin; /* see stored_origin in arrays/array.h */
    struct stream_share {
        bool continuous, absent; /* as in c32.proto's Array */
    } share;
};

/* The end of a stage that is not the graph's last. The stage's first output is the next answer, and
 * the others are values that are kept for later stages. */
struct cut {
    const char *place;  /* "node 3 (nonzero)" */
    union number guess; /* an answer to go on with, when nothing is run */
    LIST(int) dropped;  /* values that earlier stages kept, and that no later one reads */
    /* What the lowering of a later stage must know of this one: the ids of the values that it
     * keeps, and the positions of the checks that it makes. */
    LIST(int) kept;
    LIST(int) checks;
};

/* The numbers that a graph's earlier stages have computed, in order (graph/cut.h). */
typedef LIST(struct stage_answer {
    union number number;
    const struct cut *cut; /* of that stage, which the caller keeps alive */
}) answer_list;

/* The result of lowering.
 *
 * A carried output has the type of its binding, unless that is weak. Then the output keeps its own
 * dtype and shape: bind the next step as `outputs` describes it, and lower again if that
 * differs. */
struct lowered {
    /* Its inputs are the graph's, in order, then the values that earlier stages have kept, and then
     * the outputs of `hoisted`. */
    struct program *program;
    bool staged;  /* some shape depends on data, at least for other bindings */
    bool repeats; /* the program has all the steps of a repeat, and not only the next one */
    /* NULL in the last stage. In any other, `outputs`, `labels` and `timings` are not known yet. */
    const struct cut *cut;
    /* Computes the expensive loop invariants, or is NULL. It has the graph's inputs, but reads only
     * scalars and LOOP_INVARIANT arrays. Those that it does not read have DTYPE_NONE. */
    struct program *hoisted;
    bool hoisted_across_runs; /* there is no loop: it serves later runs that give it the same inputs
                               */

    /* The scalars that both programs read, and the pins that say which bindings they suit. */
    struct scalar_program scalars;

    const struct description *outputs; /* as graph.outputs */
    const struct description *labels;  /* as graph.labels */
    const struct timing **timings;     /* a list for each output */
    LIST(const char *) warnings;

    /* For a step of a stream. */
    struct {
        LIST(struct stream_slot) slots; /* of the state that it leaves */
        int array_count;      /* their arrays are that many outputs, after those of the graph */
        bool holds_samples;   /* some have not given all their results yet */
        bool depends_on_cuts; /* some result would differ if the chunks had other lengths */
        int64_t period;       /* if chunks are multiples of this, the steps soon repeat one plan */
    } stream;
};
