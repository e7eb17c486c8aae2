#include "server/compiler/stream/probe.h"

#include <stdlib.h>

#include "server/compiler/program/arithmetic.h"
#include "server/compiler/stream/trend.h"

/* A probe's operands are far longer than any filter, and leave room for frames of them. */
#define PROBE_ELEMENTS (INT64_C(1) << 36)
#define LEAST_PROBE_LENGTH (INT64_C(1) << 26)

struct value *probe_placeholder(struct lowering *g, enum scalar type, const struct shape *shape,
                                struct reach reach)
{
    /* It bypasses the builder, so that nothing that is made from it is merged with an earlier
     * probe's values. */
    struct value draft = {.id = g->values.count,
                          .primitive = PRIM_INPUT,
                          .type = type,
                          .dtype = scalar_dtype(type),
                          .shape = *shape,
                          .input.index = g->stream->chunk_input};
    struct value *value = arena_copy(g->arena, &draft, sizeof draft);
    list_push(g->arena, &g->values, value);
    *reach_of(g, &g->stream->probing->table, value) = reach;
    return value;
}

/* The most elements that an operand has at one time. */
static int64_t widest_row(const struct stream_call *call)
{
    int64_t widest = 1;
    for (int i = 0; i < call->operands.count; i++) {
        const struct term *x = call->operands.items[i];
        if (x->flow->kind != FLOW_LENGTH)
            widest = most(widest, count_along(x->array, all_axes(x->array) ^ 1U << x->flow->axis));
    }
    return widest;
}

/* A reshape refuses a length that its rows do not divide, so it cannot be asked for its period. */
static int64_t guess_period(struct lowering *g, const struct stream_call *call)
{
    struct term_tree tree = term_tree_copy(g, call->arguments, call->signature->count);
    int64_t product = 1;
    for (int i = 0; is_op(call, "reshape") && i < tree.leaves.count; i++) {
        const struct term *x = tree.leaves.items[i];
        if (!x->flow && number_type(*x) == SCALAR_INT && as_int(g, *x) > 0)
            product = extent_product(g, product, as_int(g, *x));
    }
    return product;
}

/* How many elements an operand has beyond its share of the stream, as a carried tail gives it. */
static int64_t surplus(const struct term *x)
{
    return x->flow->kind == FLOW_BLOCK ? extent_of(x->array, x->flow->axis) - x->flow->count : 0;
}

static void lengthen(struct lowering *g, struct term *x, int64_t length)
{
    const struct flow *flow = x->flow;
    if (flow->kind == FLOW_LENGTH) {
        x->number.i += length - flow->count;
        return;
    }
    struct shape shape = *shape_of(x->array);
    shape.extent[flow->axis] = length;
    struct reach reach = reach_of_samples(flow->axis);
    reach.head = flow->head;
    reach.tail = flow->tail;
    x->array.value = probe_placeholder(g, x->array.value->type, &shape, reach);
    x->stored = NULL;
}

/* Noise is as good as constant along time, unless a fixed seed makes every chunk draw the same. */
static bool draws_noise(const struct stream_call *call)
{
    for (int i = 0; call->signature->family == &random_family && i < call->signature->count; i++)
        if (strcmp(call->signature->parameters[i].name, "seed") == 0)
            return is_none(call->arguments[i]) || call->arguments[i].flow;
    return false;
}

static struct probed examine(struct lowering *g, const struct stream_call *call,
                             struct probe *probe, struct term x)
{
    if (x.is != TERM_ARRAY)
        return (struct probed){0};
    struct reach reach = *reach_of(g, &probe->table, x.array.value);
    int axis = reach.kind == REACH_LOCAL ? reach.axis : longest_axis(shape_of(x.array));
    int64_t extent = rank_of(x.array) ? extent_of(x.array, axis) : 0;
    bool is_long = extent > most(probe->length >> 10, widest_row(call));
    if (reach.kind == REACH_NONE && is_long) { /* as zeros(len(x)) is */
        struct trend trend = trend_along(x.array.value, axis);
        reach = reach_of_samples(axis);
        reach.head = trend.head;
        reach.tail = trend.tail;
        if (!(trend_is_flat(trend) || draws_noise(call)) ||
            llabs(extent - probe->length) + trend.head + trend.tail > probe->length / 4)
            reach.kind = REACH_GLOBAL;
    }
    if (reach.kind == REACH_LOCAL && reach.outer > 1)
        reach.kind = REACH_GLOBAL;
    return (struct probed){reach, extent, size_of(x.array),
                           .is_long = is_long || reach.kind == REACH_LOCAL};
}

/* For a length of whole periods, and `extra` elements more. */
static struct probe probe_at(struct lowering *g, const struct stream_call *given, int64_t period,
                             int64_t extra)
{
    int64_t length = most(PROBE_ELEMENTS / widest_row(given), LEAST_PROBE_LENGTH);
    struct probe probe = {.length = divide_up(length, period) * period + extra,
                          .period = 1,
                          .table = {.first_id = g->values.count}};
    struct stream_call call = call_new(g, given->signature, given->arguments);
    g->stream->probing = &probe;
    int64_t model_surplus = 0;
    for (int i = 0; i < call.operands.count; i++)
        if (call.operands.items[i]->flow == call.model)
            model_surplus = surplus(call.operands.items[i]);
    for (int i = 0; i < call.operands.count; i++) {
        struct term *x = call.operands.items[i];
        lengthen(g, x, probe.length + surplus(x) - model_surplus);
    }
    probe.lowered = call_try(g, &call, &probe.results);
    g->stream->probing = NULL;
    /* Its carry goes on from chunk to chunk, even if it has no ys. */
    probe.has_local = probe.lowered && probe.needs_state && is_op(given, "scan");

    probe.of_results = arena_new(g->arena, struct probed, probe.results.leaves.count);
    for (int i = 0; i < probe.results.leaves.count; i++) {
        probe.of_results[i] = examine(g, given, &probe, *probe.results.leaves.items[i]);
        struct reach reach = probe.of_results[i].reach;
        if (reach.kind != REACH_LOCAL)
            continue;
        probe.has_local = true;
        probe.has_ends |= reach.head + reach.tail > 0;
        probe.period =
            extent_product(g, probe.period, reach.down / common_divisor(reach.down, probe.period));
        probe.span = most(probe.span, reach.span);
    }
    return probe;
}

int64_t probed_extent(const struct probe *probe, const struct probed *value, int64_t length)
{
    return value->extent - (probe->length - length) / value->reach.down * value->reach.up;
}

/* The last window must have given all that lies in the next one's head. An op that treats its ends
 * specially also needs room for them, and may refuse a window that is shorter than its span. */
static int64_t find_overlap(const struct probe *probe, const struct probed *value)
{
    const struct reach *reach = &value->reach;
    int64_t ends = reach->head + reach->tail;
    int64_t overlap = divide_up(most(ends - probed_extent(probe, value, 0), 0), reach->up);
    overlap *= reach->down;
    if (probe->has_ends)
        overlap = most(overlap, most(reach->span, divide_up(ends * reach->down, reach->up)) + 1);
    return divide_up(overlap, probe->period) * probe->period;
}

/* A recurrence can go on from its state only if it sees each element once, and none of them
 * wrong. */
static bool recurrences_can_resume(const struct probe *probe)
{
    for (int i = 0; i < probe->recurrences.count; i++) {
        const struct probed *x = &probe->recurrences.items[i];
        if (x->reach.kind == REACH_LOCAL && !x->only_counts &&
            (x->reach.head + x->reach.tail > 0 || probed_extent(probe, x, probe->overlap) != 0))
            return false;
    }
    return true;
}

struct probe probe_call(struct lowering *g, const struct stream_call *call)
{
    struct probe probe = probe_at(g, call, guess_period(g, call), 0);
    if (probe.length % probe.period)
        probe = probe_at(g, call, probe.period, 0);
    /* An op that pads its last frame, as stft does, shows no end after whole periods. */
    if (!probe.has_ends && probe.period > 1 && probe.span > 0)
        probe.has_ends = probe_at(g, call, probe.period, 1).has_ends;
    for (int i = 0; i < probe.results.leaves.count; i++)
        if (probe.of_results[i].reach.kind == REACH_LOCAL)
            probe.overlap = most(probe.overlap, find_overlap(&probe, &probe.of_results[i]));
    probe.has_local &= probe.length % probe.period == 0 && recurrences_can_resume(&probe);
    return probe;
}
