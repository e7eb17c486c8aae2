/* Updates in place. A PRIM_UPDATE is a kernel of its own, which stores only the patch. Its buffer
 * takes over the memory of the array that it updates, its *base*, if no step needs the base any
 * more. Otherwise a copy comes first. Only that test, on the final order of the steps, decides what
 * is right. The other passes here make it likely to succeed. */
#include "server/compiler/plan/access.h"
#include "server/compiler/plan/planner/expression.h"

static bool is_update(const struct planned_value *planned)
{
    return planned->value.primitive == PRIM_UPDATE;
}

static struct planned_value *base_of(const struct planned_value *update)
{
    return operand_of(update, UPDATE_BASE);
}

/* ---- Reading the base early ---- */

void snapshot_slices(struct planner *planner)
{
    struct slicing {
        struct planned_value *base; /* if the value only selects elements of one */
        bool is_computed_with;      /* something other than a further selection uses it */
        double elements;            /* of a base: in all the slices that are computed with */
    } *slicings = arena_new(planner->arena, struct slicing, planner->values.count);
    struct planned_value **values = planner->values.items;
    for (int id = 0; id < planner->values.count; id++)
        if (is_update(values[id]))
            slicings[base_of(values[id])->value.id].base = base_of(values[id]);

    for (int id = 0; id < planner->values.count; id++) {
        const struct value *value = &values[id]->value;
        bool selects = value_moves_elements(value);
        if (selects && !is_stored(values[id]))
            slicings[id].base = slicings[value->operands[0]->id].base;
        for (int i = selects; i < value->operand_count; i++) {
            struct slicing *used = &slicings[value->operands[i]->id];
            if (!used->base || used->is_computed_with || is_stored(operand_of(values[id], i)))
                continue;
            used->is_computed_with = true;
            slicings[used->base->value.id].elements +=
                (double)shape_count(&value->operands[i]->shape);
        }
    }
    for (int id = 0; id < planner->values.count; id++) {
        const struct planned_value *base = slicings[id].base;
        if (slicings[id].is_computed_with &&
            2 * slicings[base->value.id].elements <= (double)shape_count(&base->value.shape))
            materialize(planner, values[id]);
    }
}

static bool reads_base(struct planner *planner, const struct planned_value *update, int operand)
{
    struct planned_value *planned = operand_of(update, operand);
    struct emitter *draft = emitter_new(planner, &planned->value.shape);
    emit_value(draft, planned, indices_of_loops(draft));
    for (int i = 0; i < draft->reads.count; i++)
        if (draft->reads.items[i].planned == base_of(update))
            return true;
    return false;
}

void isolate_patches(struct planner *planner)
{
    for (int id = 0; id < planner->values.count; id++) {
        struct planned_value *update = planner->values.items[id];
        for (int i = UPDATE_PATCH; is_update(update) && i < update->value.operand_count; i++) {
            struct planned_value *operand = operand_of(update, i);
            /* For a patch this large, copying the base costs no more. */
            if (is_stored(operand) ||
                shape_count(&operand->value.shape) > shape_count(&update->value.shape) / 2)
                continue;
            if (reads_base(planner, update, i)) {
                materialize(planner, operand);
                operand->weight = update->weight;
            }
        }
    }
}

void order_reads_first(struct planner *planner)
{
    struct fusion_group **writers =
        arena_new(planner->arena, struct fusion_group *, planner->plan->buffers.count);
    bool any = false;
    for (int i = 0; i < planner->groups.count; i++) {
        struct fusion_group *group = planner->groups.items[i];
        if (group->update)
            writers[base_of(group->update)->buffer] = group;
        any |= group->update != NULL;
    }
    for (int i = 0; any && i < planner->groups.count; i++) {
        struct fusion_group *reader = planner->groups.items[i];
        struct buffer_accesses accesses = step_accesses(planner->arena, &reader->step);
        for (int j = 0; j < accesses.all.count; j++) {
            struct fusion_group *writer = writers[accesses.all.items[j].buffer];
            if (writer && !group_may_follow(planner, reader, writer))
                group_depend_on(planner, writer, reader);
        }
    }
}

/* ---- Taking over the base, or copying it ---- */

static struct step copy_step(struct planner *planner, const struct planned_value *update)
{
    struct emitter *emitter =
        emitter_new(planner, &(struct shape){1, {shape_count(&update->value.shape)}});
    struct index index = indices_of_loops(emitter)[0];
    int value = emit_instruction(emitter, (struct instruction){.opcode = OP_LOAD,
                                                               .type = update->value.type,
                                                               .index = &index,
                                                               .buffer = base_of(update)->buffer});
    list_push(planner->arena, &emitter->stage->stores,
              (struct store){value, NONE, update->buffer, index});
    return (struct step){.kind = STEP_KERNEL, .kernel = emitter->kernel};
}

/* For a base that no later step needs. False if its memory cannot be the update's. */
static bool take_over(struct planner *planner, int base, int update)
{
    struct plan *plan = planner->plan;
    int home = planner->homes[update];
    const struct buffer *to = &plan->buffers.items[home];
    const struct buffer *from = &plan->buffers.items[base];
    if (from->region == REGION_SCRATCH) {
        planner->homes[base] = home;
        return true;
    }
    if (from->region != REGION_INPUT || to->region != REGION_OUTPUT ||
        plan->program->inputs.items[from->index].scaled ||
        plan->program->outputs.items[to->index].type.scaled)
        return false;
    plan->output_base[to->index] = from->index;
    return true;
}

/* A carry that the steps update in place is an update of the first carry, as a whole. */
static void take_over_carries(struct planner *planner, struct planned_loop *loop, bool *is_needed)
{
    for (int i = 0; i < loop->alternates.count; i++) {
        int first = loop->operands.items[i], last = loop->results.items[i], readers = 0;
        for (int j = 0; j < loop->operands.count; j++)
            readers += loop->operands.items[j] == first;
        if (loop->step->output_base[i] != i || loop->alternates.items[i] != NONE || readers > 1 ||
            is_needed[first] || !take_over(planner, first, last))
            continue;
        loop->operands.items[i] = last;
        is_needed[first] = true;
    }
}

void place_updates(struct planner *planner)
{
    struct arena *arena = planner->arena;
    struct plan *plan = planner->plan;
    planner->homes = arena_new(arena, int, plan->buffers.count);
    for (int i = 0; i < plan->buffers.count; i++)
        planner->homes[i] = i;
    plan->output_base = arena_new(arena, int, plan->program->outputs.count);
    for (int i = 0; i < plan->program->outputs.count; i++)
        plan->output_base[i] = NONE;

    /* From the last step to the first, so that the end of a chain of updates gives its home. */
    bool *is_needed = arena_new(arena, bool, plan->buffers.count);
    bool *copies = arena_new(arena, bool, planner->schedule.count);
    for (int i = planner->schedule.count - 1; i >= 0; i--) {
        const struct fusion_group *group = planner->schedule.items[i];
        if (group->step.kind == STEP_LOOP)
            take_over_carries(planner, group->step.loop, is_needed);
        struct buffer_accesses accesses = step_accesses(arena, &group->step);
        for (int j = 0; j < accesses.all.count; j++)
            is_needed[accesses.all.items[j].buffer] = true;
        if (!group->update)
            continue;
        int base = base_of(group->update)->buffer;
        copies[i] = is_needed[base] || !take_over(planner, base, group->update->buffer);
        is_needed[base] = true;
    }
    for (int i = 0; i < planner->schedule.count; i++) {
        const struct fusion_group *group = planner->schedule.items[i];
        if (copies[i])
            list_push(arena, &plan->steps, copy_step(planner, group->update));
        list_push(arena, &plan->steps, group->step);
    }
}
