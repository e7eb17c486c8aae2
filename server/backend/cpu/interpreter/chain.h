/* Runs a recurrence: the same bytecode for step after step, each on a few channels. Dispatch would
 * cost more than the arithmetic there, so the operations are resolved once into a list of calls.
 *
 * Values enter and leave in *tracks*: registers that hold the channels of one step, then those of
 * the next, and so on. A SIMD loop may run up to a vector beyond a step's channels, so a track has
 * that much to spare.
 *
 * Each thread has its own chain, in memory that the caller owns. */
#pragma once

#include "server/backend/cpu/interpreter/vm.h"

struct step_chain;

/* `outputs` is how often chain_add_output will be called. */
size_t chain_bytes(const struct bytecode *bytecode, int outputs);
/* The bytecode has no stores. vm->block is one step's channels, and `values` are as interpret_start
 * gave them. */
struct step_chain *chain_new(char *memory, struct vm *vm, const struct bytecode *bytecode,
                             struct vm_value *values, int outputs);
/* Each step will end by copying that value to the track. */
void chain_add_output(struct step_chain *chain, int value, enum scalar type, struct vreg track);

/* Runs that many steps along the block's last axis, from its origin on. OP_CARRIED reads the tracks
 * in vm->carries. */
void chain_run(struct step_chain *chain, int steps);
