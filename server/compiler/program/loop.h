/* A loop (PRIM_LOOP) runs a sub-program, its *body*, once for each step. As in JAX's scan, values
 * are *carried* from one step to the next, step t reads row t of the *xs*, and it gives row t of
 * the *ys*. Whatever else the body needs is *captured*. Their positions agree:
 *
 *     the loop's operands    first carries    xs               captures
 *     the body's inputs      carries          a row of each    captures
 *     the body's outputs     next carries     a row of each ys
 *     the loop's results     last carries     ys
 *
 * In the body, t is the PRIM_SCALAR of the slot RUN_STEP. A body may have loops of its own.
 *
 * A loop belongs to its program's arena and never changes, so any thread may read it.
 * loop_builder.h makes them. */
#pragma once

#include "server/compiler/program/arithmetic.h"
#include "server/compiler/program/program.h"

#define ENDLESS INT64_MAX /* the length of a loop that only its condition stops */

struct loop {
    const struct program *body;
    int carry_count, xs_count;
    int64_t length; /* at least 1 */
    bool reverse;   /* t goes from length - 1 down to 0 */
    /* The last carry is one bool, and the loop stops as soon as that is false. It has no ys. */
    bool conditional;
    /* It is the whole graph, which the client has asked to repeat (passes/repeat.h). Each run then
     * gives its first step and its length, and its first carries are the graph's outputs. */
    bool repeats;
    /* Each element of `channels`, to which all the body's outputs broadcast, has a recurrence of
     * its own. Such a loop is one kernel. Any other runs its body's plan step by step. */
    bool elementwise;
    struct shape channels;
    /* Only the planner sets it, for a kernel that runs that many steps at each launch. */
    int64_t segment;
};

/* Sets `elementwise` and `channels`, as the rest of the loop allows. The body's checks are not
 * considered. Inside arena_guard. */
void loop_find_channels(struct arena *arena, struct loop *loop);

/* For an element-wise loop: as many as take a GPU about a second. Nothing interrupts a kernel. */
static inline int64_t loop_steps_in_launch(const struct loop *loop)
{
    return most(least((INT64_C(1) << 38) / shape_count(&loop->channels), 1 << 24), 1);
}

static inline bool loop_is_one_launch(const struct loop *loop)
{
    return loop->elementwise &&
           (loop->segment || !loop->carry_count || loop->length <= loop_steps_in_launch(loop));
}

/* The shape of that many rows. The row has fewer than MAX_RANK axes. */
static inline struct shape shape_of_rows(const struct shape *row, int64_t count)
{
    struct shape shape = {row->rank + 1, {count}};
    memcpy(shape.extent + 1, row->extent, row->rank * sizeof *row->extent);
    return shape;
}

static inline bool value_is_step(const struct value *value)
{
    return value->primitive == PRIM_SCALAR && value->scalar == RUN_STEP;
}
