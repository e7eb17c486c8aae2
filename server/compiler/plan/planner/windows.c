/* Has a reduction over sliding windows (program/windows.h) read its samples from a tile
 * (stencils.c). */
#include "server/compiler/program/windows.h"
#include "server/compiler/plan/planner/expression.h"
#include "server/compiler/program/arithmetic.h"

enum {
    /* A long window with few outputs has its parallel work in the window, as a reduction has. */
    LONG_WINDOW = 1024,
    FEW_OUTPUTS = 1 << 15,
};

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
    struct sliding_windows terms;
    if (!match_windows(reduce, &terms))
        return NULL;
    const int *slides = terms.slides;
    int rank = reduce->shape.rank;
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
        window.weight_type = weights->value.type;
    }
    planned->origin = reduce;
    planned->window = arena_copy(planner->arena, &window, sizeof window);
    materialize(planner, planned);
    return planned;
}
