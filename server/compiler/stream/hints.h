/* What an op tells a stream that its primitives do not show. Most ops need none of this. Outside a
 * stream these calls change nothing. An op must make the same ones, in the same order, for any
 * length of its operands. On the thread that is lowering. */
#pragma once

#include "server/compiler/graph/term.h"

/* ---- Footprints, for an algorithm that reads more than its result depends on, as FFTs do ---- */

/* Along one axis, element i of a result depends on the elements n of its operand for which up * n
 * is from down * i + low to down * i + high. All zeros stands for n = i. */
struct op_footprint {
    int64_t up, down, low, high;
};

/* There is a footprint for each axis of y, which are the leading ones of x. What else y was made
 * from must not depend on the stream. */
void declare_footprints(struct lowering *g, struct array *y, struct array x,
                        const struct op_footprint *footprints);

/* Whether the op is being lowered only for a probe (probe.h), whose stream the value depends on. */
bool depends_on_probe(struct lowering *g, struct value *value);

/* ---- Recurrences, whose every element depends on all earlier ones through a small state ----
 *
 *     struct recurrence r = recurrence_begin(g, x, axis, given_state);
 *     y = scan(x, axis, recurrence_load(g, &r, initial), &final);
 *     recurrence_store(g, &r, final);
 *     recurrence_end(g, &r, &y, axis); */

struct recurrence {
    bool carries; /* if false, the op need not compute its final state for us */
    /* Private. */
    struct value *along_stream;
    int loaded, stored;
};

/* `given_state` is the op's argument for the initial state, or None. If the program carries that
 * itself, we do not. */
struct recurrence recurrence_begin(struct lowering *g, struct array x, int axis,
                                   struct term given_state);
/* The same for a running total. A program can also go on from that by itself, as in
 * total + cumsum(x), and then we do not. */
struct recurrence recurrence_begin_total(struct lowering *g, struct array x, int axis);
/* The state to start from: `initial`, or the value that was stored in the last step, in its type.
 * A state of several arrays is loaded and stored in one order. */
struct array recurrence_load(struct lowering *g, struct recurrence *r, struct array initial);
void recurrence_store(struct lowering *g, struct recurrence *r, struct array final);
/* Declares that y has an element along that axis for each of x's. */
void recurrence_end(struct lowering *g, const struct recurrence *r, struct array *y, int axis);

/* ---- Counters ---- */

/* An iota as long as that axis. If the stream runs along it, it counts from the stream's start. */
struct array indices_along(struct lowering *g, struct array x, int axis);
/* iota(count) for arange, which counts likewise if its stop is the length of a stream. */
struct array range_indices(struct lowering *g, int64_t count, struct term stop, struct term step);
