/* Which nodes to store, beyond those that must be.
 *
 * A node that is not stored is computed again in every context that uses it: once for each stored
 * node above it, and each chain of views on the way. Going from the outputs down, all of a node's
 * contexts are known by the time that it is reached, so one pass decides everything. */
#include "server/compiler/plan/planner.h"
#include "server/compiler/program/arithmetic.h"

enum {
    /* In instructions: the price of writing an element and reading it back. */
    ROUND_TRIP_COST = 160,
    /* An expression this cheap hides behind the loads that it needs. */
    TRIVIAL_COST = 8,
    /* What these weigh in a kernel. A load takes registers, and both take parameters. */
    LOAD_WEIGHT = 64,
    CONSTANT_WEIGHT = 6,
    /* With more contexts a node is stored, which keeps chains of stencils from exploding. */
    MAX_CONTEXTS = 24,
};

struct context {
    struct node *root;
    int route; /* stands for the chain of views */
};

struct demand {
    int uses;
    int cost; /* of one element. Shared operands count as loads, since each gets its own decision.
               */
    LIST(struct context) contexts;
};

struct cutter {
    struct planner *planner;
    struct demand *demands; /* by node */
    int routes;
};

static bool moves_elements(const struct value *value)
{
    return value->primitive == PRIM_VIEW || value->primitive == PRIM_RESHAPE ||
           value->primitive == PRIM_GATHER;
}

static int own_cost(const struct value *value)
{
    switch (value->primitive) {
    case PRIM_POINTWISE:
        return value->form->cost;
    case PRIM_ROUND:
    case PRIM_GATHER:
        return 4;
    case PRIM_CONVERT:
        return 1;
    default:
        return 0;
    }
}

static void estimate_costs(struct cutter *cutter)
{
    const struct planner *planner = cutter->planner;
    for (int id = 0; id < planner->nodes.count; id++)
        for (int i = 0; i < planner->nodes.items[id]->value.operand_count; i++)
            cutter->demands[planner->nodes.items[id]->value.operands[i]->id].uses++;
    for (int id = 0; id < planner->nodes.count; id++) {
        const struct node *node = planner->nodes.items[id];
        if (is_stored(node))
            continue;
        int cost = own_cost(&node->value);
        for (int i = 0; i < node->value.operand_count; i++) {
            const struct demand *operand = &cutter->demands[node->value.operands[i]->id];
            cost += operand->uses == 1 ? operand->cost : node->value.operands[i]->operand_count > 0;
        }
        cutter->demands[id].cost = least(cost, MAX_KERNEL_WEIGHT);
    }
}

/* How many points the loops have that compute a stored node. */
static double points(const struct node *root)
{
    bool sums = root->value.primitive == PRIM_REDUCE || root->value.primitive == PRIM_FILTER;
    return (double)shape_count(sums ? &root->value.operands[0]->shape : &root->value.shape);
}

static bool should_store(const struct node *node, const struct demand *demand)
{
    if (node->value.operand_count == 0)
        return false;
    if (demand->contexts.count > MAX_CONTEXTS)
        return true;
    double evaluations = 0;
    bool crowded = false, overflowing = false;
    for (int i = 0; i < demand->contexts.count; i++) {
        const struct node *root = demand->contexts.items[i].root;
        evaluations += points(root);
        crowded |= root->weight > MAX_KERNEL_WEIGHT;
        overflowing |= root->weight > 2 * MAX_KERNEL_WEIGHT;
    }
    /* What lies under a view is never larger than need be, as a broadcast is. */
    if (moves_elements(&node->value))
        return overflowing;
    double repeats = evaluations / (double)shape_count(&node->value.shape) - 1;
    return crowded || (demand->cost > TRIVIAL_COST && repeats * demand->cost > ROUND_TRIP_COST);
}

static void add_context(struct cutter *cutter, struct node *node, struct context context)
{
    struct demand *demand = &cutter->demands[node->value.id];
    for (int i = demand->contexts.count - 1; i >= 0 && i >= demand->contexts.count - MAX_CONTEXTS;
         i--)
        if (demand->contexts.items[i].root == context.root &&
            demand->contexts.items[i].route == context.route)
            return;
    list_push(cutter->planner->arena, &demand->contexts, context);
    if (is_stored(node))
        context.root->weight += LOAD_WEIGHT;
    else if (node->value.primitive == PRIM_CONSTANT || node->value.primitive == PRIM_SCALAR)
        context.root->weight += CONSTANT_WEIGHT;
}

static void compute_in(struct cutter *cutter, const struct node *node, struct context context)
{
    context.root->weight += own_cost(&node->value) + 2;
    for (int i = 0; i < node->value.operand_count; i++) {
        struct context inner = context;
        if (i == 0 && moves_elements(&node->value))
            inner.route = ++cutter->routes;
        add_context(cutter, operand_of(node, i), inner);
    }
}

void cut_expressions(struct planner *planner)
{
    struct cutter cutter = {planner, arena_new(planner->arena, struct demand, planner->nodes.count),
                            0};
    estimate_costs(&cutter);
    for (int id = planner->nodes.count - 1; id >= 0; id--) {
        struct node *node = planner->nodes.items[id];
        const struct demand *demand = &cutter.demands[id];
        if (!is_stored(node) && should_store(node, demand)) {
            node_store(planner, node);
            for (int i = 0; i < demand->contexts.count; i++)
                demand->contexts.items[i].root->weight += LOAD_WEIGHT;
        }
        if (is_stored(node))
            compute_in(&cutter, node, (struct context){node, 0});
        else
            for (int i = 0; i < demand->contexts.count; i++)
                compute_in(&cutter, node, demand->contexts.items[i]);
    }
}
