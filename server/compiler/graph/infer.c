#include "server/compiler/graph/infer.h"

#include "server/compiler/graph/body.h"
#include "server/compiler/program/loop.h"

enum { MAX_NESTING = 32 };

/* No type depends on the device. */
static const struct target any_target = {.name = "any"};

static struct inferred_value infer_value(struct lowering *g, struct term x, int depth)
{
    x.name = "a result";
    if (is_none(x))
        return (struct inferred_value){.kind = INFERRED_NONE};
    if (x.is == TERM_TEXT)
        return (struct inferred_value){.kind = INFERRED_TEXT, .text = x.text};
    if (x.is == TERM_NUMBER && x.type != SCALAR_CDOUBLE)
        return (struct inferred_value){
            .kind = INFERRED_NUMBER, .number_type = x.type, .number = x.number};
    if (!is_sequence(x)) {
        x = x.is == TERM_ARRAY ? x : array_term(as_array(g, x));
        return (struct inferred_value){.kind = INFERRED_ARRAY, .array = describe_term(g, x)};
    }
    if (depth == MAX_NESTING)
        arena_fail(g->arena, STATUS_LIMIT, "results may be nested %d deep", MAX_NESTING);
    struct inferred_value sequence = {.kind = x.is == TERM_TUPLE ? INFERRED_TUPLE : INFERRED_LIST};
    for (int i = 0; i < x.count; i++)
        list_push(g->arena, &sequence.items, infer_value(g, x.items[i], depth + 1));
    return sequence;
}

static bool *find_pinned(struct lowering *g)
{
    const struct scalar_program *scalars = &g->result->scalars;
    bool *pinned = arena_new(g->arena, bool, g->graph->inputs.count);
    bool *needed = arena_new(g->arena, bool, scalar_slot_count(scalars));
    for (int i = 0; i < scalars->pins.count; i++)
        needed[scalars->pins.items[i]] = true;
    for (int slot = scalar_slot_count(scalars) - 1; slot >= RUN_SCALARS; slot--) {
        const struct formula *formula = scalar_formula(scalars, slot);
        if (!needed[slot] || formula->kind == FORMULA_CONSTANT)
            continue;
        if (formula->kind == FORMULA_BINDING)
            pinned[formula->input] = true;
        else
            for (int i = 0; i < (formula->form ? formula->form->arity : 1); i++)
                needed[formula->operands[i]] = true;
    }
    return pinned;
}

static bool *find_exact(struct lowering *g)
{
    const struct scalar_program *scalars = &g->result->scalars;
    bool *exact = arena_new(g->arena, bool, g->graph->inputs.count);
    for (int i = 0; i < scalars->pins.count; i++) {
        const struct formula *formula = scalar_formula(scalars, scalars->pins.items[i]);
        if (formula->kind == FORMULA_BINDING)
            exact[formula->input] = true;
    }
    return exact;
}

static void *infer_outputs(struct lowering *g, const struct term *outputs)
{
    struct inference *inference = arena_new(g->arena, struct inference, 1);
    inference->outputs = arena_new(g->arena, struct inferred_value, g->graph->outputs.count);
    for (int i = 0; i < g->graph->outputs.count; i++)
        inference->outputs[i] = infer_value(g, outputs[i], 0);
    inference->pinned = find_pinned(g);
    inference->exact = find_exact(g);
    inference->depends_on_data = g->guessed;
    for (int i = 0; i < g->checks.count; i++)
        inference->may_fail |= g->checks.items[i].check.fatal && !g->checks.items[i].check.misfit;
    for (int id = 0; id < g->values.count; id++) {
        const struct value *value = g->values.items[id];
        inference->has_long_loop |=
            value->primitive == PRIM_LOOP && !loop_is_one_launch(value->loop);
    }
    return inference;
}

const struct inference *graph_infer(struct arena *arena, const struct graph *graph,
                                    const struct binding *bindings, struct error *error)
{
    struct lowering g = {
        .arena = arena, .graph = graph, .bindings = bindings, .target = &any_target};
    return lower_to_terms(g, infer_outputs, error);
}
