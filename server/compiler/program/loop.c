/* Decides whether a loop is element-wise: whether no channel reads another's carries. */
#include "server/compiler/program/loop.h"

enum { MAX_ELEMENTWISE_VALUES = 1000 }; /* a larger body would take seconds to compile */

/* The extent of the axis that is this many from the end, as in broadcasting. */
static int64_t extent_from_end(const struct shape *shape, int back)
{
    return back <= shape->rank ? shape->extent[shape->rank - back] : 1;
}

static bool broadcasts_to(const struct shape *from, const struct shape *to)
{
    for (int back = 1; back <= from->rank; back++)
        if (extent_from_end(from, back) != 1 &&
            extent_from_end(from, back) != extent_from_end(to, back))
            return false;
    return true;
}

/* Whether the view reads its source as if that had this shape, and were broadcast. */
static bool view_reads_as(const struct value *view, const struct shape *shape)
{
    const struct shape *source = &view->operands[0]->shape;
    int64_t strides[MAX_RANK] = {0}, size = 1;
    for (int from = source->rank - 1; from >= 0; size *= source->extent[from--]) {
        if (view->view[from].start || view->view[from].boundary != BOUNDARY_NEVER)
            return false;
        for (int axis = 0; axis < view->shape.rank; axis++)
            strides[axis] += size * view->view[from].step[axis];
    }
    size = 1;
    for (int back = 1; back <= view->shape.rank; back++) {
        int64_t extent = extent_from_end(shape, back);
        if (strides[view->shape.rank - back] != (extent > 1 ? size : 0))
            return false;
        size *= extent;
    }
    return broadcasts_to(shape, &view->shape);
}

/* Whether each element of a view or reshape belongs to the same channel as the one that it copies.
 * A value has either one element for each channel, in their order, or a shape that broadcasts to
 * theirs. */
static bool keeps_channels(const struct value *value, const struct shape *channels)
{
    const struct shape *source = &value->operands[0]->shape, *shape = &value->shape;
    int64_t count = shape_count(source);
    bool is_view = value->primitive == PRIM_VIEW;
    if (shape_count(shape) == count && count == shape_count(channels))
        return !is_view || view_reads_as(value, shape);
    return is_view && broadcasts_to(shape, channels) && view_reads_as(value, source);
}

/* `is_carried` tells, by id, which values depend on the carries. */
static bool is_elementwise(const struct value *value, const bool *is_carried,
                           const struct shape *channels)
{
    switch (value->primitive) {
    case PRIM_INPUT:
    case PRIM_CONSTANT:
    case PRIM_SCALAR:
    case PRIM_IOTA:
    case PRIM_POINTWISE:
    case PRIM_CONVERT:
    case PRIM_ROUND:
    case PRIM_MARK:
        return true;
    case PRIM_VIEW:
    case PRIM_RESHAPE:
        return !is_carried[value->id] || keeps_channels(value, channels);
    case PRIM_GATHER:
    case PRIM_SLICE:
        return !is_carried[value->operands[0]->id];
    default:
        return false;
    }
}

/* The shape of the largest output, if the others broadcast to it and none is empty. Else NULL. */
static const struct shape *common_shape(const struct program *body)
{
    const struct shape *largest = NULL;
    for (int i = 0; i < body->outputs.count; i++) {
        const struct shape *shape = &body->outputs.items[i].type.shape;
        if (!largest || shape_count(shape) > shape_count(largest))
            largest = shape;
    }
    for (int i = 0; i < body->outputs.count; i++) {
        const struct shape *shape = &body->outputs.items[i].type.shape;
        if (shape_count(shape) == 0 || !broadcasts_to(shape, largest))
            return NULL;
    }
    return largest;
}

void loop_find_channels(struct arena *arena, struct loop *loop)
{
    const struct program *body = loop->body;
    const struct shape *channels = common_shape(body);
    loop->elementwise = false;
    if (loop->conditional || loop->repeats || body->values.count > MAX_ELEMENTWISE_VALUES ||
        !channels || channels->rank == MAX_RANK ||
        (double)loop->length * (double)shape_count(channels) > (double)MAX_ELEMENTS)
        return;

    bool *is_needed = arena_new(arena, bool, body->values.count);
    for (int i = 0; i < body->outputs.count; i++)
        is_needed[body->outputs.items[i].value->id] = true;
    for (int id = body->values.count - 1; id >= 0; id--)
        for (int i = 0; is_needed[id] && i < body->values.items[id]->operand_count; i++)
            is_needed[body->values.items[id]->operands[i]->id] = true;

    bool *is_carried = arena_new(arena, bool, body->values.count);
    for (int id = 0; id < body->values.count; id++) {
        const struct value *value = body->values.items[id];
        is_carried[id] = value->primitive == PRIM_INPUT && value->input.index < loop->carry_count;
        for (int i = 0; i < value->operand_count; i++)
            is_carried[id] |= is_carried[value->operands[i]->id];
        if (is_needed[id] && !is_elementwise(value, is_carried, channels))
            return;
    }
    loop->elementwise = true;
    loop->channels = *channels;
}
