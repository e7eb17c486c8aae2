#include "server/backend/cuda/codegen/routines/linalg/fused.h"

#include <inttypes.h>

static void write_operand(struct writer *writer, const struct kernel *loader, int which)
{
    const struct stage *stage = &loader->stages[0];
    const struct kernel *whole = writer->kernel;
    writer->kernel = loader;
    text_add(&writer->members,
             "\n    DEVICE %s operand%d(index matrix, index row, index column) const\n    {\n"
             "        const index i[] = {matrix, row, column};\n",
             scalar_c_type(stage->code.items[stage->transform_input].type), which);
    write_code(writer, stage, (struct spelling){0});
    text_add(&writer->members, "        return v%d;\n    }\n", stage->transform_input);
    writer->kernel = whole;
}

struct writer fused_start(const struct routine_writer *routine, const char *function,
                          const char *header)
{
    struct arena *arena = routine->arena;
    const struct routine_call *call = routine->call;
    const struct buffer *buffers = routine->recipe->plan->buffers.items;
    /* It stands for the loaders and any epilogue, and its index type also reaches every result. */
    struct kernel *whole =
        arena_copy(arena, call->epilogue ? call->epilogue : call->loaders.items[0], sizeof *whole);
    for (int i = 0; i < call->loaders.count; i++)
        whole->max_index = most(whole->max_index, call->loaders.items[i]->max_index);
    for (int i = 0; i < call->results.count; i++)
        whole->max_index =
            most(whole->max_index, shape_count(&buffers[call->results.items[i]].shape));

    struct writer writer = source_start(arena, routine->recipe, whole, function, header);
    text_add(&writer.members, "    using Value = %s;\n",
             scalar_c_type(dtype_scalar(routine->dtype)));
    for (int i = call->epilogue ? 1 : 0; i < call->results.count; i++)
        field_pointer(&writer,
                      arena_format(arena, "c32_stored_%s",
                                   dtypes[buffers[call->results.items[i]].dtype].name),
                      arena_format(arena, "result%d", i), routine_result(routine, i));
    for (int i = 0; i < call->loaders.count; i++)
        write_operand(&writer, call->loaders.items[i], i);
    return writer;
}

void fused_constant(struct writer *writer, const char *name, int64_t value)
{
    text_add(&writer->members, "    static constexpr int %s = %" PRId64 ";\n", name, value);
}
