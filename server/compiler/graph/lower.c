/* Lowers the nodes in order, and then stores the outputs. */
#include <inttypes.h>

#include "server/compiler/arrays/range.h"
#include "server/compiler/graph/body.h"
#include "server/compiler/graph/function.h"
#include "server/compiler/graph/integers.h"
#include "server/compiler/graph/variables.h"
#include "server/compiler/passes/extract.h"
#include "server/compiler/passes/repeat.h"
#include "server/compiler/stream/stream.h"
#include "server/compiler/timing/timing_rules.h"

struct walk {
    struct lowering g;  /* first, so that a call can find the walk from it */
    struct term *terms; /* what each node gave */
    const char *output; /* the one being stored, for errors */
    bool *untimed;      /* by node: where it lies in time depends on data */
    int lowered;        /* nodes so far, in all calls */
    op_lowering *lower;
};

static struct term follow(struct walk *walk, struct reference reference)
{
    struct term whole = walk->terms[reference.node];
    if (reference.index == 0 || (whole.flow && is_none(whole)))
        return whole;
    whole = mark_if_variable(&walk->g, (struct reference){reference.node, 0}, whole);
    bool unpacks = is_sequence(whole) || (whole.is == TERM_ARRAY && rank_of(whole.array) > 0);
    if (!unpacks || reference.index > item_count(whole))
        refuse(&walk->g, "cannot unpack %u results from node %d, which has %" PRId64,
               reference.index, reference.node, unpacks ? item_count(whole) : 1);
    struct term item = item_at(&walk->g, whole, reference.index - 1);
    return whole.flow && walk->g.stream ? stream_item(&walk->g, whole, item) : item;
}

static struct term resolve(struct walk *walk, const struct argument *argument)
{
    if (argument->literal)
        return *argument->literal;
    return mark_if_variable(&walk->g, argument->reference, follow(walk, argument->reference));
}

/* Whether the op sums across elements, and so works in the precision of its operands' dtypes even
 * where generated values have made them wider. */
static bool narrows_operands(const struct signature *signature)
{
    const struct family *family = signature->family;
    return family == &reduction_family || family == &norm_family || family == &cumulative_family ||
           family == &quantile_family || family == &product_family || family == &matmul_family ||
           strcmp(family->name, fft_family.name) == 0 ||
           strcmp(family->name, signal_family.name) == 0;
}

/* What an op returns is an array, and so no longer weak. The exception is arithmetic on scalars in
 * program text, such as sqrt(2). */
static struct term with_dtypes(struct lowering *g, struct term result, bool from_scalars)
{
    if (result.is == TERM_ARRAY && (rank_of(result.array) > 0 || !from_scalars))
        result.array = generated(result.array);
    if (result.is != TERM_TUPLE)
        return result;
    struct term *items = arena_copy(g->arena, result.items, result.count * sizeof *items);
    for (int i = 0; i < result.count; i++)
        if (items[i].is == TERM_ARRAY)
            items[i] = with_dtypes(g, items[i], from_scalars);
    result.items = items;
    return result;
}

static struct term lower_op(struct lowering *g, const struct signature *signature,
                            struct term *arguments)
{
    bool from_scalars = !g->graph->numpy_rules && signature->family != &creation_family;
    bool from_sequence = signature->count > 0 && is_sequence(arguments[0]);
    for (int i = 0; i < signature->count; i++) {
        if (arguments[i].is != TERM_ARRAY)
            continue;
        from_scalars &= is_weak(arguments[i].array);
        if (narrows_operands(signature))
            arguments[i].array = in_own_precision(g, arguments[i].array);
    }
    struct term result = lower_with_integers(g, signature, arguments);
    if (signature->family == &syntax_family)
        return result;
    return with_dtypes(g, result, from_scalars || (from_sequence && is_sequence(result)));
}

static bool has_timed_input(const struct lowering *g)
{
    for (int i = 0; i < g->graph->inputs.count; i++)
        if (g->bindings[i].timing)
            return true;
    return false;
}

static struct term lower_timed_op(struct lowering *g, const struct signature *signature,
                                  struct term *arguments)
{
    struct term result = lower_op(g, signature, arguments);
    timing_rule *rule = g->op->timing ? g->op->timing : signature->family->timing;
    return timing_apply(g, rule, arguments, signature->count, result);
}

static struct term lower_node(struct walk *walk, const struct node *node)
{
    struct lowering *g = &walk->g;
    const struct signature *signature = node->signature;
    g->op = &signature->op;
    g->op_name = g->op->name;

    struct term arguments[MAX_PARAMETERS];
    for (int i = 0; i < signature->count; i++)
        arguments[i] = resolve(walk, &node->arguments[i]);
    if (signature->starred < signature->count) {
        int count = node->count - signature->count;
        struct term *items = arena_new(g->arena, struct term, count);
        for (int i = 0; i < count; i++)
            items[i] = resolve(walk, &node->arguments[signature->count + i]);
        arguments[signature->starred] =
            (struct term){.is = TERM_TUPLE, .items = items, .count = count};
    }
    for (int i = 0; i < signature->count; i++)
        arguments[i].name = signature->parameters[i].name;
    g->node_first_value = g->values.count;
    g->node_asked = false;
    struct term result = (g->stream ? stream_lower : walk->lower)(g, signature, arguments);
    walk->untimed[g->node] = g->node_asked;
    for (int i = 0; i < node->count; i++)
        if (!node->arguments[i].literal)
            walk->untimed[g->node] |= walk->untimed[node->arguments[i].reference.node];
    return result;
}

/* In a stream a function depends on whatever its body captures. */
static struct term function_term(struct walk *walk, const struct node *end)
{
    struct lowering *g = &walk->g;
    const struct node *nodes = g->graph->body->nodes;
    struct term function = {.is = TERM_FUNCTION, .function = g->node};
    int start = end->arguments[0].reference.node;
    for (const struct node *node = &nodes[start]; g->stream && node <= end; node++) {
        for (int i = 0; i < node->count; i++) {
            const struct argument *used = &node->arguments[i];
            if (!used->literal && nodes[used->reference.node].scope == TOP_LEVEL)
                stream_capture(g, &function, follow(walk, used->reference));
        }
    }
    return function;
}

/* Lowers the nodes of one scope, among those in [first, end). */
static void lower_scope(struct walk *walk, int scope, int first, int end)
{
    struct lowering *g = &walk->g;
    for (g->node = first; g->node < end; g->node++) {
        const struct node *node = &g->graph->body->nodes[g->node];
        if (++walk->lowered > MAX_LOWERED_NODES)
            arena_fail(g->arena, STATUS_LIMIT,
                       "a graph may have at most %d nodes, counting a function's at each use",
                       MAX_LOWERED_NODES);
        if (node->scope != scope)
            continue;
        struct term *term = &walk->terms[g->node];
        *term = node_is(node, "function") ? function_term(walk, node) : lower_node(walk, node);
    }
}

/* ---- Functions ---- */

/* A number that differs for each step of the loop at this node, and of the loops around it. */
static struct value *key_of_step(struct lowering *g, struct value *step)
{
    struct array odd = weak_int(g, (int64_t)UINT64_C(0xD1342543DE82EF95));
    struct array key = weak_int(g, g->node + 1);
    if (g->step_key)
        key = add(g, key, weak(g->step_key));
    key = add(g, multiply(g, key, odd), step ? weak(step) : weak_int(g, -1));
    return multiply(g, key, odd).value;
}

struct term call_in_loop(struct lowering *g, struct term function, const struct term *arguments,
                         int count, struct value *step)
{
    struct walk *walk = (struct walk *)g;
    if (function.is != TERM_FUNCTION)
        refuse_type(g, function, "a function");
    const struct node *nodes = g->graph->body->nodes, *end = &nodes[function.function];
    int start = end->arguments[0].reference.node;
    int64_t wanted = nodes[start].arguments[0].literal->number.i;
    if (wanted != count)
        refuse_as(g, ERROR_TYPE, "%s must have %d parameter%s, not %" PRId64, function.name, count,
                  count == 1 ? "" : "s", wanted);
    if (g->call_depth >= MAX_FUNCTION_DEPTH)
        arena_fail(g->arena, STATUS_LIMIT, "loops may be nested %d deep", MAX_FUNCTION_DEPTH);

    struct lowering caller = *g;
    g->call_depth++;
    g->stream = NULL; /* a step sees rows, which have no time axis */
    g->step_key = key_of_step(g, step);
    walk->terms[start] = tuple_term(g, arguments, count);
    lower_scope(walk, start, start + 1, function.function);
    struct term result = resolve(walk, &end->arguments[1]);
    return_to_caller(g, &caller);
    return result;
}

/* ---- Outputs ---- */

struct description describe_term(struct lowering *g, struct term x)
{
    if (x.is != TERM_ARRAY && x.is != TERM_NUMBER)
        return (struct description){0};
    struct array array = as_array(g, x);
    struct array_type type = stored_type(g, x);
    bool widens_nothing = !(array.origin & ORIGIN_DOUBLE);
    bool weak = widens_nothing && !scalar_is_single(dtype_scalar(type.dtype)) &&
                type.dtype == dtypes[type.dtype].computed && !g->graph->numpy_rules;
    /* Bound as weak, a 0-d array is a scalar, unless it has an origin. */
    bool was_array = weak && !is_weak(array) && rank_of(array) == 0;
    return (struct description){type, weak,
                                .origin = was_array ? ORIGIN_DATA : stored_origin(array, &type)};
}

/* The type in which a carried value goes on to the next step. */
static struct description carried_type(struct lowering *g, const struct binding *start,
                                       struct description result)
{
    const struct array_type *type = &start->type;
    if (start->kind != BINDING_ARRAY || (start->weak && type->shape.rank == 0))
        return result;
    const struct shape *shape = &result.type.shape;
    if (shape->rank == 0)
        result.type.shape = type->shape;
    if (!start->last && !g->result->staged && !shape_equal(shape, &type->shape))
        refuse(g, "it is carried, so it must keep its shape %s, but it has become %s",
               shape_text(&type->shape).text, shape_text(shape).text);
    if (start->weak)
        return result;

    enum kind kind = scalar_kind(dtype_scalar(type->dtype));
    if (dtypes[type->dtype].input_only || kind < scalar_kind(dtype_scalar(result.type.dtype)))
        refuse(g, "it is carried as %s, which cannot hold the %s that it has become",
               dtypes[type->dtype].name, dtypes[result.type.dtype].name);
    bool scaled = type->scaled && !start->keeps_range;
    return (struct description){.type = {type->dtype, scaled, *shape}};
}

static struct output store_output(struct lowering *g, struct term x, const struct binding *start,
                                  struct description *description)
{
    x.name = "its value";
    if (x.is != TERM_ARRAY)
        x = array_term(as_array(g, x));
    *description = describe_term(g, x);
    if (start)
        *description = carried_type(g, start, *description);

    const struct array_type *type = &description->type;
    if (x.stored && x.stored->type.dtype == type->dtype && x.stored->type.scaled == type->scaled &&
        shape_equal(&x.stored->type.shape, &type->shape))
        return *x.stored;
    struct array value = broadcast(g, x.array, &type->shape);
    struct output output =
        type->scaled ? store(g, value, type->dtype, true) : store_in_range(g, value, type->dtype);
    description->type = output.type;
    return output;
}

static const struct output *store_outputs(struct walk *walk)
{
    struct lowering *g = &walk->g;
    const struct graph *graph = g->graph;
    int count = graph->outputs.count;
    const struct binding **starts = arena_new(g->arena, const struct binding *, count);
    for (int i = 0; i < graph->inputs.count; i++)
        if (g->bindings[i].loop_variance == LOOP_CARRIED)
            starts[g->bindings[i].carried_from] = &g->bindings[i];

    struct description *descriptions = arena_new(g->arena, struct description, count);
    struct output *outputs = arena_new(g->arena, struct output, count);
    for (int i = 0; i < count; i++) {
        walk->output = graph->outputs.items[i];
        struct term x = follow(walk, graph->body->outputs[i]);
        struct stream_share share = {0};
        if (g->stream)
            x = stream_output(g, x, starts[i] ? (int)(starts[i] - g->bindings) : -1, &share);
        outputs[i] = store_output(g, x, starts[i], &descriptions[i]);
        descriptions[i].share = share;
        outputs[i].name = arena_format(g->arena, "%s", walk->output);
    }
    walk->output = NULL;
    g->result->outputs = descriptions;
    return outputs;
}

static void lower_nodes(struct walk *walk)
{
    struct lowering *g = &walk->g;
    const struct graph_body *body = g->graph->body;
    g->result = arena_new(g->arena, struct lowered, 1);

    walk->lower = has_timed_input(g) ? lower_timed_op : lower_op;
    stream_begin(g, walk->lower);

    g->terms = walk->terms = arena_new(g->arena, struct term, body->node_count);
    walk->untimed = arena_new(g->arena, bool, body->node_count);
    if (g->repeat)
        g->step_key = key_of_step(g, build_step(g));
    lower_scope(walk, TOP_LEVEL, 0, body->node_count);
    g->op = NULL;
}

static void lower_graph(void *context)
{
    struct walk *walk = context;
    struct lowering *g = &walk->g;
    const struct graph_body *body = g->graph->body;
    lower_nodes(walk);

    struct description *labels = arena_new(g->arena, struct description, g->graph->labels.count);
    for (int i = 0; i < g->graph->labels.count; i++)
        labels[i] = describe_term(g, follow(walk, body->labels[i]));
    g->result->labels = labels;
    g->result->timings = arena_new(g->arena, const struct timing *, g->graph->outputs.count);
    for (int i = 0; i < g->graph->outputs.count; i++) {
        struct term output = follow(walk, body->outputs[i]);
        if (output.is == TERM_ARRAY && !walk->untimed[body->outputs[i].node])
            g->result->timings[i] = output.array.timing;
    }
    const struct output *outputs = store_outputs(walk);
    if (g->repeat)
        outputs = repeat_step(g, outputs);
    if (g->stream)
        outputs = stream_end(g, outputs);
    extract_programs(g, outputs, g->graph->outputs.count + g->result->stream.array_count);
}

/* Does the work inside the arena's guard, and says in an error where the walk had got to. */
static bool guard_walk(struct walk *walk, void (*work)(void *walk), struct error *error)
{
    if (arena_guard(walk->g.arena, work, walk, error))
        return true;
    if (walk->g.op)
        error_prefix(error, "node %d (%s)", walk->g.node, walk->g.op_name);
    else if (walk->output)
        error_prefix(error, "output '%.64s'", walk->output);
    return false;
}

struct reading {
    struct walk walk;
    term_reader *read;
    void *result;
};

static void read_outputs(void *context)
{
    struct reading *reading = context;
    struct walk *walk = &reading->walk;
    const struct graph *graph = walk->g.graph;
    lower_nodes(walk);
    struct term *outputs = arena_new(walk->g.arena, struct term, graph->outputs.count);
    for (int i = 0; i < graph->outputs.count; i++)
        outputs[i] = follow(walk, graph->body->outputs[i]);
    reading->result = reading->read(&walk->g, outputs);
}

void *lower_to_terms(struct lowering g, term_reader *read, struct error *error)
{
    struct reading reading = {.walk.g = g, .read = read};
    return guard_walk(&reading.walk, read_outputs, error) ? reading.result : NULL;
}

const struct lowered *graph_lower(struct arena *arena, const struct graph *graph,
                                  const struct binding *bindings, const struct target *target,
                                  struct error *error)
{
    return graph_lower_stage(arena, graph, bindings, target, NULL, false, &(answer_list){0}, error);
}

const struct lowered *graph_lower_stage(struct arena *arena, const struct graph *graph,
                                        const struct binding *bindings, const struct target *target,
                                        const struct repeat *repeat, bool scaled,
                                        const answer_list *answers, struct error *error)
{
    struct walk walk = {.g = {arena, graph, bindings, target, .scaled = scaled, .answers = answers,
                              .repeat = repeat}};
    struct error failure;
    if (guard_walk(&walk, lower_graph, &failure) || (walk.g.result && walk.g.result->cut))
        return walk.g.result;
    *error = failure;
    return NULL;
}
