#include "server/compiler/plan/planner/shift.h"

#include "server/compiler/program/arithmetic.h"

/* Finds the boundary that an index has passed through, and returns the index before that. The
 * multiples of the extent that a wrap subtracts are left in it. NULL if it has other terms. */
static const struct index *before_boundary(const struct emitter *emitter, const struct index *index,
                                           int64_t extent, enum boundary *boundary)
{
    *boundary = index->term_count ? BOUNDARY_WRAP : BOUNDARY_NEVER;
    if (index->term_count == 1) {
        const struct instruction *term = &emitter->stage->code.items[index->terms[0].instruction];
        struct index alone = {.term_count = 1,
                              .terms = &(struct index_term){index->terms[0].instruction, 1}};
        if (term->opcode == OP_CLAMP && term->bound == extent && index_equal(index, &alone)) {
            *boundary = BOUNDARY_CLAMP;
            return term->index->term_count ? NULL : term->index;
        }
    }
    for (int i = 0; i < index->term_count; i++)
        if (index->terms[i].scale % extent)
            return NULL;
    return index;
}

static int64_t modulo(int64_t a, int64_t b)
{
    return (a % b + b) % b;
}

static bool match_axis(const struct emitter *emitter, const struct index *index, int64_t extent,
                       struct shifted_axis *axis)
{
    *axis = (struct shifted_axis){.loop = NONE};
    if (extent == 1)
        return true;
    if (!(index = before_boundary(emitter, index, extent, &axis->boundary)))
        return false;
    for (int loop = 0; loop < MAX_RANK; loop++) {
        if (index->stride[loop] && (index->stride[loop] != 1 || axis->loop != NONE))
            return false;
        axis->loop = index->stride[loop] ? loop : axis->loop;
    }
    /* Of the offsets that wrap alike, take the one nearest zero. */
    axis->offset = axis->boundary == BOUNDARY_WRAP
                       ? modulo(index->offset + extent / 2, extent) - extent / 2
                       : index->offset;
    return axis->loop != NONE || axis->boundary == BOUNDARY_NEVER;
}

static int next_long_loop(const struct shape *loops, int loop)
{
    while (loop < loops->rank && loops->extent[loop] == 1)
        loop++;
    return loop;
}

bool shift_of_indices(const struct emitter *emitter, const struct shape *shape,
                      const struct index *indices, struct shift *shift)
{
    const struct shape *loops = &emitter->kernel->loops;
    int next = next_long_loop(loops, 0);
    shift->rank = shape->rank;
    for (int a = 0; a < shape->rank; a++) {
        struct shifted_axis *axis = &shift->axes[a];
        if (!match_axis(emitter, &indices[a], shape->extent[a], axis) ||
            (axis->loop != NONE && axis->loop != next))
            return false;
        if (axis->loop != NONE)
            next = next_long_loop(loops, next + 1);
    }
    return next == loops->rank;
}

const struct index *shift_indices(struct emitter *emitter, const struct shape *shape,
                                  const struct shift *shift)
{
    struct kernel *kernel = emitter->kernel;
    struct index *indices = arena_new(emitter->planner->arena, struct index, shape->rank);
    for (int a = 0; a < shape->rank; a++) {
        const struct shifted_axis *axis = &shift->axes[a];
        indices[a].offset = axis->offset;
        if (axis->loop == NONE)
            continue;
        indices[a].stride[axis->loop] = 1;
        kernel->max_index =
            most(kernel->max_index, shape->extent[a] + kernel->loops.extent[axis->loop]);
        if (axis->boundary == BOUNDARY_CLAMP)
            indices[a] = index_clamp(emitter, indices[a], shape->extent[a]);
        if (axis->boundary == BOUNDARY_WRAP) {
            indices[a].offset = modulo(axis->offset, shape->extent[a]);
            indices[a] = index_remainder(emitter, indices[a], shape->extent[a]);
        }
    }
    return indices;
}

bool shift_has_boundary(const struct shift *shift)
{
    bool has = false;
    for (int a = 0; a < shift->rank; a++)
        has |= shift->axes[a].boundary != BOUNDARY_NEVER;
    return has;
}

bool shift_same_offsets(const struct shift *a, const struct shift *b)
{
    bool same = true;
    for (int axis = 0; axis < a->rank; axis++)
        same &= a->axes[axis].offset == b->axes[axis].offset;
    return same;
}

bool shift_range_add(struct shift_range *range, const struct shift *shift, int64_t max_halo)
{
    struct shift_range wider = *range;
    for (int a = 0; a < shift->rank; a++) {
        const struct shifted_axis *axis = &shift->axes[a];
        struct shifted_axis *low = &wider.low.axes[a];
        int64_t high = most(low->offset + range->halo[a], axis->offset);
        low->offset = least(low->offset, axis->offset);
        wider.halo[a] = high - low->offset;
        /* An index that meets no boundary is the same with any. */
        if (low->boundary == BOUNDARY_NEVER)
            low->boundary = axis->boundary;
        if (axis->loop != low->loop ||
            (axis->boundary != BOUNDARY_NEVER && axis->boundary != low->boundary) ||
            wider.halo[a] > most(range->halo[a], axis->loop == NONE ? 0 : max_halo))
            return false;
    }
    *range = wider;
    return true;
}
