/* Spreads values onto a grid. A tile sums every window that reaches it, so no two threads write the
 * same cell, and the result does not depend on how many there are. */
#include "server/backend/cpu/routines/gridding/tile.h"

static struct tiling spread_tiling(const struct routine_arguments *arguments)
{
    const union routine_attributes *attributes = arguments->attributes;
    int64_t grid[] = {arguments->shapes[GRIDDING_DATA]->extent[1], attributes->spread.planes,
                      attributes->spread.rows, attributes->spread.columns};
    return tiling_of(arguments, grid, attributes->spread.number_bits);
}

static void spread_point(const struct tile *tile, const struct isa *isa,
                         const struct window_rows *window)
{
    const struct tiling_axis *columns = &tile->tiling->axes[2];
    double line[TILE_MAX_LINE];
    memset(line + window->rows.length - GRID_LANES, 0, GRID_LANES * sizeof *line);
    for (int64_t t = 0; t < tile->tiling->group; t++) {
        double value[2];
        tile_load(tile, value, window->value + least(t, tile->transforms - 1));
        for (int64_t x = 0; x < columns->width; x++) {
            double weight = window->column_weights[x], *to = line + x * columns->step + 2 * t;
            to[0] = weight * value[0];
            to[1] = weight * value[1];
        }
    }
    isa->add_to_rows(&window->rows, line);
}

static void store_cells(const struct tile *tile)
{
    const struct tiling_axis *axes = tile->tiling->axes;
    for (int64_t z = 0; z < tile->count[0]; z++)
        for (int64_t y = 0; y < tile->count[1]; y++) {
            const double *row = tile->origin + z * axes[0].step + y * axes[1].step;
            int64_t index = tile_row_index(tile, z, y) + tile->first[2];
            for (int64_t t = 0; t < tile->transforms; t++, index += tiling_cells(tile->tiling))
                for (int64_t x = 0; x < tile->count[2]; x++)
                    tile_store(tile, index + x, row + x * axes[2].step + 2 * t);
        }
}

static struct phase_size measure(const struct routine_arguments *arguments)
{
    struct tiling tiling = spread_tiling(arguments);
    return tiling_measure(&tiling);
}

static void run(const struct routine_arguments *arguments, int64_t first, int64_t end, char *memory)
{
    struct tiling tiling = spread_tiling(arguments);
    for (int64_t item = first; item < end; item++) {
        struct tile tile = tile_of(arguments, &tiling, item, memory);
        memset(memory, 0, (size_t)(tile.count[0] * tiling.axes[0].step) * sizeof(double));
        tile_visit_points(&tile, true, spread_point);
        store_cells(&tile);
    }
}

CPU_ROUTINE(spread, {measure, run});
