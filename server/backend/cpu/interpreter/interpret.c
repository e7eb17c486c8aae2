#include "server/backend/cpu/interpreter/interpret.h"

#include "server/backend/cpu/interpreter/access.h"
#include "server/backend/cpu/interpreter/index.h"

static void evaluate_lane(const struct pointwise_form *form, const struct vreg *result,
                          const struct vreg *const *operands, int lane)
{
    union number numbers[POINTWISE_MAX_OPERANDS];
    for (int o = 0; o < form->arity; o++)
        numbers[o] = vreg_get(operands[o], form->operands[o], lane);
    vreg_fill(result, form->result, lane, result->uniform ? VECTOR_LANES : lane + 1,
              form->evaluate(numbers));
}

void interpret_form(const struct vm *vm, const struct pointwise_form *form, struct vreg *result,
                    const struct vreg *const *operands, int count)
{
    result->uniform = true;
    for (int o = 0; o < form->arity; o++)
        result->uniform &= operands[o]->uniform;
    if (result->uniform)
        count = 1;
    const struct form_loop *loop = &vm->isa->forms[form->id];
    int padded = whole_vectors(count);
    if (loop->run) {
        loop->run(result, operands, padded, vm->flags);
        if (!loop->has_slow_path || !vm->isa->any(vm->flags, padded))
            return;
    }
    for (int lane = 0; lane < count; lane++)
        if (!loop->run || vm->flags[lane])
            evaluate_lane(form, result, operands, lane);
}

static void apply(const struct vm *vm, const struct vm_operation *operation, struct vreg *result,
                  const struct vm_value *values)
{
    const struct pointwise_form *form = operation->instruction->form;
    const int *numbers = operation->instruction->operands;
    const struct vreg *condition = &values[numbers[0]].reg, *operands[POINTWISE_MAX_OPERANDS];
    if (operation->selects && condition->uniform) {
        *result = values[numbers[*(const int32_t *)condition->part[0] ? 1 : 2]].reg;
        return;
    }
    for (int o = 0; o < form->arity; o++)
        operands[o] = &values[numbers[o]].reg;
    interpret_form(vm, form, result, operands, vm->count);
}

static void convert(const struct vm *vm, const struct vm_operation *operation, struct vreg *result,
                    const struct vreg *operand)
{
    const struct isa *isa = vm->isa;
    result->uniform = operand->uniform;
    int count = operand->uniform ? VECTOR_LANES : whole_vectors(vm->count);
    if (operation->instruction->opcode == OP_CONVERT) {
        isa->convert[operation->operand_type][operation->type](result, &operand, count, NULL);
    } else {
        enum dtype dtype = operation->instruction->dtype;
        isa->encode[dtype][operation->operand_type](vm->staging, operand, count);
        isa->decode[dtype](result, vm->staging, count, 0);
    }
}

static inline __attribute__((always_inline)) void operate(const struct vm *vm,
                                                          const struct vm_operation *operation,
                                                          struct vm_value *values,
                                                          char *destination, size_t bytes)
{
    const struct instruction *instruction = operation->instruction;
    struct vreg *result = &values[operation->value].reg;
    /* Field by field: a struct would pass through the stack, where store forwarding fails. */
    result->part[0] = destination;
    result->part[1] = destination + bytes / 2;
    result->uniform = false;
    values[operation->value].is_affine = false;
    switch (instruction->opcode) {
    case OP_CONSTANT:
        vreg_set_uniform(result, operation->type, instruction->constant);
        break;
    case OP_SCALAR:
        vreg_set_uniform(result, operation->type, vm->scalars[instruction->scalar]);
        break;
    case OP_INDEX:
    case OP_QUOTIENT:
    case OP_CLAMP:
    case OP_INSIDE:
        index_operate(vm, operation, values);
        break;
    case OP_WINDOW: /* stencil.c has made it a single element */
    case OP_LOAD:
    case OP_TRANSFORMED:
        access_load(vm, operation, values);
        break;
    case OP_POINTWISE:
        apply(vm, operation, result, values);
        break;
    case OP_CONVERT:
    case OP_ROUND:
        convert(vm, operation, result, &values[instruction->operands[0]].reg);
        break;
    case OP_REDUCED:
        *result = vm->reduced[instruction->reduction];
        break;
    case OP_CARRIED:
        *result = vm->carries[instruction->carry];
        break;
    }
}

static size_t slot_bytes(const struct bytecode *bytecode)
{
    return array_padded((size_t)bytecode->value_count * sizeof(struct vm_value));
}

size_t interpret_state_bytes(const struct bytecode *bytecode)
{
    return slot_bytes(bytecode) + (size_t)bytecode->hoisted.count * register_bytes(1);
}

struct vm_value *interpret_start(struct vm *vm, const struct bytecode *bytecode, char *state)
{
    struct vm_value *values = (struct vm_value *)state;
    char *invariants = state + slot_bytes(bytecode);
    for (int a = 0; a < vm->block.extents.rank; a++)
        vm->block.extents.count[a] = 1;
    vm_enter_block(vm);
    for (int o = 0; o < bytecode->hoisted.count; o++)
        operate(vm, &bytecode->hoisted.items[o], values, invariants + (size_t)o * register_bytes(1),
                register_bytes(1));
    return values;
}

void interpret_operation(const struct vm *vm, const struct vm_operation *operation,
                         struct vm_value *values)
{
    operate(vm, operation, values,
            vm->registers + (size_t)operation->destination * vm->register_bytes,
            vm->register_bytes);
}

void interpret_block(const struct vm *vm, const struct bytecode *bytecode, struct vm_value *values)
{
    for (int o = 0; o < bytecode->body.count; o++) {
        const struct vm_operation *operation = &bytecode->body.items[o];
        if (operation->instruction)
            operate(vm, operation, values,
                    vm->registers + (size_t)operation->destination * vm->register_bytes,
                    vm->register_bytes);
        else
            access_store(vm, operation, values);
    }
}
