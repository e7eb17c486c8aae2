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

/* An OP_POINTWISE or an OP_CONVERT on `count` lanes. */
static inline void compute(const struct vm *vm, const struct vm_operation *operation,
                           struct vreg *result, const struct vreg *const *operands, int count)
{
    if (operation->instruction->opcode == OP_POINTWISE) {
        interpret_form(vm, operation->instruction->form, result, operands, count);
        return;
    }
    result->uniform = operands[0]->uniform;
    vm->isa->convert[operation->operand_type][operation->type](
        result, operands, result->uniform ? VECTOR_LANES : whole_vectors(count), NULL);
}

/* The same, for one row of the block at a time. A row that ends with a part of a vector has its
 * last whole vector computed again, so that nothing beyond it is touched. */
static void compute_rows(const struct vm *vm, const struct vm_operation *operation,
                         struct block_rows result, const struct vm_value *values)
{
    const struct instruction *instruction = operation->instruction;
    int length = (int)vm->block.extents.count[0], arity = instruction->operand_count;
    _Alignas(CACHE_LINE) double repeated[POINTWISE_MAX_OPERANDS][2 * VECTOR_LANES];
    struct vreg row[POINTWISE_MAX_OPERANDS] = {{0}};
    const struct vreg *operands[POINTWISE_MAX_OPERANDS] = {row, row + 1, row + 2, row + 3, row + 4};
    enum scalar types[POINTWISE_MAX_OPERANDS] = {operation->operand_type};
    for (int o = 1; o < arity; o++)
        types[o] = instruction->form->operands[o];
    for (int64_t r = 0; r * length < vm->count; r++) {
        for (int o = 0; o < arity; o++) {
            const struct vm_value *value = &values[instruction->operands[o]];
            row[o] =
                vreg_from(&value->reg, types[o], r * (value->in_memory ? value->pitch : length));
            if (value->in_memory && value->affine.stride[0] == 0) {
                union number number = vreg_get(&row[o], types[o], 0);
                row[o].lanes = (char *)repeated[o];
                vreg_set_uniform(&row[o], types[o], number);
            }
        }
        struct vreg to =
            vreg_from(&(struct vreg){.lanes = result.first}, operation->type, r * result.pitch);
        compute(vm, operation, &to, operands, length & -VECTOR_LANES);
        if (to.uniform) {
            vreg_fill(&to, operation->type, VECTOR_LANES, length,
                      vreg_get(&to, operation->type, 0));
        } else if (length % VECTOR_LANES) {
            for (int o = 0; o < arity; o++)
                row[o] = vreg_from(&row[o], types[o], length - VECTOR_LANES);
            to = vreg_from(&to, operation->type, length - VECTOR_LANES);
            compute(vm, operation, &to, operands, VECTOR_LANES);
        }
    }
}

/* Computes an OP_POINTWISE or an OP_CONVERT into its register, or else into the rows that the next
 * operation would store it to, if there are any. Returns whether that store is done. */
static bool apply(const struct vm *vm, const struct vm_operation *operation,
                  struct vm_value *values, struct block_rows stored)
{
    const int *numbers = operation->instruction->operands;
    struct vreg *result = &values[operation->value].reg;
    const struct vreg *operands[POINTWISE_MAX_OPERANDS];
    for (int o = 0; o < POINTWISE_MAX_OPERANDS; o++)
        operands[o] = result; /* those beyond the arity are never read */
    bool by_rows = false, is_uniform = true;
    for (int o = 0; o < operation->instruction->operand_count; o++) {
        operands[o] = &values[numbers[o]].reg;
        by_rows |= values[numbers[o]].in_memory;
        is_uniform &= operands[o]->uniform;
        if (operands[o]->lanes == stored.first) /* the output overwrites an input */
            stored.first = NULL;
    }
    if (operation->selects && operands[0]->uniform && !by_rows) {
        *result = *operands[*(const int32_t *)operands[0]->lanes ? 1 : 2];
        return false;
    }
    int64_t length = vm->block.extents.count[0];
    bool is_register = stored.pitch == length && vm->count % VECTOR_LANES == 0;
    bool stores = stored.first && !is_uniform && (is_register || operation->is_only_stored);
    if (stores)
        result->lanes = stored.first;
    if (by_rows || (stores && !is_register))
        compute_rows(vm, operation, stores ? stored : (struct block_rows){result->lanes, length},
                     values);
    else
        compute(vm, operation, result, operands, vm->count);
    return stores;
}

static void round_to_dtype(const struct vm *vm, const struct vm_operation *operation,
                           struct vreg *result, const struct vreg *operand)
{
    enum dtype dtype = operation->instruction->dtype;
    result->uniform = operand->uniform;
    int count = operand->uniform ? VECTOR_LANES : whole_vectors(vm->count);
    vm->isa->encode[dtype][operation->operand_type](vm->staging, operand, count);
    vm->isa->decode[dtype](result, vm->staging, count, 0);
}

/* Returns whether it has also done the store that follows. */
static inline __attribute__((always_inline)) bool operate(const struct vm *vm,
                                                          const struct vm_operation *operation,
                                                          struct vm_value *values,
                                                          char *destination)
{
    const struct instruction *instruction = operation->instruction;
    struct vreg *result = &values[operation->value].reg;
    /* Field by field: a struct would pass through the stack, where store forwarding fails. */
    result->lanes = destination;
    result->uniform = false;
    values[operation->value].is_affine = values[operation->value].in_memory = false;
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
    case OP_CONVERT:
        return apply(vm, operation, values,
                     operation->is_stored_next ? access_stored_rows(vm, operation + 1, values)
                                               : (struct block_rows){0});
    case OP_ROUND:
        round_to_dtype(vm, operation, result, &values[instruction->operands[0]].reg);
        break;
    case OP_REDUCED:
        *result = vm->reduced[instruction->reduction];
        break;
    case OP_CARRIED:
        *result = vm->carries[instruction->carry];
        break;
    }
    return false;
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
        operate(vm, &bytecode->hoisted.items[o], values,
                invariants + (size_t)o * register_bytes(1));
    return values;
}

static char *register_of(const struct vm *vm, const struct vm_operation *operation)
{
    return vm->registers + (size_t)operation->destination * vm->register_bytes;
}

void interpret_operation(const struct vm *vm, const struct vm_operation *operation,
                         struct vm_value *values)
{
    operate(vm, operation, values, register_of(vm, operation));
}

void interpret_block(const struct vm *vm, const struct bytecode *bytecode, struct vm_value *values)
{
    for (int o = 0; o < bytecode->body.count; o++) {
        const struct vm_operation *operation = &bytecode->body.items[o];
        if (operation->instruction)
            o += operate(vm, operation, values, register_of(vm, operation));
        else
            access_store(vm, operation, values);
    }
}

void interpret_region(struct vm *vm, const struct mapped_region *region,
                      const struct loop_range *range, char *state, const atomic_bool *cancelled)
{
    struct loop_range part = *range;
    if (!range_intersect(&part, &region->range))
        return;
    struct vm_value *values = interpret_start(vm, &region->bytecode, state);
    range_seek(&vm->block, &part, &region->block, ~0U, 0);
    do {
        vm_enter_block(vm);
        interpret_block(vm, &region->bytecode, values);
    } while (range_next(&vm->block, &part, &region->block, ~0U) && !is_cancelled(cancelled));
}
