/* Plans a loop that is not one launch. Its body gets a plan of its own, which the runtime runs once
 * for each step (struct planned_loop). A long element-wise loop is such a loop too, whose steps are
 * *segments* of its kernel's, since nothing can interrupt a kernel. */
#include "server/compiler/plan/planner/planner.h"
#include "server/compiler/program/arithmetic.h"

enum {
    /* A step that runs ahead of its test must leave the carries before it intact, and so copies
     * those that it would update in place. Beyond this size, waiting for the test is quicker. */
    MAX_COPIED_BYTES = 8 << 20,
    MAX_EXPANSION_VALUES = 256,
    SEGMENTS_IN_LAUNCH = 16, /* a segment is that much shorter than the longest launch */
};

/* ---- The program of one step ---- */

struct step_writer {
    struct arena *arena;
    const struct planned_value *planned;
    const struct loop *loop;
    struct program *program;
    LIST(struct planned_value *) operands; /* for the program's inputs, up to the ys */
    struct value **copies;                 /* by the id of an outer value */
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

/* An input of the program, in that dtype. */
static struct value *read_input(struct step_writer *w, int index, enum dtype dtype,
                                const struct shape *shape)
{
    w->program->inputs.items[index] = (struct array_type){.dtype = dtype, .shape = *shape};
    return append(w, (struct value){.primitive = PRIM_INPUT,
                                    .type = dtype_scalar(dtype),
                                    .dtype = dtype,
                                    .shape = *shape,
                                    .input.index = index});
}

static int add_input(struct step_writer *w)
{
    list_push(w->arena, &w->program->inputs, {0});
    return w->program->inputs.count - 1;
}

/* ---- The xs ----
 *
 * Those that are made from far fewer elements, as arange(n) and sliding windows are, are an
 * *expansion*. Storing one would take memory for every step, so each step computes its own row. */

static bool can_compute_in_step(const struct planned_value *planned)
{
    switch (planned->value.primitive) {
    case PRIM_CONSTANT:
    case PRIM_IOTA:
    case PRIM_POINTWISE:
    case PRIM_CONVERT:
    case PRIM_ROUND:
    case PRIM_VIEW:
    case PRIM_RESHAPE:
    case PRIM_GATHER:
        return !is_stored(planned);
    case PRIM_SCALAR:
        return !is_stored(planned) && !value_is_step(&planned->value);
    default:
        return false;
    }
}

/* Whether the values that it starts from have at most *elements in all, which is counted down. */
static bool is_made_from(const struct planned_value *planned, int64_t *elements, int *values)
{
    if (!can_compute_in_step(planned))
        return (*elements -= shape_count(&planned->value.shape)) >= 0;
    bool is = --*values >= 0;
    for (int i = 0; is && i < planned->value.operand_count; i++)
        is = is_made_from(operand_of(planned, i), elements, values);
    return is;
}

static struct value *copy_expansion(struct step_writer *w, struct planned_value *planned)
{
    struct value **copy = &w->copies[planned->value.id];
    if (!*copy && !can_compute_in_step(planned)) {
        list_push(w->arena, &w->operands, planned);
        *copy = read_input(w, add_input(w), planned->value.dtype, &planned->value.shape);
    } else if (!*copy) {
        struct value draft = planned->value;
        draft.operands = arena_new(w->arena, struct value *, draft.operand_count);
        for (int i = 0; i < draft.operand_count; i++)
            draft.operands[i] = copy_expansion(w, operand_of(planned, i));
        *copy = append(w, draft);
    }
    return *copy;
}

/* The loop's operand at that index, with all its rows if it is among the xs. */
static struct value *read_operand(struct step_writer *w, int index)
{
    const struct loop *loop = w->loop;
    struct array_type type = loop->body->inputs.items[index];
    if (index < loop->carry_count || index >= loop->carry_count + loop->xs_count)
        return read_input(w, index, type.dtype, &type.shape);
    type.shape = shape_of_rows(&type.shape, loop->length);
    struct planned_value *xs = operand_of(w->planned, index);
    int64_t elements = shape_count(&type.shape) / 2;
    if (is_made_from(xs, &elements, &(int){MAX_EXPANSION_VALUES}))
        return copy_expansion(w, xs);
    return read_input(w, index, type.dtype, &type.shape);
}

static struct value *read_row(struct step_writer *w, const struct value *row)
{
    struct value *xs = read_operand(w, row->input.index);
    struct value *slice = append(w, (struct value){.primitive = PRIM_SLICE,
                                                   .type = row->type,
                                                   .shape = shape_of_rows(&row->shape, 1),
                                                   OPERANDS(xs, step_number(w, NO_AXES))});
    return append(
        w, (struct value){
               .primitive = PRIM_RESHAPE, .type = row->type, .shape = row->shape, OPERANDS(slice)});
}

/* ---- Steps and segments ---- */

/* The ys, which are the input at that index, with this step's row written to them. */
static struct value *write_row(struct step_writer *w, int index, struct value *row)
{
    struct shape whole = shape_of_rows(&row->shape, w->loop->length);
    struct value *ys = read_input(w, index, scalar_dtype(row->type), &whole);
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

static struct value *no_rows(struct step_writer *w, enum scalar type)
{
    return append(w, (struct value){.primitive = PRIM_CONSTANT, .type = type, .shape = {1, {0}}});
}

/* The body, with whole xs and ys. `is_used` is by result: ys that are not become empty. */
static void write_step(struct step_writer *w, const bool *is_used)
{
    struct arena *arena = w->arena;
    const struct loop *loop = w->loop;
    const struct program *body = loop->body;
    struct program *program = w->program;
    struct value **copies = arena_new(arena, struct value *, body->values.count);
    for (int id = 0; id < body->values.count; id++) {
        const struct value *value = body->values.items[id];
        int xs = value->primitive == PRIM_INPUT ? value->input.index - loop->carry_count : NONE;
        copies[id] = xs >= 0 && xs < loop->xs_count ? read_row(w, value) : append(w, *value);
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
            int ys = add_input(w);
            output.value =
                is_used[i] ? write_row(w, ys, output.value) : no_rows(w, output.value->type);
            output.type.shape = output.value->shape;
        }
        list_push(arena, &program->outputs, output);
    }
}

/* The same for an element-wise loop, whose kernel stores only its segment's rows of the ys. */
static void write_segment(struct step_writer *w, const bool *is_used, int64_t steps)
{
    const struct program *body = w->loop->body;
    struct loop *loop = arena_copy(w->arena, w->loop, sizeof *loop);
    loop->segment = steps;
    struct value **operands = arena_new(w->arena, struct value *, body->inputs.count);
    for (int i = 0; i < body->inputs.count; i++)
        operands[i] = read_operand(w, i);
    struct value *call = append(w, (struct value){.primitive = PRIM_LOOP,
                                                  .operands = operands,
                                                  .operand_count = body->inputs.count,
                                                  .loop = loop});
    for (int i = 0; i < body->outputs.count; i++) {
        struct output output = body->outputs.items[i];
        enum scalar type = output.value->type;
        bool is_ys = i >= loop->carry_count;
        struct shape *shape = &output.type.shape;
        *shape = is_ys ? shape_of_rows(shape, loop->length) : *shape;
        output.value = is_ys && !is_used[i] ? no_rows(w, type)
                                            : append(w, (struct value){.primitive = PRIM_RESULT,
                                                                       .type = type,
                                                                       .shape = *shape,
                                                                       OPERANDS(call),
                                                                       .result = i});
        *shape = output.value->shape;
        list_push(w->arena, &w->program->outputs, output);
        if (is_ys)
            add_input(w);
    }
}

/* Gives the loop that the runtime runs. `planned` gains any operands that its xs are made from. */
static const struct loop *write_program(struct planner *planner, struct planned_value *planned,
                                        const bool *is_used, struct program *program)
{
    struct arena *arena = planner->arena;
    const struct loop *loop = planned->value.loop;
    struct step_writer w = {arena, planned, loop, program,
                            .copies = arena_new(arena, struct value *, planner->values.count)};
    program->extents_vary = loop->body->extents_vary;
    for (int i = 0; i < loop->body->inputs.count; i++) {
        list_push(arena, &program->inputs, loop->body->inputs.items[i]);
        list_push(arena, &w.operands, operand_of(planned, i));
    }
    if (loop->elementwise) {
        int64_t steps = divide_up(loop_steps_in_launch(loop), SEGMENTS_IN_LAUNCH);
        write_segment(&w, is_used, steps);
        struct loop segments = {loop->body, loop->carry_count, loop->xs_count,
                                .length = divide_up(loop->length, steps)};
        loop = arena_copy(arena, &segments, sizeof segments);
    } else {
        write_step(&w, is_used);
    }
    planned->value.operand_count = w.operands.count;
    planned->value.operands = arena_new(arena, struct value *, w.operands.count);
    for (int i = 0; i < w.operands.count; i++)
        planned->value.operands[i] = &w.operands.items[i]->value;
    return loop;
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
    struct program *program = arena_new(arena, struct program, 1);
    const struct loop *loop = write_program(planner, planned, is_used, program);
    struct planned_loop *steps = planned->steps = arena_new(arena, struct planned_loop, 1);
    steps->loop = loop;
    steps->step = plan_nested(planner, program);
    steps->tests_first = may_run_no_step(planned->origin);
    steps->runs_ahead = may_run_ahead(planner, steps);

    for (int i = 0; i < planned->value.operand_count; i++) {
        const struct array_type *type = &program->inputs.items[i];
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
