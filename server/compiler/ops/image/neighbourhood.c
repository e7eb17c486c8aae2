#include "server/compiler/ops/image/neighbourhood.h"

#include <inttypes.h>
#include <math.h>

#include "server/compiler/ops/shape/pad.h"
#include "server/compiler/program/arithmetic.h"
#include "server/compiler/timing/timing_ops.h"

/* A longer box is reduced in two steps. */
enum { LONG_BOX = 512 };
/* A wider pass does not share a kernel with the one before it. */
enum { WIDE_PASS = 48 };
/* Two passes without weights are one window, if that has no more elements than this. */
enum { SMALL_BOX = 256 };

/* How much larger padding may make an array that might be stored. */
#define MAX_GROWTH 1.5
/* A filtered integer that is this near a whole number, relative to its size, is that number. */
#define ROUNDING_SLACK 1e-13

enum image_mode as_image_mode(struct lowering *g, struct term mode)
{
    int choice = as_choice(g, mode,
                           "reflect mirror nearest wrap constant grid-wrap grid-constant "
                           "grid-mirror");
    return choice > MODE_GRID_CONSTANT ? MODE_REFLECT : (enum image_mode)choice;
}

struct term item_for_axis(struct lowering *g, struct term x, int which, int count)
{
    if (!is_sequence(x) && (x.is != TERM_ARRAY || rank_of(x.array) == 0))
        return x;
    if (item_count(x) != count)
        refuse(g, "%s must be one value, or one for each of the %d axes, but has %" PRId64, x.name,
               count, item_count(x));
    return item_at(g, x, which);
}

/* ---- Boundaries ---- */

static bool is_constant_mode(enum image_mode mode)
{
    return mode == MODE_CONSTANT || mode == MODE_GRID_CONSTANT;
}

/* As extend_image, but a constant mode repeats the edges, for fill_padding to replace. */
static struct array repeat_samples(struct lowering *g, struct array x, int axis,
                                   const int64_t width[2], enum image_mode mode)
{
    int64_t count = extent_sum(g, extent_of(x, axis), extent_sum(g, width[0], width[1]));
    if (count == extent_of(x, axis))
        return x;
    if (mode == MODE_REFLECT || mode == MODE_MIRROR)
        return mirror_pad(g, x, axis, width[0], count, mode == MODE_REFLECT);
    bool wraps = mode == MODE_WRAP || mode == MODE_GRID_WRAP;
    return stride(g, x, axis, -width[0], 1, count, wraps ? BOUNDARY_WRAP : BOUNDARY_CLAMP);
}

static struct array fill_padding(struct lowering *g, struct array padded, int axis,
                                 const int64_t width[2], struct array cval)
{
    int64_t count = extent_of(padded, axis);
    if (width[0] + width[1] == 0)
        return padded;
    struct array position = along(g, iota(g, count), axis, rank_of(padded));
    struct array inside =
        apply(g, "logical_and", apply(g, "greater_equal", position, weak_int(g, width[0])),
              apply(g, "less", position, weak_int(g, count - width[1])));
    return where(g, inside, padded, cval);
}

struct array extend_image(struct lowering *g, struct array x, int axis, const int64_t width[2],
                          enum image_mode mode, struct array cval)
{
    x = repeat_samples(g, x, axis, width, mode);
    return is_constant_mode(mode) ? fill_padding(g, x, axis, width, cval) : x;
}

/* ---- Windows ---- */

/* What changes no minimum or maximum of x's dtype. */
static struct array neutral_bound(struct lowering *g, struct array x, enum reducer reducer)
{
    bool greatest = reducer == REDUCE_MIN;
    if (kind_of(x) >= KIND_REAL)
        return weak_real(g, greatest ? INFINITY : -INFINITY);
    if (dtype_of(x) == DTYPE_UINT64)
        return with_integer_dtype(weak_int(g, greatest ? -1 : 0), DTYPE_UINT64);
    return weak_int(g, greatest ? greatest_integer(dtype_of(x)) : least_integer(dtype_of(x)));
}

struct array reduce_windows(struct lowering *g, struct array x, const struct shape *size,
                            const struct window_reduction *how)
{
    struct shape window = {0};
    for (int axis = 0; axis < size->rank; axis++)
        if (size->extent[axis] > 1) {
            x = frames(g, x, axis, size->extent[axis], 1);
            shape_push(g, &window, size->extent[axis]);
        }
    uint32_t axes = ((1U << window.rank) - 1) << size->rank;
    if (how->weights) {
        struct array weights = broadcast(g, reshape(g, *how->weights, &window), shape_of(x));
        if (how->reducer != REDUCE_SUM)
            x = where(g, weights, x, neutral_bound(g, x, how->reducer));
        else if (how->skips_zeros)
            x = where(g, apply(g, "not_equal", weights, weak_int(g, 0)), multiply(g, x, weights),
                      weak_int(g, 0));
        else
            x = multiply(g, x, weights);
    }
    return how->reducer == REDUCE_SUM ? sum_in_dtype(g, x, axes) : reduce(g, how->reducer, x, axes);
}

/* ---- Dtypes ---- */

static enum kind dtype_kind(enum dtype dtype)
{
    return scalar_kind(dtype_scalar(dtype));
}

/* Whether single precision holds every value of the dtype. */
static bool fits_single(enum dtype dtype)
{
    return dtype_kind(dtype) >= KIND_REAL ? scalar_is_single(dtype_scalar(dtype))
                                          : dtypes[dtype].size <= 2;
}

struct array in_image_precision(struct lowering *g, const struct image *image, struct array numbers)
{
    enum kind kind = kind_of(numbers) == KIND_COMPLEX ? KIND_COMPLEX : KIND_REAL;
    numbers = to_kind(g, numbers, kind);
    enum scalar type = kind_scalar(kind, scalar_is_single(image->x.value->type));
    struct array model = image->x;
    model.timing = NULL;
    return derive(build_convert(g, numbers.value, type), &model, 1);
}

struct image as_image(struct lowering *g, struct term input, struct term output, struct term cval,
                      enum kind least, bool compares)
{
    struct array x = in_own_precision(g, generated(as_typed_array(g, input)));
    enum dtype own = dtype_of(x);
    struct image image = {.x = x, .dtype = is_none(output) ? own : as_dtype(g, output)};
    if ((least == KIND_COMPLEX || kind_of(x) == KIND_COMPLEX) &&
        dtype_kind(image.dtype) != KIND_COMPLEX)
        image.dtype = fits_single(image.dtype) ? DTYPE_COMPLEX64 : DTYPE_COMPLEX128;
    image.is_cast = !is_none(output) || kind_of(x) < KIND_REAL;

    bool single = fits_single(own) &&
                  (compares || (dtype_kind(image.dtype) >= KIND_REAL && fits_single(image.dtype)));
    bool stays_integer = compares && kind_of(x) == KIND_INT && dtypes[own].size == 8;
    if (kind_of(x) < KIND_REAL && !stays_integer)
        image.x = to_dtype(g, x, single ? DTYPE_FLOAT32 : DTYPE_FLOAT64);
    else if (!single && !stays_integer)
        image.x = in_double(g, x);
    image.x.timing = x.timing;

    image.cval = as_array(g, cval);
    if (rank_of(image.cval) || (kind_of(image.cval) == KIND_COMPLEX && kind_of(x) != KIND_COMPLEX))
        refuse_argument(g, cval, kind_of(x) == KIND_COMPLEX ? "a number" : "a real number");
    image.cval =
        stays_integer ? in_dtype_of(g, image.cval, x) : in_image_precision(g, &image, image.cval);
    return image;
}

struct array image_table(struct lowering *g, const struct image *image, const double *numbers,
                         int64_t count)
{
    bool single = scalar_is_single(image->x.value->type);
    void *table = arena_copy(g->arena, numbers, count * sizeof *numbers);
    for (int64_t i = 0; single && i < count; i++)
        ((float *)table)[i] = (float)numbers[i];
    struct value *value = build_value(g, (struct value){.primitive = PRIM_TABLE,
                                                        .type = kind_scalar(KIND_REAL, single),
                                                        .shape = {1, {count}},
                                                        .table = table});
    return in_image_precision(g, image, weak(value));
}

/* Rounds towards zero, and wraps into the dtype. Rounding errors are forgiven first, or smoothing
 * a flat 255 could give 254. */
static struct array truncated(struct lowering *g, struct array y, enum dtype dtype)
{
    if (y.value->type == SCALAR_DOUBLE) {
        struct array whole = apply(g, "round", y), error = apply(g, "abs", subtract(g, y, whole));
        struct array slack = scale(g, apply(g, "abs", y), ROUNDING_SLACK);
        y = where(g, apply(g, "less_equal", error, slack), whole, y);
    }
    return to_dtype(g, dtype == DTYPE_UINT64 ? y : to_dtype(g, y, DTYPE_INT64), dtype);
}

struct term image_result(struct lowering *g, const struct image *image, struct array y)
{
    const struct timing *timing = y.timing;
    if (dtype_kind(image->dtype) < KIND_REAL)
        y = truncated(g, y, image->dtype);
    struct term dtype = {.is = TERM_TEXT, .text = dtypes[image->dtype].name, .name = "output"};
    struct term result = image->is_cast ? with_dtype(g, y, dtype) : array_term(y);
    result.array.timing = timing;
    return result;
}

/* ---- Filters ---- */

#define WIDTHS(window) ((int64_t[]){(window)->before, (window)->size - 1 - (window)->before})

static const struct timing *time_window(struct lowering *g, const struct timing *list,
                                        const struct axis_window *window)
{
    double first = (double)-window->before, last = first + (double)window->size - 1;
    return timing_resample(g, list, (struct resampled_axis){window->axis, 1, 1, first, last});
}

static struct shape single_element(int rank)
{
    struct shape shape = {.rank = rank};
    for (int axis = 0; axis < rank; axis++)
        shape.extent[axis] = 1;
    return shape;
}

/* A long window without weights is made of blocks, which many windows share: that takes about
 * twice the square root of its size in steps. The blocks of one window are a column of the array
 * of all blocks, if that is laid out in rows as long as a block. */
static struct array reduce_along(struct lowering *g, struct array x, int axis, int64_t size,
                                 const struct window_reduction *how)
{
    struct shape window = single_element(rank_of(x));
    window.extent[axis] = size;
    if (how->weights || size <= LONG_BOX || window.rank + 2 > MAX_RANK)
        return reduce_windows(g, x, &window, how);

    int64_t count = extent_of(x, axis) - size + 1,
            block = power_of_two((int64_t)sqrt((double)size));
    int64_t whole = size / block, rest = size % block, rows = divide_up(count, block) + whole - 1;
    struct array y = stride(g, x, axis, 0, 1, (rows + 1) * block - 1, BOUNDARY_CLAMP);
    y = frames(g, reduce_along(g, y, axis, block, how), axis, block, block);
    y = reduce_along(g, move_axis(g, y, window.rank, axis + 1), axis, whole, how);
    y = slice(g, merge_axes(g, y, 3U << axis, axis), axis, 0, count);
    if (rest == 0)
        return y;
    x = reduce_along(g, slice(g, x, axis, size - rest, count + rest - 1), axis, rest, how);
    if (how->reducer == REDUCE_SUM)
        return add(g, y, x);
    return apply(g, how->reducer == REDUCE_MIN ? "minimum" : "maximum", y, x);
}

static bool is_small_box(const struct filter_pass passes[2])
{
    return !passes[0].reduction.weights && !passes[1].reduction.weights &&
           passes[0].window.size <= SMALL_BOX / passes[1].window.size;
}

/* Passes with no rounding between them. The first `padded` have had their samples repeated. */
static struct array run_passes(struct lowering *g, const struct image *image, struct array y,
                               const struct filter_pass *passes, int count, int padded)
{
    double gain = 1;
    for (int i = 0; i < count; i++) /* a power of two keeps a sum finite, and rounds nothing */
        gain /= passes[i].averages ? (double)power_of_two(passes[i].window.size) : 1;
    y = passes->averages ? scale(g, y, gain) : y;
    bool ends_in_box = count >= 2 && is_small_box(passes + count - 2);
    for (int i = 0, together; i < count; i += together) {
        together = ends_in_box && i == count - 2 ? 2 : 1;
        struct shape size = single_element(rank_of(y));
        struct array cval = passes->averages ? scale(g, image->cval, gain) : image->cval;
        for (int j = i; j < i + together; j++) {
            const struct axis_window *window = &passes[j].window;
            if (j >= padded)
                y = repeat_samples(g, y, window->axis, WIDTHS(window), window->mode);
            if (is_constant_mode(window->mode))
                y = fill_padding(g, y, window->axis, WIDTHS(window), cval);
            size.extent[window->axis] = window->size;
            gain *= passes->averages ? (double)window->size : 1;
        }
        const struct filter_pass *pass = &passes[i];
        y = together > 1
                ? reduce_windows(g, y, &size, &pass->reduction)
                : reduce_along(g, y, pass->window.axis, pass->window.size, &pass->reduction);
    }
    return passes->averages ? divide(g, y, weak_real(g, gain)) : y;
}

/* Whether an integer image is rounded after the pass. That changes no minimum or maximum, but there
 * it lets a wide pass be stored narrowly. */
static bool rounds_after(const struct image *image, const struct filter_pass *pass)
{
    return dtype_kind(image->dtype) < KIND_REAL &&
           (pass->reduction.reducer == REDUCE_SUM || !is_small_box(pass));
}

struct array filter_separably(struct lowering *g, const struct image *image,
                              const struct filter_pass *passes, int count)
{
    struct array y = image->x;
    const struct timing *timing = y.timing;
    if (size_of(y) == 0)
        return y;
    /* Passes can share a kernel only with no padding between them, so it comes first. */
    int padded = 0;
    double growth = 1;
    for (; padded < count; padded++) {
        const struct axis_window *window = &passes[padded].window;
        growth *= padded ? 1 + (double)(window->size - 1) / (double)extent_of(y, window->axis) : 1;
        if (growth > MAX_GROWTH || window->size > WIDE_PASS)
            break;
        y = repeat_samples(g, y, window->axis, WIDTHS(window), window->mode);
    }
    for (int first = 0, end = 1; first < count; end++) {
        timing = time_window(g, timing, &passes[end - 1].window);
        if (end < count && !rounds_after(image, &passes[end - 1]))
            continue;
        y = run_passes(g, image, y, passes + first, end - first, padded - first);
        if (end < count)
            y = to_dtype(g, truncated(g, y, image->dtype), dtype_of(image->x));
        first = end;
    }
    y.timing = timing;
    return y;
}

struct array filter_windows(struct lowering *g, const struct image *image,
                            const struct axis_window *windows, int count,
                            const struct window_reduction *how)
{
    struct array y = image->x;
    const struct timing *timing = y.timing;
    if (size_of(y) == 0)
        return y;
    struct shape size = single_element(rank_of(y));
    for (const struct axis_window *window = windows; window < windows + count; window++) {
        size.extent[window->axis] = window->size;
        y = extend_image(g, y, window->axis, WIDTHS(window), window->mode, image->cval);
        timing = time_window(g, timing, window);
    }
    y = reduce_windows(g, y, &size, how);
    y.timing = timing;
    return y;
}
