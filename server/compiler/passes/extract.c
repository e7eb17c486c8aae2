#include "server/compiler/passes/extract.h"

/* A program being made of copies of the lowered values. Both arrays go by a value's id there. */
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

/* ---- Computing once what does not change ---- */

/* Arithmetic that costs less than reading its result back from memory. */
enum { CHEAP_WORK = 16, EXPENSIVE_WORK = 1000 };

/* Which values a setup takes on. */
struct keeping {
    bool only_constants; /* nothing repeats, so every input may differ at the next run */
    int least_work;
    int64_t room; /* in bytes */
};

static const struct keeping for_steps = {.least_work = CHEAP_WORK + 1, .room = INT64_MAX};
/* What would take a kernel of its own at every run, such as a designed filter. */
static const struct keeping for_runs = {
    .only_constants = true, .least_work = EXPENSIVE_WORK, .room = 1 << 20};

struct survey {
    bool moves;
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

/* A call may be of a client's kernel, which is theirs to see run. */
static bool starts_motion(const struct lowering *g, const struct value *value,
                          struct keeping keeping)
{
    if (value->primitive == PRIM_SCALAR)
        return !value_is_known(value);
    if (value->primitive != PRIM_INPUT)
        return keeping.only_constants && value->primitive == PRIM_CALL;
    return keeping.only_constants ||
           g->bindings[value->input.index].loop_variance != LOOP_INVARIANT;
}

static struct survey *survey_values(struct lowering *g, struct keeping keeping)
{
    struct survey *surveys = arena_new(g->arena, struct survey, g->values.count);
    for (int id = 0; id < g->values.count; id++) {
        const struct value *value = g->values.items[id];
        struct survey *survey = &surveys[id];
        survey->moves = starts_motion(g, value, keeping);
        survey->work = own_work(value);
        for (int i = 0; i < value->operand_count; i++) {
            const struct survey *operand = &surveys[value->operands[i]->id];
            survey->moves |= operand->moves;
            survey->work += survey->work < EXPENSIVE_WORK ? operand->work : 0;
        }
    }
    return surveys;
}

/* A value that would be fused away may be far larger than memory. So none is kept that has more
 * elements than both this and the largest input. */
static int64_t most_kept_elements(const struct program *program)
{
    int64_t most = 1 << 24;
    for (int i = 0; i < program->inputs.count; i++) {
        int64_t count = shape_count(&program->inputs.items[i].shape);
        most = count > most ? count : most;
    }
    return most;
}

static int64_t kept_bytes(const struct value *value)
{
    return shape_count(&value->shape) * (int64_t)dtypes[value->dtype].size;
}

/* What only rearranges is best kept as its source, which a product then reads in its own dtype. A
 * call is kept as its results. */
static bool is_worth_keeping(const struct value *value, struct survey survey,
                             struct keeping keeping, int64_t most)
{
    if (survey.moves || value_rearranges(value) || value->primitive == PRIM_CALL)
        return false;
    return value->primitive == PRIM_RESULT ||
           (survey.work >= keeping.least_work && shape_count(&value->shape) <= most &&
            kept_bytes(value) <= keeping.room);
}

/* Turns the dear fixed values that the step needs into inputs, which the setup computes. */
static void split_setup(struct lowering *g, struct selection *step, struct keeping keeping)
{
    const struct survey *surveys = survey_values(g, keeping);
    struct selection setup = start_selection(g);
    int64_t most = most_kept_elements(setup.program);
    for (int id = g->values.count - 1; id >= 0; id--) {
        struct value *value = g->values.items[id];
        if (!step->needed[id])
            continue;
        if (!is_worth_keeping(value, surveys[id], keeping, most)) {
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
        list_push(g->arena, &setup.program->outputs, {.name = "kept", type, value});
        setup.needed[id] = true;
        keeping.room -= keeping.only_constants ? kept_bytes(value) : 0;
    }
    if (setup.program->outputs.count == 0)
        return;
    copy_needed(g, &setup);
    for (int i = 0; i < setup.program->outputs.count; i++) {
        struct output *output = &setup.program->outputs.items[i];
        output->value = setup.copies[output->value->id];
    }
    g->result->hoisted = setup.program;
    g->result->hoisted_is_constant = keeping.only_constants;
}

static bool anything_moves(const struct lowering *g)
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
    if (anything_moves(g))
        split_setup(g, &step, for_steps);
    else if (has_array_input(g))
        split_setup(g, &step, for_runs);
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
