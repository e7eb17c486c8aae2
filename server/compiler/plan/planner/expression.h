/* Turns an expression over views into the straight-line code of a stage. Used inside the
 * planner's arena_guard; its arena owns everything.
 *
 * A value is requested at `indices`: one index expression for each of its axes, in terms of the
 * kernel's loop counters. A view only rewrites the indices on their way to a load, so it moves
 * no data. */
#pragma once

#include "server/compiler/plan/planner/planner.h"

struct value_read {
    const struct planned_value *planned;
    const struct index *indices;
};

struct emitter {
    struct planner *planner;
    struct kernel *kernel;
    struct stage *stage;
    LIST(struct value_read) reads; /* the loads so far */
    struct tiled_values *tiled;    /* in a stencil kernel (stencils.c); otherwise NULL */
};

/* expression.c */

/* An emitter on stage 0 of a new kernel with these loops. */
struct emitter *emitter_new(struct planner *planner, const struct shape *loops);
struct emitter *emitter_on(struct planner *planner, struct kernel *kernel, struct stage *stage);

/* Appends the instruction, unless the stage has the same one already. */
int emit_instruction(struct emitter *emitter, struct instruction instruction);
int emit_indexed(struct emitter *emitter, enum opcode opcode, struct index index, int64_t bound);
/* Loads the value if it is stored, and otherwise computes it. Like the other emit functions, it
 * returns the number of the instruction that has the result. */
int emit_value(struct emitter *emitter, struct planned_value *planned, const struct index *indices);
/* Computes the value from its operands, even if it is stored. */
int emit_expression(struct emitter *emitter, struct planned_value *planned,
                    const struct index *indices);

/* stencils.c. Both are for an emitter that has `tiled` values. */

/* Reads the value from its tile. Returns NONE if no tile has it at these indices. */
int emit_from_tile(struct emitter *emitter, struct planned_value *planned,
                   const struct index *indices);
/* Computes a value that has a `window`. */
int emit_window(struct emitter *emitter, struct planned_value *planned,
                const struct index *indices);

/* index.c */

struct index index_of_instruction(struct arena *arena, int instruction);
/* a + scale * b */
struct index index_add(struct arena *arena, struct index a, struct index b, int64_t scale);
bool index_equal(const struct index *a, const struct index *b);
/* Quotient and remainder need an index that is never negative. */
struct index index_quotient(struct emitter *emitter, struct index index, int64_t divisor);
struct index index_remainder(struct emitter *emitter, struct index index, int64_t divisor);
/* Whether it is known to be in [0, extent) at every iteration. */
bool index_is_inside(const struct emitter *emitter, const struct index *index, int64_t extent);
struct index index_clamp(struct emitter *emitter, struct index index, int64_t extent);

/* The identity: the index of axis a is the counter of loop a. */
const struct index *indices_of_loops(struct emitter *emitter);
/* Translates indices of a PRIM_VIEW or PRIM_RESHAPE into indices of its operand. */
const struct index *indices_through_view(struct emitter *emitter, const struct value *view,
                                         const struct index *indices);
/* The flat index in C order, over only the axes whose bits are set. */
struct index indices_flatten(struct emitter *emitter, const struct shape *shape,
                             const struct index *indices, uint32_t axes);

#define ALL_AXES UINT32_MAX
