#include "server/compiler/passes/repeat.h"

#include "server/compiler/program/loop_builder.h"

/* Whether the carried outputs have their inputs' types, so that every step is like this one. */
static bool is_steady(const struct lowering *g)
{
    for (int i = 0; i < g->graph->inputs.count; i++) {
        const struct binding *binding = &g->bindings[i];
        if (binding->loop_variance != LOOP_CARRIED)
            continue;
        const struct description *next = &g->result->outputs[binding->carried_from];
        if (binding->kind != BINDING_ARRAY || binding->weak != next->weak ||
            (next->weak && binding->origin != next->origin) ||
            binding->type.dtype != next->type.dtype || binding->type.scaled != next->type.scaled ||
            !shape_equal(&binding->type.shape, &next->type.shape))
            return false;
    }
    return !g->result->staged;
}

struct repeated {
    struct open_loop *open;
    LIST(struct output) next; /* one for each carry */
};

/* Carries the data or the exponent of an output, from the input that it replaces if any does. */
static void carry_output(struct lowering *g, struct repeated *r, int index, struct output next,
                         bool exponent)
{
    enum scalar type = dtype_scalar(next.type.dtype);
    struct value *unread = build_constant(g, type, (union number){0}, &next.type.shape);
    struct loop_operand carry = {unread, NULL};
    for (int i = 0; i < g->graph->inputs.count; i++)
        if (g->bindings[i].loop_variance == LOOP_CARRIED && g->bindings[i].carried_from == index)
            carry.operand = carry.parameter =
                build_value(g, (struct value){.primitive = PRIM_INPUT,
                                              .type = type,
                                              .dtype = next.type.dtype,
                                              .shape = next.type.shape,
                                              .input = {i, exponent}});
    list_push(g->arena, &r->open->carries, carry);
    list_push(g->arena, &r->next, next);
}

static void stop_when(struct lowering *g, struct repeated *r, const struct output *until)
{
    if (until->type.dtype != DTYPE_BOOL || shape_count(&until->type.shape) != 1)
        return; /* the service refuses it */
    struct value *met = build_reshape(g, until->value, NO_AXES);
    struct value *goes_on =
        build_pointwise(g, pointwise_form_for("logical_not", SCALAR_BOOL), &met);
    loop_carry(g, r->open, build_constant(g, SCALAR_BOOL, (union number){.b = true}, NO_AXES));
    list_push(g->arena, &r->next, {.name = "until", .type.dtype = DTYPE_BOOL, .value = goes_on});
    r->open->loop.conditional = true;
}

const struct output *repeat_step(struct lowering *g, const struct output *outputs)
{
    if (!is_steady(g))
        return outputs;
    int count = g->graph->outputs.count;
    struct repeated r = {.open = loop_open(g, ENDLESS, false)};
    r.open->loop.repeats = g->result->repeats = true;
    r.open->step = build_step(g);
    r.open->first_check = 0;
    for (int i = 0; i < count; i++) {
        struct output data = outputs[i];
        data.keeps_range &= !data.type.scaled;
        data.type.scaled = false;
        data.exponent = NULL;
        carry_output(g, &r, i, data, false);
    }
    for (int i = 0; i < count; i++)
        if (outputs[i].exponent)
            carry_output(g, &r, i,
                         (struct output){.name = "exponent",
                                         .type.dtype = DTYPE_INT32,
                                         .value = outputs[i].exponent},
                         true);
    if (g->repeat->until >= 0)
        stop_when(g, &r, &outputs[g->repeat->until]);

    struct value **results = loop_close_stored(g, r.open, r.next.items, r.next.count);
    struct output *last = arena_copy(g->arena, outputs, count * sizeof *outputs);
    for (int i = 0, exponent = count; i < count; i++) {
        last[i].value = results[i];
        last[i].exponent = outputs[i].exponent ? results[exponent++] : NULL;
    }
    return last;
}
