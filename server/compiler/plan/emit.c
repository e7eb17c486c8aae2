#include "server/compiler/plan/emit.h"

#include <assert.h>
#include <string.h>

/* The places at which one emitter has made a node. */
struct emitted {
    const struct emitter *emitter;
    const struct index *place;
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
    case OP_CONSTANT: /* by its bits, which tell the two zeros apart */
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

/* This and the next keep their large locals out of the frames of the recursion. */
__attribute__((noinline)) static int emit_load(struct emitter *emitter, const struct node *node,
                                               const struct index *place)
{
    list_push(emitter->planner->arena, &emitter->reads, (struct read){node, place});
    struct index index = place_flatten(emitter, &node->value.shape, place, ALL_AXES);
    return emit_instruction(emitter, (struct instruction){.opcode = OP_LOAD,
                                                          .type = node->value.type,
                                                          .index = &index,
                                                          .buffer = node->buffer});
}

__attribute__((noinline)) static const struct index *gathered_place(struct emitter *emitter,
                                                                    const struct value *gather,
                                                                    const struct index *place,
                                                                    int position)
{
    struct arena *arena = emitter->planner->arena;
    const struct shape *source = &gather->operands[0]->shape;
    struct index *under = arena_copy(arena, place, source->rank * sizeof *place);
    under[gather->axis] =
        index_clamp(emitter, index_of_instruction(arena, position), source->extent[gather->axis]);
    place_flatten(emitter, source, under, ALL_AXES); /* for the kernel's reach */
    return under;
}

int emit_expression(struct emitter *emitter, struct node *node, const struct index *place)
{
    const struct value *value = &node->value;
    struct instruction instruction = {.type = value->type};
    switch (value->primitive) {
    case PRIM_IOTA:
        return emit_indexed(emitter, OP_INDEX, place[0], 0);
    case PRIM_VIEW:
    case PRIM_RESHAPE:
        return emit_node(emitter, operand_of(node, 0), place_under(emitter, value, place));
    case PRIM_GATHER:
        place =
            gathered_place(emitter, value, place, emit_node(emitter, operand_of(node, 1), place));
        return emit_node(emitter, operand_of(node, 0), place);
    case PRIM_CONSTANT:
        instruction.opcode = OP_CONSTANT;
        instruction.constant = value->constant;
        break;
    case PRIM_SCALAR:
        instruction.opcode = OP_SCALAR;
        instruction.scalar = value->scalar;
        break;
    case PRIM_CONVERT:
        if (value->type == value->operands[0]->type)
            return emit_node(emitter, operand_of(node, 0), place);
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
        instruction.operands[i] = emit_node(emitter, operand_of(node, i), place);
    return emit_instruction(emitter, instruction);
}

int emit_node(struct emitter *emitter, struct node *node, const struct index *place)
{
    /* fuse.c lets an expression into a stage only if it meets such nodes at their own place. */
    if (node->stage == emitter->stage)
        return node->instruction;
    for (const struct emitted *old = node->emitted; old && old->emitter == emitter; old = old->next)
        if (old->place == place)
            return old->instruction;

    int instruction =
        is_stored(node) ? emit_load(emitter, node, place) : emit_expression(emitter, node, place);
    struct emitted *emitted = arena_new(emitter->planner->arena, struct emitted, 1);
    *emitted = (struct emitted){emitter, place, instruction, node->emitted};
    node->emitted = emitted;
    return instruction;
}
