/* Turns an expression over views into the straight-line code of a stage.
 *
 * A node is asked for at a *place*: one index for each of its axes, in terms of the kernel's
 * loops. Views only rewrite the place, so they cost nothing until it reaches a load. */
#pragma once

#include "server/compiler/plan/planner.h"

struct read {
    const struct node *node;
    const struct index *place;
};

struct emitter {
    struct planner *planner;
    struct kernel *kernel;
    struct stage *stage;
    LIST(struct read) reads; /* the loads so far */
};

/* emit.c */

/* An emitter on stage 0 of a new kernel with these loops. */
struct emitter *emitter_new(struct planner *planner, const struct shape *loops);
struct emitter *emitter_on(struct planner *planner, struct kernel *kernel, struct stage *stage);

/* Appends the instruction, unless the stage has the same one already. */
int emit_instruction(struct emitter *emitter, struct instruction instruction);
int emit_indexed(struct emitter *emitter, enum opcode opcode, struct index index, int64_t bound);
/* Loads the node if it is stored, and otherwise computes it. */
int emit_node(struct emitter *emitter, struct node *node, const struct index *place);
/* Computes the node from its operands, even if it is stored. */
int emit_expression(struct emitter *emitter, struct node *node, const struct index *place);

/* place.c */

struct index index_of_instruction(struct arena *arena, int instruction);
bool index_equal(const struct index *a, const struct index *b);
/* For an index that is never negative. */
struct index index_quotient(struct emitter *emitter, struct index index, int64_t divisor);
struct index index_remainder(struct emitter *emitter, struct index index, int64_t divisor);
struct index index_clamp(struct emitter *emitter, struct index index, int64_t extent);

/* Axis a is loop a. */
const struct index *place_of_loops(struct emitter *emitter);
/* The place in the operand of a PRIM_VIEW or PRIM_RESHAPE. */
const struct index *place_under(struct emitter *emitter, const struct value *view,
                                const struct index *place);
/* The position in C order, counting only the axes whose bits are set. */
struct index place_flatten(struct emitter *emitter, const struct shape *shape,
                           const struct index *place, uint32_t axes);

#define ALL_AXES UINT32_MAX
