/* Epilogue fusion. An element-wise kernel that is the only reader of a product, or of a scan's
 * result, runs inside that step. The product or result itself is then never stored. */
#include <stdlib.h>

#include "server/compiler/plan/access.h"
#include "server/compiler/plan/planner/planner.h"

static bool is_identity(const struct index *index)
{
    return index->offset == 0 && index->stride[0] == 1 && index->term_count == 0;
}

/* Whether it maps all of one buffer to all of others. */
static bool only_maps(const struct plan *plan, const struct kernel *kernel, int source)
{
    const struct stage *stage = &kernel->stages[0];
    if (kernel->loops.rank != 1 ||
        kernel->loops.extent[0] != shape_count(&plan->buffers.items[source].shape))
        return false;
    for (int i = 0; i < stage->code.count; i++) {
        const struct instruction *load = &stage->code.items[i];
        if (load->opcode == OP_LOAD && (load->buffer != source || !is_identity(load->index)))
            return false;
    }
    for (int i = 0; i < stage->stores.count; i++)
        if (!is_identity(&stage->stores.items[i].index))
            return false;
    return true;
}

/* Whether the index picks elements as a slice does, forwards or backwards: each at most once, and
 * with the axes in their order. */
static bool is_slice(const struct index *index, const struct shape *loops)
{
    int64_t span = 0;
    for (int loop = loops->rank - 1; loop >= 0; loop--) {
        if (loops->extent[loop] > 1 && llabs(index->stride[loop]) <= span)
            return false;
        span += llabs(index->stride[loop]) * (loops->extent[loop] - 1);
    }
    return index->term_count == 0;
}

/* The slice of a call's first result that the kernel reads. NULL if it reads anything else of the
 * call's results. */
static const struct index *slice_read(const struct kernel *kernel, const struct routine_call *call)
{
    const struct instruction *found = NULL;
    for (int i = 0; i < kernel->stages[0].code.count; i++) {
        const struct instruction *load = &kernel->stages[0].code.items[i];
        for (int r = 0; load->opcode == OP_LOAD && r < call->results.count; r++) {
            if (load->buffer != call->results.items[r])
                continue;
            if (found || r > 0)
                return NULL;
            found = load;
        }
    }
    return found && is_slice(found->index, &kernel->loops) ? found->index : NULL;
}

bool kernel_is_update(const struct planner *planner, const struct kernel *kernel)
{
    for (int i = 0; i < planner->groups.count; i++)
        if (planner->groups.items[i]->update && planner->groups.items[i]->step.kernel == kernel)
            return true;
    return false;
}

/* Whether it is element-wise, and stores only to buffers that no other step writes. */
static bool can_move(const struct planner *planner, const struct kernel *kernel, const int *writers)
{
    for (int i = 0; i < kernel->stages[0].stores.count; i++)
        if (writers[kernel->stages[0].stores.items[i].buffer] > 1)
            return false;
    return !kernel->transform_count && !kernel->reductions.count && !kernel->carries.count &&
           !kernel->tiles.count && !kernel_is_update(planner, kernel);
}

/* The buffer that the step could hand to an epilogue, or NONE. */
static int fusable_output(const struct step *step)
{
    if (step->kind == STEP_CALL && step->call.loaders.count && step->call.call->fuses_result)
        return step->call.results.items[0];
    return step->kind == STEP_PRODUCT ? step->product.output : NONE;
}

/* Makes the kernel the step's epilogue, if the step can run it. */
static bool attach(const struct planner *planner, struct step *step, struct kernel *kernel)
{
    const struct target *target = planner->target;
    int output = fusable_output(step);
    if (step->kind == STEP_PRODUCT) {
        if (!only_maps(planner->plan, kernel, output) ||
            !target->fuses_epilogue(target, planner->plan, &step->product, kernel))
            return false;
        step->product.epilogue = kernel;
    } else {
        const struct index *slice = slice_read(kernel, &step->call);
        if (!slice)
            return false;
        step->call.epilogue = kernel;
        step->call.epilogue_slice = *slice;
    }
    for (int i = 0; i < kernel->stages[0].code.count; i++) {
        struct instruction *load = &kernel->stages[0].code.items[i];
        if (load->opcode == OP_LOAD && load->buffer == output)
            *load = (struct instruction){.opcode = OP_TRANSFORMED, .type = load->type};
    }
    return true;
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
        int output = fusable_output(own);
        if (output != NONE && last_reader[output] == step + 1 && next->kind == STEP_KERNEL &&
            plan->buffers.items[output].region == REGION_SCRATCH && writers[output] == 1 &&
            can_move(planner, next->kernel, writers) && attach(planner, own, next->kernel))
            step++;
    }
    plan->steps.count = kept;
}
