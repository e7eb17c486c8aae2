/* The rules of the reverse pass (reverse.h). Each takes the gradient by a value, and builds that by
 * one of its floating operands. Those of routines are named in program/routines.def.
 *
 * Used on the thread that is lowering, whose arena owns the results. */
#pragma once

#include "server/compiler/gradient/reverse.h"
#include "server/compiler/program/windows.h"

/* ---- Cotangents (cotangent.c) ---- */

/* The gradient by a value, of the same type and shape. It is zero outside a box, its *support*,
 * whatever `value` holds there. So the gradient of a slice costs nothing until it is needed whole,
 * and that of padding or joining is a mere slice. */
struct cotangent {
    struct value *value; /* NULL if it is zero everywhere */
    struct range_along {
        int64_t start, end;
    } support[MAX_RANK];
    /* Some elements may be zero because a choice, such as `where`, did not take them. They stay
     * zero, even where a derivative is infinite or NaN. */
    bool masked;
};

/* With all of x as its support. */
struct cotangent cotangent_of(struct array x, bool masked);
/* With the zeros outside its support filled in. */
struct array cotangent_whole(struct lowering *g, const struct cotangent *c);
void cotangent_add(struct lowering *g, struct cotangent *total, const struct cotangent *term);

/* x in the type and shape of `model`. If that is real, it takes the real part. */
struct value *conformed(struct lowering *g, struct array x, const struct value *model);
struct array zeros_like(struct lowering *g, const struct value *model);

static inline bool value_is_floating(const struct value *value)
{
    return scalar_kind(value->type) >= KIND_REAL;
}

_Noreturn void refuse_gradient(struct lowering *g, const struct value *value);

/* ---- Primitives ---- */

typedef struct cotangent gradient_rule(struct lowering *g, struct value *value, int operand,
                                       const struct cotangent *c);

gradient_rule pull_pointwise;                         /* pointwise.c */
gradient_rule pull_view;                              /* views.c */
gradient_rule pull_slice, pull_gather, pull_update;   /* indexing.c */
gradient_rule pull_reduction, pull_fft, pull_product; /* sums.c */
gradient_rule pull_filter;                            /* filters.c */

/* For a sum of those windows: the gradient by their view's source, as another such sum. False if
 * that would be slower than the rules for the sum and the view. */
bool pull_windows(struct lowering *g, const struct value *total,
                  const struct sliding_windows *windows, struct array gradient,
                  struct cotangent *pulled);

/* ---- Shared by the rules ---- */

/* Whether a pointwise function is piecewise constant in that operand. */
bool is_stepwise(const struct value *value, int operand);

/* The axes along which the value is a broadcast, and so does not change. */
uint32_t broadcast_axes(const struct value *value);

/* The adjoint of gather_along: zeros of that shape, with each of `values` added at its index along
 * the axis. The indices have the shape of the values, and are in range. */
struct array scatter_along(struct lowering *g, const struct shape *shape, int axis,
                           struct array indices, struct array values);

/* Element k of the result is the sum, over all lines and all m, of y[m] * conj(x[first + hop * m -
 * k]) along the axis, for k below `count`. Outside x there are zeros. */
struct array correlate_lines(struct lowering *g, struct array y, struct array x, int axis,
                             int64_t first, int64_t hop, int64_t count);

/* x with step - 1 zeros between its elements along the axis. */
struct array dilate(struct lowering *g, struct array x, int axis, int64_t step);

/* As a routine_adjoint, for a PRIM_LOOP (loops.c). `wanted` is by operand. */
void pull_loop(struct lowering *g, struct value *call, const bool *wanted,
               struct value *const *result_gradients, struct value **operand_gradients);
