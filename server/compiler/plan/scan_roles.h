/* What each instruction of a scan's step (kernel.h) depends on and is needed for. Back ends use it
 * to take work off the recurrence, whose steps cannot overlap. Pure: any thread may call it, and
 * the result lives in the caller's arena. */
#pragma once

#include "server/compiler/plan/kernel.h"

struct scan_role {
    bool is_carried; /* it depends on the carries */
    bool varies;     /* it depends on them, or on the position along loop 0 */
    bool for_first;  /* a first carry depends on it */
    bool for_next;   /* a next carry does */
};

/* One for each instruction of stage 0. Inside arena_guard. */
const struct scan_role *scan_roles(struct arena *arena, const struct kernel *kernel);

/* Marks, by instruction, those that the stage's stores read. */
void mark_stored(const struct stage *stage, bool *marked);

/* An instruction reads its operands, and then the terms of its index. */
static inline int instruction_read_count(const struct instruction *instruction)
{
    return instruction->operand_count + (instruction->index ? instruction->index->term_count : 0);
}

static inline int instruction_read(const struct instruction *instruction, int which)
{
    int term = which - instruction->operand_count;
    return term < 0 || !instruction->index ? instruction->operands[which]
                                           : instruction->index->terms[term].instruction;
}
