/* Fourier transforms. All of them come down to those along single axes. */
#include "server/compiler/ops/signal/fft.h"

#include <math.h>

#include "server/compiler/program/arithmetic.h"
#include "server/compiler/timing/timing_rules.h"

/* An op's variant is these bits. Without ONE_AXIS it takes any number of axes. */
enum { INVERSE = 1, REAL = 2, ONE_AXIS = 4 };

enum norm { NORM_BACKWARD, NORM_ORTHO, NORM_FORWARD };

struct request {
    uint32_t axes;
    int real_axis;            /* the one that holds half a spectrum, or -1 */
    int64_t length[MAX_RANK]; /* of the transform, by axis */
};

static struct axes transformed_axes(struct lowering *g, struct array x, struct term lengths,
                                    struct term listed, bool one_axis)
{
    struct axes axes = {0};
    if (one_axis) {
        axes_push(&axes, as_axis(g, listed, rank_of(x)));
        return axes;
    }
    if (!is_none(listed))
        return as_axes(g, listed, rank_of(x));
    int64_t count = is_none(lengths) ? rank_of(x) : item_count(lengths);
    for (; count > 0; count--)
        axes_push(&axes, as_axis(g, int_term(-count), rank_of(x)));
    return axes;
}

struct fft_axes as_fft_axes(struct lowering *g, struct array x, struct term lengths,
                            struct term listed, bool one_axis)
{
    struct fft_axes chosen = {.axes = transformed_axes(g, x, lengths, listed, one_axis)};
    int count = chosen.axes.count;
    if (!is_none(lengths) && item_count(lengths) != count)
        refuse(g, "%s must give a length for each of the %d axes", lengths.name, count);
    for (int i = 0; i < count; i++) {
        struct term given = is_none(lengths) ? lengths : item_at(g, lengths, i);
        if (is_none(given))
            continue;
        bool whole = !one_axis && as_int(g, given) == -1;
        chosen.length[i] = whole ? extent_of(x, chosen.axes.axis[i]) : as_size(g, given, 1);
    }
    return chosen;
}

static struct request read_request(struct lowering *g, struct array x, struct term lengths,
                                   struct term listed)
{
    int variant = g->op->variant;
    struct fft_axes chosen = as_fft_axes(g, x, lengths, listed, variant & ONE_AXIS);
    struct axes axes = chosen.axes;
    if (variant & REAL && axes.count == 0)
        refuse(g, "a real transform needs an axis");

    struct request request = {axes.mask, variant & REAL ? axes.axis[axes.count - 1] : -1, {0}};
    for (int i = 0; i < axes.count; i++) {
        int axis = axes.axis[i];
        int64_t *length = &request.length[axis];
        if (chosen.length[i])
            *length = chosen.length[i];
        else if (variant & INVERSE && axis == request.real_axis)
            *length = 2 * (extent_of(x, axis) - 1);
        else
            *length = extent_of(x, axis);
        if (*length < 1)
            refuse(g, "axis %d of shape %s is too short to transform", axis, SHAPE_TEXT(x));
    }
    return request;
}

/* Padding an axis just before its transform saves work on the others, but parts the transforms. So
 * if one kernel could do them all, all the padding comes first. */
static struct array pad_small_planes(struct lowering *g, struct array x,
                                     const struct request *request, bool inverse)
{
    int64_t points = 1;
    for (int axis = 0; axis < rank_of(x); axis++)
        points = extent_product(g, points, most(request->length[axis], 1));
    const struct target *target = g->target;
    enum scalar type = kind_scalar(KIND_COMPLEX, scalar_is_single(x.value->type));
    if (!target || !target->builds_transforms || !target->fuses_fft(target, type, points, 1))
        return x;
    for (int axis = 0; axis < rank_of(x); axis++) {
        int64_t length = request->length[axis];
        if (length)
            x = zero_extend(g, x, axis, 0,
                            inverse && axis == request->real_axis ? length / 2 + 1 : length);
    }
    return x;
}

static struct array transform_all(struct lowering *g, struct array x, const struct request *request,
                                  bool inverse)
{
    x = pad_small_planes(g, x, request, inverse);
    int real_axis = request->real_axis;
    int64_t samples = real_axis >= 0 ? request->length[real_axis] : 0;
    if (samples && !inverse)
        x = real_transform(g, zero_extend(g, x, real_axis, 0, samples), real_axis);
    /* An inverse starts on the axis where a forward transform ends, so that the two can fuse. */
    for (int i = 0; i < rank_of(x); i++) {
        int axis = inverse ? i : rank_of(x) - 1 - i;
        if (request->axes >> axis & 1 && axis != real_axis)
            x = transform(g, zero_extend(g, x, axis, 0, request->length[axis]), axis, inverse);
    }
    if (samples && inverse)
        x = half_real_inverse(g, zero_extend(g, x, real_axis, 0, samples / 2 + 1), real_axis,
                              samples);
    return x;
}

static enum norm as_norm(struct lowering *g, struct term norm)
{
    return is_none(norm) ? NORM_BACKWARD : as_choice(g, norm, "backward ortho forward");
}

static struct term lower_fft(struct lowering *g, const struct term *arg)
{
    bool inverse = g->op->variant & INVERSE, real = g->op->variant & REAL;
    struct array x = as_array(g, arg[0]);
    struct request request = read_request(g, x, arg[1], arg[2]);
    enum norm norm = as_norm(g, arg[3]);
    if (real && !inverse && kind_of(x) == KIND_COMPLEX)
        refuse_as(g, ERROR_TYPE, "x must be real; use %s for complex values", g->op->name + 1);

    double points = 1;
    for (int axis = 0; axis < rank_of(x); axis++) {
        int64_t length = request.length[axis];
        int64_t used = inverse && axis == request.real_axis ? length / 2 + 1 : length;
        if (length && used < extent_of(x, axis))
            x = slice(g, x, axis, 0, used);
        points *= length ? (double)length : 1;
    }
    double factor = norm == NORM_ORTHO                                 ? 1 / sqrt(points)
                    : norm == (inverse ? NORM_BACKWARD : NORM_FORWARD) ? 1 / points
                                                                       : 1;
    struct array y = transform_all(g, x, &request, inverse);
    y = scale(g, y, real && inverse ? 2 * factor : factor);
    /* In NumPy, a transform from float16 to real values keeps that dtype. */
    bool stays_half =
        real && inverse && dtype_of(x) == DTYPE_FLOAT16 && __builtin_popcount(request.axes) == 1;
    return array_term(stays_half ? to_dtype(g, y, DTYPE_FLOAT16) : y);
}

/* The transform of a Hermitian signal is irfft of its conjugate, scaled as a forward transform. */
static struct term lower_hfft(struct lowering *g, const struct term *arg)
{
    enum norm norm = as_norm(g, arg[3]);
    struct term opposite = {.is = TERM_TEXT,
                            .text = (const char *[]){"forward", "ortho", "backward"}[norm]};
    if (g->op->variant & INVERSE)
        return array_term(conjugate(g, call_op(g, "rfft", arg[0], arg[1], arg[2], opposite).array));
    return call_op(g, "irfft", array_term(conjugate(g, as_array(g, arg[0]))), arg[1], arg[2],
                   opposite);
}

static const struct timing *time_fft(struct lowering *g, const struct term *arg, struct array y)
{
    if (g->op->lower != lower_fft)
        return NULL;
    struct array x = as_array(g, arg[0]);
    struct request request = read_request(g, x, arg[1], arg[2]);
    for (int axis = 0; axis < rank_of(y); axis++)
        if (request.axes >> axis & 1)
            x.timing = timing_transform(g, x.timing, axis, extent_of(x, axis), request.length[axis],
                                        g->op->variant & INVERSE);
    return x.timing;
}

static struct term lower_fftfreq(struct lowering *g, const struct term *arg)
{
    int64_t length = as_size(g, arg[0], 1);
    struct array span = multiply(g, weak_int(g, length), as_array(g, arg[1]));
    struct array spacing = divide(g, weak_int(g, 1), span);
    return with_dtype(g, multiply(g, fft_bins(g, length, g->op->variant), spacing), arg[2]);
}

#define LINE "x|a, n=None, axis=-1, norm=None"
#define PLANE "x|a, s=None, axes=(-2,-1), norm=None"
#define GRID "x|a, s=None, axes=None, norm=None"
#define FFT_ROW(...) ROW(__VA_ARGS__, .namespaces = "fft")

static const struct op ops[] = {
    FFT_ROW("fft", LINE, lower_fft, "The discrete Fourier transform, of x cut or zero-padded to n.",
            .variant = ONE_AXIS),
    FFT_ROW("ifft", LINE, lower_fft, "The inverse of fft.", .variant = ONE_AXIS | INVERSE),
    FFT_ROW("fft2", PLANE, lower_fft, "fft over axes, by default the last two."),
    FFT_ROW("ifft2", PLANE, lower_fft, "The inverse of fft2.", .variant = INVERSE),
    FFT_ROW("fftn", GRID, lower_fft, "fft over axes, by default all."),
    FFT_ROW("ifftn", GRID, lower_fft, "The inverse of fftn.", .variant = INVERSE),
    FFT_ROW("rfft", LINE, lower_fft, "The first n // 2 + 1 bins of the fft of real values.",
            .variant = ONE_AXIS | REAL),
    FFT_ROW("irfft", LINE, lower_fft, "The n real values that have this rfft.",
            .variant = ONE_AXIS | REAL | INVERSE),
    FFT_ROW("rfft2", PLANE, lower_fft, "fft2 of real values, halved on the last of the axes.",
            .variant = REAL),
    FFT_ROW("irfft2", PLANE, lower_fft, "The inverse of rfft2.", .variant = REAL | INVERSE),
    FFT_ROW("rfftn", GRID, lower_fft, "fftn of real values, halved on the last of the axes.",
            .variant = REAL),
    FFT_ROW("irfftn", GRID, lower_fft, "The inverse of rfftn.", .variant = REAL | INVERSE),
    FFT_ROW("hfft", LINE, lower_hfft,
            "The real spectrum of a Hermitian signal, from its first half."),
    FFT_ROW("ihfft", LINE, lower_hfft, "The inverse of hfft.", .variant = INVERSE),
    FFT_ROW("fftfreq", "n, d=1.0, dtype=None", lower_fftfreq,
            "The frequency of each bin of fft, for samples d apart.", .variant = false,
            .floating = true),
    FFT_ROW("rfftfreq", "n, d=1.0, dtype=None", lower_fftfreq, "The frequency of each bin of rfft.",
            .variant = true, .floating = true),
    {0},
};

const struct family fft_family = {"Fourier transforms", ops, time_fft};
