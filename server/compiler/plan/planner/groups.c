/* Gives every stored value its fusion group. Filters, stencils, updates, products, calls and loops
 * each start one. The other values may share a kernel, which fuse.c decides. */
#include "server/compiler/plan/planner/groups.h"

#include "server/compiler/plan/planner/axis_map.h"
#include "server/compiler/plan/planner/scan.h"
#include "server/compiler/plan/transforms/transforms.h"
#include "server/compiler/program/arithmetic.h"

struct fusion_group *add_group(struct planner *planner, struct step step)
{
    struct fusion_group *group = arena_new(planner->arena, struct fusion_group, 1);
    group->step = step;
    list_push(planner->arena, &planner->groups, group);
    return group;
}

void add_reads(struct planner *planner, struct fusion_group *group, const struct emitter *emitter)
{
    for (int i = 0; i < emitter->reads.count; i++) {
        list_push(planner->arena, &group->reads, emitter->reads.items[i].planned);
        group_depend_on(planner, group, emitter->reads.items[i].planned->group);
    }
}

void add_store(struct emitter *emitter, struct planned_value *planned, const struct axis_map *maps,
               int value)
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
    struct emitter *after = emitter_on(planner, kernel, &kernel->stages[1]);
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
    if (planned->value.primitive == PRIM_FILTER) {
        step = (struct step){STEP_FILTER, .filter = plan_filter(planner, planned)};
    } else if (planned->value.primitive == PRIM_FFT) {
        step = (struct step){STEP_FFT,
                             .fft = fft_split(&planned->value.shape, planned->value.fft.axis)};
        step.fft.input = operand_of(planned, 0)->buffer;
        step.fft.output = planned->buffer;
        step.fft.inverse = planned->value.fft.inverse;
        step.fft.real = planned->value.fft.real;
        if (step.fft.real)
            step.fft.length = value_fft_length(planned->origin);
    } else if (planned->value.primitive == PRIM_MATMUL) {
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

static void assign_barrier(struct planner *planner, struct planned_value *planned)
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
    if (source->value.primitive == PRIM_LOOP) {
        assign_scan_result(planner, planned);
        return;
    }
    struct routine_call *call = &planned->group->step.call;
    while (call->results.count <= planned->value.result)
        list_push(planner->arena, &call->results, NONE);
    call->results.items[planned->value.result] = planned->buffer;
}

void assign_groups(struct planner *planner)
{
    for (int id = 0; id < planner->values.count; id++) {
        struct planned_value *planned = planner->values.items[id];
        if (has_loaders(planner, planned)) {
            assign_call_with_loaders(planner, planned);
        } else if (planned->unfused || planned->value.primitive == PRIM_MATMUL ||
                   planned->value.primitive == PRIM_CALL) {
            planned->group = add_group(planner, unfused_step(planner, planned));
            for (int i = 0; i < planned->value.operand_count; i++)
                group_depend_on(planner, planned->group, operand_of(planned, i)->group);
        } else if (planned->value.primitive == PRIM_FILTER) {
            assign_filter(planner, planned);
        } else if (planned->stencil) {
            assign_stencil(planner, planned);
        } else if (planned->value.primitive == PRIM_UPDATE) {
            assign_update(planner, planned);
        } else if (planned->value.primitive == PRIM_PIECES) {
            assign_barrier(planner, planned);
        } else if (planned->value.primitive == PRIM_LOOP) {
            assign_loop(planner, planned);
        } else if (planned->value.primitive == PRIM_RESULT) {
            assign_result(planner, planned);
        } else if (is_stored(planned) && planned->value.primitive != PRIM_INPUT &&
                   planned->value.primitive != PRIM_TABLE) {
            assign_to_kernel(planner, planned);
        }
    }
}
