/* Runs scripts, one operation at a time on all the points of a block. */
#pragma once

#include "server/backend/cpu/frame.h"

/* The memory that a worker keeps for a script, beside the registers. */
size_t interpret_state_bytes(const struct script *script);

/* Computes the invariants into that memory, which then begins with the script's values. */
struct slot *interpret_start(struct frame *frame, const struct script *script, char *state);

void interpret_block(const struct frame *frame, const struct script *script, struct slot *values);

/* result = form(operands) in the first `count` lanes. It is uniform if they all are. */
void interpret_form(const struct frame *frame, const struct pointwise_form *form,
                    struct lanes *result, const struct lanes *const *operands, int count);
