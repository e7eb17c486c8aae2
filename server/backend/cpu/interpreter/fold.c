#include "server/backend/cpu/interpreter/fold.h"

#include <string.h>

static bool is_call(const struct instruction *instruction, const char *name)
{
    return instruction->opcode == OP_POINTWISE && strcmp(instruction->form->name, name) == 0;
}

static bool is_widening(enum scalar from, enum scalar to)
{
    return (from == SCALAR_BOOL && to == SCALAR_INT) ||
           (from == SCALAR_FLOAT && to == SCALAR_DOUBLE) ||
           (from == SCALAR_CFLOAT && to == SCALAR_CDOUBLE);
}

struct fold_operands fold_operands(const struct stage *stage, const struct reduction *reduction)
{
    const struct instruction *code = stage->code.items, *last = &code[reduction->value];
    struct fold_operands plain = {1, {reduction->value, reduction->value}, {false}, 0};
    if (reduction->reducer != REDUCE_SUM || reduction->guard != NONE)
        return plain;
    if (last->opcode == OP_CONVERT && is_widening(code[last->operands[0]].type, last->type))
        return (struct fold_operands){1, {last->operands[0], last->operands[0]}, .absorbed = 1};
    if (!is_call(last, "multiply") || last->type < SCALAR_FLOAT)
        return plain;
    struct fold_operands factors = {.count = 2, .absorbed = 1};
    for (int o = 0; o < 2; o++) {
        const struct instruction *factor = &code[last->operands[o]];
        if (factor->type != last->type || factor->opcode == OP_CONSTANT ||
            factor->opcode == OP_SCALAR)
            return plain;
        factors.conjugate[o] = is_call(factor, "conj");
        factors.values[o] = factors.conjugate[o] ? factor->operands[0] : last->operands[o];
        factors.absorbed += factors.conjugate[o];
    }
    return factors;
}

bool fold_can_do(const struct stage *stage, const struct reduction *reduction, int loop, int axis)
{
    const struct instruction *code = stage->code.items;
    if (reduction->reducer == REDUCE_SUM || reduction->reducer == REDUCE_PROD)
        return reduction->reducer == REDUCE_SUM;
    if (part_count(code[reduction->value].type) == 2)
        return false;
    if (reduction->reducer < REDUCE_ARGMIN)
        return true;
    /* The first of equal extremes must have the lowest position. */
    const struct instruction *position = &code[reduction->position];
    return axis == 0 && reduction->guard == NONE && position->opcode == OP_INDEX &&
           !position->index->term_count && position->index->stride[loop] > 0;
}

bool fold_needs_no_register(const struct plan *plan, const struct kernel *kernel, int loop)
{
    const struct stage *stage = kernel->stages;
    bool in_memory = kernel->transform_count == 0 && stage->stores.count == 0;
    for (int r = 0; in_memory && r < kernel->reductions.count; r++) {
        struct fold_operands operands = fold_operands(stage, &kernel->reductions.items[r]);
        in_memory = kernel->reductions.items[r].guard == NONE;
        for (int o = 0; o < operands.count; o++) {
            const struct instruction *load = &stage->code.items[operands.values[o]];
            in_memory &= loads_lanes(plan, load) && load->index->term_count == 0 &&
                         load->index->stride[loop] == 1;
        }
    }
    return in_memory;
}

struct fold fold_prepare(const struct isa *isa, const struct stage *stage,
                         const struct reduction *reduction, int axis)
{
    struct fold fold = {.operands = fold_operands(stage, reduction),
                        .type = stage->code.items[reduction->value].type,
                        .axis = axis};
    fold.operand_type = stage->code.items[fold.operands.values[0]].type;
    enum reducer reducer = reduction->reducer;
    if (reducer >= REDUCE_ARGMIN)
        reducer = reducer == REDUCE_ARGMIN ? REDUCE_MIN : REDUCE_MAX;
    const struct fold_loops *by_type = fold.operands.count == 2 ? isa->dots
                                       : fold.operands.absorbed ? isa->wide_sums
                                                                : isa->folds[reducer];
    fold.loops = &by_type[fold.operand_type];
    return fold;
}

/* ---- Running ---- */

/* How an operand's elements lie on the block. The axes before the folded one count as one axis, and
 * so do those after it. */
struct layout {
    const char *first;
    int64_t before, along, after; /* strides */
};

/* The one stride of the axes in [first, end) taken together. False if they have none. */
static bool merge_axes(const struct extents *extents, const int64_t *stride, int first, int end,
                       int64_t *merged)
{
    bool fits = true;
    *merged = 1;
    for (int64_t a = first, points = 1; a < end; points *= extents->count[a++]) {
        *merged = points == 1 && extents->count[a] > 1 ? stride[a] : *merged;
        fits &= extents->count[a] == 1 || stride[a] == points * *merged;
    }
    return fits;
}

/* Copies the value to `spare` unless its rows are contiguous, or they repeat and `may_repeat`. */
static struct layout lay_out(const struct vm *vm, const struct fold *fold,
                             const struct vm_value *value, bool may_repeat, char *spare)
{
    const struct extents *extents = &vm->block.extents;
    const int64_t *stride = value->affine.stride;
    int axis = fold->axis;
    struct layout layout = {.first = value->reg.lanes};
    if (value->in_memory && merge_axes(extents, stride, 0, axis, &layout.before) &&
        merge_axes(extents, stride, axis, axis + 1, &layout.along) &&
        merge_axes(extents, stride, axis + 1, extents->rank, &layout.after) &&
        ((axis ? layout.before : layout.along) == 1 || (may_repeat && layout.before == 0)))
        return layout;
    int64_t dense[MAX_RANK];
    extents_dense_strides(extents, dense);
    assert(vm_holds_block(vm, fold->operand_type) || !(value->in_memory || value->reg.uniform));
    if (value->in_memory)
        strided_copy(extents, &(struct strided_copy){lane_size(fold->operand_type), spare, dense,
                                                     layout.first, .from_stride = stride});
    else if (value->reg.uniform)
        vreg_copy(&(struct vreg){.lanes = spare}, &value->reg, fold->operand_type, vm->count);
    return (struct layout){value->in_memory || value->reg.uniform ? spare : layout.first, 1,
                           dense[axis], dense[axis] * extents->count[axis]};
}

/* Turns places along axis 0 into the positions of an argmin or an argmax. */
static void find_positions(const struct vm *vm, const struct vm_value *position, int64_t *places)
{
    const struct extents *extents = &vm->block.extents;
    if (!position->is_affine) { /* the block has only one */
        vreg_fill(&(struct vreg){.lanes = (char *)places}, SCALAR_INT, 0,
                  vm->count / (int)extents->count[0], vreg_get(&position->reg, SCALAR_INT, 0));
        return;
    }
    int64_t at[MAX_RANK] = {0};
    for (int a = 0; a < extents->rank; places++) {
        at[0] = *places;
        *places = position->affine.base;
        for (a = 0; a < extents->rank; a++)
            *places += at[a] * position->affine.stride[a];
        for (a = 1; a < extents->rank && ++at[a] == extents->count[a]; a++)
            at[a] = 0;
    }
}

void fold_block(const struct vm *vm, const struct fold *fold,
                const struct vm_value *const operands[2], char *results,
                const struct vm_value *position, int64_t *positions)
{
    /* Only the second factor may repeat. */
    int count = fold->operands.count;
    int first = count == 2 && operands[0]->in_memory && operands[0]->affine.stride[0] == 0;
    struct layout x = lay_out(vm, fold, operands[first], false, vm->staging);
    struct layout y =
        count == 2 ? lay_out(vm, fold, operands[!first], true, (char *)vm->offsets) : x;
    int before = 1, along = (int)vm->block.extents.count[fold->axis];
    for (int a = 0; a < fold->axis; a++)
        before *= (int)vm->block.extents.count[a];
    int after = vm->count / (before * along);
    struct fold_job job = {{x.first, x.after, fold->operands.conjugate[first], false},
                           {y.first, y.after, fold->operands.conjugate[!first], y.before == 0},
                           along,
                           after,
                           part_count(fold->type),
                           positions};
    if (fold->axis == 0) {
        fold->loops->along(results, &job);
        if (positions)
            find_positions(vm, position, positions);
        return;
    }
    job.x.pitch = x.along;
    job.y.pitch = y.along;
    job.length = before;
    job.rows = along;
    int64_t size = (int64_t)lane_size(fold->operand_type);
    for (int64_t i = 0; i < after; i++) {
        job.x.first = x.first + i * x.after * size;
        job.y.first = y.first + i * y.after * size;
        fold->loops->down(results + i * before * lane_size(fold->type), &job);
    }
}
