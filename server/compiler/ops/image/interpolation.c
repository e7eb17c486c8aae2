/* scipy.ndimage's interpolation by B-splines. A spline of order n weighs n + 1 coefficients along
 * each axis, its *taps*. Above order 1 the coefficients come from the samples by a *prefilter*. */
#include <math.h>

#include "server/compiler/ops/image/neighbourhood.h"

enum {
    MAX_ORDER = 5,
    /* SciPy pads by this much before the prefilter, in modes that the prefilter does not have. */
    PREFILTER_PADDING = 12,
    /* The prefilter's response has fallen below 2^-56 this far from its centre, at any order. */
    PREFILTER_REACH = 64,
    /* The gathers of one point that are unrolled. Those of further axes are summed in a loop. */
    MAX_UNROLLED_TAPS = 32,
};

static int as_order(struct lowering *g, struct term order)
{
    int64_t number = as_int(g, order);
    if (number < 0 || number > MAX_ORDER)
        refuse_argument(g, order, "from 0 to 5");
    return (int)number;
}

/* ---- The prefilter ---- */

/* The prefilter's impulse response, cut where it falls below the image's precision. As a FIR
 * filter it keeps a NaN or a strong sample from reaching the whole image. */
static struct array prefilter_weights(struct lowering *g, const struct image *image, int order)
{
    /* The roots inside the unit circle of the sampled B-spline's z-transform. */
    static const double poles[][2] = {[2] = {-0.17157287525380990240},
                                      [3] = {-0.26794919243112270647},
                                      [4] = {-0.36134122590022017709, -0.013725429297339121360},
                                      [5] = {-0.43057534709997379185, -0.043096288203264653823}};
    double line[2 * PREFILTER_REACH + 1] = {[PREFILTER_REACH] = 1};
    for (int which = 0; which < order / 2; which++) {
        double z = poles[order][which];
        for (int i = 1; i <= 2 * PREFILTER_REACH; i++)
            line[i] += z * line[i - 1];
        for (int i = 2 * PREFILTER_REACH - 1; i >= 0; i--)
            line[i] += z * line[i + 1];
        for (int i = 0; i <= 2 * PREFILTER_REACH; i++)
            line[i] *= (1 - z) * (1 - z);
    }
    double negligible = scalar_is_single(image->x.value->type) ? 0x1p-26 : 0x1p-55;
    int first = 0;
    while (fabs(line[first]) < negligible)
        first++;
    return image_table(g, image, line + first, 2 * (PREFILTER_REACH - first) + 1);
}

static struct array prefilter(struct lowering *g, struct image image, uint32_t axes, int order,
                              enum image_mode mode)
{
    if (order < 2)
        return image.x;
    if (mode == MODE_NEAREST)
        mode = MODE_REFLECT;
    else if (mode != MODE_REFLECT && mode != MODE_GRID_WRAP)
        mode = MODE_MIRROR;
    struct array weights = prefilter_weights(g, &image, order);
    struct filter_pass passes[MAX_RANK];
    int count = 0;
    for (int axis = 0; axis < rank_of(image.x); axis++)
        if (axes >> axis & 1 && extent_of(image.x, axis) > 1)
            passes[count++] =
                (struct filter_pass){.window = {axis, size_of(weights), size_of(weights) / 2, mode},
                                     .reduction = {.reducer = REDUCE_SUM, .weights = &weights}};
    image.dtype = dtype_of(image.x); /* so that nothing is rounded to integers between passes */
    return filter_separably(g, &image, passes, count);
}

static struct term lower_spline_filter(struct lowering *g, const struct term *arg)
{
    bool one_axis = g->op->variant;
    struct image image = as_image(g, arg[0], arg[2 + one_axis], int_term(0), KIND_REAL, false);
    uint32_t axes = one_axis ? 1U << as_axis(g, arg[2], rank_of(image.x)) : all_axes(image.x);
    enum image_mode mode = as_image_mode(g, arg[3 + one_axis]);
    return image_result(g, &image, prefilter(g, image, axes, as_order(g, arg[1]), mode));
}

/* ---- Taps ---- */

struct spline {
    struct image image; /* its x is the coefficients */
    int order;
    enum image_mode mode;
    int64_t padding; /* coefficients before the first sample, on each axis */
};

/* From the parameters that all the ops have, after the first two. */
static struct spline read_spline(struct lowering *g, const struct term *arg)
{
    enum { OUTPUT = 2, ORDER, MODE, CVAL, PREFILTER };
    struct spline spline = {.image = as_image(g, arg[0], arg[OUTPUT], arg[CVAL], KIND_REAL, false),
                            .order = as_order(g, arg[ORDER]),
                            .mode = as_image_mode(g, arg[MODE])};
    struct array *x = &spline.image.x;
    if (rank_of(*x) == 0)
        refuse(g, "input must have at least one axis");
    if (!as_bool(g, arg[PREFILTER]) || spline.order < 2 || size_of(*x) == 0)
        return spline;
    if (spline.mode == MODE_NEAREST || spline.mode == MODE_GRID_CONSTANT)
        spline.padding = PREFILTER_PADDING;
    for (int axis = 0; axis < rank_of(*x); axis++)
        *x = extend_image(g, *x, axis, (int64_t[]){spline.padding, spline.padding}, spline.mode,
                          spline.image.cval);
    *x = prefilter(g, spline.image, all_axes(*x), spline.order, spline.mode);
    return spline;
}

/* The coefficients along one axis that some points weigh. */
struct spline_taps {
    struct array index[MAX_ORDER + 1], weight[MAX_ORDER + 1];
    struct array is_inside[MAX_ORDER + 1]; /* where not, `cval` is weighed instead */
    struct array has_value;                /* where not, the point's result is `cval` */
};

static struct array is_between(struct lowering *g, struct array x, int64_t low, int64_t high)
{
    return apply(g, "logical_and", apply(g, "greater_equal", x, weak_int(g, low)),
                 apply(g, "less_equal", x, weak_int(g, high)));
}

/* Brings a coordinate to within a sample of an axis of that extent, where the mode repeats it. */
static struct array fold_coordinate(struct lowering *g, struct array at, int64_t extent,
                                    enum image_mode mode)
{
    struct array last = weak_int(g, extent - 1), end = weak_int(g, extent);
    if (mode == MODE_CONSTANT || mode == MODE_GRID_CONSTANT || mode == MODE_NEAREST)
        return apply(g, "clip", at, weak_int(g, -MAX_ORDER), weak_int(g, extent + MAX_ORDER));
    if (extent == 1)
        return scale(g, at, 0);
    if (mode == MODE_GRID_WRAP)
        return apply(g, "remainder", at, end);
    if (mode == MODE_WRAP) { /* the first and last samples are one point */
        struct array past = apply(g, "remainder", apply(g, "abs", at), last);
        past = where(g, apply(g, "less", at, weak_int(g, 0)), subtract(g, last, past), past);
        return where(g, is_between(g, at, 0, extent - 1), at, past);
    }
    bool mirrors = mode == MODE_MIRROR;
    /* SciPy turns a negative coordinate back at the last sample, and a positive one a sample later.
     * At order 0 that decides which way a tie is rounded. */
    struct array turn = mirrors ? where(g, apply(g, "less", at, weak_int(g, 0)), last, end) : end;
    at = apply(g, "remainder", mirrors ? apply(g, "abs", at) : at,
               weak_int(g, 2 * (extent - mirrors)));
    return where(g, apply(g, "less", at, turn), at,
                 subtract(g, weak_int(g, 2 * extent - 1 - mirrors), at));
}

/* The same for the index of a tap, which then lies on the axis. */
static struct array fold_index(struct lowering *g, struct array index, int64_t extent,
                               enum image_mode mode)
{
    struct array zero = weak_int(g, 0), end = weak_int(g, extent);
    if (mode == MODE_NEAREST || mode == MODE_GRID_CONSTANT || extent == 1)
        return apply(g, "clip", index, zero, weak_int(g, extent - 1));
    bool is_short = extent <= MAX_ORDER; /* then a tap may be more than one period out */
    if (mode == MODE_GRID_WRAP && is_short)
        return apply(g, "remainder", index, end);
    if (mode == MODE_GRID_WRAP)
        return where(g, apply(g, "less", index, zero), add(g, index, end),
                     where(g, apply(g, "less", index, end), index, subtract(g, index, end)));
    int64_t repeats_edge = mode == MODE_REFLECT, period = 2 * (extent - 1 + repeats_edge);
    index = is_short ? apply(g, "remainder", index, weak_int(g, period))
                     : apply(g, "maximum", index, subtract(g, weak_int(g, -repeats_edge), index));
    return apply(g, "minimum", index, subtract(g, weak_int(g, period - repeats_edge), index));
}

/* The B-spline's values at `fraction` past a knot, by the recurrence of Cox and de Boor. */
static void find_weights(struct lowering *g, struct array fraction, int order, struct array *weight)
{
    weight[0] = weak_int(g, 1);
    for (int degree = 1; degree <= order; degree++) {
        struct array carried = {0};
        for (int j = 0; j < degree; j++) {
            struct array share = scale(g, weight[j], 1.0 / degree);
            weight[j] = multiply(g, share, subtract(g, weak_int(g, j + 1), fraction));
            weight[j] = j ? add(g, weight[j], carried) : weight[j];
            carried = multiply(g, share, add(g, fraction, weak_int(g, degree - 1 - j)));
        }
        weight[degree] = carried;
    }
}

static struct spline_taps find_taps(struct lowering *g, const struct spline *spline, int axis,
                                    struct array at)
{
    int64_t extent = extent_of(spline->image.x, axis);
    struct spline_taps taps;
    at = to_dtype(g, at, DTYPE_FLOAT64);
    if (spline->padding)
        at = add(g, at, weak_int(g, spline->padding));
    at = fold_coordinate(g, at, extent, spline->mode);
    taps.has_value = spline->mode == MODE_CONSTANT ? is_between(g, at, 0, extent - 1)
                                                   : apply(g, "equal", at, at);
    if (spline->order % 2 == 0) /* the knots then lie between the samples */
        at = add(g, at, weak_real(g, 0.5));
    struct array knot = apply(g, "floor", at);
    find_weights(g, in_image_precision(g, &spline->image, subtract(g, at, knot)), spline->order,
                 taps.weight);
    knot = as_index(to_dtype(g, knot, DTYPE_INT64));
    for (int j = 0; j <= spline->order; j++) {
        struct array index = add(g, knot, weak_int(g, j - spline->order / 2));
        taps.index[j] = fold_index(g, index, extent, spline->mode);
        taps.is_inside[j] = is_between(g, index, 0, extent - 1);
    }
    return taps;
}

/* Adds tap j's share to the total. `value` is the coefficient there. */
static struct array add_tap(struct lowering *g, const struct spline *spline,
                            const struct spline_taps *taps, int j, struct array value,
                            struct array total)
{
    if (spline->mode == MODE_GRID_CONSTANT)
        value = where(g, taps->is_inside[j], value, spline->image.cval);
    if (spline->order > 0)
        value = multiply(g, value, taps->weight[j]);
    return j ? add(g, total, value) : value;
}

/* Unlike the filters, SciPy's interpolation rounds integers to the nearest, and saturates. */
static struct term spline_result(struct lowering *g, const struct spline *spline, struct array y)
{
    enum dtype dtype = spline->image.dtype;
    if (dtype_scalar(dtype) == SCALAR_INT) {
        y = apply(g, "trunc", add(g, y, apply(g, "copysign", weak_real(g, 0.5), y)));
        if (dtypes[dtype].size < 8)
            y = apply(g, "clip", y, weak_int(g, least_integer(dtype)),
                      weak_int(g, greatest_integer(dtype)));
    }
    return image_result(g, &spline->image, y);
}

/* ---- At any points ---- */

struct scattered_points {
    const struct spline *spline;
    struct array coefficients; /* flat, as one row */
    struct spline_taps taps[MAX_RANK];
    int looped; /* along this many leading axes, each row of the points takes a single tap */
};

/* The weighted sum over the taps of this axis and the later ones. `position` is the flat index
 * along the earlier ones. */
static struct array sum_taps(struct lowering *g, const struct scattered_points *points, int axis,
                             struct array position)
{
    const struct spline *spline = points->spline;
    struct array x = spline->image.x, total = {0};
    if (axis == rank_of(x))
        return gather_along(g, points->coefficients, 1, position);
    const struct spline_taps *taps = &points->taps[axis];
    struct array stride = weak_int(g, count_along(x, ~0U << (axis + 1)));
    for (int j = 0; j <= (axis < points->looped ? 0 : spline->order); j++) {
        struct array here = multiply(g, taps->index[j], stride);
        here = axis ? add(g, position, here) : here;
        total = add_tap(g, spline, taps, j, sum_taps(g, points, axis + 1, here), total);
    }
    return total;
}

/* Makes tap 0 the one whose number is `choice`. */
static void choose_tap(struct lowering *g, struct spline_taps *taps, int order, struct array choice)
{
    for (int j = 1; j <= order; j++) {
        struct array is_chosen = apply(g, "equal", choice, weak_int(g, j));
        taps->index[0] = where(g, is_chosen, taps->index[j], taps->index[0]);
        taps->weight[0] = where(g, is_chosen, taps->weight[j], taps->weight[0]);
        taps->is_inside[0] = where(g, is_chosen, taps->is_inside[j], taps->is_inside[0]);
    }
}

static struct term lower_map_coordinates(struct lowering *g, const struct term *arg)
{
    struct spline spline = read_spline(g, arg);
    struct array x = spline.image.x, coordinates = as_array(g, arg[1]);
    int rank = rank_of(x), width = spline.order + 1;
    if (kind_of(coordinates) == KIND_COMPLEX)
        refuse_type(g, arg[1], "real");
    if (rank_of(coordinates) < 2 || extent_of(coordinates, 0) != rank)
        refuse(g, "coordinates must hold an array for each of the input's %d axes, not shape %s",
               rank, SHAPE_TEXT(coordinates));
    struct shape shape = shape_without(shape_of(coordinates), 1);

    struct scattered_points points = {&spline, reshape(g, x, SHAPE(1, size_of(x))), .looped = 0};
    int64_t rows = 1;
    for (; pow(width, rank - points.looped) > MAX_UNROLLED_TAPS; points.looped++)
        rows *= width;
    struct array row = along(g, iota(g, rows), 0, 2), has_value = {0};
    for (int axis = 0; axis < rank; axis++) {
        struct array at = flatten(g, as_array(g, item_at(g, arg[1], axis)));
        points.taps[axis] = find_taps(g, &spline, axis, broadcast(g, at, SHAPE(rows, size_of(at))));
        struct array has = points.taps[axis].has_value;
        has_value = axis ? apply(g, "logical_and", has_value, has) : has;
        if (axis < points.looped) {
            choose_tap(g, &points.taps[axis], spline.order,
                       apply(g, "remainder", row, weak_int(g, width)));
            row = apply(g, "floor_divide", row, weak_int(g, width));
        }
    }
    /* Of a point with no value, only the first row gives `cval`. */
    struct array is_first = apply(g, "equal", along(g, iota(g, rows), 0, 2), weak_int(g, 0));
    struct array y = where(g, has_value, sum_taps(g, &points, 0, weak_int(g, 0)),
                           where(g, is_first, spline.image.cval, weak_int(g, 0)));
    return spline_result(g, &spline, reshape(g, sum(g, y, 1), &shape));
}

/* ---- On a grid, one axis after another ---- */

/* `positions` has a vector of coordinates for each axis. */
static struct term resample_grid(struct lowering *g, const struct spline *spline,
                                 const struct array *positions)
{
    struct array y = spline->image.x, has_value = {0};
    int rank = rank_of(y);
    for (int axis = 0; axis < rank; axis++) {
        struct array at = at_least_rank(g, along(g, positions[axis], axis, rank), rank),
                     total = {0};
        struct spline_taps taps = find_taps(g, spline, axis, at);
        for (int j = 0; j <= spline->order; j++)
            total = add_tap(g, spline, &taps, j, gather_along(g, y, axis, taps.index[j]), total);
        y = total;
        has_value = axis ? apply(g, "logical_and", has_value, taps.has_value) : taps.has_value;
    }
    return spline_result(g, spline, where(g, has_value, y, spline->image.cval));
}

static struct term lower_shift(struct lowering *g, const struct term *arg)
{
    struct spline spline = read_spline(g, arg);
    struct array input = as_array(g, arg[0]), positions[MAX_RANK] = {0};
    for (int axis = 0; axis < rank_of(input); axis++) {
        struct array shift = as_array(g, item_for_axis(g, arg[1], axis, rank_of(input)));
        if (rank_of(shift) || kind_of(shift) == KIND_COMPLEX)
            refuse_argument(g, arg[1], "a real number, or one for each axis");
        positions[axis] =
            subtract(g, iota(g, extent_of(input, axis)), to_dtype(g, shift, DTYPE_FLOAT64));
    }
    return resample_grid(g, &spline, positions);
}

static struct term lower_zoom(struct lowering *g, const struct term *arg)
{
    enum { GRID_MODE = 7 };
    struct spline spline = read_spline(g, arg);
    struct array input = as_array(g, arg[0]), positions[MAX_RANK] = {0};
    /* The ends that meet are the outer samples, or with grid_mode the outer edges of their cells.
     */
    double edge = as_bool(g, arg[GRID_MODE]) ? 0.5 : 0;
    for (int axis = 0; axis < rank_of(input); axis++) {
        double extent = (double)extent_of(input, axis);
        double count = rint(extent * as_real(g, item_for_axis(g, arg[1], axis, rank_of(input))));
        if (!(count >= 0 && count <= (double)MAX_ELEMENTS))
            refuse_argument(g, arg[1], "positive, and not so large that the result is too");
        double span = count - 1 + 2 * edge, step = span ? (extent - 1 + 2 * edge) / span : 1;
        struct array at = scale(g, add(g, iota(g, (int64_t)count), weak_real(g, edge)), step);
        at = subtract(g, at, weak_real(g, edge));
        /* Rounding must not take the last point outside the image. */
        positions[axis] = edge ? at : apply(g, "minimum", at, weak_real(g, extent - 1));
    }
    return resample_grid(g, &spline, positions);
}

#define SPLINE "output=None, order=3, mode='constant', cval=0.0, prefilter=True"

static const struct op ops[] = {
    NDIMAGE_ROW("map_coordinates", "input, coordinates, " SPLINE, lower_map_coordinates,
                "Interpolates an image at any points, by a spline of order 0 to 5."),
    ROW("ndimage.shift", "input, shift, " SPLINE, lower_shift,
        "Moves an image by any number of samples, as map_coordinates would."),
    ROW("ndimage.zoom", "input, zoom, " SPLINE ", grid_mode=False", lower_zoom,
        "Resizes an image by a factor, as map_coordinates would."),
    NDIMAGE_ROW("spline_filter", "input, order=3, output='float64', mode='mirror'",
                lower_spline_filter,
                "An image's spline coefficients, for use with prefilter=False."),
    NDIMAGE_ROW("spline_filter1d", "input, order=3, axis=-1, output='float64', mode='mirror'",
                lower_spline_filter, "The spline coefficients along an axis.", .variant = true),
    {0},
};

const struct family spline_family = {"Images", ops, NULL};
