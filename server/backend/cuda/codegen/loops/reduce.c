/* Writes a kernel that ends in reductions. kernels/loops/reduce.cuh explains the terms. */
#include "server/backend/cuda/codegen/loops/loops.h"

enum {
    WARP = 32,
    /* A reduction is split over blocks only if each gets this many iterations, which pay for the
     * grid reduction. */
    MIN_ITERATIONS = 2,
    /* In vectors. A warp then uses whole 32-byte sectors, of plain and transposed loads alike. */
    PATCH_COLUMNS = 8,
    EXPENSIVE_TERM = 48, /* instructions */
    MANY_WAVES = 6,
    SHORT_ROW = 64, /* in points. A block covers several rows this short without a patch. */
};

struct reduce_layout {
    bool reduces_last;   /* whether the last loop is reduced */
    int64_t kept, count; /* results, and terms of each; in vectors */
    int unroll, group_size;
    int row_loop, rows, columns; /* of a patch; 1 by 1 without a transposed load */
    struct shape patches;
};

static bool is_reduced(const struct kernel *kernel, int loop)
{
    return kernel->reduced >> loop & 1;
}

/* A patch is about what a block reads in one iteration. */
static void choose_patch(struct reduce_layout *r, const struct kernel *kernel,
                         const struct vectorization *vec, int row_loop)
{
    int last = kernel->loops.rank - 1, scale = r->reduces_last ? 2 : 1;
    r->patches = vec->extents;
    r->rows = r->columns = 1;
    if (row_loop == NONE || is_reduced(kernel, row_loop) != r->reduces_last ||
        kernel->loops.extent[last] <= SHORT_ROW)
        return;
    r->row_loop = row_loop;
    r->columns = scale * PATCH_COLUMNS;
    r->rows =
        least(scale * BLOCK_THREADS / PATCH_COLUMNS, power_of_two(r->patches.extent[row_loop]));
    r->patches.extent[row_loop] = divide_up(r->patches.extent[row_loop], r->rows);
    r->patches.extent[last] = divide_up(r->patches.extent[last], r->columns);
    *(r->reduces_last ? &r->count : &r->kept) *= r->rows * r->columns;
}

static struct reduce_layout choose_groups(const struct kernel *kernel,
                                          const struct vectorization *vec, bool extents_vary)
{
    const struct instruction *transposed_load = first_transposed_load(kernel);
    int last = kernel->loops.rank - 1;
    int row_loop = transposed_load ? transposed_load_loop(transposed_load, &kernel->loops) : NONE;
    struct reduce_layout r = {.reduces_last = is_reduced(kernel, last), .kept = 1, .count = 1};
    choose_patch(&r, kernel, vec, row_loop);
    for (int loop = 0; loop <= last; loop++)
        *(is_reduced(kernel, loop) ? &r.count : &r.kept) *= r.patches.extent[loop];
    /* A single short sum is one block in any layout, so it may share that of a long one. */
    int64_t count =
        extents_vary && r.kept == 1 && r.reduces_last ? most(r.count, 1 << 20) : r.count;
    r.unroll = least(choose_unroll(vec, 128, vec->bytes < 16 ? 8 : 4), power_of_two(count));

    /* A thread group is as large as leaves each thread a few iterations, but a warp should read
     * whole cache lines. Capping the iterations keeps the group within a block. */
    int64_t iterations = least(divide_up(count, r.unroll), 4 * BLOCK_THREADS);
    if (r.reduces_last)
        r.group_size =
            most(power_of_two(iterations) / 4, least(power_of_two(iterations), WARP / 4));
    else
        r.group_size =
            least(power_of_two(divide_up(iterations, 4)),
                  BLOCK_THREADS / least(power_of_two(vec->extents.extent[last]), WARP / 2));
    /* If a transposed load is contiguous along a kept loop, a block needs many results along that
     * loop to use the sectors that it reads. */
    if (row_loop != NONE && !is_reduced(kernel, row_loop)) {
        int rows =
            least(BLOCK_THREADS / PATCH_COLUMNS, power_of_two(kernel->loops.extent[row_loop]));
        int columns =
            r.reduces_last ? 1 : least(PATCH_COLUMNS, power_of_two(vec->extents.extent[last]));
        r.group_size = least(r.group_size, BLOCK_THREADS / rows / columns);
    }
    /* Smaller groups keep billions of results within CUDA's limit on gridDim.x. */
    while (r.group_size > 1 && divide_up(r.kept, BLOCK_THREADS / r.group_size) > INT32_MAX)
        r.group_size /= 2;
    return r;
}

/* With expensive terms and many results, a thread may as well take more terms, which spreads the
 * cost of its start and of combining the group. */
static void shrink_groups(struct reduce_layout *r, const struct vectorization *vec, int64_t wave)
{
    while (!r->reduces_last && vec->cost >= EXPENSIVE_TERM && r->group_size > 1 &&
           r->kept / (2 * BLOCK_THREADS / r->group_size) >= MANY_WAVES * wave)
        r->group_size /= 2;
}

/* How many blocks to split each result over. They make one full wave, or else so many waves that a
 * partly filled last one does not matter. */
static int64_t choose_splits(int64_t wave, const struct reduce_layout *r, int64_t blocks,
                             size_t partial_bytes)
{
    int64_t splits = blocks <= wave ? wave / blocks : divide_up(4 * wave, blocks);
    splits = least(splits, r->count / (r->group_size * r->unroll * MIN_ITERATIONS));
    splits = least(splits, GRID_REDUCTION_BYTES / (blocks * (int64_t)partial_bytes));
    return blocks > GRID_REDUCTION_COUNTERS ? 1 : most(splits, 1);
}

static int count_words(const struct kernel *kernel)
{
    int words = 0;
    for (int i = 0; i < kernel->reductions.count; i++)
        words +=
            kernel->stages[0].code.items[kernel->reductions.items[i].value].type < SCALAR_CFLOAT
                ? 1
                : 2;
    return words;
}

void reduce_write(struct arena *arena, struct recipe *recipe, const struct target *target,
                  const struct kernel *kernel)
{
    struct vectorization vec = vectorization_choose(arena, recipe->plan, kernel);
    struct reduce_layout r = choose_groups(kernel, &vec, recipe->plan->program->extents_vary);
    if (!first_transposed_load(kernel))
        shrink_groups(&r, &vec, INT64_C(4) * target->multiprocessors);
    int groups = BLOCK_THREADS / r.group_size, results = r.reduces_last ? 1 : vec.width;
    int resident = choose_resident(&vec, r.unroll, results * count_words(kernel));
    /* Blocks that reduce down columns run at uneven speeds, which a second wave evens out. */
    int64_t wave = target->multiprocessors * resident * (r.reduces_last ? 1 : 2);

    struct kernel padded = *kernel; /* to whole patches, which may need wider indices */
    padded.max_index = most(kernel->max_index, most(r.kept, r.count));
    struct writer writer =
        source_start(arena, recipe, &padded, "c32_reduce", "kernels/loops/reduce.cuh");
    write_vectors(&writer, &vec);
    field_index(&writer, "kept", r.kept);
    field_index(&writer, "count", r.count);
    const char *patch = "";
    if (r.columns > 1) {
        field_divisors(&writer, "patches", r.patches.extent, r.patches.rank);
        patch = arena_format(arena, ", Patch<%d, %d, %d>", r.row_loop, r.rows, r.columns);
    }
    source_finish(&writer, BLOCK_THREADS, resident,
                  arena_format(arena, "reduce<%d, %d, %d, 0x%x%s>(k)", BLOCK_THREADS, r.group_size,
                               r.unroll, kernel->reduced, patch));
    int64_t blocks = divide_up(r.kept, groups);
    launch_blocks(arena, writer.launch, blocks);
    writer.launch->grid[1] =
        choose_splits(wave, &r, blocks, groups * results * totals_bytes(kernel));
}
