/* Checks all that can be checked without inputs, and binds arguments to parameters. */
#include <stdlib.h>
#include <string.h>

#include "server/compiler/graph/variables.h"

struct checker {
    struct arena *arena;
    const C32__V1__Graph *message;
    struct graph *graph;
    struct graph_body *body;
    int node;       /* the one being checked, or -1 */
    const char *op; /* its name, once that is known to exist */
    int scope;      /* as in a node */
    int *outer;     /* by `parameters` node: the scope around it */
    bool *ended;    /* by `parameters` node: whether its function has ended */
    LIST(struct input_use {
        const char *name;
        int node;
    })
    uses;
};

static const char *copy_text(struct checker *c, const char *text)
{
    return arena_copy(c->arena, text, strlen(text) + 1);
}

static struct reference check_reference(struct checker *c, const C32__V1__Reference *reference,
                                        int end)
{
    if (!reference)
        refuse(c, "a reference names no node");
    if (reference->node >= (uint32_t)end)
        refuse(c, "a reference to node %u is out of range: there are %d before it", reference->node,
               end);
    int scope = c->body->nodes[reference->node].scope;
    if (scope != TOP_LEVEL && c->ended[scope])
        refuse(c, "node %u is inside a function, and cannot be used outside it", reference->node);
    return (struct reference){(int)reference->node, reference->index};
}

static struct term read_literal(struct checker *c, const C32__V1__Argument *argument)
{
    struct term number = {.is = TERM_NUMBER};
    switch (argument->value_case) {
    case C32__V1__ARGUMENT__VALUE_INTEGER:
        return int_term(argument->integer);
    case C32__V1__ARGUMENT__VALUE_BOOLEAN:
        number.type = SCALAR_BOOL;
        number.number.b = argument->boolean;
        return number;
    case C32__V1__ARGUMENT__VALUE_REAL:
        number.type = SCALAR_DOUBLE;
        number.number.d = argument->real;
        return number;
    case C32__V1__ARGUMENT__VALUE_COMPLEX:
        number.type = SCALAR_CDOUBLE;
        number.number = (union number){.cd = {argument->complex->real, argument->complex->imag}};
        return number;
    case C32__V1__ARGUMENT__VALUE_TEXT:
        return (struct term){.is = TERM_TEXT, .text = copy_text(c, argument->text)};
    case C32__V1__ARGUMENT__VALUE_NONE:
        return (struct term){.is = TERM_NONE};
    case C32__V1__ARGUMENT__VALUE_ELLIPSIS:
        return (struct term){.is = TERM_ELLIPSIS};
    default:
        refuse(c, "an argument has no value");
    }
}

static struct argument literal_argument(struct checker *c, struct term literal)
{
    return (struct argument){.literal = arena_copy(c->arena, &literal, sizeof literal)};
}

static struct argument read_argument(struct checker *c, const C32__V1__Argument *argument)
{
    if (argument->value_case == C32__V1__ARGUMENT__VALUE_NODE)
        return (struct argument){.reference = check_reference(c, argument->node, c->node)};
    return literal_argument(c, read_literal(c, argument));
}

static int find_keyword(struct checker *c, const struct signature *signature, const char *keyword)
{
    for (int i = 0; i < signature->count; i++)
        if (i != signature->starred && parameter_is_named(&signature->parameters[i], keyword))
            return i;
    refuse_as(c, ERROR_TYPE, "there is no parameter '%.64s' in %s(%s)", keyword, c->op,
              signature->op.parameters);
}

static void bind_arguments(struct checker *c, struct node *node, const C32__V1__Node *message)
{
    const struct signature *signature = node->signature;
    bool given[MAX_PARAMETERS] = {0}, after_keyword = false;
    node->arguments = arena_new(c->arena, struct argument, signature->count + message->n_arguments);
    node->count = signature->count;
    for (size_t i = 0; i < message->n_arguments; i++) {
        const char *keyword = message->arguments[i]->keyword;
        int position = (int)i;
        if (*keyword)
            position = find_keyword(c, signature, keyword);
        else if (after_keyword)
            refuse(c, "a positional argument follows a keyword");
        else if (position >= signature->starred && signature->starred == signature->count)
            refuse_as(c, ERROR_TYPE, "too many arguments for %s(%s)", c->op,
                      signature->op.parameters);
        else if (position >= signature->starred)
            position = node->count++;
        after_keyword |= *keyword != '\0';

        if (position < signature->count && given[position])
            refuse_as(c, ERROR_TYPE, "%s is given twice", signature->parameters[position].name);
        if (position < signature->count)
            given[position] = true;
        node->arguments[position] = read_argument(c, message->arguments[i]);
    }
    for (int i = 0; i < signature->count; i++) {
        const struct parameter *parameter = &signature->parameters[i];
        if (!given[i] && parameter->required)
            refuse_as(c, ERROR_TYPE, "%s is missing from %s(%s)", parameter->name, c->op,
                      signature->op.parameters);
        if (!given[i])
            node->arguments[i].literal = &parameter->fallback;
    }
}

/* Sets the node's scope, and opens or ends a function if the node does. */
static void place_node(struct checker *c, struct node *node)
{
    if (node_is(node, "parameters")) {
        const struct term *count = node->arguments[0].literal;
        if (!count || count->is != TERM_NUMBER || count->type != SCALAR_INT)
            refuse(c, "the count of a function's parameters must be an integer");
        c->outer[c->node] = c->scope;
        c->scope = c->node;
    } else if (node_is(node, "function")) {
        const struct argument *start = &node->arguments[0];
        if (start->literal || start->reference.index || start->reference.node != c->scope)
            refuse(c, "it must end the latest function that has begun, and take its parameters");
        c->ended[c->scope] = true;
        c->scope = c->outer[c->scope];
    }
    node->scope = node_is(node, "input") ? TOP_LEVEL : c->scope;
}

static void check_node(struct checker *c, struct node *node, const C32__V1__Node *message)
{
    struct error error;
    c->op = NULL;
    int index = graph_op_find(message->op, &error);
    if (index < 0)
        refuse(c, "%s", error.text);
    node->signature = op_signature(index);
    c->op = node->signature->op.name;
    bind_arguments(c, node, message);
    place_node(c, node);

    if (node_is(node, "input")) {
        const struct term *name = node->arguments[0].literal;
        if (!name || name->is != TERM_TEXT || !*name->text)
            refuse(c, "an input's name must be a string that is not empty");
        list_push(c->arena, &c->uses, {name->text, c->node});
    }
}

static int compare_uses(const void *first, const void *second)
{
    const struct input_use *a = first, *b = second;
    int order = strcmp(a->name, b->name);
    return order ? order : a->node - b->node;
}

/* Lists each name once, and puts its position in that list into the nodes that use it. Arguments
 * then refer to the first of those, so that an input is one variable to a gradient. */
static void number_inputs(struct checker *c)
{
    size_t count = c->uses.count;
    struct input_use *sorted = arena_copy(c->arena, c->uses.items, count * sizeof *sorted);
    qsort(sorted, count, sizeof *sorted, compare_uses);
    int *first_use = arena_new(c->arena, int, c->body->node_count);
    for (size_t i = 0; i < count; i++) {
        bool repeats = i > 0 && strcmp(sorted[i].name, sorted[i - 1].name) == 0;
        first_use[sorted[i].node] = repeats ? first_use[sorted[i - 1].node] : sorted[i].node;
    }
    for (size_t i = 0; i < count; i++) {
        struct input_use use = c->uses.items[i];
        struct argument *argument = c->body->nodes[use.node].arguments;
        if (first_use[use.node] == use.node) {
            *argument = literal_argument(c, int_term(c->graph->inputs.count));
            list_push(c->arena, &c->graph->inputs, use.name);
        } else {
            *argument = c->body->nodes[first_use[use.node]].arguments[0];
        }
    }
    for (struct node *node = c->body->nodes; node < c->body->nodes + c->body->node_count; node++)
        for (struct argument *x = node->arguments; x < node->arguments + node->count; x++)
            if (!x->literal && node_is(&c->body->nodes[x->reference.node], "input"))
                x->reference.node = first_use[x->reference.node];
}

static struct reference *check_named(struct checker *c, C32__V1__NamedValue **named, size_t count,
                                     const char ***names)
{
    struct reference *references = arena_new(c->arena, struct reference, count);
    *names = arena_new(c->arena, const char *, count);
    for (size_t i = 0; i < count; i++) {
        references[i] = check_reference(c, named[i]->value, c->body->node_count);
        (*names)[i] = copy_text(c, named[i]->name);
    }
    return references;
}

static void check_graph(void *context)
{
    struct checker *c = context;
    const C32__V1__Graph *message = c->message;
    if (message->n_nodes > GRAPH_MAX_NODES || message->n_outputs > GRAPH_MAX_NODES ||
        message->n_labels > GRAPH_MAX_NODES)
        arena_fail(c->arena, STATUS_LIMIT,
                   "a graph may have at most %d nodes, and as many outputs and labels",
                   GRAPH_MAX_NODES);
    if (message->n_outputs == 0)
        refuse(c, "the graph has no output");

    struct graph *graph = c->graph = arena_new(c->arena, struct graph, 1);
    struct graph_body *body = c->body = arena_new(c->arena, struct graph_body, 1);
    graph->body = body;
    graph->numpy_rules = message->numpy_rules;
    body->node_count = (int)message->n_nodes;
    body->nodes = arena_new(c->arena, struct node, body->node_count);
    c->outer = arena_new(c->arena, int, body->node_count);
    c->ended = arena_new(c->arena, bool, body->node_count);
    for (c->node = 0; c->node < body->node_count; c->node++)
        check_node(c, &body->nodes[c->node], message->nodes[c->node]);
    c->node = -1;
    if (c->scope != TOP_LEVEL)
        refuse(c, "the function that node %d begins has no end", c->scope);

    number_inputs(c);
    find_variables(c->arena, body);
    body->outputs = check_named(c, message->outputs, message->n_outputs, &graph->outputs.items);
    body->labels = check_named(c, message->labels, message->n_labels, &graph->labels.items);
    graph->outputs.count = (int)message->n_outputs;
    graph->labels.count = (int)message->n_labels;
}

const struct graph *graph_check(struct arena *arena, const C32__V1__Graph *message,
                                struct error *error)
{
    struct checker c = {.arena = arena, .message = message, .node = -1, .scope = TOP_LEVEL};
    if (arena_guard(arena, check_graph, &c, error))
        return c.graph;
    if (c.node >= 0 && c.op)
        error_prefix(error, "node %d (%s)", c.node, c.op);
    else if (c.node >= 0)
        error_prefix(error, "node %d", c.node);
    return NULL;
}
