/* The launch of kernels/loops/reduce.cuh. */
#include "server/codegen/loops.h"

enum {
    WARP = 32,
    /* A block that shares a result takes at least this many turns, to pay for the rally. */
    LEAST_TURNS = 2,
};

struct reducing {
    bool along;          /* the last loop is reduced */
    int64_t kept, count; /* in bundles */
    int depth, team;
};

static struct reducing choose_teams(const struct kernel *kernel, const struct bundling *bundling)
{
    int last = kernel->loops.rank - 1;
    struct reducing r = {.along = kernel->reduced >> last & 1, .kept = 1, .count = 1};
    for (int loop = 0; loop <= last; loop++)
        *(kernel->reduced >> loop & 1 ? &r.count : &r.kept) *= bundling->extents.extent[loop];
    r.depth =
        least(bundling_depth(bundling, 128, bundling->bytes < 16 ? 8 : 4), power_of_two(r.count));

    /* A team is as large as gives each member a few turns, but a warp should read whole lines. */
    int64_t turns = divide_up(r.count, r.depth);
    if (r.along)
        r.team = most(power_of_two(turns) / 4, least(power_of_two(turns), WARP / 4));
    else
        r.team =
            least(power_of_two(divide_up(turns, 4)),
                  BLOCK_THREADS / least(power_of_two(bundling->extents.extent[last]), WARP / 2));
    r.team = least(r.team, BLOCK_THREADS);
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

    struct writer writer =
        writer_start(arena, recipe, kernel, "c32_reduce", "kernels/loops/reduce.cuh");
    write_bundles(&writer, &bundling);
    field_index(&writer, "kept", r.kept);
    field_index(&writer, "count", r.count);
    writer_finish(&writer, BLOCK_THREADS, resident,
                  arena_format(arena, "reduce<%d, %d, %d, 0x%x>(k)", BLOCK_THREADS, r.team, r.depth,
                               kernel->reduced));
    int64_t blocks = divide_up(r.kept, teams);
    launch_blocks(arena, writer.launch, blocks);
    writer.launch->grid[1] =
        choose_sharers(wave, &r, blocks, teams * results * totals_bytes(kernel));
}
