/* Indices, on one block. */
#pragma once

#include "server/backend/cpu/frame.h"

/* Gives the part of the index that is affine on this block, and whether that is all of it. */
bool index_resolve(const struct frame *, const struct index *, const struct slot *values,
                   struct affine *affine);

/* The index at every point, given what index_resolve found. */
void index_expand(const struct frame *, const struct index *, const struct slot *values,
                  const struct affine *affine, int64_t *places);

bool affine_is_uniform(const struct affine *affine, const struct box *box);

/* Runs OP_INDEX, OP_QUOTIENT, OP_CLAMP or OP_INSIDE. */
void index_operate(const struct frame *, const struct operation *, struct slot *values);
