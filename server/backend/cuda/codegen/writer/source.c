#include "server/backend/cuda/codegen/writer/source.h"

/* The largest index for which 32 bits are used. It leaves room for the last block's threads, which
 * count past the end. */
#define NARROW_REACH (INT64_C(3) << 29)

static void start_struct(struct writer *writer, const struct kernel *kernel)
{
    writer->kernel = kernel;
    writer->wide = kernel->max_index > NARROW_REACH;
    writer->fields = writer->members = text_new(writer->arena);
    writer->known.count = 0;
    write_reports(writer);
    if (kernel->reductions.count || kernel->reduced)
        write_reductions(writer);
}

static void finish_struct(struct writer *writer, const char *name)
{
    launch_value(writer->arena, writer->launch, NULL, 0, 16);
    text_add(&writer->structs,
             "struct alignas(16) %s {\n"
             "    using index = %s;\n"
             "    static constexpr int RANK = %d;\n",
             name, writer->wide ? "c32_int" : "int", writer->kernel->loops.rank);
    if (writer->nested)
        text_add(&writer->structs, "    K%d earlier;\n", writer->nested);
    text_add(&writer->structs, "%s%s};\n\n", text_string(&writer->fields),
             text_string(&writer->members));
}

struct writer source_start(struct arena *arena, struct recipe *recipe, const struct kernel *kernel,
                           const char *function, const char *header)
{
    struct writer writer = {.arena = arena,
                            .recipe = recipe,
                            .launch = launch_add(arena, recipe, function),
                            .includes = text_new(arena),
                            .structs = text_new(arena)};
    writer_include(&writer, header);
    writer_include(&writer, "kernels/loops/memory.cuh");
    start_struct(&writer, kernel);
    return writer;
}

void source_nest(struct writer *writer, const struct kernel *kernel)
{
    finish_struct(writer, arena_format(writer->arena, "K%d", writer->nested + 1));
    writer->nested++;
    start_struct(writer, kernel);
}

void source_finish(struct writer *writer, int threads, int resident, const char *call)
{
    struct launch *launch = writer->launch;
    finish_struct(writer, "K");
    launch->block[0] = threads;
    const char *cluster =
        launch->cluster > 1
            ? arena_format(writer->arena, "__cluster_dims__(%d, 1, 1) ", launch->cluster)
            : "";
    launch->source = arena_format(
        writer->arena,
        "%s\n%s"
        "extern \"C\" __global__ void %s__launch_bounds__(%d, %d) %s(const __grid_constant__ K k)\n"
        "{\n    %s;\n}\n",
        text_string(&writer->includes), text_string(&writer->structs), cluster, threads, resident,
        launch->function, call);
}
