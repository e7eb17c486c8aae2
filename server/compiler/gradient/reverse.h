/* Reverse-mode differentiation of the values that have been lowered so far. It adds primitives to
 * the same program, so a gradient is fused, and differentiated again, like anything else.
 *
 * For a real L, the gradient by z = x + iy is dL/dx + i dL/dy. The pull-back of a linear map is
 * then its adjoint. docs/internals/gradients.md has the design.
 *
 * Used on the thread that is lowering, whose arena owns the results. */
#pragma once

#include "server/compiler/arrays/array.h"

typedef LIST(struct value *) value_list;

/* A PRIM_MARK of x, to differentiate by. No folding looks through it, so whatever is built from the
 * mark keeps it as an operand. Marks of one value are the same if their numbers are, which are
 * positive. */
struct value *mark_variable(struct lowering *g, struct value *x, int64_t number);
/* The same, but unlike any other mark. */
struct value *new_variable(struct lowering *g, struct value *x);
struct value *stop_gradient(struct lowering *g, struct value *x);

/* A vector-Jacobian product. */
struct pullback {
    value_list outputs;
    value_list seeds;     /* the gradient by each output, in its type and shape, or NULL for zero */
    value_list variables; /* floating */
    bool independent;     /* no gradient passes through one variable to another */
};

/* The gradient by each variable, in its type and shape, or NULL where none reaches it. Refuses an
 * op on the way that has no gradient. */
struct value **pull_back(struct lowering *g, const struct pullback *request);

/* How a value depends on some variables. */
struct dependence {
    enum dependence_kind {
        DEPENDS_NOT,
        DEPENDS_STOPPED,  /* only through stop_gradient */
        DEPENDS_STEPWISE, /* only through piecewise constant functions, such as floor or less */
        DEPENDS_SMOOTHLY,
    } kind;
    const char *step; /* DEPENDS_STEPWISE: one such op */
};

/* `dependences` are by id, and say which values are the variables. This fills in the others. */
void find_dependences(struct value *const *values, int count, struct dependence *dependences);

/* Whether a gradient by some PRIM_MARK would pass through the value. */
bool depends_on_variable(struct lowering *g, const struct value *value);
