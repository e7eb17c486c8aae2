/* Kernel fusion: which stored values share a kernel.
 *
 * Each is first emitted alone, into a draft kernel, to see what it loads. It then joins the
 * kernel that produces one of those loads, and takes that value from a register (producer-
 * consumer fusion); or else a kernel that loads the same data (sibling fusion); or else it
 * starts its own. */
#include "server/compiler/plan/planner/axis_map.h"
#include "server/compiler/plan/planner/scan.h"
#include "server/compiler/plan/transforms/transforms.h"
#include "server/compiler/program/arithmetic.h"

enum {
    SIBLING_WINDOW = 32,    /* how far back to look for a kernel that loads the same data */
    MAX_SIBLING_PIECES = 8, /* in a kernel, whose threads hold all their results at once */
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
        if (fft_axis_mask(fft) >> axis & 1)
            loops |= 1u << maps[axis].loop;
    return loops;
}

/* ---- Adding a value to a kernel ---- */

static void add_store(struct emitter *emitter, struct planned_value *planned,
                      const struct axis_map *maps, int value)
{
    struct guarded_indices at = axis_maps_locate(emitter, &planned->value.shape, maps);
    const struct shape *shape = &(planned->whole ? planned->whole : planned)->value.shape;
    struct index *indices =
        arena_copy(emitter->planner->arena, at.indices, shape->rank * sizeof *indices);
    for (int axis = 0; planned->whole && axis < shape->rank; axis++)
        indices[axis].offset += planned->corner[axis];
    struct index index = indices_flatten(emitter, shape, indices, ALL_AXES);
    list_push(emitter->planner->arena, &emitter->stage->stores,
              (struct store){value, at.guard, planned->buffer, index});
    planned->stage = emitter->stage;
    planned->instruction = value;
    planned->maps = maps;
}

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

static void add_reads(struct planner *planner, struct fusion_group *group,
                      const struct emitter *emitter)
{
    for (int i = 0; i < emitter->reads.count; i++) {
        list_push(planner->arena, &group->reads, emitter->reads.items[i].planned);
        group_depend_on(planner, group, emitter->reads.items[i].planned->group);
    }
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
        !fits_stage(candidate, kernel, last_stage(kernel), maps) ||
        (candidate->planned->whole && kernel->stages->stores.count >= MAX_SIBLING_PIECES))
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

/* ---- Groups ---- */

static struct fusion_group *add_group(struct planner *planner, struct step step)
{
    struct fusion_group *group = arena_new(planner->arena, struct fusion_group, 1);
    group->step = step;
    list_push(planner->arena, &planner->groups, group);
    return group;
}

static void assign_to_kernel(struct planner *planner, struct planned_value *planned)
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

static const struct planned_filter *plan_filter(struct planner *planner,
                                                const struct planned_value *planned)
{
    const struct value *x = planned->origin->operands[FILTER_SAMPLES];
    const struct value *h = planned->origin->operands[FILTER_TAPS];
    int axis = planned->value.filter.axis;
    struct planned_filter filter = {.filter = planned->value.filter,
                                    .samples = x->shape.extent[axis],
                                    .taps = h->shape.extent[0],
                                    .outputs = planned->value.shape.extent[axis],
                                    .lines = shape_count(&x->shape) / x->shape.extent[axis],
                                    .sample_type = x->type,
                                    .tap_type = h->type,
                                    .result_type = planned->value.type,
                                    .operand_count = planned->value.operand_count,
                                    .result = planned->buffer};
    for (int i = 0; i < filter.operand_count; i++)
        filter.operands[i] = operand_of(planned, i)->buffer;
    return arena_copy(planner->arena, &filter, sizeof filter);
}

/* A filter reads each sample many times, so it always starts a kernel of its own. */
static void assign_filter(struct planner *planner, struct planned_value *planned)
{
    struct planned_value *samples = operand_of(planned, FILTER_SAMPLES);
    struct emitter *before = emitter_new(planner, &samples->value.shape);
    struct kernel *kernel = before->kernel;
    before->stage->transform_input = emit_value(before, samples, indices_of_loops(before));

    kernel->loops = planned->value.shape;
    kernel->filter = plan_filter(planner, planned);
    kernel->max_index = most(most(kernel->max_index, shape_count(&kernel->loops)),
                             kernel->filter->samples + 2 * kernel->filter->taps);
    kernel->transform_count = 1;
    kernel->transform_loop = planned->value.filter.axis;
    struct emitter *after = emitter_on(planner, kernel, last_stage(kernel));
    struct instruction result = {.opcode = OP_TRANSFORMED, .type = planned->value.type};
    add_store(after, planned, axis_maps_identity(planner->arena, &kernel->loops),
              emit_instruction(after, result));

    planned->group = add_group(planner, (struct step){.kind = STEP_KERNEL, .kernel = kernel});
    planned->group->weight = planned->weight;
    add_reads(planner, planned->group, before);
    for (int i = FILTER_TAPS; i < planned->value.operand_count; i++)
        group_depend_on(planner, planned->group, operand_of(planned, i)->group);
}

/* A stencil starts a kernel of its own too, which stencils.c has made. */
static void assign_stencil(struct planner *planner, struct planned_value *planned)
{
    struct emitter *emitter = planned->stencil;
    struct kernel *kernel = emitter->kernel;
    add_store(emitter, planned, axis_maps_identity(planner->arena, &kernel->loops),
              emitter->stage->transform_input);
    emitter->stage->transform_input = NONE;
    planned->group = add_group(planner, (struct step){.kind = STEP_KERNEL, .kernel = kernel});
    planned->group->weight = planned->weight;
    add_reads(planner, planned->group, emitter);
}

/* An update's kernel loops over the patch. Nothing joins it, as it computes only part of a value.
 */
static void assign_update(struct planner *planner, struct planned_value *planned)
{
    struct arena *arena = planner->arena;
    const struct shape *shape = &planned->value.operands[UPDATE_PATCH]->shape;
    int64_t size = shape_count(&planned->value.shape);
    struct emitter *emitter = emitter_new(planner, shape);
    const struct index *indices = indices_of_loops(emitter);
    struct store store = {emit_value(emitter, operand_of(planned, UPDATE_PATCH), indices),
                          NONE,
                          planned->buffer,
                          {.offset = planned->value.view->start}};
    for (int axis = 0; axis < shape->rank; axis++)
        store.index = index_add(arena, store.index, indices[axis], planned->value.view->step[axis]);
    if (planned->value.operand_count > UPDATE_SHIFT) {
        struct planned_value *shift = operand_of(planned, UPDATE_SHIFT);
        store.index =
            index_add(arena, store.index,
                      index_of_instruction(arena, emit_value(emitter, shift, indices)), 1);
        if (!value_is_known(&shift->value))
            store.guard = emit_indexed(emitter, OP_INSIDE, store.index, size);
    }
    list_push(arena, &emitter->stage->stores, store);
    emitter->kernel->max_index = most(emitter->kernel->max_index, size);

    planned->group =
        add_group(planner, (struct step){.kind = STEP_KERNEL, .kernel = emitter->kernel});
    planned->group->update = planned;
    add_reads(planner, planned->group, emitter);
    group_depend_on(planner, planned->group, operand_of(planned, UPDATE_BASE)->group);
}

static struct step unfused_step(struct planner *planner, const struct planned_value *planned)
{
    struct step step = {.kind = STEP_CALL};
    if (is(planned, PRIM_FILTER)) {
        step = (struct step){STEP_FILTER, .filter = plan_filter(planner, planned)};
    } else if (is(planned, PRIM_FFT)) {
        step = (struct step){STEP_FFT,
                             .fft = fft_split(&planned->value.shape, planned->value.fft.axis)};
        step.fft.input = operand_of(planned, 0)->buffer;
        step.fft.output = planned->buffer;
        step.fft.inverse = planned->value.fft.inverse;
    } else if (is(planned, PRIM_MATMUL)) {
        step = (struct step){STEP_PRODUCT, .product = *planned->product};
        step.product.output = planned->buffer;
    } else {
        step.call = (struct routine_call){.call = planned->value.call};
        for (int i = 0; i < planned->value.operand_count; i++) {
            list_push(planner->arena, &step.call.operands, operand_of(planned, i)->buffer);
            list_push(planner->arena, &step.call.shapes, &planned->origin->operands[i]->shape);
        }
    }
    return step;
}

static void assign_join(struct planner *planner, struct planned_value *planned)
{
    planned->group = add_group(planner, (struct step){.kind = STEP_CALL});
    planned->group->is_barrier = true;
    for (int i = 0; i < planned->value.operand_count; i++)
        group_depend_on(planner, planned->group, operand_of(planned, i)->group);
}

static void assign_call_with_loaders(struct planner *planner, struct planned_value *planned)
{
    planned->group = add_group(planner, (struct step){STEP_CALL, .call.call = planned->value.call});
    struct routine_call *call = &planned->group->step.call;
    for (int i = 0; i < planned->value.operand_count; i++) {
        struct planned_value *operand = operand_of(planned, i);
        struct emitter *loader = emitter_new(planner, &operand->value.shape);
        loader->stage->transform_input = emit_value(loader, operand, indices_of_loops(loader));
        list_push(planner->arena, &call->loaders, loader->kernel);
        list_push(planner->arena, &call->shapes, &loader->kernel->loops);
        add_reads(planner, planned->group, loader);
    }
}

static void assign_loop(struct planner *planner, struct planned_value *planned)
{
    if (planned->steps) {
        planned->group = add_group(planner, (struct step){STEP_LOOP, .loop = planned->steps});
        for (int i = 0; i < planned->value.operand_count; i++)
            group_depend_on(planner, planned->group, operand_of(planned, i)->group);
        return;
    }
    struct emitter *emitter = emit_scan(planner, planned);
    planned->group = add_group(planner, (struct step){STEP_KERNEL, .kernel = emitter->kernel});
    planned->group->weight = planned->weight + emitter->stage->code.count;
    add_reads(planner, planned->group, emitter);
}

static void assign_scan_result(struct planner *planner, struct planned_value *planned)
{
    const struct planned_value *scan = operand_of(planned, 0);
    const struct loop *loop = scan->value.loop;
    struct kernel *kernel = scan->group->step.kernel;
    int result = planned->value.result;
    bool is_carry = result < loop->carry_count;
    struct stage *stage = is_carry ? &kernel->tail : kernel->stages;
    struct emitter *emitter = emitter_on(planner, kernel, stage);
    add_store(emitter, planned, scan_maps(planner->arena, kernel, &planned->value.shape, !is_carry),
              is_carry ? emit_carried(emitter, planned->value.type, result) : scan->rows[result]);

    int guard = emit_is_first_copy(emitter, &loop->body->outputs.items[result].type.shape);
    stage->stores.items[stage->stores.count - 1].guard = guard;
    if (guard != NONE) /* its consumers cannot join */
        planned->stage = NULL;
}

static void assign_result(struct planner *planner, struct planned_value *planned)
{
    const struct planned_value *source = operand_of(planned, 0);
    planned->group = source->group;
    if (source->steps) {
        const struct output *output =
            &source->steps->step->program->outputs.items[planned->value.result];
        if (shape_count(&output->type.shape) > 0)
            source->steps->results.items[planned->value.result] = planned->buffer;
        return;
    }
    if (is(source, PRIM_LOOP)) {
        assign_scan_result(planner, planned);
        return;
    }
    struct routine_call *call = &planned->group->step.call;
    while (call->results.count <= planned->value.result)
        list_push(planner->arena, &call->results, NONE);
    call->results.items[planned->value.result] = planned->buffer;
}

void fuse_values(struct planner *planner)
{
    for (int id = 0; id < planner->values.count; id++) {
        struct planned_value *planned = planner->values.items[id];
        if (has_loaders(planner, planned)) {
            assign_call_with_loaders(planner, planned);
        } else if (planned->unfused || is(planned, PRIM_MATMUL) || is(planned, PRIM_CALL)) {
            planned->group = add_group(planner, unfused_step(planner, planned));
            for (int i = 0; i < planned->value.operand_count; i++)
                group_depend_on(planner, planned->group, operand_of(planned, i)->group);
        } else if (is(planned, PRIM_FILTER)) {
            assign_filter(planner, planned);
        } else if (planned->stencil) {
            assign_stencil(planner, planned);
        } else if (is(planned, PRIM_UPDATE)) {
            assign_update(planner, planned);
        } else if (is(planned, PRIM_JOIN)) {
            assign_join(planner, planned);
        } else if (is(planned, PRIM_LOOP)) {
            assign_loop(planner, planned);
        } else if (is(planned, PRIM_RESULT)) {
            assign_result(planner, planned);
        } else if (is_stored(planned) && !is(planned, PRIM_INPUT) && !is(planned, PRIM_TABLE)) {
            assign_to_kernel(planner, planned);
        }
    }
}
