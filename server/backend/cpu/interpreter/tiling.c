#include "server/backend/cpu/interpreter/tiling.h"

#include <math.h>

#include "server/backend/cpu/interpreter/fold.h"

enum {
    BLOCK_POINTS = 256,           /* with more, loads and heavy arithmetic no longer overlap */
    WIDE_BLOCK_POINTS = 1024,     /* for light code, or to be wide in several directions */
    LIGHT_BLOCK_BYTES = 1 << 13,  /* of a value in light code, if that gives more points */
    STREAM_BLOCK_BYTES = 1 << 15, /* and if the code fills no register */
    IN_PLACE_POINTS = 1 << 15,    /* see loop_tiling.folds_in_place */
    LIGHT_CODE = 28, /* the most operations for one point, apart from moving its bytes */
    LONG_ROW = 128,  /* it is worth a block of its own, if it then needs no gather */
    SHORT_REDUCTION = 16,
    FOLD_WIDTH = 32,      /* the least extent of a block along memory, for a fold to gain */
    TILE_POINTS = 2048,   /* short transforms are batched up to this */
    TILE_BYTES = 1 << 18, /* an FFT's input and output tiles stay in the L2 cache */
    TILE_BLOCKS = 64,
    PLAIN_TILE_POINTS = 1 << 16, /* threads cannot share a tile */
    FEW_BLOCKS = 8,
    RUN_BYTES = 256,      /* shorter contiguous runs waste memory bandwidth */
    CHUNK_WORK = 1 << 19, /* scalar operations that are worth waking a thread for */
    ENOUGH_CHUNKS = 64,
    TRANSFORM_COST = 40,
    FINISH_BLOCKS = 8, /* a reduction across lanes costs about as much as adding this many blocks */
};

static_assert(STREAM_BLOCK_BYTES / sizeof(float) * 3 / 2 <= FOLD_LONGEST, "see `fill`");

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
    int passes;    /* about how many times a block is written to a register */
    size_t widest; /* the size of the largest value */
    /* For each loop: the period of an index that wraps along it, as in a reshape; or 0. */
    int64_t period[MAX_RANK];
    uint32_t steady; /* the loops along which some load's computed index terms stay the same */
    /* It computes values that then bypass the caches. Its loads overlap those stores only if blocks
     * are small. */
    bool streams_out;
    bool divided; /* an index wraps in another way, and a block that straddles that must gather */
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

static void note_quotient(struct access_profile *profile, const struct instruction *quotient)
{
    const struct index *index = quotient->index;
    int moving = 0, loop = 0;
    for (int l = 0; l < profile->rank; l++) {
        moving += index->stride[l] != 0;
        loop = index->stride[l] ? l : loop;
    }
    if (moving == 1 && index->stride[loop] == 1 && index->term_count == 0 &&
        index->offset % quotient->bound == 0 && quotient->bound >= LONG_ROW &&
        !profile->period[loop])
        profile->period[loop] = quotient->bound;
    else
        profile->divided = true;
}

static void note_terms(struct access_profile *profile, const struct index *index,
                       const struct slope *values)
{
    for (int l = 0; l < profile->rank; l++) {
        bool steady = index->stride[l] != 0;
        for (int t = 0; t < index->term_count; t++)
            steady &= values[index->terms[t].instruction].along[l] == 0;
        profile->steady |= (uint32_t)steady << l;
    }
}

/* False for constants, strided indices, and values that are used or made where they are stored. */
static bool fills_register(const struct plan *plan, const struct stage *stage, int value)
{
    const struct instruction *instruction = &stage->code.items[value];
    if (instruction->opcode == OP_LOAD)
        return instruction->index->term_count > 0 || !loads_lanes(plan, instruction);
    if (instruction->opcode != OP_POINTWISE && instruction->opcode != OP_CONVERT)
        return instruction->opcode != OP_CONSTANT && instruction->opcode != OP_SCALAR &&
               instruction->opcode != OP_INDEX && instruction->opcode != OP_TRANSFORMED;
    bool fills = value != stage->transform_input;
    for (int s = 0; s < stage->stores.count; s++)
        fills &= stage->stores.items[s].value != value ||
                 !lanes_match(plan->buffers.items[stage->stores.items[s].buffer].dtype,
                              instruction->type);
    return fills;
}

static void profile_stage(struct access_profile *profile, const struct stage *stage)
{
    struct slope *values = arena_new(profile->arena, struct slope, stage->code.count);
    for (int i = 0; i < stage->code.count; i++) {
        const struct instruction *instruction = &stage->code.items[i];
        profile->cost += instruction->opcode == OP_POINTWISE ? instruction->form->cost : 1;
        profile->passes += fills_register(profile->plan, stage, i);
        if (instruction->opcode != OP_INDEX && profile->widest < lane_size(instruction->type))
            profile->widest = lane_size(instruction->type);
        if (instruction->index)
            values[i] = index_slope(instruction->index, values, profile->rank);
        if (instruction->opcode == OP_QUOTIENT)
            note_quotient(profile, instruction);
        if (instruction->opcode == OP_LOAD && instruction->index->term_count > 0)
            note_terms(profile, instruction->index, values);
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
        enum opcode opcode = stage->code.items[store->value].opcode;
        profile->streams_out |=
            (opcode == OP_POINTWISE || opcode == OP_CONVERT) &&
            buffer_bytes(&profile->plan->buffers.items[store->buffer]) >= NONTEMPORAL_BYTES;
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

static int first_foldable_axis(const struct kernel *kernel, const struct loop_tiling *tiling)
{
    int axis = tiling->reduced && kernel->reductions.count ? __builtin_ctz(tiling->reduced) : NONE;
    for (int r = 0; axis != NONE && r < kernel->reductions.count; r++)
        axis = fold_can_do(kernel_last_stage(kernel), &kernel->reductions.items[r],
                           tiling->loop[axis], axis)
                   ? axis
                   : NONE;
    return axis;
}

/* In light code, starting each instruction on a small block takes as long as running it. */
static int64_t block_points(const struct access_profile *profile)
{
    if (profile->cost - profile->bytes > LIGHT_CODE || profile->divided || profile->streams_out)
        return BLOCK_POINTS;
    int64_t widest = most((int64_t)profile->widest, sizeof(float));
    return profile->passes > 0 ? most(WIDE_BLOCK_POINTS, LIGHT_BLOCK_BYTES / widest)
                               : STREAM_BLOCK_BYTES / widest;
}

/* Keeps a block within one row, or one period, if its index terms are then the same everywhere. */
static struct extents avoid_gathers(const struct loop_tiling *tiling,
                                    const struct access_profile *profile, struct extents outer,
                                    int64_t points)
{
    int64_t period = profile->period[tiling->loop[0]];
    while (period > points && period % 2 == 0)
        period /= 2;
    if (period > 0 && period <= points)
        outer.count[0] = least(outer.count[0], period);
    for (int a = 1;
         a < outer.rank && profile->steady >> tiling->loop[0] & 1 && outer.count[0] >= LONG_ROW;
         a++)
        outer.count[a] = 1;
    return outer;
}

/* Sets the block and the folded axis. */
static void choose_block(struct loop_tiling *tiling, const struct access_profile *profile,
                         const struct extents *whole, int foldable)
{
    struct extents block = one_point(whole->rank), point = block;
    int64_t points = block_points(profile), row = range_count(whole, &point, tiling->reduced);
    struct extents limits = avoid_gathers(tiling, profile, *whole, points), *outer = &limits;
    cover_runs(&block, outer, tiling, profile, WIDE_BLOCK_POINTS);
    bool folds = foldable != NONE && outer->count[0] >= FOLD_WIDTH;
    if (folds && foldable > 0) {
        /* With a pass through a register, the block would be too narrow to read memory well. */
        folds = ((points > BLOCK_POINTS && profile->passes <= 0) || row <= FOLD_WAYS) &&
                block.count[foldable] <= FOLD_WAYS;
        widen(&block, outer, foldable, folds ? FOLD_WAYS : 1, points);
    }
    /* Otherwise a long reduction keeps many blocks of partial results, which count towards the
     * quota. */
    if (!folds && tiling->reduced)
        points = least(points, row > WIDE_BLOCK_POINTS ? BLOCK_POINTS : WIDE_BLOCK_POINTS);
    if (tiling->reduced & 1 && !folds) {
        /* Several rows in one block share the cost of the final reduction across lanes. */
        fill(&block, outer, tiling->reduced,
             least(BLOCK_POINTS, most(2 * VECTOR_LANES, row / FINISH_BLOCKS)));
        fill(&block, outer, ~tiling->reduced, points);
    }
    fill(&block, outer, folds && foldable > 0 ? ~(1U << foldable) : ~0U, points);
    tiling->block = block;
    tiling->folded_axis = folds ? foldable : NONE;
}

/* Starting and finishing a block costs as much as folding several short rows. */
static void fold_in_place_if_possible(struct loop_tiling *tiling, const struct plan *plan,
                                      const struct kernel *kernel)
{
    struct extents *block = &tiling->block;
    tiling->folds_in_place = tiling->folded_axis == 0 &&
                             extents_points(block) == block->count[0] * block->count[1] &&
                             fold_needs_no_register(plan, kernel, tiling->loop[0]);
    if (tiling->folds_in_place && block->rank > 1)
        widen(block, &tiling->whole, 1, BLOCK_POINTS, IN_PLACE_POINTS);
}

/* The tile of a kernel with no FFT. It only spreads the cost of range_seek over many blocks. */
static struct extents choose_plain_tile(const struct loop_tiling *tiling, uint32_t axes)
{
    struct extents tile = tiling->block;
    int64_t room = least(TILE_BLOCKS, PLAIN_TILE_POINTS / extents_points(&tile));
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
    splits = least(splits, divide_up(tiling->group_tiles * tile_blocks, FINISH_BLOCKS));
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
    int foldable = first_foldable_axis(kernel, &tiling);
    for (int r = 0; foldable != NONE && r < kernel->reductions.count; r++)
        profile.passes -=
            fold_operands(kernel_last_stage(kernel), &kernel->reductions.items[r]).absorbed;
    if (kernel->transform_count > 0) {
        tiling.tile = choose_fft_tile(&tiling, &profile, kernel->transform_type);
        choose_block(&tiling, &profile, &tiling.tile, foldable);
    } else {
        choose_block(&tiling, &profile, &tiling.whole, foldable);
        fold_in_place_if_possible(&tiling, plan, kernel);
        tiling.tile = choose_plain_tile(&tiling, kernel->reductions.count ? tiling.reduced : ~0U);
    }
    tiling.moving_axis = find_moving_axis(&tiling);
    choose_chunks(&tiling, profile.cost);
    return tiling;
}

struct loop_tiling tiling_for_stage(struct arena *arena, const struct plan *plan,
                                    const struct loop_tiling *tiling, const struct stage *stage,
                                    const struct extents *part)
{
    struct access_profile profile = {.arena = arena, .plan = plan, .rank = part->rank, .cost = 1};
    profile_stage(&profile, stage);
    struct loop_tiling result = *tiling;
    result.reduced = 0;
    for (int a = 0; a < part->rank; a++)
        result.tile.count[a] = least(result.tile.count[a], part->count[a]);
    choose_block(&result, &profile, &result.tile, NONE);
    result.moving_axis = find_moving_axis(&result);
    return result;
}

bool range_intersect(struct loop_range *range, const struct loop_range *other)
{
    for (int a = 0; a < range->extents.rank; a++) {
        int64_t end = least(range->origin[a] + range->extents.count[a],
                            other->origin[a] + other->extents.count[a]);
        range->origin[a] = most(range->origin[a], other->origin[a]);
        range->extents.count[a] = end - range->origin[a];
        if (range->extents.count[a] <= 0)
            return false;
    }
    return true;
}

int64_t range_count(const struct extents *outer, const struct extents *piece, uint32_t axes)
{
    int64_t count = 1;
    for (int a = 0; a < outer->rank; a++)
        if (axes >> a & 1 && outer->count[a] > piece->count[a])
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
