/* Simplifies the kernels once all readers are known, by dead store and dead code elimination. */
#include "server/compiler/plan/access.h"
#include "server/compiler/plan/planner/planner.h"

static void drop_unread_stores(const struct planner *planner, struct stage *stage,
                               const bool *is_read)
{
    int kept = 0;
    for (int i = 0; i < stage->stores.count; i++) {
        int buffer = planner->homes[stage->stores.items[i].buffer];
        if (is_read[buffer] || planner->plan->buffers.items[buffer].region != REGION_SCRATCH)
            stage->stores.items[kept++] = stage->stores.items[i];
    }
    stage->stores.count = kept;
}

struct references {
    struct arena *arena;
    LIST(int *) all;
};

static void refer(struct references *references, int *instruction)
{
    if (*instruction != NONE)
        list_push(references->arena, &references->all, instruction);
}

/* Indices may share their terms, so this one gets a copy before they are renumbered. */
static void refer_to_terms(struct references *references, struct index *index)
{
    struct index_term *terms =
        arena_copy(references->arena, index->terms, index->term_count * sizeof *terms);
    index->terms = terms;
    for (int i = 0; i < index->term_count; i++)
        refer(references, &terms[i].instruction);
}

static void refer_to_results(struct references *references, struct kernel *kernel,
                             struct stage *stage)
{
    refer(references, &stage->transform_input);
    for (int i = 0; i < stage->stores.count; i++) {
        refer(references, &stage->stores.items[i].value);
        refer(references, &stage->stores.items[i].guard);
        refer_to_terms(references, &stage->stores.items[i].index);
    }
    for (int i = 0; stage == kernel_last_stage(kernel) && i < kernel->reductions.count; i++) {
        refer(references, &kernel->reductions.items[i].value);
        refer(references, &kernel->reductions.items[i].position);
        refer(references, &kernel->reductions.items[i].guard);
    }
    for (int i = 0; stage == kernel->stages && i < kernel->carries.count; i++) {
        refer(references, &kernel->carries.items[i].first);
        refer(references, &kernel->carries.items[i].next);
    }
}

void drop_unused_code(struct arena *arena, struct kernel *kernel, struct stage *stage)
{
    struct references references = {.arena = arena};
    bool *used = arena_new(arena, bool, stage->code.count);
    refer_to_results(&references, kernel, stage);
    for (int i = 0; i < references.all.count; i++) {
        int target = *references.all.items[i];
        struct instruction *instruction = &stage->code.items[target];
        if (used[target])
            continue;
        used[target] = true;
        for (int j = 0; j < instruction->operand_count; j++)
            refer(&references, &instruction->operands[j]);
        if (instruction->index)
            refer_to_terms(&references, (struct index *)instruction->index);
    }

    int *number = arena_new(arena, int, stage->code.count), kept = 0;
    for (int i = 0; i < stage->code.count; i++)
        number[i] = used[i] ? kept++ : NONE;
    for (int i = 0; i < references.all.count; i++)
        *references.all.items[i] = number[*references.all.items[i]];
    for (int i = 0; i < stage->code.count; i++)
        if (used[i])
            stage->code.items[number[i]] = stage->code.items[i];
    stage->code.count = kept;
}

static void simplify_kernel(struct planner *planner, struct kernel *kernel, const bool *is_read)
{
    for (int part = 0; part <= kernel->transform_count + 1; part++) {
        drop_unread_stores(planner, kernel_part(kernel, part), is_read);
        drop_unused_code(planner->arena, kernel, kernel_part(kernel, part));
    }
    if (!kernel->tiles.count) /* a stencil's loops must match those of its tiles */
        arrange_loops(planner->arena, kernel);
}

void simplify_kernels(struct planner *planner)
{
    struct plan *plan = planner->plan;
    bool *is_read = arena_new(planner->arena, bool, plan->buffers.count);
    for (int i = plan->steps.count - 1; i >= 0; i--) {
        if (plan->steps.items[i].kind == STEP_KERNEL)
            simplify_kernel(planner, plan->steps.items[i].kernel, is_read);
        struct buffer_accesses accesses = step_accesses(planner->arena, &plan->steps.items[i]);
        for (int j = 0; j < accesses.all.count; j++)
            is_read[planner->homes[accesses.all.items[j].buffer]] |= !accesses.all.items[j].writes;
    }
}
