/* Emits an element-wise loop as the code of one kernel (kernel.h). Its operands are computed where
 * the body reads them, as any expression's are, so what comes before the loop fuses with it. */
#include "server/compiler/plan/planner/scan.h"

#include "server/compiler/plan/planner/axis_map.h"

struct axis_map *scan_maps(struct arena *arena, const struct kernel *kernel,
                           const struct shape *shape, bool has_rows)
{
    struct axis_map *maps = axis_maps_identity(arena, shape);
    for (int axis = has_rows; axis < shape->rank; axis++)
        if (maps[axis].loop != NONE)
            maps[axis].loop += kernel->loops.rank - shape->rank;
    return maps;
}

/* Emits a value whose shape broadcasts to the channels'. */
static int emit_for_channel(struct emitter *emitter, struct planned_value *planned)
{
    const struct shape *shape = &planned->value.shape;
    const struct index *loops = indices_of_loops(emitter);
    struct index *indices = arena_new(emitter->planner->arena, struct index, shape->rank);
    for (int axis = 0; axis < shape->rank; axis++)
        if (shape->extent[axis] > 1)
            indices[axis] = loops[axis + emitter->kernel->loops.rank - shape->rank];
    return emit_value(emitter, planned, indices);
}

static struct planned_value *plan_value(struct arena *arena, struct value value)
{
    struct planned_value *planned = arena_new(arena, struct planned_value, 1);
    *planned = (struct planned_value){.value = value, .buffer = NONE};
    planned->value.operands = arena_new(arena, struct value *, value.operand_count);
    return planned;
}

/* A value that the stage has in a register, at whatever indices it is asked for. */
static struct planned_value *in_register(struct emitter *emitter, const struct value *value,
                                         int instruction)
{
    struct planned_value *planned = plan_value(emitter->planner->arena, *value);
    planned->stage = emitter->stage;
    planned->instruction = instruction;
    return planned;
}

int emit_carried(struct emitter *emitter, enum scalar type, int carry)
{
    return emit_instruction(
        emitter, (struct instruction){.opcode = OP_CARRIED, .type = type, .carry = carry});
}

static struct planned_value *plan_input(struct emitter *emitter, const struct planned_value *scan,
                                        const struct value *input)
{
    const struct loop *loop = scan->value.loop;
    int index = input->input.index;
    if (index < loop->carry_count)
        return in_register(emitter, input, emit_carried(emitter, input->type, index));
    if (index >= loop->carry_count + loop->xs_count)
        return operand_of(scan, index);
    struct planned_value *row = plan_value(
        emitter->planner->arena,
        (struct value){.primitive = PRIM_PARAMETER, .shape = input->shape, .operand_count = 1});
    row->value.operands[0] = scan->value.operands[index];
    return row;
}

/* The body's values, by id, as the emitter needs them. */
static struct planned_value **plan_body(struct emitter *emitter, const struct planned_value *scan)
{
    struct arena *arena = emitter->planner->arena;
    const struct program *body = scan->value.loop->body;
    struct planned_value **values = arena_new(arena, struct planned_value *, body->values.count);
    for (int id = 0; id < body->values.count; id++) {
        const struct value *value = body->values.items[id];
        if (value_is_step(value))
            values[id] = in_register(
                emitter, value, emit_indexed(emitter, OP_INDEX, indices_of_loops(emitter)[0], 0));
        else if (value->primitive == PRIM_INPUT)
            values[id] = plan_input(emitter, scan, value);
        else
            values[id] = plan_value(arena, *value);
        for (int i = 0; i < value->operand_count; i++)
            values[id]->value.operands[i] = &values[value->operands[i]->id]->value;
    }
    return values;
}

struct emitter *emit_scan(struct planner *planner, struct planned_value *scan)
{
    const struct loop *loop = scan->value.loop;
    struct shape loops = shape_of_rows(&loop->channels, loop->length);
    struct emitter *emitter = emitter_new(planner, &loops);
    struct kernel *kernel = emitter->kernel;
    kernel->reduced = loop->carry_count > 0;
    kernel->segment = loop->segment;
    kernel->backwards = loop->reverse;

    struct planned_value **values = plan_body(emitter, scan);
    scan->rows = arena_new(planner->arena, int, loop->body->outputs.count);
    for (int i = 0; i < loop->body->outputs.count; i++) {
        int output = emit_for_channel(emitter, values[loop->body->outputs.items[i].value->id]);
        if (i < loop->carry_count)
            list_push(planner->arena, &kernel->carries,
                      {emit_for_channel(emitter, operand_of(scan, i)), output});
        else
            scan->rows[i] = output;
    }
    return emitter;
}

int emit_is_first_copy(struct emitter *emitter, const struct shape *shape)
{
    const struct shape *loops = &emitter->kernel->loops;
    struct index others = {0};
    bool any = false;
    for (int loop = 1; loop < loops->rank; loop++) {
        int axis = loop + shape->rank - loops->rank;
        others.stride[loop] = loops->extent[loop] > 1 && (axis < 0 || shape->extent[axis] == 1);
        any |= others.stride[loop];
    }
    return any ? emit_indexed(emitter, OP_INSIDE, others, 1) : NONE;
}
