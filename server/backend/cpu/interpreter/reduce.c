#include "server/backend/cpu/interpreter/reduce.h"

#include <assert.h>
#include <math.h>
#include <string.h>

#include "server/backend/cpu/interpreter/interpret.h"

/* The spare partials: two that results alternate between, and two for operands. */
enum { SPARE_RESULTS = 0, SPARE_TAKEN = 2, SPARE_MOVED = 3 };

/* The form whose last two operands and result have this type. */
static const struct pointwise_form *find_form(const char *name, enum scalar type)
{
    const struct pointwise *function = pointwise_find(name);
    const struct pointwise_form *form = function->forms;
    while (form->operands[form->arity - 2] != type || form->operands[form->arity - 1] != type) {
        form++;
        assert(form < function->forms + function->form_count);
    }
    return form;
}

struct combiner combiner_find(const struct isa *isa, const struct loop_tiling *tiling,
                              const struct reduction *reduction, const struct stage *stage)
{
    static const struct {
        const char *function;
        double identity;
    } reducers[] = {
        [REDUCE_SUM] = {"add", 0},
        [REDUCE_PROD] = {"multiply", 1},
        [REDUCE_MIN] = {"minimum", INFINITY},
        [REDUCE_MAX] = {"maximum", -INFINITY},
        [REDUCE_ARGMIN] = {NULL, INFINITY},
        [REDUCE_ARGMAX] = {NULL, -INFINITY},
    };
    enum scalar type = stage->code.items[reduction->value].type;
    const char *function = reducers[reduction->reducer].function;
    union number identity = {.d = reducers[reduction->reducer].identity};
    if (type == SCALAR_BOOL)
        identity.d = identity.d > 0;
    struct combiner combiner = {
        .reduction = reduction,
        .types = {type, SCALAR_INT},
        .identities = {number_convert(identity, SCALAR_DOUBLE, type), {.i = INT64_MAX}},
        .where = {find_form("where", type), find_form("where", SCALAR_INT)},
        .width = function ? 1 : 2,
        .tiling = tiling,
        .register_bytes = partial_register_bytes(tiling),
    };
    if (tiling->folded_axis != NONE)
        combiner.fold = fold_prepare(isa, stage, reduction, tiling->folded_axis);
    if (function)
        combiner.form = find_form(function, type);
    else
        combiner.arg_reduce =
            (reduction->reducer == REDUCE_ARGMIN ? isa->argmin : isa->argmax)[type];
    return combiner;
}

void partial_copy(const struct combiner *combiner, const struct partial *to,
                  const struct partial *from, int count)
{
    for (int w = 0; w < combiner->width; w++)
        memcpy(to->reg[w].lanes, from->reg[w].lanes, count * lane_size(combiner->types[w]));
}

static struct partial partial_from(const struct combiner *combiner, const struct partial *partial,
                                   int first)
{
    return (struct partial){{vreg_from(&partial->reg[0], combiner->types[0], first),
                             vreg_from(&partial->reg[1], combiner->types[1], first)}};
}

static struct partial spare(const struct pairwise_accumulator *accumulator, int number)
{
    return partial_at(accumulator->combiner, accumulator->spare, number);
}

static struct partial level(const struct pairwise_accumulator *accumulator, int number)
{
    return partial_at(accumulator->combiner, accumulator->levels, number);
}

static inline void combine(const struct pairwise_accumulator *accumulator, struct partial *result,
                           const struct partial *a, const struct partial *b, int count)
{
    const struct combiner *combiner = accumulator->combiner;
    if (combiner->form)
        interpret_form(accumulator->vm, combiner->form, result->reg,
                       (const struct vreg *[]){a->reg, b->reg}, count);
    else
        combiner->arg_reduce(result->reg, a->reg, b->reg, whole_vectors(count));
}

/* Copies contiguous lanes, laid out as `extents`, to a layout with other strides. */
static void rearrange(const struct combiner *combiner, const struct partial *to,
                      const int64_t *to_stride, const struct partial *from,
                      const struct extents *extents)
{
    int64_t dense[MAX_RANK];
    extents_dense_strides(extents, dense);
    for (int w = 0; w < combiner->width; w++)
        strided_copy(extents,
                     &(struct strided_copy){lane_size(combiner->types[w]), to->reg[w].lanes,
                                            to_stride, from->reg[w].lanes, .from_stride = dense});
}

void accumulator_add(const struct pairwise_accumulator *accumulator, const struct partial *partial,
                     int count, int64_t before)
{
    int carries = __builtin_ctzll(~(uint64_t)before);
    struct partial sums[2], top = level(accumulator, carries);
    if (carries == 0)
        partial_copy(accumulator->combiner, &top, partial, count);
    for (int l = 0; l < carries; l++) {
        struct partial held = level(accumulator, l), *sum = &top;
        if (l < carries - 1) {
            sum = &sums[l % 2];
            *sum = spare(accumulator, SPARE_RESULTS + l % 2);
        }
        combine(accumulator, sum, &held, partial, count);
        partial = sum;
    }
}

/* The value (w = 0) or the position (w = 1) on vm->block, with the identity in the lanes where
 * the reduction's guard is false. */
static struct vreg take_operand(const struct pairwise_accumulator *accumulator,
                                const struct vm_value *values, int w)
{
    const struct vm *vm = accumulator->vm;
    const struct combiner *combiner = accumulator->combiner;
    const struct reduction *reduction = combiner->reduction;
    struct vreg operand = values[w == 0 ? reduction->value : reduction->position].reg;
    if (!operand.uniform && reduction->guard == NONE)
        return operand;
    if (reduction->guard != NONE) {
        struct vreg identity = spare(accumulator, SPARE_MOVED).reg[w], guarded = vm->spare;
        vreg_set_uniform(&identity, combiner->types[w], combiner->identities[w]);
        interpret_form(vm, combiner->where[w], &guarded,
                       (const struct vreg *[]){&values[reduction->guard].reg, &operand, &identity},
                       vm->count);
        operand = guarded;
    }
    struct vreg copy = {.lanes = w == 0 ? vm->staging : (char *)vm->offsets};
    vreg_copy(&copy, &operand, combiner->types[w], vm->count);
    return copy;
}

static void take_folded(const struct pairwise_accumulator *accumulator,
                        const struct vm_value *values, const struct partial *result)
{
    const struct combiner *combiner = accumulator->combiner;
    const int *numbers = combiner->fold.operands.values;
    const struct vm_value *operands[] = {&values[numbers[0]], &values[numbers[1]]};
    struct vm_value guarded;
    if (combiner->reduction->guard != NONE) {
        guarded = (struct vm_value){.reg = take_operand(accumulator, values, 0)};
        operands[0] = &guarded;
    }
    bool has_position = combiner->width == 2;
    fold_block(accumulator->vm, &combiner->fold, operands, result->reg[0].lanes,
               has_position ? &values[combiner->reduction->position] : NULL,
               has_position ? (int64_t *)result->reg[1].lanes : NULL);
}

void accumulator_add_block(const struct pairwise_accumulator *accumulator,
                           const struct vm_value *values, const struct extents *extents, int count,
                           int64_t before)
{
    const struct vm *vm = accumulator->vm;
    const struct combiner *combiner = accumulator->combiner;
    struct partial taken = spare(accumulator, SPARE_TAKEN);
    int folded = combiner->tiling->folded_axis;
    if (folded != NONE)
        take_folded(accumulator, values, &taken);
    for (int w = 0; folded == NONE && w < combiner->width; w++)
        taken.reg[w] = take_operand(accumulator, values, w);
    if (vm->count < count * (folded != NONE ? vm->block.extents.count[folded] : 1)) {
        struct extents left;
        extents_after_fold(&left, &vm->block.extents, combiner->tiling);
        struct partial padded = spare(accumulator, SPARE_MOVED);
        int64_t stride[MAX_RANK];
        extents_dense_strides(extents, stride);
        for (int w = 0; w < combiner->width; w++)
            vreg_fill(&padded.reg[w], combiner->types[w], 0, whole_vectors(count),
                      combiner->identities[w]);
        rearrange(combiner, &padded, stride, &taken, &left);
        taken = padded;
    }
    accumulator_add(accumulator, &taken, count, before);
}

/* Sets strides that put `axes` outermost. Returns how many points the other axes have. */
static int put_outermost(const struct extents *extents, uint32_t axes, int64_t *stride)
{
    int64_t points = 1, width = 1;
    for (unsigned outer = 0; outer < 2; outer++) {
        width = points;
        for (int a = 0; a < extents->rank; a++) {
            if ((axes >> a & 1) == outer) {
                stride[a] = points;
                points *= extents->count[a];
            }
        }
    }
    return (int)width;
}

struct partial accumulator_finish(const struct pairwise_accumulator *accumulator, int64_t added,
                                  const struct extents *extents, uint32_t axes)
{
    const struct combiner *combiner = accumulator->combiner;
    int lowest = __builtin_ctzll((uint64_t)added), count = (int)extents_points(extents), steps = 0;
    struct partial partial = level(accumulator, lowest), result;
    for (int l = lowest + 1; added >> l; l++) {
        if (added >> l & 1) {
            struct partial held = level(accumulator, l);
            result = spare(accumulator, SPARE_RESULTS + steps++ % 2);
            combine(accumulator, &result, &held, &partial, count);
            partial = result;
        }
    }

    int64_t stride[MAX_RANK];
    int width = put_outermost(extents, axes, stride);
    if (!extents_are_dense(extents, stride)) {
        result = spare(accumulator, SPARE_MOVED);
        rearrange(combiner, &result, stride, &partial, extents);
        partial = result;
    }
    /* A tree reduction: each pass adds the upper half of the rows to the lower half. With an odd
     * number of rows, the middle one is copied. */
    for (int rows = count / width; rows > 1; rows -= rows / 2, partial = result) {
        int half = rows / 2 * width, rest = rows % 2 * width;
        struct partial upper = partial_from(combiner, &partial, half + rest);
        result = spare(accumulator, SPARE_RESULTS + steps++ % 2);
        combine(accumulator, &result, &partial, &upper, half);
        if (rest > 0) {
            struct partial to = partial_from(combiner, &result, half);
            struct partial from = partial_from(combiner, &partial, half);
            partial_copy(combiner, &to, &from, rest);
        }
    }

    result = level(accumulator, 0);
    if (partial.reg[0].lanes != result.reg[0].lanes)
        partial_copy(combiner, &result, &partial, width);
    return result;
}
