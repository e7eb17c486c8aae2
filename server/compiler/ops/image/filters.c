/* The filters of scipy.ndimage. */
#include <inttypes.h>
#include <math.h>

#include "server/compiler/ops/image/neighbourhood.h"
#include "server/compiler/timing/timing_rules.h"

enum { MAX_GAUSSIAN_RADIUS = 1 << 20, MAX_GAUSSIAN_ORDER = 64 };

/* The variants of the rows, as bits. The 1d forms have `axis` as their third parameter. */
enum { ONE_AXIS = 1, CONVOLVES = 2, MINIMUM = 4, MAXIMUM = 8 };

static struct axes filtered_axes(struct lowering *g, struct term axes, int rank)
{
    if (!(g->op->variant & ONE_AXIS))
        return as_axes(g, axes, rank);
    struct axes one = {0};
    axes_push(&one, as_axis(g, axes, rank));
    return one;
}

/* A positive origin moves the window towards the start of the axis. */
static struct axis_window place_window(struct lowering *g, int axis, int64_t size,
                                       struct term origin, struct term mode)
{
    int64_t shift = as_int(g, origin), lowest = -(size / 2), highest = (size - 1) / 2;
    if (shift < lowest || shift > highest)
        refuse(g,
               "origin must be from %" PRId64 " to %" PRId64 " for a window of %" PRId64
               ", not %" PRId64,
               lowest, highest, size, shift);
    int64_t before = size / 2 + shift;
    return (struct axis_window){axis, size, g->op->variant & CONVOLVES ? size - 1 - before : before,
                                as_image_mode(g, mode)};
}

/* The windows that an array of weights covers. As in SciPy, its axes are the filtered ones in
 * rising order, and so are the origins if all axes are filtered. */
static void place_footprint(struct lowering *g, struct term footprint, const struct axes *axes,
                            int rank, struct term origin, struct term mode,
                            struct axis_window *windows)
{
    struct array weights = as_array(g, footprint);
    if (rank_of(weights) != axes->count || size_of(weights) == 0)
        refuse(g, "%s must have %d axes, none of them empty, but has shape %s", footprint.name,
               axes->count, SHAPE_TEXT(weights));
    for (int i = 0; i < axes->count; i++) {
        int axis = axes->count == rank ? i : axes->axis[i];
        int64_t size = extent_of(weights, __builtin_popcount(axes->mask & ((1U << axis) - 1)));
        windows[i] = place_window(g, axis, size, item_for_axis(g, origin, i, axes->count),
                                  item_for_axis(g, mode, i, axes->count));
    }
}

/* ---- Weights ---- */

static struct term lower_correlate(struct lowering *g, const struct term *arg)
{
    enum { OUTPUT = 2, MODE, CVAL, ORIGIN, AXES };
    bool one_axis = g->op->variant & ONE_AXIS, convolves = g->op->variant & CONVOLVES;
    const struct term *rest = arg + one_axis;
    struct array weights = as_array(g, arg[1]);
    struct image image = as_image(g, arg[0], rest[OUTPUT], rest[CVAL], kind_of(weights), false);
    struct axes axes = filtered_axes(g, arg[one_axis ? 2 : AXES], rank_of(image.x));
    struct axis_window windows[MAX_RANK];
    place_footprint(g, arg[1], &axes, rank_of(image.x), rest[ORIGIN], rest[MODE], windows);

    weights = in_image_precision(g, &image, weights);
    if (!convolves && kind_of(weights) == KIND_COMPLEX)
        weights = conjugate(g, weights);
    for (int axis = 0; convolves && axis < rank_of(weights); axis++)
        weights = reverse(g, weights, axis);
    /* SciPy's 1d forms multiply by zeros too. */
    struct window_reduction how = {REDUCE_SUM, &weights, .skips_zeros = !one_axis};
    struct array y = filter_windows(g, &image, windows, axes.count, &how);
    return image_result(g, &image, kind_of(weights) > kind_of(y) ? to_kind(g, y, KIND_COMPLEX) : y);
}

/* A pass whose weights are centred on the output. There is an odd count of them. */
static struct filter_pass centred_pass(struct lowering *g, const struct image *image, int axis,
                                       const double *weights, int64_t count, struct term mode)
{
    struct array table = image_table(g, image, weights, count);
    return (struct filter_pass){
        .window = {axis, count, count / 2, as_image_mode(g, mode)},
        .reduction = {.reducer = REDUCE_SUM,
                      .weights = arena_copy(g->arena, &table, sizeof table)}};
}

/* The weights that correlate with a derivative of a Gaussian, whose own samples add up to 1. */
static double *gaussian_weights(struct lowering *g, double sigma, int64_t order, int64_t radius)
{
    double *weights = arena_new(g->arena, double, 2 * radius + 1), total = 0;
    for (int64_t i = -radius; i <= radius; i++) {
        double u = (double)i / sigma, bell = exp(-u * u / 2);
        /* The derivatives are the bell times Hermite polynomials, which this recurrence gives. */
        double previous = 0, derivative = bell;
        for (int64_t n = 0; n < order; n++) {
            double next = (u * derivative - (double)n * previous / sigma) / sigma;
            previous = derivative;
            derivative = next;
        }
        weights[radius + i] = derivative;
        total += bell;
    }
    for (int64_t i = 0; i <= 2 * radius; i++)
        weights[i] /= total;
    return weights;
}

static struct term lower_gaussian(struct lowering *g, const struct term *arg)
{
    enum { ORDER = 2, OUTPUT, MODE, CVAL, TRUNCATE, RADIUS, AXES };
    bool one_axis = g->op->variant & ONE_AXIS;
    const struct term *rest = arg + one_axis;
    struct image image = as_image(g, arg[0], rest[OUTPUT], rest[CVAL], KIND_REAL, false);
    struct axes axes = filtered_axes(g, arg[one_axis ? 2 : AXES], rank_of(image.x));
    struct filter_pass passes[MAX_RANK];
    int count = 0;
    for (int i = 0; i < axes.count; i++) {
        double sigma = as_real(g, item_for_axis(g, arg[1], i, axes.count));
        int64_t order = as_size(g, item_for_axis(g, rest[ORDER], i, axes.count), 0);
        struct term given = item_for_axis(g, rest[RADIUS], i, axes.count);
        struct term mode = item_for_axis(g, rest[MODE], i, axes.count);
        if (sigma <= 1e-15 && !one_axis) /* SciPy leaves such an axis alone */
            continue;
        if (!(sigma > 0))
            refuse(g, "sigma must be positive, not %g", sigma);
        double radius = is_none(given) ? trunc(as_real(g, rest[TRUNCATE]) * sigma + 0.5)
                                       : (double)as_size(g, given, 0);
        if (!(radius >= 0 && radius <= MAX_GAUSSIAN_RADIUS))
            refuse(g, "the radius, by default truncate * sigma, must be from 0 to %d, not %g",
                   MAX_GAUSSIAN_RADIUS, radius);
        if (order > MAX_GAUSSIAN_ORDER)
            refuse(g, "order must be at most %d, not %" PRId64, MAX_GAUSSIAN_ORDER, order);
        passes[count++] = centred_pass(g, &image, axes.axis[i],
                                       gaussian_weights(g, sigma, order, (int64_t)radius),
                                       2 * (int64_t)radius + 1, mode);
    }
    return image_result(g, &image, filter_separably(g, &image, passes, count));
}

static struct term lower_sobel(struct lowering *g, const struct term *arg)
{
    enum { AXIS = 1, OUTPUT, MODE, CVAL };
    struct image image = as_image(g, arg[0], arg[OUTPUT], arg[CVAL], KIND_REAL, false);
    int rank = rank_of(image.x), first = as_axis(g, arg[AXIS], rank);
    struct filter_pass passes[MAX_RANK];
    for (int i = 0; i < rank; i++) {
        int axis = i == 0 ? first : i - (i <= first);
        passes[i] = centred_pass(g, &image, axis, i ? (double[]){1, 2, 1} : (double[]){-1, 0, 1}, 3,
                                 item_for_axis(g, arg[MODE], axis, rank));
    }
    return image_result(g, &image, filter_separably(g, &image, passes, rank));
}

static struct term lower_laplace(struct lowering *g, const struct term *arg)
{
    enum { OUTPUT = 1, MODE, CVAL, AXES };
    struct image image = as_image(g, arg[0], arg[OUTPUT], arg[CVAL], KIND_REAL, false);
    struct axes axes = as_axes(g, arg[AXES], rank_of(image.x));
    struct array total = image.x;
    for (int i = 0; i < axes.count; i++) {
        struct filter_pass pass = centred_pass(g, &image, axes.axis[i], (double[]){1, -2, 1}, 3,
                                               item_for_axis(g, arg[MODE], i, axes.count));
        struct array derivative = filter_separably(g, &image, &pass, 1);
        total = i ? add(g, total, derivative) : derivative;
    }
    total.timing = image.x.timing;
    return image_result(g, &image, total);
}

/* ---- Means and extremes ---- */

static enum reducer variant_reducer(struct lowering *g)
{
    int variant = g->op->variant;
    return variant & MINIMUM ? REDUCE_MIN : variant & MAXIMUM ? REDUCE_MAX : REDUCE_SUM;
}

static struct term filter_footprint(struct lowering *g, const struct image *image,
                                    struct term footprint, const struct axes *axes,
                                    struct term origin, struct term mode)
{
    struct axis_window windows[MAX_RANK];
    place_footprint(g, footprint, axes, rank_of(image->x), origin, mode, windows);
    struct array chosen = to_dtype(g, as_array(g, footprint), DTYPE_BOOL);
    struct window_reduction how = {variant_reducer(g), &chosen, true};
    struct array y = filter_windows(g, image, windows, axes->count, &how);
    struct array any = reduce(g, REDUCE_MAX, chosen, all_axes(chosen));
    require_none(g, apply(g, "logical_not", any), y, "footprints have no true element");
    return image_result(g, image, y);
}

/* The N-D minimum and maximum have `footprint` where the 1d forms have `axis`. */
static struct term lower_box(struct lowering *g, const struct term *arg)
{
    enum { OUTPUT = 2, MODE, CVAL, ORIGIN, AXES };
    enum reducer reducer = variant_reducer(g);
    bool one_axis = g->op->variant & ONE_AXIS, compares = reducer != REDUCE_SUM;
    const struct term *rest = arg + (one_axis || compares);
    if (compares)
        require_order(g, as_array(g, arg[0]));
    struct image image = as_image(g, arg[0], rest[OUTPUT], rest[CVAL], KIND_REAL, compares);
    struct axes axes = filtered_axes(g, one_axis ? arg[2] : rest[AXES], rank_of(image.x));
    if (compares && !one_axis && !is_none(arg[2])) {
        if (!is_none(arg[1]))
            warn(g, "size is ignored, because there is a footprint");
        return filter_footprint(g, &image, arg[2], &axes, rest[ORIGIN], rest[MODE]);
    }
    if (is_none(arg[1]))
        refuse(g, "it needs a size%s", compares && !one_axis ? " or a footprint" : "");

    struct filter_pass passes[MAX_RANK];
    int count = 0;
    for (int i = 0; i < axes.count; i++) {
        int64_t size = as_size(g, item_for_axis(g, arg[1], i, axes.count), one_axis);
        struct term origin = item_for_axis(g, rest[ORIGIN], i, axes.count);
        struct term mode = item_for_axis(g, rest[MODE], i, axes.count);
        if (size > 1 || one_axis)
            passes[count++] = (struct filter_pass){
                place_window(g, axes.axis[i], size, origin, mode), {.reducer = reducer}, !compares};
    }
    return image_result(g, &image, filter_separably(g, &image, passes, count));
}

#define BOUNDARY "output=None, mode='reflect', cval=0.0"
#define WEIGHTED "input, weights, " BOUNDARY ", origin=0, axes=None"
#define WEIGHTED_1D "input, weights, axis=-1, " BOUNDARY ", origin=0"
#define EXTREME "input, size=None, footprint=None, " BOUNDARY ", origin=0, axes=None"
#define BOX_1D "input, size, axis=-1, " BOUNDARY ", origin=0"

static const struct op ops[] = {
    ROW("ndimage.correlate", WEIGHTED, lower_correlate,
        "Slides conj(weights) over an image. The modes are reflect, mirror, nearest, wrap and "
        "constant."),
    ROW("ndimage.convolve", WEIGHTED, lower_correlate, "Convolves an image with the weights.",
        .variant = CONVOLVES),
    NDIMAGE_ROW("correlate1d", WEIGHTED_1D, lower_correlate, "Slides conj(weights) along an axis.",
                .variant = ONE_AXIS),
    NDIMAGE_ROW("convolve1d", WEIGHTED_1D, lower_correlate,
                "Convolves with the weights along an axis.", .variant = ONE_AXIS | CONVOLVES),
    NDIMAGE_ROW("gaussian_filter",
                "input, sigma, order=0, " BOUNDARY ", truncate=4.0, radius=None, axes=None",
                lower_gaussian, "Convolves with a Gaussian, or with a derivative of one."),
    NDIMAGE_ROW("gaussian_filter1d",
                "input, sigma, axis=-1, order=0, " BOUNDARY ", truncate=4.0, radius=None",
                lower_gaussian, "Convolves with a Gaussian along an axis.", .variant = ONE_AXIS),
    NDIMAGE_ROW("uniform_filter", "input, size=3, " BOUNDARY ", origin=0, axes=None", lower_box,
                "The mean of a box around each element."),
    NDIMAGE_ROW("uniform_filter1d", BOX_1D, lower_box, "The moving mean along an axis.",
                .variant = ONE_AXIS),
    NDIMAGE_ROW(
        "maximum_filter", EXTREME, lower_box,
        "The largest value in a box or footprint around each element, or NaN if it holds one.",
        .variant = MAXIMUM),
    NDIMAGE_ROW("maximum_filter1d", BOX_1D, lower_box, "The moving maximum along an axis.",
                .variant = MAXIMUM | ONE_AXIS),
    NDIMAGE_ROW(
        "minimum_filter", EXTREME, lower_box,
        "The smallest value in a box or footprint around each element, or NaN if it holds one.",
        .variant = MINIMUM),
    NDIMAGE_ROW("minimum_filter1d", BOX_1D, lower_box, "The moving minimum along an axis.",
                .variant = MINIMUM | ONE_AXIS),
    ROW("ndimage.sobel", "input, axis=-1, " BOUNDARY, lower_sobel,
        "The difference along an axis, smoothed along the others."),
    ROW("ndimage.laplace", "input, " BOUNDARY ", axes=None", lower_laplace,
        "The sum of the second differences along the axes."),
    {0},
};

const struct family ndimage_family = {"Images", ops, time_as_lowered};
