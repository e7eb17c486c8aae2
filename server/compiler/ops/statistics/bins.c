/* Ops that find which interval each value lies in: histograms, digitize and interp. */
#include <math.h>

#include "server/compiler/arrays/order.h"
#include "server/compiler/arrays/update.h"
#include "server/compiler/graph/op.h"

static struct array element(struct lowering *g, struct array vector, int64_t index)
{
    return select_at(g, vector, 0, index < 0 ? index + size_of(vector) : index);
}

/* ---- Histograms ---- */

/* One axis of a histogram. */
struct binning {
    struct array edges;
    struct array index, inside; /* for each value: its bin, and whether it has one */
    int64_t count;
};

/* `count` equal bins over the range, or over all of x. They have the precision of `model`. */
static struct array equal_edges(struct lowering *g, struct array x, int64_t count,
                                struct term range, struct array model)
{
    struct array low = weak_real(g, 0), high = weak_real(g, 1);
    if (!is_none(range)) {
        if (item_count(range) != 2 || rank_of(as_array(g, range)) != 1)
            refuse_argument(g, range, "two numbers");
        low = as_array(g, item_at(g, range, 0));
        high = as_array(g, item_at(g, range, 1));
    } else if (size_of(x) > 0) {
        low = reduce(g, REDUCE_MIN, x, 1);
        high = reduce(g, REDUCE_MAX, x, 1);
    }
    low = weak(in_double(g, low).value);
    high = weak(in_double(g, high).value);
    struct array margin = where(g, apply(g, "equal", low, high), weak_real(g, 0.5), weak_int(g, 0));
    struct term edges = call_op(g, "linspace", array_term(subtract(g, low, margin)),
                                array_term(add(g, high, margin)), int_term(count + 1));
    return in_precision_of(g, generated(edges.array), model);
}

/* For equal bins: arithmetic is at most one bin off, which the edges then put right. */
static struct array equal_bin_index(struct lowering *g, struct array x, const struct binning *bins)
{
    struct array low = in_double(g, element(g, bins->edges, 0)), zero = weak_int(g, 0);
    struct array span = subtract(g, in_double(g, element(g, bins->edges, -1)), low);
    struct array place =
        multiply(g, subtract(g, in_double(g, x), low), divide(g, weak_int(g, bins->count), span));
    struct array last = weak_int(g, bins->count - 1);
    struct array index = apply(g, "clip", as_index(to_kind(g, place, KIND_INT)), zero, last);
    struct array above =
        apply(g, "greater_equal", x, gather(g, bins->edges, 0, add(g, index, weak_int(g, 1))));
    struct array below = apply(g, "less", x, gather(g, bins->edges, 0, index));
    return subtract(g, add(g, index, above), below);
}

static struct binning find_bins(struct lowering *g, struct array x, struct term bins,
                                struct term range, struct array model)
{
    require_order(g, x);
    if (bins.is == TERM_TEXT)
        refuse_argument(g, bins, "a number of bins or their edges");
    struct binning found;
    if (rank_of(as_array(g, bins)) == 0) {
        found.count = as_size(g, bins, 1);
        found.edges = equal_edges(g, x, found.count, range, model);
        found.index = equal_bin_index(g, x, &found);
        require_none(g, apply(g, "logical_not", of_neighbours(g, "greater", found.edges, 0)),
                     found.edges, "bins have no width: the range must be finite and rise");
    } else {
        found.edges = generated(as_vector(g, bins));
        found.count = size_of(found.edges) - 1;
        if (found.count < 1)
            refuse_argument(g, bins, "at least two edges");
        found.index = subtract(g, search_sorted(g, found.edges, x, true), weak_int(g, 1));
        require_none(g, of_neighbours(g, "less", found.edges, 0), found.index,
                     "bin edges are below the one before them");
    }
    /* The last bin includes its upper edge. */
    found.index =
        apply(g, "clip", as_index(found.index), weak_int(g, 0), weak_int(g, found.count - 1));
    found.inside = apply(g, "logical_and", apply(g, "greater_equal", x, element(g, found.edges, 0)),
                         apply(g, "less_equal", x, element(g, found.edges, -1)));
    return found;
}

/* The sum of the weights in each bin. */
static struct array fill_bins(struct lowering *g, const struct binning *bins, struct array weights)
{
    weights = as_summand(g, where(g, bins->inside, weights, weak_int(g, 0)));
    struct array sums = weights;
    sums.value = build_constant(g, weights.value->type, (union number){0}, SHAPE(bins->count));
    sums.value = add_rows(g, sums, bins->index, weights).value;
    return sums;
}

static struct array as_weights(struct lowering *g, struct term given, struct array x)
{
    if (is_none(given))
        return weak_int(g, 1);
    struct array weights = generated(as_array(g, given));
    if (!shape_equal(shape_of(weights), shape_of(x)))
        refuse(g, "weights has shape %s, but the values have %s", SHAPE_TEXT(weights),
               SHAPE_TEXT(x));
    return flatten(g, weights);
}

static struct array bin_widths(struct lowering *g, const struct binning *bins)
{
    return of_neighbours(g, "subtract", to_doubles(g, bins->edges), 0);
}

static struct term lower_histogram(struct lowering *g, const struct term *arg)
{
    struct array given = generated(as_array(g, arg[0])), x = flatten(g, given);
    struct array weights = as_weights(g, arg[4], given);
    struct binning bins = find_bins(g, x, arg[1], arg[2], to_kind(g, x, KIND_REAL));
    struct array sums = fill_bins(g, &bins, weights);
    if (!is_none(arg[3]) && as_bool(g, arg[3]))
        sums = divide(g, divide(g, sums, bin_widths(g, &bins)), sum(g, sums, 1));
    else if (!is_none(arg[4]) && kind_of(weights) == KIND_INT)
        sums = to_dtype(g, sums, dtype_of(weights));
    return pair_term(g, sums, bins.edges);
}

static struct term lower_histogram2d(struct lowering *g, const struct term *arg)
{
    enum { BINS = 2, RANGE, DENSITY, WEIGHTS };
    struct array points[] = {generated(as_vector(g, arg[0])), generated(as_vector(g, arg[1]))};
    if (size_of(points[0]) != size_of(points[1]))
        refuse(g, "x has shape %s, but y has %s", SHAPE_TEXT(points[0]), SHAPE_TEXT(points[1]));
    if (!is_none(arg[RANGE]) && item_count(arg[RANGE]) != 2)
        refuse_argument(g, arg[RANGE], "a range for x and one for y");
    promote(g, KIND_INT, points, 2);
    struct binning sides[2];
    for (int i = 0; i < 2; i++) {
        struct term range = is_none(arg[RANGE]) ? arg[RANGE] : item_at(g, arg[RANGE], i);
        sides[i] = find_bins(
            g, points[i], item_count(arg[BINS]) == 2 ? item_at(g, arg[BINS], i) : arg[BINS], range,
            is_none(range) ? to_kind(g, points[i], KIND_REAL) : to_doubles(g, points[i]));
    }
    struct binning cells = {
        .index = add(g, multiply(g, sides[0].index, weak_int(g, sides[1].count)), sides[1].index),
        .inside = apply(g, "logical_and", sides[0].inside, sides[1].inside),
        .count = extent_product(g, sides[0].count, sides[1].count)};
    struct array sums = fill_bins(g, &cells, to_doubles(g, as_weights(g, arg[WEIGHTS], points[0])));
    sums = reshape(g, sums, SHAPE(sides[0].count, sides[1].count));
    if (!is_none(arg[DENSITY]) && as_bool(g, arg[DENSITY])) {
        struct array areas =
            multiply(g, along(g, bin_widths(g, &sides[0]), 0, 2), bin_widths(g, &sides[1]));
        sums = divide(g, divide(g, sums, areas), sum(g, sums, all_axes(sums)));
    }
    struct term results[] = {array_term(sums), array_term(sides[0].edges),
                             array_term(sides[1].edges)};
    return tuple_term(g, results, 3);
}

static struct term lower_digitize(struct lowering *g, const struct term *arg)
{
    struct array x = generated(as_array(g, arg[0])), edges = generated(as_vector(g, arg[1]));
    require_order(g, x);
    require_order(g, edges);
    bool right = as_bool(g, arg[2]);
    if (size_of(edges) < 2)
        return array_term(search_sorted(g, edges, x, !right));
    struct array falls = apply(g, "less", element(g, edges, -1), element(g, edges, 0));
    struct array rising = where(g, falls, reverse(g, edges, 0), edges);
    struct array index = search_sorted(g, rising, x, !right);
    index = where(g, falls, subtract(g, weak_int(g, size_of(edges)), index), index);
    require_none(g, of_neighbours(g, "less", rising, 0), index,
                 "bins are out of order: they must all rise or all fall");
    return array_term(index);
}

/* ---- Interpolation ---- */

/* Brings the knots into one period, in order, and repeats the outer two beyond its ends. */
static void wrap_knots(struct lowering *g, struct array *knots, struct array *values,
                       struct array period)
{
    struct array phases = apply(g, "remainder", *knots, period);
    struct array order = argsort(g, phases, 0, false);
    int64_t count = size_of(order);
    order = stride(g, order, 0, count - 1, 1, count + 2, BOUNDARY_WRAP);
    struct array turns = apply(g, "floor_divide", subtract(g, iota(g, count + 2), weak_int(g, 1)),
                               weak_int(g, count));
    *knots = add(g, gather(g, phases, 0, order), multiply(g, turns, period));
    *values = gather(g, *values, 0, order);
}

/* On the line from (x0, y0) to (x1, y1), for real y. An infinite end must not make it NaN. */
static struct array on_chord(struct lowering *g, struct array x, struct array x0, struct array x1,
                             struct array y0, struct array y1)
{
    struct array slope = divide(g, subtract(g, y1, y0), subtract(g, x1, x0));
    struct array y = add(g, multiply(g, slope, subtract(g, x, x0)), y0);
    struct array is_y0 =
        apply(g, "logical_or", apply(g, "equal", x, x0), apply(g, "equal", y0, y1));
    struct array rescued = where(g, is_y0, y0, add(g, multiply(g, slope, subtract(g, x, x1)), y1));
    return where(g, apply(g, "isnan", y), rescued, y);
}

static struct term lower_interp(struct lowering *g, const struct term *arg)
{
    enum { X, XP, FP, LEFT, RIGHT, PERIOD };
    struct array x = to_doubles(g, as_array(g, arg[X]));
    struct array knots = to_doubles(g, as_vector(g, arg[XP]));
    struct array values = to_doubles(g, as_vector(g, arg[FP]));
    require_order(g, x);
    require_order(g, knots);
    if (size_of(knots) != size_of(values) || size_of(knots) == 0)
        refuse(g, "xp and fp must have one length, above 0, not shapes %s and %s",
               SHAPE_TEXT(knots), SHAPE_TEXT(values));
    bool periodic = !is_none(arg[PERIOD]);
    if (periodic) {
        struct array period = apply(g, "abs", to_doubles(g, as_array(g, arg[PERIOD])));
        x = apply(g, "remainder", x, period);
        require_none(g, apply(g, "equal", period, weak_int(g, 0)), x, "periods are zero");
        wrap_knots(g, &knots, &values, period);
    }

    /* gather clamps, so beyond the ends both knots are the outer one, and give its value. */
    struct array after = search_sorted(g, knots, x, true);
    struct array before = subtract(g, after, weak_int(g, 1));
    struct array x0 = gather(g, knots, 0, before), x1 = gather(g, knots, 0, after);
    struct array y0 = gather(g, values, 0, before), y1 = gather(g, values, 0, after);
    struct array y = on_chord(g, x, x0, x1, apply(g, "real", y0), apply(g, "real", y1));
    if (kind_of(values) == KIND_COMPLEX)
        y = apply(g, "complex", y,
                  on_chord(g, x, x0, x1, apply(g, "imag", y0), apply(g, "imag", y1)));
    if (!periodic && !is_none(arg[LEFT]))
        y = where(g, apply(g, "less", x, element(g, knots, 0)), as_array(g, arg[LEFT]), y);
    if (!periodic && !is_none(arg[RIGHT]))
        y = where(g, apply(g, "greater", x, element(g, knots, -1)), as_array(g, arg[RIGHT]), y);
    return array_term(where(g, apply(g, "isnan", x), x, y));
}

static const struct op ops[] = {
    ROW("histogram", "a, bins=10, range=None, density=None, weights=None", lower_histogram,
        "How many values lie in each bin, and the edges. bins is a number, or the edges."),
    ROW("histogram2d", "x, y, bins=10, range=None, density=None, weights=None", lower_histogram2d,
        "How many points lie in each cell, and the edges along x and y."),
    ROW("digitize", "x, bins, right=False", lower_digitize, "The number of each value's bin."),
    ROW("interp", "x, xp, fp, left=None, right=None, period=None", lower_interp,
        "Linear interpolation at x, between the values fp at the rising points xp.",
        .floating = true),
    {0},
};

const struct family bin_family = {"Histograms and interpolation", ops, NULL};
