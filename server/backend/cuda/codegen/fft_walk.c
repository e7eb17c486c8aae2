#include "server/backend/cuda/codegen/fft_walk.h"

#include <math.h>

#include "server/backend/cuda/codegen/fft_stages.h"

enum {
    /* Of an operand that each item of a batch reads again. A small one stays in the L2 cache by
     * itself, and so does half a middling one beside rows. A middling one stays if columns stream
     * past it, and a larger one only in strips. */
    SMALL_BYTES = 1 << 20,
    MIDDLING_BYTES = 8 << 20,
    MIN_STRIP = 32,
    CACHE_LINE_BYTES = 128,
};

/* How the largest array that a stage loads or stores lies in memory. */
struct grain {
    double bytes;
    int buffer, element_bytes;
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

static void weigh_access(struct grain *heaviest, const struct plan *plan,
                         const struct kernel *kernel, const struct stage *stage,
                         const struct index *index, int buffer)
{
    int size = (int)dtypes[plan->buffers.items[buffer].dtype].size, along = kernel->transform_loop;
    struct grain grain = {size, buffer, size, along};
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
        weigh_access(&grain, plan, kernel, stage, &store->index, store->buffer);
    }
    for (int i = 0; i < stage->code.count; i++) {
        const struct instruction *load = &stage->code.items[i];
        if (load->opcode == OP_LOAD)
            weigh_access(&grain, plan, kernel, stage, load->index, load->buffer);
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
        widest = most(widest, reduction->position != NONE ? 2 * sizeof(int64_t)
                                                          : dtypes[scalar_dtype(type)].size);
    }
    return (int)widest * kernel->reductions.count;
}

static bool is_shared(const struct kernel *kernel, const struct stage *stage,
                      const struct index *index)
{
    for (int loop = 0; loop < kernel->loops.rank; loop++)
        if (loop != kernel->transform_loop && stride_along(stage, index, loop) == 0)
            return true;
    return false;
}

/* The largest operand that varies along the side loop, and is shared along another. */
static int64_t reread_bytes(const struct plan *plan, const struct kernel *kernel, int side)
{
    int64_t largest = 0;
    for (int s = 0; s <= kernel->transform_count; s++) {
        const struct stage *stage = &kernel->stages[s];
        for (int i = 0; i < stage->code.count; i++) {
            const struct instruction *load = &stage->code.items[i];
            if (load->opcode == OP_LOAD && stride_along(stage, load->index, side) != 0 &&
                is_shared(kernel, stage, load->index))
                largest = most(largest, (int64_t)buffer_bytes(&plan->buffers.items[load->buffer]));
        }
    }
    return largest;
}

static void use_caches(struct fft_walk *walk, const struct fft_demand *demand, int64_t reread,
                       struct grain in, struct grain out)
{
    const struct fft_shape *shape = &walk->shape;
    int strip = (int)most(MIN_STRIP, 4 * most(shape->across_in, shape->across_out));
    int64_t stays = demand->strided_in ? MIDDLING_BYTES : MIDDLING_BYTES / 2;
    if (reread > stays && !walk->reduced_loops && demand->columns % strip == 0)
        walk->strip = strip;
    if (demand->rereads && reread <= MIDDLING_BYTES && in.bytes > (double)reread) {
        walk->load = (struct hint){in.buffer, "fft::load_streaming"};
        walk->store = (struct hint){out.buffer, "fft::store_streaming"};
    } else if (demand->strided_in && shape->across_in * in.element_bytes < CACHE_LINE_BYTES) {
        walk->load = (struct hint){in.buffer, "fft::load_line"};
    }
}

static void count_lines(struct fft_walk *walk, const struct kernel *kernel)
{
    walk->kept = walk->reduced = 1;
    walk->reduced_loops = kernel->reductions.count ? kernel->reduced : 0;
    for (int loop = 0; loop < kernel->loops.rank; loop++) {
        if (loop == kernel->transform_loop)
            continue;
        int64_t *count = walk->reduced_loops >> loop & 1 ? &walk->reduced : &walk->kept;
        *count *= kernel->loops.extent[loop];
        walk->side = loop;
    }
}

struct fft_walk fft_walk_choose(const struct plan *plan, const struct target *target,
                                const struct kernel *kernel)
{
    struct fft_walk walk = {0};
    count_lines(&walk, kernel);
    int along = kernel->transform_loop;
    struct grain in = stage_grain(plan, kernel, kernel->stages, (struct grain){0, NONE, 8, along});
    struct grain out = stage_grain(plan, kernel, kernel_last_stage(kernel), in);
    bool strided = in.loop != along || out.loop != along;
    if (strided)
        walk.side = out.loop != along ? out.loop : in.loop;
    walk.reduces_lines = strided ? walk.reduced_loops >> walk.side & 1 : walk.reduced > walk.kept;

    int64_t reread = reread_bytes(plan, kernel, walk.side);
    struct fft_demand demand = {
        .length = (int)kernel->loops.extent[along],
        .value_bytes = (int)dtypes[scalar_dtype(kernel->transform_type)].size,
        .transforms = kernel->transform_count,
        .strided_in = in.loop != along,
        .strided_out = out.loop != along,
        .columns = kernel->loops.extent[walk.side],
        .lines = walk.kept * walk.reduced,
        .element_bytes = (int)least(in.element_bytes, out.element_bytes),
        .rereads = in.loop != along && reread > SMALL_BYTES,
        .sums_bytes = sums_bytes(kernel),
        .loads = stage_loads(kernel->stages),
        .bare = fft_is_bare(plan, kernel, &(struct library_fft){0}),
        .reduces_places = walk.reduced_loops >> along & 1,
    };
    for (int i = 0; i <= kernel->transform_count; i++)
        demand.stage_cost += stage_cost(&kernel->stages[i]);
    walk.shape = fft_shape_choose(target, &demand);

    walk.posted_bytes = (int64_t)demand.sums_bytes * (walk.reduces_lines ? 1 : walk.shape.lines) *
                        (demand.reduces_places ? 1 : demand.length);
    use_caches(&walk, &demand, reread, in, out);
    return walk;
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

bool fft_is_bare(const struct plan *plan, const struct kernel *kernel, struct library_fft *call)
{
    const struct stage *before = &kernel->stages[0], *after = &kernel->stages[1];
    if (kernel->transform_count != 1 || kernel->transform_loop != kernel->loops.rank - 1 ||
        kernel->reductions.count || before->code.count != 1 || before->stores.count ||
        after->code.count != 1 || after->stores.count != 1)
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
