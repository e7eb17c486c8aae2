/* Epilogue fusion. An element-wise kernel that reads nothing but a product, and is its only reader,
 * runs inside the product's step. The product itself is then never stored. */
#include "server/compiler/plan/access.h"
#include "server/compiler/plan/planner/planner.h"

static bool is_identity(const struct index *index)
{
    return index->offset == 0 && index->stride[0] == 1 && index->term_count == 0;
}

/* Whether it maps all of one buffer to all of others, which no other step writes. */
static bool only_maps(const struct plan *plan, const struct kernel *kernel, int source,
                      const int *writers)
{
    const struct stage *stage = &kernel->stages[0];
    if (kernel->transform_count || kernel->reductions.count || kernel->loops.rank != 1 ||
        kernel->loops.extent[0] != shape_count(&plan->buffers.items[source].shape))
        return false;
    for (int i = 0; i < stage->code.count; i++) {
        const struct instruction *load = &stage->code.items[i];
        if (load->opcode == OP_LOAD && (load->buffer != source || !is_identity(load->index)))
            return false;
    }
    for (int i = 0; i < stage->stores.count; i++)
        if (!is_identity(&stage->stores.items[i].index) ||
            writers[stage->stores.items[i].buffer] > 1)
            return false;
    return true;
}

static bool is_update(const struct planner *planner, const struct kernel *kernel)
{
    for (int i = 0; i < planner->groups.count; i++)
        if (planner->groups.items[i]->update && planner->groups.items[i]->step.kernel == kernel)
            return true;
    return false;
}

void fuse_epilogues(struct planner *planner)
{
    struct plan *plan = planner->plan;
    if (!planner->target->fuses_epilogue)
        return;
    int *last_reader = arena_new(planner->arena, int, plan->buffers.count);
    int *writers = arena_new(planner->arena, int, plan->buffers.count);
    for (int step = 0; step < plan->steps.count; step++) {
        struct buffer_accesses accesses = step_accesses(planner->arena, &plan->steps.items[step]);
        for (int i = 0; i < accesses.all.count; i++)
            if (accesses.all.items[i].writes)
                writers[accesses.all.items[i].buffer]++;
            else
                last_reader[accesses.all.items[i].buffer] = step;
    }

    int kept = 0;
    for (int step = 0; step < plan->steps.count; step++) {
        struct step *own = &plan->steps.items[kept++], *next = &plan->steps.items[step + 1];
        *own = plan->steps.items[step];
        if (own->kind != STEP_PRODUCT || last_reader[own->product.output] != step + 1 ||
            next->kind != STEP_KERNEL)
            continue;
        int output = own->product.output;
        if (plan->buffers.items[output].region != REGION_SCRATCH || writers[output] > 1 ||
            !only_maps(plan, next->kernel, output, writers) || is_update(planner, next->kernel) ||
            !planner->target->fuses_epilogue(planner->target, plan, &own->product, next->kernel))
            continue;
        struct stage *stage = &next->kernel->stages[0];
        for (int i = 0; i < stage->code.count; i++)
            if (stage->code.items[i].opcode == OP_LOAD)
                stage->code.items[i] = (struct instruction){.opcode = OP_TRANSFORMED,
                                                            .type = stage->code.items[i].type};
        own->product.epilogue = next->kernel;
        step++;
    }
    plan->steps.count = kept;
}
