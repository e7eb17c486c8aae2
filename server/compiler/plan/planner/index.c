/* Index expressions, and how views and reshapes rewrite them.
 *
 * A remainder is written as x - d * (x / d). When a load flattens the indices again, the
 * quotients of a reshape then cancel, and the access stays a plain strided one. */
#include <assert.h>
#include <string.h>

#include "server/compiler/plan/planner/expression.h"

struct index_range {
    int64_t low, high;
};

static int64_t add_scaled(int64_t a, int64_t b, int64_t scale)
{
    return (int64_t)((uint64_t)a + (uint64_t)b * (uint64_t)scale);
}

static int64_t floor_divide(int64_t a, int64_t b)
{
    return a / b - (a % b < 0);
}

struct index index_add(struct arena *arena, struct index a, struct index b, int64_t scale)
{
    struct index sum = {.offset = add_scaled(a.offset, b.offset, scale)};
    for (int loop = 0; loop < MAX_RANK; loop++)
        sum.stride[loop] = add_scaled(a.stride[loop], b.stride[loop], scale);

    /* Terms are kept in the order of their instructions. */
    struct index_term *terms = arena_new(arena, struct index_term, a.term_count + b.term_count);
    for (int i = 0, j = 0; i < a.term_count || j < b.term_count;) {
        int in_a = i < a.term_count ? a.terms[i].instruction : INT32_MAX;
        int in_b = j < b.term_count ? b.terms[j].instruction : INT32_MAX;
        struct index_term term = {in_a < in_b ? in_a : in_b, 0};
        if (in_a <= in_b)
            term.scale = a.terms[i++].scale;
        if (in_b <= in_a)
            term.scale = add_scaled(term.scale, b.terms[j++].scale, scale);
        if (term.scale)
            terms[sum.term_count++] = term;
    }
    sum.terms = terms;
    return sum;
}

struct index index_of_instruction(struct arena *arena, int instruction)
{
    struct index_term term = {instruction, 1};
    return (struct index){.term_count = 1, .terms = arena_copy(arena, &term, sizeof term)};
}

bool index_equal(const struct index *a, const struct index *b)
{
    if (a->offset != b->offset || a->term_count != b->term_count ||
        memcmp(a->stride, b->stride, sizeof a->stride) != 0)
        return false;
    for (int i = 0; i < a->term_count; i++)
        if (a->terms[i].instruction != b->terms[i].instruction ||
            a->terms[i].scale != b->terms[i].scale)
            return false;
    return true;
}

static struct index_range range_over(const struct shape *shape, int64_t start, const int64_t *step)
{
    struct index_range range = {start, start};
    for (int axis = 0; axis < shape->rank; axis++)
        *(step[axis] < 0 ? &range.low : &range.high) += step[axis] * (shape->extent[axis] - 1);
    return range;
}

/* Only for an index without terms. */
static struct index_range range_of(const struct emitter *emitter, const struct index *index)
{
    return range_over(&emitter->kernel->loops, index->offset, index->stride);
}

static void raise_max_index(struct emitter *emitter, int64_t extent)
{
    if (emitter->kernel->max_index < extent)
        emitter->kernel->max_index = extent;
}

struct index index_quotient(struct emitter *emitter, struct index index, int64_t divisor)
{
    struct arena *arena = emitter->planner->arena;
    if (divisor == 1)
        return index;
    struct index whole = {0};
    if (index.term_count == 0) {
        /* Multiples of the divisor pass through, and often leave nothing to divide. */
        for (int loop = 0; loop < MAX_RANK; loop++)
            if (index.stride[loop] % divisor == 0) {
                whole.stride[loop] = index.stride[loop] / divisor;
                index.stride[loop] = 0;
            }
        whole.offset = floor_divide(range_of(emitter, &index).low, divisor);
        index.offset -= whole.offset * divisor;
        int64_t high = range_of(emitter, &index).high;
        if (high < divisor)
            return whole;
        raise_max_index(emitter, high);
    }
    int quotient = emit_indexed(emitter, OP_QUOTIENT, index, divisor);
    return index_add(arena, whole, index_of_instruction(arena, quotient), 1);
}

struct index index_remainder(struct emitter *emitter, struct index index, int64_t divisor)
{
    return index_add(emitter->planner->arena, index, index_quotient(emitter, index, divisor),
                     -divisor);
}

bool index_is_inside(const struct emitter *emitter, const struct index *index, int64_t extent)
{
    if (index->term_count)
        return false;
    struct index_range range = range_of(emitter, index);
    return range.low >= 0 && range.high < extent;
}

struct index index_clamp(struct emitter *emitter, struct index index, int64_t extent)
{
    if (extent == 1)
        return (struct index){0};
    if (index_is_inside(emitter, &index, extent))
        return index;
    return index_of_instruction(emitter->planner->arena,
                                emit_indexed(emitter, OP_CLAMP, index, extent));
}

const struct index *indices_of_loops(struct emitter *emitter)
{
    const struct shape *loops = &emitter->kernel->loops;
    struct index *indices = arena_new(emitter->planner->arena, struct index, loops->rank);
    for (int loop = 0; loop < loops->rank; loop++)
        indices[loop].stride[loop] = loops->extent[loop] > 1;
    return indices;
}

struct index indices_flatten(struct emitter *emitter, const struct shape *shape,
                             const struct index *indices, uint32_t axes)
{
    struct index flat = {0};
    int64_t stride = 1;
    for (int axis = shape->rank - 1; axis >= 0; axis--)
        if (axes >> axis & 1 && shape->extent[axis] > 1) {
            flat = index_add(emitter->planner->arena, flat, indices[axis], stride);
            stride *= shape->extent[axis];
        }
    raise_max_index(emitter, stride);
    return flat;
}

static struct index view_index(struct emitter *emitter, const struct value *view, int axis,
                               const struct index *indices)
{
    const struct view_axis *map = &view->view[axis];
    int64_t extent = view->operands[0]->shape.extent[axis];
    struct index_range range = range_over(&view->shape, map->start, map->step);
    int64_t wraps = map->boundary == BOUNDARY_WRAP ? floor_divide(range.low, extent) : 0;
    raise_max_index(emitter, range.high - wraps * extent);
    raise_max_index(emitter, wraps * extent - range.low);

    struct index index = {.offset = map->start - wraps * extent};
    for (int own = 0; own < view->shape.rank; own++)
        if (map->step[own] && view->shape.extent[own] > 1)
            index = index_add(emitter->planner->arena, index, indices[own], map->step[own]);
    if (map->boundary == BOUNDARY_WRAP && range.high - wraps * extent >= extent)
        return index_remainder(emitter, index, extent);
    if (map->boundary == BOUNDARY_CLAMP && (range.low < 0 || range.high >= extent))
        return index_clamp(emitter, index, extent);
    return index;
}

/* Splits both shapes into the shortest runs of axes with equal element counts. Each run is
 * flattened on the result's side, and divided up again on the source's. */
static void reshape_indices(struct emitter *emitter, const struct shape *shape,
                            const struct index *indices, const struct shape *source,
                            struct index *source_indices)
{
    for (int own = shape->rank, axis = source->rank; axis > 0;) {
        int last = axis - 1;
        int64_t count = source->extent[--axis], covered = 1;
        uint32_t run = 0;
        while (covered != count)
            if (covered < count) {
                assert(own > 0);
                covered *= shape->extent[--own];
                run |= 1u << own;
            } else {
                count *= source->extent[--axis];
            }
        struct index rest = indices_flatten(emitter, shape, indices, run);
        for (; last > axis; last--) {
            source_indices[last] = index_remainder(emitter, rest, source->extent[last]);
            rest = index_quotient(emitter, rest, source->extent[last]);
        }
        source_indices[axis] = rest;
    }
}

const struct index *indices_through_view(struct emitter *emitter, const struct value *view,
                                         const struct index *indices)
{
    const struct shape *source = &view->operands[0]->shape;
    struct index *source_indices = arena_new(emitter->planner->arena, struct index, source->rank);
    raise_max_index(emitter, shape_count(source));
    if (view->primitive == PRIM_RESHAPE)
        reshape_indices(emitter, &view->shape, indices, source, source_indices);
    else
        for (int axis = 0; axis < source->rank; axis++)
            if (source->extent[axis] > 1)
                source_indices[axis] = view_index(emitter, view, axis, indices);
    return source_indices;
}
