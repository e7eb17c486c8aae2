#include "server/compiler/plan/scan_roles.h"

void mark_stored(const struct stage *stage, bool *marked)
{
    for (int i = 0; i < stage->stores.count; i++) {
        const struct store *store = &stage->stores.items[i];
        marked[store->value] = true;
        if (store->guard != NONE)
            marked[store->guard] = true;
        for (int j = 0; j < store->index.term_count; j++)
            marked[store->index.terms[j].instruction] = true;
    }
}

const struct scan_role *scan_roles(struct arena *arena, const struct kernel *kernel)
{
    const struct stage *stage = kernel->stages;
    struct scan_role *roles = arena_new(arena, struct scan_role, stage->code.count);
    for (int i = 0; i < stage->code.count; i++) {
        const struct instruction *instruction = &stage->code.items[i];
        roles[i].is_carried = instruction->opcode == OP_CARRIED;
        roles[i].varies =
            roles[i].is_carried || (instruction->index && instruction->index->stride[0]);
        for (int j = 0; j < instruction_read_count(instruction); j++) {
            roles[i].is_carried |= roles[instruction_read(instruction, j)].is_carried;
            roles[i].varies |= roles[instruction_read(instruction, j)].varies;
        }
    }

    for (int i = 0; i < kernel->carries.count; i++) {
        roles[kernel->carries.items[i].first].for_first = true;
        roles[kernel->carries.items[i].next].for_next = true;
    }
    for (int i = stage->code.count - 1; i >= 0; i--)
        for (int j = 0; j < instruction_read_count(&stage->code.items[i]); j++) {
            struct scan_role *read = &roles[instruction_read(&stage->code.items[i], j)];
            read->for_first |= roles[i].for_first;
            read->for_next |= roles[i].for_next;
        }
    return roles;
}
