#include "server/compiler/stream/state.h"

enum { MAX_STATE_PIECES = 1024 };

static struct state_piece take_input(struct lowering *g, int input)
{
    const struct binding *binding = &g->bindings[input];
    g->stream->taken[input] = true;
    return (struct state_piece){&binding->slot,
                                binding->kind == BINDING_ARRAY ? load_input(g, input).value : NULL};
}

struct state_piece state_take(struct lowering *g, int index)
{
    for (int i = g->graph->inputs.count - 1; g->bindings[i].loop_variance == LOOP_STATE; i--)
        if (g->bindings[i].slot.node == g->node && g->bindings[i].slot.index == index)
            return take_input(g, i);
    return (struct state_piece){0};
}

static void add_piece(struct lowering *g, struct stream_slot slot, struct value *value)
{
    if (g->result->stream.slots.count == MAX_STATE_PIECES)
        arena_fail(g->arena, STATUS_LIMIT, "a stream may keep at most %d pieces of history",
                   MAX_STATE_PIECES);
    slot.has_array = value && shape_count(&value->shape) > 0;
    list_push(g->arena, &g->result->stream.slots, slot);
    if (slot.has_array)
        list_push(g->arena, &g->stream->state,
                  {"history", {scalar_dtype(value->type), .shape = value->shape}, .value = value});
}

void state_put(struct lowering *g, struct stream_slot slot, struct value *value)
{
    slot.node = g->node;
    if (!g->stream->last && g->stream->roles[g->node].needed)
        add_piece(g, slot, value);
}

void state_finish(struct lowering *g)
{
    for (int i = 0; i < g->graph->inputs.count && !g->stream->last; i++) {
        if (g->bindings[i].loop_variance != LOOP_STATE || g->stream->taken[i])
            continue;
        struct state_piece piece = take_input(g, i);
        add_piece(g, *piece.slot, piece.value);
        g->result->stream.holds_samples |= piece.slot->index >= 0;
    }
}
