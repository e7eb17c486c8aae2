/* grad, vjp and stop_gradient. Their arguments may be nested in tuples and lists. */
#include "server/compiler/gradient/rules.h"
#include "server/compiler/graph/variables.h"
#include "server/compiler/timing/timing_rules.h"

struct differentiation {
    struct pullback request;
    struct value **gradients; /* the next is that of the next variable */
};

/* ---- What is differentiated ---- */

static void add_output(struct lowering *g, struct pullback *request, struct array y, struct term v)
{
    struct array seed = as_array(g, v);
    if (rank_of(seed) > 0 && !shape_equal(shape_of(seed), shape_of(y)))
        refuse(g, "v must have the shape of y, %s, not %s", SHAPE_TEXT(y), SHAPE_TEXT(seed));
    if (kind_of(y) < KIND_REAL)
        refuse_as(g, ERROR_TYPE, "%s gives %s, which has no gradient", y.value->op,
                  dtypes[dtype_of(y)].name);
    if (kind_of(seed) > kind_of(y))
        refuse_as(g, ERROR_TYPE, "v must be real where y is");
    list_push(g->arena, &request->outputs, y.value);
    list_push(g->arena, &request->seeds, conformed(g, to_kind(g, seed, kind_of(y)), y.value));
}

static void add_outputs(struct lowering *g, struct pullback *request, struct term y, struct term v,
                        int *visited)
{
    count_tree_item(g, visited);
    if (is_none(v))
        return;
    if (!is_sequence(y)) {
        add_output(g, request, as_array(g, y), v);
        return;
    }
    if (!is_sequence(v) || v.count != y.count)
        refuse_as(g, ERROR_TYPE, "y is a sequence of %d, so v must be one too", y.count);
    for (int i = 0; i < y.count; i++)
        add_outputs(g, request, item_at(g, y, i), item_at(g, v, i), visited);
}

/* ---- What it is differentiated by ---- */

static struct term add_variable(struct lowering *g, struct term x, void *context)
{
    struct differentiation *d = context;
    if (x.is != TERM_ARRAY || kind_of(x.array) < KIND_REAL)
        refuse_type(g, x, "a real or complex array, or a scalar that is bound to an input");
    list_push(g->arena, &d->request.variables, x.array.value);
    return x;
}

static struct dependence strongest_dependence(struct lowering *g, const value_list *outputs,
                                              struct dependence *dependences)
{
    struct dependence strongest = {DEPENDS_NOT, NULL};
    find_dependences(g->values.items, g->values.count, dependences);
    for (int i = 0; i < outputs->count; i++)
        if (dependences[outputs->items[i]->id].kind > strongest.kind)
            strongest = dependences[outputs->items[i]->id];
    return strongest;
}

/* Whether the outputs are computed from an input that x is computed from, as if x was meant. */
static bool shares_an_input(struct lowering *g, const value_list *outputs, const struct value *x)
{
    struct dependence *dependences = arena_new(g->arena, struct dependence, g->values.count);
    bool *is_source = arena_new(g->arena, bool, x->id + 1);
    is_source[x->id] = true;
    for (int id = x->id; id >= 0; id--) {
        const struct value *value = g->values.items[id];
        for (int i = 0; is_source[id] && i < value->operand_count; i++)
            is_source[value->operands[i]->id] = true;
        if (is_source[id] && value->primitive == PRIM_INPUT)
            dependences[id].kind = DEPENDS_SMOOTHLY;
    }
    return strongest_dependence(g, outputs, dependences).kind != DEPENDS_NOT;
}

/* Says why no gradient has reached x, unless the program has asked for that. A Python function is
 * free to ignore an argument. */
static void explain_zero(struct lowering *g, const value_list *outputs, const struct value *x)
{
    struct dependence *dependences = arena_new(g->arena, struct dependence, g->values.count);
    dependences[x->id].kind = DEPENDS_SMOOTHLY;
    struct dependence found = strongest_dependence(g, outputs, dependences);
    if (found.kind == DEPENDS_STEPWISE)
        warn(g, "a gradient is zero, because it passes through %s, which is piecewise constant",
             found.step);
    if (found.kind != DEPENDS_NOT || g->graph->numpy_rules)
        return;
    if (shares_an_input(g, outputs, x))
        refuse(g, "the result is not computed from x itself, but from what x is made of; assign x "
                  "to a name, and compute the result from that");
    warn(g, "a gradient is zero, because the result is not computed from that value");
}

static struct term take_gradient(struct lowering *g, struct term x, void *context)
{
    struct differentiation *d = context;
    struct value *gradient = *d->gradients++;
    if (!gradient && size_of(x.array) > 0)
        explain_zero(g, &d->request.outputs, x.array.value);
    x.array.value = gradient ? gradient : zeros_like(g, x.array.value).value;
    return array_term(x.array);
}

/* ---- The ops ---- */

static struct term gradients_by(struct lowering *g, struct term x, struct differentiation *d)
{
    map_leaves(g, x, add_variable, d);
    d->gradients = pull_back(g, &d->request);
    return map_leaves(g, x, take_gradient, d);
}

static struct term lower_grad(struct lowering *g, const struct term *arg)
{
    struct array loss = as_array(g, arg[0]);
    if (size_of(loss) != 1 || kind_of(loss) == KIND_COMPLEX)
        refuse_type(g, arg[0], "one real number (for any other result, use vjp)");
    struct differentiation d = {0};
    add_output(g, &d.request, loss, real_term(1));
    return gradients_by(g, arg[1], &d);
}

static struct term lower_vjp(struct lowering *g, const struct term *arg)
{
    struct differentiation d = {0};
    add_outputs(g, &d.request, arg[0], arg[2], &(int){0});
    return gradients_by(g, arg[1], &d);
}

static struct term stop_leaf(struct lowering *g, struct term x, void *context)
{
    (void)context;
    if (x.is != TERM_ARRAY)
        return x;
    x.array.value = stop_gradient(g, x.array.value);
    return array_term(x.array);
}

static struct term lower_stop_gradient(struct lowering *g, const struct term *arg)
{
    return map_leaves(g, arg[0], stop_leaf, NULL);
}

static const struct op ops[] = {
    ROW("grad", "loss, x", lower_grad,
        "The gradient of a real loss by an earlier value x, or by each in a tuple."),
    ROW("vjp", "y, x, v", lower_vjp,
        "The gradient by x, if that by y is v. For a linear y, its adjoint applied to v."),
    ROW("stop_gradient", "x", lower_stop_gradient, "x, as a constant to every gradient."),
    {0},
};

const struct family gradient_family = {"Gradients", ops, time_as_lowered};
