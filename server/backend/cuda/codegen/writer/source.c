#include "server/backend/cuda/codegen/writer/source.h"

/* The largest index for which 32 bits are used. It leaves room for the last block's threads, which
 * count past the end. */
#define NARROW_REACH (INT64_C(3) << 29)

struct writer source_start(struct arena *arena, struct recipe *recipe, const struct kernel *kernel,
                           const char *function, const char *header)
{
    struct writer writer = {.arena = arena,
                            .recipe = recipe,
                            .kernel = kernel,
                            .launch = launch_add(arena, recipe, function),
                            .wide = kernel->max_index > NARROW_REACH,
                            .includes = text_new(arena),
                            .fields = text_new(arena),
                            .members = text_new(arena)};
    writer_include(&writer, header);
    writer_include(&writer, "kernels/loops/memory.cuh");
    write_reports(&writer);
    if (kernel->reductions.count)
        write_reductions(&writer);
    return writer;
}

void source_finish(struct writer *writer, int threads, int resident, const char *call)
{
    struct launch *launch = writer->launch;
    launch_value(writer->arena, launch, NULL, 0, 16);
    launch->block[0] = threads;
    const char *cluster =
        launch->cluster > 1
            ? arena_format(writer->arena, "__cluster_dims__(%d, 1, 1) ", launch->cluster)
            : "";
    launch->source = arena_format(
        writer->arena,
        "%s\n"
        "struct alignas(16) K {\n"
        "    using index = %s;\n"
        "    static constexpr int RANK = %d;\n"
        "%s%s};\n\n"
        "extern \"C\" __global__ void %s__launch_bounds__(%d, %d) %s(const __grid_constant__ K k)\n"
        "{\n    %s;\n}\n",
        text_string(&writer->includes), writer->wide ? "c32_int" : "int",
        writer->kernel->loops.rank, text_string(&writer->fields), text_string(&writer->members),
        cluster, threads, resident, launch->function, call);
}
