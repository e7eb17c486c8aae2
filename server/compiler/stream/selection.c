#include "server/compiler/stream/selection.h"

#include "server/compiler/stream/state.h"

/* The index of the state's one piece. A window's operands have those from 0 up. */
enum { POSITION = -1 };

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

bool is_selection(const struct stream_call *call)
{
    for (int i = 0; i < call->operands.count; i++) {
        const struct flow *flow = call->operands.items[i]->flow;
        if (flow->kind != FLOW_SAMPLES || flow->axis != 0)
            return false;
    }
    if (call->mixed_paces || call->marks & PHANTOM || call->operands.count > 2)
        return false;
    if (call->operands.count == 1)
        return gives_indices(call) && call->operands.items[0] == call->arguments;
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

struct term lower_selection(struct lowering *g, const struct stream_call *call)
{
    const struct node_role *role = &g->stream->roles[g->node];
    struct term_tree results = call_lower(g, call);
    bool indexes_chunk = gives_indices(call) && role->is_index;
    if (gives_indices(call) && !role->restarts) {
        struct term *first = results.leaves.items[0];
        *first = array_term(count_from_start(g, call, first->array));
    }
    for (int i = 0; i < results.leaves.count; i++) {
        struct term *y = results.leaves.items[i];
        set_flow(g, y,
                 (struct flow){indexes_chunk ? FLOW_SUMMARY : FLOW_SAMPLES, call->marks,
                               .pace = IRREGULAR_PACE, .count = extent_of(y->array, 0),
                               .obstacle = gives_indices(call) ? counter_obstacle(g, call)
                                                               : call->obstacle});
    }
    return results.roots[0];
}
