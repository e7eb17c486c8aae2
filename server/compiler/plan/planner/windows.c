/* Recognises reductions over sliding windows, which image filters are lowered to and which users
 * write with sliding_window_view. With v a view whose reduced axes each step as one of its kept
 * axes does, and w an array that varies along the reduced axes alone, they are:
 *
 *     sum(v)    sum(v * w)    sum(where(w != 0, v * w, 0))
 *     max(v)    max(where(w, v, the least value))            and the same for min
 *
 * Such a value then reads its samples from a tile (stencils.c). */
#include <math.h>

#include "server/compiler/plan/planner/expression.h"
#include "server/compiler/program/arithmetic.h"
#include "server/compiler/program/builder.h"

enum {
    /* A long window with few outputs has its parallel work in the window, as a reduction has. */
    LONG_WINDOW = 1024,
    FEW_OUTPUTS = 1 << 15,
};

struct window_factors {
    const struct value *view, *weights; /* the weights may be NULL */
    bool skips_zeros;
};

static bool is_number(const struct value *value, double number)
{
    if (value->primitive != PRIM_CONSTANT)
        return false;
    union number wide = number_convert(value->constant, value->type, SCALAR_CDOUBLE);
    return wide.cd[0] == number && wide.cd[1] == 0;
}

/* Whether the value changes no sum, minimum or maximum that it is part of. */
static bool is_neutral(const struct value *value, enum reducer reducer)
{
    bool is_max = reducer == REDUCE_MAX;
    if (reducer == REDUCE_SUM || value->type == SCALAR_BOOL)
        return is_number(value, reducer == REDUCE_MIN);
    if (value->type == SCALAR_INT)
        return value->primitive == PRIM_CONSTANT &&
               value->constant.i == (is_max ? INT64_MIN : INT64_MAX);
    return is_number(value, is_max ? -INFINITY : INFINITY);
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

static bool match_terms(const struct value *reduce, struct window_factors *terms)
{
    const struct value *term = reduce->operands[0], *condition = NULL;
    enum reducer reducer = reduce->reduce.reducer;
    uint32_t reduced = reduce->reduce.axes;
    if (value_is(term, "where") && is_neutral(term->operands[2], reducer)) {
        condition = term->operands[0];
        term = term->operands[1];
    }
    *terms = (struct window_factors){.view = term, .skips_zeros = condition};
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
          is_number(condition->operands[1], 0)))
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
 * NONE. False if a reduced axis slides along none. */
static bool match_axes(const struct value *view, uint32_t reduced, int *slides)
{
    uint32_t left = 0;
    for (int axis = 0; axis < view->shape.rank; axis++)
        left |= (reduced >> axis & (view->shape.extent[axis] > 1)) << axis;
    for (int axis = 0, kept = 0; axis < view->shape.rank; axis++) {
        if (reduced >> axis & 1)
            continue;
        slides[kept] = NONE;
        for (int other = 0; other < view->shape.rank && slides[kept] == NONE; other++)
            if (left >> other & 1 && steps_alike(view, axis, other)) {
                slides[kept] = other;
                left &= ~(1U << other);
            }
        kept++;
    }
    return left == 0;
}

static bool suits_target(struct planner *planner, const struct value *reduce, enum scalar type,
                         const struct shape *samples)
{
    int64_t outputs = shape_count(&reduce->shape);
    int64_t terms = shape_count(&reduce->operands[0]->shape) / outputs;
    if (terms > LONG_WINDOW && outputs < FEW_OUTPUTS)
        return false;
    struct emitter *tile = emitter_new(planner, samples);
    tile->stage->transform_input =
        emit_instruction(tile, (struct instruction){.opcode = OP_CONSTANT, .type = type});
    struct kernel *kernel = emitter_new(planner, &reduce->shape)->kernel;
    list_push(planner->arena, &kernel->tiles, tile->kernel);
    return planner->target->tile_redundancy(planner->target, kernel) < (double)terms;
}

/* The elements that the windows cover, as a view with the result's axes. */
static struct planned_value *add_samples(struct planner *planner, const struct value *view,
                                         uint32_t reduced, const struct shape *shape)
{
    int rank = view->operands[0]->shape.rank;
    struct view_axis *axes = arena_new(planner->arena, struct view_axis, rank);
    for (int from = 0; from < rank; from++) {
        axes[from].start = view->view[from].start;
        axes[from].boundary = view->view[from].boundary;
        for (int axis = 0, kept = 0; axis < view->shape.rank; axis++)
            if (!(reduced >> axis & 1))
                axes[from].step[kept++] = view->view[from].step[axis];
    }
    struct planned_value *samples = add_planned_value(planner, *view);
    samples->value.shape = *shape;
    samples->value.view = axes;
    return samples;
}

/* Returns the stored array that the weights are a view of, and sets the window's index into it. */
static struct planned_value *add_weights(struct planner *planner, const struct value *weights,
                                         const int *slides, int rank, struct tile_window *window,
                                         struct planned_value *const *legalized)
{
    enum dtype dtype = scalar_dtype(weights->type);
    if (value_is_known(weights)) {
        struct planned_value *number = add_planned_value(planner, *weights);
        number->value.shape = (struct shape){0};
        return materialize_as(planner, number, dtype);
    }
    const struct value *source = weights->operands[0];
    int64_t stride = 1;
    for (int from = source->shape.rank - 1; from >= 0; stride *= source->shape.extent[from--]) {
        window->weight_index.offset += stride * weights->view[from].start;
        for (int axis = 0; axis < rank; axis++)
            if (slides[axis] != NONE)
                window->weight_index.stride[axis] +=
                    stride * weights->view[from].step[slides[axis]];
    }
    return materialize_as(planner, legalized[source->id], dtype);
}

struct planned_value *legalize_windows(struct planner *planner, const struct value *reduce,
                                       struct planned_value *const *legalized)
{
    struct window_factors terms;
    int slides[MAX_RANK] = {0}, rank = reduce->shape.rank;
    if (!match_terms(reduce, &terms) || !match_axes(terms.view, reduce->reduce.axes, slides))
        return NULL;
    struct tile_window window = {
        .reducer = reduce->reduce.reducer, .weights = NONE, .skips_zeros = terms.skips_zeros};
    struct shape covered = reduce->shape;
    for (int axis = 0; axis < rank; axis++) {
        window.extent[axis] = slides[axis] == NONE ? 1 : terms.view->shape.extent[slides[axis]];
        covered.extent[axis] += window.extent[axis] - 1;
    }
    if (!suits_target(planner, reduce, terms.view->type, &covered))
        return NULL;

    struct planned_value *samples = add_samples(planner, terms.view, reduce->reduce.axes, &covered);
    samples->value.operands[0] = &legalized[terms.view->operands[0]->id]->value;
    struct planned_value *weights =
        terms.weights ? add_weights(planner, terms.weights, slides, rank, &window, legalized)
                      : NULL;
    struct value value = *reduce;
    value.operand_count = weights ? 2 : 1;
    struct planned_value *planned = add_planned_value(planner, value);
    planned->value.operands[0] = &samples->value;
    if (weights) {
        planned->value.operands[1] = &weights->value;
        window.weights = weights->buffer;
    }
    planned->origin = reduce;
    planned->window = arena_copy(planner->arena, &window, sizeof window);
    materialize(planner, planned);
    return planned;
}
