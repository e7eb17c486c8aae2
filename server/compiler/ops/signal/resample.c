/* Changes of a signal's rate or band, with SciPy's results: by FFTs of the whole signal (hilbert
 * and resample), or by a polyphase filter (resample_poly). */
#include <assert.h>
#include <inttypes.h>

#include "server/compiler/arrays/filter.h"
#include "server/compiler/ops/creation/window.h"
#include "server/compiler/ops/signal/lines.h"
#include "server/compiler/program/arithmetic.h"
#include "server/compiler/timing/timing_rules.h"

static void require_samples(struct lowering *g, struct array x, int axis)
{
    if (extent_of(x, axis) == 0)
        refuse(g, "x has no samples along axis %d of shape %s", axis, SHAPE_TEXT(x));
}

/* ---- By FFTs ---- */

static struct term lower_hilbert(struct lowering *g, const struct term *arg)
{
    struct array x = as_typed_array(g, arg[0]);
    if (kind_of(x) == KIND_COMPLEX)
        refuse(g, "x must be real");
    int axis = as_axis(g, arg[2], rank_of(x));
    if (is_none(arg[1]))
        require_samples(g, x, axis);
    int64_t length = is_none(arg[1]) ? extent_of(x, axis) : as_size(g, arg[1], 1);
    struct array samples = zero_extend(g, x, axis, 0, length);
    struct array bins = real_transform(g, samples, axis);

    /* The imaginary part has each bin turned by -90 degrees, and neither DC nor Nyquist. */
    struct array turned =
        apply(g, "complex", apply(g, "imag", bins), apply(g, "negative", apply(g, "real", bins)));
    struct array imaginary =
        scale(g, half_real_inverse(g, turned, axis, length), 2 / (double)length);
    struct array y =
        apply(g, "complex", in_precision_of(g, to_kind(g, samples, KIND_REAL), bins), imaginary);
    y.timing = x.timing;
    return array_term(y);
}

/* The weight of each bin, in the order of fft. A named window is centred on frequency 0. */
static struct array spectral_window(struct lowering *g, struct term window, int64_t length)
{
    if (names_window(window))
        return call_op(g, "fftshift", array_term(named_window(g, window, length, true))).array;
    struct array given = as_vector(g, window);
    if (size_of(given) != length)
        refuse(g, "window must have a weight for each of the %" PRId64 " bins", length);
    return given;
}

/* The spectrum with `count` bins that has the same low frequencies. If the shorter of the two has
 * a Nyquist bin, that stands for a bin at each side of the longer. */
static struct array resize_spectrum(struct lowering *g, struct array spectrum, int axis,
                                    int64_t count)
{
    int64_t length = extent_of(spectrum, axis), shorter = least(count, length), edge = shorter / 2;
    if (count == length)
        return spectrum;
    int64_t negative = (shorter - 1) / 2;
    struct array nyquist = slice(g, spectrum, axis, edge, shorter % 2 == 0), middle;
    if (count < length) {
        middle = add(g, nyquist, slice(g, spectrum, axis, length - edge, shorter % 2 == 0));
    } else {
        struct array half = scale(g, nyquist, 0.5);
        struct array gap = zero_extend(g, half, axis, 0, count - length);
        middle = concatenate(g, ARRAYS(gap, half), axis);
    }
    return concatenate(g,
                       ARRAYS(slice(g, spectrum, axis, 0, negative + 1), middle,
                              slice(g, spectrum, axis, length - negative, negative)),
                       axis);
}

static struct term lower_resample(struct lowering *g, const struct term *arg)
{
    enum { X, NUM, T, AXIS, WINDOW, DOMAIN };
    struct array x = as_typed_array(g, arg[X]);
    int axis = as_axis(g, arg[AXIS], rank_of(x));
    bool in_time = as_choice(g, arg[DOMAIN], "freq time");
    require_samples(g, x, axis);
    int64_t length = extent_of(x, axis), count = as_size(g, arg[NUM], 1);

    struct array spectrum = in_time ? transform(g, x, axis, false) : to_kind(g, x, KIND_COMPLEX);
    if (!is_none(arg[WINDOW]))
        spectrum = weigh(g, spectrum, spectral_window(g, arg[WINDOW], length), axis);
    spectrum = scale(g, resize_spectrum(g, spectrum, axis, count), 1 / (double)length);
    struct array y = transform(g, spectrum, axis, true);
    y = in_time && kind_of(x) < KIND_COMPLEX ? apply(g, "real", y) : y;
    y.timing =
        in_time ? timing_resample(g, x.timing, (struct resampled_axis){axis, count, length, 0, 0})
                : timing_transform(g, x.timing, axis, length, count, true);
    if (is_none(arg[T]))
        return array_term(y);

    struct array times = in_double(g, as_vector(g, arg[T]));
    if (size_of(times) < 2)
        refuse_argument(g, arg[T], "the times of at least two samples");
    struct array start = select_at(g, times, 0, 0);
    struct array step = subtract(g, select_at(g, times, 0, 1), start);
    step = scale(g, step, (double)length / (double)count);
    return pair_term(g, y, add(g, start, multiply(g, step, iota(g, count))));
}

/* ---- By a polyphase filter ---- */

/* The default filter spans this many samples of the lower rate, to each side. */
enum { HALF_SPAN = 10 };

static struct array polyphase_taps(struct lowering *g, struct term window, int64_t up, int64_t down)
{
    if (!names_window(window)) {
        struct array given = as_vector(g, window);
        if (size_of(given) == 0)
            refuse(g, "window must have at least one tap");
        return scale(g, to_kind(g, given, most(kind_of(given), KIND_REAL)), (double)up);
    }
    int64_t rate = most(up, down);
    struct term taps = int_term(extent_product(g, 2 * (int64_t)HALF_SPAN, rate) + 1);
    struct term lowpass = call_op(g, "firwin", taps, real_term(1 / (double)rate),
                                  (struct term){.is = TERM_NONE}, window);
    return scale(g, lowpass.array, (double)up);
}

/* `count` outputs of the filter that `fir` describes, from its `first`, whatever its `up` is. */
static struct array filter_from(struct lowering *g, struct array x, struct array h, struct fir fir)
{
    if (fir.up == 1)
        return fir_filter(g, x, h, fir);
    /* A filter that upsamples starts at output 0. Leading zeros bring `first` onto its grid. */
    int64_t skipped = divide_up(fir.first, fir.down), zeros = skipped * fir.down - fir.first;
    int64_t count = fir.count;
    fir.first = 0;
    fir.count = extent_sum(g, skipped, count);
    int64_t needed = extent_product(g, fir.count - 1, fir.down) + 1 -
                     extent_product(g, extent_of(x, fir.axis) - 1, fir.up);
    h = zero_extend(g, h, 0, -zeros, most(zeros + size_of(h), needed));
    return slice(g, fir_filter(g, x, h, fir), fir.axis, skipped, count);
}

static struct term lower_resample_poly(struct lowering *g, const struct term *arg)
{
    enum { X, UP, DOWN, AXIS, WINDOW, PADTYPE, CVAL };
    static const char *const statistics[] = {"mean", "median", "min", "max"};
    struct array x = as_typed_array(g, arg[X]);
    int axis = as_axis(g, arg[AXIS], rank_of(x));
    int64_t up = as_size(g, arg[UP], 1), down = as_size(g, arg[DOWN], 1);
    int64_t divisor = common_divisor(up, down);
    up /= divisor;
    down /= divisor;
    int padtype = as_choice(g, arg[PADTYPE], EXTENSIONS " mean median minimum maximum");
    if (!is_none(arg[CVAL]) && padtype != EXTEND_CONSTANT)
        refuse(g, "cval is only for padtype='constant'");
    assert(up > 0 && down > 0);
    if (up == down)
        return array_term(x);

    struct array h = polyphase_taps(g, arg[WINDOW], up, down), background = {0};
    int64_t half = (size_of(h) - 1) / 2;
    double reach = (double)half / (double)up;
    const struct timing *timing =
        timing_resample(g, x.timing, (struct resampled_axis){axis, up, down, -reach, reach});
    struct fir fir = {axis, half, divide_up(extent_product(g, extent_of(x, axis), up), down),
                      up,   down, METHOD_AUTO};
    if (kind_of(x) < KIND_REAL)
        x = to_kind(g, x, KIND_REAL);
    else if (dtype_of(x) == DTYPE_FLOAT16) /* SciPy's result is never narrower than this */
        x = to_dtype(g, x, DTYPE_FLOAT32);
    if (fir.count == 0)
        return array_term(x);

    if (padtype > EXTEND_LINE) {
        const char *name = statistics[padtype - EXTEND_LINE - 1];
        background = expand(g, call_op(g, name, array_term(x), int_term(axis)).array, 1U << axis);
        x = subtract(g, x, background);
    } else if (padtype != EXTEND_CONSTANT || !is_none(arg[CVAL])) {
        struct array constant = is_none(arg[CVAL]) ? weak_int(g, 0) : as_array(g, arg[CVAL]);
        if (rank_of(constant) > 0)
            refuse_type(g, arg[CVAL], "a number");
        int64_t width = divide_up(half + 1, up);
        x = extend_ends(g, x, axis, width, padtype, in_dtype_of(g, constant, x));
        fir.first += width * up;
    }
    struct array y = filter_from(g, x, h, fir);
    y = background.value ? add(g, y, background) : y;
    y.timing = timing;
    return array_term(y);
}

static const struct op ops[] = {
    SIGNAL_ROW("hilbert", "x, N=None, axis=-1", lower_hilbert,
               "The analytic signal of real values, which are cut or zero-padded to N."),
    SIGNAL_ROW("resample", "x, num, t=None, axis=0, window=None, domain='time'", lower_resample,
               "A periodic signal at num samples, by FFTs. With t, also their times."),
    SIGNAL_ROW("resample_poly", "x, up, down, axis=0, window=5.0, padtype='constant', cval=None",
               lower_resample_poly,
               "Resamples by up / down, with a filter of no delay. window is the filter's window, "
               "by default Kaiser's with beta 5, or its taps."),
    {0},
};

const struct family resample_family = {"Signals", ops, time_as_lowered};
