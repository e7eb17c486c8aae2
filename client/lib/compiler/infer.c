/* The op table and type inference, from the server's own compiler, with no connection. */
#include "server/compiler/graph/infer.h"

#include <string.h>

#include "client/lib/base/failure.h"
#include "client/lib/base/info.h"
#include "client/lib/base/type.h"
#include "client/lib/graph/graph.h"
#include "proto/frame.h"

enum { INFERENCE_BYTES = 256 << 20 };

/* ---- The op table ---- */

static c32_info list_ops(struct arena *arena, const void *context)
{
    (void)context;
    c32_info ops = info_new_list(arena, (size_t)graph_op_count());
    for (size_t i = 0; i < ops.count; i++)
        ops.items[i] = info_read_message(arena, &graph_op_message(arena, (int)i)->base);
    return ops;
}

c32_status c32_ops(c32_info **ops)
{
    return info_build(list_ops, NULL, ops);
}

/* ---- Bindings ---- */

static bool read_scalar(const c32_input_type *input, struct binding *binding, struct error *error)
{
    enum dtype dtype = binding->type.dtype;
    if (binding->type.shape.rank || (dtype != DTYPE_BOOL && dtype != DTYPE_INT64 &&
                                     dtype != DTYPE_FLOAT64 && dtype != DTYPE_COMPLEX128))
        return error_set(error, STATUS_INVALID,
                         "the scalar '%.64s' must be one bool, int64, float64 or complex128",
                         input->input);
    *binding = (struct binding){.kind = BINDING_SCALAR, .scalar_type = dtype_scalar(dtype)};
    memcpy(&binding->scalar, input->scalar, dtypes[dtype].size);
    return true;
}

static bool read_input(const c32_input_type *input, struct binding *binding, struct error *error)
{
    size_t bytes;
    if (c32_type_bytes(&input->type, &bytes) != C32_OK) {
        *error = *failure_last();
        return false;
    }
    C32__V1__ArrayType wire = type_to_wire(&input->type);
    binding->weak = input->weak;
    binding->origin = input->origin;
    return array_type_from_wire(&wire, &binding->type, error) &&
           (!input->scalar || read_scalar(input, binding, error));
}

/* The search starts at the same position, since callers tend to list inputs in the graph's order.
 */
static const c32_input_type *find_input(const c32_input_type *inputs, size_t count, size_t position,
                                        const char *name)
{
    for (size_t i = 0; i < count; i++) {
        const c32_input_type *input = &inputs[(position + i) % count];
        if (input->input && strcmp(input->input, name) == 0)
            return input;
    }
    return NULL;
}

static const struct binding *bind_inputs(struct arena *arena, const struct graph *graph,
                                         const c32_input_type *inputs, size_t count,
                                         struct error *error)
{
    struct binding *bindings = arena_try(arena, (graph->inputs.count + 1) * sizeof *bindings);
    if (!bindings) {
        error_format(error, STATUS_NO_MEMORY, "out of host memory");
        return NULL;
    }
    for (int i = 0; i < graph->inputs.count; i++) {
        const char *name = graph->inputs.items[i];
        const c32_input_type *input = find_input(inputs, count, (size_t)i, name);
        if (!input)
            error_format(error, STATUS_NOT_FOUND, "the input '%.64s' has no type", name);
        if (!input || !read_input(input, &bindings[i], error))
            return NULL;
    }
    return bindings;
}

/* ---- The answer ---- */

struct answer {
    const struct graph *graph;
    const struct inference *inference;
};

static c32_info describe_array(struct arena *arena, const struct description *array)
{
    const struct array_type *type = &array->type;
    c32_info shape = info_new_list(arena, (size_t)type->shape.rank);
    for (int axis = 0; axis < type->shape.rank; axis++)
        shape.items[axis] = (c32_info){C32_INFO_INT, .integer = type->shape.extent[axis]};
    shape.key = "shape";
    return INFO_RECORD(arena, {C32_INFO_TEXT, "dtype", .text = dtypes[type->dtype].name}, shape,
                       {C32_INFO_BOOL, "weak", .integer = array->weak},
                       {C32_INFO_INT, "origin", .integer = array->origin});
}

static c32_info describe_number(enum scalar type, union number number)
{
    if (type == SCALAR_BOOL)
        return (c32_info){C32_INFO_BOOL, .integer = number.b};
    if (type == SCALAR_INT)
        return (c32_info){C32_INFO_INT, .integer = number.i};
    return (c32_info){C32_INFO_REAL, .real = number_convert(number, type, SCALAR_DOUBLE).d};
}

static c32_info describe_value(struct arena *arena, const struct inferred_value *value)
{
    switch (value->kind) {
    case INFERRED_NONE:
        return (c32_info){0};
    case INFERRED_ARRAY:
        return describe_array(arena, &value->array);
    case INFERRED_NUMBER:
        return describe_number(value->number_type, value->number);
    case INFERRED_TEXT:
        return (c32_info){C32_INFO_TEXT, .text = arena_format(arena, "%s", value->text)};
    default:
        break;
    }
    c32_info items = info_new_list(arena, (size_t)value->items.count);
    for (size_t i = 0; i < items.count; i++)
        items.items[i] = describe_value(arena, &value->items.items[i]);
    items.key = value->kind == INFERRED_TUPLE ? "tuple" : "list";
    return INFO_RECORD(arena, items);
}

static c32_info list_inputs(struct arena *arena, const struct graph *graph, const char *key,
                            const bool *chosen)
{
    c32_info names = info_new_list(arena, (size_t)graph->inputs.count);
    names.key = key;
    names.count = 0;
    for (int i = 0; i < graph->inputs.count; i++)
        if (chosen[i])
            names.items[names.count++] = (c32_info){
                C32_INFO_TEXT, .text = arena_format(arena, "%s", graph->inputs.items[i])};
    return names;
}

static c32_info describe_answer(struct arena *arena, const void *context)
{
    const struct graph *graph = ((const struct answer *)context)->graph;
    const struct inference *inference = ((const struct answer *)context)->inference;
    c32_info outputs = info_new_list(arena, (size_t)graph->outputs.count);
    for (size_t i = 0; i < outputs.count; i++)
        outputs.items[i] = describe_value(arena, &inference->outputs[i]);
    outputs.key = "outputs";
    return INFO_RECORD(arena, outputs, list_inputs(arena, graph, "pinned", inference->pinned),
                       list_inputs(arena, graph, "exact", inference->exact),
                       {C32_INFO_BOOL, "depends_on_data", .integer = inference->depends_on_data},
                       {C32_INFO_BOOL, "may_fail", .integer = inference->may_fail},
                       {C32_INFO_BOOL, "has_long_loop", .integer = inference->has_long_loop});
}

c32_status c32_graph_infer(const c32_graph *graph, const c32_input_type *inputs, size_t count,
                           c32_info **types)
{
    *types = NULL;
    c32_status status = c32_graph_check(graph);
    if (status)
        return status;
    struct snapshot snapshot = snapshot_take(graph);
    struct arena arena = {.limit = INFERENCE_BYTES};
    struct error error;
    struct answer answer = {graph_check(&arena, &snapshot.message, &error), NULL};
    const struct binding *bindings =
        answer.graph ? bind_inputs(&arena, answer.graph, inputs, count, &error) : NULL;
    answer.inference = bindings ? graph_infer(&arena, answer.graph, bindings, &error) : NULL;
    if (answer.inference) {
        status = info_build(describe_answer, &answer, types);
    } else {
        snapshot_add_position(&snapshot, &error);
        status = fail_with(&error);
    }
    arena_free(&arena);
    snapshot_release(&snapshot);
    return status;
}
