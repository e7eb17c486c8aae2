/* Plans a loop that is not element-wise. Its body gets a plan of its own, which the runtime runs
 * once for each step (struct planned_loop). */
#include "server/compiler/plan/planner/planner.h"

/* A step that runs ahead of its test must leave the carries before it intact, and so copies those
 * that it would update in place. Beyond this size, that takes longer than waiting for the test. */
enum { MAX_COPIED_BYTES = 8 << 20 };

/* ---- The program of one step ---- */

struct step_writer {
    struct arena *arena;
    const struct loop *loop;
    struct program *program;
};

static struct value *append(struct step_writer *w, struct value value)
{
    value.id = w->program->values.count;
    value.dtype = value.dtype ? value.dtype : scalar_dtype(value.type);
    value.operands = arena_copy(w->arena, value.operands, value.operand_count * sizeof(void *));
    list_push(w->arena, &w->program->values, arena_copy(w->arena, &value, sizeof value));
    return w->program->values.items[value.id];
}

static struct value *step_number(struct step_writer *w, const struct shape *shape)
{
    return append(
        w, (struct value){
               .primitive = PRIM_SCALAR, .type = SCALAR_INT, .shape = *shape, .scalar = RUN_STEP});
}

/* Makes the program's input at that index all the rows of which `row` is one. */
static struct value *input_of_rows(struct step_writer *w, int index, struct value row)
{
    struct shape shape = shape_of_rows(&row.shape, w->loop->length);
    w->program->inputs.items[index] = (struct array_type){.dtype = row.dtype, .shape = shape};
    return append(w, (struct value){.primitive = PRIM_INPUT,
                                    .type = row.type,
                                    .dtype = row.dtype,
                                    .shape = shape,
                                    .input.index = index});
}

static struct value *read_row(struct step_writer *w, const struct value *row)
{
    struct value *xs = input_of_rows(w, row->input.index, *row);
    struct value *slice = append(w, (struct value){.primitive = PRIM_SLICE,
                                                   .type = row->type,
                                                   .shape = shape_of_rows(&row->shape, 1),
                                                   OPERANDS(xs, step_number(w, NO_AXES))});
    return append(
        w, (struct value){
               .primitive = PRIM_RESHAPE, .type = row->type, .shape = row->shape, OPERANDS(slice)});
}

/* The ys, which are the input at that index, with this step's row written to them. */
static struct value *write_row(struct step_writer *w, int index, struct value *row)
{
    struct value whole = {.type = row->type, .dtype = scalar_dtype(row->type), .shape = row->shape};
    struct value *ys = input_of_rows(w, index, whole);
    struct view_axis *position = arena_new(w->arena, struct view_axis, 1);
    int64_t size = 1;
    for (int axis = row->shape.rank - 1; axis >= 0; size *= row->shape.extent[axis--])
        position->step[axis] = size;

    struct value draft = {.primitive = PRIM_CONSTANT, .type = SCALAR_INT, .shape = row->shape};
    draft.constant.i = size;
    struct value *shift =
        append(w, (struct value){.primitive = PRIM_POINTWISE,
                                 .type = SCALAR_INT,
                                 .shape = row->shape,
                                 OPERANDS(step_number(w, &row->shape), append(w, draft)),
                                 .form = pointwise_form_for("multiply", SCALAR_INT)});
    return append(w, (struct value){.primitive = PRIM_UPDATE,
                                    .type = row->type,
                                    .shape = ys->shape,
                                    OPERANDS(ys, row, shift),
                                    .view = position});
}

/* The body, with whole xs and ys. `is_used` is by result: ys that are not become empty. */
static const struct program *write_step(struct arena *arena, const struct loop *loop,
                                        const bool *is_used)
{
    const struct program *body = loop->body;
    struct step_writer w = {arena, loop, arena_new(arena, struct program, 1)};
    struct program *program = w.program;
    program->extents_vary = body->extents_vary;
    for (int i = 0; i < body->inputs.count; i++)
        list_push(arena, &program->inputs, body->inputs.items[i]);

    struct value **copies = arena_new(arena, struct value *, body->values.count);
    for (int id = 0; id < body->values.count; id++) {
        const struct value *value = body->values.items[id];
        int xs = value->primitive == PRIM_INPUT ? value->input.index - loop->carry_count : NONE;
        copies[id] = xs >= 0 && xs < loop->xs_count ? read_row(&w, value) : append(&w, *value);
        for (int i = 0; i < value->operand_count; i++)
            copies[id]->operands[i] = copies[value->operands[i]->id];
    }
    for (int i = 0; i < body->checks.count; i++) {
        list_push(arena, &program->checks, body->checks.items[i]);
        program->checks.items[i].count = copies[body->checks.items[i].count->id];
    }
    for (int i = 0; i < body->outputs.count; i++) {
        struct output output = body->outputs.items[i];
        output.value = copies[output.value->id];
        if (i >= loop->carry_count) {
            list_push(arena, &program->inputs, {0});
            struct value nothing = {
                .primitive = PRIM_CONSTANT, .type = output.value->type, .shape = {1, {0}}};
            output.value = is_used[i] ? write_row(&w, program->inputs.count - 1, output.value)
                                      : append(&w, nothing);
            output.type.shape = output.value->shape;
        }
        list_push(arena, &program->outputs, output);
    }
    return program;
}

/* ---- The loop ---- */

static bool calls_user_kernel(const struct program *program)
{
    for (int id = 0; id < program->values.count; id++) {
        const struct value *value = program->values.items[id];
        if ((value->primitive == PRIM_CALL && value->call->kernel) ||
            (value->primitive == PRIM_LOOP && calls_user_kernel(value->loop->body)))
            return true;
    }
    return false;
}

/* A CPU would gain nothing, and a user's kernel may rely on the condition to stay in bounds. */
static bool may_run_ahead(const struct planner *planner, const struct planned_loop *planned)
{
    const struct loop *loop = planned->loop;
    uint64_t copied = 0;
    for (int i = 0; i < loop->carry_count; i++)
        if (planned->step->output_base[i] == i)
            copied += array_data_bytes(&loop->body->inputs.items[i]);
    return loop->conditional && planner->target->architecture && copied <= MAX_COPIED_BYTES &&
           !calls_user_kernel(loop->body);
}

static bool reads_input(const struct plan *plan, int index)
{
    for (int i = 0; i < plan->buffers.count; i++)
        if (plan->buffers.items[i].region == REGION_INPUT && plan->buffers.items[i].index == index)
            return true;
    return false;
}

/* Whether it has a condition that may fail before the first step. */
static bool may_run_no_step(const struct value *value)
{
    if (!value->loop->conditional)
        return false;
    const struct value *first = value->operands[value->loop->carry_count - 1];
    return first->primitive != PRIM_CONSTANT || !first->constant.b;
}

static int add_temporary(struct planner *planner, const struct array_type *type)
{
    struct buffer buffer = {
        .region = REGION_SCRATCH, .dtype = type->dtype, .shape = type->shape, .report = NONE};
    list_push(planner->arena, &planner->plan->buffers, buffer);
    return planner->plan->buffers.count - 1;
}

void legalize_loop(struct planner *planner, struct planned_value *planned, const bool *is_used)
{
    struct arena *arena = planner->arena;
    const struct loop *loop = planned->value.loop;
    struct planned_loop *steps = planned->steps = arena_new(arena, struct planned_loop, 1);
    steps->loop = loop;
    steps->step = plan_nested(planner, write_step(arena, loop, is_used));
    steps->tests_first = may_run_no_step(planned->origin);
    steps->runs_ahead = may_run_ahead(planner, steps);

    for (int i = 0; i < planned->value.operand_count; i++) {
        const struct array_type *type = &loop->body->inputs.items[i];
        bool is_read = reads_input(steps->step, i), is_carry = i < loop->carry_count;
        bool is_empty = shape_count(&type->shape) == 0;
        struct planned_value *operand = operand_of(planned, i);
        if (is_read || (is_carry && steps->tests_first && !is_empty)) {
            operand = materialize_outside_tables(planner, operand, type->dtype);
            planned->value.operands[i] = &operand->value;
            list_push(arena, &steps->operands, operand->buffer);
        } else {
            list_push(arena, &steps->operands, NONE);
        }
        if (!is_carry)
            continue;
        bool alternates = steps->runs_ahead || (is_read && steps->step->output_base[i] != i);
        list_push(arena, &steps->alternates,
                  alternates && !is_empty ? add_temporary(planner, type) : NONE);
    }
    for (int i = 0; i < loop->body->outputs.count; i++)
        list_push(arena, &steps->results, NONE);
}
