#include "server/compiler/stream/selection.h"

#include "server/compiler/stream/state.h"

/* The index of the state's one piece. A window's operands have those from 0 up. */
enum { POSITION = -1 };

struct found_indices {
    const struct value *value; /* that this describes */
    struct term mask;
    struct term in_chunk; /* the indices into this step's part of the mask */
};

/* Marks a mask that stands for its indices, and so need not be as long as what it selects from. */
static const struct found_indices as_mask;

static bool gives_indices(const struct stream_call *call)
{
    return is_op(call, "flatnonzero") || is_op(call, "argwhere") ||
           ((is_op(call, "nonzero") || is_op(call, "where")) && is_none(call->arguments[1]));
}

static bool is_mask(struct term index)
{
    if (index.is == TERM_TUPLE && index.count > 0)
        index = index.items[0];
    return index.flow && index.is == TERM_ARRAY && kind_of(index.array) == KIND_BOOL;
}

void rewrite_found_indices(struct lowering *g, const struct signature *signature,
                           struct term *arguments)
{
    bool takes = strcmp(signature->op.name, "take") == 0;
    if (!takes && strcmp(signature->op.name, "getitem") != 0)
        return;
    struct term x = arguments[0], *whole = term_tree_copy(g, &arguments[1], 1).roots;
    struct term *index =
        whole->is == TERM_TUPLE && whole->count ? (struct term *)whole->items : whole;
    const struct found_indices *found = index->flow ? index->flow->found : NULL;
    if (!x.flow || x.is != TERM_ARRAY || !found || index->is != TERM_ARRAY ||
        found->value != index->array.value)
        return;
    struct flow mask = *found->mask.flow;
    if (x.flow->kind == FLOW_SAMPLES && x.flow->axis == 0 && rank_of(found->mask.array) == 1 &&
        rank_of(index->array) == 1 && (!takes || rank_of(x.array) == 1) &&
        memcmp(&x.flow->rate, &mask.rate, sizeof mask.rate) == 0) {
        *index = found->mask;
        mask.found = &as_mask;
        set_flow(g, index, mask);
    } else if (!takes && g->stream->roles[g->node].takes_found) {
        *index = found->in_chunk;
        g->result->stream.depends_on_cuts = true;
    }
    arguments[1] = *whole;
}

/* The operand that rewrite_found_indices has made a mask, or NULL. */
static struct term *substituted_mask(const struct stream_call *call)
{
    struct term *index = call->operands.count == 2 ? call->operands.items[1] : NULL;
    return index && index->flow->found == &as_mask ? index : NULL;
}

bool is_selection(const struct stream_call *call)
{
    for (int i = 0; i < call->operands.count; i++) {
        const struct flow *flow = call->operands.items[i]->flow;
        if (flow->kind != FLOW_SAMPLES || flow->axis != 0)
            return false;
    }
    if (call->mixed_rates || call->flags & PHANTOM || call->operands.count > 2)
        return false;
    if (call->operands.count == 1)
        return gives_indices(call) && call->operands.items[0] == call->arguments;
    if (substituted_mask(call))
        return true;
    if (is_op(call, "getitem"))
        return call->operands.items[0] == call->arguments && is_mask(call->arguments[1]);
    return (is_op(call, "compress") || is_op(call, "extract")) &&
           rank_of(call->operands.items[0]->array) == 1 &&
           rank_of(call->operands.items[1]->array) == 1;
}

/* Adds the rows of earlier steps to the indices along time. */
static struct array count_from_start(struct lowering *g, const struct stream_call *call,
                                     struct array indices)
{
    struct array mask = call->arguments[0].array;
    struct value *kept = state_take(g, POSITION).value;
    struct array start = kept ? weak(kept) : weak_int(g, 0);
    int64_t count = is_op(call, "flatnonzero") ? size_of(mask) : extent_of(mask, 0);
    state_put(g, (struct stream_slot){.index = POSITION}, add(g, start, weak_int(g, count)).value);
    if (is_op(call, "argwhere")) {
        struct array is_time = apply(g, "equal", iota(g, rank_of(mask)), weak_int(g, 0));
        start = where(g, is_time, start, weak_int(g, 0));
    }
    return add(g, indices, start);
}

static const struct found_indices *describe_found(struct lowering *g,
                                                  const struct stream_call *call,
                                                  struct term indices, struct term in_chunk)
{
    struct flow flow = {FLOW_SUMMARY, call->flags | CHUNK_INDICES, .obstacle = call->obstacle};
    flow.flags |=
        call->model->rate.samples ? 0 : LAGS; /* a selection is in step with nothing else */
    in_chunk.flow = arena_copy(g->arena, &flow, sizeof flow);
    struct found_indices found = {indices.array.value, call->arguments[0], in_chunk};
    return arena_copy(g->arena, &found, sizeof found);
}

struct term lower_selection(struct lowering *g, const struct stream_call *call)
{
    const struct node_role *role = &g->stream->roles[g->node];
    struct term *mask = substituted_mask(call);
    if (mask)
        *mask = call_op(g, "flatnonzero", array_term(mask->array));
    struct term_tree results = call_lower(g, call);
    bool indexes_chunk = gives_indices(call) && role->is_index;
    struct term in_chunk = *results.leaves.items[0];
    if (gives_indices(call) && !role->restarts) {
        struct term *first = results.leaves.items[0];
        *first = array_term(count_from_start(g, call, first->array));
    }
    for (int i = 0; i < results.leaves.count; i++) {
        struct term *y = results.leaves.items[i];
        struct flow flow = {indexes_chunk ? FLOW_SUMMARY : FLOW_SAMPLES,
                            call->flags | (indexes_chunk ? CHUNK_INDICES : 0),
                            .rate = IRREGULAR_RATE, .count = extent_of(y->array, 0),
                            .obstacle =
                                gives_indices(call) ? counter_obstacle(g, call) : call->obstacle};
        if (i == 0 && gives_indices(call))
            flow.found = describe_found(g, call, *y, in_chunk);
        set_flow(g, y, flow);
    }
    return results.roots[0];
}
