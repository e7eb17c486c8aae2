#include "server/backend/cuda/codegen/fft/layout.h"

#include <math.h>

#include "server/backend/cuda/codegen/fft/stages.h"

enum {
    /* Size classes of an operand that every batch item reads again, such as a filter's spectrum. Up
     * to SMALL_BYTES it stays in the L2 cache without a hint, and up to half of MEDIUM_BYTES too
     * when lines are rows. With columns it stays up to MEDIUM_BYTES, if the data is loaded with a
     * streaming hint. A larger one stays only if the batch is processed in strips. */
    SMALL_BYTES = 1 << 20,
    MEDIUM_BYTES = 8 << 20,
    MIN_STRIP = 32,
    CACHE_LINE_BYTES = 128,
};

/* How the largest array that a stage loads or stores lies in memory. */
struct array_access {
    double bytes;
    int buffer, element_bytes;
    int loop; /* the loop with its smallest stride */
};

/* The approximate stride of an index along a loop. The clamps of padding are looked through. Wraps
 * and reshapes are ignored, since they leave most neighbours together. */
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

static void keep_if_largest(struct array_access *largest, const struct plan *plan,
                            const struct kernel *kernel, const struct stage *stage,
                            const struct index *index, int buffer)
{
    int size = (int)dtypes[plan->buffers.items[buffer].dtype].size, axis = kernel->transform_loop;
    struct array_access access = {size, buffer, size, axis};
    double nearest = fabs(stride_along(stage, index, axis));
    for (int loop = kernel->loops.rank - 1; loop >= 0; loop--) {
        double stride = fabs(stride_along(stage, index, loop));
        if (stride == 0 || kernel->loops.extent[loop] == 1)
            continue;
        access.bytes *= (double)kernel->loops.extent[loop];
        if (stride < nearest) {
            nearest = stride;
            access.loop = loop;
        }
    }
    if (access.bytes > largest->bytes)
        *largest = access;
}

static struct array_access largest_access(const struct plan *plan, const struct kernel *kernel,
                                          const struct stage *stage, struct array_access otherwise)
{
    struct array_access access = {0};
    for (int i = 0; i < stage->stores.count; i++) {
        const struct store *store = &stage->stores.items[i];
        keep_if_largest(&access, plan, kernel, stage, &store->index, store->buffer);
    }
    for (int i = 0; i < stage->code.count; i++) {
        const struct instruction *load = &stage->code.items[i];
        if (load->opcode == OP_LOAD)
            keep_if_largest(&access, plan, kernel, stage, load->index, load->buffer);
    }
    return access.bytes * 16 > otherwise.bytes ? access : otherwise;
}

/* An upper bound on sizeof(K::Totals) if `wide`, and otherwise on sizeof(K::Sums). */
static int accumulator_bytes(const struct kernel *kernel, bool wide)
{
    int64_t widest = sizeof(uint32_t);
    for (int i = 0; i < kernel->reductions.count; i++) {
        const struct reduction *reduction = &kernel->reductions.items[i];
        int term = reduced_instruction(kernel, reduction);
        enum scalar type = kernel_last_stage(kernel)->code.items[term].type;
        bool widens = wide && reduction->reducer <= REDUCE_PROD && scalar_is_single(type);
        widest =
            most(widest, reduction->position != NONE ? 2 * sizeof(int64_t)
                                                     : dtypes[scalar_dtype(type)].size << widens);
    }
    return (int)widest * kernel->reductions.count;
}

static bool is_shared(const struct kernel *kernel, const struct stage *stage,
                      const struct index *index)
{
    for (int loop = 0; loop < kernel->loops.rank; loop++)
        if (!kernel_transforms(kernel, loop) && stride_along(stage, index, loop) == 0)
            return true;
    return false;
}

/* The bytes of the largest operand that varies along inner_loop and is broadcast along another
 * batch loop. */
static int64_t reread_bytes(const struct plan *plan, const struct kernel *kernel, int inner_loop)
{
    int64_t largest = 0;
    for (int s = 0; s <= kernel->transform_count; s++) {
        const struct stage *stage = &kernel->stages[s];
        for (int i = 0; i < stage->code.count; i++) {
            const struct instruction *load = &stage->code.items[i];
            if (load->opcode == OP_LOAD && stride_along(stage, load->index, inner_loop) != 0 &&
                is_shared(kernel, stage, load->index))
                largest = most(largest, (int64_t)buffer_bytes(&plan->buffers.items[load->buffer]));
        }
    }
    return largest;
}

static void use_caches(struct fft_layout *layout, const struct fft_problem *problem, int64_t reread,
                       struct array_access in, struct array_access out)
{
    const struct fft_shape *shape = &layout->shape;
    layout->prefetches = shape->resident == 1 && shape->lines == 1;
    int strip = (int)most(MIN_STRIP, 4 * most(shape->interleave_in, shape->interleave_out));
    int64_t stays = problem->strided_in ? MEDIUM_BYTES : MEDIUM_BYTES / 2;
    if (reread > stays && !layout->reduced_loops && problem->columns % strip == 0)
        layout->strip = strip;
    if (problem->rereads && reread <= MEDIUM_BYTES && in.bytes > (double)reread) {
        layout->load = (struct hint){in.buffer, "fft::load_streaming"};
        layout->store = (struct hint){out.buffer, "fft::store_streaming"};
    } else if (problem->strided_in && shape->interleave_in * in.element_bytes < CACHE_LINE_BYTES) {
        layout->load = (struct hint){in.buffer, "fft::load_line"};
    }
}

static void count_lines(struct fft_layout *layout, const struct kernel *kernel)
{
    layout->kept = layout->reduced = 1;
    layout->reduced_loops = kernel->reductions.count ? kernel->reduced : 0;
    for (int loop = 0; loop < kernel->loops.rank; loop++) {
        if (kernel_transforms(kernel, loop))
            continue;
        int64_t *count = layout->reduced_loops >> loop & 1 ? &layout->reduced : &layout->kept;
        *count *= kernel->loops.extent[loop];
        layout->inner_loop = loop;
    }
}

/* The bytes of an array that lie together for each value of a transform. */
static int value_bytes(const struct kernel *kernel, int stage, struct array_access access)
{
    bool packed = kernel_stage_is_real(kernel, stage) && access.loop == kernel->transform_loop;
    return access.element_bytes << packed;
}

static void set_lengths(struct fft_problem *problem, struct fft_layout *layout,
                        const struct kernel *kernel)
{
    problem->length = 1;
    for (int loop = kernel->loops.rank - 1, axis = 0; loop >= 0; loop--) {
        if (!kernel_transforms(kernel, loop))
            continue;
        int64_t length = kernel->real_length ? kernel->real_length / 2 : kernel->loops.extent[loop];
        layout->loops[axis] = loop;
        problem->lengths[axis++] = (int)length;
        problem->length *= (int)length;
    }
    if (kernel->real_length)
        problem->kind = kernel->inverse[0] ? FFT_FROM_SPECTRUM : FFT_FROM_SAMPLES;
}

struct fft_layout fft_layout_choose(const struct plan *plan, const struct target *target,
                                    const struct kernel *kernel)
{
    struct fft_layout layout = {0};
    count_lines(&layout, kernel);
    int axis = kernel->transform_loop;
    struct array_access in =
        largest_access(plan, kernel, kernel->stages, (struct array_access){0, NONE, 8, axis});
    struct array_access out = largest_access(plan, kernel, kernel_last_stage(kernel), in);
    bool strided_in = !kernel_transforms(kernel, in.loop);
    bool strided_out = !kernel_transforms(kernel, out.loop), strided = strided_in || strided_out;
    if (strided)
        layout.inner_loop = strided_out ? out.loop : in.loop;
    layout.reduces_lines =
        strided ? layout.reduced_loops >> layout.inner_loop & 1 : layout.reduced > layout.kept;

    int64_t reread = reread_bytes(plan, kernel, layout.inner_loop);
    struct fft_problem problem = {
        .value_bytes = (int)dtypes[scalar_dtype(kernel->transform_type)].size,
        .transforms = kernel->transform_count,
        .strided_in = strided_in,
        .strided_out = strided_out,
        .columns = kernel->loops.extent[layout.inner_loop],
        .lines = layout.kept * layout.reduced,
        .element_bytes = (int)least(value_bytes(kernel, 0, in),
                                    value_bytes(kernel, kernel->transform_count, out)),
        .rereads = strided_in && reread > SMALL_BYTES,
        .sums_bytes = accumulator_bytes(kernel, false),
        .totals_bytes = accumulator_bytes(kernel, true),
        .loads = stage_loads(kernel->stages),
        .unfused = fft_is_unfused(plan, kernel, &(struct library_fft){0}),
        .reduces_axis = layout.reduced_loops >> axis & 1,
    };
    set_lengths(&problem, &layout, kernel);
    for (int i = 0; i <= kernel->transform_count; i++)
        problem.stage_cost += stage_cost(&kernel->stages[i]);
    layout.shape = fft_shape_choose(target, &problem);

    layout.partial_bytes = (int64_t)problem.totals_bytes *
                           (layout.reduces_lines ? 1 : layout.shape.lines) *
                           (problem.reduces_axis ? 1 : shape_count(&kernel->loops) / problem.lines);
    use_caches(&layout, &problem, reread, in, out);
    return layout;
}

static bool is_dense(const struct plan *plan, const struct kernel *kernel, int buffer,
                     const struct index *index)
{
    int64_t stride = 1;
    for (int loop = kernel->loops.rank - 1; loop >= 0; stride *= kernel->loops.extent[loop--])
        if (index->stride[loop] != stride)
            return false;
    return !index->offset && !index->term_count &&
           plan->buffers.items[buffer].dtype == scalar_dtype(kernel->transform_type);
}

bool fft_is_unfused(const struct plan *plan, const struct kernel *kernel, struct library_fft *call)
{
    const struct stage *before = &kernel->stages[0], *after = &kernel->stages[1];
    if (kernel->transform_count != 1 || kernel->transform_loop != kernel->loops.rank - 1 ||
        kernel->outer_loops || kernel->real_length || kernel->reductions.count ||
        before->code.count != 1 || before->stores.count || after->code.count != 1 ||
        after->stores.count != 1)
        return false;
    const struct instruction *load = before->code.items;
    const struct store *store = after->stores.items;
    if (load->opcode != OP_LOAD || !is_dense(plan, kernel, load->buffer, load->index) ||
        !is_dense(plan, kernel, store->buffer, &store->index))
        return false;
    int64_t length = kernel->loops.extent[kernel->transform_loop];
    *call = (struct library_fft){.input = load->buffer,
                                 .output = store->buffer,
                                 .outer = shape_count(&kernel->loops) / length,
                                 .length = length,
                                 .inner = 1,
                                 .inverse = kernel->inverse[0]};
    return true;
}
