#include "server/compiler/graph/variables.h"

#include "server/compiler/gradient/reverse.h"
#include "server/compiler/program/arithmetic.h"

enum { MAX_TREE_ITEMS = 1024 };

/* ---- Trees ---- */

void count_tree_item(struct lowering *g, int *count)
{
    if (++*count > MAX_TREE_ITEMS)
        arena_fail(g->arena, STATUS_LIMIT, "a gradient's arguments may have at most %d items",
                   MAX_TREE_ITEMS);
}

static struct term map_counted(struct lowering *g, struct term x, leaf_function *function,
                               void *context, int *count)
{
    count_tree_item(g, count);
    if (!is_sequence(x))
        return is_none(x) ? x : function(g, x, context);
    struct term *items, mapped = new_list(g, x.count, &items);
    for (int i = 0; i < x.count; i++)
        items[i] = map_counted(g, item_at(g, x, i), function, context, count);
    mapped.is = x.is;
    return mapped;
}

struct term map_leaves(struct lowering *g, struct term x, leaf_function *function, void *context)
{
    return map_counted(g, x, function, context, &(int){0});
}

/* ---- Finding them ---- */

static bool is_listed(const struct node *node, uint32_t index)
{
    for (int i = 0; i < node->variables.count; i++)
        if (node->variables.items[i] == index)
            return true;
    return false;
}

static void list_variable(struct arena *arena, struct graph_body *body, struct argument x)
{
    if (!x.literal && !is_listed(&body->nodes[x.reference.node], x.reference.index))
        list_push(arena, &body->nodes[x.reference.node].variables, x.reference.index);
}

void find_variables(struct arena *arena, struct graph_body *body)
{
    for (int i = body->node_count - 1; i >= 0; i--) {
        struct node *node = &body->nodes[i];
        if (node_is(node, "grad") || node_is(node, "vjp"))
            list_variable(arena, body, node->arguments[1]);
        if ((node_is(node, "tuple") || node_is(node, "list")) && is_listed(node, 0)) {
            for (int item = node->signature->count; item < node->count; item++)
                list_variable(arena, body, node->arguments[item]);
            node->variables.count = 0;
        }
    }
}

/* ---- Marking them ---- */

static struct term mark_leaf(struct lowering *g, struct term x, void *context)
{
    uint64_t *number = context;
    *number = hash_mix(*number, 1);
    if (x.is != TERM_ARRAY || kind_of(x.array) < KIND_REAL)
        return x;
    x.array.value = mark_variable(g, x.array.value, (int64_t)(*number >> 1 | 1));
    x.stored = NULL; /* which has the value without its mark */
    return x;
}

struct term mark_if_variable(struct lowering *g, struct reference reference, struct term x)
{
    if (!is_listed(&g->graph->body->nodes[reference.node], reference.index))
        return x;
    uint64_t number = (uint64_t)reference.node << 32 | reference.index;
    return map_leaves(g, x, mark_leaf, &number);
}
