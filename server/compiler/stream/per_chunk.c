#include "server/compiler/stream/per_chunk.h"

#include <inttypes.h>

#include "server/compiler/program/arithmetic.h"

static const char *needs_whole_signal(struct lowering *g)
{
    return arena_format(g->arena,
                        "%s cannot run on chunks, since it depends on the whole signal or on its "
                        "length",
                        node_label(g));
}

/* A sum over no samples is 0, so that the rest of `total += sum(x) + sum(y)` still counts. A
 * selection from none is empty. */
static bool takes_no_samples(const struct stream_call *call)
{
    bool is_masked = is_op(call, "getitem") && call->operands.count > 1;
    return is_masked || call->signature->family == &mask_family || is_op(call, "sum") ||
           is_op(call, "count_nonzero") || is_op(call, "vdot") || is_op(call, "dot") ||
           is_op(call, "matmul");
}

static bool lacks_samples(struct lowering *g, const struct stream_call *call)
{
    const struct flow *model = call->model;
    if (!model || model->count > 0 || (g->stream->first && g->stream->last))
        return false;
    return model->kind != FLOW_SAMPLES || !takes_no_samples(call);
}

/* Stands in for results that this step cannot compute. Later ops may need their types. */
static struct term phantom(struct lowering *g, const struct stream_call *call,
                           const struct probe *probe)
{
    struct term_tree results = probe->results;
    if (!probe->lowered && !call_try(g, call, &results))
        results = term_tree_copy(g, &(struct term){.is = TERM_NONE}, 1);
    for (int i = 0; i < results.leaves.count; i++)
        set_flow(g, results.leaves.items[i],
                 (struct flow){FLOW_SUMMARY, .flags = call->flags | PHANTOM});
    return results.roots[0];
}

/* Whether y has the axes of the call's first operand that is an array. */
static bool keeps_axes(const struct stream_call *call, struct term y)
{
    for (int i = 0; y.is == TERM_ARRAY && i < call->operands.count; i++)
        if (call->operands.items[i]->flow == call->model && call->model->kind != FLOW_LENGTH)
            return rank_of(y.array) == rank_of(call->operands.items[i]->array);
    return false;
}

static struct flow block_flow(const struct stream_call *call, const char *obstacle)
{
    struct flow flow = *call->model;
    flow.kind = FLOW_BLOCK;
    flow.flags = call->flags;
    flow.obstacle = call->obstacle ?: obstacle;
    return flow;
}

/* A spectrum remembers its block, so that the checks go on after ifft(fft(x) * h). */
static struct flow spectral_flow(const struct stream_call *call, struct term y)
{
    bool is_spectrum = call->model->kind == FLOW_SPECTRUM;
    bool turns = (is_op(call, is_spectrum ? "ifft" : "fft") ||
                  is_op(call, is_spectrum ? "irfft" : "rfft")) &&
                 is_none(call->arguments[1]);
    if (!keeps_axes(call, y) || !(turns || is_elementwise(call->signature->family)))
        return summary_flow(call);
    struct flow flow = block_flow(call, NULL);
    flow.kind = is_spectrum == turns ? FLOW_BLOCK : FLOW_SPECTRUM;
    flow.head = flow.tail = 0;
    flow.obstacle = call->summary_obstacle;
    return flow;
}

/* Whether the op lays a chunk out or picks from it in a way that the program has spelled out. */
static bool addresses_chunk(struct lowering *g, const struct stream_call *call)
{
    const struct node_role *role = &g->stream->roles[g->node];
    bool is_bare = call->model->kind == FLOW_SAMPLES;
    /* With time on a later axis, a reshape would put one channel's chunk after another's. */
    bool lays_out =
        (is_op(call, "reshape") || is_op(call, "ravel")) && !(is_bare && call->model->axis > 0);
    return lays_out || role->is_carried ||
           (role->feeds_carry && is_under(call->signature->family, &signal_family)) ||
           (call->signature->family == &index_family && call->operands.count > 1 &&
            (role->has_counter || !is_bare) && !(call->flags & LAGS) && !call->obstacle);
}

/* Whether a result with no time axis would still be taken for the whole signal's. So would peaks
 * and resampled points, however few, and a piece such as x[1000:5000] that the chunk cuts short,
 * and a gradient by the signal. */
static bool passes_for_whole(struct lowering *g, const struct stream_call *call, struct term y,
                             const struct probed *probed)
{
    const struct family *family = call->signature->family;
    if (is_op(call, "getitem"))
        return probed && size_of(y.array) < probed->size && call->model->rate.samples;
    if (is_op(call, "grad") || is_op(call, "vjp"))
        return call_new(g, call->signature, (struct term[]){{0}, call->arguments[1], {0}}).model;
    return family == &peak_family || family == &resample_family || family == &spline_family ||
           is_op(call, "trim_zeros");
}

/* Whether an op that takes only some lengths has taken this one by broadcasting a lone sample, as
 * y[1:] = x[:-1] and x * tile(h, len(x) // 4) do in chunks of one. */
static bool fits_by_chance(const struct stream_call *call, struct term y)
{
    const struct flow *model = call->model;
    if (model->kind != FLOW_SAMPLES || model->count != 1 || !keeps_axes(call, y))
        return false;
    if (is_elementwise(call->signature->family))
        return extent_of(y.array, model->axis) == 0 ||
               (rank_of(y.array) == 1 && size_of(y.array) > 1);
    int signals = 0;
    for (int i = 0; i < call->operands.count; i++)
        signals += call->operands.items[i]->flow->kind == FLOW_SAMPLES;
    return call->signature->family == &assignment_family && signals > 1;
}

/* `probed` is NULL if the op takes only chunks of some lengths, as x * ones(1024) does. */
static struct flow per_chunk_flow(struct lowering *g, const struct stream_call *call, struct term y,
                                  const struct probed *probed)
{
    const struct family *family = call->signature->family;
    const struct flow *model = call->model;
    if (!model || y.is != TERM_ARRAY || addresses_chunk(g, call))
        return summary_flow(call);
    if (model->kind == FLOW_SPECTRUM || is_transform(family))
        return spectral_flow(call, y);
    if (!probed && fits_by_chance(call, y))
        return block_flow(call, needs_whole_signal(g));
    if (family == &launch_family || (!probed && is_elementwise(family) && !call->mixed_rates)) {
        const char *restarted = arena_format(
            g->arena,
            "%s takes an array that starts again in each chunk. To count the samples of y, use "
            "arange(len(y)), with no carried tail before it",
            node_label(g));
        return keeps_axes(call, y)
                   ? block_flow(call, call->flags & SIZED_TO_CHUNK ? restarted : NULL)
                   : summary_flow(call);
    }

    bool restarts = family == &creation_family && g->stream->roles[g->node].restarts;
    const char *obstacle = restarts ? counter_obstacle(g, call) : needs_whole_signal(g);
    if (is_op(call, "roll") && g->stream->roles[g->node].restarts_total)
        obstacle = NULL; /* carried samples replace those that wrap */
    if (probed && probed->is_long) {
        struct flow flow = block_flow(call, obstacle);
        if (!keeps_axes(call, y))
            flow.axis = longest_axis(shape_of(y.array));
        flow.count = extent_of(y.array, flow.axis);
        return flow;
    }
    if (passes_for_whole(g, call, y, probed))
        return (struct flow){FLOW_SUMMARY, call->flags, .obstacle = needs_whole_signal(g)};
    if (!(call->takes_length || call->mixed_rates) || !keeps_axes(call, y))
        return summary_flow(call);
    /* x[:len(x) // 4 * 4] is the chunk itself, unless that is the last. */
    bool is_whole = extent_of(y.array, model->axis) == model->count && !call->mixed_rates;
    return block_flow(call, is_whole && family == &index_family ? NULL : obstacle);
}

struct term lower_per_chunk(struct lowering *g, const struct stream_call *call,
                            const struct probe *probe)
{
    if (call->flags & PHANTOM || lacks_samples(g, call))
        return phantom(g, call, probe);
    struct term_tree results = call_lower(g, call);
    bool matches = probe->lowered && results.leaves.count == probe->results.leaves.count;
    for (int i = 0; i < results.leaves.count; i++) {
        struct term *y = results.leaves.items[i];
        struct flow flow = per_chunk_flow(g, call, *y, matches ? &probe->of_results[i] : NULL);
        if (call->signature->family == &creation_family && call->takes_length &&
            !(call->flags & (FROM_OFFSET | FROM_ITERATION | FROM_CARRY)) && y->is == TERM_ARRAY &&
            !value_is_known(y->array.value) && !g->stream->roles[g->node].restarts)
            flow.flags |= SIZED_TO_CHUNK;
        set_flow(g, y, flow);
    }
    return results.roots[0];
}

void label_side_result(struct lowering *g, const struct stream_call *call, struct term *y,
                       const struct probed *probed, bool computed, bool overlaps)
{
    y->flow = NULL;
    if (probed->reach.kind == REACH_NONE)
        return;
    struct flow flow = summary_flow(call);
    flow.flags |= computed ? 0 : PHANTOM;
    if (probed->is_long || overlaps)
        flow.obstacle = arena_format(g->arena, "only the signal that %s gives can come in chunks",
                                     node_label(g));
    set_flow(g, y, flow);
}

/* ---- Blocks ---- */

static void check_phase(struct lowering *g, const struct flow *block, int64_t period)
{
    if (g->stream->last || block->count % period == 0)
        return;
    refuse(g,
           "chunks of this length would give wrong results: its hop or decimation needs a "
           "multiple of %" PRId64 " samples",
           rate_resampled(g, block->rate, 1, period).samples);
}

/* A block that is shorter than its share of the stream has dropped samples. */
static const char *check_length(struct lowering *g, const struct flow *block, int64_t extent)
{
    int64_t missing = block->count - extent;
    if (missing <= 0 || g->stream->last || !g->stream->keeps_state ||
        g->stream->roles[g->node].is_patched)
        return NULL;
    if (block->flags & OWN_TAIL)
        refuse(g,
               "the carried tail is too short: each chunk loses %" PRId64 " of its %" PRId64
               " results. Carry a longer one, or none, since c32 keeps a stream's history itself",
               missing, block->count);
    return arena_format(g->arena, "%s would lose samples between chunks, which it gets one by one",
                        node_label(g));
}

/* Whether some operand repeats samples of the last chunk, or lacks some. */
static bool has_surplus(const struct stream_call *call)
{
    for (int i = 0; i < call->operands.count; i++) {
        const struct term *x = call->operands.items[i];
        if (x->flow->kind == FLOW_BLOCK && extent_of(x->array, x->flow->axis) != x->flow->count)
            return true;
    }
    return false;
}

struct term lower_on_block(struct lowering *g, const struct stream_call *call,
                           const struct probe *probe)
{
    if (call->flags & PHANTOM || lacks_samples(g, call))
        return phantom(g, call, probe);
    if (!call->obstacle)
        check_phase(g, call->model, probe->period);
    bool resumes = g->stream->last || !has_surplus(call);
    g->stream->probed = resumes ? probe : NULL;
    struct term_tree results = call_lower(g, call);
    g->stream->probed = NULL;

    for (int i = 0; i < results.leaves.count; i++) {
        struct term *y = results.leaves.items[i];
        const struct probed *probed = &probe->of_results[least(i, probe->results.leaves.count - 1)];
        const struct reach *reach = &probed->reach;
        if (reach->kind != REACH_LOCAL || y->is != TERM_ARRAY || rank_of(y->array) <= reach->axis) {
            label_side_result(g, call, y, probed, true, false);
            continue;
        }
        struct flow flow = block_flow(call, NULL);
        flow.axis = reach->axis;
        flow.rate = rate_resampled(g, flow.rate, reach->up, reach->down);
        flow.count = divide_up(flow.count, reach->down) * reach->up;
        bool makes_tail = call->model->kind != FLOW_BLOCK || call->takes_carry;
        flow.head = makes_tail && flow.flags & OWN_TAIL ? 0 : reach->head;
        flow.tail = makes_tail && flow.flags & OWN_TAIL ? 0 : reach->tail;
        if (call->model->head + call->model->tail == 0)
            flow.cut_by = node_label(g);
        if (!flow.obstacle)
            flow.obstacle = check_length(g, &flow, extent_of(y->array, flow.axis));
        if (!flow.obstacle && !resumes && probe->needs_state)
            flow.obstacle = arena_format(
                g->arena, "%s cannot keep its state, since a carried tail repeats its samples",
                node_label(g));
        set_flow(g, y, flow);
    }
    return results.roots[0];
}
