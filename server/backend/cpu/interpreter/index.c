#include "server/backend/cpu/interpreter/index.h"

#include <string.h>

/* The terms of an index may overflow although their sum does not, so they are added unsigned. */
static int64_t wrapping_fma(int64_t a, int64_t b, int64_t c)
{
    return (int64_t)((uint64_t)a * (uint64_t)b + (uint64_t)c);
}

bool index_resolve(const struct vm *vm, const struct index *index, const struct vm_value *values,
                   struct affine *affine)
{
    int rank = vm->block.extents.rank;
    affine->base = index->offset;
    for (int a = 0; a < rank; a++) {
        affine->base = wrapping_fma(index->stride[a], vm->block.origin[a], affine->base);
        affine->stride[a] = index->stride[a];
    }
    bool complete = true;
    for (int t = 0; t < index->term_count; t++) {
        const struct vm_value *term = &values[index->terms[t].instruction];
        int64_t scale = index->terms[t].scale;
        if (term->is_affine) {
            affine->base = wrapping_fma(scale, term->affine.base, affine->base);
            for (int a = 0; a < rank; a++)
                affine->stride[a] = wrapping_fma(scale, term->affine.stride[a], affine->stride[a]);
        } else if (term->reg.uniform) {
            affine->base = wrapping_fma(scale, *(const int64_t *)term->reg.lanes, affine->base);
        } else {
            complete = false;
        }
    }
    return complete;
}

static void affine_expand(const struct vm *vm, const struct affine *affine, int64_t *offsets)
{
    const struct extents *extents = &vm->block.extents;
    int64_t filled = extents->count[0];
    vm->isa->ramp(offsets, affine->base, affine->stride[0], whole_vectors((int)filled));
    for (int a = 1; a < extents->rank; filled *= extents->count[a++])
        for (int64_t i = filled; i < filled * extents->count[a]; i++)
            offsets[i] = wrapping_fma(1, affine->stride[a], offsets[i - filled]);
}

const int64_t *index_expand(const struct vm *vm, const struct index *index,
                            const struct vm_value *values, const struct affine *affine,
                            int64_t *offsets)
{
    if (index->term_count == 1 && index->terms->scale == 1 && affine->base == 0 &&
        affine_is_uniform(affine, &vm->block.extents)) {
        const struct vm_value *term = &values[index->terms->instruction];
        if (!term->is_affine && !term->reg.uniform)
            return (const int64_t *)term->reg.lanes;
    }
    affine_expand(vm, affine, offsets);
    for (int t = 0; t < index->term_count; t++) {
        const struct vm_value *term = &values[index->terms[t].instruction];
        if (!term->is_affine && !term->reg.uniform)
            vm->isa->add_scaled(offsets, (const int64_t *)term->reg.lanes, index->terms[t].scale,
                                whole_vectors(vm->count));
    }
    return offsets;
}

bool affine_is_uniform(const struct affine *affine, const struct extents *extents)
{
    for (int a = 0; a < extents->rank; a++)
        if (affine->stride[a] != 0 && extents->count[a] > 1)
            return false;
    return true;
}

struct index_bounds {
    int64_t low, high;
};

static struct index_bounds affine_range(const struct affine *affine, const struct extents *extents)
{
    struct index_bounds range = {affine->base, affine->base};
    for (int a = 0; a < extents->rank; a++) {
        int64_t *end = affine->stride[a] < 0 ? &range.low : &range.high;
        *end = wrapping_fma(affine->stride[a], extents->count[a] - 1, *end);
    }
    return range;
}

/* If the instruction gives one result for every index in `range`, sets it and returns true. That
 * is the usual case: few blocks straddle the wrap of a roll or the edge of a padding. */
static bool fold_to_uniform(const struct instruction *instruction, struct index_bounds range,
                            union number *result)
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

void index_operate(const struct vm *vm, const struct vm_operation *operation,
                   struct vm_value *values)
{
    const struct instruction *instruction = operation->instruction;
    enum opcode opcode = instruction->opcode;
    struct vm_value *result = &values[operation->value];
    struct index_bounds range = {INT64_MIN, INT64_MAX};
    if (index_resolve(vm, &operation->index, values, &result->affine)) {
        range = affine_range(&result->affine, &vm->block.extents);
        union number number = {{0}};
        if (fold_to_uniform(instruction, range, &number)) {
            vreg_set_uniform(&result->reg, operation->type, number);
            return;
        }
        result->is_affine = opcode == OP_INDEX || (opcode == OP_CLAMP && range.low >= 0 &&
                                                   range.high < instruction->bound);
        if (result->is_affine && !operation->needs_register)
            return;
    }

    int count = whole_vectors(vm->count);
    int64_t *offsets = opcode == OP_INSIDE ? vm->offsets : (int64_t *)result->reg.lanes;
    const int64_t *index = index_expand(vm, &operation->index, values, &result->affine, offsets);
    if (opcode == OP_CLAMP)
        vm->isa->clamp(offsets, index, instruction->bound, count);
    else if (opcode == OP_INSIDE)
        vm->isa->inside((int32_t *)result->reg.lanes, index, instruction->bound, count);
    else if (index != offsets)
        memcpy(offsets, index, (size_t)count * sizeof *index);
    if (opcode == OP_QUOTIENT)
        vm->isa->divide(offsets, instruction->bound, range.high, count);
}
