/* Indices, on one block. */
#pragma once

#include "server/backend/cpu/interpreter/vm.h"

/* Gives the part of the index that is affine on this block, and whether that is all of it. */
bool index_resolve(const struct vm *, const struct index *, const struct vm_value *values,
                   struct affine *affine);

/* The index at every point, given what index_resolve found. */
void index_expand(const struct vm *, const struct index *, const struct vm_value *values,
                  const struct affine *affine, int64_t *offsets);

bool affine_is_uniform(const struct affine *affine, const struct extents *extents);

/* Runs OP_INDEX, OP_QUOTIENT, OP_CLAMP or OP_INSIDE. */
void index_operate(const struct vm *, const struct vm_operation *, struct vm_value *values);
