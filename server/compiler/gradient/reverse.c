/* Walks the values from the last to the first, and hands each one's gradient to its operands. */
#include "server/compiler/gradient/rules.h"
#include "server/compiler/program/loop.h"

/* ---- Marks ---- */

static struct value *build_mark(struct lowering *g, struct value *x, int64_t number)
{
    return build_value(g, (struct value){.primitive = PRIM_MARK,
                                         .type = x->type,
                                         .dtype = x->dtype,
                                         .shape = x->shape,
                                         OPERANDS(x),
                                         .mark = number});
}

struct value *mark_variable(struct lowering *g, struct value *x, int64_t number)
{
    return build_mark(g, x, number);
}

struct value *new_variable(struct lowering *g, struct value *x)
{
    return build_mark(g, x, -1 - g->values.count);
}

struct value *stop_gradient(struct lowering *g, struct value *x)
{
    return value_is_floating(x) && !value_is_known(x) ? build_mark(g, x, STOPS_GRADIENT) : x;
}

/* ---- What depends on the variables ---- */

static struct dependence dependence_of(const struct value *value, const struct dependence *known)
{
    struct dependence own = {DEPENDS_NOT, NULL};
    bool is_smooth = value_has_results(value) || value_is_floating(value);
    for (int i = 0; i < value->operand_count; i++) {
        struct dependence each = known[value->operands[i]->id];
        if (each.kind == DEPENDS_SMOOTHLY && (!is_smooth || is_stepwise(value, i)))
            each = (struct dependence){DEPENDS_STEPWISE, value->op};
        if (each.kind > own.kind)
            own = each;
    }
    if (own.kind && value->primitive == PRIM_MARK && value->mark == STOPS_GRADIENT)
        return (struct dependence){DEPENDS_STOPPED, NULL};
    /* A float that is put together from bits follows them closely, but no rule says how. */
    if (own.kind == DEPENDS_STEPWISE && value_is(value, "from_bits"))
        return (struct dependence){DEPENDS_SMOOTHLY, NULL};
    return own;
}

void find_dependences(struct value *const *values, int count, struct dependence *dependences)
{
    for (int id = 0; id < count; id++)
        if (dependences[id].kind != DEPENDS_SMOOTHLY)
            dependences[id] = dependence_of(values[id], dependences);
}

bool depends_on_variable(struct lowering *g, const struct value *value)
{
    int first = 0;
    while (first <= value->id && !value_is_variable(g->values.items[first]))
        first++;
    if (first > value->id)
        return false;
    struct dependence *dependences = arena_new(g->arena, struct dependence, value->id + 1);
    for (int id = first; id <= value->id; id++)
        if (value_is_variable(g->values.items[id]))
            dependences[id].kind = DEPENDS_SMOOTHLY;
    find_dependences(g->values.items, value->id + 1, dependences);
    return dependences[value->id].kind == DEPENDS_SMOOTHLY;
}

/* ---- The pass ---- */

struct reverse_pass {
    struct lowering *g;
    /* By id. */
    struct dependence *dependences;
    struct cotangent **cotangents;
    value_list *results; /* of a call or a loop; NULL for an empty one */
};

void refuse_gradient(struct lowering *g, const struct value *value)
{
    refuse_as(g, ERROR_TYPE, "%s has no gradient; stop_gradient makes its result a constant",
              value->op);
}

static bool is_wanted(const struct reverse_pass *pass, const struct value *value)
{
    return pass->dependences[value->id].kind == DEPENDS_SMOOTHLY;
}

static void contribute(struct reverse_pass *pass, const struct value *to, struct cotangent term)
{
    if (!term.value || !is_wanted(pass, to))
        return;
    if (!pass->cotangents[to->id])
        pass->cotangents[to->id] = arena_new(pass->g->arena, struct cotangent, 1);
    term.value = conformed(pass->g, weak(term.value), to);
    cotangent_add(pass->g, pass->cotangents[to->id], &term);
}

static struct value *gradient_by(const struct reverse_pass *pass, const struct value *value)
{
    const struct cotangent *c = value ? pass->cotangents[value->id] : NULL;
    return c ? cotangent_whole(pass->g, c).value : NULL;
}

static struct cotangent pull_unchanged(struct lowering *g, struct value *value, int operand,
                                       const struct cotangent *c)
{
    (void)g, (void)value, (void)operand;
    return *c;
}

static struct cotangent pull_reshape(struct lowering *g, struct value *value, int operand,
                                     const struct cotangent *c)
{
    struct array whole = cotangent_whole(g, c);
    return cotangent_of(reshape(g, whole, &value->operands[operand]->shape),
                        c->masked || whole.value != c->value);
}

/* NULL for a leaf, and for a call, a loop or a result of those. */
static gradient_rule *rule_of(enum primitive primitive)
{
    switch (primitive) {
    case PRIM_POINTWISE:
        return pull_pointwise;
    case PRIM_CONVERT:
    case PRIM_ROUND: /* a narrower dtype stands for the same number */
    case PRIM_MARK:
        return pull_unchanged;
    case PRIM_VIEW:
        return pull_view;
    case PRIM_RESHAPE:
        return pull_reshape;
    case PRIM_GATHER:
        return pull_gather;
    case PRIM_SLICE:
        return pull_slice;
    case PRIM_UPDATE:
        return pull_update;
    case PRIM_REDUCE:
        return pull_reduction;
    case PRIM_FFT:
        return pull_fft;
    case PRIM_FILTER:
        return pull_filter;
    case PRIM_MATMUL:
        return pull_product;
    case PRIM_INPUT:
    case PRIM_TABLE:
    case PRIM_CONSTANT:
    case PRIM_SCALAR:
    case PRIM_IOTA:
    case PRIM_PARAMETER:
    case PRIM_PIECES:
    case PRIM_CALL:
    case PRIM_LOOP:
    case PRIM_RESULT:
        break;
    }
    return NULL;
}

/* A gradient may not need the call or loop that it is of, but fails where that would. */
static void share_checks(struct lowering *g, const struct value *call, const struct value *gradient)
{
    for (int i = 0, count = g->checks.count; i < count; i++)
        if (g->checks.items[i].subject == call && !g->checks.items[i].done)
            list_push(g->arena, &g->checks, {g->checks.items[i].check, .subject = gradient});
}

static void pull_results(struct reverse_pass *pass, struct value *call)
{
    struct lowering *g = pass->g;
    const value_list *results = &pass->results[call->id];
    int count = call->primitive == PRIM_LOOP ? call->loop->body->outputs.count : results->count;
    struct value **given = arena_new(g->arena, struct value *, count);
    bool any = false;
    for (int i = 0; i < results->count; i++)
        any |= (given[i] = gradient_by(pass, results->items[i])) != NULL;
    if (!any)
        return;

    struct value **gradients = arena_new(g->arena, struct value *, call->operand_count);
    bool *wanted = arena_new(g->arena, bool, call->operand_count);
    for (int i = 0; i < call->operand_count; i++)
        wanted[i] = is_wanted(pass, call->operands[i]);
    if (call->primitive == PRIM_LOOP)
        pull_loop(g, call, wanted, given, gradients);
    else if (call->call->routine->adjoint)
        call->call->routine->adjoint(g, call, results->items, given, gradients);
    else
        refuse_gradient(g, call);
    for (int i = 0; i < call->operand_count; i++)
        if (gradients[i] && wanted[i]) {
            share_checks(g, call, gradients[i]);
            contribute(pass, call->operands[i], cotangent_of(weak(gradients[i]), false));
        }
}

/* An image filter's adjoint is an image filter, which no rule of a single primitive could see. */
static bool pull_as_windows(struct reverse_pass *pass, const struct value *value)
{
    struct lowering *g = pass->g;
    struct sliding_windows windows;
    if (value->primitive != PRIM_REDUCE || value->reduce.reducer != REDUCE_SUM ||
        !match_windows(value, &windows) || !is_wanted(pass, windows.view))
        return false;
    struct array gradient = cotangent_whole(g, pass->cotangents[value->id]);
    struct cotangent pulled;
    if (!pull_windows(g, value, &windows, gradient, &pulled))
        return false;
    contribute(pass, windows.view->operands[0], pulled);
    if (windows.weights && is_wanted(pass, windows.weights)) {
        gradient = expand(g, gradient, value->reduce.axes);
        contribute(pass, windows.weights,
                   cotangent_of(multiply(g, gradient, conjugate(g, weak(windows.view))), false));
    }
    return true;
}

static void pull_value(struct reverse_pass *pass, struct value *value)
{
    const struct cotangent *c = pass->cotangents[value->id];
    gradient_rule *rule = rule_of(value->primitive);
    if (value->primitive == PRIM_RESULT) {
        value_list *results = &pass->results[value->operands[0]->id];
        while (results->count <= value->result)
            list_push(pass->g->arena, results, NULL);
        results->items[value->result] = value;
    } else if (value_has_results(value)) {
        pull_results(pass, value);
    } else if (c && value_is(value, "from_bits")) {
        refuse_gradient(pass->g, value);
    } else if (c && pull_as_windows(pass, value)) {
        return;
    }
    for (int i = 0; c && rule && i < value->operand_count; i++)
        if (is_wanted(pass, value->operands[i]))
            contribute(pass, value->operands[i], rule(pass->g, value, i, c));
}

struct value **pull_back(struct lowering *g, const struct pullback *request)
{
    int count = g->values.count;
    struct reverse_pass pass = {g, arena_new(g->arena, struct dependence, count),
                                arena_new(g->arena, struct cotangent *, count),
                                arena_new(g->arena, value_list, count)};
    bool *is_end = arena_new(g->arena, bool, count);
    for (int i = 0; i < request->variables.count; i++) {
        int id = request->variables.items[i]->id;
        pass.dependences[id].kind = DEPENDS_SMOOTHLY;
        is_end[id] = request->independent;
    }
    find_dependences(g->values.items, count, pass.dependences);

    for (int i = 0; i < request->outputs.count; i++)
        if (request->seeds.items[i])
            contribute(&pass, request->outputs.items[i],
                       cotangent_of(weak(request->seeds.items[i]), false));
    for (int id = count - 1; id >= 0; id--)
        if (pass.dependences[id].kind && !is_end[id])
            pull_value(&pass, g->values.items[id]);

    struct value **gradients = arena_new(g->arena, struct value *, request->variables.count);
    for (int i = 0; i < request->variables.count; i++)
        gradients[i] = gradient_by(&pass, request->variables.items[i]);
    return gradients;
}
