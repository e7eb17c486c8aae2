/* The discrete cosine and sine transforms of scipy.fft. All eight have the form
 *
 *     y[k] = 2 * the sum of x[n] * cos(pi * (k + a) * (n + b) / period)
 *
 * or that with a sine, where a sample that lies on an axis of symmetry counts half. So each is the
 * real or imaginary part of one FFT between two rotations. */
#include <math.h>

#include "server/compiler/ops/signal/fft.h"
#include "server/compiler/ops/signal/lines.h"
#include "server/compiler/timing/timing_rules.h"

/* An op's variant is these bits. Without ONE_AXIS it takes any number of axes. */
enum { INVERSE = 1, SINE = 2, ONE_AXIS = 4 };

/* Up to this length, an FFT of twice the length costs less than a second pass over memory. */
enum { LONGEST_PADDED = 2048 };

struct cosine_transform {
    bool sine, orthogonal;
    bool folded; /* a type 3 that takes an FFT of its own length, and then reorders the results */
    double a, b;
    int64_t period;
    double factor;
};

enum { X, TYPE, LENGTHS, AXES, NORM, OVERWRITE_X, WORKERS, ORTHOGONALIZE };

static struct cosine_transform read_transform(struct lowering *g, const struct term *arg,
                                              int64_t length)
{
    enum { BACKWARD, ORTHO, FORWARD };
    bool sine = g->op->variant & SINE, inverse = g->op->variant & INVERSE;
    int64_t type = as_int(g, arg[TYPE]);
    if (type < 1 || type > 4)
        refuse_argument(g, arg[TYPE], "1, 2, 3 or 4");
    int norm = is_none(arg[NORM]) ? BACKWARD : as_choice(g, arg[NORM], "backward ortho forward");
    if (inverse && (type == 2 || type == 3))
        type = 5 - type;
    int64_t period = type > 1 ? length : sine ? length + 1 : length - 1;
    if (length < 1 || period < 1)
        refuse(g, "an axis of %d samples is too short to transform", (int)length);
    double gain = 2 * (double)period;
    return (struct cosine_transform){
        .sine = sine,
        .orthogonal = is_none(arg[ORTHOGONALIZE]) ? norm == ORTHO : as_bool(g, arg[ORTHOGONALIZE]),
        .folded = type == 3 && length > LONGEST_PADDED,
        .a = type >= 3 ? 0.5 : sine,
        .b = type % 2 == 0 ? 0.5 : sine,
        .period = period,
        .factor = norm == ORTHO                            ? 1 / sqrt(gain)
                  : norm == (inverse ? BACKWARD : FORWARD) ? 1 / gain
                                                           : 1};
}

/* `weight` for the indices that lie on an axis of symmetry, once shifted, and otherwise 1. */
static struct array end_weights(struct lowering *g, struct array indices, double shift,
                                int64_t period, double weight)
{
    struct array position = add(g, indices, weak_real(g, shift));
    struct array at_end = apply(g, "logical_or", apply(g, "equal", position, weak_int(g, 0)),
                                apply(g, "equal", position, weak_int(g, period)));
    return where(g, at_end, weak_real(g, weight), weak_real(g, 1));
}

/* The input of the FFT. For samples at half-integer positions, that is the even ones and then the
 * mirror images of the odd ones (Makhoul, IEEE Trans. ASSP 28, 1980). Other samples are padded with
 * zeros to twice the period, unless the transform is folded. */
static struct array arranged_samples(struct lowering *g, struct array x, int axis,
                                     const struct cosine_transform *t)
{
    int64_t length = extent_of(x, axis), points = t->b == 0.5 ? length : 2 * t->period;
    struct array n = iota(g, length), weights = weak_real(g, 1);
    if (t->b == 0.5) {
        struct array twice = add(g, n, n), even = apply(g, "less", twice, weak_int(g, length));
        x = gather(g, x, axis,
                   where(g, even, twice, subtract(g, weak_int(g, 2 * length - 1), twice)));
        if (t->sine != (t->a == 0.5)) /* the mirror image has the opposite sign */
            weights = where(g, even, weights, weak_real(g, -1));
    } else {
        weights = end_weights(g, n, t->b, t->period, t->orthogonal ? M_SQRT1_2 : 0.5);
    }
    if (t->a != 0)
        weights = apply(g, "polar", weights, scale(g, n, -2 * M_PI * t->a / (double)points));
    x = rank_of(weights) ? weigh(g, x, weights, axis) : x;
    return t->folded ? x : zero_extend(g, x, axis, 0, points);
}

/* Bin j of a folded transform's FFT is result 2 j. Past the end, that is the mirror image of an odd
 * one. */
static struct array unfolded_results(struct lowering *g, struct array y, int axis, bool sine)
{
    int64_t length = extent_of(y, axis);
    struct array k = iota(g, length), one = weak_int(g, 1);
    struct array half = apply(g, "right_shift", k, one), odd = apply(g, "bitwise_and", k, one);
    y = gather(g, y, axis, where(g, odd, subtract(g, weak_int(g, length - 1), half), half));
    return sine ? where(g, along(g, odd, axis, rank_of(y)), apply(g, "negative", y), y) : y;
}

static struct array transform_lines(struct lowering *g, struct array x, int axis,
                                    const struct cosine_transform *t)
{
    if (kind_of(x) == KIND_COMPLEX)
        return apply(g, "complex", transform_lines(g, apply(g, "real", x), axis, t),
                     transform_lines(g, apply(g, "imag", x), axis, t));
    struct array bins = iota(g, extent_of(x, axis)), k = t->folded ? add(g, bins, bins) : bins;
    struct array spectrum = transform(g, arranged_samples(g, x, axis, t), axis, false);
    struct array sizes = end_weights(g, k, t->a, t->period, t->orthogonal ? M_SQRT1_2 : 1);
    struct array angles = scale(g, add(g, k, weak_real(g, t->a)), -M_PI * t->b / (double)t->period);
    struct array weights =
        apply(g, "polar", scale(g, sizes, (t->sine ? -2 : 2) * t->factor), angles);
    spectrum = weigh(g, slice(g, spectrum, axis, 0, size_of(k)), weights, axis);
    struct array y = apply(g, t->sine ? "imag" : "real", spectrum);
    return t->folded ? unfolded_results(g, y, axis, t->sine) : y;
}

static struct term lower_dct(struct lowering *g, const struct term *arg)
{
    struct array x = as_typed_array(g, arg[X]);
    struct fft_axes chosen = as_fft_axes(g, x, arg[LENGTHS], arg[AXES], g->op->variant & ONE_AXIS);
    const struct timing *timing = x.timing;
    if (kind_of(x) < KIND_REAL)
        x = to_kind(g, x, KIND_REAL);
    for (int i = chosen.axes.count - 1; i >= 0; i--) {
        int axis = chosen.axes.axis[i];
        int64_t extent = extent_of(x, axis), length = chosen.length[i] ? chosen.length[i] : extent;
        struct cosine_transform t = read_transform(g, arg, length);
        x = transform_lines(g, zero_extend(g, x, axis, 0, length), axis, &t);
        timing = timing_transform(g, timing, axis, extent, length, g->op->variant & INVERSE);
    }
    x.timing = timing;
    return array_term(x);
}

#define OPTIONS "norm=None, overwrite_x=False, workers=None, orthogonalize=None"
#define LINE(name, ...)                                                                            \
    ROW(name, "x, type=2, n=None, axis=-1, " OPTIONS, lower_dct, __VA_ARGS__, .namespaces = "fft")
#define GRID(name, ...)                                                                            \
    ROW(name, "x, type=2, s=None, axes=None, " OPTIONS, lower_dct, __VA_ARGS__, .namespaces = "fft")

static const struct op ops[] = {
    LINE("dct",
         "The discrete cosine transform of type 1 to 4. overwrite_x and workers have no effect.",
         .variant = ONE_AXIS),
    LINE("idct", "The inverse of dct.", .variant = ONE_AXIS | INVERSE),
    GRID("dctn", "dct over axes, by default all."),
    GRID("idctn", "The inverse of dctn.", .variant = INVERSE),
    LINE("dst", "The discrete sine transform of type 1 to 4.", .variant = ONE_AXIS | SINE),
    LINE("idst", "The inverse of dst.", .variant = ONE_AXIS | SINE | INVERSE),
    GRID("dstn", "dst over axes, by default all.", .variant = SINE),
    GRID("idstn", "The inverse of dstn.", .variant = SINE | INVERSE),
    {0},
};

const struct family dct_family = {"Fourier transforms", ops, time_as_lowered};
