/* Hands each step of a plan to the code generator of its family, and prints recipes. */
#include "server/backend/cuda/codegen/generator.h"

#include <inttypes.h>

#include "server/backend/cuda/codegen/fft/fft.h"
#include "server/backend/cuda/codegen/filter/filter.h"
#include "server/backend/cuda/codegen/linalg/linalg.h"
#include "server/backend/cuda/codegen/loops/loops.h"
#include "server/backend/cuda/codegen/routines/routine.h"
#include "server/backend/cuda/codegen/stencil/layout.h"
#include "server/backend/cuda/codegen/stencil/stencil.h"

struct recipe_builder {
    struct arena *arena;
    const struct plan *plan;
    const struct target *target;
    struct recipe *recipe;
};

struct target recipe_target(int architecture, int multiprocessors, size_t shared_bytes)
{
    return (struct target){.name = "cuda",
                           .fuses_fft = fft_fits,
                           .builds_transforms = true,
                           .filter_block_bytes = filter_block_bytes(shared_bytes),
                           .reads_narrow = linalg_reads_narrow,
                           .narrow_products = true,
                           .fused_operands = true,
                           .fuses_epilogue = linalg_fuses_epilogue,
                           .fuses_sweeps = sweeps_fit,
                           .tile_redundancy = stencil_redundancy,
                           .architecture = architecture,
                           .multiprocessors = multiprocessors,
                           .shared_bytes = shared_bytes};
}

struct target recipe_default_target(void)
{
    struct target h100 = recipe_target(90, 132, 227 << 10);
    h100.fast_doubles = true;
    return h100;
}

static void write_kernel(const struct recipe_builder *builder, const struct kernel *kernel)
{
    if (kernel->carries.count)
        scan_write(builder->arena, builder->recipe, builder->target, kernel);
    else if (kernel->filter)
        filter_write(builder->arena, builder->recipe, builder->target, kernel);
    else if (kernel->tiles.count)
        stencil_write(builder->arena, builder->recipe, builder->target, kernel);
    else if (kernel->transform_count)
        fft_write(builder->arena, builder->recipe, builder->target, kernel);
    else if (kernel->next_sweep)
        sweeps_write(builder->arena, builder->recipe, builder->target, kernel);
    else if (kernel->reductions.count)
        reduce_write(builder->arena, builder->recipe, builder->target, kernel);
    else if (!tile_write(builder->arena, builder->recipe, kernel))
        map_write(builder->arena, builder->recipe, kernel);
}

static void write_steps(void *context)
{
    struct recipe_builder *builder = context;
    builder->recipe = arena_new(builder->arena, struct recipe, 1);
    builder->recipe->plan = builder->plan;
    for (int i = 0; i < builder->plan->steps.count; i++) {
        const struct step *step = &builder->plan->steps.items[i];
        if (step->kind == STEP_KERNEL)
            write_kernel(builder, step->kernel);
        else if (step->kind == STEP_FFT)
            list_push(builder->arena, &builder->recipe->actions,
                      (struct action){.kind = ACTION_FFT, .fft = step->fft});
        else if (step->kind == STEP_PRODUCT)
            linalg_write_product(builder->arena, builder->recipe, builder->target, &step->product);
        else
            routine_write(builder->arena, builder->recipe, builder->target, &step->call);
    }
}

const struct recipe *recipe_write(struct arena *arena, const struct plan *plan,
                                  const struct target *target, struct error *error)
{
    struct recipe_builder builder = {arena, plan, target, NULL};
    return arena_guard(arena, write_steps, &builder, error) ? builder.recipe : NULL;
}

struct listing {
    struct text text;
    const struct recipe *recipe;
    bool sources;
};

static void list_launch(struct listing *listing, const struct launch *launch)
{
    const uint32_t *grid = launch->grid, *block = launch->block;
    text_add(&listing->text, "%s, %" PRIu64 " x %" PRIu32 " threads\n", launch->function,
             (uint64_t)grid[0] * grid[1] * grid[2], block[0] * block[1] * block[2]);
    if (listing->sources)
        text_add(&listing->text, "%s\n", launch->source);
}

static void list_actions(void *context)
{
    struct listing *listing = context;
    for (int i = 0; i < listing->recipe->actions.count; i++) {
        const struct action *action = &listing->recipe->actions.items[i];
        text_add(&listing->text, "%slaunch %d: ", listing->sources ? "// " : "", i + 1);
        if (action->kind == ACTION_LAUNCH)
            list_launch(listing, action->launch);
        else if (action->kind == ACTION_FFT)
            text_add(&listing->text, "cuFFT of length %" PRId64 "\n", action->fft.length);
        else
            text_add(&listing->text, "%s, %s, batch of %" PRId64 "\n", action->linalg->description,
                     dtypes[action->linalg->dtype].name, action->linalg->batch);
    }
}

const char *recipe_print(struct arena *arena, const struct recipe *recipe, bool sources,
                         struct error *error)
{
    struct listing listing = {text_new(arena), recipe, sources};
    return arena_guard(arena, list_actions, &listing, error) ? text_string(&listing.text) : NULL;
}
