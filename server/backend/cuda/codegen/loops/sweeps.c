/* Writes a kernel of several sweeps (kernel.h). Each runs kernels/loops/reduce.cuh, and all
 * give a block the same rows. It has so few that they are still in the cache for the next sweep. */
#include "server/backend/cuda/codegen/loops/loops.h"

enum {
    MAX_SWEEPS = 5,
    MAX_INSTRUCTIONS = 400, /* in all the sweeps, whose fields share one list of parameters */
    MAX_THREADS = 1024,
    THREAD_BYTES = 128,          /* what a thread should load in a sweep */
    MAX_BLOCK_BYTES = 256 << 10, /* the rows of all running blocks then fit in the L2 cache */
    /* Of vectors, in a block whose rows run down columns. More use the memory's pages better. */
    MIN_COLUMNS = 8,
    MAX_COLUMNS = 32,
    MIN_GROUP = 4, /* threads, whose stores then fill their sectors */
    /* Rows cannot be split over blocks. If there are fewer blocks than this for each
     * multiprocessor, a thread may have only so many instructions. */
    ENOUGH_WAVES = 3,
    SHORT_WORK = 2000,
};

struct sweeps_layout {
    int count;
    struct sweep_layout {
        const struct kernel *kernel;
        struct vectorization vec;
        int64_t terms; /* of a row, in vectors */
    } sweeps[MAX_SWEEPS];
    int64_t kept, blocks; /* the first as in reduce.cuh */
    int threads, group_size, resident;
};

static bool reduces_last(const struct kernel *sweep)
{
    return sweep->reduced >> (sweep->loops.rank - 1) & 1;
}

/* If the last loop is kept, the sweeps must cut it into the same vectors. */
static int widest_vectors(struct arena *arena, const struct plan *plan, const struct kernel *first)
{
    int width = MAX_VECTOR_WIDTH;
    for (const struct kernel *sweep = first; sweep && !reduces_last(first);
         sweep = sweep->next_sweep) {
        width = vectorization_within(arena, plan, sweep, width).width;
        while (sweep->loops.extent[sweep->loops.rank - 1] % width)
            width /= 2;
    }
    return width;
}

static bool list_sweeps(struct arena *arena, const struct plan *plan, const struct kernel *first,
                        struct sweeps_layout *layout)
{
    int width = widest_vectors(arena, plan, first), instructions = 0;
    for (const struct kernel *kernel = first; kernel; kernel = kernel->next_sweep) {
        struct sweep_layout sweep = {kernel, vectorization_within(arena, plan, kernel, width), 1};
        int64_t kept = 1;
        for (int loop = 0; loop < kernel->loops.rank; loop++)
            *(kernel->reduced >> loop & 1 ? &sweep.terms : &kept) *= sweep.vec.extents.extent[loop];
        instructions += kernel->stages[0].code.count + kernel->tail.code.count;
        if (layout->count == MAX_SWEEPS || instructions > MAX_INSTRUCTIONS ||
            reduces_last(kernel) != reduces_last(first) || first_transposed_load(kernel) ||
            (layout->count && kept != layout->kept))
            return false;
        layout->kept = kept;
        layout->sweeps[layout->count++] = sweep;
    }
    return true;
}

static int unroll_of(const struct sweep_layout *sweep, int group_size)
{
    return (int)least(choose_unroll(&sweep->vec, THREAD_BYTES, 8),
                      power_of_two(divide_up(sweep->terms, group_size)));
}

/* Returns false if the sweeps are better off as kernels of their own. */
static bool choose_layout(struct arena *arena, const struct target *target, const struct plan *plan,
                          const struct kernel *first, struct sweeps_layout *layout)
{
    *layout = (struct sweeps_layout){.resident = MAX_THREADS / BLOCK_THREADS};
    if (!list_sweeps(arena, plan, first, layout))
        return false;
    int64_t row_bytes = 0, row_work = 0;
    int64_t enough_blocks = (int64_t)ENOUGH_WAVES * target->multiprocessors;
    for (const struct sweep_layout *sweep = layout->sweeps; sweep < layout->sweeps + layout->count;
         sweep++) {
        if (sweep->terms > MAX_BLOCK_BYTES)
            return false;
        int totals =
            2 * sweep->kernel->reductions.count * (reduces_last(first) ? 1 : sweep->vec.width);
        row_bytes = most(row_bytes, sweep->terms * most(sweep->vec.bytes, sweep->vec.width));
        row_work += sweep->terms * sweep->vec.width * sweep->vec.cost;
        layout->resident =
            (int)least(layout->resident, choose_resident(&sweep->vec, unroll_of(sweep, 1), totals));
    }
    int64_t columns = reduces_last(first) ? 1 : least(MAX_COLUMNS, power_of_two(layout->kept));
    while (columns > MIN_COLUMNS &&
           (row_bytes * columns > MAX_BLOCK_BYTES / 2 || layout->kept / columns < enough_blocks))
        columns /= 2;
    /* Two blocks on a multiprocessor hide each other's barriers, if the cache holds their rows. */
    int64_t room = BLOCK_THREADS * power_of_two(layout->resident + 1) / 2;
    if (room > BLOCK_THREADS && layout->kept / columns >= enough_blocks &&
        row_bytes * columns <= MAX_BLOCK_BYTES / 2)
        room /= 2;
    int64_t group = power_of_two(divide_up(row_bytes, THREAD_BYTES));
    if (reduces_last(first))
        group = most(group, least(MIN_GROUP, power_of_two(layout->sweeps[0].terms)));
    layout->group_size = (int)least(group, room / columns);
    layout->threads = (int)most(layout->group_size * columns, BLOCK_THREADS);
    layout->resident = layout->resident * BLOCK_THREADS / layout->threads;

    int groups = layout->threads / layout->group_size;
    layout->blocks = divide_up(layout->kept, groups);
    return row_bytes * groups <= MAX_BLOCK_BYTES && layout->blocks <= INT32_MAX &&
           (layout->blocks >= enough_blocks ||
            (row_work <= (int64_t)SHORT_WORK * layout->group_size &&
             row_bytes <= (int64_t)THREAD_BYTES * layout->group_size));
}

bool sweeps_fit(struct arena *arena, const struct target *target, const struct plan *plan,
                const struct kernel *first)
{
    struct sweeps_layout layout;
    /* After a cut, a kernel's source should not depend on a length. */
    return !plan->program->extents_vary && choose_layout(arena, target, plan, first, &layout);
}

void sweeps_write(struct arena *arena, struct recipe *recipe, const struct target *target,
                  const struct kernel *first)
{
    struct sweeps_layout layout;
    bool fits = choose_layout(arena, target, recipe->plan, first, &layout);
    assert(fits);
    bool *written = arena_new(arena, bool, recipe->plan->buffers.count);
    struct writer writer =
        source_start(arena, recipe, first, "c32_sweeps", "kernels/loops/reduce.cuh");
    writer.written = written;
    struct text calls = text_new(arena);
    for (int i = 0; i < layout.count; i++) {
        const struct sweep_layout *sweep = &layout.sweeps[i];
        const struct kernel *kernel = sweep->kernel;
        if (i > 0)
            source_nest(&writer, kernel);
        write_vectors(&writer, &sweep->vec);
        field_index(&writer, "kept", layout.kept);
        field_index(&writer, "count", sweep->terms);

        text_add(&calls, "%s%s<%d, %d, %d, 0x%x>(k", i ? ";\n    __syncthreads();\n    " : "",
                 kernel->reductions.count ? "reduce" : "map_rows", layout.threads,
                 layout.group_size, unroll_of(sweep, layout.group_size), kernel->reduced);
        for (int later = i + 1; later < layout.count; later++)
            text_add(&calls, ".earlier");
        text_add(&calls, ")");
        for (int part = 0; part < 2; part++)
            for (int s = 0; s < kernel_part(kernel, part)->stores.count; s++)
                written[kernel_part(kernel, part)->stores.items[s].buffer] = true;
    }
    source_finish(&writer, layout.threads, layout.resident, text_string(&calls));
    launch_blocks(arena, writer.launch, layout.blocks);
}
