#include "server/compiler/program/windows.h"

#include <math.h>

#include "server/compiler/program/builder.h"

/* Whether the value changes no sum, minimum or maximum that it is part of. */
static bool is_neutral(const struct value *value, enum reducer reducer)
{
    bool is_max = reducer == REDUCE_MAX;
    if (reducer == REDUCE_SUM || value->type == SCALAR_BOOL)
        return value_is_number(value, reducer == REDUCE_MIN);
    if (value->type == SCALAR_INT)
        return value->primitive == PRIM_CONSTANT &&
               value->constant.i == (is_max ? INT64_MIN : INT64_MAX);
    return value_is_number(value, is_max ? -INFINITY : INFINITY);
}

/* Whether the value is a plain view, or one number, that is the same for every window. */
static bool is_weights(const struct value *value, uint32_t reduced)
{
    if (value->primitive != PRIM_VIEW)
        return value_is_known(value);
    for (int from = 0; from < value->operands[0]->shape.rank; from++)
        for (int axis = 0; axis < value->shape.rank; axis++)
            if (value->view[from].boundary != BOUNDARY_NEVER ||
                (value->view[from].step[axis] && !(reduced >> axis & 1)))
                return false;
    return true;
}

static bool match_terms(const struct value *reduce, struct sliding_windows *terms)
{
    struct value *term = reduce->operands[0], *condition = NULL;
    enum reducer reducer = reduce->reduce.reducer;
    uint32_t reduced = reduce->reduce.axes;
    if (value_is(term, "where") && is_neutral(term->operands[2], reducer)) {
        condition = term->operands[0];
        term = term->operands[1];
    }
    *terms = (struct sliding_windows){.view = term, .skips_zeros = condition};
    if (reducer == REDUCE_MIN || reducer == REDUCE_MAX) {
        terms->weights = condition;
    } else if (reducer != REDUCE_SUM) {
        return false;
    } else if (value_is(term, "multiply")) {
        int which = is_weights(term->operands[1], reduced);
        terms->weights = term->operands[which];
        terms->view = term->operands[!which];
    }
    if (reducer == REDUCE_SUM && condition &&
        !(value_is(condition, "not_equal") && condition->operands[0] == terms->weights &&
          value_is_number(condition->operands[1], 0)))
        return false;
    return terms->view->primitive == PRIM_VIEW &&
           (!terms->weights || is_weights(terms->weights, reduced));
}

static bool steps_alike(const struct value *view, int a, int b)
{
    bool moves = false;
    for (int from = 0; from < view->operands[0]->shape.rank; from++) {
        if (view->view[from].step[a] != view->view[from].step[b])
            return false;
        moves |= view->view[from].step[a] != 0;
    }
    return moves;
}

/* Sets slides[a] to the reduced axis of the view that slides along axis a of the result, or to
 * -1. False if a reduced axis slides along none. */
static bool match_axes(const struct value *view, uint32_t reduced, int *slides)
{
    uint32_t left = 0;
    for (int axis = 0; axis < view->shape.rank; axis++)
        left |= (reduced >> axis & (view->shape.extent[axis] > 1)) << axis;
    for (int axis = 0, kept = 0; axis < view->shape.rank; axis++) {
        if (reduced >> axis & 1)
            continue;
        slides[kept] = -1;
        for (int other = 0; other < view->shape.rank && slides[kept] == -1; other++)
            if (left >> other & 1 && steps_alike(view, axis, other)) {
                slides[kept] = other;
                left &= ~(1U << other);
            }
        kept++;
    }
    return left == 0;
}

bool match_windows(const struct value *reduce, struct sliding_windows *windows)
{
    return match_terms(reduce, windows) &&
           match_axes(windows->view, reduce->reduce.axes, windows->slides);
}
