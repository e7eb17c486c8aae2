#include "server/backend/cpu/routines/gridding/tile.h"

enum { COLUMNS = GRID_MAX_RANK - 1, PREFETCH_DISTANCE = 8 };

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

/* The state of tile_visit_points. The arrays have `lanes` numbers for each term: `width` for each
 * of the call's axes in turn, and then padding. */
struct point_walk {
    const struct tile *tile;
    const struct isa *isa;
    bool overlapping;
    point_visitor *visit;
    int width, lanes;
    double terms[(GRID_MAX_WIDTH + 1) * GRID_MAX_RANK * GRID_MAX_WIDTH];
    double offsets[GRID_MAX_RANK * GRID_MAX_WIDTH], weights[GRID_MAX_RANK * GRID_MAX_WIDTH];
};

static double real_operand(const struct routine_arguments *arguments, int operand, int64_t index)
{
    const void *data = arguments->operands[operand];
    return arguments->type == SCALAR_CFLOAT ? ((const float *)data)[index]
                                            : ((const double *)data)[index];
}

static int64_t value_index(const struct tile *tile, int64_t key)
{
    int64_t number = key & ((INT64_C(1) << tile->tiling->number_bits) - 1);
    return number * tile->tiling->batch + tile->first_transform;
}

/* `corner` is where the point's window starts, from the tile's first cell. */
static void visit_point(struct point_walk *walk, int64_t sorted, int64_t key, const int64_t *corner)
{
    static const double one = 1;
    const struct tile *tile = walk->tile;
    const struct tiling *tiling = tile->tiling;
    for (int a = 0; a < tiling->rank; a++) {
        double offset =
            real_operand(tile->arguments, GRIDDING_OFFSETS, a * tiling->points + sorted);
        for (int i = 0; i < walk->width; i++)
            walk->offsets[a * walk->width + i] = offset;
    }
    walk->isa->polynomials(walk->weights, walk->terms, walk->width + 1, walk->offsets, walk->lanes);

    const double *weights[GRID_MAX_RANK];
    int64_t counts[GRID_MAX_RANK];
    double *first = tile->origin;
    for (int a = 0; a < GRID_MAX_RANK; a++) {
        const struct tiling_axis *axis = &tiling->axes[a];
        bool clips = walk->overlapping && a != COLUMNS;
        int64_t skipped = clips ? most(0, -corner[a]) : 0, own = a - (GRID_MAX_RANK - tiling->rank);
        counts[a] =
            (clips ? least(axis->width, tile->count[a] - corner[a]) : axis->width) - skipped;
        weights[a] = own < 0 ? &one : walk->weights + own * walk->width + skipped;
        first += (corner[a] + skipped) * axis->step;
    }
    struct window_rows window = {{.first = first,
                                  .length = padded(walk->width * tiling->axes[COLUMNS].step),
                                  .planes = counts[0],
                                  .rows = counts[1],
                                  .plane_step = tiling->axes[0].step,
                                  .row_step = tiling->axes[1].step,
                                  .plane_weights = weights[0],
                                  .row_weights = weights[1]},
                                 weights[COLUMNS],
                                 value_index(tile, key)};
    walk->visit(tile, walk->isa, &window);
}

/* `place` is the bin's first cell, from the tile's. Before the grid's start, it wraps. */
static void visit_bin(struct point_walk *walk, const int64_t *place)
{
    const struct tile *tile = walk->tile;
    const struct routine_arguments *arguments = tile->arguments;
    const struct tiling_axis *axes = tile->tiling->axes;
    int64_t bin = 0;
    for (int a = 0; a < GRID_MAX_RANK; a++) {
        int64_t cell = tile->first[a] + place[a];
        cell += cell < 0 ? axes[a].extent : 0;
        bin = bin * (axes[a].extent >> axes[a].edge_bits) + (cell >> axes[a].edge_bits);
    }
    const int64_t *keys = (const int64_t *)arguments->operands[GRIDDING_KEYS];
    const int64_t *range = (const int64_t *)arguments->operands[GRIDDING_STARTS] + bin;
    const char *values =
        walk->overlapping ? arguments->operands[GRIDDING_DATA] : arguments->results[0];
    for (int64_t i = range[0]; i < range[1] && !is_cancelled(arguments->cancelled); i++) {
        int64_t ahead = keys[least(i + PREFETCH_DISTANCE, tile->tiling->points - 1)];
        __builtin_prefetch(values + (size_t)value_index(tile, ahead) * arguments->size);
        int64_t cell = keys[i] >> tile->tiling->number_bits, corner[GRID_MAX_RANK];
        bool reaches = true;
        for (int a = COLUMNS; a >= 0; a--) {
            corner[a] = place[a] + (cell & ((1 << axes[a].edge_bits) - 1));
            reaches &= corner[a] > -axes[a].width;
            cell >>= axes[a].edge_bits;
        }
        if (reaches)
            visit_point(walk, i, keys[i], corner);
    }
}

void tile_visit_points(const struct tile *tile, bool overlapping, point_visitor *visit)
{
    const struct tiling *tiling = tile->tiling;
    int width = tiling->axes[COLUMNS].width;
    struct point_walk walk = {tile,        isa_supported(0),
                              overlapping, visit,
                              width,       .lanes = (int)padded((int64_t)tiling->rank * width)};
    for (int a = 0, index = 0; a < tiling->rank; a++)
        for (int term = 0; term <= width; term++)
            for (int i = 0; i < width; i++)
                walk.terms[term * walk.lanes + a * width + i] =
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
}
