#include "server/compiler/plan/planner/axis_map.h"

#include <assert.h>

struct axis_map *axis_maps_identity(struct arena *arena, const struct shape *shape)
{
    struct axis_map *maps = arena_new(arena, struct axis_map, shape->rank);
    for (int axis = 0; axis < shape->rank; axis++)
        maps[axis] = (struct axis_map){.loop = shape->extent[axis] > 1 ? axis : NONE, .step = 1};
    return maps;
}

bool axis_maps_equal(const struct axis_map *a, const struct axis_map *b, int rank)
{
    for (int axis = 0; axis < rank; axis++)
        if (a[axis].loop != b[axis].loop || a[axis].start != b[axis].start ||
            a[axis].step != b[axis].step || a[axis].wraps != b[axis].wraps ||
            a[axis].block != b[axis].block || a[axis].block_loop != b[axis].block_loop ||
            a[axis].skip != b[axis].skip)
            return false;
    return true;
}

bool axis_map_is_whole(const struct axis_map *map, int64_t extent, const struct shape *loops)
{
    return map->loop == NONE || (!map->wraps && !map->block && extent == loops->extent[map->loop]);
}

/* The instruction that divides, if the index has one term and that is a quotient. */
static const struct instruction *quotient_in(const struct emitter *draft, const struct index *index)
{
    if (index->term_count != 1)
        return NULL;
    const struct instruction *term = &draft->stage->code.items[index->terms[0].instruction];
    return term->opcode == OP_QUOTIENT ? term : NULL;
}

/* Whether the index is a remainder of its quotient, give or take a constant. */
static bool is_remainder(const struct instruction *quotient, struct index index)
{
    if (index.terms[0].scale != -quotient->bound)
        return false;
    index.term_count = 0;
    index.offset = quotient->index->offset;
    return index_equal(quotient->index, &index);
}

/* Expresses the strided part of an index as a map to a loop of the draft. Fails unless the
 * index increases along exactly one loop. */
static bool recognise(const struct emitter *draft, const struct index *index, struct axis_map *map)
{
    *map = (struct axis_map){.loop = NONE, .start = index->offset};
    for (int loop = 0; loop < draft->kernel->loops.rank; loop++) {
        if (!index->stride[loop])
            continue;
        if (map->loop != NONE || index->stride[loop] < 0)
            return false;
        map->loop = loop;
        map->step = index->stride[loop];
    }
    return map->loop != NONE;
}

static bool is_computed_whole(const struct planned_value *planned, int axis)
{
    return axis_map_is_whole(&planned->maps[axis], planned->value.shape.extent[axis],
                             &planned->group->step.kernel->loops);
}

/* The axis that is read at this quotient plus a constant, or NONE. */
static int block_axis(const struct emitter *draft, const struct value_read *read,
                      const struct instruction *quotient)
{
    for (int axis = 0; axis < read->planned->value.shape.rank; axis++) {
        struct index index = read->indices[axis];
        if (quotient_in(draft, &index) != quotient || index.terms[0].scale != 1)
            continue;
        index.term_count = 0;
        if (index_equal(&index, &(struct index){.offset = index.offset}) &&
            read->planned->value.shape.extent[axis] > 1 && is_computed_whole(read->planned, axis))
            return axis;
    }
    return NONE;
}

/* Completes the map for an index with a quotient term, which must be a roll, a slice of one, or a
 * concatenation of blocks. Adds the axis that counts the blocks to `covered`. */
static bool recognise_division(const struct emitter *draft, const struct value_read *read, int axis,
                               struct axis_map *map, uint32_t *covered)
{
    const struct instruction *quotient = quotient_in(draft, &read->indices[axis]);
    if (!quotient || !is_remainder(quotient, read->indices[axis]))
        return false;
    int blocks = block_axis(draft, read, quotient);
    int64_t extent = read->planned->value.shape.extent[axis];
    if (blocks == NONE) {
        map->wraps = true;
        return map->step == 1 && map->start == quotient->index->offset &&
               quotient->bound == extent && draft->kernel->loops.extent[map->loop] <= extent;
    }
    map->block = quotient->bound;
    map->block_loop = read->planned->maps[blocks].loop;
    map->skip = map->start - quotient->index->offset;
    map->start += map->block * read->indices[blocks].offset;
    *covered |= 1u << blocks;
    return true;
}

static uint32_t long_axes(const struct shape *shape)
{
    uint32_t axes = 0;
    for (int axis = 0; axis < shape->rank; axis++)
        axes |= (uint32_t)(shape->extent[axis] > 1) << axis;
    return axes;
}

struct axis_map *axis_maps_through(const struct emitter *draft, const struct value_read *read)
{
    const struct shape *reader = &draft->kernel->loops, *shape = &read->planned->value.shape;
    struct axis_map *maps = axis_maps_identity(draft->planner->arena, reader);
    uint32_t mapped = 0, covered = 0; /* axes of the consumer, and of the producer */
    for (int axis = 0; axis < shape->rank; axis++) {
        const struct index *index = &read->indices[axis];
        struct axis_map seen;
        if (shape->extent[axis] == 1 || !recognise(draft, index, &seen))
            continue;
        int own = seen.loop;
        if (mapped >> own & 1 ||
            (index->term_count && !recognise_division(draft, read, axis, &seen, &covered)))
            return NULL;
        mapped |= 1u << own;
        covered |= 1u << axis;
        if (is_computed_whole(read->planned, axis)) {
            maps[own] = seen;
            maps[own].loop = read->planned->maps[axis].loop;
        } else if (axis_map_is_whole(&seen, shape->extent[axis], reader)) {
            maps[own] = read->planned->maps[axis];
        } else {
            return NULL;
        }
    }
    return mapped == long_axes(reader) && covered == long_axes(shape) ? maps : NULL;
}

static const struct pointwise_form *boolean_and(void)
{
    const struct pointwise_form *form = pointwise_find("logical_and")->forms;
    assert(form->operands[0] == SCALAR_BOOL && form->operands[1] == SCALAR_BOOL);
    return form;
}

static void require_inside(struct emitter *emitter, int *guard, struct index index, int64_t bound)
{
    if (index_is_inside(emitter, &index, bound))
        return;
    int inside = emit_indexed(emitter, OP_INSIDE, index, bound);
    *guard = *guard == NONE
                 ? inside
                 : emit_instruction(emitter, (struct instruction){.opcode = OP_POINTWISE,
                                                                  .type = SCALAR_BOOL,
                                                                  .operand_count = 2,
                                                                  .operands = {*guard, inside},
                                                                  .form = boolean_and()});
}

static struct index invert(struct emitter *emitter, const struct axis_map *map, int64_t extent,
                           int *guard)
{
    struct index along = {.offset = -map->start};
    along.stride[map->loop] = 1;
    if (axis_map_is_whole(map, extent, &emitter->kernel->loops))
        return along;
    if (map->wraps) {
        int64_t period = emitter->kernel->loops.extent[map->loop];
        along.offset += period;
        emitter->kernel->max_index += period;
        along = index_remainder(emitter, along, period);
        if (extent == period)
            return along;
    }
    if (map->block) {
        struct index within = along;
        within.offset = -map->skip;
        require_inside(emitter, guard, within, map->block);
        along.stride[map->block_loop] = map->block;
    }
    /* Iterations outside the slice still run, so their loads must stay in bounds. */
    int64_t span = map->step * (extent - 1) + 1;
    require_inside(emitter, guard, along, span);
    along = index_clamp(emitter, along, span);
    if (map->step > 1)
        require_inside(emitter, guard, index_remainder(emitter, along, map->step), 1);
    return index_quotient(emitter, along, map->step);
}

struct guarded_indices axis_maps_locate(struct emitter *emitter, const struct shape *shape,
                                        const struct axis_map *maps)
{
    struct index *indices = arena_new(emitter->planner->arena, struct index, shape->rank);
    struct guarded_indices at = {indices, NONE};
    for (int axis = 0; axis < shape->rank; axis++)
        if (maps[axis].loop != NONE)
            indices[axis] = invert(emitter, &maps[axis], shape->extent[axis], &at.guard);
    return at;
}
