#include "server/backend/cpu/routines/gridding/tile.h"

enum { COLUMNS = GRID_MAX_RANK - 1, QUEUE_LENGTH = 32 };

static int64_t padded(int64_t doubles)
{
    return divide_up(doubles, GRID_LANES) * GRID_LANES;
}

struct tiling tiling_of(const struct routine_arguments *arguments, const int64_t *grid,
                        int64_t number_bits)
{
    /* By rank. The part of a copy that one bin's windows cover stays in the L1 or L2 cache. */
    static const int64_t tiles[][GRID_MAX_RANK] = {{1, 1, 2048}, {1, 64, 64}, {16, 16, 32}};
    const int64_t *polynomials = arguments->shapes[GRIDDING_POLYNOMIALS]->extent;
    struct tiling tiling = {.batch = grid[0],
                            .points = arguments->shapes[GRIDDING_KEYS]->extent[0],
                            .number_bits = number_bits,
                            .rank = (int)polynomials[0]};
    int64_t largest_group = tiling.rank == GRID_MAX_RANK ? 2 : TILE_MAX_GROUP;
    tiling.group = (int)divide_up(tiling.batch, divide_up(tiling.batch, largest_group));

    int64_t step = 2 * (int64_t)tiling.group;
    for (int a = COLUMNS; a >= 0; a--) {
        bool is_present = a >= GRID_MAX_RANK - tiling.rank;
        struct tiling_axis *axis = &tiling.axes[a];
        *axis = (struct tiling_axis){.extent = grid[1 + a],
                                     .tile = least(tiles[tiling.rank - 1][a], grid[1 + a]),
                                     .edge_bits = is_present ? BIN_EDGE_BITS(tiling.rank) : 0,
                                     .width = is_present ? (int)polynomials[2] : 1,
                                     .step = step};
        axis->before = a == COLUMNS ? axis->width - 1 : 0;
        step = padded(step * (axis->before + axis->tile + axis->width - 1)) + GRID_LANES;
    }
    tiling.copy_bytes = (size_t)step * sizeof(double);
    return tiling;
}

struct phase_size tiling_measure(const struct tiling *tiling)
{
    int64_t tiles = 1;
    double work = (double)tiling->points;
    for (int a = 0; a < GRID_MAX_RANK; a++) {
        tiles *= divide_up(tiling->axes[a].extent, tiling->axes[a].tile);
        work *= tiling->axes[a].width;
    }
    work = (work + (double)tiling_cells(tiling)) * 4 * tiling->group / (double)tiles;
    return (struct phase_size){.items = tiles * divide_up(tiling->batch, tiling->group),
                               .item_work = work,
                               .thread_bytes = tiling->copy_bytes};
}

struct tile tile_of(const struct routine_arguments *arguments, const struct tiling *tiling,
                    int64_t item, char *memory)
{
    struct tile tile = {arguments, tiling, .origin = (double *)memory};
    for (int a = COLUMNS; a >= 0; a--) {
        const struct tiling_axis *axis = &tiling->axes[a];
        int64_t tiles = divide_up(axis->extent, axis->tile);
        tile.first[a] = item % tiles * axis->tile;
        tile.count[a] = least(axis->tile, axis->extent - tile.first[a]);
        tile.origin += axis->before * axis->step;
        item /= tiles;
    }
    tile.first_transform = item * tiling->group;
    tile.transforms = (int)least(tiling->group, tiling->batch - tile.first_transform);
    return tile;
}

int64_t tile_row_index(const struct tile *tile, int64_t plane, int64_t row)
{
    const struct tiling_axis *axes = tile->tiling->axes;
    int64_t index = tile->first_transform;
    index = index * axes[0].extent + (tile->first[0] + plane) % axes[0].extent;
    index = index * axes[1].extent + (tile->first[1] + row) % axes[1].extent;
    return index * axes[COLUMNS].extent;
}

/* The state of tile_visit_points. Points wait in a queue, so that their weights are worked out
 * together, while their values arrive in the cache. */
struct point_walk {
    const struct tile *tile;
    const struct isa *isa;
    bool overlapping;
    point_visitor *visit;
    int width, lanes; /* a term, and a point's weights, have `width` numbers padded to `lanes` */
    int queued;
    int64_t values[QUEUE_LENGTH]; /* as in struct window_rows */
    struct walk_axis {
        double terms[(GRID_MAX_WIDTH + 1) * GRID_MAX_WIDTH];
        int64_t corners[QUEUE_LENGTH]; /* where each window starts, from the tile's first cell */
        double offsets[QUEUE_LENGTH], weights[QUEUE_LENGTH * GRID_MAX_WIDTH];
    } axes[GRID_MAX_RANK];
};

static double real_operand(const struct routine_arguments *arguments, int operand, int64_t index)
{
    const void *data = arguments->operands[operand];
    return arguments->type == SCALAR_CFLOAT ? ((const float *)data)[index]
                                            : ((const double *)data)[index];
}

/* Takes a queued point's window along the planes or the rows, as far as the walk wants it. */
static inline void take_window(const struct point_walk *walk, int a, int64_t point, double **first,
                               ptrdiff_t *count, const double **weights)
{
    const struct tiling_axis *axis = &walk->tile->tiling->axes[a];
    int64_t corner = walk->axes[a].corners[point], start = most(corner, 0);
    int64_t end = corner + axis->width;
    *count = (walk->overlapping ? least(end, walk->tile->count[a]) : end) - start;
    *weights = walk->axes[a].weights + point * walk->lanes + (start - corner);
    *first += start * axis->step;
}

static void visit_queue(struct point_walk *walk)
{
    static const double one = 1;
    const struct tiling *tiling = walk->tile->tiling;
    for (int a = GRID_MAX_RANK - tiling->rank; a < GRID_MAX_RANK; a++)
        walk->isa->polynomials(walk->axes[a].weights, walk->axes[a].terms, walk->width + 1,
                               walk->lanes, walk->axes[a].offsets, walk->queued);
    struct window_rows window = {
        .rows = {.length = padded(walk->width * tiling->axes[COLUMNS].step),
                 .planes = 1,
                 .rows = 1,
                 .plane_step = tiling->axes[0].step,
                 .row_step = tiling->axes[1].step,
                 .plane_weights = &one,
                 .row_weights = &one}};
    struct weighted_rows *rows = &window.rows;
    const struct walk_axis *columns = &walk->axes[COLUMNS];
    for (int64_t i = 0; i < walk->queued; i++) {
        rows->first = walk->tile->origin + columns->corners[i] * tiling->axes[COLUMNS].step;
        if (tiling->rank > 2)
            take_window(walk, 0, i, &rows->first, &rows->planes, &rows->plane_weights);
        if (tiling->rank > 1)
            take_window(walk, 1, i, &rows->first, &rows->rows, &rows->row_weights);
        window.column_weights = columns->weights + i * walk->lanes;
        window.value = walk->values[i];
        walk->visit(walk->tile, walk->isa, &window);
    }
    walk->queued = 0;
}

/* Queues one of the sorted points if its window reaches the tile. `place` is as for visit_bin. */
static void offer_point(struct point_walk *walk, int64_t sorted, const int64_t *place)
{
    const struct routine_arguments *arguments = walk->tile->arguments;
    const struct tiling *tiling = walk->tile->tiling;
    int64_t key = ((const int64_t *)arguments->operands[GRIDDING_KEYS])[sorted];
    int64_t cell = key >> tiling->number_bits, number = key - (cell << tiling->number_bits);
    int bits = BIN_EDGE_BITS(tiling->rank);
    for (int a = COLUMNS, own = tiling->rank - 1; a >= 0 && own >= 0; a--, own--, cell >>= bits) {
        int64_t corner = place[a] + (cell & ((1 << bits) - 1));
        if (corner <= -walk->width)
            return;
        walk->axes[a].corners[walk->queued] = corner;
        walk->axes[a].offsets[walk->queued] =
            real_operand(arguments, GRIDDING_OFFSETS, own * tiling->points + sorted);
    }
    int64_t value = number * tiling->batch + walk->tile->first_transform;
    const char *values =
        walk->overlapping ? arguments->operands[GRIDDING_DATA] : arguments->results[0];
    __builtin_prefetch(values + (size_t)value * arguments->size);
    walk->values[walk->queued++] = value;
    if (walk->queued == QUEUE_LENGTH)
        visit_queue(walk);
}

/* `place` is the bin's first cell, from the tile's. Before the grid's start, it wraps. */
static void visit_bin(struct point_walk *walk, const int64_t *place)
{
    const struct tile *tile = walk->tile;
    const struct tiling_axis *axes = tile->tiling->axes;
    int64_t bin = 0;
    for (int a = 0; a < GRID_MAX_RANK; a++) {
        int64_t cell = tile->first[a] + place[a];
        cell += cell < 0 ? axes[a].extent : 0;
        bin = bin * (axes[a].extent >> axes[a].edge_bits) + (cell >> axes[a].edge_bits);
    }
    const int64_t *range = (const int64_t *)tile->arguments->operands[GRIDDING_STARTS] + bin;
    for (int64_t i = range[0]; i < range[1] && !is_cancelled(tile->arguments->cancelled); i++)
        offer_point(walk, i, place);
}

void tile_visit_points(const struct tile *tile, bool overlapping, point_visitor *visit)
{
    const struct tiling *tiling = tile->tiling;
    int width = tiling->axes[COLUMNS].width;
    struct point_walk walk = {tile,  isa_supported(0),           overlapping, visit,
                              width, .lanes = (int)padded(width)};
    for (int a = GRID_MAX_RANK - tiling->rank, index = 0; a < GRID_MAX_RANK; a++)
        for (int term = 0; term <= width; term++)
            for (int i = 0; i < width; i++)
                walk.axes[a].terms[term * walk.lanes + i] =
                    real_operand(tile->arguments, GRIDDING_POLYNOMIALS, index++);

    int64_t edge[GRID_MAX_RANK], start[GRID_MAX_RANK], place[GRID_MAX_RANK];
    for (int a = 0; a < GRID_MAX_RANK; a++) {
        edge[a] = 1 << tiling->axes[a].edge_bits;
        start[a] = overlapping ? -divide_up(tiling->axes[a].width - 1, edge[a]) * edge[a] : 0;
    }
    for (place[0] = start[0]; place[0] < tile->count[0]; place[0] += edge[0])
        for (place[1] = start[1]; place[1] < tile->count[1]; place[1] += edge[1])
            for (place[2] = start[2]; place[2] < tile->count[2]; place[2] += edge[2])
                visit_bin(&walk, place);
    visit_queue(&walk);
}
