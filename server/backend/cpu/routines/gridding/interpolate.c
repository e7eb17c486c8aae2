/* Interpolates a grid at points. A tile takes the points whose windows start in it, so its copy
 * also has the cells just after it. */
#include "server/backend/cpu/routines/gridding/tile.h"

static struct tiling interpolate_tiling(const struct routine_arguments *arguments)
{
    return tiling_of(arguments, arguments->shapes[GRIDDING_DATA]->extent,
                     arguments->attributes->interpolate.number_bits);
}

/* The padding of a row is summed too, but never used. */
static void load_cells(const struct tile *tile)
{
    const struct tiling_axis *axes = tile->tiling->axes;
    for (int64_t z = 0; z < tile->count[0] + axes[0].width - 1; z++)
        for (int64_t y = 0; y < tile->count[1] + axes[1].width - 1; y++) {
            double *row = tile->origin + z * axes[0].step + y * axes[1].step;
            int64_t index = tile_row_index(tile, z, y), count = tile->count[2] + axes[2].width - 1;
            for (int64_t t = 0; t < tile->transforms; t++, index += tiling_cells(tile->tiling))
                for (int64_t x = 0; x < count; x++) {
                    int64_t column = tile->first[2] + x;
                    column -= column < axes[2].extent ? 0 : axes[2].extent;
                    tile_load(tile, row + x * axes[2].step + 2 * t, index + column);
                }
        }
}

static void interpolate_point(const struct tile *tile, const struct isa *isa,
                              const struct window_rows *window)
{
    const struct tiling_axis *columns = &tile->tiling->axes[2];
    double line[TILE_MAX_LINE];
    isa->sum_rows(&window->rows, line);
    for (int64_t t = 0; t < tile->transforms; t++) {
        double value[2] = {0};
        for (int64_t x = 0; x < columns->width; x++) {
            const double *from = line + x * columns->step + 2 * t;
            value[0] += window->column_weights[x] * from[0];
            value[1] += window->column_weights[x] * from[1];
        }
        tile_store(tile, window->value + t, value);
    }
}

static struct phase_size measure(const struct routine_arguments *arguments)
{
    struct tiling tiling = interpolate_tiling(arguments);
    return tiling_measure(&tiling);
}

static void run(const struct routine_arguments *arguments, int64_t first, int64_t end, char *memory)
{
    struct tiling tiling = interpolate_tiling(arguments);
    memset(memory, 0, tiling.copy_bytes);
    for (int64_t item = first; item < end; item++) {
        struct tile tile = tile_of(arguments, &tiling, item, memory);
        load_cells(&tile);
        tile_visit_points(&tile, false, interpolate_point);
    }
}

CPU_ROUTINE(interpolate, {measure, run});
