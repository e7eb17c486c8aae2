/* Writes the launch of a kernel with transforms. */
#include "server/backend/cuda/codegen/fft/fft.h"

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
    write_list(text, "radix", shape->radix, shape->passes);
    write_list(text, "stride", shape->stride, shape->passes);

    size_t bytes = fft_twiddles(shape, NULL) * shape->value_bytes;
    void *table = arena_alloc(writer->arena, bytes, 1);
    fft_twiddles(shape, table);
    field_pointer(writer, type, "twiddles",
                  recipe_constant(writer->arena, writer->recipe, table, bytes));
}

static void write_shape(struct writer *writer, const struct fft_layout *layout, bool long_sums)
{
    const struct kernel *kernel = writer->kernel;
    struct text *text = &writer->members;
    text_add(text, "\n    struct Shape {\n");
    fft_write_passes(writer, &layout->shape);
    text_add(text,
             "        static constexpr int loop = %d, inner_loop = %d, strip = %d;\n"
             "        static constexpr int reduced = %u, reduces_lines = %d, long_sums = %d;\n",
             kernel->transform_loop, layout->inner_loop, layout->strip, layout->reduced_loops,
             layout->reduces_lines, long_sums);
    write_list(text, "inverse", (int[]){kernel->inverse[0], kernel->inverse[1]}, MAX_TRANSFORMS);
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

/* Whether a lone transform reads fewer bytes than it works on, as from complex32 or samples. */
static bool reads_narrow(const struct writer *writer, const struct fft_shape *shape)
{
    const struct stage *first = &writer->kernel->stages[0];
    for (int i = 0; i < first->code.count; i++) {
        const struct instruction *load = &first->code.items[i];
        if (load->opcode == OP_LOAD &&
            dtypes[writer_buffer(writer, load->buffer)->dtype].size >= (size_t)shape->value_bytes)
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
        least(target->multiprocessors * layout->shape.resident,
              least(GRID_REDUCTION_COUNTERS, GRID_REDUCTION_BYTES / layout->partial_bytes));
    int64_t steps = divide_up(layout->reduced, layout->shape.lines / kept_lines);
    int64_t each = divide_up(steps, most(blocks / groups, 1));
    writer->launch->grid[1] = divide_up(steps, each);
    return each;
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
        source_start(arena, recipe, kernel, arena_format(arena, "fft_%d", shape->length),
                     reduces ? "kernels/fft/reduce.cuh" : "kernels/fft/block.cuh");
    write_fields(&writer, &layout);
    int64_t steps = set_grid(&writer, target, &layout);
    bool reduces_axis = layout.reduced_loops >> kernel->transform_loop & 1;
    write_shape(&writer, &layout, steps > (reduces_axis ? 1 : MAX_SINGLE_TERMS));
    writer.hinted_load = layout.load;
    writer.hinted_store = layout.store;
    fft_write_stages(&writer);
    source_finish(&writer, shape->threads, shape->resident,
                  reduces ? "fft::reduce(k)" : "fft::transform(k)");
    writer.launch->dependent_launch = true;
    set_shared(&writer, target, shape);
}
