#include "server/backend/cpu/tiling.h"

#include <math.h>

#include "server/backend/cpu/lanes.h"

enum {
    BLOCK_POINTS = 256,    /* with more, loads and arithmetic take turns instead of overlapping */
    TILE_POINTS = 1024,    /* for a block that must be wide in several directions */
    PANEL_POINTS = 2048,   /* short transforms are batched up to this */
    PANEL_BYTES = 1 << 18, /* two panels stay in the second cache */
    PANEL_BLOCKS = 64,
    FEW_BLOCKS = 8,
    RUN_BYTES = 256,     /* memory is slow in shorter pieces */
    TASK_WORK = 1 << 19, /* in operations on one value: worth waking a thread for */
    ENOUGH_TASKS = 64,
    TRANSFORM_COST = 40,
    FOLD_BLOCKS = 8, /* folding lanes together costs about as much as adding this many blocks */
};

/* How far something moves for one step along each loop: in bytes, if it is a load or a store. */
struct slope {
    double along[MAX_RANK];
};

struct survey {
    struct arena *arena;
    const struct plan *plan;
    int rank;
    LIST(struct slope) accesses;
    int64_t cost; /* of one point */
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

static void note_access(struct survey *survey, struct slope slope, int buffer)
{
    size_t size = dtypes[survey->plan->buffers.items[buffer].dtype].size;
    for (int l = 0; l < survey->rank; l++)
        slope.along[l] = fabs(slope.along[l]) * (double)size;
    list_push(survey->arena, &survey->accesses, slope);
    survey->cost += (int64_t)size;
}

static void survey_stage(struct survey *survey, const struct stage *stage)
{
    struct slope *values = arena_new(survey->arena, struct slope, stage->code.count);
    for (int i = 0; i < stage->code.count; i++) {
        const struct instruction *instruction = &stage->code.items[i];
        survey->cost += instruction->opcode == OP_POINTWISE ? instruction->form->cost : 1;
        if (instruction->index)
            values[i] = index_slope(instruction->index, values, survey->rank);
        if (instruction->opcode == OP_LOAD)
            note_access(survey, values[i], instruction->buffer);
        if (instruction->opcode == OP_QUOTIENT)
            values[i] = (struct slope){{0}};
        /* Places that come from data are taken to be as smooth as that data is near. */
        for (int o = 0; o < instruction->operand_count; o++)
            for (int l = 0; l < survey->rank; l++)
                values[i].along[l] =
                    fmax(values[i].along[l], fabs(values[instruction->operands[o]].along[l]));
    }
    for (int s = 0; s < stage->stores.count; s++) {
        const struct store *store = &stage->stores.items[s];
        note_access(survey, index_slope(&store->index, values, survey->rank), store->buffer);
    }
}

/* The loop that brings in the fewest new bytes at each step goes innermost. */
static void order_axes(struct tiling *tiling, const struct survey *survey,
                       const struct kernel *kernel)
{
    double traffic[MAX_RANK] = {0};
    for (int l = survey->rank - 1, placed = 0; l >= 0; l--, placed++) {
        for (int i = 0; i < survey->accesses.count; i++)
            traffic[l] += fmin(survey->accesses.items[i].along[l], RUN_BYTES);
        if (kernel->loops.extent[l] == 1)
            traffic[l] = INFINITY;
        int a = placed;
        for (; a > 0 && traffic[tiling->loop[a - 1]] > traffic[l]; a--)
            tiling->loop[a] = tiling->loop[a - 1];
        tiling->loop[a] = l;
    }
    tiling->whole.rank = survey->rank;
    tiling->transform_axis = NONE;
    for (int a = 0; a < survey->rank; a++) {
        int l = tiling->loop[a];
        tiling->whole.count[a] = kernel->loops.extent[l];
        tiling->reduced |= (kernel->reduced >> l & 1) << a;
        if (kernel->transform_count > 0 && l == kernel->transform_loop)
            tiling->transform_axis = a;
    }
}

/* Grows one axis towards `wanted`, as far as the outer box and the budget of points allow. */
static void widen(struct box *box, const struct box *outer, int axis, int64_t wanted,
                  int64_t budget)
{
    int64_t room = budget;
    for (int a = 0; a < box->rank; a++)
        room /= a == axis ? 1 : box->count[a];
    int64_t count = least(wanted, room);
    if (count > GROUP)
        count &= -GROUP;
    if (outer->count[axis] <= least(wanted, room))
        count = outer->count[axis];
    box->count[axis] = most(box->count[axis], count);
}

/* Widens the box until every access touches memory in long runs, sharing the budget evenly. */
static void cover_runs(struct box *box, const struct box *outer, const struct tiling *tiling,
                       const struct survey *survey, int64_t budget)
{
    for (int run = 32; run <= RUN_BYTES; run *= 2) {
        widen(box, outer, 0, run / 8, budget);
        for (int i = 0; i < survey->accesses.count; i++) {
            const double *along = survey->accesses.items[i].along;
            for (int a = 1; a < box->rank; a++) {
                double step = along[tiling->loop[a]];
                if (step > 0 && step < run && step < along[tiling->loop[0]])
                    widen(box, outer, a, (int64_t)(run / step), budget);
            }
        }
    }
}

static void fill(struct box *box, const struct box *outer, uint32_t axes, int64_t budget)
{
    for (int a = 0; a < box->rank; a++) {
        if (axes >> a & 1) {
            /* A little more than the budget is better than a sliver left over. */
            bool all = box_points(box) / box->count[a] * outer->count[a] <= budget + budget / 2;
            widen(box, outer, a, outer->count[a], all ? 2 * budget : budget);
        }
    }
}

static struct box one_point(int rank)
{
    struct box box = {.rank = rank};
    for (int a = 0; a < MAX_RANK; a++)
        box.count[a] = 1;
    return box;
}

static struct box choose_panel(const struct tiling *tiling, const struct survey *survey,
                               enum scalar type)
{
    struct box panel = one_point(tiling->whole.rank);
    panel.count[tiling->transform_axis] = tiling->whole.count[tiling->transform_axis];
    /* However long the rows are, there are enough of them side by side to use whole cache lines. */
    int64_t bytes = most(PANEL_BYTES, box_points(&panel) * CACHE_LINE);
    cover_runs(&panel, &tiling->whole, tiling, survey,
               bytes / (int64_t)dtypes[scalar_dtype(type)].size);
    fill(&panel, &tiling->whole, ~0U, PANEL_POINTS);
    return panel;
}

static struct box choose_block(const struct tiling *tiling, const struct survey *survey,
                               const struct box *outer)
{
    struct box block = one_point(outer->rank);
    cover_runs(&block, outer, tiling, survey, TILE_POINTS);
    if (tiling->reduced & 1) {
        /* Several rows side by side share the cost of folding. */
        struct box point = one_point(outer->rank);
        int64_t row = tile_count(outer, &point, tiling->reduced);
        fill(&block, outer, tiling->reduced,
             least(BLOCK_POINTS, most(2 * GROUP, row / FOLD_BLOCKS)));
        fill(&block, outer, ~tiling->reduced, BLOCK_POINTS);
    }
    fill(&block, outer, ~0U, BLOCK_POINTS);
    return block;
}

/* With no transform, a panel only saves on finding where each block is. */
static struct box gather_blocks(const struct tiling *tiling, uint32_t axes)
{
    struct box panel = tiling->block;
    int64_t room = PANEL_BLOCKS;
    for (int a = 0; a < panel.rank; a++) {
        if (axes >> a & 1) {
            int64_t blocks = least(room, divide_up(tiling->whole.count[a], panel.count[a]));
            panel.count[a] = least(blocks * panel.count[a], tiling->whole.count[a]);
            room /= blocks;
        }
    }
    return panel;
}

/* Blocks follow each other within a panel first, and along reduced axes first. An axis that they
 * soon run out of says little about what comes next. */
static int find_moving_axis(const struct tiling *tiling)
{
    const struct box *outer[] = {&tiling->panel, &tiling->whole};
    for (int level = 0; level < 2; level++)
        for (int kept = 0; kept < 2; kept++)
            for (int a = 0; a < tiling->block.rank; a++)
                if ((int)(tiling->reduced >> a & 1) != kept &&
                    outer[level]->count[a] > FEW_BLOCKS * tiling->block.count[a])
                    return a;
    return 0;
}

static void share_work(struct tiling *tiling, int64_t point_cost)
{
    tiling->piles = tile_count(&tiling->whole, &tiling->panel, ~tiling->reduced);
    tiling->pile_panels = tile_count(&tiling->whole, &tiling->panel, tiling->reduced);
    int64_t task_panels = divide_up(divide_up(TASK_WORK, point_cost), box_points(&tiling->panel));
    int64_t chunks = least(ENOUGH_TASKS / tiling->piles, tiling->pile_panels / task_panels);
    int64_t panel_blocks = tile_count(&tiling->panel, &tiling->block, tiling->reduced);
    chunks = least(chunks, divide_up(tiling->pile_panels * panel_blocks, FOLD_BLOCKS));
    tiling->chunk_panels = divide_up(tiling->pile_panels, most(chunks, 1));
    tiling->chunks = divide_up(tiling->pile_panels, tiling->chunk_panels);
    /* Large tasks keep neighbours in memory with one thread. */
    tiling->task_piles = tiling->chunks > 1 ? 1
                                            : most(divide_up(task_panels, tiling->pile_panels),
                                                   tiling->piles / (4 * ENOUGH_TASKS));
}

struct tiling tiling_choose(struct arena *arena, const struct plan *plan,
                            const struct kernel *kernel)
{
    struct survey survey = {.arena = arena,
                            .plan = plan,
                            .rank = kernel->loops.rank,
                            .cost = 1 + kernel->transform_count * TRANSFORM_COST};
    for (int s = 0; s <= kernel->transform_count; s++)
        survey_stage(&survey, &kernel->stages[s]);

    struct tiling tiling = {0};
    order_axes(&tiling, &survey, kernel);
    if (kernel->transform_count > 0) {
        tiling.panel = choose_panel(&tiling, &survey, kernel->transform_type);
        tiling.block = choose_block(&tiling, &survey, &tiling.panel);
    } else {
        tiling.block = choose_block(&tiling, &survey, &tiling.whole);
        tiling.panel = gather_blocks(&tiling, kernel->reductions.count ? tiling.reduced : ~0U);
    }
    tiling.moving_axis = find_moving_axis(&tiling);
    share_work(&tiling, survey.cost);
    return tiling;
}

int64_t tile_count(const struct box *outer, const struct box *piece, uint32_t axes)
{
    int64_t count = 1;
    for (int a = 0; a < outer->rank; a++)
        if (axes >> a & 1)
            count *= divide_up(outer->count[a], piece->count[a]);
    return count;
}

void tile_place(struct tile *tile, const struct tile *outer, const struct box *piece, uint32_t axes,
                int64_t number)
{
    tile->box.rank = piece->rank;
    for (int a = 0; a < piece->rank; a++) {
        if (!(axes >> a & 1))
            continue;
        int64_t start = 0;
        if (number > 0) {
            int64_t pieces = divide_up(outer->box.count[a], piece->count[a]);
            start = number % pieces * piece->count[a];
            number /= pieces;
        }
        tile->origin[a] = outer->origin[a] + start;
        tile->box.count[a] = least(piece->count[a], outer->box.count[a] - start);
    }
}
