/* Loop interchange and merging: puts a kernel's loops in the order that reads memory best, and
 * joins those that are contiguous everywhere. */
#include <stdlib.h>
#include <string.h>

#include "server/compiler/plan/access.h"
#include "server/compiler/plan/planner/planner.h"

struct loop_indices {
    struct kernel *kernel;
    LIST(struct index *) indices;
    const struct index *widest_load;
};

static struct loop_indices collect_indices(struct arena *arena, struct kernel *kernel)
{
    struct loop_indices nest = {.kernel = kernel};
    int64_t widest = 0;
    for (int part = 0; part <= kernel->transform_count + 1; part++) {
        struct stage *stage = kernel_part(kernel, part);
        for (int i = 0; i < stage->stores.count; i++)
            list_push(arena, &nest.indices, &stage->stores.items[i].index);
        for (int i = 0; i < stage->code.count; i++) {
            const struct instruction *instruction = &stage->code.items[i];
            if (!instruction->index)
                continue;
            list_push(arena, &nest.indices, (struct index *)instruction->index);
            if (instruction->opcode == OP_LOAD && instruction->index->term_count == 0 &&
                index_footprint(instruction->index, &kernel->loops) > widest) {
                widest = index_footprint(instruction->index, &kernel->loops);
                nest.widest_load = instruction->index;
            }
        }
    }
    return nest;
}

/* Loop l becomes the old loop order[l]. Those left out must have extent 1. */
static void rearrange(const struct loop_indices *nest, const int *order, int count)
{
    struct kernel *kernel = nest->kernel, old = *kernel;
    kernel->loops = (struct shape){.rank = count};
    kernel->reduced = kernel->outer_loops = 0;
    for (int loop = 0; loop < count; loop++) {
        kernel->loops.extent[loop] = old.loops.extent[order[loop]];
        kernel->reduced |= (old.reduced >> order[loop] & 1) << loop;
        kernel->outer_loops |= (old.outer_loops >> order[loop] & 1) << loop;
        if (order[loop] == old.transform_loop)
            kernel->transform_loop = loop;
    }
    for (int i = 0; i < nest->indices.count; i++) {
        int64_t *stride = nest->indices.items[i]->stride, moved[MAX_RANK] = {0};
        for (int loop = 0; loop < count; loop++)
            moved[loop] = stride[order[loop]];
        memcpy(stride, moved, sizeof moved);
    }
}

static void move_loop(int *order, int from, int to)
{
    int loop = order[from], step = to > from ? 1 : -1;
    for (; from != to; from += step)
        order[from] = order[from + step];
    order[to] = loop;
}

/* Places the loops along which the largest input is broadcast. Reduced ones go first, so that a
 * thread keeps its element while it takes their terms. The others go next to the last, so that a
 * large input is read again while it is still in the cache. */
static void place_broadcast_loops(const struct loop_indices *nest, int *order, int count)
{
    enum { CACHED_ELEMENTS = 1 << 20 };
    const struct kernel *kernel = nest->kernel;
    const int64_t *stride = nest->widest_load->stride;
    bool is_large = index_footprint(nest->widest_load, &kernel->loops) > CACHED_ELEMENTS;
    for (int i = count - 3; is_large && i >= 0; i--)
        if (!stride[order[i]] && !(kernel->reduced >> order[i] & 1))
            move_loop(order, i, count - 2);
    for (int i = 0, placed = 0; i < count; i++)
        if (!stride[order[i]] && kernel->reduced >> order[i] & 1)
            move_loop(order, i, placed++);
}

/* Loops are in the C order of the stores. A kernel that only reduces has no such stores, so its
 * loops are sorted by the strides of its largest input instead. */
static void follow_widest_load(const struct loop_indices *nest, int *order, int count)
{
    if (nest->kernel->transform_count || nest->kernel->stages[0].stores.count ||
        nest->kernel->carries.count || !nest->widest_load)
        return;
    const int64_t *stride = nest->widest_load->stride;
    for (int i = 0; i < count; i++)
        for (int j = i + 1; j < count; j++)
            if (stride[order[i]] && llabs(stride[order[i]]) < llabs(stride[order[j]])) {
                int outer = order[j];
                order[j] = order[i];
                order[i] = outer;
            }
    place_broadcast_loops(nest, order, count);
}

static void order_loops(const struct loop_indices *nest)
{
    int order[MAX_RANK] = {0}, count = 0;
    for (int loop = 0; loop < nest->kernel->loops.rank; loop++)
        if (nest->kernel->loops.extent[loop] > 1 || (loop == 0 && nest->kernel->carries.count))
            order[count++] = loop;
    follow_widest_load(nest, order, count);
    rearrange(nest, order, count);
}

static bool can_merge(const struct loop_indices *nest, int outer, int inner)
{
    const struct kernel *kernel = nest->kernel;
    if ((kernel->reduced >> outer & 1) != (kernel->reduced >> inner & 1) ||
        kernel_transforms(kernel, outer) || kernel_transforms(kernel, inner))
        return false;
    for (int i = 0; i < nest->indices.count; i++) {
        const int64_t *stride = nest->indices.items[i]->stride;
        if ((uint64_t)stride[outer] != (uint64_t)stride[inner] * kernel->loops.extent[inner])
            return false;
    }
    return true;
}

static void merge_loops(const struct loop_indices *nest)
{
    struct shape *loops = &nest->kernel->loops;
    int order[MAX_RANK] = {0}, count = 0;
    for (int loop = 0; loop < loops->rank; loop++)
        if (loop + 1 < loops->rank && can_merge(nest, loop, loop + 1))
            loops->extent[loop + 1] *= loops->extent[loop];
        else
            order[count++] = loop;
    rearrange(nest, order, count);
    if (count == 0)
        *loops = (struct shape){1, {1}};
}

/* Rewrites the indices of a scan that runs backwards, so that its loop 0 counts up. */
static void turn_forwards(const struct loop_indices *nest)
{
    for (int i = 0; i < nest->indices.count; i++) {
        struct index *index = nest->indices.items[i];
        uint64_t last = (uint64_t)index->stride[0] * (uint64_t)(nest->kernel->loops.extent[0] - 1);
        index->offset = (int64_t)((uint64_t)index->offset + last);
        index->stride[0] = (int64_t) - (uint64_t)index->stride[0];
    }
    nest->kernel->backwards = false;
}

void arrange_loops(struct arena *arena, struct kernel *kernel)
{
    struct loop_indices nest = collect_indices(arena, kernel);
    if (kernel->backwards)
        turn_forwards(&nest);
    order_loops(&nest);
    merge_loops(&nest);
}
