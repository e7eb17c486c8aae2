/* Kernel fusion: which stored values share a kernel.
 *
 * Each is first emitted alone, into a draft kernel, to see what it loads. It then joins the
 * kernel that produces one of those loads, and takes that value from a register (producer-
 * consumer fusion); or else a kernel that loads the same data (sibling fusion); or else it
 * starts its own. */
#include "server/compiler/plan/planner/axis_map.h"
#include "server/compiler/plan/planner/groups.h"
#include "server/compiler/plan/transforms/transforms.h"
#include "server/compiler/program/arithmetic.h"

enum {
    SIBLING_WINDOW = 32,  /* how far back to look for a kernel that loads the same data */
    MAX_STAGE_PIECES = 8, /* of concatenations. A thread holds all their results at once. */
};

struct candidate {
    struct planner *planner;
    struct planned_value *planned;
    const struct shape
        *space; /* its iteration space: for a reduction or FFT, the operand's shape */
    struct emitter *draft;
};

static bool is(const struct planned_value *planned, enum primitive primitive)
{
    return planned->value.primitive == primitive;
}

static struct stage *last_stage(struct kernel *kernel)
{
    return &kernel->stages[kernel->transform_count];
}

/* Emits the work of one iteration: the operand of a reduction or FFT, or else the value itself. */
static int emit_body(struct emitter *emitter, struct planned_value *planned,
                     const struct index *indices)
{
    return is(planned, PRIM_REDUCE) || is(planned, PRIM_FFT)
               ? emit_value(emitter, operand_of(planned, 0), indices)
               : emit_expression(emitter, planned, indices);
}

static uint32_t reduced_loops(const struct candidate *candidate, const struct axis_map *maps)
{
    uint32_t loops = 0;
    for (int axis = 0; axis < candidate->space->rank; axis++)
        if (candidate->planned->value.reduce.axes >> axis & 1 && maps[axis].loop != NONE)
            loops |= 1u << maps[axis].loop | (maps[axis].block ? 1u << maps[axis].block_loop : 0);
    return loops;
}

static uint32_t transform_loops(const struct value *fft, const struct axis_map *maps)
{
    uint32_t loops = 0;
    for (int axis = 0; axis < fft->shape.rank; axis++)
        if (fft_axis_mask(fft) >> axis & 1 && maps[axis].loop != NONE)
            loops |= 1u << maps[axis].loop;
    return loops;
}

/* ---- Adding a value to a kernel ---- */

static void add_transform(struct emitter *emitter, struct planned_value *planned,
                          const struct axis_map *maps, int feed)
{
    struct kernel *kernel = emitter->kernel;
    emitter->stage->transform_input = feed;
    const struct value *value = &planned->value;
    uint32_t loops = transform_loops(value, maps);
    kernel->transform_loop = 31 - __builtin_clz(loops);
    kernel->outer_loops = loops - (1u << kernel->transform_loop);
    kernel->transform_type = fft_type(value);
    kernel->inverse[kernel->transform_count++] = value->fft.inverse;
    if (value->fft.real) {
        kernel->real_length = value_fft_length(value);
        kernel->loops.extent[kernel->transform_loop] = value->shape.extent[value->fft.axis];
    }

    struct emitter *after = emitter_on(emitter->planner, kernel, last_stage(kernel));
    struct instruction spectrum = {.opcode = OP_TRANSFORMED, .type = planned->value.type};
    add_store(after, planned, maps, emit_instruction(after, spectrum));
}

static void add_reduction(struct emitter *emitter, const struct candidate *candidate,
                          const struct axis_map *maps, struct guarded_indices at, int value)
{
    struct arena *arena = emitter->planner->arena;
    struct kernel *kernel = emitter->kernel;
    struct planned_value *planned = candidate->planned;
    uint32_t axes = planned->value.reduce.axes;
    struct reduction reduction = {planned->value.reduce.reducer, value, NONE, at.guard,
                                  planned->value.reduce.for_range};
    if (reduction.reducer == REDUCE_ARGMIN || reduction.reducer == REDUCE_ARGMAX)
        reduction.position = emit_indexed(
            emitter, OP_INDEX, indices_flatten(emitter, candidate->space, at.indices, axes), 0);
    kernel->reduced = reduced_loops(candidate, maps);
    list_push(arena, &kernel->reductions, reduction);

    struct axis_map *kept = arena_new(arena, struct axis_map, planned->value.shape.rank);
    for (int axis = 0, count = 0; axis < candidate->space->rank; axis++)
        if (!(axes >> axis & 1))
            kept[count++] = maps[axis];
    struct emitter *tail = emitter_on(emitter->planner, kernel, &kernel->tail);
    struct instruction result = {.opcode = OP_REDUCED,
                                 .type = planned->value.type,
                                 .reduction = kernel->reductions.count - 1};
    add_store(tail, planned, kept, emit_instruction(tail, result));
}

static void join(const struct candidate *candidate, struct fusion_group *group, struct stage *stage,
                 const struct axis_map *maps)
{
    struct planner *planner = candidate->planner;
    struct planned_value *planned = candidate->planned;
    struct emitter *emitter = emitter_on(planner, group->step.kernel, stage);
    struct guarded_indices at = axis_maps_locate(emitter, candidate->space, maps);
    int value = emit_body(emitter, planned, at.indices);
    if (is(planned, PRIM_FFT))
        add_transform(emitter, planned, maps, value);
    else if (is(planned, PRIM_REDUCE))
        add_reduction(emitter, candidate, maps, at, value);
    else
        add_store(emitter, planned, maps, value);

    planned->group = group;
    group->weight += planned->weight;
    add_reads(planner, group, emitter);
}

/* ---- Whether fusion is legal and profitable ---- */

static bool all_whole(const struct candidate *candidate, const struct kernel *kernel,
                      const struct axis_map *maps)
{
    for (int axis = 0; axis < candidate->space->rank; axis++)
        if (!axis_map_is_whole(&maps[axis], candidate->space->extent[axis], &kernel->loops))
            return false;
    return true;
}

/* Whether the value's last axis maps to the innermost of its loops, so that its stores
 * coalesce. */
static bool keeps_last_axis(const struct candidate *candidate, const struct axis_map *maps)
{
    int last = NONE, innermost = NONE;
    for (int axis = 0; axis < candidate->space->rank; axis++) {
        last = maps[axis].loop == NONE ? last : maps[axis].loop;
        innermost = last > innermost ? last : innermost;
    }
    return last == innermost;
}

/* Reductions after an FFT combine their partial results in the shared memory that held the
 * line. FEW_REDUCTIONS always fit there, and MAX_REDUCTIONS do if four lines would. */
static int max_reductions(const struct target *target, const struct kernel *kernel)
{
    if (!kernel->transform_count)
        return MAX_REDUCTIONS;
    int64_t length = kernel->real_length ? kernel->real_length / 2 : 1;
    for (int loop = 0; !kernel->real_length && loop < kernel->loops.rank; loop++)
        length *= kernel_transforms(kernel, loop) ? kernel->loops.extent[loop] : 1;
    bool roomy = target->fuses_fft(target, kernel->transform_type, 4 * length, 1);
    return roomy ? MAX_REDUCTIONS : FEW_REDUCTIONS;
}

static bool fits_reduction(const struct candidate *candidate, const struct kernel *kernel,
                           const struct axis_map *maps)
{
    uint32_t reduced = reduced_loops(candidate, maps), transformed = kernel_transform_loops(kernel);
    if (reduced & transformed && ~reduced & transformed)
        return false;
    return kernel->reductions.count == 0 ||
           (kernel->reductions.count < max_reductions(candidate->planner->target, kernel) &&
            kernel->reduced == reduced);
}

static bool fits_transform(const struct candidate *candidate, const struct kernel *kernel,
                           const struct axis_map *maps)
{
    const struct value *fft = &candidate->planned->value;
    const struct target *target = candidate->planner->target;
    uint32_t loops = transform_loops(fft, maps);
    if (kernel->reductions.count || kernel->transform_count == MAX_TRANSFORMS)
        return false;
    if (kernel->transform_count)
        return kernel_transform_loops(kernel) == loops && kernel->transform_type == fft_type(fft) &&
               kernel->real_length == (fft->fft.real ? value_fft_length(fft) : 0) &&
               (!fft->fft.real || kernel->inverse[kernel->transform_count - 1] != fft->fft.inverse);
    int64_t inner = fft_split(&kernel->loops, 31 - __builtin_clz(loops)).inner;
    return target->fuses_fft(target, fft_type(fft), fft_points(fft),
                             (int)least(inner, FEWEST_COLUMNS));
}

static bool fits_stage(const struct candidate *candidate, struct kernel *kernel,
                       const struct stage *stage, const struct axis_map *maps)
{
    const struct planned_value *planned = candidate->planned;
    if (planned->whole && stage->stores.count >= MAX_STAGE_PIECES)
        return false;
    if (stage == &kernel->tail)
        return !is(planned, PRIM_REDUCE) && !is(planned, PRIM_FFT);
    if (stage != last_stage(kernel) ||
        ((kernel->filter || kernel->carries.count || kernel->tiles.count) &&
         (is(planned, PRIM_REDUCE) || is(planned, PRIM_FFT))))
        return false;
    bool whole = all_whole(candidate, kernel, maps);
    if (kernel->carries.count) /* it stores by tiles, in either direction */
        return true;
    /* Guarded, scattered stores beat a round trip through memory only after a transform. */
    if (!whole && kernel->transform_count == 0)
        return false;
    if (is(planned, PRIM_REDUCE))
        return fits_reduction(candidate, kernel, maps);
    return keeps_last_axis(candidate, maps) &&
           (!is(planned, PRIM_FFT) || (whole && fits_transform(candidate, kernel, maps)));
}

/* Whether joining keeps the kernel light enough, and the dependencies free of cycles. */
static bool has_room(const struct candidate *candidate, struct fusion_group *group)
{
    if (group->step.kind != STEP_KERNEL ||
        group->weight + candidate->planned->weight > 2 * MAX_KERNEL_WEIGHT)
        return false;
    for (int i = 0; i < candidate->draft->reads.count; i++) {
        const struct fusion_group *needed = candidate->draft->reads.items[i].planned->group;
        if (needed && needed != group && group_may_follow(candidate->planner, needed, group))
            return false;
    }
    return true;
}

static bool join_producer(const struct candidate *candidate, const struct value_read *read)
{
    struct fusion_group *group = read->planned->group;
    if (!group || group->step.kind != STEP_KERNEL || group->update || !read->planned->stage)
        return false;
    struct stage *stage = read->planned->stage;
    const struct axis_map *maps = axis_maps_through(candidate->draft, read);
    if (!maps || !fits_stage(candidate, group->step.kernel, stage, maps))
        return false;
    for (int i = 0; i < candidate->draft->reads.count; i++) {
        const struct value_read *other = &candidate->draft->reads.items[i];
        if (other == read || other->planned->group != group)
            continue;
        const struct axis_map *others = axis_maps_through(candidate->draft, other);
        if (other->planned->stage != stage || !others ||
            !axis_maps_equal(maps, others, candidate->space->rank))
            return false;
    }
    if (!has_room(candidate, group))
        return false;
    join(candidate, group, stage, maps);
    return true;
}

static bool join_sibling(const struct candidate *candidate, struct fusion_group *group,
                         const struct axis_map *maps)
{
    struct kernel *kernel = group->step.kernel;
    if (group->step.kind != STEP_KERNEL || group->update || kernel->transform_count ||
        kernel->carries.count || is(candidate->planned, PRIM_FFT) ||
        !shape_equal(&kernel->loops, candidate->space) ||
        !fits_stage(candidate, kernel, last_stage(kernel), maps))
        return false;
    bool shares = false;
    for (int i = 0; i < candidate->draft->reads.count; i++) {
        const struct planned_value *read = candidate->draft->reads.items[i].planned;
        if (read->group == group)
            return false;
        for (int j = 0; j < group->reads.count; j++)
            shares |= group->reads.items[j] == read;
    }
    if (!shares || !has_room(candidate, group))
        return false;
    join(candidate, group, last_stage(kernel), maps);
    return true;
}

void assign_to_kernel(struct planner *planner, struct planned_value *planned)
{
    struct candidate candidate = {planner, planned, &planned->value.shape, NULL};
    if (is(planned, PRIM_REDUCE) || is(planned, PRIM_FFT))
        candidate.space = &operand_of(planned, 0)->value.shape;
    candidate.draft = emitter_new(planner, candidate.space);
    emit_body(candidate.draft, planned, indices_of_loops(candidate.draft));

    for (int i = 0; i < candidate.draft->reads.count; i++)
        if (join_producer(&candidate, &candidate.draft->reads.items[i]))
            return;
    const struct axis_map *maps = axis_maps_identity(planner->arena, candidate.space);
    /* A reduction joins the earliest kernel that it can, so that those which need its result may
     * join early too. Anything else joins the latest, so that its buffer lives the shortest. */
    int count = planner->groups.count, window = (int)least(count, SIBLING_WINDOW);
    for (int i = 0; i < window; i++) {
        int sibling = is(planned, PRIM_REDUCE) ? count - window + i : count - 1 - i;
        if (join_sibling(&candidate, planner->groups.items[sibling], maps))
            return;
    }
    struct kernel *kernel = emitter_new(planner, candidate.space)->kernel;
    join(&candidate, add_group(planner, (struct step){.kind = STEP_KERNEL, .kernel = kernel}),
         last_stage(kernel), maps);
}
