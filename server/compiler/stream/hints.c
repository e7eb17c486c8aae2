#include "server/compiler/stream/hints.h"

#include "server/compiler/stream/probe.h"
#include "server/compiler/stream/state.h"

enum { MAX_COUNTER_STEP = 1 << 20 };

bool depends_on_probe(struct lowering *g, struct value *value)
{
    return g->stream && g->stream->probing &&
           reach_of(g, &g->stream->probing->table, value)->kind != REACH_NONE;
}

/* A new value takes y's place, since the builder would fold a later view of y into its operand. */
static void declare_reach(struct lowering *g, struct array *y, struct reach reach)
{
    y->value = probe_placeholder(g, y->value->type, shape_of(*y), reach);
}

void declare_footprints(struct lowering *g, struct array *y, struct array x,
                        const struct op_footprint *footprints)
{
    if (!depends_on_probe(g, x.value))
        return;
    struct reach_table *table = &g->stream->probing->table;
    struct reach reach = *reach_of(g, table, x.value);
    int axis = reach.axis;
    if (reach.kind != REACH_LOCAL || axis >= rank_of(*y))
        return;
    struct op_footprint f = footprints[axis];
    if (f.up)
        reach = reach_slid(reach, (struct sliding){extent_of(x, axis), extent_of(*y, axis), f.up,
                                                   f.down, f.low, f.high});
    declare_reach(g, y, reach);
}

/* ---- Recurrences ---- */

static bool is_carried_by_program(struct lowering *g, struct term given_state)
{
    struct term_tree tree = term_tree_copy(g, &given_state, 1);
    for (int i = 0; i < tree.leaves.count; i++)
        if (tree.leaves.items[i]->flow && tree.leaves.items[i]->flow->flags & FROM_CARRY)
            return true;
    return false;
}

/* A probe notes which recurrences run along the stream, and the real lowering meets them in the
 * same order. A chunk of one sample could not tell its time axis from the others. */
static struct recurrence begin(struct lowering *g, struct array x, int axis, bool restarts)
{
    struct stream_lowering *stream = g->stream;
    int number = stream->recurrences++;
    if (!stream->probing)
        return (struct recurrence){
            .carries = stream->probed && number < stream->probed->recurrences.count &&
                       stream->probed->recurrences.items[number].reach.kind == REACH_LOCAL};

    struct reach reach = *reach_of(g, &stream->probing->table, x.value);
    bool along = reach.kind == REACH_LOCAL && reach.axis == axis && reach.outer == 1;
    struct probed operand = {0};
    if (along && !restarts)
        operand = (struct probed){reach, .extent = extent_of(x, axis)};
    list_push(g->arena, &stream->probing->recurrences, operand);
    return (struct recurrence){along && !restarts, .along_stream = along ? x.value : NULL};
}

struct recurrence recurrence_begin(struct lowering *g, struct array x, int axis,
                                   struct term given_state)
{
    if (!g->stream)
        return (struct recurrence){0};
    struct recurrence r =
        begin(g, x, axis, !g->stream->keeps_state || is_carried_by_program(g, given_state));
    if (g->stream->probing)
        g->stream->probing->needs_state |= r.carries;
    return r;
}

struct recurrence recurrence_begin_total(struct lowering *g, struct array x, int axis)
{
    if (!g->stream)
        return (struct recurrence){0};
    return begin(g, x, axis, !g->stream->keeps_state || g->stream->roles[g->node].restarts_total);
}

/* A window's operands have the indices from 0 up. */
static int state_index(int number)
{
    return -1 - number;
}

struct array recurrence_load(struct lowering *g, struct recurrence *r, struct array initial)
{
    if (!r->carries || g->stream->probing)
        return initial;
    if (!r->loaded++)
        r->stored = g->stream->states;
    struct value *kept = state_take(g, state_index(g->stream->states++)).value;
    if (kept && !shape_equal(&kept->shape, shape_of(initial)))
        refuse(g, "its state had shape %s in the last chunk, and has %s in this one",
               shape_text(&kept->shape).text, SHAPE_TEXT(initial));
    initial.value = kept ? build_convert(g, kept, initial.value->type) : initial.value;
    return initial;
}

void recurrence_store(struct lowering *g, struct recurrence *r, struct array final)
{
    if (r->carries && !g->stream->probing)
        state_put(g, (struct stream_slot){.index = state_index(r->stored++)}, final.value);
}

void recurrence_end(struct lowering *g, const struct recurrence *r, struct array *y, int axis)
{
    if (!r->along_stream)
        return;
    struct reach_table *table = &g->stream->probing->table;
    struct reach reach = *reach_of(g, table, r->along_stream);
    reach.axis = axis;
    declare_reach(g, y, reach);
}

/* ---- Counters ---- */

/* A window starts where the last one's overlap did, so the count goes back by that much. */
static struct array count_along_stream(struct lowering *g, struct array x, int axis, bool restarts)
{
    struct stream_lowering *stream = g->stream;
    int64_t count = extent_of(x, axis);
    struct array indices = iota(g, count);
    struct recurrence r = begin(g, x, axis, restarts);
    int number = stream->recurrences - 1;
    if (stream->probing && r.along_stream) {
        struct reach reach = *reach_of(g, &stream->probing->table, x.value);
        reach.axis = 0;
        indices.value = probe_placeholder(g, SCALAR_INT, SHAPE(count), reach);
        stream->probing->recurrences.items[number].only_counts = true;
    }
    if (!r.carries || stream->probing)
        return indices;
    const struct probe *probe = stream->probed;
    int64_t repeated = probed_extent(probe, &probe->recurrences.items[number], probe->overlap);
    struct array start = recurrence_load(g, &r, weak_int(g, 0));
    recurrence_store(g, &r, add(g, start, weak_int(g, count - repeated)));
    return add(g, indices, start);
}

struct array indices_along(struct lowering *g, struct array x, int axis)
{
    return g->stream ? count_along_stream(g, x, axis, false) : iota(g, extent_of(x, axis));
}

struct array range_indices(struct lowering *g, int64_t count, struct term stop, struct term step)
{
    struct array indices = iota(g, count);
    if (!g->stream || !stop.flow || stop.flow->kind != FLOW_LENGTH || step.flow ||
        number_type(step) != SCALAR_INT || as_int(g, step) < 1 ||
        as_int(g, step) > MAX_COUNTER_STEP)
        return indices;
    if (g->stream->probing) {
        struct reach reach = reach_of_samples(0);
        reach.down = as_int(g, step);
        indices.value = probe_placeholder(g, SCALAR_INT, SHAPE(count), reach);
    }
    return count_along_stream(g, indices, 0, g->stream->roles[g->node].restarts);
}
