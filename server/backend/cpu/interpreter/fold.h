/* Folds: a block is reduced along one axis in a single pass, which reads loaded values where they
 * are in memory. See loop_tiling.folded_axis. These functions keep no state. */
#pragma once

#include "server/backend/cpu/interpreter/vm.h"

/* Whether it is a load whose elements need no conversion. */
static inline bool loads_lanes(const struct plan *plan, const struct instruction *load)
{
    return load->opcode == OP_LOAD &&
           lanes_match(plan->buffers.items[load->buffer].dtype, load->type);
}

/* What a fold reads for one reduction. That is its value, unless the fold of a sum can itself do
 * the last step towards that: a product, with any conjugates, or a widening. */
struct fold_operands {
    int count;
    int values[2];
    bool conjugate[2];
    int absorbed; /* how many instructions that saves */
};

struct fold_operands fold_operands(const struct stage *, const struct reduction *);
/* Whether a fold can do the reduction, along that loop and axis. */
bool fold_can_do(const struct stage *, const struct reduction *, int loop, int axis);
/* Whether folds along that loop find all that they read in memory, in contiguous rows, and the
 * kernel does nothing else at each point. */
bool fold_needs_no_register(const struct plan *, const struct kernel *, int loop);

/* Read-only, and shared by all threads. */
struct fold {
    const struct fold_loops *loops;
    struct fold_operands operands;
    enum scalar operand_type, type;
    int axis;
};

struct fold fold_prepare(const struct isa *, const struct stage *, const struct reduction *,
                         int axis);

/* Reduces vm->block, given the operands' values there, to contiguous results. It uses vm->staging
 * and vm->offsets. For an argmin or an argmax, `positions` gets those of `position`; otherwise both
 * are NULL. */
void fold_block(const struct vm *, const struct fold *, const struct vm_value *const operands[2],
                char *results, const struct vm_value *position, int64_t *positions);
