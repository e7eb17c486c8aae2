#include "server/backend/cpu/interpreter/tiling.h"

#include <math.h>

#include "server/backend/cpu/loops/vreg.h"

enum {
    BLOCK_POINTS = 256,       /* with more, loads and heavy arithmetic no longer overlap */
    WIDE_BLOCK_POINTS = 1024, /* for light code, or to be wide in several directions */
    LIGHT_CODE = 28,          /* the most operations for one point, apart from moving its bytes */
    EDGE_POINTS = 64,         /* the width of a block that may straddle the edge of a padding */
    SHORT_REDUCTION = 16,
    TILE_POINTS = 2048,   /* short transforms are batched up to this */
    TILE_BYTES = 1 << 18, /* an FFT's input and output tiles stay in the L2 cache */
    TILE_BLOCKS = 64,
    FEW_BLOCKS = 8,
    RUN_BYTES = 256,      /* shorter contiguous runs waste memory bandwidth */
    CHUNK_WORK = 1 << 19, /* scalar operations that are worth waking a thread for */
    ENOUGH_CHUNKS = 64,
    TRANSFORM_COST = 40,
    FOLD_BLOCKS = 8, /* a reduction across lanes costs about as much as adding this many blocks */
};

/* How much an index changes for one step along each loop. For a load or a store, in bytes. */
struct slope {
    double along[MAX_RANK];
};

struct access_profile {
    struct arena *arena;
    const struct plan *plan;
    int rank;
    LIST(struct slope) accesses;
    int64_t cost;  /* the estimated operations for one point */
    int64_t bytes; /* the part of that which is for loads and stores */
    /* A bit for each loop along which an index stops, as in a padding, or wraps, as in a roll. */
    uint32_t clamped, divided;
};

static struct slope index_slope(const struct index *index, const struct slope *values, int rank)
{
    struct slope slope = {{0}};
    for (int l = 0; l < rank; l++) {
        slope.along[l] = (double)index->stride[l];
        for (int t = 0; t < index->term_count; t++)
            slope.along[l] +=
                (double)index->terms[t].scale * values[index->terms[t].instruction].along[l];
    }
    return slope;
}

static void note_access(struct access_profile *profile, struct slope slope, int buffer)
{
    size_t size = dtypes[profile->plan->buffers.items[buffer].dtype].size;
    for (int l = 0; l < profile->rank; l++)
        slope.along[l] = fabs(slope.along[l]) * (double)size;
    list_push(profile->arena, &profile->accesses, slope);
    profile->cost += (int64_t)size;
    profile->bytes += (int64_t)size;
}

static void profile_stage(struct access_profile *profile, const struct stage *stage)
{
    struct slope *values = arena_new(profile->arena, struct slope, stage->code.count);
    for (int i = 0; i < stage->code.count; i++) {
        const struct instruction *instruction = &stage->code.items[i];
        profile->cost += instruction->opcode == OP_POINTWISE ? instruction->form->cost : 1;
        if (instruction->index)
            values[i] = index_slope(instruction->index, values, profile->rank);
        for (int l = 0; instruction->index && l < profile->rank; l++) {
            uint32_t moves = (uint32_t)(instruction->index->stride[l] != 0) << l;
            profile->clamped |= instruction->opcode == OP_CLAMP ? moves : 0;
            profile->divided |= instruction->opcode == OP_QUOTIENT ? moves : 0;
        }
        if (instruction->opcode == OP_LOAD)
            note_access(profile, values[i], instruction->buffer);
        if (instruction->opcode == OP_QUOTIENT)
            values[i] = (struct slope){{0}};
        /* An index computed from data is assumed to change as fast as the index that loaded the
         * data. */
        for (int o = 0; o < instruction->operand_count; o++)
            for (int l = 0; l < profile->rank; l++)
                values[i].along[l] =
                    fmax(values[i].along[l], fabs(values[instruction->operands[o]].along[l]));
    }
    for (int s = 0; s < stage->stores.count; s++) {
        const struct store *store = &stage->stores.items[s];
        note_access(profile, index_slope(&store->index, values, profile->rank), store->buffer);
    }
}

/* Orders the axes so that the loop that touches the fewest new bytes per step is innermost. */
static void order_axes(struct loop_tiling *tiling, const struct access_profile *profile,
                       const struct kernel *kernel)
{
    double traffic[MAX_RANK] = {0};
    for (int l = profile->rank - 1, placed = 0; l >= 0; l--, placed++) {
        for (int i = 0; i < profile->accesses.count; i++)
            traffic[l] += fmin(profile->accesses.items[i].along[l], RUN_BYTES);
        /* A short reduction goes outside, so that it adds whole vectors of results. */
        bool is_short = kernel->reduced >> l & 1 && kernel->loops.extent[l] <= SHORT_REDUCTION;
        if (kernel->loops.extent[l] == 1 || (is_short && kernel->transform_count == 0))
            traffic[l] = INFINITY;
        int a = placed;
        for (; a > 0 && traffic[tiling->loop[a - 1]] > traffic[l]; a--)
            tiling->loop[a] = tiling->loop[a - 1];
        tiling->loop[a] = l;
    }
    tiling->whole.rank = profile->rank;
    tiling->transform_axis = NONE;
    for (int a = 0; a < profile->rank; a++) {
        int l = tiling->loop[a];
        tiling->whole.count[a] = kernel->loops.extent[l];
        tiling->reduced |= (kernel->reduced >> l & 1) << a;
        if (kernel->transform_count > 0 && l == kernel->transform_loop)
            tiling->transform_axis = a;
    }
}

/* Grows one axis towards `wanted`, within `outer` and a budget of points. */
static void widen(struct extents *extents, const struct extents *outer, int axis, int64_t wanted,
                  int64_t budget)
{
    int64_t room = budget;
    for (int a = 0; a < extents->rank; a++)
        room /= a == axis ? 1 : extents->count[a];
    int64_t count = least(wanted, room);
    if (count > VECTOR_LANES)
        count &= -VECTOR_LANES;
    if (outer->count[axis] <= least(wanted, room))
        count = outer->count[axis];
    extents->count[axis] = most(extents->count[axis], count);
}

/* Widens `extents` until every load and store touches long contiguous runs of memory. The run
 * length is doubled in steps, so that the axes share the budget evenly. */
static void cover_runs(struct extents *extents, const struct extents *outer,
                       const struct loop_tiling *tiling, const struct access_profile *profile,
                       int64_t budget)
{
    for (int run = 32; run <= RUN_BYTES; run *= 2) {
        widen(extents, outer, 0, run / 8, budget);
        for (int i = 0; i < profile->accesses.count; i++) {
            const double *along = profile->accesses.items[i].along;
            for (int a = 1; a < extents->rank; a++) {
                double step = along[tiling->loop[a]];
                if (step > 0 && step < run && step < along[tiling->loop[0]])
                    widen(extents, outer, a, (int64_t)(run / step), budget);
            }
        }
    }
}

static void fill(struct extents *extents, const struct extents *outer, uint32_t axes,
                 int64_t budget)
{
    for (int a = 0; a < extents->rank; a++) {
        if (axes >> a & 1) {
            /* Exceed the budget by up to a half, rather than leave a thin last piece. */
            bool all = extents_points(extents) / extents->count[a] * outer->count[a] <=
                       budget + budget / 2;
            widen(extents, outer, a, outer->count[a], all ? 2 * budget : budget);
        }
    }
}

static struct extents one_point(int rank)
{
    struct extents extents = {.rank = rank};
    for (int a = 0; a < MAX_RANK; a++)
        extents.count[a] = 1;
    return extents;
}

static struct extents choose_fft_tile(const struct loop_tiling *tiling,
                                      const struct access_profile *profile, enum scalar type)
{
    struct extents tile = one_point(tiling->whole.rank);
    tile.count[tiling->transform_axis] = tiling->whole.count[tiling->transform_axis];
    /* Even with long rows, a tile has enough of them to use whole cache lines across the rows. */
    int64_t bytes = most(TILE_BYTES, extents_points(&tile) * CACHE_LINE);
    cover_runs(&tile, &tiling->whole, tiling, profile,
               bytes / (int64_t)dtypes[scalar_dtype(type)].size);
    fill(&tile, &tiling->whole, ~0U, TILE_POINTS);
    return tile;
}

static struct extents choose_block(const struct loop_tiling *tiling,
                                   const struct access_profile *profile,
                                   const struct extents *outer)
{
    struct extents block = one_point(outer->rank);
    struct extents point = one_point(outer->rank);
    int64_t row = range_count(outer, &point, tiling->reduced);
    /* In light code, starting each instruction on a small block takes as long as running it. A
     * long reduction keeps many blocks of partial results, which count towards the quota. */
    bool light = tiling->transform_axis == NONE && profile->cost - profile->bytes <= LIGHT_CODE &&
                 !profile->divided && row <= WIDE_BLOCK_POINTS;
    int64_t points = light ? WIDE_BLOCK_POINTS : BLOCK_POINTS;
    cover_runs(&block, outer, tiling, profile, WIDE_BLOCK_POINTS);
    if (light && !tiling->reduced && profile->clamped >> tiling->loop[0] & 1) {
        /* A block on an edge has to gather, so few points should be in such blocks. */
        widen(&block, outer, 0, EDGE_POINTS, points);
        fill(&block, outer, ~1U, points);
    }
    if (tiling->reduced & 1) {
        /* Several rows in one block share the cost of the final reduction across lanes. */
        fill(&block, outer, tiling->reduced,
             least(BLOCK_POINTS, most(2 * VECTOR_LANES, row / FOLD_BLOCKS)));
        fill(&block, outer, ~tiling->reduced, points);
    }
    fill(&block, outer, ~0U, points);
    return block;
}

/* The tile of a kernel with no FFT. It only spreads the cost of range_seek over many blocks. */
static struct extents choose_plain_tile(const struct loop_tiling *tiling, uint32_t axes)
{
    struct extents tile = tiling->block;
    int64_t room = TILE_BLOCKS;
    for (int a = 0; a < tile.rank; a++) {
        if (axes >> a & 1) {
            int64_t blocks = least(room, divide_up(tiling->whole.count[a], tile.count[a]));
            tile.count[a] = least(blocks * tile.count[a], tiling->whole.count[a]);
            room /= blocks;
        }
    }
    return tile;
}

/* Finds the axis to prefetch along. Blocks advance within a tile first, and along reduced axes
 * first. An axis with only a few blocks is skipped, as it ends too soon to predict anything. */
static int find_moving_axis(const struct loop_tiling *tiling)
{
    const struct extents *outer[] = {&tiling->tile, &tiling->whole};
    for (int level = 0; level < 2; level++)
        for (int kept = 0; kept < 2; kept++)
            for (int a = 0; a < tiling->block.rank; a++)
                if ((int)(tiling->reduced >> a & 1) != kept &&
                    outer[level]->count[a] > FEW_BLOCKS * tiling->block.count[a])
                    return a;
    return 0;
}

static void choose_chunks(struct loop_tiling *tiling, int64_t point_cost)
{
    tiling->groups = range_count(&tiling->whole, &tiling->tile, ~tiling->reduced);
    tiling->group_tiles = range_count(&tiling->whole, &tiling->tile, tiling->reduced);
    int64_t chunk_tiles =
        divide_up(divide_up(CHUNK_WORK, point_cost), extents_points(&tiling->tile));
    int64_t splits = least(ENOUGH_CHUNKS / tiling->groups, tiling->group_tiles / chunk_tiles);
    int64_t tile_blocks = range_count(&tiling->tile, &tiling->block, tiling->reduced);
    splits = least(splits, divide_up(tiling->group_tiles * tile_blocks, FOLD_BLOCKS));
    tiling->split_tiles = divide_up(tiling->group_tiles, most(splits, 1));
    tiling->splits = divide_up(tiling->group_tiles, tiling->split_tiles);
    /* Large chunks keep neighbouring memory on one thread. */
    tiling->chunk_groups = tiling->splits > 1 ? 1
                                              : most(divide_up(chunk_tiles, tiling->group_tiles),
                                                     tiling->groups / (4 * ENOUGH_CHUNKS));
}

struct loop_tiling tiling_choose(struct arena *arena, const struct plan *plan,
                                 const struct kernel *kernel)
{
    struct access_profile profile = {.arena = arena,
                                     .plan = plan,
                                     .rank = kernel->loops.rank,
                                     .cost = 1 + kernel->transform_count * TRANSFORM_COST};
    for (int s = 0; s <= kernel->transform_count; s++)
        profile_stage(&profile, &kernel->stages[s]);

    struct loop_tiling tiling = {0};
    order_axes(&tiling, &profile, kernel);
    if (kernel->transform_count > 0) {
        tiling.tile = choose_fft_tile(&tiling, &profile, kernel->transform_type);
        tiling.block = choose_block(&tiling, &profile, &tiling.tile);
    } else {
        tiling.block = choose_block(&tiling, &profile, &tiling.whole);
        tiling.tile = choose_plain_tile(&tiling, kernel->reductions.count ? tiling.reduced : ~0U);
    }
    tiling.moving_axis = find_moving_axis(&tiling);
    choose_chunks(&tiling, profile.cost);
    return tiling;
}

int64_t range_count(const struct extents *outer, const struct extents *piece, uint32_t axes)
{
    int64_t count = 1;
    for (int a = 0; a < outer->rank; a++)
        if (axes >> a & 1)
            count *= divide_up(outer->count[a], piece->count[a]);
    return count;
}

void range_seek(struct loop_range *range, const struct loop_range *outer,
                const struct extents *piece, uint32_t axes, int64_t number)
{
    range->extents.rank = piece->rank;
    for (int a = 0; a < piece->rank; a++) {
        if (!(axes >> a & 1))
            continue;
        int64_t start = 0;
        if (number > 0) {
            int64_t pieces = divide_up(outer->extents.count[a], piece->count[a]);
            start = number % pieces * piece->count[a];
            number /= pieces;
        }
        range->origin[a] = outer->origin[a] + start;
        range->extents.count[a] = least(piece->count[a], outer->extents.count[a] - start);
    }
}
