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

/* Runs one operation of that body, which is no store. */
void interpret_operation(const struct vm *vm, const struct vm_operation *operation,
                         struct vm_value *values);

/* result = form(operands) in the first `count` lanes. The result is uniform if every operand is. */
void interpret_form(const struct vm *vm, const struct pointwise_form *form, struct vreg *result,
                    const struct vreg *const *operands, int count);
