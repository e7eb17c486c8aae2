/* The state that the planner's passes share. The passes run in the order of their declarations
 * here, on the thread that called plan_build and inside its arena_guard. That arena owns
 * everything. */
#pragma once

#include "server/compiler/plan/plan.h"

/* A kernel's weight is its count of instructions, plus a charge for the registers and
 * parameters that loads and constants take. A heavier kernel would save little memory traffic,
 * and take seconds to compile. */
enum { MAX_KERNEL_WEIGHT = 3000 };

/* Maps one axis of a value to a loop of the kernel that computes it. Element j is computed
 * where the loop counter is start + step * j, taken modulo the loop's extent if `wraps` is set.
 *
 * An axis that concatenates blocks end to end maps to two loops.
 * Then loop + block * block_loop replaces the loop counter, and only the `block` iterations of
 * the loop that start at `skip` produce elements. */
struct axis_map {
    int loop; /* NONE for an axis of extent 1 */
    int64_t start, step;
    bool wraps;
    int block_loop;
    int64_t block, skip; /* block is 0 for an axis that maps to one loop */
};

/* The planner's copy of a value of the program, with the decisions made about it. */
struct planned_value {
    struct value value;         /* must be first: operand_of casts operands back */
    const struct value *origin; /* in the program; NULL for a value that the planner added */
    int uses;

    /* A stored value has a buffer, and the expressions that use it load it. Otherwise this is NONE,
     * and they recompute it. The store is dropped if every use ends up in the same kernel. */
    int buffer;
    int weight;                 /* if stored: the weight of the expression that computes it */
    struct product *product;    /* PRIM_MATMUL */
    struct planned_loop *steps; /* a PRIM_LOOP that is not one launch */
    int *rows; /* any other: by result, the instruction that gives a row of the ys */
    /* A PRIM_REDUCE over sliding windows, whose operands are then the samples and any weights. The
     * window is described along the value's axes. Set by windows.c. */
    const struct tile_window *window;
    /* The one stored value that reads this one, if this one is stored only to save work. */
    const struct planned_value *sole_reader;
    /* A piece of a PRIM_PIECES has no buffer of its own. It is stored in that of the `whole` value,
     * from the element at `corner` on. */
    const struct planned_value *whole;
    const int64_t *corner;
    struct emitter *stencil; /* its kernel, if stencils.c has made one, still without the store */
    bool unfused;            /* an FFT or filter that runs as a step of its own */

    /* Where a stored value is computed. Set by groups.c and fuse.c. */
    struct fusion_group *group;
    struct stage *stage;
    int instruction;
    const struct axis_map *maps;

    struct emitted *emitted; /* expression.c's memo of the instructions emitted for it */
};

/* The stored values that one step will compute, as a vertex of the dependency graph of steps. */
struct fusion_group {
    struct step step;
    int weight;
    LIST(struct fusion_group *) predecessors, successors;
    LIST(const struct planned_value *) reads;
    const struct planned_value *update; /* the PRIM_UPDATE that is all it computes, or NULL */
    bool is_barrier; /* it has no step, and only waits for all the pieces of a PRIM_PIECES */
    int stamp;       /* marks it as visited by the search with this number */
};

struct planner {
    struct arena *arena;
    const struct target *target;
    struct plan *plan;
    LIST(struct planned_value *) values; /* operands come first */
    LIST(struct fusion_group *) groups;
    LIST(struct fusion_group *) schedule; /* the groups, in the order that they run */
    int *homes; /* for each buffer, the one whose memory it uses: itself, or an update of it */
    int stamp;
};

static inline struct planned_value *operand_of(const struct planned_value *planned, int which)
{
    return (struct planned_value *)planned->value.operands[which];
}

static inline bool is_stored(const struct planned_value *planned)
{
    return planned->buffer != NONE;
}

/* Whether it is a call of a routine that computes its operands as it loads them. */
static inline bool has_loaders(const struct planner *planner, const struct planned_value *planned)
{
    return planned->value.primitive == PRIM_CALL && planned->value.call->fuses_operands &&
           planner->target->fused_operands;
}

/* planner.c: runs all the passes on the body of a loop. */
const struct plan *plan_nested(const struct planner *outer, const struct program *program);

/* legalize.c: copies the live values, rewrites them into forms that the target can run, and
 * stores those that must be in memory. */
void legalize_program(struct planner *planner);
/* Appends a copy of the value, whose operands the caller must set. */
struct planned_value *add_planned_value(struct planner *planner, struct value value);
/* Makes the value a stored one, in a temporary buffer unless it has a buffer already. */
void materialize(struct planner *planner, struct planned_value *planned);
/* Returns a stored value with the same elements in the same order, in a buffer of this dtype. */
struct planned_value *materialize_as(struct planner *planner, struct planned_value *planned,
                                     enum dtype dtype);
/* The same, but never in the plan's tables, which only its own kernels can read. */
struct planned_value *materialize_outside_tables(struct planner *planner,
                                                 struct planned_value *planned, enum dtype dtype);

/* loop.c: plans the steps of a PRIM_LOOP that is not one launch, and replaces the operands that it
 * reads by stored values. `is_used` tells, by result, which ys are needed. */
void legalize_loop(struct planner *planner, struct planned_value *planned, const bool *is_used);

/* legalize_matmul.c: replaces the operands of a PRIM_MATMUL by stored values, and describes how
 * to read them as matrices. */
void legalize_matmul(struct planner *planner, struct planned_value *planned);

/* windows.c: if a PRIM_REDUCE combines sliding windows and the target does well with those,
 * returns it in that form. Otherwise NULL. `legalized` has the copies of the program's values. */
struct planned_value *legalize_windows(struct planner *planner, const struct value *reduce,
                                       struct planned_value *const *legalized);

/* concatenations.c: cuts large stored values that hold concatenations into pieces. */
void split_concatenations(struct planner *planner);

/* update.c: stores the small slices of arrays that are updated, so that their users do not keep
 * the whole array alive. */
void snapshot_slices(struct planner *planner);

/* materialize.c: stores the values that are expensive to recompute, or that would make a kernel
 * too heavy. */
void materialize_expensive(struct planner *planner);

/* update.c: stores the small patches that read the array which they are written to. */
void isolate_patches(struct planner *planner);

/* stencils.c: makes the kernels of values that read others at several shifts. */
void find_stencils(struct planner *planner);
/* Whether the view is a shift of the kind that find_stencils looks for in that stored value. */
bool may_read_from_tile(const struct planned_value *root, const struct planned_value *view);

/* groups.c: assigns every stored value to a group, sharing kernels where it can. */
void assign_groups(struct planner *planner);

/* update.c: makes each update wait for the groups that read the old array, where it can. */
void order_reads_first(struct planner *planner);

/* schedule.c: sorts the groups topologically. */
void schedule_groups(struct planner *planner);
void group_depend_on(struct planner *planner, struct fusion_group *group,
                     struct fusion_group *needed);
/* Whether `later` may depend on `earlier`. A search that gets too long answers true. */
bool group_may_follow(struct planner *planner, const struct fusion_group *later,
                      struct fusion_group *earlier);

/* update.c: lists the plan's steps, with a copy before each update that cannot be in place. */
void place_updates(struct planner *planner);

/* simplify.c: removes dead stores and instructions, and then has the loops arranged. */
void simplify_kernels(struct planner *planner);
void drop_unused_code(struct arena *arena, struct kernel *kernel, struct stage *stage);

/* loop_order.c: reorders and merges a kernel's loops. */
void arrange_loops(struct arena *arena, struct kernel *kernel);

/* epilogue.c: moves element-wise kernels into the products and scans that they follow. */
void fuse_epilogues(struct planner *planner);
bool kernel_is_update(const struct planner *planner, const struct kernel *kernel);

/* sweeps.c: moves kernels into the step of the reduction whose rows they go over again. */
void fuse_sweeps(struct planner *planner);

/* memory.c: gives the temporaries their offsets, and counts the plan's bytes. */
void memory_assign(struct planner *planner);

/* reuse.c: lists the inputs that each output could overwrite. */
void find_reusable_inputs(struct planner *planner);
