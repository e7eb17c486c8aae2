/* Views of the values themselves. Where a pixel stands for many, it shows their extremes, so that
 * a single peak is never lost. */
#include <inttypes.h>
#include <math.h>

#include "client/cli/base/query.h"
#include "client/cli/base/session.h"
#include "client/cli/formats/core/samples.h"
#include "client/cli/plots/axis.h"
#include "client/cli/plots/view.h"

static const double LINE_MARGIN = 0.04;

/* The array as a matrix, which has one row if the array has one axis. */
struct grid {
    struct pooling down, across;
    size_t count;
    const char *blocks; /* statements that make v, of shape (rows, step, columns, step) */
};

static struct grid lay_out(const struct subject *subject, struct figure *figure)
{
    const c32_type *type = &subject->type;
    int64_t height = type->rank == 2 ? type->shape[0] : 1, width = type->shape[type->rank - 1];
    /* Elements are square, if the picture's proportions allow it. */
    double natural = PLOT_HEIGHT * (double)width / (double)height;
    if (type->rank == 2 && natural >= PLOT_HEIGHT / 2.0 && natural <= PLOT_WIDTH)
        figure->width = (int)natural;
    struct grid grid = {.down = pooling_of(height, PLOT_HEIGHT),
                        .across = pooling_of(width, figure->width)};
    grid.count = (size_t)(grid.down.groups * grid.across.groups);
    grid.blocks = format_text("v = pad(1.0 * x.reshape(%" PRId64 ", -1), ((0, %" PRId64
                              "), (0, %" PRId64 ")), mode='edge')\n"
                              "v = v.reshape(%" PRId64 ", %" PRId64 ", %" PRId64 ", -1)\n",
                              height, grid.down.padding, grid.across.padding, grid.down.groups,
                              grid.down.step, grid.across.groups);
    figure->rows = (int)grid.down.groups;
    figure->columns = (int)grid.across.groups;
    figure->filled_y = grid.down.filled;
    figure->filled_x = grid.across.filled;
    double rate = subject->metadata.sample_rate;
    figure->x = type->rank == 2 ? axis_of_indices(width, 0, "Axis 1")
                                : axis_of_indices(width, rate, "Index");
    figure->y = axis_reversed(axis_of_indices(height, rate, "Axis 0"));
    return grid;
}

/* For each of the functions, the least finite value of each block unless `highs_only`, and then
 * the greatest. NaN where a block has none. */
static double *extremes(const struct subject *subject, const struct grid *grid,
                        const char *const *functions, int count, bool highs_only)
{
    const char *list = "";
    for (int i = 0; i < count; i++)
        for (int high = highs_only; high < 2; high++)
            list = format_text("%s%s(where(isfinite(v), %s(v), %sinf), axis=(1, 3)), ", list,
                               high ? "max" : "min", functions[i], high ? "-" : "");
    double *values =
        query(subject->conn, subject->array, format_text("%sstack([%s])", grid->blocks, list));
    for (size_t i = 0; i < grid->count * count * (2 - highs_only); i++)
        values[i] = isinf(values[i]) ? NAN : values[i];
    return values;
}

static struct axis scale_of(const struct subject *subject, double *values, size_t count,
                            double margin, const char *label)
{
    double range = subject->style->decibels;
    if (!range)
        return axis_spanning(values, count, margin, label);
    struct axis axis = to_decibels(values, count, 20, range, "Magnitude");
    axis.to += margin * range;
    return axis;
}

void view_values(const struct subject *subject, struct figure *figure)
{
    static const char *const magnitude[] = {"abs"}, *const parts[] = {"real", "imag"};
    struct grid grid = lay_out(subject, figure);
    bool complex = sample_is_complex(subject->type.dtype), image = subject->type.rank == 2;
    bool absolute = subject->style->decibels || (complex && image);
    int traces = complex && !absolute ? 2 : 1;
    double *values = extremes(subject, &grid, absolute ? magnitude : parts, traces, image);
    if (image) {
        figure->levels = values;
        figure->scale = scale_of(subject, values, grid.count, 0, absolute ? "Magnitude" : "Value");
        return;
    }
    figure->y = scale_of(subject, values, 2 * grid.count * traces, LINE_MARGIN, "Value");
    for (int i = 0; i < traces; i++)
        figure->traces[i] =
            (struct trace){traces == 2 ? parts[i] : NULL, values + 2 * i * grid.count,
                           values + (2 * i + 1) * grid.count};
}

/* Turns one row of levels into bars of that height. */
static void raise_bars(struct figure *figure)
{
    size_t count = (size_t)figure->columns * PLOT_HEIGHT;
    double *levels = allocate(count, sizeof *levels), *phases = allocate(count, sizeof *phases);
    struct axis *y = &figure->y;
    *y = figure->scale;
    y->to += LINE_MARGIN * (y->to - y->from);
    for (size_t i = 0; i < count; i++) {
        size_t row = i / figure->columns, column = i % figure->columns;
        double height = y->to + (y->from - y->to) * ((double)row + 0.5) / PLOT_HEIGHT;
        levels[i] = height <= figure->levels[column] ? y->to : NAN;
        phases[i] = figure->phases[column];
    }
    figure->filled_y = figure->rows = PLOT_HEIGHT;
    figure->levels = levels;
    figure->phases = phases;
}

void view_phase(const struct subject *subject, struct figure *figure)
{
    struct grid grid = lay_out(subject, figure);
    /* Phases cannot be averaged, so a block has that of its largest value. */
    double *values =
        query(subject->conn, subject->array,
              format_text(
                  "%ssize = where(isfinite(v), abs(v), -inf)\n"
                  "peak = max(size, axis=(1, 3), keepdims=True)\n"
                  "stack([peak[:, 0, :, 0], max(where(size == peak, angle(v), -4), axis=(1, 3))])",
                  grid.blocks));
    for (size_t i = 0; i < grid.count; i++)
        values[i] = isinf(values[i]) ? NAN : values[i];
    figure->levels = values;
    figure->phases = values + grid.count;
    figure->scale = scale_of(subject, values, grid.count, 0, "Magnitude");
    bool linear = !subject->style->decibels;
    if (linear)
        figure->scale.from = 0;
    if (subject->type.rank == 1)
        raise_bars(figure);
    else /* hue is hard to see in the dark, so weak values are brightened */
        for (size_t i = 0; linear && i < grid.count; i++)
            values[i] = sqrt(values[i] / figure->scale.to) * figure->scale.to;
}
