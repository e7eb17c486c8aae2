#include "server/plan/link.h"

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
            a[axis].step != b[axis].step || a[axis].wraps != b[axis].wraps)
            return false;
    return true;
}

bool link_is_whole(const struct link *link, int64_t extent, const struct shape *loops)
{
    return link->loop == NONE || (!link->wraps && extent == loops->extent[link->loop]);
}

/* Whether the index is (start + a loop of this extent) modulo the extent. */
static bool is_roll(const struct emitter *draft, struct index index, int loop, int64_t extent)
{
    if (index.term_count != 1 || index.terms[0].scale != -extent || index.stride[loop] != 1 ||
        draft->kernel->loops.extent[loop] != extent)
        return false;
    const struct instruction *quotient = &draft->stage->code.items[index.terms[0].instruction];
    index.term_count = 0;
    return quotient->opcode == OP_QUOTIENT && quotient->bound == extent &&
           index_equal(quotient->index, &index);
}

/* The index along an axis of this extent as a link to a loop of the draft, if it is one. */
static bool recognise(const struct emitter *draft, const struct index *index, int64_t extent,
                      struct link *link)
{
    *link = (struct link){.loop = NONE, .start = index->offset, .wraps = index->term_count > 0};
    for (int loop = 0; loop < draft->kernel->loops.rank; loop++) {
        if (!index->stride[loop])
            continue;
        if (link->loop != NONE || index->stride[loop] < 0)
            return false;
        link->loop = loop;
        link->step = index->stride[loop];
    }
    return link->loop != NONE && (!link->wraps || is_roll(draft, *index, link->loop, extent));
}

struct link *links_through(const struct emitter *draft, const struct read *read)
{
    const struct shape *reader = &draft->kernel->loops, *shape = &read->node->value.shape;
    struct link *links = links_straight(draft->planner->arena, reader);
    uint32_t linked = 0;
    for (int axis = 0; axis < shape->rank; axis++) {
        const struct link *made = &read->node->links[axis];
        int64_t extent = shape->extent[axis];
        struct link seen;
        if (extent == 1)
            continue;
        if (!recognise(draft, &read->place[axis], extent, &seen) || linked >> seen.loop & 1)
            return NULL;
        linked |= 1u << seen.loop;
        if (link_is_whole(made, extent, &read->node->task->step.kernel->loops))
            links[seen.loop] = (struct link){made->loop, seen.start, seen.step, seen.wraps};
        else if (link_is_whole(&seen, extent, reader))
            links[seen.loop] = *made;
        else
            return NULL;
    }
    for (int axis = 0; axis < reader->rank; axis++)
        if (reader->extent[axis] > 1 && !(linked >> axis & 1))
            return NULL;
    return links;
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
        emitter->kernel->reach += extent;
        return index_remainder(emitter, along, extent);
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
