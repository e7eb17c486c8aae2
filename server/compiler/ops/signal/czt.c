/* The chirp z-transform, X[k] = the sum of x[n] * a**-n * w**(n k), by Bluestein's algorithm: since
 * n k = (n**2 + k**2 - (k - n)**2) / 2, it is a convolution with a chirp, between two products with
 * one. The chirps are computed in double. */
#include <math.h>

#include "server/compiler/ops/signal/lines.h"
#include "server/compiler/program/arithmetic.h"
#include "server/compiler/timing/timing_rules.h"

/* The points a * w**-k, for k below `count`. */
struct spiral {
    int64_t count;
    struct array log_a, log_w; /* log_w has no value if the points divide the unit circle evenly */
};

static struct array as_scalar(struct lowering *g, struct term x, enum kind kind)
{
    struct array scalar = as_array(g, x);
    if (size_of(scalar) != 1 || kind_of(scalar) > kind)
        refuse_type(g, x, kind == KIND_REAL ? "a real number" : "a number");
    return to_kind(g, weak(in_double(g, reshape(g, scalar, NO_AXES)).value), kind);
}

/* The logarithm of a rotation by this many turns. */
static struct array log_of_turns(struct lowering *g, struct array turns)
{
    return apply(g, "complex", weak_real(g, 0), scale(g, turns, 2 * M_PI));
}

/* The logarithm of w**(halves / 2), for integers. */
static struct array log_power(struct lowering *g, const struct spiral *spiral, struct array halves)
{
    return multiply(g, spiral->log_w, scale(g, halves, 0.5));
}

/* The logarithm of w**(k**2 / 2). */
static struct array log_chirp(struct lowering *g, const struct spiral *spiral, struct array k)
{
    return log_power(g, spiral, multiply(g, k, k));
}

/* Whether the powers of a number, up to this one, are known to have magnitudes near 1. */
static bool stays_near_one(struct lowering *g, struct array logarithm, double power)
{
    struct array growth = scale(g, apply(g, "abs", apply(g, "real", logarithm)), power);
    return known_true(g, apply(g, "less", growth, weak_int(g, 1)));
}

static struct array bluestein(struct lowering *g, struct array x, int axis,
                              const struct spiral *spiral)
{
    int64_t n = extent_of(x, axis), m = spiral->count, length = fast_length(n + m - 1);
    struct array times = iota(g, n), lags = iota(g, length);
    struct array before =
        subtract(g, log_chirp(g, spiral, times), multiply(g, spiral->log_a, times));
    x = zero_extend(g, weigh(g, x, apply(g, "exp", before), axis), axis, 0, length);

    /* The negative lags wrap to the end. Those between them and lag m - 1 reach no result. */
    struct array ahead = apply(g, "less", lags, weak_int(g, m));
    struct array behind = apply(g, "greater", lags, weak_int(g, length - n));
    lags = where(g, ahead, lags, subtract(g, weak_int(g, length), lags));
    struct array kernel = apply(g, "exp", apply(g, "negative", log_chirp(g, spiral, lags)));
    kernel = where(g, apply(g, "logical_or", ahead, behind), kernel, weak_int(g, 0));
    kernel = scale(g, transform(g, kernel, 0, false), 1 / (double)length);

    struct array y = transform(g, weigh(g, transform(g, x, axis, false), kernel, axis), axis, true);
    return weigh(g, slice(g, y, axis, 0, m), apply(g, "exp", log_chirp(g, spiral, iota(g, m))),
                 axis);
}

enum { SHORTEST_BLOCK = 4096 }; /* as the length of its FFTs */

/* For far fewer points than samples. The result is the sum of the transforms of blocks, each times
 * the first power of its block. Their FFTs are short, so they fuse with that sum. */
static struct array by_blocks(struct lowering *g, struct array x, int axis,
                              const struct spiral *spiral, int64_t block)
{
    int64_t count = divide_up(extent_of(x, axis), block);
    int last = rank_of(x) - 1;
    x = zero_extend(g, move_axis(g, x, axis, last), last, 0, count * block);
    struct array parts = bluestein(g, frames(g, x, last, block, block), last + 1, spiral);
    struct array starts = expand(g, multiply(g, iota(g, count), weak_int(g, block)), 1U << 1);
    struct array k = iota(g, spiral->count);
    struct array logs = subtract(g, log_power(g, spiral, multiply(g, starts, add(g, k, k))),
                                 multiply(g, spiral->log_a, starts));
    parts = multiply(g, parts, in_precision_of(g, apply(g, "exp", logs), parts));
    return move_axis(g, sum(g, parts, 1U << last), last, axis);
}

/* Points that divide a circle evenly need no chirp. They are the FFT of x * a**-n, wrapped around
 * to their number. */
static struct array on_a_circle(struct lowering *g, struct array x, int axis,
                                const struct spiral *spiral)
{
    int64_t n = extent_of(x, axis), m = spiral->count, turns = divide_up(n, m);
    struct array logs = multiply(g, apply(g, "negative", spiral->log_a), iota(g, n));
    x = zero_extend(g, weigh(g, x, apply(g, "exp", logs), axis), axis, 0, turns * m);
    if (turns > 1) {
        struct shape wrapped = *shape_of(x);
        wrapped.extent[axis] = m;
        int64_t outer = count_along(x, (1U << axis) - 1), inner = count_along(x, ~0U << (axis + 1));
        x = reshape(g, sum(g, reshape(g, x, SHAPE(outer, turns, m, inner)), 1U << 1), &wrapped);
    }
    return transform(g, x, axis, false);
}

static struct term chirp_z(struct lowering *g, struct array samples, int axis,
                           const struct spiral *spiral)
{
    int64_t n = extent_of(samples, axis), m = spiral->count;
    if (n == 0)
        refuse(g, "x has no samples along axis %d of shape %s", axis, SHAPE_TEXT(samples));
    if (most(n, m) > INT32_MAX)
        arena_fail(g->arena, STATUS_LIMIT, "it takes and gives at most 2^31 - 1 points");

    /* SciPy's result is always complex128. Off the unit circle the chirps grow or decay, which
     * magnifies the FFTs' rounding errors, so those then run in double for any result. */
    struct array model =
        g->graph->numpy_rules ? to_doubles(g, samples) : to_kind(g, samples, KIND_COMPLEX);
    double longest = (double)most(n, m);
    bool level = stays_near_one(g, spiral->log_a, (double)n) &&
                 (!spiral->log_w.value || stays_near_one(g, spiral->log_w, longest * longest / 2));
    struct array x = level ? model : to_doubles(g, model);

    int64_t block = most(SHORTEST_BLOCK, power_of_two(4 * m)) - (m - 1);
    struct array y = !spiral->log_w.value                     ? on_a_circle(g, x, axis, spiral)
                     : n > 2 * block && rank_of(x) < MAX_RANK ? by_blocks(g, x, axis, spiral, block)
                                                              : bluestein(g, x, axis, spiral);
    y = level ? y : in_dtype_of(g, y, to_kind(g, model, KIND_COMPLEX));
    y.timing = timing_gather(g, samples.timing, axis);
    return array_term(y);
}

static int64_t as_point_count(struct lowering *g, struct term m, struct array x, int axis)
{
    return is_none(m) ? extent_of(x, axis) : as_size(g, m, 1);
}

static struct term lower_czt(struct lowering *g, const struct term *arg)
{
    enum { X, M, W, A, AXIS };
    struct array x = as_typed_array(g, arg[X]);
    int axis = as_axis(g, arg[AXIS], rank_of(x));
    struct spiral spiral = {.count = as_point_count(g, arg[M], x, axis),
                            .log_a = apply(g, "log", as_scalar(g, arg[A], KIND_COMPLEX))};
    if (!is_none(arg[W]))
        spiral.log_w = apply(g, "log", as_scalar(g, arg[W], KIND_COMPLEX));
    return chirp_z(g, x, axis, &spiral);
}

static struct term lower_zoom_fft(struct lowering *g, const struct term *arg)
{
    enum { X, FN, M, FS, ENDPOINT, AXIS };
    struct array x = as_typed_array(g, arg[X]), rate = as_scalar(g, arg[FS], KIND_REAL);
    int axis = as_axis(g, arg[AXIS], rank_of(x));
    int64_t count = as_point_count(g, arg[M], x, axis), edges = item_count(arg[FN]);
    if (edges != 1 && edges != 2)
        refuse_argument(g, arg[FN], "a frequency, or a pair of them");
    struct array low =
        edges == 2 ? as_scalar(g, item_at(g, arg[FN], 0), KIND_REAL) : weak_real(g, 0);
    struct array high = as_scalar(g, item_at(g, arg[FN], edges - 1), KIND_REAL);
    int64_t steps = most(count - as_bool(g, arg[ENDPOINT]), 1);
    struct array step = divide(g, subtract(g, low, high), scale(g, rate, (double)steps));
    return chirp_z(
        g, x, axis,
        &(struct spiral){count, log_of_turns(g, divide(g, low, rate)), log_of_turns(g, step)});
}

static const struct op ops[] = {
    SIGNAL_ROW("czt", "x, m=None, w=None, a=1, axis=-1", lower_czt,
               "The z-transform at the m points a * w**-k. By default it is the fft."),
    SIGNAL_ROW("zoom_fft", "x, fn, m=None, fs=2, endpoint=False, axis=-1", lower_zoom_fft,
               "The spectrum at m frequencies, over the band fn or from 0 to fn."),
    {0},
};

const struct family czt_family = {"Signals", ops, time_as_lowered};
