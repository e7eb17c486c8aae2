#include "server/compiler/arrays/nufft/gridding.h"

#include <math.h>

#include "server/compiler/arrays/nufft/window.h"
#include "server/compiler/arrays/order.h"
#include "server/compiler/arrays/update.h"
#include "server/compiler/program/arithmetic.h"

int64_t grid_extent(int64_t wanted, int rank, int width)
{
    int64_t edge = 1 << BIN_EDGE_BITS(rank), bins = divide_up(most(wanted, width), edge);
    int64_t best = power_of_two(bins);
    for (int64_t fives = 1; fives < best; fives *= 5)
        for (int64_t odd = fives; odd < best; odd *= 3)
            best = least(best, odd * power_of_two(divide_up(bins, odd)));
    return best * edge;
}

/* Where windows start along one axis: in which cell, not yet wrapped, and how far through it, from
 * 0 to 1. Both are doubles. */
struct window_start {
    struct array cell, fraction;
};

/* A rounding error in x * cells / (2 * pi) becomes a phase error that grows with the grid. So both
 * factors are split into a short part and the rest, and the product of the short parts is exact.
 * Far coordinates are folded first by sine and cosine, whose reduction of the angle is exact. */
static struct window_start locate(struct lowering *g, struct array x, int64_t cells, int width)
{
    static const long double two_pi = 6.283185307179586476925286766559L;
    x = weak(build_convert(g, to_kind(g, x, KIND_REAL).value, SCALAR_DOUBLE));
    struct array is_far = apply(g, "greater", apply(g, "abs", x), weak_real(g, 0x1p16));
    x = where(g, is_far, apply(g, "angle", apply(g, "cis", x)), x);

    long double factor = (long double)cells / two_pi;
    double short_factor = (float)factor;
    struct array stretched = scale(g, x, 0x1p27 + 1); /* Veltkamp's split */
    struct array short_x = subtract(g, stretched, subtract(g, stretched, x));
    struct array exact = scale(g, short_x, short_factor);
    struct array rest = add(g, scale(g, subtract(g, x, short_x), short_factor),
                            scale(g, x, (double)(factor - short_factor)));

    struct array whole = apply(g, "floor", exact);
    rest = add(g, add(g, subtract(g, exact, whole), rest), weak_real(g, 1 - width / 2.0));
    struct array more = apply(g, "floor", rest);
    return (struct window_start){add(g, whole, more), subtract(g, rest, more)};
}

/* A point that is not finite gets cell 0. Its fraction is NaN, and so are its weights. */
static struct array wrapped_cell(struct lowering *g, struct array cell, int64_t cells)
{
    struct array extent = weak_real(g, (double)cells);
    cell = subtract(g, cell, multiply(g, apply(g, "floor", divide(g, cell, extent)), extent));
    cell = where(g, apply(g, "isfinite", cell), cell, weak_real(g, 0));
    return weak(build_convert(g, cell.value, SCALAR_INT));
}

/* As kernels/routines/gridding/bins.h describes. */
static struct array cell_numbers(struct lowering *g, const struct array *coordinates,
                                 const struct shape *cells, int width)
{
    int bits = BIN_EDGE_BITS(cells->rank);
    struct array bin = weak_int(g, 0), place = bin, edge = weak_int(g, 1 << bits);
    for (int axis = 0; axis < cells->rank; axis++) {
        int64_t extent = cells->extent[axis];
        struct array cell =
            wrapped_cell(g, locate(g, coordinates[axis], extent, width).cell, extent);
        bin = add(g, multiply(g, bin, weak_int(g, extent >> bits)),
                  apply(g, "right_shift", cell, weak_int(g, bits)));
        place = add(g, multiply(g, place, edge),
                    apply(g, "bitwise_and", cell, weak_int(g, (1 << bits) - 1)));
    }
    return add(g, multiply(g, bin, weak_int(g, 1 << cells->rank * bits)), place);
}

struct sorted_points sort_points(struct lowering *g, const struct array *coordinates,
                                 const struct shape *cells, int width, bool single)
{
    int rank = cells->rank, bin_bits = rank * BIN_EDGE_BITS(rank);
    struct row_order order =
        order_rows(g, cell_numbers(g, coordinates, cells, width), shape_count(cells));
    struct array first_keys = multiply(g, iota(g, (shape_count(cells) >> bin_bits) + 1),
                                       weak_int(g, INT64_C(1) << (bin_bits + order.number_bits)));

    /* Each point is located again in its new place, which takes less memory than keeping that. */
    struct array sorted[GRID_MAX_RANK];
    for (int axis = 0; axis < rank; axis++) {
        struct array x = gather(g, coordinates[axis], 0, order.numbers);
        struct array fraction = locate(g, x, cells->extent[axis], width).fraction;
        struct array offset = subtract(g, scale(g, fraction, 2), weak_real(g, 1));
        sorted[axis] = weak(build_convert(g, offset.value, kind_scalar(KIND_REAL, single)));
    }
    return (struct sorted_points){.cells = *cells,
                                  .keys = order.keys,
                                  .offsets = stack(g, sorted, rank, 0),
                                  .starts = search_sorted(g, order.keys, first_keys, false),
                                  .polynomials = window_polynomials(g, width, rank, single),
                                  .number_bits = order.number_bits};
}

/* The shape that the routines give a grid: the batch, and then always three axes. */
static struct shape routine_shape(int64_t batch, const struct shape *cells)
{
    struct shape shape = {1 + GRID_MAX_RANK, {batch, 1, 1, 1}};
    for (int axis = 0; axis < cells->rank; axis++)
        shape.extent[shape.rank - cells->rank + axis] = cells->extent[axis];
    return shape;
}

static struct array call_gridding(struct lowering *g, const struct call *call, struct array data,
                                  const struct sorted_points *points)
{
    struct value **results = call_routine(
        g, call, ARRAYS(data, points->keys, points->offsets, points->starts, points->polynomials));
    struct array result = derive(results[0], &data, 1);
    return result;
}

struct array spread_values(struct lowering *g, struct array values,
                           const struct sorted_points *points)
{
    struct shape shape = routine_shape(extent_of(values, 0), &points->cells);
    const struct call *call =
        CALL(spread, .number_bits = points->number_bits, .planes = shape.extent[1],
             .rows = shape.extent[2], .columns = shape.extent[3]);
    struct array grid = call_gridding(g, call, reverse_axes(g, values), points);
    shape.rank = 1;
    for (int axis = 0; axis < points->cells.rank; axis++)
        shape_push(g, &shape, points->cells.extent[axis]);
    return reshape(g, grid, &shape);
}

struct array interpolate_grid(struct lowering *g, struct array grid,
                              const struct sorted_points *points)
{
    struct shape shape = routine_shape(extent_of(grid, 0), &points->cells);
    const struct call *call = CALL(interpolate, .number_bits = points->number_bits);
    return reverse_axes(g, call_gridding(g, call, reshape(g, grid, &shape), points));
}
