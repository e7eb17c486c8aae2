#include "server/compiler/stream/window.h"

#include <inttypes.h>

#include "server/compiler/program/arithmetic.h"
#include "server/compiler/stream/per_chunk.h"
#include "server/compiler/stream/state.h"

/* An operand's elements from the start of the window on. */
struct backlog {
    struct value *history; /* NULL if it has none, or is a length */
    int64_t held, total;   /* in the history, and with the new ones */
};

struct stream_window {
    bool resumes; /* an earlier window has given the results of this one's overlap */
    bool runs;    /* it gives something new */
    int64_t length;
};

/* `count` elements of an operand's backlog, from `start` on. */
static struct array backlog_part(struct lowering *g, const struct term *x,
                                 const struct backlog *backlog, int64_t start, int64_t count)
{
    int axis = x->flow->axis;
    int64_t old = most(least(backlog->held - start, count), 0);
    struct array part = in_own_precision(g, x->array);
    part = slice(g, part, axis, most(start - backlog->held, 0), count - old);
    if (old == 0)
        return part;
    enum scalar type = part.value->type;
    struct shape shape = *shape_of(part);
    shape.extent[axis] = backlog->held;
    if (backlog->history && !shape_equal(&backlog->history->shape, &shape))
        refuse(g, "its history has shape %s, which does not go with this chunk's %s",
               shape_text(&backlog->history->shape).text, SHAPE_TEXT(x->array));
    struct value *history = backlog->history ? build_convert(g, backlog->history, type)
                                             : build_constant(g, type, (union number){0}, &shape);
    struct array both[] = {slice(g, weak(history), axis, start, old), weak(part.value)};
    part.value = build_convert(g, concatenate(g, both, 2, axis).value, type);
    return part;
}

/* Makes the operand its first `count` elements. */
static void cut_operand(struct lowering *g, struct term *x, const struct backlog *backlog,
                        int64_t count)
{
    struct flow flow = *x->flow;
    if (backlog->held == 0 && count == flow.count)
        return;
    if (flow.kind == FLOW_LENGTH) {
        x->number.i += count - flow.count;
    } else {
        x->array = backlog_part(g, x, backlog, 0, count);
        x->stored = NULL;
    }
    flow.count = count;
    set_flow(g, x, flow);
}

static void note_period(struct lowering *g, struct rate rate, int64_t period)
{
    int64_t samples = rate_resampled(g, rate, 1, period).samples;
    int64_t *all = &g->result->stream.period;
    if (samples && __builtin_mul_overflow(*all, samples / common_divisor(samples, *all), all))
        *all = INT64_MAX;
}

/* Cuts the operands to this step's window, and keeps the rest of them for the next step. */
static struct stream_window take_window(struct lowering *g, struct stream_call *call,
                                        const struct probe *probe)
{
    /* An op that goes element by element needs no record of having started. */
    bool is_plain = probe->overlap == 0 && probe->period == 1 && probe->span == 0;
    struct stream_window window = {.resumes = is_plain && !g->stream->first};
    struct backlog *backlogs = arena_new(g->arena, struct backlog, call->operands.count);
    int64_t shortest = INT64_MAX, longest = 0;
    for (int i = 0; i < call->operands.count; i++) {
        struct state_piece piece = state_take(g, i);
        int64_t held = piece.slot ? piece.slot->held : 0;
        backlogs[i] =
            (struct backlog){piece.value, held, held + call->operands.items[i]->flow->count};
        shortest = least(shortest, backlogs[i].total);
        longest = most(longest, backlogs[i].total);
        window.resumes |= piece.slot && piece.slot->started;
        if (piece.slot && piece.slot->overlap != probe->overlap)
            refuse(g, "how far it reaches along the stream must not change between chunks");
    }

    if (g->stream->last) {
        if (shortest != longest && is_elementwise(call->signature->family))
            refuse(g, "one operand ends %" PRId64 " elements before another", longest - shortest);
        window.runs = !window.resumes || probe->has_ends || longest > probe->span;
    } else {
        window.length = shortest - shortest % probe->period;
        window.runs = window.length > probe->overlap;
    }

    int64_t dropped = window.runs ? window.length - probe->overlap : 0;
    for (int i = 0; i < call->operands.count; i++) {
        struct term *x = call->operands.items[i];
        struct stream_slot slot = {.index = i,
                                   .started = window.resumes || window.runs,
                                   .held = backlogs[i].total - dropped,
                                   .overlap = probe->overlap};
        if (!g->stream->last && g->stream->roles[g->node].needed && (slot.held || !is_plain)) {
            bool has_data = x->flow->kind != FLOW_LENGTH;
            state_put(g, slot,
                      has_data ? backlog_part(g, x, &backlogs[i], dropped, slot.held).value : NULL);
            g->result->stream.holds_samples |=
                probe->has_ends || !slot.started || slot.held > slot.overlap;
            note_period(g, x->flow->rate, probe->period);
        }
        int64_t count = g->stream->last ? backlogs[i].total : window.length;
        cut_operand(g, x, &backlogs[i], window.runs ? count : 0);
    }
    return window;
}

void align_operands(struct lowering *g, struct stream_call *call)
{
    bool runs = take_window(g, call, &(struct probe){.period = 1}).runs;
    call->model = call->operands.items[0]->flow;
    for (int i = 1; i < call->operands.count && call->model->kind == FLOW_LENGTH; i++)
        call->model = call->operands.items[i]->flow;
    call->flags |= runs ? FROM_SAMPLES : 0;
}

/* Cuts a local result to the elements that are new and final. */
static void keep_new(struct lowering *g, struct term *y, const struct probe *probe,
                     const struct probed *probed, struct stream_window window)
{
    const struct reach *reach = &probed->reach;
    int64_t extent = y->is == TERM_ARRAY && reach->axis < rank_of(y->array)
                         ? extent_of(y->array, reach->axis)
                         : -1;
    if (extent < 0 || (!g->stream->last && extent != probed_extent(probe, probed, window.length)))
        refuse(g, "it cannot run on chunks: its result does not keep pace with the stream");
    int64_t end = g->stream->last ? extent : extent - reach->tail;
    int64_t begin = window.resumes ? probed_extent(probe, probed, probe->overlap) - reach->tail : 0;
    if (begin > 0 || end < extent)
        *y = array_term(slice(g, y->array, reach->axis, least(begin, end), most(end - begin, 0)));
}

static struct term_tree lower_window(struct lowering *g, const struct stream_call *call,
                                     const struct probe *probe)
{
    if (call->flags & PHANTOM)
        refuse(g, "it needs a result of each chunk, but one chunk has no samples to give it");
    g->stream->probed = probe;
    struct term_tree results = call_lower(g, call);
    g->stream->probed = NULL;
    if (results.leaves.count != probe->results.leaves.count)
        refuse(g, "it cannot run on chunks: the number of its results depends on their length");
    return results;
}

struct term lower_in_window(struct lowering *g, struct stream_call *call, const struct probe *probe)
{
    const struct flow operand = *call->model;
    struct stream_window window = take_window(g, call, probe);
    struct term_tree results = window.runs ? lower_window(g, call, probe) : probe->results;
    for (int i = 0; i < results.leaves.count; i++) {
        struct term *y = results.leaves.items[i];
        const struct probed *probed = &probe->of_results[i];
        const struct reach *reach = &probed->reach;
        if (reach->kind != REACH_LOCAL) {
            label_side_result(g, call, y, probed, window.runs, probe->overlap > 0);
            continue;
        }
        /* A window's timing is that of its own samples, unless it is the whole stream. */
        bool is_whole = g->stream->first && g->stream->last;
        const struct timing *timing = (is_whole ? y : probe->results.leaves.items[i])->array.timing;
        if (window.runs)
            keep_new(g, y, probe, probed, window);
        else
            *y = array_term(slice(g, y->array, reach->axis, 0, 0));
        y->array.timing = timing;

        struct flow flow = {FLOW_SAMPLES,
                            call->flags & ~(PHANTOM | FROM_SAMPLES),
                            reach->axis,
                            rate_resampled(g, operand.rate, reach->up, reach->down),
                            extent_of(y->array, reach->axis),
                            .obstacle =
                                is_op(call, "arange") ? counter_obstacle(g, call) : call->obstacle};
        flow.flags |= (flow.count ? FROM_SAMPLES : 0) | (probe->overlap ? HAS_HISTORY : 0);
        if (!g->stream->last &&
            (__int128)flow.count * reach->down != (__int128)operand.count * reach->up)
            flow.flags |= LAGS;
        set_flow(g, y, flow);
    }
    return results.roots[0];
}
