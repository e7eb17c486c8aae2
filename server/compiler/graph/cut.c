#include "server/compiler/graph/cut.h"

#include "server/compiler/gradient/reverse.h"
#include "server/compiler/graph/body.h"
#include "server/compiler/passes/extract.h"
#include "server/compiler/program/loop_builder.h"
#include "server/compiler/stream/hints.h"

/* ---- What the rest of the graph may use ---- */

struct live_search {
    struct lowering *g;
    bool *live; /* by value id */
    bool *seen; /* by node */
    int visits;
};

static void mark_value(struct live_search *l, const struct value *value)
{
    if (value)
        l->live[value->id] = true;
}

/* A value that a huge nest of lists hides is not kept, and so is computed again. */
static void mark_term(struct live_search *l, const struct term *x, int depth)
{
    if (++l->visits > MAX_LISTED_ITEMS || depth > 2 * MAX_RANK)
        return;
    if (x->is == TERM_ARRAY) {
        mark_value(l, x->array.value);
        mark_value(l, x->stored ? x->stored->value : NULL);
        mark_value(l, x->stored ? x->stored->exponent : NULL);
    }
    for (int i = 0; (is_sequence(*x) || x->is == TERM_SLICE) && i < x->count; i++)
        mark_term(l, &x->items[i], depth + 1);
}

static void mark_node(struct live_search *l, int node)
{
    if (node >= l->g->node || l->seen[node])
        return;
    l->seen[node] = true;
    mark_term(l, &l->g->terms[node], 0);
}

/* The results that this node, a later one or an output refers to, and whatever the op that asks
 * has built or used so far. */
static bool *find_live(struct lowering *g)
{
    const struct graph_body *body = g->graph->body;
    struct live_search l = {.g = g,
                            .live = arena_new(g->arena, bool, g->values.count),
                            .seen = arena_new(g->arena, bool, body->node_count)};
    for (int i = 0; i < g->graph->outputs.count; i++)
        mark_node(&l, body->outputs[i].node);
    for (int node = g->node; node < body->node_count; node++)
        for (int i = 0; i < body->nodes[node].count; i++)
            if (!body->nodes[node].arguments[i].literal)
                mark_node(&l, body->nodes[node].arguments[i].reference.node);
    for (int id = g->node_first_value; id < g->values.count; id++) {
        const struct value *value = g->values.items[id];
        mark_value(&l, value);
        for (int i = 0; i < value->operand_count; i++)
            mark_value(&l, value->operands[i]);
    }
    return l.live;
}

/* ---- Asking ---- */

/* Takes note of what a stage that has run kept, dropped and checked. */
static void pass_cut(struct lowering *g, const struct cut *cut)
{
    for (int i = 0; i < cut->dropped.count; i++)
        g->kept.items[cut->dropped.items[i]] = NULL;
    for (int i = 0; i < cut->kept.count; i++)
        list_push(g->arena, &g->kept, g->values.items[cut->kept.items[i]]);
    for (int i = 0; i < cut->checks.count; i++)
        g->checks.items[cut->checks.items[i]].done = true;
}

union number ask_number(struct lowering *g, struct array x, int64_t guess)
{
    if (depends_on_probe(g, x.value))
        refuse(g, "a shape depends on the stream's samples");
    g->node_asked = g->result->staged = true;
    if (value_is_known(x.value))
        return build_pinned(g, x.value)->constant;
    if (g->step_key && value_is_in_loop(g, x.value))
        refuse(
            g,
            "a size depends on a loop's carry or xs, but every step must have the same "
            "shapes; use where() in place of a mask, or x[i + arange(n)] in place of x[i:i + n]");
    if (kind_of(x) >= KIND_REAL && depends_on_variable(g, x.value))
        refuse_as(g, ERROR_TYPE,
                  "it has no gradient by a number that it needs before the run; stop_gradient "
                  "makes that a constant");
    if (!g->answers) {
        g->guessed = true;
        return number_convert((union number){.i = guess}, SCALAR_INT, x.value->type);
    }
    int index = g->questions.count;
    for (int i = 0; i < index; i++)
        if (g->questions.items[i] == x.value)
            return g->answers->items[i].number;
    if (index == MAX_CUTS)
        arena_fail(g->arena, STATUS_LIMIT,
                   "a graph may have at most %d sizes that depend on data: split it", MAX_CUTS);

    if (index < g->answers->count) {
        list_push(g->arena, &g->questions, x.value);
        pass_cut(g, g->answers->items[index].cut);
        return g->answers->items[index].number;
    }
    struct cut *cut = extract_stage(g, x.value, find_live(g));
    cut->place = arena_format(g->arena, "node %d (%s)", g->node, g->op_name);
    cut->guess = number_convert((union number){.i = guess}, SCALAR_INT, x.value->type);
    g->result->cut = cut;
    /* Leaves the op. graph_lower_stage sees the cut, and does not take this for an error. */
    arena_fail(g->arena, STATUS_UNSUPPORTED, "the graph is cut");
}

int64_t ask_int(struct lowering *g, struct array x, int64_t guess)
{
    return number_convert(ask_number(g, x, guess), x.value->type, SCALAR_INT).i;
}
