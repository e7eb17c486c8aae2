/* Reductions, by pairwise (cascade) summation. Blocks are combined lane by lane: level l of an
 * accumulator holds the result of 2^l blocks, and adding a block carries as in a binary counter.
 * So the error of a sum grows with the logarithm of its length. The lanes are combined last.
 * With a folded axis, a block is first reduced along that, also pairwise.
 *
 * A combiner is read-only and shared. An accumulator and its memory belong to one thread. */
#pragma once

#include "server/backend/cpu/interpreter/fold.h"

/* How to combine two partial results of a reduction. Arrays of two are for the value and, in
 * argmin and argmax, its position. */
struct combiner {
    const struct reduction *reduction;
    enum scalar types[2]; /* of the value and of the position */
    union number identities[2];
    const struct pointwise_form *where[2];
    int width;                         /* 2 with a position, otherwise 1 */
    const struct pointwise_form *form; /* combines values that have no position */
    arg_loop *arg_reduce;              /* combines values that have one */
    const struct loop_tiling *tiling;
    struct fold fold;      /* its loops are NULL unless the tiling folds */
    size_t register_bytes; /* of each half of a partial */
};

/* A partial result: a register of values and one of positions. Neither is uniform. */
struct partial {
    struct vreg reg[2];
};

enum { PARTIAL_REGISTERS = 2, REDUCE_SPARE_REGISTERS = 4 * PARTIAL_REGISTERS };

/* The running state of one reduction in one thread. */
struct pairwise_accumulator {
    const struct vm *vm;
    const struct combiner *combiner;
    char *spare;  /* REDUCE_SPARE_REGISTERS temporaries */
    char *levels; /* a partial for each bit in the number of blocks to be added */
};

struct combiner combiner_find(const struct isa *, const struct loop_tiling *,
                              const struct reduction *, const struct stage *);

/* A partial's registers hold what is left of a block after its fold. */
static inline size_t partial_register_bytes(const struct loop_tiling *tiling)
{
    struct extents extents;
    extents_after_fold(&extents, &tiling->block, tiling);
    return register_bytes((int)extents_points(&extents));
}

static inline struct partial partial_at(const struct combiner *combiner, char *registers,
                                        int64_t number)
{
    return (struct partial){{register_at(registers, combiner->register_bytes, 2 * number),
                             register_at(registers, combiner->register_bytes, 2 * number + 1)}};
}

/* Copies exactly `count` lanes, without rounding up to whole vectors. */
void partial_copy(const struct combiner *, const struct partial *to, const struct partial *from,
                  int count);

/* Adds a partial of `count` lanes. `before` is how many partials have been added already. */
void accumulator_add(const struct pairwise_accumulator *, const struct partial *, int count,
                     int64_t before);

/* Adds the reduction's operands on vm->block. The accumulator has `extents`, with `count`
 * points. A block that gives fewer, at an edge, is padded with the identity. */
void accumulator_add_block(const struct pairwise_accumulator *, const struct vm_value *values,
                           const struct extents *extents, int count, int64_t before);

/* Combines the levels after `added` partials, and then reduces the lanes, laid out as `extents`,
 * along `axes`. The result is contiguous, and valid until the next add. */
struct partial accumulator_finish(const struct pairwise_accumulator *, int64_t added,
                                  const struct extents *extents, uint32_t axes);
