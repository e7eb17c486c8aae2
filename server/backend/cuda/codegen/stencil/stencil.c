/* Writes a stencil kernel: a struct for each stage and window, and the members of K that
 * kernels/stencil/stencil.cuh lists. */
#include "server/backend/cuda/codegen/stencil/stencil.h"

#include <inttypes.h>

#include "server/backend/cuda/codegen/loops/vector.h"
#include "server/backend/cuda/codegen/stencil/layout.h"

struct stencil_writer {
    struct writer writer;
    struct stencil_layout layout;
};

static int stage_of(const struct stencil_layout *layout, const struct kernel *tile)
{
    int number = 0;
    while (layout->stages[number].kernel != tile)
        number++;
    return number;
}

/* "z, y, x", from a list with an entry for each loop. */
static const char *spell_place(struct stencil_writer *stencil, const int64_t *list,
                               int64_t otherwise)
{
    const struct stencil_layout *layout = &stencil->layout;
    return arena_format(stencil->writer.arena, "%" PRId64 ", %" PRId64 ", %" PRId64,
                        along_box(layout, list, BOX_Z, otherwise),
                        along_box(layout, list, BOX_Y, otherwise),
                        along_box(layout, list, BOX_X, otherwise));
}

static void write_window(struct stencil_writer *stencil, const char *name, int tile,
                         const struct instruction *read)
{
    static const char *const combiners[] = {
        [REDUCE_SUM] = "Sum", [REDUCE_MIN] = "Bound<false>", [REDUCE_MAX] = "Bound<true>"};
    struct writer *writer = &stencil->writer;
    const struct tile_window *window = read->window;
    struct window_chunk chunk = stencil_window_chunk(&stencil->layout, window);
    const char *weight =
        window->weights == NONE ? "stencil::NoWeight" : scalar_c_type(window->weight_type);
    text_add(&writer->members,
             "\n    struct %s {\n"
             "        using Tile = Stage%d;\n        using Result = %s;\n"
             "        using Weight = %s;\n        using Combine = stencil::%s;\n"
             "        static constexpr stencil::Place start = {%s}, extent = {%s},\n"
             "            chunk = {1, %" PRId64 ", %" PRId64 "}, weight_stride = {%s};\n"
             "        static constexpr int weight_offset = %" PRId64 ";\n"
             "        static constexpr bool skips_zeros = %d;\n    };\n",
             name, tile, scalar_c_type(read->type), weight, combiners[window->reducer],
             spell_place(stencil, window->start, 0), spell_place(stencil, window->extent, 1),
             chunk.rows, chunk.columns, spell_place(stencil, window->weight_index.stride, 0),
             window->weight_index.offset, window->skips_zeros);
}

static void write_reads(struct stencil_writer *stencil, int number)
{
    struct writer *writer = &stencil->writer;
    const struct stage *stage = writer->kernel->stages;
    struct text members = text_new(writer->arena), values = members;
    for (int i = 0; i < stage->code.count; i++) {
        if (stage->code.items[i].opcode != OP_WINDOW)
            continue;
        const struct tile_window *window = stage->code.items[i].window;
        int tile = stage_of(&stencil->layout, writer->kernel->tiles.items[window->tile]);
        if (window_is_one_element(window)) {
            text_add(&members, "        stencil::Shifted<Patch, Stage%d, %s> v%d;\n", tile,
                     spell_place(stencil, window->start, 0), i);
        } else {
            const char *name = arena_format(writer->arena, "Window%d_%d", number, i);
            write_window(stencil, name, tile, &stage->code.items[i]);
            text_add(&members, "        stencil::%s<Patch, %s> v%d;\n",
                     window->weights == NONE ? "Unweighted" : "Weighted", name, i);
        }
        if (window->weights == NONE)
            text_add(&values, "{patch}, ");
        else
            text_add(&values, "{patch, (const Window%d_%d::Weight *)%s}, ", number, i,
                     field_buffer(writer, window->weights));
    }
    text_add(&writer->members,
             "    template <class Patch> struct Reads%d {\n%s    };\n"
             "    template <class Patch> DEVICE Reads%d<Patch> read(Stage%d, const Patch &patch) "
             "const\n    {\n        return {%s};\n    }\n",
             number, text_string(&members), number, number, text_string(&values));
}

/* `result` is what the stage's functions return, of the type `type`. */
static void write_stage(struct stencil_writer *stencil, int number, const char *type,
                        const char *result, const bool *packed)
{
    struct writer *writer = &stencil->writer;
    const struct stencil_stage *stage = &stencil->layout.stages[number];
    writer->kernel = stage->kernel;
    struct index_widths widths =
        find_index_widths(writer->arena, writer->recipe->plan, stage->kernel);
    bool has_slow_path = stage_has_slow_path(stage->kernel->stages) || widths.guesses;
    text_add(&writer->members,
             "\n    struct Stage%d {\n        using Value = %s;\n"
             "        static constexpr int number = %d, shared_offset = %" PRId64 ";\n"
             "        static constexpr int planes = %" PRId64 ", rows = %" PRId64
             ", columns = %" PRId64 ";\n"
             "        static constexpr int patch_rows = %d, patch_width = %d;\n"
             "        static constexpr bool spread = %d, has_slow_path = %d;\n    };\n",
             number, type, number, stage->shared_offset, stage->extent[BOX_Z], stage->extent[BOX_Y],
             stage->extent[BOX_X], stage->patch_rows, stage->patch_width,
             stage->kernel->tiles.count == 0, has_slow_path);
    write_reads(stencil, number);
    for (int slow = 0; slow <= has_slow_path; slow++) {
        text_add(&writer->members,
                 "    template <class Reads%s>\n"
                 "    DEVICE %s %s(Stage%d, const index (&i)[RANK], const Reads &reads, int row, "
                 "int lane%s) const\n    {\n",
                 slow ? "" : ", class Packs", type, slow ? "slow" : "fast", number,
                 slow ? "" : ", const Packs &loads, c32_flag &needs_slow");
        write_code(writer, stage->kernel->stages,
                   (struct spelling){.fast = !slow,
                                     .packed = slow ? NULL : packed,
                                     .widths = slow ? NULL : widths.of});
        text_add(&writer->members, "        return %s;\n    }\n", result);
    }
}

static void write_extents(struct stencil_writer *stencil)
{
    struct writer *writer = &stencil->writer;
    const struct stencil_layout *layout = &stencil->layout;
    const struct stencil_stage *last = &layout->stages[layout->stage_count - 1];
    int64_t counters[MAX_STENCIL_STAGES * BOX_AXES];
    struct shape boxes = last->kernel->loops;
    for (int axis = 0; axis < BOX_AXES; axis++) {
        int loop = layout->loop[axis];
        if (loop != NONE)
            boxes.extent[loop] = divide_up(boxes.extent[loop], last->extent[axis]);
        for (int i = 0; i < layout->stage_count; i++)
            counters[i * BOX_AXES + axis] =
                along_box(layout, layout->stages[i].kernel->loops.extent, axis, 1) - 1;
    }
    field_divisors(writer, "boxes", boxes.extent, boxes.rank);
    field_indices(writer, "last", counters, layout->stage_count * BOX_AXES);
    text_add(&writer->members,
             "\n    static constexpr int Z = %d, Y = %d, X = %d, WIDTH = %d;\n"
             "    static constexpr bool RAGGED = %d;\n",
             layout->loop[BOX_Z], layout->loop[BOX_Y], layout->loop[BOX_X], last->patch_width,
             last->kernel->loops.extent[layout->loop[BOX_X]] % last->patch_width != 0);
}

void stencil_write(struct arena *arena, struct recipe *recipe, const struct target *target,
                   const struct kernel *kernel)
{
    struct vectorization vec = vectorization_choose(arena, recipe->plan, kernel);
    struct stencil_writer stencil = {.writer = source_start(arena, recipe, kernel, "c32_stencil",
                                                            "kernels/stencil/stencil.cuh")};
    struct writer *writer = &stencil.writer;
    const struct stencil_layout *layout = &stencil.layout;
    if (!stencil_choose_layout(target, kernel, vec.width, &stencil.layout))
        arena_fail(arena, STATUS_LIMIT, "a stencil does not fit in this GPU's shared memory");
    write_extents(&stencil);

    int last = layout->stage_count - 1;
    struct text call = text_new(arena);
    text_add(&call, "stencil::run<%d, K::Stage%d", STENCIL_THREADS, last);
    for (int i = 0; i < last; i++) {
        const struct kernel *tile = layout->stages[i].kernel;
        write_stage(&stencil, i, scalar_c_type(tile_type(tile)),
                    arena_format(arena, "v%d", tile->stages[0].transform_input), NULL);
        text_add(&call, ", K::Stage%d", i);
    }
    text_add(&call, ">(k)");
    writer->kernel = kernel;
    write_fetch(writer, &vec);
    write_stage(&stencil, last, "Values", arena_format(arena, "{%s}", write_values(writer)),
                vec.packed);
    write_put(writer);

    source_finish(writer, STENCIL_THREADS, layout->resident, call.bytes);
    writer->launch->dependent_launch = true;
    writer->launch->shared_bytes = (uint32_t)layout->shared_bytes;
    launch_blocks(arena, writer->launch, layout->blocks);
}
