#include "server/compiler/plan/planner.h"

static void run_passes(void *context)
{
    struct planner *planner = context;
    planner->plan = arena_copy(planner->arena, planner->plan, sizeof *planner->plan);
    adapt_program(planner);
    cut_expressions(planner);
    fuse_nodes(planner);
    order_tasks(planner);
    tidy_kernels(planner);
    memory_assign(planner);
}

const struct plan *plan_build(struct arena *arena, const struct program *program,
                              const struct target *target, struct error *error)
{
    struct plan empty = {.program = program};
    struct planner planner = {.arena = arena, .target = target, .plan = &empty};
    return arena_guard(arena, run_passes, &planner, error) ? planner.plan : NULL;
}
