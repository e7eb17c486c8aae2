/* The interpreter. It applies each operation of the bytecode to all the points of a block before
 * it goes on to the next, so the cost of dispatch is spread over hundreds of values.
 *
 * Each thread has its own vm and state, both in memory that the caller owns. */
#pragma once

#include "server/backend/cpu/interpreter/vm.h"

/* The size of a thread's state for this bytecode: its values, and the hoisted results. */
size_t interpret_state_bytes(const struct bytecode *bytecode);

/* Runs the hoisted operations into `state`. Returns the values to pass to interpret_block. */
struct vm_value *interpret_start(struct vm *vm, const struct bytecode *bytecode, char *state);

/* Runs the bytecode's body on vm->block. */
void interpret_block(const struct vm *vm, const struct bytecode *bytecode, struct vm_value *values);

/* A region (regions.h) of a stage that has no reductions, ready to run. */
struct mapped_region {
    struct loop_range range;
    struct extents block;
    struct bytecode bytecode;
};

/* Runs the part of the region that is within `range`, block by block, unless it is cancelled. */
void interpret_region(struct vm *vm, const struct mapped_region *region,
                      const struct loop_range *range, char *state, const atomic_bool *cancelled);

/* Runs one operation of a body, which is no store. */
void interpret_operation(const struct vm *vm, const struct vm_operation *operation,
                         struct vm_value *values);

/* result = form(operands) in the first `count` lanes. The result is uniform if every operand is. */
void interpret_form(const struct vm *vm, const struct pointwise_form *form, struct vreg *result,
                    const struct vreg *const *operands, int count);
