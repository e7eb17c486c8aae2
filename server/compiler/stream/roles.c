#include "server/compiler/stream/roles.h"

#include "server/compiler/graph/body.h"
#include "server/compiler/stream/flow.h"

/* A forward pass over the graph finds each node's *sources*, and a backward pass its *uses*. Its
 * role follows from both. */

/* Sources: what a node is made from. All but SAMPLES, SIGNAL and TAILED pass only through
 * arithmetic and views. */
enum {
    SAMPLES = 1 << 0,  /* the stream's, and not only its length */
    SIGNAL = 1 << 1,   /* those samples, with no reduction in between */
    VARYING = 1 << 2,  /* a carried value, or a counter of the steps */
    POSITION = 1 << 3, /* one of those that says where the chunk lies, as a gain does not */
    CARRIED = 1 << 4,
    LAST_SAMPLES = 1 << 5, /* a carried piece of the last chunk's signal */
    LENGTH = 1 << 6,
    PATCH = 1 << 7,   /* those samples together with this chunk's, as in x[:1] - last */
    TAILED = 1 << 8,  /* LAST_SAMPLES, by way of any ops */
    COUNTER = 1 << 9, /* an arange */
};

/* Uses: what later nodes do with it. */
enum {
    NEEDED = 1 << 0,
    FEEDS_CARRY = 1 << 1,
    FEEDS_FFT = 1 << 2,
    /* Something is added to it, before it meets other samples. */
    PLUS_VARYING = 1 << 3,
    PLUS_CARRIED = 1 << 4,
    MEETS_POSITION = 1 << 5,
    MEETS_LAST_SAMPLES = 1 << 6,
    MEETS_LENGTH = 1 << 7,
    INDEXES = 1 << 8, /* something that belongs to this chunk */
    COUNTS = 1 << 9,  /* its values have some other use */
    /* It is joined to a carried value that is no tail of it, and so fills in what it lacks. */
    PATCHED = 1 << 10,
    OVERHANGS = 1 << 11, /* it feeds a carry by way of such a join */
    /* It indexes a chunk that has no carried tail... */
    INDEXES_BARE = 1 << 12,
    SHIFTED = 1 << 13,   /* ...after some arithmetic */
    NONLINEAR = 1 << 14, /* ...other than the sums and products that lay out frames */
    USED = NEEDED | COUNTS,
};

static bool is_named(const struct node *node, const char *name)
{
    return strcmp(node->signature->op.name, name) == 0;
}

static bool reads_shape(const struct node *node)
{
    return is_named(node, "len") || is_named(node, "shape") || is_named(node, "size");
}

static bool reduces(const struct node *node)
{
    const struct family *family = node->signature->family;
    return family == &reduction_family || family == &quantile_family || family == &norm_family ||
           family == &product_family || family == &matmul_family;
}

static bool compares(const struct node *node)
{
    return is_named(node, "equal") || is_named(node, "not_equal") || is_named(node, "less") ||
           is_named(node, "less_equal") || is_named(node, "greater") ||
           is_named(node, "greater_equal");
}

static bool is_sequence_node(const struct node *node)
{
    return is_named(node, "tuple") || is_named(node, "list");
}

/* Whether the node's elements are those of that argument, or are each computed from one. */
static bool passes_on(const struct node *node, int argument)
{
    const struct family *family = node->signature->family;
    return is_elementwise(family) ||
           (argument == 0 && (family == &index_family || family == &shape_family));
}

static unsigned of_argument(const unsigned *flags, const struct node *node, int i)
{
    return node->arguments[i].literal ? 0 : flags[node->arguments[i].reference.node];
}

static unsigned input_sources(struct lowering *g, const struct node *node, const unsigned *sources)
{
    const struct binding *binding = &g->bindings[node->arguments[0].literal->number.i];
    if (binding->loop_variance == LOOP_STREAMED)
        return SAMPLES | SIGNAL;
    if (binding->loop_variance == LOOP_COUNTER)
        return VARYING | POSITION;
    if (binding->loop_variance != LOOP_CARRIED)
        return 0;
    unsigned next = sources[g->graph->body->outputs[binding->carried_from].node];
    bool is_statistic = (next & (SAMPLES | SIGNAL)) == SAMPLES;
    return VARYING | CARRIED | (is_statistic ? 0 : POSITION) |
           (next & SIGNAL ? LAST_SAMPLES | TAILED : 0);
}

static void find_sources(struct lowering *g, unsigned *sources)
{
    const struct graph_body *body = g->graph->body;
    for (int n = 0; n < body->node_count; n++) {
        const struct node *node = &body->nodes[n];
        unsigned all = is_named(node, "input") ? input_sources(g, node, sources) : 0;
        for (int i = 0; i < node->count; i++)
            all |= of_argument(sources, node, i) &
                   (passes_on(node, i) || is_sequence_node(node) ? ~0U : SAMPLES | SIGNAL | TAILED);
        if (is_named(node, "arange"))
            all |= COUNTER;
        if (is_elementwise(node->signature->family) && all & LAST_SAMPLES && all & SIGNAL)
            all |= PATCH;
        if (reads_shape(node))
            all = all & SAMPLES ? LENGTH : 0;
        sources[n] = reduces(node) ? all & ~SIGNAL : all;
    }
}

static bool takes_found(const struct graph_body *body, const struct node *node,
                        const unsigned *sources)
{
    return is_named(node, "getitem") && !node->arguments[1].literal &&
           is_named(&body->nodes[node->arguments[1].reference.node], "flatnonzero") &&
           (of_argument(sources, node, 0) & (SIGNAL | TAILED)) == SIGNAL;
}

/* The uses of a piece of flatnonzero's result, as they bear on the whole. Its first index or first
 * few describe one chunk, but [1:] and [::2] would start again in each. */
static unsigned uses_of_piece(const struct graph_body *body, const struct node *node, unsigned uses)
{
    if (!is_named(node, "getitem") || !(uses & INDEXES_BARE) || node->arguments[0].literal ||
        !is_named(&body->nodes[node->arguments[0].reference.node], "flatnonzero"))
        return uses;
    if (node->arguments[1].literal)
        return is_none(*node->arguments[1].literal) ? uses : uses & ~(SHIFTED | NONLINEAR);
    const struct node *index = &body->nodes[node->arguments[1].reference.node];
    if (!is_named(index, "slice"))
        return uses;
    const struct term *stop = index->arguments[1].literal;
    return stop && (is_none(*stop) || stop->number.i < 0) ? uses | SHIFTED : uses;
}

/* What a join adds to the uses of its arguments. */
static unsigned patches(const struct node *join, unsigned uses, const unsigned *sources)
{
    unsigned all = 0;
    for (int i = 0; i < join->count; i++)
        all |= of_argument(sources, join, i);
    if (uses & FEEDS_CARRY)
        return all & PATCH ? PATCHED | OVERHANGS : 0;
    return all & LAST_SAMPLES ? PATCHED : 0;
}

/* What becomes of one argument of a node, given what becomes of the node. */
static unsigned argument_uses(const struct node *node, int argument, unsigned uses,
                              const unsigned *sources)
{
    const struct family *family = node->signature->family;
    if (is_sequence_node(node))
        return uses;
    if (reads_shape(node))
        return NEEDED;
    if (is_transform(family))
        return USED | FEEDS_FFT;
    if (family == &join_family || family == &pad_family)
        return USED | (uses & FEEDS_FFT) | patches(node, uses, sources);
    if (family == &assignment_family)
        return USED | (uses & FEEDS_CARRY);
    if (family == &index_family && argument > 0) {
        unsigned indexed = of_argument(sources, node, 0);
        if (!(indexed & (SAMPLES | CARRIED)))
            return USED;
        return NEEDED | INDEXES | ((indexed & (SIGNAL | TAILED)) == SIGNAL ? INDEXES_BARE : 0);
    }
    if (!passes_on(node, argument))
        return USED;
    if (!is_elementwise(family))
        return uses & ~FEEDS_FFT;

    unsigned others = 0;
    for (int i = 0; i < node->count; i++)
        others |= i == argument ? 0 : of_argument(sources, node, i);
    if (compares(node)) /* a mask says nothing of where its counter started */
        uses = (uses & ~(INDEXES | INDEXES_BARE | SHIFTED | NONLINEAR)) | COUNTS;
    if (uses & INDEXES_BARE)
        uses |= SHIFTED | (is_named(node, "add") || is_named(node, "multiply") ? 0 : NONLINEAR);
    if (others & SIGNAL)
        uses &= ~(PLUS_VARYING | PLUS_CARRIED);
    if (is_named(node, "add") || is_named(node, "subtract"))
        uses |= (others & VARYING ? PLUS_VARYING : 0) | (others & CARRIED ? PLUS_CARRIED : 0);
    return uses | (others & POSITION ? MEETS_POSITION : 0) | (others & LENGTH ? MEETS_LENGTH : 0) |
           (others & LAST_SAMPLES ? MEETS_LAST_SAMPLES : 0);
}

const struct node_role *find_roles(struct lowering *g)
{
    const struct graph_body *body = g->graph->body;
    unsigned *sources = arena_new(g->arena, unsigned, body->node_count);
    unsigned *uses = arena_new(g->arena, unsigned, body->node_count);
    struct node_role *roles = arena_new(g->arena, struct node_role, body->node_count);
    find_sources(g, sources);
    find_sources(g, sources); /* now that those of the carried values' next values are known */

    for (int i = 0; i < g->graph->outputs.count; i++)
        uses[body->outputs[i].node] = USED;
    for (int i = 0; i < g->graph->inputs.count; i++) {
        if (g->bindings[i].loop_variance != LOOP_CARRIED)
            continue;
        int next = body->outputs[g->bindings[i].carried_from].node;
        uses[next] |= FEEDS_CARRY;
        roles[next].is_carried = true;
    }
    for (int n = body->node_count - 1; n >= 0; n--) {
        const struct node *node = &body->nodes[n];
        if (uses[n] & FEEDS_CARRY) /* the carried value is its tail after all */
            uses[n] &= ~PATCHED;
        uses[n] = uses_of_piece(body, node, uses[n]);
        roles[n].takes_found = takes_found(body, node, sources);
        for (int i = 0; uses[n] && i < node->count; i++)
            if (!node->arguments[i].literal)
                uses[node->arguments[i].reference.node] |=
                    i == 1 && roles[n].takes_found ? NEEDED
                                                   : argument_uses(node, i, uses[n], sources);
        roles[n].needed = uses[n] & NEEDED;
        roles[n].feeds_carry = uses[n] & (FEEDS_CARRY | OVERHANGS);
        roles[n].is_patched = uses[n] & PATCHED;
        roles[n].feeds_fft = uses[n] & FEEDS_FFT;
        bool is_placed = uses[n] & (PLUS_VARYING | MEETS_POSITION);
        roles[n].is_index = uses[n] & INDEXES;
        roles[n].restarts = is_placed || uses[n] & (INDEXES | MEETS_LENGTH);
        /* A selection's indices may lie anywhere, so any shift may take them out of the chunk. */
        unsigned strays = is_named(node, "arange") ? NONLINEAR : SHIFTED;
        roles[n].misleads = !is_placed && (uses[n] & (MEETS_LENGTH | strays) ||
                                           (uses[n] & INDEXES && uses[n] & COUNTS));
        for (int i = 1; i < node->count; i++)
            roles[n].has_counter |= (of_argument(sources, node, i) & COUNTER) != 0;
        roles[n].restarts_total = uses[n] & (PLUS_CARRIED | MEETS_LAST_SAMPLES);
    }
    return roles;
}
