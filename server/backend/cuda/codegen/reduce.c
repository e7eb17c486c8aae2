/* The launch of kernels/loops/reduce.cuh. */
#include "server/backend/cuda/codegen/loops.h"

enum {
    WARP = 32,
    /* A block that shares a result takes at least this many turns, to pay for the rally. */
    LEAST_TURNS = 2,
    /* In bundles. A warp then uses whole sectors, both with the grain and across it. */
    PATCH_COLUMNS = 8,
    SHORT_ROW = 64, /* points. A block covers several such rows even in plain order. */
};

struct reducing {
    bool along;          /* the last loop is reduced */
    int64_t kept, count; /* in bundles */
    int depth, team;
    int down, rows, columns; /* of a patch, which without a grain to follow is one bundle */
    struct shape patches;
};

static bool is_reduced(const struct kernel *kernel, int loop)
{
    return kernel->reduced >> loop & 1;
}

/* A patch is about what a block takes in one turn. */
static void choose_patch(struct reducing *r, const struct kernel *kernel,
                         const struct bundling *bundling, int down)
{
    int last = kernel->loops.rank - 1, scale = r->along ? 2 : 1;
    r->patches = bundling->extents;
    r->rows = r->columns = 1;
    if (down == NONE || is_reduced(kernel, down) != r->along ||
        kernel->loops.extent[last] <= SHORT_ROW)
        return;
    r->down = down;
    r->columns = scale * PATCH_COLUMNS;
    r->rows = least(scale * BLOCK_THREADS / PATCH_COLUMNS, power_of_two(r->patches.extent[down]));
    r->patches.extent[down] = divide_up(r->patches.extent[down], r->rows);
    r->patches.extent[last] = divide_up(r->patches.extent[last], r->columns);
    *(r->along ? &r->count : &r->kept) *= r->rows * r->columns;
}

static struct reducing choose_teams(const struct kernel *kernel, const struct bundling *bundling)
{
    const struct instruction *crossing = first_cross_load(kernel);
    int last = kernel->loops.rank - 1;
    int down = crossing ? load_cross_grain(crossing, &kernel->loops) : NONE;
    struct reducing r = {.along = is_reduced(kernel, last), .kept = 1, .count = 1};
    choose_patch(&r, kernel, bundling, down);
    for (int loop = 0; loop <= last; loop++)
        *(is_reduced(kernel, loop) ? &r.count : &r.kept) *= r.patches.extent[loop];
    r.depth =
        least(bundling_depth(bundling, 128, bundling->bytes < 16 ? 8 : 4), power_of_two(r.count));

    /* A team is as large as gives each member a few turns, but a warp should read whole lines.
     * Capping the turns keeps it within a block. */
    int64_t turns = least(divide_up(r.count, r.depth), 4 * BLOCK_THREADS);
    if (r.along)
        r.team = most(power_of_two(turns) / 4, least(power_of_two(turns), WARP / 4));
    else
        r.team =
            least(power_of_two(divide_up(turns, 4)),
                  BLOCK_THREADS / least(power_of_two(bundling->extents.extent[last]), WARP / 2));
    /* Where the grain runs along a kept loop, a block needs teams on many of its rows. */
    if (down != NONE && !is_reduced(kernel, down)) {
        int rows = least(BLOCK_THREADS / PATCH_COLUMNS, power_of_two(kernel->loops.extent[down]));
        int columns =
            r.along ? 1 : least(PATCH_COLUMNS, power_of_two(bundling->extents.extent[last]));
        r.team = least(r.team, BLOCK_THREADS / rows / columns);
    }
    /* Smaller teams keep billions of results within the longest grid. */
    while (r.team > 1 && divide_up(r.kept, BLOCK_THREADS / r.team) > INT32_MAX)
        r.team /= 2;
    return r;
}

/* How many blocks share each result: one full wave, or else enough waves to hide the last. */
static int64_t choose_sharers(int64_t wave, const struct reducing *r, int64_t blocks,
                              size_t posting_bytes)
{
    int64_t sharers = blocks <= wave ? wave / blocks : divide_up(4 * wave, blocks);
    sharers = least(sharers, r->count / (r->team * r->depth * LEAST_TURNS));
    sharers = least(sharers, RALLY_BYTES / (blocks * (int64_t)posting_bytes));
    return blocks > RALLY_COUNTERS ? 1 : most(sharers, 1);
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
    struct bundling bundling = bundling_choose(arena, recipe->plan, kernel);
    struct reducing r = choose_teams(kernel, &bundling);
    int teams = BLOCK_THREADS / r.team, results = r.along ? 1 : bundling.width;
    int resident = bundling_resident(&bundling, r.depth, results * count_words(kernel));
    /* Blocks that walk down columns go at uneven speeds, which a second wave evens out. */
    int64_t wave = target->multiprocessors * resident * (r.along ? 1 : 2);

    struct kernel padded = *kernel; /* to whole patches, which may need wider indices */
    padded.max_index = most(kernel->max_index, most(r.kept, r.count));
    struct writer writer =
        writer_start(arena, recipe, &padded, "c32_reduce", "kernels/loops/reduce.cuh");
    write_bundles(&writer, &bundling);
    field_index(&writer, "kept", r.kept);
    field_index(&writer, "count", r.count);
    const char *patch = "";
    if (r.columns > 1) {
        field_divisors(&writer, "patches", r.patches.extent, r.patches.rank);
        patch = arena_format(arena, ", Patch<%d, %d, %d>", r.down, r.rows, r.columns);
    }
    writer_finish(&writer, BLOCK_THREADS, resident,
                  arena_format(arena, "reduce<%d, %d, %d, 0x%x%s>(k)", BLOCK_THREADS, r.team,
                               r.depth, kernel->reduced, patch));
    int64_t blocks = divide_up(r.kept, teams);
    launch_blocks(arena, writer.launch, blocks);
    writer.launch->grid[1] =
        choose_sharers(wave, &r, blocks, teams * results * totals_bytes(kernel));
}
