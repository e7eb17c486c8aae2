/* Calls of routines (program/routines.def). */
#include "server/compiler/arrays/array.h"

struct value **call_routine(struct lowering *g, const struct call *call,
                            const struct array *operands, int count)
{
    struct value **values = arena_new(g->arena, struct value *, count);
    struct array_type *types = arena_new(g->arena, struct array_type, count);
    enum dtype *operand_dtypes = arena_new(g->arena, enum dtype, count);
    for (int i = 0; i < count; i++) {
        values[i] = operands[i].value;
        operand_dtypes[i] =
            call->operand_dtypes ? call->operand_dtypes[i] : scalar_dtype(values[i]->type);
        types[i] = (struct array_type){.dtype = operand_dtypes[i], .shape = values[i]->shape};
    }
    struct call *kept = arena_copy(g->arena, call, sizeof *call);
    kept->operand_dtypes = operand_dtypes;
    struct routine_results typed = routine_result_types(g->arena, kept, types, count);
    kept->fuses_operands = typed.fuses_operands;
    kept->index_operands = typed.index_operands;
    kept->work = typed.work;
    kept->fuses_result = typed.fuses_result;
    kept->batch_axes = typed.batch_axes;

    struct value *called = build_value(
        g, (struct value){
               .primitive = PRIM_CALL, .operands = values, .operand_count = count, .call = kept});
    struct value **results = arena_new(g->arena, struct value *, typed.types.count);
    for (int i = 0; i < typed.types.count; i++)
        results[i] = build_value(g, (struct value){.primitive = PRIM_RESULT,
                                                   .type = dtype_scalar(typed.types.items[i].dtype),
                                                   .dtype = typed.types.items[i].dtype,
                                                   .shape = typed.types.items[i].shape,
                                                   OPERANDS(called),
                                                   .result = i});
    return results;
}

struct array around_axis(struct lowering *g, struct array x, int axis)
{
    uint32_t before = (1U << axis) - 1, after = all_axes(x) & ~before & ~(1U << axis);
    return reshape(g, x, SHAPE(count_along(x, before), extent_of(x, axis), count_along(x, after)));
}

struct array along_lines(struct lowering *g, const struct call *call, struct array x, int axis)
{
    int64_t length = extent_of(x, axis);
    if (call->routine == &routine_cumsum)
        x = as_summand(g, x);
    if (size_of(x) == 0 || length == 1)
        return x;
    if (call->routine == &routine_cumsum || call->routine == &routine_accumulate) {
        struct array lines = around_axis(g, x, axis);
        x.value = build_reshape(g, call_routine(g, call, &lines, 1)[0], shape_of(x));
        return x;
    }
    struct array last = move_axis(g, x, axis, rank_of(x) - 1);
    struct array lines = reshape(g, last, SHAPE(size_of(x) / length, length));
    lines.value = call_routine(g, call, &lines, 1)[0];
    return move_axis(g, reshape(g, lines, shape_of(last)), rank_of(x) - 1, axis);
}
