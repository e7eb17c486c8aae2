/* Views and reshapes, in their simplest form. */
#include <string.h>

#include "server/compiler/program/builder.h"

/* Drops steps that are never taken and boundaries that are never met, so that equal views look
 * the same. */
static void simplify(struct view_axis *position, int64_t extent, const struct shape *shape)
{
    if (extent == 1) {
        *position = (struct view_axis){0};
        return;
    }
    if (position->boundary == BOUNDARY_WRAP)
        position->start = (position->start % extent + extent) % extent;
    int64_t lowest = position->start, highest = position->start;
    for (int axis = 0; axis < shape->rank; axis++) {
        if (shape->extent[axis] == 1)
            position->step[axis] = 0;
        *(position->step[axis] < 0 ? &lowest : &highest) +=
            position->step[axis] * (shape->extent[axis] - 1);
    }
    if (lowest >= 0 && highest < extent)
        position->boundary = BOUNDARY_NEVER;
    position->masked &= position->boundary == BOUNDARY_CLAMP;
}

static bool is_identity(const struct view *view, const struct shape *source)
{
    if (!shape_equal(&view->shape, source))
        return false;
    for (int from = 0; from < source->rank; from++) {
        if (view->axes[from].start != 0)
            return false;
        for (int axis = 0; axis < source->rank; axis++)
            if (view->axes[from].step[axis] != (axis == from && source->extent[from] > 1))
                return false;
    }
    return true;
}

/* Whether wrapping or clamping along axis `middle` of the inner view can be done along axis `from`
 * of its source instead: when the inner view copies that axis, or rotates it and both views
 * wrap. */
static bool boundary_passes(const struct value *inner, int from, int middle, enum boundary boundary)
{
    const struct view_axis *position = &inner->view[from];
    for (int axis = 0; axis < inner->shape.rank; axis++)
        if (position->step[axis] != (axis == middle))
            return false;
    return inner->shape.extent[middle] == inner->operands[0]->shape.extent[from] &&
           (position->boundary == BOUNDARY_NEVER ||
            (position->boundary == BOUNDARY_WRAP && boundary == BOUNDARY_WRAP));
}

/* The outer view of the inner one, as a view of the inner one's source. False if there is none. */
static bool compose(const struct value *inner, const struct view *outer, struct view *both)
{
    both->shape = outer->shape;
    for (int from = 0; from < inner->operands[0]->shape.rank; from++) {
        const struct view_axis *first = &inner->view[from];
        struct view_axis *position = &both->axes[from];
        *position = (struct view_axis){.start = first->start, .boundary = first->boundary};
        for (int middle = 0; middle < inner->shape.rank; middle++) {
            const struct view_axis *second = &outer->axes[middle];
            if (first->step[middle] == 0)
                continue;
            if (second->boundary != BOUNDARY_NEVER) {
                if (!boundary_passes(inner, from, middle, second->boundary))
                    return false;
                position->boundary = second->boundary;
                position->masked = second->masked;
            }
            position->start += first->step[middle] * second->start;
            for (int axis = 0; axis < outer->shape.rank; axis++)
                position->step[axis] += first->step[middle] * second->step[axis];
        }
    }
    return true;
}

static void simplify_all(struct view *view, const struct shape *source)
{
    for (int from = 0; from < source->rank; from++)
        simplify(&view->axes[from], source->extent[from], &view->shape);
}

/* Folds a view of one element of a table to a constant, so that it can serve as a size. */
static struct value *pick(struct lowering *g, const struct value *table, const struct view *view)
{
    int64_t position = 0;
    for (int from = 0; from < table->shape.rank; from++)
        position = position * table->shape.extent[from] + view->axes[from].start;
    size_t size = dtypes[table->dtype].size;
    union number number = {0};
    memcpy(&number, (const char *)table->table + position * size, size);
    return build_constant(g, table->type, number, &view->shape);
}

enum { ELEMENT_DEPTH = 3 };

/* The element that a 0-d view selects, if x is a table or an iota, or a short expression of those,
 * as arange(2, 9, 3) is. Otherwise NULL. */
static struct value *known_element(struct lowering *g, const struct value *x,
                                   const struct view *view, int depth)
{
    if (x->primitive == PRIM_TABLE)
        return pick(g, x, view);
    if (x->primitive == PRIM_CONSTANT)
        return build_constant(g, x->type, x->constant, NO_AXES);
    if (x->primitive == PRIM_IOTA)
        return build_constant(g, x->type, (union number){.i = view->axes[0].start}, NO_AXES);
    if (x->primitive != PRIM_POINTWISE || x->type != SCALAR_INT || depth == 0)
        return NULL;
    struct value *operands[POINTWISE_MAX_OPERANDS];
    for (int i = 0; i < x->operand_count; i++)
        if (!(operands[i] = known_element(g, x->operands[i], view, depth - 1)))
            return NULL;
    return build_pointwise(g, x->form, operands);
}

/* A value that is one number everywhere needs no view to change its shape. */
static struct value *with_shape(struct lowering *g, const struct value *known,
                                const struct shape *shape)
{
    struct value draft = *known;
    draft.shape = *shape;
    return build_value(g, draft);
}

struct value *build_view(struct lowering *g, struct value *x, const struct view *view)
{
    if (shape_count(checked_shape(g, &view->shape)) == 0)
        return build_constant(g, x->type, (union number){0}, &view->shape);
    if (value_is_known(x))
        return with_shape(g, x, &view->shape);

    struct view simple = *view, both;
    simplify_all(&simple, &x->shape);
    if (x->primitive == PRIM_VIEW && compose(x, &simple, &both)) {
        x = x->operands[0];
        simple = both;
        simplify_all(&simple, &x->shape);
    }
    if (is_identity(&simple, &x->shape))
        return x;
    struct value *element = view->shape.rank ? NULL : known_element(g, x, &simple, ELEMENT_DEPTH);
    if (element)
        return element;
    return build_value(g, (struct value){.primitive = PRIM_VIEW,
                                         .type = x->type,
                                         .shape = simple.shape,
                                         OPERANDS(x),
                                         .view = simple.axes});
}

/* The view that does a reshape, if that only adds and drops axes of extent 1. */
static bool reshape_as_view(const struct shape *source, struct view *view)
{
    int axis = 0;
    for (int from = 0; from < source->rank; from++) {
        if (source->extent[from] == 1)
            continue;
        while (view->shape.extent[axis] == 1)
            axis++;
        if (view->shape.extent[axis] != source->extent[from])
            return false;
        view->axes[from].step[axis++] = 1;
    }
    return true;
}

struct value *build_reshape(struct lowering *g, struct value *x, const struct shape *shape)
{
    if (value_is_known(x))
        return with_shape(g, x, shape);
    if (x->primitive == PRIM_RESHAPE)
        x = x->operands[0];
    struct view view = {.shape = *shape};
    if (reshape_as_view(&x->shape, &view))
        return build_view(g, x, &view);
    return build_value(
        g,
        (struct value){.primitive = PRIM_RESHAPE, .type = x->type, .shape = *shape, OPERANDS(x)});
}
