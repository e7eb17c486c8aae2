#include "server/backend/cpu/interpreter/chain.h"

#include "server/backend/cpu/interpreter/interpret.h"

struct link {
    pointwise_loop *run; /* NULL if only the interpreter can do it */
    bool has_slow_path;
    struct vreg *result;
    const struct vreg *operands[POINTWISE_MAX_OPERANDS];
    const struct vm_operation *operation;
};

/* A register that moves along a track. */
struct rider {
    struct vreg *reg;
    const struct vreg *track;
    size_t lane_bytes, step_bytes;
};

struct chain_output {
    struct vreg track, reg;
};

struct step_chain {
    struct vm *vm;
    struct vm_value *values;
    struct link *links;
    struct rider *riders;
    struct chain_output *outputs;
    int link_count, rider_count, output_count;
};

size_t chain_bytes(const struct bytecode *bytecode, int outputs)
{
    size_t room = (size_t)bytecode->body.count + (size_t)outputs;
    return sizeof(struct step_chain) + room * (sizeof(struct link) + sizeof(struct rider)) +
           (size_t)outputs * sizeof(struct chain_output);
}

static void add_operation(struct step_chain *chain, const struct vm_operation *operation)
{
    const struct vm *vm = chain->vm;
    const struct instruction *instruction = operation->instruction;
    struct vm_value *result = &chain->values[operation->value];
    result->is_affine = result->in_memory = false;
    result->reg = register_at(vm->registers, vm->register_bytes, operation->destination);
    if (instruction->opcode == OP_CARRIED) {
        chain->riders[chain->rider_count++] =
            (struct rider){&result->reg, &vm->carries[instruction->carry],
                           .lane_bytes = lane_size(operation->type)};
        return;
    }
    struct link link = {.result = &result->reg, .operation = operation};
    for (int i = 0; i < instruction->operand_count; i++)
        link.operands[i] = &chain->values[instruction->operands[i]].reg;
    if (instruction->opcode == OP_POINTWISE) {
        link.run = vm->isa->forms[instruction->form->id].run;
        link.has_slow_path = vm->isa->forms[instruction->form->id].has_slow_path;
    } else if (instruction->opcode == OP_CONVERT) {
        link.run = vm->isa->convert[operation->operand_type][operation->type];
    }
    chain->links[chain->link_count++] = link;
}

struct step_chain *chain_new(char *memory, struct vm *vm, const struct bytecode *bytecode,
                             struct vm_value *values, int outputs)
{
    int room = bytecode->body.count + outputs;
    struct step_chain *chain = (struct step_chain *)memory;
    *chain = (struct step_chain){vm, values, .links = (struct link *)(chain + 1)};
    chain->riders = (struct rider *)(chain->links + room);
    chain->outputs = (struct chain_output *)(chain->riders + room);
    for (int i = 0; i < bytecode->body.count; i++)
        add_operation(chain, &bytecode->body.items[i]);
    return chain;
}

void chain_add_output(struct step_chain *chain, int value, enum scalar type, struct vreg track)
{
    struct chain_output *output = &chain->outputs[chain->output_count++];
    output->track = track;
    chain->riders[chain->rider_count++] =
        (struct rider){&output->reg, &output->track, .lane_bytes = lane_size(type)};
    chain->links[chain->link_count++] =
        (struct link){chain->vm->isa->convert[type][type], .result = &output->reg,
                      .operands = {&chain->values[value].reg}};
}

/* The lanes beyond the channels hold garbage, which must not send them down a slow path. */
static bool needs_slow_path(const struct vm *vm)
{
    int whole = vm->count & -VECTOR_LANES;
    int32_t any = whole && vm->isa->any(vm->flags, whole);
    for (int lane = whole; lane < vm->count; lane++)
        any |= vm->flags[lane];
    return any;
}

void chain_run(struct step_chain *chain, int steps)
{
    struct vm *vm = chain->vm;
    struct rider *riders_end = chain->riders + chain->rider_count;
    const struct link *links_end = chain->links + chain->link_count;
    for (struct rider *rider = chain->riders; rider < riders_end; rider++) {
        *rider->reg = *rider->track;
        rider->step_bytes = rider->track->uniform ? 0 : rider->lane_bytes * (size_t)vm->count;
    }
    int lanes = whole_vectors(vm->count);
    for (int step = 0; step < steps; step++) {
        for (const struct link *link = chain->links; link < links_end; link++) {
            if (link->run)
                link->run(link->result, link->operands, lanes, vm->flags);
            if (!link->run || (link->has_slow_path && needs_slow_path(vm)))
                interpret_operation(vm, link->operation, chain->values);
        }
        for (const struct rider *rider = chain->riders; rider < riders_end; rider++)
            rider->reg->lanes += rider->step_bytes;
        vm->block.origin[vm->block.extents.rank - 1]++;
    }
}
