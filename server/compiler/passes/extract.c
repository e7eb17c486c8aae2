/* Copies lowered values into programs. By choosing which to copy, it does dead code elimination
 * and loop-invariant code motion, and splits a graph into stages. The last two share one estimate
 * of what a value costs to compute again. */
#include "server/compiler/passes/extract.h"

/* A program that is being filled with copies of the lowered values. Both arrays are indexed by the
 * id of the original. */
struct extraction {
    struct program *program;
    bool *needed;
    struct value **copies; /* set early for a value that becomes an input */
};

static struct extraction start_extraction(struct lowering *g)
{
    struct extraction s = {arena_new(g->arena, struct program, 1),
                           arena_new(g->arena, bool, g->values.count),
                           arena_new(g->arena, struct value *, g->values.count)};
    for (int i = 0; i < g->graph->inputs.count; i++) {
        const struct binding *binding = &g->bindings[i];
        list_push(g->arena, &s.program->inputs,
                  binding->kind == BINDING_ARRAY ? binding->type : (struct array_type){0});
    }
    return s;
}

static void need_operands(struct lowering *g, struct extraction *s)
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

/* Adds an input to the program, which stands for the value from now on. */
static void make_input(struct lowering *g, struct extraction *s, const struct value *value)
{
    s->copies[value->id] = append(g, s->program,
                                  (struct value){.primitive = PRIM_INPUT,
                                                 .type = value->type,
                                                 .dtype = value->dtype,
                                                 .shape = value->shape,
                                                 .input.index = s->program->inputs.count});
    list_push(g->arena, &s->program->inputs, {.dtype = value->dtype, .shape = value->shape});
}

/* As start_extraction, with the values that earlier stages have kept as further inputs. */
static struct extraction start_stage(struct lowering *g)
{
    struct extraction s = start_extraction(g);
    for (int i = 0; i < g->kept.count; i++)
        if (g->kept.items[i])
            make_input(g, &s, g->kept.items[i]);
        else
            list_push(g->arena, &s.program->inputs, {0});
    return s;
}

static void copy_needed(struct lowering *g, struct extraction *s)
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
    bool is_index_work; /* see find_index_work */
    int work;           /* for each element, since the last value that is in memory anyway */
};

/* Whether it changes even if its operands do not. Outside loops a call counts as changing: it may
 * be a user's kernel, which they expect to run every time. So does any PRIM_LOOP, whose body may
 * draw random values. */
static bool varies_by_itself(const struct lowering *g, const struct value *value,
                             struct hoisting_policy policy)
{
    if (value->primitive == PRIM_SCALAR)
        return !value_is_known(value);
    if (value->primitive != PRIM_INPUT)
        return value->primitive == PRIM_LOOP ||
               (policy.only_constants && value->primitive == PRIM_CALL);
    return policy.only_constants || g->bindings[value->input.index].loop_variance != LOOP_INVARIANT;
}

static struct value_analysis *analyse_values(struct lowering *g, const struct extraction *stage,
                                             struct hoisting_policy policy)
{
    struct value_analysis *analyses = arena_new(g->arena, struct value_analysis, g->values.count);
    for (int id = 0; id < g->values.count; id++) {
        const struct value *value = g->values.items[id];
        struct value_analysis *analysis = &analyses[id];
        analysis->varies = stage->copies[id] || varies_by_itself(g, value, policy);
        if (stage->copies[id])
            continue;
        analysis->work = value_work(value);
        for (int i = 0; i < value->operand_count; i++) {
            const struct value_analysis *operand = &analyses[value->operands[i]->id];
            analysis->varies |= operand->varies;
            analysis->work += analysis->work < EXPENSIVE_WORK ? operand->work : 0;
        }
    }
    return analyses;
}

/* Fewer indices are sorted sooner than a run of their own could be started. */
enum { LEAST_KEPT_INDICES = 1 << 14 };

static bool sorts_keys(const struct value *value)
{
    return value->primitive == PRIM_CALL && value->call->routine == &routine_sort_keys;
}

/* Programs often scatter new values at the same indices, run after run. This marks the work that
 * can then be kept: the sort of indices that come from inputs by plain arithmetic, a routine's
 * INDEX_OPERAND that is made in such ways, and the checks of those inputs. It is done again
 * whenever they are other arrays. */
static void find_index_work(struct lowering *g, const struct extraction *stage,
                            struct value_analysis *analyses)
{
    struct value **values = g->values.items;
    bool *is_plain = arena_new(g->arena, bool, g->values.count);
    bool *is_sorted = arena_new(g->arena, bool, g->values.count); /* or goes into what is */
    for (int id = 0; id < g->values.count; id++) {
        is_plain[id] = !stage->copies[id] &&
                       (value_work(values[id]) < EXPENSIVE_WORK || sorts_keys(values[id])) &&
                       (values[id]->primitive != PRIM_SCALAR || value_is_known(values[id]));
        for (int i = 0; i < values[id]->operand_count; i++)
            is_plain[id] &= is_plain[values[id]->operands[i]->id];
    }
    for (int id = g->values.count - 1; id >= 0; id--) {
        const struct value *value = values[id];
        if (value->primitive == PRIM_RESULT && sorts_keys(value->operands[0]) &&
            shape_count(&value->shape) >= LEAST_KEPT_INDICES && is_plain[id])
            is_sorted[id] = analyses[id].is_index_work = true;
        uint32_t indices = value->primitive == PRIM_CALL ? value->call->index_operands : 0;
        for (; indices; indices &= indices - 1) {
            int operand = value->operands[__builtin_ctz(indices)]->id;
            if (is_plain[operand])
                is_sorted[operand] = analyses[operand].is_index_work = true;
        }
        for (int i = 0; is_sorted[id] && i < value->operand_count; i++)
            is_sorted[value->operands[i]->id] = true;
    }

    /* From here on, a plain value must also read no other inputs than those. */
    bool *reads_indices = arena_new(g->arena, bool, g->values.count);
    for (int id = 0; id < g->values.count; id++) {
        if (values[id]->primitive == PRIM_INPUT)
            is_plain[id] &= reads_indices[id] = is_sorted[id];
        for (int i = 0; i < values[id]->operand_count; i++) {
            is_plain[id] &= is_plain[values[id]->operands[i]->id];
            reads_indices[id] |= reads_indices[values[id]->operands[i]->id];
        }
    }
    for (int i = 0; i < stage->program->checks.count; i++) {
        const struct value *count = stage->program->checks.items[i].count;
        analyses[count->id].is_index_work = count->primitive == PRIM_REDUCE &&
                                            reads_indices[count->id] &&
                                            is_plain[count->operands[0]->id];
    }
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
    if (analysis.is_index_work)
        return true;
    if (analysis.varies || value_rearranges(value) || value->primitive == PRIM_CALL)
        return false;
    return value->primitive == PRIM_RESULT ||
           (analysis.work >= policy.min_work && shape_count(&value->shape) <= most &&
            hoisted_bytes(value) <= policy.budget);
}

static void forget_unread_inputs(struct lowering *g, struct program *program)
{
    struct array_type *read = arena_new(g->arena, struct array_type, program->inputs.count);
    for (int id = 0; id < program->values.count; id++) {
        const struct value *value = program->values.items[id];
        if (value->primitive == PRIM_INPUT)
            read[value->input.index] = program->inputs.items[value->input.index];
    }
    memcpy(program->inputs.items, read, program->inputs.count * sizeof *read);
}

/* Turns the expensive invariants that the step needs into inputs, which the hoisted program
 * computes. */
static void hoist_invariants(struct lowering *g, struct extraction *step,
                             struct hoisting_policy policy)
{
    struct value_analysis *analyses = analyse_values(g, step, policy);
    if (policy.only_constants)
        find_index_work(g, step, analyses);
    struct extraction hoisted = start_extraction(g);
    int64_t most = max_hoisted_elements(hoisted.program);
    for (int id = g->values.count - 1; id >= 0; id--) {
        struct value *value = g->values.items[id];
        if (!step->needed[id] || step->copies[id])
            continue;
        if (!is_worth_hoisting(value, analyses[id], policy, most)) {
            for (int i = 0; i < value->operand_count; i++)
                step->needed[value->operands[i]->id] = true;
            continue;
        }
        struct array_type type = {.dtype = value->dtype, .shape = value->shape};
        make_input(g, step, value);
        list_push(g->arena, &hoisted.program->outputs, {.name = "kept", type, value});
        hoisted.needed[id] = true;
        policy.budget -=
            policy.only_constants && !analyses[id].is_index_work ? hoisted_bytes(value) : 0;
    }
    if (hoisted.program->outputs.count == 0)
        return;
    copy_needed(g, &hoisted);
    for (int i = 0; i < hoisted.program->outputs.count; i++) {
        struct output *output = &hoisted.program->outputs.items[i];
        output->value = hoisted.copies[output->value->id];
    }
    forget_unread_inputs(g, hoisted.program);
    g->result->hoisted = hoisted.program;
    g->result->hoisted_across_runs = policy.only_constants;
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

static void need_outputs(struct extraction *s, const struct output *outputs, int count)
{
    for (int i = 0; i < count; i++) {
        s->needed[outputs[i].value->id] = true;
        if (outputs[i].exponent)
            s->needed[outputs[i].exponent->id] = true;
    }
}

/* Adds the checks of the values that `live` needs, unless an earlier stage has made them. */
static void need_checks(struct lowering *g, struct extraction *s, const struct extraction *live)
{
    for (int i = 0; i < g->checks.count; i++) {
        struct guarded_check *guarded = &g->checks.items[i];
        if (guarded->done || !live->needed[guarded->subject->id])
            continue;
        guarded->done = true;
        if (s->needed[guarded->check.count->id])
            continue;
        s->needed[guarded->check.count->id] = true;
        list_push(g->arena, &s->program->checks, guarded->check);
    }
}

/* An extraction with the checks that go with these outputs. */
static struct extraction select_checks(struct lowering *g, const struct output *outputs, int count)
{
    struct extraction live = start_stage(g), step = start_stage(g);
    need_outputs(&live, outputs, count);
    need_operands(g, &live);
    need_checks(g, &step, &live);
    return step;
}

static void finish_program(struct lowering *g, struct extraction step, const struct output *outputs,
                           int count)
{
    struct program *program = g->result->program = step.program;
    program->extents_vary = g->questions.count > 0;
    need_outputs(&step, outputs, count);
    if (is_loop(g) && !g->result->repeats)
        hoist_invariants(g, &step, across_steps);
    else if (has_array_input(g))
        hoist_invariants(g, &step, across_runs);
    copy_needed(g, &step);

    for (int i = 0; i < program->checks.count; i++)
        program->checks.items[i].count = step.copies[program->checks.items[i].count->id];
    for (int i = 0; i < count; i++) {
        struct output output = outputs[i];
        output.value = step.copies[output.value->id];
        output.exponent = output.exponent ? step.copies[output.exponent->id] : NULL;
        list_push(g->arena, &program->outputs, output);
    }
}

void extract_programs(struct lowering *g, const struct output *outputs, int count)
{
    finish_program(g, select_checks(g, outputs, count), outputs, count);
}

/* ---- Stages ---- */

/* By id, whether the stage computes a value, and that costs more than reading it back. A routine's
 * operands count too, being in memory anyway. */
static bool *find_worth_keeping(struct lowering *g, const struct extraction *stage,
                                const struct value *question)
{
    struct extraction computed = start_stage(g);
    memcpy(computed.needed, stage->needed, g->values.count * sizeof(bool));
    computed.needed[question->id] = true;
    need_operands(g, &computed);

    const struct value_analysis *analyses = analyse_values(g, &computed, across_steps);
    int64_t most = max_hoisted_elements(computed.program);
    bool *worth = arena_new(g->arena, bool, g->values.count);
    for (int id = 0; id < g->values.count; id++) {
        const struct value *value = g->values.items[id];
        if (value->primitive == PRIM_RESULT) {
            worth[id] = computed.needed[value->operands[0]->id];
        } else if (value_has_results(value)) {
            for (int i = 0; computed.needed[id] && i < value->operand_count; i++) {
                const struct value *operand = value->operands[i];
                while (value_rearranges(operand) &&
                       shape_count(&operand->operands[0]->shape) <= shape_count(&operand->shape))
                    operand = operand->operands[0];
                worth[operand->id] |= operand->primitive == PRIM_POINTWISE;
            }
        } else if (computed.needed[id] && !value_rearranges(value)) {
            bool expensive = analyses[id].work > CHEAP_WORK || value->primitive == PRIM_GATHER;
            worth[id] = value_work(value) == EXPENSIVE_WORK || value->primitive == PRIM_UPDATE ||
                        (expensive && shape_count(&value->shape) <= most);
        }
    }
    return worth;
}

static struct output kept_output(const char *name, struct value *value, enum dtype dtype)
{
    return (struct output){.name = name, .type = {dtype, .shape = value->shape}, .value = value};
}

struct cut *extract_stage(struct lowering *g, struct value *question, bool *live)
{
    struct cut *cut = arena_new(g->arena, struct cut, 1);
    bool *was_done = arena_new(g->arena, bool, g->checks.count);
    for (int i = 0; i < g->checks.count; i++)
        was_done[i] = g->checks.items[i].done;
    LIST(struct output) outputs = {0};
    list_push(g->arena, &outputs, kept_output("answer", question, scalar_dtype(question->type)));
    struct extraction stage = select_checks(g, outputs.items, 1);
    const bool *worth = find_worth_keeping(g, &stage, question);

    /* A check that is still to be made needs its count. */
    for (int i = 0; i < g->checks.count; i++)
        live[g->checks.items[i].check.count->id] |= !g->checks.items[i].done;
    for (int id = g->values.count - 1; id >= 0; id--) {
        struct value *value = g->values.items[id];
        if (!live[id] || stage.copies[id])
            continue;
        if (worth[id])
            list_push(g->arena, &outputs, kept_output("kept", value, value->dtype));
        for (int i = 0; !worth[id] && i < value->operand_count; i++)
            live[value->operands[i]->id] = true;
    }
    /* Later stages do not look beneath a kept value, so this one makes the checks there. */
    struct extraction beneath = start_stage(g);
    need_outputs(&beneath, outputs.items, outputs.count);
    need_operands(g, &beneath);
    need_checks(g, &stage, &beneath);
    finish_program(g, stage, outputs.items, outputs.count);

    for (int i = 0; i < g->kept.count; i++)
        if (g->kept.items[i] && !live[g->kept.items[i]->id])
            list_push(g->arena, &cut->dropped, i);
    for (int i = 1; i < outputs.count; i++)
        list_push(g->arena, &cut->kept, outputs.items[i].value->id);
    for (int i = 0; i < g->checks.count; i++)
        if (g->checks.items[i].done && !was_done[i])
            list_push(g->arena, &cut->checks, i);
    return cut;
}
