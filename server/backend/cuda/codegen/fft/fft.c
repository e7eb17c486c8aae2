/* Writes the launch of a kernel with transforms. */
#include "server/backend/cuda/codegen/fft/fft.h"

#include <inttypes.h>
#include <stdlib.h>

#include "server/backend/cuda/codegen/fft/layout.h"
#include "server/backend/cuda/codegen/fft/stages.h"

/* A sum of this many terms in single precision is within 1e-6, even if all errors have one sign.
 * It must not exceed ScaledSum::MOST_TERMS. */
enum { MAX_SINGLE_TERMS = 44 };

static void write_list(struct text *text, const char *name, const int *values, int count)
{
    text_add(text, "        static constexpr int %s[] = {", name);
    for (int i = 0; i < count; i++)
        text_add(text, "%s%d", i ? ", " : "", values[i]);
    text_add(text, "};\n");
}

void fft_write_passes(struct writer *writer, const struct fft_shape *shape)
{
    struct text *text = &writer->members;
    const char *type = scalar_c_type(shape->value_bytes == 8 ? SCALAR_CFLOAT : SCALAR_CDOUBLE);
    text_add(text,
             "        using Complex = %s;\n"
             "        static constexpr int length = %d, transforms = %d, passes = %d;\n"
             "        static constexpr int threads = %d, lines = %d, interleave_in = %d, "
             "interleave_out = %d;\n"
             "        static constexpr int line_stride = %d, shared_bytes = %d;\n",
             type, shape->length, shape->transforms, shape->passes, shape->threads, shape->lines,
             shape->interleave_in, shape->interleave_out, shape->line_stride, shape->shared_bytes);
    text_add(text, "        static constexpr int axes = %d, mirrored = %d;\n",
             fft_shape_axes(shape), shape->mirrored);
    write_list(text, "axis", shape->axis, shape->passes);
    write_list(text, "radix", shape->radix, shape->passes);
    write_list(text, "stride", shape->stride, shape->passes);

    size_t bytes = fft_twiddles(shape, NULL) * shape->value_bytes;
    void *table = arena_alloc(writer->arena, bytes, 1);
    fft_twiddles(shape, table);
    field_pointer(writer, type, "twiddles",
                  recipe_constant(writer->arena, writer->recipe, table, bytes));
    if (shape->mirrored == NONE)
        return;
    bytes = (size_t)shape->length * shape->value_bytes;
    table = arena_alloc(writer->arena, bytes, 1);
    fft_mirror_weights(shape, table);
    field_pointer(writer, type, "mirror_weights",
                  recipe_constant(writer->arena, writer->recipe, table, bytes));
}

static void write_shape(struct writer *writer, const struct fft_layout *layout, bool long_sums)
{
    const struct kernel *kernel = writer->kernel;
    struct text *text = &writer->members;
    text_add(text, "\n    struct Shape {\n");
    fft_write_passes(writer, &layout->shape);
    text_add(text,
             "        static constexpr int transformed = %u, inner_loop = %d, strip = %d;\n"
             "        static constexpr int reduced = %u, reduces_lines = %d, long_sums = %d;\n"
             "        static constexpr bool prefetches = %d;\n",
             kernel_transform_loops(kernel), layout->inner_loop, layout->strip,
             layout->reduced_loops, layout->reduces_lines, long_sums, layout->prefetches);
    write_list(text, "loops", layout->loops, fft_shape_axes(&layout->shape));
    int inverse[MAX_TRANSFORMS] = {0};
    for (int i = 0; i < kernel->transform_count; i++)
        inverse[i] = kernel->inverse[i];
    write_list(text, "inverse", inverse, kernel->transform_count);
    text_add(text, "    };\n");
}

static void write_fields(struct writer *writer, const struct fft_layout *layout)
{
    const struct kernel *kernel = writer->kernel;
    field_divisors(writer, "extent", kernel->loops.extent, kernel->loops.rank);
    /* Every other kernel runs its blocks in reverse order, so that it starts on the data that the
     * previous kernel left in the L2 cache. */
    field_index(writer, "backwards", writer->recipe->actions.count % 2 == 0);
    field_index(writer, "zero", 0);
    field_index(writer, "kept", layout->kept);
    field_index(writer, "reduced", layout->reduced);
    if (layout->strip)
        field_divisors(writer, "others",
                       &(int64_t){layout->kept / kernel->loops.extent[layout->inner_loop]}, 1);
}

/* How many elements a load takes from one line, if they are contiguous and no other line shares
 * them. Otherwise 0. */
static int64_t own_elements(const struct kernel *kernel, const struct stage *stage,
                            const struct instruction *load)
{
    if (load->opcode != OP_LOAD || load->index->term_count)
        return 0;
    struct shape loops = kernel_stage_loops(kernel, stage);
    int64_t count = 1;
    for (int loop = loops.rank - 1; loop >= 0; loop--) {
        bool transforms = kernel_transforms(kernel, loop);
        if (transforms ? load->index->stride[loop] != count : !load->index->stride[loop])
            return 0;
        count *= transforms ? loops.extent[loop] : 1;
    }
    return count;
}

/* Writes K::prefetch_line, for kernels/fft/block.cuh. */
static void write_prefetches(struct writer *writer, const struct target *target)
{
    const struct kernel *kernel = writer->kernel;
    struct text *text = &writer->members;
    bool *is_fetched = arena_new(writer->arena, bool, writer->recipe->plan->buffers.count);
    field_index(writer, "wave", target->multiprocessors);
    text_add(text, "    template <bool LATER>\n"
                   "    DEVICE void prefetch_line(const index (&i)[RANK]) const\n    {\n");
    for (int s = 0; s <= kernel->transform_count; s++) {
        for (int i = 0; i < kernel->stages[s].code.count; i++) {
            const struct instruction *load = &kernel->stages[s].code.items[i];
            int64_t count = own_elements(kernel, &kernel->stages[s], load);
            if (!count || is_fetched[load->buffer])
                continue;
            is_fetched[load->buffer] = true;
            text_add(text,
                     "        if (%sLATER) fft::prefetch<%" PRId64 ", Shape::threads>(&%s[%s]);\n",
                     s ? "" : "!", count, field_buffer(writer, load->buffer),
                     spell_index(writer, load->index));
        }
    }
    text_add(text, "    }\n");
}

/* Whether a lone transform reads fewer bytes than it works on, as from complex32 or samples. */
static bool reads_narrow(const struct writer *writer, const struct fft_shape *shape)
{
    const struct stage *first = &writer->kernel->stages[0];
    for (int i = 0; i < first->code.count; i++) {
        const struct instruction *load = &first->code.items[i];
        if (load->opcode == OP_LOAD && dtypes[writer_buffer(writer, load->buffer)->dtype].size
                                               << kernel_stage_is_real(writer->kernel, 0) >=
                                           (size_t)shape->value_bytes)
            return false;
    }
    return shape->transforms == 1 && writer->kernel->reductions.count == 0;
}

/* Sets the shared-memory carve-out. By default the driver shrinks the L1 cache to fit more blocks,
 * which leaves too little of it for loads in flight. Narrow loads need less L1, and one more block
 * to keep as many bytes in flight. */
static void set_shared(const struct writer *writer, const struct target *target,
                       const struct fft_shape *shape)
{
    struct launch *launch = writer->launch;
    bool one_more = reads_narrow(writer, shape) &&
                    (shape->resident + 1) * shape->shared_bytes <= FFT_SHARED_BUDGET;
    int64_t wanted = (shape->resident + one_more) * (shape->shared_bytes + BLOCK_OVERHEAD_BYTES);
    launch->shared_bytes = shape->shared_bytes;
    launch->shared_percent = (int)least(
        100, divide_up(100 * wanted, (int64_t)target->shared_bytes + BLOCK_OVERHEAD_BYTES));
}

/* Moves the blocks' partial results to the workspace, if they outgrow the device's own room. */
static void reserve_partials(struct writer *writer, int64_t bytes)
{
    if (bytes <= GRID_REDUCTION_BYTES)
        return;
    writer->recipe->workspace_bytes = most((int64_t)writer->recipe->workspace_bytes, bytes);
    for (int i = 0; i < writer->launch->pointers.count; i++)
        if (writer->launch->pointers.items[i].address.space == ADDRESS_PARTIALS)
            writer->launch->pointers.items[i].address.space = ADDRESS_WORKSPACE;
}

/* Sets the grid: gridDim.x covers the kept lines. If those are few, the reduced lines are split
 * over gridDim.y blocks, until the device is just full. Returns a block's number of iterations. */
static int64_t set_grid(struct writer *writer, const struct target *target,
                        const struct fft_layout *layout)
{
    int kept_lines = layout->reduces_lines ? 1 : layout->shape.lines;
    int64_t groups = divide_up(layout->kept, kept_lines);
    launch_blocks(writer->arena, writer->launch, groups);
    if (layout->reduced == 1)
        return 1;
    int64_t blocks =
        least(target->multiprocessors * layout->shape.resident, GRID_REDUCTION_COUNTERS);
    int64_t steps = divide_up(layout->reduced, layout->shape.lines / kept_lines);
    int64_t each = divide_up(steps, most(blocks / groups, 1));
    writer->launch->grid[1] = divide_up(steps, each);
    if (steps > each)
        reserve_partials(writer, groups * writer->launch->grid[1] * layout->partial_bytes);
    return each;
}

/* Such as fft_4096, fft_64x32 or rfft_1024. */
static const char *function_name(struct arena *arena, const struct kernel *kernel)
{
    if (kernel->real_length)
        return arena_format(arena, "rfft_%" PRId64, kernel->real_length);
    struct text name = text_new(arena);
    for (int loop = 0; loop < kernel->loops.rank; loop++)
        if (kernel_transforms(kernel, loop))
            text_add(&name, "%s%" PRId64, name.length ? "x" : "fft_", kernel->loops.extent[loop]);
    return text_string(&name);
}

void fft_write(struct arena *arena, struct recipe *recipe, const struct target *target,
               const struct kernel *kernel)
{
    struct fft_layout layout = fft_layout_choose(recipe->plan, target, kernel);
    const struct fft_shape *shape = &layout.shape;
    struct action call = {.kind = ACTION_FFT};
    if (!shape->passes && fft_is_unfused(recipe->plan, kernel, &call.fft)) {
        list_push(arena, &recipe->actions, call);
        return;
    }
    if (!shape->passes)
        arena_fail(arena, STATUS_LIMIT,
                   "%d reductions of one transform are more than this GPU can hold at once",
                   kernel->reductions.count);

    bool reduces = kernel->reductions.count;
    struct writer writer =
        source_start(arena, recipe, kernel, function_name(arena, kernel),
                     reduces ? "kernels/fft/reduce.cuh" : "kernels/fft/block.cuh");
    write_fields(&writer, &layout);
    int64_t steps = set_grid(&writer, target, &layout);
    bool reduces_axis = layout.reduced_loops >> kernel->transform_loop & 1;
    write_shape(&writer, &layout, steps > (reduces_axis ? 1 : MAX_SINGLE_TERMS));
    if (layout.prefetches)
        write_prefetches(&writer, target);
    writer.hinted_load = layout.load;
    writer.hinted_store = layout.store;
    int stepped[2];
    for (int stage = 0; stage < 2; stage++)
        stepped[stage] = layout.loops[shape->axis[fft_stage_digit(shape, stage)]];
    fft_write_stages(&writer, stepped);
    source_finish(&writer, shape->threads, shape->resident,
                  reduces ? "fft::reduce(k)" : "fft::transform(k)");
    writer.launch->dependent_launch = true;
    set_shared(&writer, target, shape);
}
