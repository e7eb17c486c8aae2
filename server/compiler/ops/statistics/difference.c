/* Finite differences. */
#include <inttypes.h>

#include "server/compiler/timing/timing_rules.h"

/* A plan grows with the order. Each order doubles the rounding errors, so that no digit of a
 * double is left long before this. */
enum { MAX_ORDER = 128 };

/* What diff puts at an end of x. A single number becomes one slice. */
static struct array end_piece(struct lowering *g, struct term given, struct array x, int axis)
{
    if (is_none(given))
        return slice(g, x, axis, 0, 0);
    struct array piece = as_typed_array(g, given);
    struct shape shape = *shape_of(x);
    shape.extent[axis] = 1;
    return rank_of(piece) ? piece : broadcast(g, piece, &shape);
}

static struct array differences(struct lowering *g, struct array x, int axis)
{
    return of_neighbours(g, kind_of(x) == KIND_BOOL ? "not_equal" : "subtract", x, axis);
}

static struct term lower_diff(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[0]);
    int64_t order = as_size(g, arg[1], 0);
    if (order == 0)
        return array_term(x);
    int axis = as_axis(g, arg[2], rank_of(x));
    struct array before = end_piece(g, arg[3], x, axis);
    struct array y = concatenate(g, ARRAYS(before, x, end_piece(g, arg[4], x, axis)), axis);
    if (order >= extent_of(y, axis))
        return array_term(slice(g, y, axis, 0, 0));
    if (order > MAX_ORDER)
        arena_fail(g->arena, STATUS_LIMIT, "n may be at most %d", MAX_ORDER);
    for (int64_t i = 0; i < order; i++)
        y = differences(g, y, axis);
    double first = -(double)extent_of(before, axis);
    y.timing = timing_resample(g, x.timing,
                               (struct resampled_axis){axis, 1, 1, first, first + (double)order});
    return array_term(y);
}

/* ---- gradient ---- */

/* Samples along an axis, and the distances between neighbours: one number, or one for each pair. */
struct sampled {
    struct array f, gaps;
    int axis;
};

static struct array gaps_from(struct lowering *g, struct sampled s, int64_t start, int64_t count)
{
    return rank_of(s.gaps) ? along(g, slice(g, s.gaps, 0, start, count), s.axis, rank_of(s.f))
                           : s.gaps;
}

/* The slopes of `count` chords between neighbours. */
static struct array chords(struct lowering *g, struct sampled s, int64_t start, int64_t count)
{
    return divide(g, differences(g, slice(g, s.f, s.axis, start, count + 1), s.axis),
                  gaps_from(g, s, start, count));
}

/* For the parabola through three samples, its slope at the outer end of the chord `near`. The other
 * chord is `far`. With `inner`, its slope at the middle sample. */
static struct array parabola_slope(struct lowering *g, struct sampled s, int64_t near, int64_t far,
                                   int64_t count, bool inner)
{
    struct array gap = gaps_from(g, s, near, count), slope = chords(g, s, near, count);
    struct array share = divide(g, gap, add(g, gap, gaps_from(g, s, far, count)));
    struct array other = multiply(g, chords(g, s, far, count), inner ? share : scale(g, share, -1));
    return add(g, multiply(g, slope, (inner ? subtract : add)(g, weak_int(g, 1), share)), other);
}

static struct array slopes(struct lowering *g, struct sampled s, int64_t edge_order)
{
    int64_t extent = extent_of(s.f, s.axis), inner = extent - 2;
    if (extent <= edge_order)
        refuse(g, "axis %d needs at least %" PRId64 " elements for a gradient", s.axis,
               edge_order + 1);
    struct array parts[3];
    if (rank_of(s.gaps))
        parts[1] = parabola_slope(g, s, 0, 1, inner, true);
    else
        parts[1] =
            divide(g, subtract(g, slice(g, s.f, s.axis, 2, inner), slice(g, s.f, s.axis, 0, inner)),
                   scale(g, s.gaps, 2));
    parts[0] = edge_order == 1 ? chords(g, s, 0, 1) : parabola_slope(g, s, 0, 1, 1, false);
    parts[2] =
        edge_order == 1 ? chords(g, s, inner, 1) : parabola_slope(g, s, inner, inner - 1, 1, false);
    struct array slope = in_dtype_of(g, concatenate(g, parts, 3, s.axis), s.f);
    slope.timing = timing_resample(g, s.f.timing, (struct resampled_axis){s.axis, 1, 1, -1, 1});
    return slope;
}

/* Integers become float64, whatever their width. */
static struct array as_floats(struct lowering *g, struct term x)
{
    struct array array = as_array(g, x);
    return kind_of(array) >= KIND_REAL ? array : in_dtype_of(g, array, weak_real(g, 0));
}

static struct term lower_gradient(struct lowering *g, const struct term *arg)
{
    struct array f = as_floats(g, arg[0]);
    struct term spacings = arg[1];
    struct axes axes = as_axes(g, arg[2], rank_of(f));
    int64_t edge_order = as_size(g, arg[3], 1);
    if (edge_order > 2)
        refuse_argument(g, arg[3], "1 or 2");
    bool shared = spacings.count == 1 && rank_of(as_array(g, item_at(g, spacings, 0))) == 0;
    if (spacings.count != 0 && spacings.count != axes.count && !shared)
        refuse_as(g, ERROR_TYPE, "give one distance, or a spacing for each of the %d axes",
                  axes.count);

    struct term *items, all = new_tuple(g, axes.count, &items);
    for (int i = 0; i < axes.count; i++) {
        struct sampled s = {f, weak_real(g, 1), axes.axis[i]};
        if (spacings.count)
            s.gaps = as_floats(g, item_at(g, spacings, shared ? 0 : i));
        if (rank_of(s.gaps) && !shape_equal(shape_of(s.gaps), SHAPE(extent_of(f, s.axis))))
            refuse(g, "coordinates of shape %s do not match axis %d of shape %s",
                   SHAPE_TEXT(s.gaps), s.axis, SHAPE_TEXT(f));
        if (rank_of(s.gaps) && size_of(s.gaps))
            s.gaps = differences(g, s.gaps, 0);
        items[i] = array_term(slopes(g, s, edge_order));
    }
    return axes.count == 1 ? items[0] : all;
}

static const struct op ops[] = {
    ROW("diff", "x|a, n=1, axis=-1, prepend=None, append=None", lower_diff,
        "The differences between neighbours, taken n times."),
    ROW("gradient", "f, *varargs, axis=None, edge_order=1", lower_gradient,
        "The slope along each axis by central differences, given distances or coordinates."),
    {0},
};

const struct family difference_family = {"Differences", ops, time_as_lowered};
