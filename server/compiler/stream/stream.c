#include "server/compiler/stream/stream.h"

#include <inttypes.h>

#include "server/compiler/stream/lengths.h"
#include "server/compiler/stream/per_chunk.h"
#include "server/compiler/stream/selection.h"
#include "server/compiler/stream/state.h"
#include "server/compiler/stream/window.h"

void stream_begin(struct lowering *g, op_lowering *lower)
{
    int chunk = -1;
    for (int i = 0; i < g->graph->inputs.count; i++)
        chunk = g->bindings[i].loop_variance == LOOP_STREAMED ? i : chunk;
    if (chunk < 0)
        return;
    const struct binding *binding = &g->bindings[chunk];
    g->stream = arena_new(g->arena, struct stream_lowering, 1);
    *g->stream = (struct stream_lowering){
        .lower = lower,
        .roles = find_roles(g),
        .chunk_input = chunk,
        .first = binding->first,
        .last = binding->last,
        .is_flush = binding->last && !binding->first && binding->type.shape.extent[0] == 0,
        .keeps_state = !binding->stateless,
        .taken = arena_new(g->arena, bool, g->graph->inputs.count)};
    g->result->stream.period = 1;
}

/* ---- Inputs and lengths ---- */

static void label_input(struct lowering *g, struct term *x, int input)
{
    enum loop_variance variance = g->bindings[input].loop_variance;
    if (variance == LOOP_STREAMED) {
        int64_t count = extent_of(x->array, 0);
        set_flow(g, x,
                 (struct flow){g->stream->keeps_state ? FLOW_SAMPLES : FLOW_BLOCK,
                               g->stream->is_flush ? 0 : FROM_SAMPLES, .rate = {1, 1},
                               .count = count});
    } else if (variance != LOOP_INVARIANT) {
        bool is_offset = strcmp(g->graph->inputs.items[input], "offset") == 0;
        unsigned flags = variance == LOOP_CARRIED ? FROM_CARRY
                         : is_offset              ? FROM_OFFSET
                                                  : FROM_ITERATION;
        set_flow(g, x, (struct flow){FLOW_SUMMARY, .flags = flags});
    }
}

/* Labels a number that is the extent of x along that axis, or -1 for some product of its extents.
 */
static void label_extent(struct lowering *g, struct term *extent, struct term x, int axis)
{
    struct flow flow = *x.flow;
    flow.flags |= FROM_LENGTH;
    flow.obstacle = NULL;
    if (flow.kind == FLOW_SAMPLES && axis >= 0 && axis != flow.axis)
        return;
    flow.kind = flow.kind == FLOW_SAMPLES && axis >= 0 ? FLOW_LENGTH : FLOW_SUMMARY;
    set_flow(g, extent, flow);
}

/* Tuples and slices hold their items as they are, flows and all. */
static struct term lower_syntax(struct lowering *g, const struct signature *signature,
                                struct term *arguments)
{
    const char *name = signature->op.name;
    struct term x = arguments[0];
    if (x.flow && is_none(x) && strcmp(name, "slice") != 0)
        return x;
    struct term y = g->stream->lower(g, signature, arguments);
    if (strcmp(name, "input") == 0)
        label_input(g, &y, (int)x.number.i);
    if (!x.flow || x.is != TERM_ARRAY)
        return y;
    if (strcmp(name, "weak") == 0)
        y.flow = x.flow;
    if (strcmp(name, "len") == 0 || strcmp(name, "size") == 0)
        label_extent(g, &y, x, *name == 'l' || rank_of(x.array) == 1 ? 0 : -1);
    if (strcmp(name, "shape") == 0) {
        struct term_tree extents = term_tree_copy(g, &y, 1);
        for (int axis = 0; axis < extents.leaves.count; axis++)
            label_extent(g, extents.leaves.items[axis], x, axis);
        y = extents.roots[0];
    }
    return y;
}

/* For len(x) - 1 and the like, the length's flow. Otherwise NULL. */
static const struct flow *shifted_length(const struct stream_call *call)
{
    if (!is_op(call, "add") && !is_op(call, "subtract"))
        return NULL;
    for (int i = 0; i < (is_op(call, "add") ? 2 : 1); i++) {
        struct term length = call->arguments[i], shift = call->arguments[1 - i];
        if (length.flow && length.flow->kind == FLOW_LENGTH && !shift.flow &&
            weak_type(shift) == SCALAR_INT)
            return length.flow;
    }
    return NULL;
}

/* ---- Ops ---- */

/* The samples of a result that lags do not start at `offset`. */
static void check_offset(struct lowering *g, const struct stream_call *call)
{
    for (int i = 0; is_op(call, "add") && i < 2; i++) {
        struct term offset = call->arguments[i], index = call->arguments[1 - i];
        if (offset.flow && offset.flow->kind == FLOW_SUMMARY && offset.flow->flags & FROM_OFFSET &&
            !(offset.flow->flags & LAGS) && index.flow && index.flow->flags & LAGS &&
            index.is == TERM_ARRAY && kind_of(index.array) == KIND_INT)
            refuse(g, "offset counts the source's samples, but these indices are of a result that "
                      "is not in step with it. For such a y, write arange(len(y))[index]. "
                      "flatnonzero needs no offset");
    }
}

/* Indices into this step's part of a mask fit only samples that start where it does. */
static void check_chunk_indices(struct lowering *g, struct stream_call *call)
{
    const struct family *family = call->signature->family;
    if (call->flags & CHUNK_INDICES && call->flags & (LAGS | HAS_HISTORY) &&
        (family == &index_family || family == &assignment_family))
        call->obstacle = call->summary_obstacle = arena_format(
            g->arena,
            "%s cannot run on chunks, since its indices come from a mask that is not in step with "
            "them. Index with the mask itself",
            node_label(g));
}

/* Whether the op puts a carried value before or after the chunk. */
static bool joins_own_tail(const struct stream_call *call, const struct probe *probe)
{
    const struct family *family = call->signature->family;
    return call->takes_carry && probe->has_ends &&
           (family == &join_family || family == &insert_family || family == &pad_family ||
            family == &difference_family);
}

/* Whether the op makes a chunk longer for the program's own purposes: to carry the overhang of a
 * convolution, or to pad a transform. */
static bool extends_chunk(struct lowering *g, const struct stream_call *call,
                          const struct probe *probe)
{
    const struct node_role *role = &g->stream->roles[g->node];
    const struct family *family = call->signature->family;
    bool pads = family == &join_family || family == &pad_family;
    const struct probed *result = probe->of_results;
    return result->reach.kind == REACH_LOCAL && probed_extent(probe, result, 0) > 0 &&
           (pads ? role->feeds_fft : role->feeds_carry && is_under(family, &signal_family));
}

/* Whether the op joins a piece of each chunk to the stream, as concatenate([x[:1], diff(x)])
 * does. In one run that is a piece of the whole signal. */
static bool joins_summary(struct lowering *g, const struct stream_call *call,
                          const struct probe *probe)
{
    struct term_tree tree = term_tree_copy(g, call->arguments, call->signature->count);
    for (int i = 0; probe->has_ends && i < tree.leaves.count; i++) {
        const struct flow *flow = tree.leaves.items[i]->flow;
        if (flow && flow->kind == FLOW_SUMMARY && call->signature->family == &join_family &&
            !(flow->flags & FROM_CARRY))
            return true;
    }
    return false;
}

/* Chooses how to lower an op that has an operand with a time axis. */
static struct term lower_timed(struct lowering *g, struct stream_call *call)
{
    if (is_selection(call)) {
        if (call->operands.count > 1)
            align_operands(g, call);
        return lower_selection(g, call);
    }
    if (call->model->kind == FLOW_SAMPLES)
        check_chunk_indices(g, call);
    /* A list that is carried has no fixed length, and so is no tail. */
    if (!call->model->rate.samples && call->takes_carry &&
        call->signature->family == &join_family) {
        call->model = NULL;
        return lower_per_chunk(g, call, &(struct probe){0});
    }
    bool is_tail = is_op(call, "getitem") && g->stream->roles[g->node].is_carried;
    bool has_rate = !is_tail && !call->mixed_rates && call->model->kind != FLOW_SPECTRUM;
    bool is_sized = call->takes_length && !is_elementwise(call->signature->family);
    struct probe probe = has_rate && !is_sized ? probe_call(g, call) : (struct probe){0};
    bool is_stream = has_rate && call->model->kind != FLOW_BLOCK;

    if (probe.has_local && joins_own_tail(call, &probe)) {
        call->flags |= OWN_TAIL;
        return lower_on_block(g, call, &probe);
    }
    if (probe.has_local && is_stream && extends_chunk(g, call, &probe))
        return lower_per_chunk(g, call, &probe);
    if (g->stream->roles[g->node].is_patched && probe.overlap > 0)
        is_stream = false;
    if (probe.has_local && !joins_summary(g, call, &probe))
        return is_stream ? lower_in_window(g, call, &probe) : lower_on_block(g, call, &probe);
    if (is_stream && call->operands.count > 1)
        align_operands(g, call);
    return lower_per_chunk(g, call, &probe);
}

struct term stream_lower(struct lowering *g, const struct signature *signature,
                         struct term *arguments)
{
    if (signature->family == &syntax_family)
        return lower_syntax(g, signature, arguments);
    rewrite_lengths(g, signature, arguments);
    rewrite_found_indices(g, signature, arguments);
    struct stream_call call = call_new(g, signature, arguments);
    if (!call.varies || (is_op(&call, "getitem") && is_sequence(arguments[0])))
        return g->stream->lower(g, signature, arguments);
    check_offset(g, &call);
    const struct flow *length = shifted_length(&call);
    if (length) {
        struct term sum = int_term(as_int(g, call_lower(g, &call).roots[0]));
        sum.flow = length;
        return sum;
    }
    if (call.takes_length && g->stream->roles[g->node].needed)
        g->result->stream.depends_on_cuts = true;
    /* A gradient is that of one chunk's result, by the very values that it was computed from. */
    bool is_timed = call.model && !is_op(&call, "grad") && !is_op(&call, "vjp");
    return is_timed ? lower_timed(g, &call) : lower_per_chunk(g, &call, &(struct probe){0});
}

struct term stream_item(struct lowering *g, struct term array, struct term item)
{
    struct flow flow = *array.flow;
    if (flow.kind == FLOW_SUMMARY || flow.axis-- == 0)
        flow.kind = FLOW_SUMMARY;
    item.flow = arena_copy(g->arena, &flow, sizeof flow);
    return item;
}

/* A body could read a signal at any place, so it would have to have all of it. */
void stream_capture(struct lowering *g, struct term *function, struct term x)
{
    struct term_tree tree = term_tree_copy(g, &x, 1);
    for (int i = 0; i < tree.leaves.count; i++) {
        const struct flow *used = tree.leaves.items[i]->flow;
        if (!used)
            continue;
        struct flow flow = function->flow ? *function->flow : (struct flow){.kind = FLOW_SUMMARY};
        flow.flags |= used->flags & (FROM_SAMPLES | PHANTOM);
        flow.obstacle = flow.obstacle ?: used->obstacle;
        if (used->kind != FLOW_SUMMARY && used->kind != FLOW_SPECTRUM)
            flow.obstacle = "a scan or while_loop cannot run on chunks if its function captures "
                            "the signal or its length: pass the signal as xs";
        set_flow(g, function, flow);
    }
}

/* ---- Outputs ---- */

static void check_appended(struct lowering *g, const struct flow *flow)
{
    if (flow->obstacle)
        refuse(g, "%s", flow->obstacle);
    if (flow->kind == FLOW_BLOCK && flow->head + flow->tail > 0)
        refuse(g, "%s would be wrong where the chunks meet%s", flow->cut_by,
               flow->flags & OWN_TAIL ? ": the carried tail is too short for it, or the program "
                                        "keeps results that feel the ends of the chunk"
                                      : ", since it gets them one by one");
    if (flow->kind == FLOW_SAMPLES && flow->flags & (LAGS | HAS_HISTORY) && flow->axis != 0)
        refuse(g,
               "chunks are appended along axis 0, but time runs along its axis %d: move that "
               "axis to the front",
               flow->axis);
}

struct term stream_output(struct lowering *g, struct term x, int carried,
                          struct stream_share *share)
{
    struct term_tree tree = term_tree_copy(g, &x, 1);
    unsigned flags = 0;
    for (int i = 0; i < tree.leaves.count; i++) {
        const struct flow *flow = tree.leaves.items[i]->flow;
        flags |= flow ? flow->flags : 0;
        if (flow && carried < 0 && g->stream->keeps_state && !g->stream->last)
            check_appended(g, flow);
    }
    share->continuous = carried < 0 && x.flow && x.flow->kind == FLOW_SAMPLES && x.flow->axis == 0;
    g->result->stream.depends_on_cuts |= !share->continuous;
    /* The step that flushes a stream has no chunk, so only what was held back has results. */
    bool is_idle = flags & PHANTOM || (g->stream->is_flush && !(flags & FROM_SAMPLES));
    if (!is_idle || share->continuous)
        return x;
    share->absent = carried < 0;
    return carried < 0 ? array_term(filled(g, KIND_BOOL, 0, SHAPE(0)))
                       : call_op(g, "input", int_term(carried));
}

const struct output *stream_end(struct lowering *g, const struct output *outputs)
{
    state_finish(g);
    int own = g->graph->outputs.count, arrays = g->stream->state.count;
    struct output *all = arena_new(g->arena, struct output, own + arrays);
    for (int i = 0; i < own + arrays; i++)
        all[i] = i < own ? outputs[i] : g->stream->state.items[i - own];
    g->result->stream.array_count = arrays;
    return all;
}
