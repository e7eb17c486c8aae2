/* What goes into lowering, and what comes out. Bindings are the caller's. A `struct lowered` lives
 * in the arena that it was lowered into and never changes, so any thread may read it. */
#pragma once

#include "server/compiler/program/scalars.h"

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

    /* The scalars that both programs read, and the pins that say which bindings they suit. */
    struct scalar_program scalars;

    const struct description *outputs; /* as graph.outputs */
    const struct description *labels;  /* as graph.labels */
    const struct timing **timings;     /* a list for each output */
    LIST(const char *) warnings;
    /* Every chunk but the last must be a multiple of this many samples, or the program's hop or
     * decimation would slip. Lowering does not refuse others, since the last may be any length. */
    int64_t chunk_multiple;
};
