/* What the planner's passes share. They run in the order of their declarations here, each inside
 * one arena_guard. */
#pragma once

#include "server/compiler/plan/plan.h"

/* A kernel may weigh this much, in instructions or their like in registers and parameters. More
 * would save little memory traffic, and cost seconds to compile. */
enum { MAX_KERNEL_WEIGHT = 3000 };

/* How one axis of a value lies along a loop of the kernel that computes it: element j is made
 * where the loop is at start + step * j, or at that modulo the extent if it wraps.
 *
 * An axis that joins blocks end to end lies along two loops. Then loop + block * block_loop takes
 * the loop's place, and only the `block` points of the loop from `skip` on count. */
struct link {
    int loop; /* NONE for an axis of extent 1 */
    int64_t start, step;
    bool wraps;
    int block_loop;
    int64_t block, skip; /* block is 0 for an axis along one loop */
};

/* The planner's own copy of a value, with what it has decided about it. */
struct node {
    struct value value;         /* first, so that operands can point to nodes */
    const struct value *origin; /* in the program; NULL for a node that the planner added */
    int uses;

    /* A stored node has a buffer, and ends the expressions that use it. Its store is dropped if
     * all of those turn out to be in its own kernel. */
    int buffer;
    int weight;              /* of a stored node: that of the expression which computes it */
    struct product *product; /* PRIM_MATMUL */
    bool in_library;         /* a PRIM_FFT or PRIM_FILTER that no kernel can hold */

    /* Of a stored node, once it is scheduled. */
    struct task *task;
    struct stage *stage;
    int instruction;
    const struct link *links;

    struct emitted *emitted; /* emit.c's memo */
};

/* A step, while the order of steps is still open. */
struct task {
    struct step step;
    int weight;
    LIST(struct task *) needs, users;
    LIST(const struct node *) reads;
    int stamp; /* of the last search that came by */
};

struct planner {
    struct arena *arena;
    const struct target *target;
    struct plan *plan;
    LIST(struct node *) nodes; /* operands come first */
    LIST(struct task *) tasks;
    int stamp;
};

static inline struct node *operand_of(const struct node *node, int which)
{
    return (struct node *)node->value.operands[which];
}

static inline bool is_stored(const struct node *node)
{
    return node->buffer != NONE;
}

/* adapt.c: copies the values that matter, and stores those that must be in memory. */
void adapt_program(struct planner *planner);
/* Gives the node a temporary buffer, unless it has one. */
void node_store(struct planner *planner, struct node *node);
/* A stored node with the same elements in the same order, in a buffer of this dtype. */
struct node *node_in_memory(struct planner *planner, struct node *node, enum dtype dtype);

/* product.c: replaces the operands of a PRIM_MATMUL by stored nodes, and describes how to read
 * them as matrices. */
void product_adapt(struct planner *planner, struct node *node);

/* cut.c: stores the nodes that are dear to recompute, or would make a kernel too large. */
void cut_expressions(struct planner *planner);

/* fuse.c: gives every stored node a task, sharing kernels where it can. */
void fuse_nodes(struct planner *planner);

/* order.c: lists the tasks as the plan's steps. */
void order_tasks(struct planner *planner);
void task_need(struct planner *planner, struct task *task, struct task *needed);
/* Whether `later` may have to wait for `earlier`. */
bool task_follows(struct planner *planner, const struct task *later, struct task *earlier);

/* tidy.c: drops unused stores and instructions, and orders and merges loops. */
void tidy_kernels(struct planner *planner);

/* memory.c: places the temporaries, and counts the plan's bytes. */
void memory_assign(struct planner *planner);
