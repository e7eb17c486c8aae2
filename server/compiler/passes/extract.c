/* Dead code elimination and loop-invariant code motion, done while copying values into programs. */
#include "server/compiler/passes/extract.h"

/* A program that is being filled with copies of the lowered values. Both arrays are indexed by the
 * id of the original. */
struct selection {
    struct program *program;
    bool *needed;
    struct value **copies; /* set early for a value that becomes an input */
};

static struct selection start_selection(struct lowering *g)
{
    struct selection s = {arena_new(g->arena, struct program, 1),
                          arena_new(g->arena, bool, g->values.count),
                          arena_new(g->arena, struct value *, g->values.count)};
    for (int i = 0; i < g->graph->inputs.count; i++) {
        const struct binding *binding = &g->bindings[i];
        list_push(g->arena, &s.program->inputs,
                  binding->kind == BINDING_ARRAY ? binding->type : (struct array_type){0});
    }
    return s;
}

static void need_operands(struct lowering *g, struct selection *s)
{
    for (int id = g->values.count - 1; id >= 0; id--) {
        const struct value *value = g->values.items[id];
        for (int i = 0; s->needed[id] && !s->copies[id] && i < value->operand_count; i++)
            s->needed[value->operands[i]->id] = true;
    }
}

static struct value *append(struct lowering *g, struct program *program, struct value value)
{
    value.id = program->values.count;
    list_push(g->arena, &program->values, arena_copy(g->arena, &value, sizeof value));
    return program->values.items[value.id];
}

static void copy_needed(struct lowering *g, struct selection *s)
{
    need_operands(g, s);
    for (int id = 0; id < g->values.count; id++) {
        struct value value = *g->values.items[id];
        const struct value *call =
            value.primitive == PRIM_RESULT ? s->copies[value.operands[0]->id] : NULL;
        if ((!s->needed[id] || s->copies[id]) && !call)
            continue;
        struct value **operands = arena_new(g->arena, struct value *, value.operand_count);
        for (int i = 0; i < value.operand_count; i++)
            operands[i] = s->copies[value.operands[i]->id];
        value.operands = operands;
        s->copies[id] = append(g, s->program, value);
    }
}

/* ---- Hoisting ---- */

/* Work for each element, in instructions. Up to CHEAP_WORK, recomputing a value costs less than
 * reading it back from memory. */
enum { CHEAP_WORK = 16, EXPENSIVE_WORK = 1000 };

/* Which values are hoisted. */
struct hoisting_policy {
    bool only_constants; /* there is no loop, so every array may differ at the next run */
    int min_work;
    int64_t budget; /* in bytes */
};

static const struct hoisting_policy across_steps = {.min_work = CHEAP_WORK + 1,
                                                    .budget = INT64_MAX};
/* Outside loops, only what would take a kernel of its own at every run, such as a designed
 * filter. */
static const struct hoisting_policy across_runs = {
    .only_constants = true, .min_work = EXPENSIVE_WORK, .budget = 1 << 20};

struct value_analysis {
    bool varies;
    int work; /* for each element, since the last value that is in memory anyway */
};

static int own_work(const struct value *value)
{
    switch (value->primitive) {
    case PRIM_POINTWISE:
        return value->form->cost;
    case PRIM_REDUCE:
    case PRIM_FFT:
    case PRIM_FILTER:
    case PRIM_MATMUL:
    case PRIM_CALL:
        return EXPENSIVE_WORK;
    default:
        return 0;
    }
}

/* Whether it changes even if its operands do not. Outside loops a call counts as changing: it may
 * be a user's kernel, which they expect to run every time. */
static bool varies_by_itself(const struct lowering *g, const struct value *value,
                             struct hoisting_policy policy)
{
    if (value->primitive == PRIM_SCALAR)
        return !value_is_known(value);
    if (value->primitive != PRIM_INPUT)
        return policy.only_constants && value->primitive == PRIM_CALL;
    return policy.only_constants || g->bindings[value->input.index].loop_variance != LOOP_INVARIANT;
}

static struct value_analysis *analyse_values(struct lowering *g, struct hoisting_policy policy)
{
    struct value_analysis *analyses = arena_new(g->arena, struct value_analysis, g->values.count);
    for (int id = 0; id < g->values.count; id++) {
        const struct value *value = g->values.items[id];
        struct value_analysis *analysis = &analyses[id];
        analysis->varies = varies_by_itself(g, value, policy);
        analysis->work = own_work(value);
        for (int i = 0; i < value->operand_count; i++) {
            const struct value_analysis *operand = &analyses[value->operands[i]->id];
            analysis->varies |= operand->varies;
            analysis->work += analysis->work < EXPENSIVE_WORK ? operand->work : 0;
        }
    }
    return analyses;
}

/* A value that would be fused away may be far larger than memory. So a hoisted one has at most as
 * many elements as the largest input, or 2^24 if that is more. */
static int64_t max_hoisted_elements(const struct program *program)
{
    int64_t most = 1 << 24;
    for (int i = 0; i < program->inputs.count; i++) {
        int64_t count = shape_count(&program->inputs.items[i].shape);
        most = count > most ? count : most;
    }
    return most;
}

static int64_t hoisted_bytes(const struct value *value)
{
    return shape_count(&value->shape) * (int64_t)dtypes[value->dtype].size;
}

/* For a view or a conjugate its source is hoisted instead, which a matrix product then reads in its
 * stored dtype. For a call, its results are. */
static bool is_worth_hoisting(const struct value *value, struct value_analysis analysis,
                              struct hoisting_policy policy, int64_t most)
{
    if (analysis.varies || value_rearranges(value) || value->primitive == PRIM_CALL)
        return false;
    return value->primitive == PRIM_RESULT ||
           (analysis.work >= policy.min_work && shape_count(&value->shape) <= most &&
            hoisted_bytes(value) <= policy.budget);
}

/* Turns the expensive invariants that the step needs into inputs, which the hoisted program
 * computes. */
static void hoist_invariants(struct lowering *g, struct selection *step,
                             struct hoisting_policy policy)
{
    const struct value_analysis *analyses = analyse_values(g, policy);
    struct selection hoisted = start_selection(g);
    int64_t most = max_hoisted_elements(hoisted.program);
    for (int id = g->values.count - 1; id >= 0; id--) {
        struct value *value = g->values.items[id];
        if (!step->needed[id])
            continue;
        if (!is_worth_hoisting(value, analyses[id], policy, most)) {
            for (int i = 0; i < value->operand_count; i++)
                step->needed[value->operands[i]->id] = true;
            continue;
        }
        struct array_type type = {.dtype = value->dtype, .shape = value->shape};
        step->copies[id] = append(g, step->program,
                                  (struct value){.primitive = PRIM_INPUT,
                                                 .type = value->type,
                                                 .dtype = type.dtype,
                                                 .shape = type.shape,
                                                 .input.index = step->program->inputs.count});
        list_push(g->arena, &step->program->inputs, type);
        list_push(g->arena, &hoisted.program->outputs, {.name = "kept", type, value});
        hoisted.needed[id] = true;
        policy.budget -= policy.only_constants ? hoisted_bytes(value) : 0;
    }
    if (hoisted.program->outputs.count == 0)
        return;
    copy_needed(g, &hoisted);
    for (int i = 0; i < hoisted.program->outputs.count; i++) {
        struct output *output = &hoisted.program->outputs.items[i];
        output->value = hoisted.copies[output->value->id];
    }
    g->result->hoisted = hoisted.program;
    g->result->hoisted_is_constant = policy.only_constants;
}

static bool is_loop(const struct lowering *g)
{
    for (int i = 0; i < g->graph->inputs.count; i++)
        if (g->bindings[i].loop_variance != LOOP_INVARIANT)
            return true;
    return false;
}

static bool has_array_input(const struct lowering *g)
{
    for (int i = 0; i < g->graph->inputs.count; i++)
        if (g->bindings[i].kind == BINDING_ARRAY)
            return true;
    return false;
}

/* ---- The program ---- */

static void need_outputs(struct lowering *g, struct selection *s, const struct output *outputs)
{
    for (int i = 0; i < g->graph->outputs.count; i++) {
        s->needed[outputs[i].value->id] = true;
        if (outputs[i].exponent)
            s->needed[outputs[i].exponent->id] = true;
    }
}

void extract_programs(struct lowering *g, const struct output *outputs)
{
    struct selection live = start_selection(g), step = start_selection(g);
    struct program *program = g->result->program = step.program;
    need_outputs(g, &live, outputs);
    need_operands(g, &live);

    need_outputs(g, &step, outputs);
    for (int i = 0; i < g->checks.count; i++) {
        const struct guarded_check *guarded = &g->checks.items[i];
        if (!live.needed[guarded->subject->id] || step.needed[guarded->check.count->id])
            continue;
        step.needed[guarded->check.count->id] = true;
        list_push(g->arena, &program->checks, guarded->check);
    }
    if (is_loop(g))
        hoist_invariants(g, &step, across_steps);
    else if (has_array_input(g))
        hoist_invariants(g, &step, across_runs);
    copy_needed(g, &step);

    for (int i = 0; i < program->checks.count; i++)
        program->checks.items[i].count = step.copies[program->checks.items[i].count->id];
    for (int i = 0; i < g->graph->outputs.count; i++) {
        struct output output = outputs[i];
        output.value = step.copies[output.value->id];
        output.exponent = output.exponent ? step.copies[output.exponent->id] : NULL;
        list_push(g->arena, &program->outputs, output);
    }
}
