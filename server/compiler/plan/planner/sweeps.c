/* Fuses a reduction with the kernels after it that go over the same rows and use its results, as in
 * a normalisation or a softmax. They become the sweeps of one step (kernel.h). */
#include "server/compiler/plan/access.h"
#include "server/compiler/plan/planner/planner.h"

static bool has_plain_loops(const struct planner *planner, const struct step *step)
{
    return step->kind == STEP_KERNEL && !step->kernel->transform_count &&
           !step->kernel->carries.count && !step->kernel->tiles.count &&
           !kernel_is_update(planner, step->kernel);
}

static int64_t row_count(const struct kernel *sweep)
{
    int64_t count = 1;
    for (int loop = 0; loop < sweep->loops.rank; loop++)
        count *= sweep->reduced >> loop & 1 ? 1 : sweep->loops.extent[loop];
    return count;
}

/* The loops of an element-wise kernel along which the first reduced value that it loads is the
 * same. 0 if it loads none. */
static uint32_t loops_within_rows(const struct kernel *first, const struct kernel *kernel)
{
    const struct stage *stage = kernel->stages;
    for (const struct kernel *sweep = first; sweep; sweep = sweep->next_sweep)
        for (int s = 0; s < sweep->tail.stores.count; s++)
            for (int i = 0; i < stage->code.count; i++) {
                const struct instruction *load = &stage->code.items[i];
                if (load->opcode != OP_LOAD || load->buffer != sweep->tail.stores.items[s].buffer)
                    continue;
                uint32_t loops = 0;
                for (int loop = 0; loop < kernel->loops.rank; loop++)
                    loops |= (uint32_t)!load->index->stride[loop] << loop;
                return loops;
            }
    return 0;
}

/* Whether each row of `later` loads only what the same row of `earlier` has stored. */
static bool stays_in_rows(const struct kernel *earlier, const struct kernel *later)
{
    for (int from = 0; from < 2; from++)
        for (int to = 0; to < 2; to++) {
            const struct stage *writer = kernel_part(earlier, from),
                               *reader = kernel_part(later, to);
            for (int s = 0; s < writer->stores.count; s++)
                for (int i = 0; i < reader->code.count; i++) {
                    const struct store *store = &writer->stores.items[s];
                    const struct instruction *load = &reader->code.items[i];
                    if (load->opcode == OP_LOAD && load->buffer == store->buffer &&
                        (store->guard != NONE ||
                         !indices_share_rows(earlier, &store->index, later, load->index)))
                        return false;
                }
        }
    return true;
}

/* Appends the kernel to the sweeps that start with `first`, if it can be one. */
static bool add_sweep(const struct planner *planner, struct kernel *first, struct kernel *kernel)
{
    struct kernel sweep = *kernel, *last = first;
    uint32_t within = loops_within_rows(first, kernel);
    if (!sweep.reductions.count)
        sweep.reduced = within;
    if (!within || !sweep.reduced || row_count(&sweep) != row_count(first))
        return false;
    for (struct kernel *earlier = first; earlier; earlier = earlier->next_sweep) {
        if (!stays_in_rows(earlier, &sweep))
            return false;
        last = earlier;
    }
    last->next_sweep = &sweep;
    bool fits =
        planner->target->fuses_sweeps(planner->arena, planner->target, planner->plan, first);
    last->next_sweep = fits ? kernel : NULL;
    if (fits)
        kernel->reduced = sweep.reduced;
    return fits;
}

void fuse_sweeps(struct planner *planner)
{
    struct plan *plan = planner->plan;
    if (!planner->target->fuses_sweeps)
        return;
    struct kernel *first = NULL;
    int kept = 0;
    for (int i = 0; i < plan->steps.count; i++) {
        struct step step = plan->steps.items[i];
        bool is_plain = has_plain_loops(planner, &step);
        if (is_plain && first && add_sweep(planner, first, step.kernel))
            continue;
        first = is_plain && step.kernel->reduced ? step.kernel : NULL;
        plan->steps.items[kept++] = step;
    }
    plan->steps.count = kept;
}
