/* Builds loops (loop.h), and reads their bodies back. Ownership and thread are as in builder.h.
 *
 * A body is built among the program's other values, by the same functions. What it starts from are
 * *parameters*, which stand for a step's number, carries and rows. Closing the loop then copies
 * the values that depend on those into a program of their own:
 *
 *     struct open_loop *loop = loop_open(g, length, false);
 *     struct value *total = loop_carry(g, loop, zero), *row = loop_row(g, loop, x);
 *     struct value *next = ... total + row ...;
 *     struct value **results = loop_close(g, loop, (struct value *[]){next, next}, 2);
 *
 * A loop that is opened inside another is closed before it. One may also be left unclosed. */
#pragma once

#include "server/compiler/program/builder.h"
#include "server/compiler/program/loop.h"

struct open_loop {
    struct loop loop;   /* the caller may set `conditional` and `repeats` */
    struct value *step; /* the parameter that is the step's t, a 0-d SCALAR_INT */
    LIST(struct loop_operand {
        struct value *operand;   /* the first carry, or the whole xs */
        struct value *parameter; /* the carry, or the row. NULL for a carry that no step reads. */
    })
    carries, xs;
    int first_check; /* of g->checks: those from here on may belong to the body */
};

/* The length may be 0. */
struct open_loop *loop_open(struct lowering *g, int64_t length, bool reverse);
/* Each adds an operand, and returns its parameter. The xs have `length` rows. */
struct value *loop_carry(struct lowering *g, struct open_loop *open, struct value *first);
struct value *loop_row(struct lowering *g, struct open_loop *open, struct value *xs);

/* Takes the next carries, in the types and shapes of the first, and then a row of each ys. Returns
 * as many results. Expensive values that no step changes are computed once, and captured. */
struct value **loop_close(struct lowering *g, struct open_loop *open, struct value *const *outputs,
                          int count);
/* The same, for carries that are rounded to a narrower dtype after each step. None is scaled. */
struct value **loop_close_stored(struct lowering *g, struct open_loop *open,
                                 const struct output *outputs, int count);

/* Builds a loop that has its body already, and returns its results. The struct is copied. */
struct value **build_loop(struct lowering *g, const struct loop *loop,
                          struct value *const *operands);

/* Builds one step of a loop among g->values, and returns the body's outputs. Of its checks, those
 * that fail a run are made again, whether the outputs are needed or not. There is an argument for
 * each of the body's inputs, and `step` stands for t. */
struct value **loop_inline(struct lowering *g, const struct loop *loop, struct value *step,
                           struct value *const *arguments);

/* Whether the value depends on a parameter, and so exists only inside a loop that is open. */
bool value_is_in_loop(struct lowering *g, const struct value *value);
