/* Emits the instructions of an expression, with common subexpressions computed once. */
#include "server/compiler/plan/planner/expression.h"

#include <assert.h>
#include <string.h>

/* A memo entry: an emitter has already computed a value at these indices. */
struct emitted {
    const struct emitter *emitter;
    const struct index *indices;
    int instruction;
    struct emitted *next;
};

struct emitter *emitter_on(struct planner *planner, struct kernel *kernel, struct stage *stage)
{
    struct emitter *emitter = arena_new(planner->arena, struct emitter, 1);
    *emitter = (struct emitter){.planner = planner, .kernel = kernel, .stage = stage};
    return emitter;
}

struct emitter *emitter_new(struct planner *planner, const struct shape *loops)
{
    struct kernel *kernel = arena_new(planner->arena, struct kernel, 1);
    *kernel = (struct kernel){
        .loops = *loops, .max_index = shape_count(loops), .tail.transform_input = NONE};
    for (int i = 0; i <= MAX_TRANSFORMS; i++)
        kernel->stages[i].transform_input = NONE;
    return emitter_on(planner, kernel, &kernel->stages[0]);
}

static bool same_detail(const struct instruction *a, const struct instruction *b)
{
    switch (a->opcode) {
    case OP_CONSTANT: /* compares bits, so that 0.0 and -0.0 differ */
        return memcmp((const char *)&a->constant, (const char *)&b->constant, sizeof a->constant) ==
               0;
    case OP_SCALAR:
        return a->scalar == b->scalar;
    case OP_QUOTIENT:
    case OP_CLAMP:
    case OP_INSIDE:
        return a->bound == b->bound;
    case OP_LOAD:
        return a->buffer == b->buffer;
    case OP_POINTWISE:
        return a->form == b->form;
    case OP_ROUND:
        return a->dtype == b->dtype;
    case OP_REDUCED:
        return a->reduction == b->reduction;
    case OP_CARRIED:
        return a->carry == b->carry;
    case OP_WINDOW:
        return a->window == b->window;
    default:
        return true;
    }
}

int emit_instruction(struct emitter *emitter, struct instruction instruction)
{
    struct stage *stage = emitter->stage;
    /* An equal instruction has the same operands, and so comes after them. */
    for (int i = instruction.operands[0]; i < stage->code.count; i++) {
        const struct instruction *old = &stage->code.items[i];
        if (old->opcode == instruction.opcode && old->type == instruction.type &&
            memcmp(old->operands, instruction.operands, sizeof old->operands) == 0 &&
            same_detail(old, &instruction) &&
            (!old->index || index_equal(old->index, instruction.index)))
            return i;
    }
    if (instruction.index)
        instruction.index =
            arena_copy(emitter->planner->arena, instruction.index, sizeof *instruction.index);
    list_push(emitter->planner->arena, &stage->code, instruction);
    return stage->code.count - 1;
}

int emit_indexed(struct emitter *emitter, enum opcode opcode, struct index index, int64_t bound)
{
    enum scalar type = opcode == OP_INSIDE ? SCALAR_BOOL : SCALAR_INT;
    return emit_instruction(
        emitter,
        (struct instruction){.opcode = opcode, .type = type, .index = &index, .bound = bound});
}

/* This function and the next are not inlined, to keep their large locals out of the recursion's
 * stack frames. */
__attribute__((noinline)) static int
emit_load(struct emitter *emitter, const struct planned_value *planned, const struct index *indices)
{
    list_push(emitter->planner->arena, &emitter->reads, (struct value_read){planned, indices});
    struct index index = indices_flatten(emitter, &planned->value.shape, indices, ALL_AXES);
    return emit_instruction(emitter, (struct instruction){.opcode = OP_LOAD,
                                                          .type = planned->value.type,
                                                          .index = &index,
                                                          .buffer = planned->buffer});
}

__attribute__((noinline)) static const struct index *gathered_indices(struct emitter *emitter,
                                                                      const struct value *gather,
                                                                      const struct index *indices,
                                                                      int position)
{
    struct arena *arena = emitter->planner->arena;
    const struct shape *source = &gather->operands[0]->shape;
    struct index *source_indices = arena_copy(arena, indices, source->rank * sizeof *indices);
    source_indices[gather->axis] =
        index_clamp(emitter, index_of_instruction(arena, position), source->extent[gather->axis]);
    indices_flatten(emitter, source, source_indices, ALL_AXES); /* raises max_index */
    return source_indices;
}

__attribute__((noinline)) static const struct index *sliced_indices(struct emitter *emitter,
                                                                    const struct value *slice,
                                                                    const struct index *indices,
                                                                    int start)
{
    struct arena *arena = emitter->planner->arena;
    const struct shape *source = &slice->operands[0]->shape;
    struct index *source_indices = arena_copy(arena, indices, source->rank * sizeof *indices);
    source_indices[slice->axis] =
        index_add(arena, indices[slice->axis], index_of_instruction(arena, start), 1);
    indices_flatten(emitter, source, source_indices, ALL_AXES); /* raises max_index */
    return source_indices;
}

/* In a scan: a step's row of the xs lies along the kernel's loop 0. */
__attribute__((noinline)) static const struct index *
row_indices(struct emitter *emitter, const struct value *row, const struct index *indices)
{
    struct index *source_indices =
        arena_new(emitter->planner->arena, struct index, row->shape.rank + 1);
    source_indices[0] = indices_of_loops(emitter)[0];
    memcpy(source_indices + 1, indices, row->shape.rank * sizeof *indices);
    return source_indices;
}

int emit_expression(struct emitter *emitter, struct planned_value *planned,
                    const struct index *indices)
{
    const struct value *value = &planned->value;
    struct instruction instruction = {.type = value->type};
    switch (value->primitive) {
    case PRIM_IOTA:
        return emit_indexed(emitter, OP_INDEX, indices[0], 0);
    case PRIM_VIEW:
    case PRIM_RESHAPE:
        return emit_value(emitter, operand_of(planned, 0),
                          indices_through_view(emitter, value, indices));
    case PRIM_GATHER:
        indices = gathered_indices(emitter, value, indices,
                                   emit_value(emitter, operand_of(planned, 1), indices));
        return emit_value(emitter, operand_of(planned, 0), indices);
    case PRIM_SLICE:
        indices = sliced_indices(emitter, value, indices,
                                 emit_value(emitter, operand_of(planned, 1), indices));
        return emit_value(emitter, operand_of(planned, 0), indices);
    case PRIM_PARAMETER:
        return emit_value(emitter, operand_of(planned, 0), row_indices(emitter, value, indices));
    case PRIM_REDUCE:
        return emit_window(emitter, planned, indices);
    case PRIM_CONSTANT:
        instruction.opcode = OP_CONSTANT;
        instruction.constant = value->constant;
        break;
    case PRIM_SCALAR:
        instruction.opcode = OP_SCALAR;
        instruction.scalar = value->scalar;
        break;
    case PRIM_MARK: /* in the body of a scan, which is not legalized */
    case PRIM_CONVERT:
        if (value->type == value->operands[0]->type)
            return emit_value(emitter, operand_of(planned, 0), indices);
        instruction.opcode = OP_CONVERT;
        break;
    case PRIM_ROUND:
        instruction.opcode = OP_ROUND;
        instruction.dtype = value->dtype;
        break;
    default:
        assert(value->primitive == PRIM_POINTWISE);
        instruction.opcode = OP_POINTWISE;
        instruction.form = value->form;
    }
    instruction.operand_count = value->operand_count;
    for (int i = 0; i < value->operand_count; i++)
        instruction.operands[i] = emit_value(emitter, operand_of(planned, i), indices);
    return emit_instruction(emitter, instruction);
}

int emit_value(struct emitter *emitter, struct planned_value *planned, const struct index *indices)
{
    /* A value computed in this stage is still in a register. fuse.c has checked that it is read
     * only at the indices where it was computed. */
    if (planned->stage == emitter->stage)
        return planned->instruction;
    for (const struct emitted *old = planned->emitted; old && old->emitter == emitter;
         old = old->next)
        if (old->indices == indices)
            return old->instruction;

    int instruction = emitter->tiled ? emit_from_tile(emitter, planned, indices) : NONE;
    if (instruction == NONE)
        instruction = is_stored(planned) ? emit_load(emitter, planned, indices)
                                         : emit_expression(emitter, planned, indices);
    struct emitted *emitted = arena_new(emitter->planner->arena, struct emitted, 1);
    *emitted = (struct emitted){emitter, indices, instruction, planned->emitted};
    planned->emitted = emitted;
    return instruction;
}
