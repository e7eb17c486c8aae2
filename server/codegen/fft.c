/* Fits a block's shape to the way that a kernel walks through memory, and writes its launch. */
#include "server/codegen/fft.h"

#include <math.h>

#include "server/codegen/fft_shape.h"
#include "server/codegen/fft_stages.h"

/* How the largest array that a stage loads or stores lies in memory. */
struct grain {
    double bytes;
    int element_bytes;
    int loop; /* along which its elements are nearest */
};

/* Looks through the clamps of padding. Wraps and reshapes leave most neighbours together. */
static double stride_along(const struct stage *stage, const struct index *index, int loop)
{
    double stride = (double)index->stride[loop];
    for (int t = 0; t < index->term_count; t++) {
        const struct instruction *term = &stage->code.items[index->terms[t].instruction];
        if (term->opcode == OP_CLAMP || term->opcode == OP_INDEX)
            stride += (double)index->terms[t].scale * stride_along(stage, term->index, loop);
    }
    return stride;
}

static void weigh_access(struct grain *heaviest, const struct kernel *kernel,
                         const struct stage *stage, const struct index *index,
                         const struct buffer *buffer)
{
    int size = (int)dtypes[buffer->dtype].size, along = kernel->transform_loop;
    struct grain grain = {size, size, along};
    double nearest = fabs(stride_along(stage, index, along));
    for (int loop = kernel->loops.rank - 1; loop >= 0; loop--) {
        double stride = fabs(stride_along(stage, index, loop));
        if (stride == 0 || kernel->loops.extent[loop] == 1)
            continue;
        grain.bytes *= (double)kernel->loops.extent[loop];
        if (stride < nearest) {
            nearest = stride;
            grain.loop = loop;
        }
    }
    if (grain.bytes > heaviest->bytes)
        *heaviest = grain;
}

static struct grain stage_grain(const struct plan *plan, const struct kernel *kernel,
                                const struct stage *stage, struct grain otherwise)
{
    struct grain grain = {0};
    for (int i = 0; i < stage->stores.count; i++) {
        const struct store *store = &stage->stores.items[i];
        weigh_access(&grain, kernel, stage, &store->index, &plan->buffers.items[store->buffer]);
    }
    for (int i = 0; i < stage->code.count; i++) {
        const struct instruction *load = &stage->code.items[i];
        if (load->opcode == OP_LOAD)
            weigh_access(&grain, kernel, stage, load->index, &plan->buffers.items[load->buffer]);
    }
    return grain.bytes * 16 > otherwise.bytes ? grain : otherwise;
}

/* An upper bound on sizeof(K::Sums). */
static int sums_bytes(const struct kernel *kernel)
{
    int64_t widest = sizeof(uint32_t);
    for (int i = 0; i < kernel->reductions.count; i++) {
        const struct reduction *reduction = &kernel->reductions.items[i];
        enum scalar type = kernel_last_stage(kernel)->code.items[reduction->value].type;
        widest = most(widest, reduction->place != NONE ? 2 * sizeof(int64_t)
                                                       : dtypes[scalar_dtype(type)].size);
    }
    return (int)widest * kernel->reductions.count;
}

/* The members of K::Shape that are not in struct fft_shape. See kernels/fft/lines.cuh. */
struct walk {
    int side;
    uint32_t reduced_loops;
    int64_t kept, reduced;
    bool reduces_lines, reduces_places;
};

static struct walk count_lines(const struct kernel *kernel, int side)
{
    struct walk walk = {.side = side, .kept = 1, .reduced = 1};
    walk.reduced_loops = kernel->reductions.count ? kernel->reduced : 0;
    for (int loop = 0; loop < kernel->loops.rank; loop++)
        if (loop != kernel->transform_loop)
            *(walk.reduced_loops >> loop & 1 ? &walk.reduced : &walk.kept) *=
                kernel->loops.extent[loop];
    walk.reduces_places = walk.reduced_loops >> kernel->transform_loop & 1;
    walk.reduces_lines =
        side != kernel->transform_loop ? walk.reduced_loops >> side & 1 : walk.reduced > walk.kept;
    return walk;
}

static struct fft_shape fit_shape(const struct plan *plan, const struct target *target,
                                  const struct kernel *kernel, struct walk *walk)
{
    int along = kernel->transform_loop;
    struct grain in = stage_grain(plan, kernel, kernel->stages, (struct grain){0, 8, along});
    struct grain out = stage_grain(plan, kernel, kernel_last_stage(kernel), in);
    *walk = count_lines(kernel, out.loop != along ? out.loop : in.loop);
    struct fft_demand demand = {
        .length = (int)kernel->loops.extent[along],
        .value_bytes = (int)dtypes[scalar_dtype(kernel->transform_type)].size,
        .transforms = kernel->transform_count,
        .strided_in = in.loop != along,
        .strided_out = out.loop != along,
        .columns = kernel->loops.extent[walk->side],
        .only_columns = kernel->loops.rank == 2,
        .element_bytes = (int)least(in.element_bytes, out.element_bytes),
        .sums_bytes = sums_bytes(kernel),
        .reduces_places = walk->reduces_places,
    };
    for (int i = 0; i <= kernel->transform_count; i++)
        demand.stage_cost += fft_stage_cost(&kernel->stages[i]);
    return fft_shape_choose(target, &demand);
}

static void write_list(struct text *text, const char *name, const int *values, int count)
{
    text_add(text, "        static constexpr int %s[] = {", name);
    for (int i = 0; i < count; i++)
        text_add(text, "%s%d", i ? ", " : "", values[i]);
    text_add(text, "};\n");
}

static void write_shape(struct writer *writer, const struct fft_shape *shape,
                        const struct walk *walk)
{
    const struct kernel *kernel = writer->kernel;
    struct text *text = &writer->members;
    text_add(
        text,
        "\n    struct Shape {\n"
        "        using Complex = %s;\n"
        "        static constexpr int length = %d, transforms = %d, passes = %d;\n"
        "        static constexpr int threads = %d, lines = %d, across_in = %d, across_out = %d;\n"
        "        static constexpr int line_stride = %d, shared_bytes = %d, persists = 0;\n"
        "        static constexpr int loop = %d, side = %d, reduced = %u, reduces_lines = %d;\n",
        scalar_c_type(kernel->transform_type), shape->length, shape->transforms, shape->passes,
        shape->threads, shape->lines, shape->across_in, shape->across_out, shape->line_stride,
        shape->shared_bytes, kernel->transform_loop, walk->side, walk->reduced_loops,
        walk->reduces_lines);
    write_list(text, "inverse", (int[]){kernel->inverse[0], kernel->inverse[1]}, MAX_TRANSFORMS);
    write_list(text, "radix", shape->radix, shape->passes);
    write_list(text, "stride", shape->stride, shape->passes);
    text_add(text, "    };\n");
}

static void write_twiddles(struct writer *writer, const struct fft_shape *shape)
{
    size_t count = fft_twiddles(shape, NULL);
    void *table = arena_alloc(writer->arena, count, shape->value_bytes);
    fft_twiddles(shape, table);
    field_pointer(
        writer, scalar_c_type(writer->kernel->transform_type), "twiddles",
        recipe_constant(writer->arena, writer->recipe, table, count * shape->value_bytes));
}

/* With few groups, the blocks of each share out its reduced lines until the device is just full. */
static void set_grid(struct writer *writer, const struct target *target,
                     const struct fft_shape *shape, const struct walk *walk)
{
    int kept_lines = walk->reduces_lines ? 1 : shape->lines;
    int64_t groups = divide_up(walk->kept, kept_lines);
    launch_blocks(writer->arena, writer->launch, groups);
    if (walk->reduced == 1)
        return;
    int64_t posted_bytes = (int64_t)sums_bytes(writer->kernel) * kept_lines *
                           (walk->reduces_places ? 1 : shape->length);
    int64_t blocks = least(target->multiprocessors * shape->resident,
                           least(RALLY_COUNTERS, RALLY_BYTES / posted_bytes));
    int64_t steps = divide_up(walk->reduced, shape->lines / kept_lines);
    writer->launch->grid[1] = divide_up(steps, divide_up(steps, most(blocks / groups, 1)));
}

void fft_write(struct arena *arena, struct recipe *recipe, const struct target *target,
               const struct kernel *kernel)
{
    struct walk walk;
    struct fft_shape shape = fit_shape(recipe->plan, target, kernel, &walk);
    if (!shape.passes)
        arena_fail(arena, STATUS_LIMIT,
                   "%d reductions of one transform are more than this GPU can hold at once",
                   kernel->reductions.count);
    bool reduces = kernel->reductions.count;
    struct writer writer =
        writer_start(arena, recipe, kernel, arena_format(arena, "fft_%d", shape.length),
                     reduces ? "kernels/fft/reduce.cuh" : "kernels/fft/block.cuh");
    field_divisors(&writer, "extent", kernel->loops.extent, kernel->loops.rank);
    field_index(&writer, "kept", walk.kept);
    field_index(&writer, "reduced", walk.reduced);
    write_twiddles(&writer, &shape);
    write_shape(&writer, &shape, &walk);
    fft_write_stages(&writer);
    writer_finish(&writer, shape.threads, shape.resident,
                  reduces ? "fft::reduce(k)" : "fft::transform(k)");
    writer.launch->shared_bytes = shape.shared_bytes;
    set_grid(&writer, target, &shape, &walk);
}
