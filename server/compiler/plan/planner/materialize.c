/* Materialization: which values to store, beyond those that must be.
 *
 * A value that is not stored is computed again in every context that uses it: once for each
 * stored value that depends on it, and each chain of views on the way. Going from the outputs
 * down, all of a value's contexts are known by the time that it is reached, so one pass decides
 * everything. */
#include <limits.h>

#include "server/compiler/plan/planner/planner.h"
#include "server/compiler/program/arithmetic.h"

enum {
    /* In instructions: the price of writing an element and reading it back. */
    ROUND_TRIP_COST = 160,
    /* An expression this cheap is hidden by the latency of its loads. */
    TRIVIAL_COST = 8,
    /* Weights (see MAX_KERNEL_WEIGHT). A load takes registers, and both take parameters. */
    LOAD_WEIGHT = 64,
    SHIFTED_LOAD_WEIGHT = 12, /* of one that will probably come from a tile (stencils.c) */
    CONSTANT_WEIGHT = 6,
    /* With more contexts a value is stored, which keeps chains of stencils from exploding. */
    MAX_CONTEXTS = 24,
    /* The transforms or products in one step of a solver: an operator and its adjoint. */
    STEP_DEPTH = 2,
};

struct use_context {
    struct planned_value *root;
    int view_chain;  /* a number that identifies the views between the root and the use */
    bool is_shifted; /* there are such views, and they could share a tile with others */
};

struct demand {
    int uses;
    int cost;  /* of one element. A shared operand counts as one load: it is decided separately. */
    int loads; /* of arrays as large as the value, counted in the same way */
    bool is_filtered; /* it is computed element by element from a window */
    int depth;        /* the most transforms and products on a path from the inputs to it */
    LIST(struct use_context) contexts;
};

struct materializer {
    struct planner *planner;
    struct demand *demands; /* by value */
    int view_chains;
};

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

static void estimate_loads(struct materializer *materializer, const struct planned_value *planned)
{
    const struct value *value = &planned->value;
    struct demand *demand = &materializer->demands[value->id];
    for (int i = 0; i < value->operand_count; i++) {
        const struct planned_value *source = operand_of(planned, i);
        const struct demand *operand = &materializer->demands[source->value.id];
        demand->depth = (int)most(demand->depth, operand->depth);
        demand->is_filtered |= (source->window || (operand->is_filtered && !is_stored(source))) &&
                               !value_moves_elements(value);
        if (shape_count(&source->value.shape) < shape_count(&value->shape))
            continue;
        bool is_loaded = is_stored(source) || (operand->uses > 1 && operand->loads > 0);
        demand->loads = (int)least(demand->loads + (is_loaded ? 1 : operand->loads), MAX_CONTEXTS);
    }
    demand->depth += value->primitive == PRIM_FFT || value->primitive == PRIM_MATMUL ||
                     value->primitive == PRIM_FILTER;
}

static void estimate_costs(struct materializer *materializer)
{
    const struct planner *planner = materializer->planner;
    for (int id = 0; id < planner->values.count; id++)
        for (int i = 0; i < planner->values.items[id]->value.operand_count; i++)
            materializer->demands[planner->values.items[id]->value.operands[i]->id].uses++;
    for (int id = 0; id < planner->values.count; id++) {
        const struct planned_value *planned = planner->values.items[id];
        estimate_loads(materializer, planned);
        if (is_stored(planned))
            continue;
        int cost = own_cost(&planned->value);
        for (int i = 0; i < planned->value.operand_count; i++) {
            const struct demand *operand = &materializer->demands[planned->value.operands[i]->id];
            cost +=
                operand->uses == 1 ? operand->cost : planned->value.operands[i]->operand_count > 0;
        }
        materializer->demands[id].cost = least(cost, MAX_KERNEL_WEIGHT);
    }
}

/* The number of loop iterations that compute a stored value. */
static double points(const struct planned_value *root)
{
    if (root->value.primitive == PRIM_UPDATE)
        return (double)shape_count(&root->value.operands[UPDATE_PATCH]->shape);
    if (root->value.primitive == PRIM_LOOP)
        return (double)root->value.loop->length * (double)shape_count(&root->value.loop->channels);
    if (root->value.primitive == PRIM_CALL) {
        int64_t largest = 0;
        for (int i = 0; i < root->value.operand_count; i++)
            largest = most(largest, shape_count(&root->value.operands[i]->shape));
        return (double)largest;
    }
    bool sums = root->value.primitive == PRIM_REDUCE || root->value.primitive == PRIM_FILTER ||
                root->value.primitive == PRIM_FFT;
    return (double)shape_count(sums ? &root->value.operands[0]->shape : &root->value.shape);
}

/* Whether the value is the state of an unrolled loop: one step makes it from several arrays, and it
 * is used both then and a step later. However cheap it is, computing it again would make each step
 * repeat those before it, and keep all their arrays alive. */
static bool is_loop_state(const struct materializer *materializer, const struct demand *demand)
{
    int64_t first = INT_MAX, last = 0;
    for (int i = 0; i < demand->contexts.count; i++) {
        int depth = materializer->demands[demand->contexts.items[i].root->value.id].depth;
        first = least(first, depth);
        last = most(last, depth);
    }
    return demand->uses > 1 && demand->loads > 1 && demand->depth >= STEP_DEPTH && last > first &&
           last - demand->depth >= STEP_DEPTH;
}

/* Whether it is a narrow copy of one window's results, which another window reads. Storing it
 * instead of those results takes less memory. */
static bool is_narrow_pass(const struct planned_value *planned, const struct demand *demand)
{
    const struct value *value = &planned->value;
    return demand->is_filtered && demand->contexts.count == 1 &&
           demand->contexts.items->root->window && value->type == SCALAR_INT &&
           dtypes[value->dtype].size < sizeof(int64_t);
}

static bool should_store(const struct materializer *materializer,
                         const struct planned_value *planned)
{
    const struct demand *demand = &materializer->demands[planned->value.id];
    if (planned->value.operand_count == 0)
        return false;
    if (demand->contexts.count > MAX_CONTEXTS)
        return true;
    double evaluations = 0;
    bool too_heavy = false, far_too_heavy = false;
    for (int i = 0; i < demand->contexts.count; i++) {
        const struct planned_value *root = demand->contexts.items[i].root;
        evaluations += points(root);
        too_heavy |= root->weight > MAX_KERNEL_WEIGHT;
        far_too_heavy |= root->weight > 2 * MAX_KERNEL_WEIGHT;
    }
    /* Prefer storing a view's source: the view itself may be much larger, as a broadcast is. */
    if (value_moves_elements(&planned->value))
        return far_too_heavy;
    double repeats = evaluations / (double)shape_count(&planned->value.shape) - 1;
    return too_heavy || is_narrow_pass(planned, demand) || is_loop_state(materializer, demand) ||
           (demand->cost > TRIVIAL_COST && repeats * demand->cost > ROUND_TRIP_COST);
}

static int load_weight(const struct demand *demand, int which)
{
    const struct use_context *context = &demand->contexts.items[which];
    bool repeats = which > 0 && context[-1].root == context->root && context[-1].is_shifted;
    return repeats && context->is_shifted ? SHIFTED_LOAD_WEIGHT : LOAD_WEIGHT;
}

static void add_context(struct materializer *materializer, struct planned_value *planned,
                        struct use_context context)
{
    struct demand *demand = &materializer->demands[planned->value.id];
    for (int i = demand->contexts.count - 1; i >= 0 && i >= demand->contexts.count - MAX_CONTEXTS;
         i--)
        if (demand->contexts.items[i].root == context.root &&
            demand->contexts.items[i].view_chain == context.view_chain)
            return;
    list_push(materializer->planner->arena, &demand->contexts, context);
    if (is_stored(planned))
        context.root->weight += load_weight(demand, demand->contexts.count - 1);
    else if (planned->value.primitive == PRIM_CONSTANT || planned->value.primitive == PRIM_SCALAR)
        context.root->weight += CONSTANT_WEIGHT;
}

static void compute_in(struct materializer *materializer, const struct planned_value *planned,
                       struct use_context context)
{
    context.root->weight += own_cost(&planned->value) + 2;
    for (int i = 0; i < planned->value.operand_count; i++) {
        struct use_context inner = context;
        if (i == 0 && value_moves_elements(&planned->value)) {
            inner.is_shifted = (context.is_shifted || context.view_chain == 0) &&
                               may_read_from_tile(context.root, planned);
            inner.view_chain = ++materializer->view_chains;
        }
        add_context(materializer, operand_of(planned, i), inner);
    }
}

static const struct planned_value *sole_reader(const struct demand *demand)
{
    for (int i = 1; i < demand->contexts.count; i++)
        if (demand->contexts.items[i].root != demand->contexts.items[0].root)
            return NULL;
    return demand->contexts.count ? demand->contexts.items[0].root : NULL;
}

void materialize_expensive(struct planner *planner)
{
    struct materializer materializer = {
        planner, arena_new(planner->arena, struct demand, planner->values.count), 0};
    estimate_costs(&materializer);
    for (int id = planner->values.count - 1; id >= 0; id--) {
        struct planned_value *planned = planner->values.items[id];
        const struct demand *demand = &materializer.demands[id];
        bool is_call = value_has_results(&planned->value);
        if (planned->window || !is_stored(planned))
            planned->sole_reader = sole_reader(demand);
        if (!is_stored(planned) && !is_call && should_store(&materializer, planned)) {
            materialize(planner, planned);
            for (int i = 0; i < demand->contexts.count; i++)
                demand->contexts.items[i].root->weight += load_weight(demand, i);
        }
        struct use_context own = {.root = planned};
        if (planned->steps) { /* the operands that it reads are stored already */
            for (int i = 0; i < planned->value.operand_count; i++)
                if (is_stored(operand_of(planned, i)))
                    add_context(&materializer, operand_of(planned, i), own);
        } else if (is_stored(planned) || is_call) {
            compute_in(&materializer, planned, own);
        } else {
            for (int i = 0; i < demand->contexts.count; i++)
                compute_in(&materializer, planned, demand->contexts.items[i]);
        }
    }
}
