#include "server/backend/cuda/codegen/routines/routine.h"

#include "server/compiler/plan/text.h"

void routine_launch(const struct routine_writer *writer, const struct kernel_call *call)
{
    struct arena *arena = writer->arena;
    struct launch *launch =
        launch_add(arena, writer->recipe, arena_format(arena, "launch_%s", call->name));
    launch_blocks(arena, launch, call->blocks);
    launch->block[0] = call->threads ? call->threads : ROUTINE_THREADS;

    struct text parameters = text_new(arena), arguments = text_new(arena);
    for (int i = 0; i < call->pointer_count + call->integer_count; i++) {
        bool pointer = i < call->pointer_count;
        text_add(&parameters, "%s%s %sa%d", i ? ", " : "",
                 pointer ? call->pointers[i].type : "c32_int", pointer ? "*" : "", i);
        text_add(&arguments, "%sa%d", i ? ", " : "", i);
        if (pointer)
            launch_pointer(arena, launch, call->pointers[i].address);
    }
    if (call->layout) {
        text_add(&parameters, ", %s layout", call->layout_type);
        text_add(&arguments, ", layout");
    }
    launch_value(arena, launch, call->integers, call->integer_count * sizeof(int64_t), 1);
    launch_value(arena, launch, call->layout, call->layout_count * sizeof(int64_t), 1);
    launch->source =
        arena_format(arena,
                     "#include \"kernels/routines/%s.cuh\"\n\n"
                     "extern \"C\" __global__ void __launch_bounds__(%u)\n"
                     "%s(%s)\n{\n    %s<%s>(%s);\n}\n",
                     call->header, launch->block[0], launch->function, text_string(&parameters),
                     call->name, call->template_arguments, text_string(&arguments));
}

struct address routine_workspace(struct routine_writer *writer, int64_t count, size_t size)
{
    return recipe_workspace(writer->recipe, &writer->workspace_bytes, (size_t)count * size);
}

void routine_clear(const struct routine_writer *writer, struct address address, int64_t words)
{
    routine_launch(writer, &(struct kernel_call){"element", "clear_words", "c32_uint",
                                                 divide_up(words, ROUTINE_THREADS),
                                                 POINTERS({"c32_uint", address}), INTEGERS(words)});
}

int64_t routine_pieces(const struct routine_writer *writer, int64_t rows, int64_t length)
{
    enum { BLOCKS = 4, MIN_PIECE = 1 << 14, MAX_PIECE = 1 << 30 }; /* for each multiprocessor */
    int64_t wanted = least(BLOCKS * writer->target->multiprocessors / rows, length / MIN_PIECE);
    return most(wanted, divide_up(length, MAX_PIECE));
}

const char *routine_element_type(const struct routine_writer *writer)
{
    return (const char *[]){[SCALAR_INT] = "Element<c32_uint, 1>",
                            "Element<float, 1>",
                            "Element<double, 1>",
                            "Element<float, 2>",
                            "Element<double, 2>"}[dtype_scalar(writer->dtype)];
}

const char *routine_sum_type(const struct routine_writer *writer)
{
    return arena_format(writer->arena, "%s::Sum", routine_element_type(writer));
}

const char *routine_unsigned_type(size_t size)
{
    return size == sizeof(uint32_t) ? "unsigned" : "c32_uint";
}

void routine_write(struct arena *arena, struct recipe *recipe, const struct target *target,
                   const struct routine_call *call)
{
    static void (*const writers[ROUTINE_COUNT])(struct routine_writer *) = {
#define ROUTINE(name, ...) routine_write_##name,
#include "server/compiler/program/routines.def"
#undef ROUTINE
    };
    struct routine_writer writer = {.arena = arena,
                                    .recipe = recipe,
                                    .target = target,
                                    .call = call,
                                    .attributes = &call->call->attributes};
    if (call->shapes.count)
        writer.dtype = call->call->operand_dtypes[0];
    writers[call->call->routine->id](&writer);
}
