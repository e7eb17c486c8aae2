/* How far along a stream the elements of a value reach: a forward pass over the primitives that one
 * op was lowered to, with a very long stream for its operands (probe.h). Since it knows primitives
 * and not ops, any op that is built from them can run in a stream.
 *
 * A table belongs to the thread that is lowering, and lives in that lowering's arena. */
#pragma once

#include "server/compiler/program/builder.h"

struct reach {
    enum {
        REACH_NONE,   /* it does not depend on the stream */
        REACH_LOCAL,  /* it is a stream too, and each element is made from the samples near it */
        REACH_END,    /* it is made from at most `span` samples at one end */
        REACH_GLOBAL, /* anything else */
    } kind;

    /* The time axis. A reshape may have merged earlier axes into it, with `outer` elements. */
    int axis;
    int64_t outer;
    /* It is shift invariant: dropping the stream's first `down` samples drops `up` elements... */
    int64_t up, down;
    /* ...except in the first `head` elements, which are edge effects of the stream's start.
     * The last `tail` elements would change if it went on. */
    int64_t head, tail;
    /* Some element reads samples that are at least this far apart. */
    int64_t span;
    enum { AT_START = 1, AT_FINISH = 2 } ends; /* those that a REACH_END reads */
};

/* The reach of each value from `first_id` on. Earlier ones do not depend on the stream. */
struct reach_table {
    int first_id;
    LIST(struct reach) reaches;
};

/* 0 for a shape with no axes. */
static inline int longest_axis(const struct shape *shape)
{
    int longest = 0;
    for (int axis = 1; axis < shape->rank; axis++)
        longest = shape->extent[axis] > shape->extent[longest] ? axis : longest;
    return longest;
}

/* The stream itself, or anything that goes with it sample for sample. */
static inline struct reach reach_of_samples(int axis)
{
    return (struct reach){REACH_LOCAL, axis, .outer = 1, .up = 1, .down = 1};
}

/* The operand of a step along time, and which of its elements result i reads: those whose index
 * times `up` is from `down * i + low` to `down * i + high`. */
struct sliding {
    int64_t operand_extent, extent;
    int64_t up, down, low, high;
};

/* The reach of such a step's result, from that of its operand, which is local. */
struct reach reach_slid(struct reach x, struct sliding s);

/* Extends the table as far as the value. The result may be overwritten, for a value of which the
 * caller knows more than its primitive shows, until the table is extended again. */
struct reach *reach_of(struct lowering *g, struct reach_table *table, struct value *value);
