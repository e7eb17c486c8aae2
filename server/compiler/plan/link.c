#include "server/compiler/plan/link.h"

#include <assert.h>

struct link *links_straight(struct arena *arena, const struct shape *shape)
{
    struct link *links = arena_new(arena, struct link, shape->rank);
    for (int axis = 0; axis < shape->rank; axis++)
        links[axis] = (struct link){.loop = shape->extent[axis] > 1 ? axis : NONE, .step = 1};
    return links;
}

bool links_equal(const struct link *a, const struct link *b, int rank)
{
    for (int axis = 0; axis < rank; axis++)
        if (a[axis].loop != b[axis].loop || a[axis].start != b[axis].start ||
            a[axis].step != b[axis].step || a[axis].wraps != b[axis].wraps ||
            a[axis].block != b[axis].block || a[axis].block_loop != b[axis].block_loop ||
            a[axis].skip != b[axis].skip)
            return false;
    return true;
}

bool link_is_whole(const struct link *link, int64_t extent, const struct shape *loops)
{
    return link->loop == NONE ||
           (!link->wraps && !link->block && extent == loops->extent[link->loop]);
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

/* The strided part of an index as a link to a loop of the draft, if it rises along just one. */
static bool recognise(const struct emitter *draft, const struct index *index, struct link *link)
{
    *link = (struct link){.loop = NONE, .start = index->offset};
    for (int loop = 0; loop < draft->kernel->loops.rank; loop++) {
        if (!index->stride[loop])
            continue;
        if (link->loop != NONE || index->stride[loop] < 0)
            return false;
        link->loop = loop;
        link->step = index->stride[loop];
    }
    return link->loop != NONE;
}

static bool is_made_whole(const struct node *node, int axis)
{
    return link_is_whole(&node->links[axis], node->value.shape.extent[axis],
                         &node->task->step.kernel->loops);
}

/* The axis that is read at this quotient plus a constant, or NONE. */
static int block_axis(const struct emitter *draft, const struct read *read,
                      const struct instruction *quotient)
{
    for (int axis = 0; axis < read->node->value.shape.rank; axis++) {
        struct index index = read->place[axis];
        if (quotient_in(draft, &index) != quotient || index.terms[0].scale != 1)
            continue;
        index.term_count = 0;
        if (index_equal(&index, &(struct index){.offset = index.offset}) &&
            read->node->value.shape.extent[axis] > 1 && is_made_whole(read->node, axis))
            return axis;
    }
    return NONE;
}

/* Completes the link for an index that has a term: a roll, or blocks joined end to end. Adds the
 * axis of the blocks to `covered`. */
static bool recognise_division(const struct emitter *draft, const struct read *read, int axis,
                               struct link *link, uint32_t *covered)
{
    const struct instruction *quotient = quotient_in(draft, &read->place[axis]);
    if (!quotient || !is_remainder(quotient, read->place[axis]))
        return false;
    int blocks = block_axis(draft, read, quotient);
    int64_t extent = read->node->value.shape.extent[axis];
    if (blocks == NONE) {
        link->wraps = true;
        return link->step == 1 && link->start == quotient->index->offset &&
               quotient->bound == extent && draft->kernel->loops.extent[link->loop] == extent;
    }
    link->block = quotient->bound;
    link->block_loop = read->node->links[blocks].loop;
    link->skip = link->start - quotient->index->offset;
    link->start += link->block * read->place[blocks].offset;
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

struct link *links_through(const struct emitter *draft, const struct read *read)
{
    const struct shape *reader = &draft->kernel->loops, *shape = &read->node->value.shape;
    struct link *links = links_straight(draft->planner->arena, reader);
    uint32_t linked = 0, covered = 0; /* axes of the reader, and of the node */
    for (int axis = 0; axis < shape->rank; axis++) {
        const struct index *index = &read->place[axis];
        struct link seen;
        if (shape->extent[axis] == 1 || !recognise(draft, index, &seen))
            continue;
        int own = seen.loop;
        if (linked >> own & 1 ||
            (index->term_count && !recognise_division(draft, read, axis, &seen, &covered)))
            return NULL;
        linked |= 1u << own;
        covered |= 1u << axis;
        if (is_made_whole(read->node, axis)) {
            links[own] = seen;
            links[own].loop = read->node->links[axis].loop;
        } else if (link_is_whole(&seen, shape->extent[axis], reader)) {
            links[own] = read->node->links[axis];
        } else {
            return NULL;
        }
    }
    return linked == long_axes(reader) && covered == long_axes(shape) ? links : NULL;
}

static const struct pointwise_form *boolean_and(void)
{
    const struct pointwise_form *form = pointwise_find("logical_and")->forms;
    assert(form->operands[0] == SCALAR_BOOL && form->operands[1] == SCALAR_BOOL);
    return form;
}

static void require_inside(struct emitter *emitter, int *guard, struct index index, int64_t bound)
{
    int inside = emit_indexed(emitter, OP_INSIDE, index, bound);
    *guard = *guard == NONE
                 ? inside
                 : emit_instruction(emitter, (struct instruction){.opcode = OP_POINTWISE,
                                                                  .type = SCALAR_BOOL,
                                                                  .operand_count = 2,
                                                                  .operands = {*guard, inside},
                                                                  .form = boolean_and()});
}

static struct index invert(struct emitter *emitter, const struct link *link, int64_t extent,
                           int *guard)
{
    struct index along = {.offset = -link->start};
    along.stride[link->loop] = 1;
    if (link_is_whole(link, extent, &emitter->kernel->loops))
        return along;
    if (link->wraps) {
        along.offset += extent;
        emitter->kernel->max_index += extent;
        return index_remainder(emitter, along, extent);
    }
    if (link->block) {
        struct index within = along;
        within.offset = -link->skip;
        require_inside(emitter, guard, within, link->block);
        along.stride[link->block_loop] = link->block;
    }
    /* Points outside the slice still run, so their loads must stay in bounds. */
    int64_t span = link->step * (extent - 1) + 1;
    require_inside(emitter, guard, along, span);
    along = index_clamp(emitter, along, span);
    if (link->step > 1)
        require_inside(emitter, guard, index_remainder(emitter, along, link->step), 1);
    return index_quotient(emitter, along, link->step);
}

struct site links_locate(struct emitter *emitter, const struct shape *shape,
                         const struct link *links)
{
    struct index *place = arena_new(emitter->planner->arena, struct index, shape->rank);
    struct site site = {place, NONE};
    for (int axis = 0; axis < shape->rank; axis++)
        if (links[axis].loop != NONE)
            place[axis] = invert(emitter, &links[axis], shape->extent[axis], &site.guard);
    return site;
}
