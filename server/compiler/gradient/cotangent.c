#include "server/compiler/gradient/rules.h"
#include "server/compiler/program/arithmetic.h"

struct cotangent cotangent_of(struct array x, bool masked)
{
    struct cotangent c = {.value = x.value, .masked = masked};
    for (int axis = 0; axis < rank_of(x); axis++)
        c.support[axis].end = extent_of(x, axis);
    return c;
}

/* x inside the box `inner`, and zero in the rest of `outer`. */
static struct array cleared(struct lowering *g, struct array x, const struct range_along *inner,
                            const struct range_along *outer)
{
    struct array zero = weak_int(g, 0);
    for (int axis = 0; axis < rank_of(x); axis++) {
        if (inner[axis].start == outer[axis].start && inner[axis].end == outer[axis].end)
            continue;
        struct array index = along(g, iota(g, extent_of(x, axis)), axis, rank_of(x));
        if (inner[axis].start > outer[axis].start)
            x = where(g, apply(g, "less", index, weak_int(g, inner[axis].start)), zero, x);
        if (inner[axis].end < outer[axis].end)
            x = where(g, apply(g, "less", index, weak_int(g, inner[axis].end)), x, zero);
    }
    return x;
}

struct array cotangent_whole(struct lowering *g, const struct cotangent *c)
{
    struct cotangent all = cotangent_of(weak(c->value), false);
    return cleared(g, weak(c->value), c->support, all.support);
}

void cotangent_add(struct lowering *g, struct cotangent *total, const struct cotangent *term)
{
    if (!total->value || !term->value) {
        *total = term->value ? *term : *total;
        return;
    }
    struct cotangent both = {.masked = total->masked || term->masked};
    for (int axis = 0; axis < term->value->shape.rank; axis++) {
        struct range_along a = total->support[axis], b = term->support[axis];
        both.support[axis] = (struct range_along){least(a.start, b.start), most(a.end, b.end)};
        both.masked |= a.start != b.start || a.end != b.end;
    }
    both.value = add(g, cleared(g, weak(total->value), total->support, both.support),
                     cleared(g, weak(term->value), term->support, both.support))
                     .value;
    *total = both;
}

uint32_t broadcast_axes(const struct value *value)
{
    uint32_t axes = (1U << value->shape.rank) - 1;
    if (value->primitive != PRIM_VIEW)
        return value_is_known(value) ? axes : 0;
    for (int from = 0; from < value->operands[0]->shape.rank; from++)
        for (int axis = 0; axis < value->shape.rank; axis++)
            if (value->view[from].step[axis])
                axes &= ~(1U << axis);
    return axes;
}

struct value *conformed(struct lowering *g, struct array x, const struct value *model)
{
    /* A broadcast is converted once, and not for each copy. */
    uint32_t copies = x.value->type == model->type ? 0 : broadcast_axes(x.value);
    for (int axis = 0; axis < rank_of(x); axis++)
        if (copies >> axis & 1)
            x = slice(g, x, axis, 0, least(1, extent_of(x, axis)));
    return broadcast(g, weak(build_convert(g, x.value, model->type)), &model->shape).value;
}

struct array zeros_like(struct lowering *g, const struct value *model)
{
    return weak(build_constant(g, model->type, (union number){0}, &model->shape));
}
