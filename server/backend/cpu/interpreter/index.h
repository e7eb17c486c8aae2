/* Evaluates index expressions on one block, on the thread that owns the vm. An index stays
 * affine (a base and strides) where it can, so that loads and stores need not gather or scatter. */
#pragma once

#include "server/backend/cpu/interpreter/vm.h"

/* Sets *affine to the part of the index that is affine on this block. True if that is all of it. */
bool index_resolve(const struct vm *, const struct index *, const struct vm_value *values,
                   struct affine *affine);

/* Returns the index at every point of the block: in `offsets`, unless a register has it already.
 * `affine` is from index_resolve. */
const int64_t *index_expand(const struct vm *, const struct index *, const struct vm_value *values,
                            const struct affine *affine, int64_t *offsets);

bool affine_is_uniform(const struct affine *affine, const struct extents *extents);

/* Runs OP_INDEX, OP_QUOTIENT, OP_CLAMP or OP_INSIDE. */
void index_operate(const struct vm *, const struct vm_operation *, struct vm_value *values);
