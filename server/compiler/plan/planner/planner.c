/* Runs the planner's passes in order. */
#include "server/compiler/plan/planner/planner.h"

#include "server/compiler/plan/transforms/transforms.h"

static void run_passes(void *context)
{
    struct planner *planner = context;
    planner->plan = arena_copy(planner->arena, planner->plan, sizeof *planner->plan);
    planner->plan->program =
        transforms_rewrite(planner->arena, planner->plan->program, planner->target);
    legalize_program(planner);
    split_concatenations(planner);
    snapshot_slices(planner);
    materialize_expensive(planner);
    isolate_patches(planner);
    find_stencils(planner);
    assign_groups(planner);
    order_reads_first(planner);
    schedule_groups(planner);
    place_updates(planner);
    simplify_kernels(planner);
    fuse_epilogues(planner);
    fuse_sweeps(planner);
    memory_assign(planner);
    find_reusable_inputs(planner);
}

const struct plan *plan_nested(const struct planner *outer, const struct program *program)
{
    struct plan empty = {.program = program};
    struct planner planner = {.arena = outer->arena, .target = outer->target, .plan = &empty};
    run_passes(&planner);
    return planner.plan;
}

const struct plan *plan_build(struct arena *arena, const struct program *program,
                              const struct target *target, struct error *error)
{
    struct plan empty = {.program = program};
    struct planner planner = {.arena = arena, .target = target, .plan = &empty};
    return arena_guard(arena, run_passes, &planner, error) ? planner.plan : NULL;
}
