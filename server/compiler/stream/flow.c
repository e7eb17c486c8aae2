#include "server/compiler/stream/flow.h"

#include "server/compiler/program/arithmetic.h"

enum { MAX_NESTING = 2 * MAX_RANK };

static struct term *copy_terms(struct lowering *g, struct term_tree *tree, const struct term *terms,
                               int count, int depth)
{
    struct term *copies = arena_copy(g->arena, terms, count * sizeof *copies);
    if (depth > MAX_NESTING || tree->leaves.count > MAX_LISTED_ITEMS)
        arena_fail(g->arena, STATUS_LIMIT, "its lists are too long or too deeply nested");
    for (int i = 0; i < count; i++) {
        if (is_sequence(copies[i]) || copies[i].is == TERM_SLICE)
            copies[i].items = copy_terms(g, tree, copies[i].items, copies[i].count, depth + 1);
        else
            list_push(g->arena, &tree->leaves, &copies[i]);
    }
    return copies;
}

struct term_tree term_tree_copy(struct lowering *g, const struct term *terms, int count)
{
    struct term_tree tree = {0};
    tree.roots = copy_terms(g, &tree, terms, count, 0);
    return tree;
}

/* A spectrum or a block decides how the op is lowered, and a length least of all. */
static int precedence(const struct flow *flow)
{
    return flow ? (int[]){[FLOW_LENGTH] = 1,
                          [FLOW_SAMPLES] = 2,
                          [FLOW_BLOCK] = 3,
                          [FLOW_SPECTRUM] = 4}[flow->kind]
                : 0;
}

static void add_argument(struct lowering *g, struct stream_call *call, struct term *x)
{
    const struct flow *flow = x->flow;
    call->varies = true;
    call->flags |= flow->flags;
    call->obstacle = call->obstacle ?: flow->obstacle;
    /* In arithmetic a length is a number like any other. */
    if (flow->kind == FLOW_SUMMARY ||
        (flow->kind == FLOW_LENGTH && is_elementwise(call->signature->family))) {
        call->takes_carry |= (flow->flags & FROM_CARRY) != 0;
        call->takes_length |= (flow->flags & FROM_LENGTH) != 0;
        call->summary_obstacle = call->summary_obstacle ?: flow->obstacle;
        return;
    }
    list_push(g->arena, &call->operands, x);
    if (call->model)
        call->mixed_rates |= memcmp(&flow->rate, &call->model->rate, sizeof flow->rate) != 0;
    if (precedence(flow) > precedence(call->model))
        call->model = flow;
}

struct stream_call call_new(struct lowering *g, const struct signature *signature,
                            const struct term *arguments)
{
    struct term_tree tree = term_tree_copy(g, arguments, signature->count);
    struct stream_call call = {.signature = signature, .arguments = tree.roots};
    for (int i = 0; i < tree.leaves.count; i++)
        if (tree.leaves.items[i]->flow)
            add_argument(g, &call, tree.leaves.items[i]);
    return call;
}

struct term_tree call_lower(struct lowering *g, const struct stream_call *call)
{
    g->stream->recurrences = g->stream->states = 0;
    struct term result = g->stream->lower(g, call->signature, call->arguments);
    return term_tree_copy(g, &result, 1);
}

struct attempt {
    struct lowering *g;
    const struct stream_call *call;
    struct term_tree *results;
};

static void lower_attempt(void *context)
{
    struct attempt *attempt = context;
    *attempt->results = call_lower(attempt->g, attempt->call);
}

bool call_try(struct lowering *g, const struct stream_call *call, struct term_tree *results)
{
    const struct lowering before = *g;
    int warnings = g->result->warnings.count;
    struct error error;
    if (call->flags & PHANTOM)
        g->answers = NULL;
    bool lowered =
        arena_guard(g->arena, lower_attempt, &(struct attempt){g, call, results}, &error);
    if (g->result->cut || (!lowered && error.status == STATUS_NO_MEMORY))
        arena_fail(g->arena, error.status, "%s", error.text);
    if (!lowered) /* it may have failed inside a loop's function */
        return_to_caller(g, &before);
    g->op = before.op;
    g->answers = before.answers;
    g->checks.count = before.checks.count;
    g->result->warnings.count = warnings;
    return lowered;
}

const char *node_label(struct lowering *g)
{
    return arena_format(g->arena, "node %d (%s)", g->node, g->op_name);
}

const char *counter_obstacle(struct lowering *g, const struct stream_call *call)
{
    if (call->obstacle || !g->stream->roles[g->node].misleads)
        return call->obstacle;
    return arena_format(g->arena,
                        "%s cannot count on from chunk to chunk, since the program indexes the "
                        "chunk with it or with indices near it, or combines it with the chunk's "
                        "length",
                        node_label(g));
}

void set_flow(struct lowering *g, struct term *x, struct flow flow)
{
    if (x->is == TERM_ARRAY && flow.kind != FLOW_LENGTH && flow.axis >= rank_of(x->array))
        flow.kind = FLOW_SUMMARY; /* as when a chunk of one sample is squeezed */
    if (flow.kind != FLOW_SUMMARY && flow.kind != FLOW_LENGTH)
        flow.flags &= ~(FROM_LENGTH | SIZED_TO_CHUNK | CHUNK_INDICES);
    if (flow.kind != FLOW_SAMPLES && flow.kind != FLOW_LENGTH && g->stream->roles[g->node].needed)
        g->result->stream.depends_on_cuts = true;
    x->flow = arena_copy(g->arena, &flow, sizeof flow);
}

struct flow summary_flow(const struct stream_call *call)
{
    bool of_samples = call->model && call->model->kind != FLOW_LENGTH;
    return (struct flow){FLOW_SUMMARY,
                         .flags = call->flags &
                                  ~(of_samples ? FROM_LENGTH | SIZED_TO_CHUNK | CHUNK_INDICES : 0),
                         .obstacle = call->summary_obstacle};
}

struct rate rate_resampled(struct lowering *g, struct rate rate, int64_t up, int64_t down)
{
    int64_t samples = extent_product(g, rate.samples, down);
    int64_t elements = extent_product(g, rate.elements, up);
    int64_t common = common_divisor(samples, elements);
    return (struct rate){samples / common, elements / common};
}
