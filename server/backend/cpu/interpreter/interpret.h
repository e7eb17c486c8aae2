/* Runs scripts, one operation at a time on all the points of a block. */
#pragma once

#include "server/backend/cpu/interpreter/vm.h"

/* The memory that a worker keeps for a script, beside the registers. */
size_t interpret_state_bytes(const struct bytecode *bytecode);

/* Computes the invariants into that memory, which then begins with the script's values. */
struct vm_value *interpret_start(struct vm *vm, const struct bytecode *bytecode, char *state);

void interpret_block(const struct vm *vm, const struct bytecode *bytecode, struct vm_value *values);

/* result = form(operands) in the first `count` lanes. It is uniform if they all are. */
void interpret_form(const struct vm *vm, const struct pointwise_form *form, struct vreg *result,
                    const struct vreg *const *operands, int count);
