#include "server/compiler/program/loop_builder.h"

#include <assert.h>

#include "server/compiler/program/arithmetic.h"

/* ---- Opening ---- */

static struct value *build_parameter(struct lowering *g, enum scalar type, enum dtype dtype,
                                     const struct shape *shape)
{
    return build_value(g, (struct value){.primitive = PRIM_PARAMETER,
                                         .type = type,
                                         .dtype = dtype,
                                         .shape = *shape,
                                         .parameter = g->values.count});
}

struct open_loop *loop_open(struct lowering *g, int64_t length, bool reverse)
{
    struct open_loop *open = arena_new(g->arena, struct open_loop, 1);
    open->loop = (struct loop){.length = length, .reverse = reverse};
    open->step = build_parameter(g, SCALAR_INT, DTYPE_INT64, NO_AXES);
    open->first_check = g->checks.count;
    return open;
}

struct value *loop_carry(struct lowering *g, struct open_loop *open, struct value *first)
{
    struct value *carry = build_parameter(g, first->type, scalar_dtype(first->type), &first->shape);
    list_push(g->arena, &open->carries, {first, carry});
    return carry;
}

struct value *loop_row(struct lowering *g, struct open_loop *open, struct value *xs)
{
    struct shape shape = {.rank = xs->shape.rank - 1};
    memcpy(shape.extent, xs->shape.extent + 1, shape.rank * sizeof *shape.extent);
    struct value *row = build_parameter(g, xs->type, xs->dtype, &shape);
    list_push(g->arena, &open->xs, {xs, row});
    return row;
}

bool value_is_in_loop(struct lowering *g, const struct value *value)
{
    bool *inside = arena_new(g->arena, bool, value->id + 1);
    for (int id = 0; id <= value->id; id++) {
        const struct value *each = g->values.items[id];
        inside[id] = each->primitive == PRIM_PARAMETER;
        for (int i = 0; i < each->operand_count; i++)
            inside[id] |= inside[each->operands[i]->id];
    }
    return inside[value->id];
}

/* ---- Extracting the body ---- */

struct body_extraction {
    struct lowering *g;
    struct loop loop;
    struct program *body;
    LIST(struct value *) operands;
    struct body_value {
        bool varies; /* from step to step */
        bool needed;
        int work; /* for each element, since the last value that is in memory anyway */
        struct value *copy;
    } * values; /* by id */
};

static struct value *append(struct body_extraction *e, struct value value)
{
    value.id = e->body->values.count;
    list_push(e->g->arena, &e->body->values, arena_copy(e->g->arena, &value, sizeof value));
    return e->body->values.items[value.id];
}

/* Adds an operand, for which the body reads an input of that type in place of `value`. */
static void add_operand(struct body_extraction *e, struct value *operand, const struct value *value,
                        struct array_type type)
{
    if (value && shape_count(&value->shape) > 0)
        e->values[value->id].copy = append(e, (struct value){.primitive = PRIM_INPUT,
                                                             .type = value->type,
                                                             .dtype = value->dtype,
                                                             .shape = value->shape,
                                                             .input.index = e->operands.count});
    list_push(e->g->arena, &e->operands, operand);
    list_push(e->g->arena, &e->body->inputs, type);
}

static struct array_type type_of(const struct value *value)
{
    return (struct array_type){.dtype = value->dtype, .shape = value->shape};
}

static void analyse_values(struct body_extraction *e)
{
    for (int id = 0; id < e->g->values.count; id++) {
        const struct value *value = e->g->values.items[id];
        struct body_value *own = &e->values[id];
        own->varies = own->copy != NULL;
        own->work = value_work(value);
        for (int i = 0; i < value->operand_count; i++) {
            const struct body_value *operand = &e->values[value->operands[i]->id];
            own->varies |= operand->varies;
            if (own->work < EXPENSIVE_WORK && value_work(value->operands[i]) < EXPENSIVE_WORK)
                own->work += operand->work;
        }
    }
}

/* A value that would be fused away may be far larger than memory. So a captured one has at most as
 * many elements as the graph's largest input, or 2^24 if that is more. */
static int64_t max_captured_elements(const struct lowering *g)
{
    int64_t largest = 1 << 24;
    for (int i = 0; i < g->graph->inputs.count; i++)
        largest = most(largest, shape_count(&g->bindings[i].type.shape));
    return largest;
}

/* For a value that no step changes. If it is not captured, each step computes it again. */
static bool is_worth_capturing(const struct value *value, int work, int64_t max_elements)
{
    switch (value->primitive) {
    case PRIM_INPUT:
    case PRIM_TABLE:
    case PRIM_PARAMETER:
    case PRIM_UPDATE:
    case PRIM_RESULT:
        return true;
    default:
        /* A gradient sees a loop's operands, and not what its body computes from them. */
        return value_is_variable(value) || value_is_step(value) ||
               value_work(value) == EXPENSIVE_WORK ||
               (work > CHEAP_WORK && !value_rearranges(value) &&
                shape_count(&value->shape) <= max_elements);
    }
}

/* Marks what the needed values are computed from, as far as the parameters and the captures. */
static void need_operands(struct body_extraction *e)
{
    int64_t max_elements = max_captured_elements(e->g);
    for (int id = e->g->values.count - 1; id >= 0; id--) {
        struct value *value = e->g->values.items[id];
        const struct body_value *own = &e->values[id];
        if (!own->needed || own->copy)
            continue;
        if (!own->varies && is_worth_capturing(value, own->work, max_elements))
            add_operand(e, value, value, type_of(value));
        for (int i = 0; !own->copy && i < value->operand_count; i++)
            e->values[value->operands[i]->id].needed = true;
    }
}

static void copy_needed(struct body_extraction *e)
{
    for (int id = 0; id < e->g->values.count; id++) {
        struct value value = *e->g->values.items[id];
        bool is_result = value.primitive == PRIM_RESULT && e->values[value.operands[0]->id].copy;
        if (e->values[id].copy || !(e->values[id].needed || is_result))
            continue;
        struct value **operands = arena_new(e->g->arena, struct value *, value.operand_count);
        for (int i = 0; i < value.operand_count; i++)
            operands[i] = e->values[value.operands[i]->id].copy;
        value.operands = operands;
        e->values[id].copy = append(e, value);
    }
}

/* Gives the body the checks whose counts vary. Their counts are not yet the copies. */
static void take_checks(struct body_extraction *e, int first)
{
    bool *is_taken = arena_new(e->g->arena, bool, e->g->values.count);
    for (int i = first; i < e->g->checks.count; i++) {
        const struct guarded_check *guarded = &e->g->checks.items[i];
        const struct body_value *subject = &e->values[guarded->subject->id];
        int count = guarded->check.count->id;
        if (guarded->done || is_taken[count] || !e->values[count].varies ||
            (subject->varies && !subject->needed))
            continue;
        is_taken[count] = true;
        list_push(e->g->arena, &e->body->checks, guarded->check);
    }
    for (int i = 0; i < e->body->checks.count; i++)
        e->values[e->body->checks.items[i].count->id].needed = true;
}

static struct body_extraction extract_body(struct lowering *g, const struct open_loop *open,
                                           const struct output *outputs, int count,
                                           bool with_checks)
{
    struct body_extraction e = {g, open->loop, arena_new(g->arena, struct program, 1),
                                .values = arena_new(g->arena, struct body_value, g->values.count)};
    e.loop.body = e.body;
    e.loop.carry_count = open->carries.count;
    e.loop.xs_count = open->xs.count;
    e.body->extents_vary = g->questions.count > 0;
    e.values[open->step->id].copy = append(&e, (struct value){.primitive = PRIM_SCALAR,
                                                              .type = SCALAR_INT,
                                                              .dtype = DTYPE_INT64,
                                                              .scalar = RUN_STEP});
    for (int i = 0; i < open->carries.count; i++)
        add_operand(&e, open->carries.items[i].operand, open->carries.items[i].parameter,
                    outputs[i].type);
    for (int i = 0; i < open->xs.count; i++)
        add_operand(&e, open->xs.items[i].operand, open->xs.items[i].parameter,
                    type_of(open->xs.items[i].parameter));
    analyse_values(&e);

    for (int i = 0; i < count; i++)
        e.values[outputs[i].value->id].needed = true;
    need_operands(&e);
    if (with_checks) {
        take_checks(&e, open->first_check);
        need_operands(&e);
    }
    copy_needed(&e);
    for (int i = 0; i < count; i++) {
        list_push(g->arena, &e.body->outputs, outputs[i]);
        e.body->outputs.items[i].value = e.values[outputs[i].value->id].copy;
    }
    loop_find_channels(g->arena, &e.loop);
    return e;
}

/* ---- Closing ---- */

static struct value *build_result(struct lowering *g, struct value *call, int result)
{
    const struct loop *loop = call->loop;
    struct array_type type = loop->body->outputs.items[result].type;
    if (result >= loop->carry_count) {
        if (type.shape.rank == MAX_RANK)
            arena_fail(g->arena, STATUS_LIMIT, "an array may have at most %d axes", MAX_RANK);
        type.shape = shape_of_rows(&type.shape, loop->length);
    }
    return build_value(g, (struct value){.primitive = PRIM_RESULT,
                                         .type = dtype_scalar(type.dtype),
                                         .dtype = type.dtype,
                                         .shape = type.shape,
                                         OPERANDS(call),
                                         .result = result});
}

static struct value *build_loop_value(struct lowering *g, const struct loop *loop,
                                      struct value *const *operands)
{
    return build_value(g, (struct value){.primitive = PRIM_LOOP,
                                         .operands = (struct value **)operands,
                                         .operand_count = loop->body->inputs.count,
                                         .loop = arena_copy(g->arena, loop, sizeof *loop)});
}

static struct value **build_results(struct lowering *g, struct value *call)
{
    const struct loop *loop = call->loop;
    struct value **results = arena_new(g->arena, struct value *, loop->body->outputs.count);
    for (int i = 0; i < loop->body->outputs.count; i++)
        results[i] = loop->length == 0 && i < loop->carry_count ? call->operands[i]
                                                                : build_result(g, call, i);
    return results;
}

struct value **build_loop(struct lowering *g, const struct loop *loop,
                          struct value *const *operands)
{
    return build_results(g, build_loop_value(g, loop, operands));
}

/* A check whose count varies is the body's now. Any other is made once, if the loop is needed. */
static void settle_checks(const struct body_extraction *e, const struct value *call)
{
    struct lowering *g = e->g;
    for (int i = 0, count = g->checks.count; i < count; i++) {
        struct guarded_check guarded = g->checks.items[i];
        if (e->values[guarded.check.count->id].varies)
            g->checks.items[i].done = true;
        else if (!guarded.done && e->values[guarded.subject->id].needed)
            list_push(g->arena, &g->checks, {guarded.check, .subject = call});
    }
}

static struct output plain_output(struct value *value)
{
    return (struct output){.name = "step",
                           .type = {.dtype = scalar_dtype(value->type), .shape = value->shape},
                           .value = value};
}

static bool is_sum(const struct value *value)
{
    return value->primitive == PRIM_REDUCE && value->reduce.reducer == REDUCE_SUM;
}

static struct value *build_total(struct lowering *g, struct value *counts)
{
    if (counts->shape.rank == 0)
        return counts;
    return build_value(g, (struct value){.primitive = PRIM_REDUCE,
                                         .type = SCALAR_INT,
                                         OPERANDS(counts),
                                         .reduce = {.reducer = REDUCE_SUM,
                                                    .axes = (1U << counts->shape.rank) - 1}});
}

/* A check sums over the channels, which an element-wise loop cannot. So each channel carries its
 * own count, and those are summed after the last step. Returns NULL if the loop is not element-wise
 * even then. */
static struct value **close_with_counts(struct lowering *g, const struct open_loop *open,
                                        const struct output *outputs, int count,
                                        const struct check *checks, int check_count)
{
    struct open_loop counting = {open->loop, open->step, .xs = open->xs};
    LIST(struct output) all = {0};
    for (int i = 0; i < check_count; i++) {
        struct value *faults = checks[i].count;
        faults = is_sum(faults) ? faults->operands[0] : faults;
        struct value *none = build_constant(g, SCALAR_INT, (union number){0}, &faults->shape);
        struct value *terms[] = {loop_carry(g, &counting, none), faults};
        list_push(g->arena, &all,
                  plain_output(build_pointwise(g, pointwise_form_for("add", SCALAR_INT), terms)));
    }
    for (int i = 0; i < open->carries.count; i++)
        list_push(g->arena, &counting.carries, open->carries.items[i]);
    for (int i = 0; i < count; i++)
        list_push(g->arena, &all, outputs[i]);

    struct body_extraction e = extract_body(g, &counting, all.items, all.count, false);
    if (!e.loop.elementwise)
        return NULL;
    struct value *call = build_loop_value(g, &e.loop, e.operands.items);
    struct value **results = build_results(g, call);
    settle_checks(&e, call);
    for (int i = 0; i < check_count; i++) {
        struct guarded_check total = {checks[i], .subject = call};
        total.check.count = build_total(g, results[i]);
        list_push(g->arena, &g->checks, total);
    }
    return results + check_count;
}

struct value **loop_close_stored(struct lowering *g, struct open_loop *open,
                                 const struct output *outputs, int count)
{
    assert(count == open->carries.count || !open->loop.conditional);
    struct body_extraction e = extract_body(g, open, outputs, count, true);
    struct check *checks = e.body->checks.items;
    int check_count = e.body->checks.count;
    if (e.loop.elementwise && check_count) {
        struct value **results = close_with_counts(g, open, outputs, count, checks, check_count);
        if (results)
            return results;
        e.loop.elementwise = false;
    }
    for (int i = 0; i < check_count; i++)
        checks[i].count = e.values[checks[i].count->id].copy;
    struct value *call = build_loop_value(g, &e.loop, e.operands.items);
    settle_checks(&e, call);
    return build_results(g, call);
}

struct value **loop_close(struct lowering *g, struct open_loop *open, struct value *const *outputs,
                          int count)
{
    struct output *plain = arena_new(g->arena, struct output, count);
    for (int i = 0; i < count; i++)
        plain[i] = plain_output(outputs[i]);
    return loop_close_stored(g, open, plain, count);
}

/* ---- Reading a body ---- */

/* Builds the value again from other operands, which may let it fold. */
static struct value *rebuild(struct lowering *g, struct value draft)
{
    struct view view = {.shape = draft.shape};
    switch (draft.primitive) {
    case PRIM_POINTWISE:
        return build_pointwise(g, draft.form, draft.operands);
    case PRIM_CONVERT:
        return build_convert(g, draft.operands[0], draft.type);
    case PRIM_RESHAPE:
        return build_reshape(g, draft.operands[0], &draft.shape);
    case PRIM_VIEW:
        memcpy(view.axes, draft.view, draft.operands[0]->shape.rank * sizeof *draft.view);
        return build_view(g, draft.operands[0], &view);
    default:
        return build_value(g, draft);
    }
}

struct value **loop_inline(struct lowering *g, const struct loop *loop, struct value *step,
                           struct value *const *arguments)
{
    const struct program *body = loop->body;
    struct value **built = arena_new(g->arena, struct value *, body->values.count);
    for (int id = 0; id < body->values.count; id++) {
        struct value draft = *body->values.items[id];
        struct value **operands = arena_new(g->arena, struct value *, draft.operand_count);
        for (int i = 0; i < draft.operand_count; i++)
            operands[i] = built[draft.operands[i]->id];
        draft.operands = operands;
        built[id] = value_is_step(&draft)           ? step
                    : draft.primitive == PRIM_INPUT ? arguments[draft.input.index]
                                                    : rebuild(g, draft);
    }
    for (int i = 0; i < body->checks.count; i++) {
        struct guarded_check again = {body->checks.items[i], .subject = NULL};
        again.check.count = built[again.check.count->id];
        again.subject = build_constant(g, SCALAR_INT, (union number){0}, NO_AXES);
        if (again.check.fatal)
            list_push(g->arena, &g->checks, again);
    }
    struct value **outputs = arena_new(g->arena, struct value *, body->outputs.count);
    for (int i = 0; i < body->outputs.count; i++)
        outputs[i] = built[body->outputs.items[i].value->id];
    return outputs;
}
