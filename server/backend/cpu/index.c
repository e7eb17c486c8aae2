#include "server/backend/cpu/index.h"

/* Only the total of an index is small: its parts may wrap around. */
static int64_t wrapping_fma(int64_t a, int64_t b, int64_t c)
{
    return (int64_t)((uint64_t)a * (uint64_t)b + (uint64_t)c);
}

bool index_resolve(const struct frame *frame, const struct index *index, const struct slot *values,
                   struct affine *affine)
{
    int rank = frame->block.box.rank;
    affine->base = index->offset;
    for (int a = 0; a < rank; a++) {
        affine->base = wrapping_fma(index->stride[a], frame->block.origin[a], affine->base);
        affine->stride[a] = index->stride[a];
    }
    bool complete = true;
    for (int t = 0; t < index->term_count; t++) {
        const struct slot *term = &values[index->terms[t].instruction];
        int64_t scale = index->terms[t].scale;
        if (term->is_affine) {
            affine->base = wrapping_fma(scale, term->affine.base, affine->base);
            for (int a = 0; a < rank; a++)
                affine->stride[a] = wrapping_fma(scale, term->affine.stride[a], affine->stride[a]);
        } else if (term->lanes.uniform) {
            affine->base = wrapping_fma(scale, *(const int64_t *)term->lanes.part[0], affine->base);
        } else {
            complete = false;
        }
    }
    return complete;
}

static void affine_expand(const struct frame *frame, const struct affine *affine, int64_t *places)
{
    const struct box *box = &frame->block.box;
    int64_t filled = box->count[0];
    frame->isa->ramp(places, affine->base, affine->stride[0], whole_groups((int)filled));
    for (int a = 1; a < box->rank; filled *= box->count[a++])
        for (int64_t i = filled; i < filled * box->count[a]; i++)
            places[i] = wrapping_fma(1, affine->stride[a], places[i - filled]);
}

void index_expand(const struct frame *frame, const struct index *index, const struct slot *values,
                  const struct affine *affine, int64_t *places)
{
    affine_expand(frame, affine, places);
    for (int t = 0; t < index->term_count; t++) {
        const struct slot *term = &values[index->terms[t].instruction];
        if (!term->is_affine && !term->lanes.uniform)
            frame->isa->add_scaled(places, (const int64_t *)term->lanes.part[0],
                                   index->terms[t].scale, whole_groups(frame->count));
    }
}

bool affine_is_uniform(const struct affine *affine, const struct box *box)
{
    for (int a = 0; a < box->rank; a++)
        if (affine->stride[a] != 0 && box->count[a] > 1)
            return false;
    return true;
}

struct range {
    int64_t low, high;
};

static struct range affine_range(const struct affine *affine, const struct box *box)
{
    struct range range = {affine->base, affine->base};
    for (int a = 0; a < box->rank; a++) {
        int64_t *end = affine->stride[a] < 0 ? &range.low : &range.high;
        *end = wrapping_fma(affine->stride[a], box->count[a] - 1, *end);
    }
    return range;
}

/* Most blocks lie wholly on one side of a wrap or an edge. Then this gives the one result. */
static bool settle(const struct instruction *instruction, struct range range, union number *result)
{
    int64_t bound = instruction->bound;
    bool outside = range.high < 0 || range.low >= bound;
    switch (instruction->opcode) {
    case OP_QUOTIENT:
        result->i = range.low / bound;
        return range.high / bound == result->i;
    case OP_CLAMP:
        result->i = most(0, least(range.low, bound - 1));
        return outside || range.low == range.high;
    case OP_INSIDE:
        result->b = !outside;
        return outside || (range.low >= 0 && range.high < bound);
    default:
        result->i = range.low;
        return range.low == range.high;
    }
}

void index_operate(const struct frame *frame, const struct operation *operation,
                   struct slot *values)
{
    const struct instruction *instruction = operation->instruction;
    enum opcode opcode = instruction->opcode;
    struct slot *result = &values[operation->value];
    struct range range = {INT64_MIN, INT64_MAX};
    if (index_resolve(frame, &operation->index, values, &result->affine)) {
        range = affine_range(&result->affine, &frame->block.box);
        union number number = {{0}};
        if (settle(instruction, range, &number)) {
            lanes_set_uniform(&result->lanes, operation->type, number);
            return;
        }
        result->is_affine = opcode == OP_INDEX || (opcode == OP_CLAMP && range.low >= 0 &&
                                                   range.high < instruction->bound);
        if (result->is_affine && !operation->as_lanes)
            return;
    }

    int count = whole_groups(frame->count);
    int64_t *places = opcode == OP_INSIDE ? frame->places : (int64_t *)result->lanes.part[0];
    index_expand(frame, &operation->index, values, &result->affine, places);
    if (opcode == OP_QUOTIENT)
        frame->isa->divide(places, instruction->bound, range.high, count);
    if (opcode == OP_CLAMP)
        frame->isa->clamp(places, instruction->bound, count);
    if (opcode == OP_INSIDE)
        frame->isa->inside((int32_t *)result->lanes.part[0], places, instruction->bound, count);
}
