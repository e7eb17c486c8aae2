#include "server/backend/cpu/interpret.h"

#include "server/backend/cpu/access.h"
#include "server/backend/cpu/index.h"

static void evaluate_lane(const struct pointwise_form *form, const struct lanes *result,
                          const struct lanes *const *operands, int lane)
{
    union number numbers[POINTWISE_MAX_OPERANDS];
    for (int o = 0; o < form->arity; o++)
        numbers[o] = lanes_get(operands[o], form->operands[o], lane);
    lanes_fill(result, form->result, lane, result->uniform ? GROUP : lane + 1,
               form->evaluate(numbers));
}

void interpret_form(const struct frame *frame, const struct pointwise_form *form,
                    struct lanes *result, const struct lanes *const *operands, int count)
{
    result->uniform = true;
    for (int o = 0; o < form->arity; o++)
        result->uniform &= operands[o]->uniform;
    if (result->uniform)
        count = 1;
    const struct form_loop *loop = &frame->isa->forms[form->id];
    int lanes = whole_groups(count);
    if (loop->run) {
        loop->run(result, operands, lanes, frame->flags);
        if (!loop->quick || !frame->isa->any(frame->flags, lanes))
            return;
    }
    for (int lane = 0; lane < count; lane++)
        if (!loop->run || frame->flags[lane])
            evaluate_lane(form, result, operands, lane);
}

static void apply(const struct frame *frame, const struct operation *operation,
                  struct lanes *result, const struct slot *values)
{
    const struct pointwise_form *form = operation->instruction->form;
    const int *numbers = operation->instruction->operands;
    const struct lanes *condition = &values[numbers[0]].lanes, *operands[POINTWISE_MAX_OPERANDS];
    if (operation->selects && condition->uniform) {
        *result = values[numbers[*(const int32_t *)condition->part[0] ? 1 : 2]].lanes;
        return;
    }
    for (int o = 0; o < form->arity; o++)
        operands[o] = &values[numbers[o]].lanes;
    interpret_form(frame, form, result, operands, frame->count);
}

static void convert(const struct frame *frame, const struct operation *operation,
                    struct lanes *result, const struct lanes *operand)
{
    const struct isa *isa = frame->isa;
    result->uniform = operand->uniform;
    int count = operand->uniform ? GROUP : whole_groups(frame->count);
    if (operation->instruction->opcode == OP_CONVERT) {
        isa->convert[operation->operand_type][operation->type](result, &operand, count, NULL);
    } else {
        enum dtype dtype = operation->instruction->dtype;
        isa->encode[dtype][operation->operand_type](frame->staging, operand, count);
        isa->decode[dtype](result, frame->staging, count, 0);
    }
}

static inline __attribute__((always_inline)) void operate(const struct frame *frame,
                                                          const struct operation *operation,
                                                          struct slot *values, struct lanes home)
{
    const struct instruction *instruction = operation->instruction;
    struct lanes *result = &values[operation->value].lanes;
    *result = home;
    values[operation->value].is_affine = false;
    switch (instruction->opcode) {
    case OP_CONSTANT:
        lanes_set_uniform(result, operation->type, instruction->constant);
        break;
    case OP_SCALAR:
        lanes_set_uniform(result, operation->type, frame->scalars[instruction->scalar]);
        break;
    case OP_INDEX:
    case OP_QUOTIENT:
    case OP_CLAMP:
    case OP_INSIDE:
        index_operate(frame, operation, values);
        break;
    case OP_LOAD:
    case OP_TRANSFORMED:
        access_load(frame, operation, values);
        break;
    case OP_POINTWISE:
        apply(frame, operation, result, values);
        break;
    case OP_CONVERT:
    case OP_ROUND:
        convert(frame, operation, result, &values[instruction->operands[0]].lanes);
        break;
    case OP_REDUCED:
        *result = frame->reduced[instruction->reduction];
        break;
    }
}

static size_t slot_bytes(const struct script *script)
{
    return array_padded((size_t)script->value_count * sizeof(struct slot));
}

size_t interpret_state_bytes(const struct script *script)
{
    return slot_bytes(script) + (size_t)script->once.count * register_bytes(1);
}

struct slot *interpret_start(struct frame *frame, const struct script *script, char *state)
{
    struct slot *values = (struct slot *)state;
    char *invariants = state + slot_bytes(script);
    for (int a = 0; a < frame->block.box.rank; a++)
        frame->block.box.count[a] = 1;
    frame_enter(frame);
    for (int o = 0; o < script->once.count; o++)
        operate(frame, &script->once.items[o], values,
                register_at(invariants, register_bytes(1), o));
    return values;
}

void interpret_block(const struct frame *frame, const struct script *script, struct slot *values)
{
    for (int o = 0; o < script->each.count; o++) {
        const struct operation *operation = &script->each.items[o];
        if (operation->instruction)
            operate(frame, operation, values,
                    register_at(frame->registers, frame->register_bytes, operation->home));
        else
            access_store(frame, operation, values);
    }
}
