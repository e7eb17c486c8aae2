/* Reductions. Blocks are combined lane by lane and in pairs, as in a binary counter, so the error
 * of a sum grows with the logarithm of its length. The lanes are folded together at the end. */
#pragma once

#include "server/backend/cpu/interpreter/vm.h"

/* A reduction, with the functions that it is made of. */
struct combiner {
    const struct reduction *reduction;
    enum scalar types[2]; /* of the value, and of the place if it has one */
    union number identities[2];
    const struct pointwise_form *where[2];
    int width;                         /* how many of those it has */
    const struct pointwise_form *form; /* if it has no place */
    arg_loop *arg_reduce;              /* otherwise */
};

/* A reduction's result so far: a value and its place. Neither is uniform. */
struct partial {
    struct vreg reg[2];
};

enum { PARTIAL_REGISTERS = 2, REDUCE_SPARE_REGISTERS = 4 * PARTIAL_REGISTERS };

/* One reduction in one worker. */
struct pairwise_accumulator {
    const struct vm *vm;
    const struct combiner *combiner;
    char *spare;  /* REDUCE_SPARE_REGISTERS, which hold nothing between calls */
    char *levels; /* a partial for each bit of the number that will be added */
};

struct combiner combiner_find(const struct isa *, const struct reduction *, const struct stage *);

static inline struct partial partial_at(const struct vm *vm, char *registers, int64_t number)
{
    return (struct partial){{register_at(registers, vm->register_bytes, 2 * number),
                             register_at(registers, vm->register_bytes, 2 * number + 1)}};
}

/* Exactly `count` lanes. */
void partial_copy(const struct combiner *, const struct partial *to, const struct partial *from,
                  int count);

/* `before` is how many have been added already, and `count` the lanes of each. */
void accumulator_add(const struct pairwise_accumulator *, const struct partial *, int count,
                     int64_t before);

/* Adds the operands on the frame's block, laid out as `box`, which has `count` points. */
void accumulator_add_block(const struct pairwise_accumulator *, const struct vm_value *values,
                           const struct extents *extents, int count, int64_t before);

/* Combines the `added` partials, and then the box's lanes along `axes`. The result is dense, and
 * lasts until the next add. */
struct partial accumulator_finish(const struct pairwise_accumulator *, int64_t added,
                                  const struct extents *extents, uint32_t axes);
