/* Spectra of overlapping segments, with SciPy's results: the averages (welch, periodogram, csd and
 * coherence), the short-time transforms (stft and spectrogram), and the inverse of stft. */
#include <assert.h>
#include <inttypes.h>
#include <math.h>

#include "server/compiler/ops/creation/window.h"
#include "server/compiler/ops/signal/lines.h"
#include "server/compiler/program/arithmetic.h"
#include "server/compiler/stream/hints.h"
#include "server/compiler/timing/timing_rules.h"

enum {
    DEFAULT_SEGMENT = 256,
    MOST_UNROLLED_OVERLAPS = 8,
    MOST_PARTS = 32,
    FEWEST_PARTED = 1 << 22
};

/* ---- Cutting a signal into segments ---- */

/* Every op but periodogram has these parameters in this order, after its signals. */
enum { FS, WINDOW, NPERSEG, NOVERLAP, NFFT, DETREND };

struct segmentation {
    int axis;
    struct array rate;
    /* In double. It is normalised, so that no power leaves the range of x's dtype needlessly. */
    struct array window;
    int64_t length, hop, points; /* of a segment, between two, and of their transforms */
    struct term detrend;
    bool onesided;
};

/* In SciPy's precision for spectra, where integers of up to 16 bits are floats. */
static struct array as_signal(struct lowering *g, struct term x)
{
    struct array samples = as_typed_array(g, x);
    if (kind_of(samples) >= KIND_REAL)
        return samples;
    return multiply(g, samples, to_dtype(g, weak_int(g, 1), DTYPE_FLOAT32));
}

static struct array as_rate(struct lowering *g, struct term fs)
{
    struct array rate = as_array(g, fs);
    if (rank_of(rate) > 0 || kind_of(rate) == KIND_COMPLEX)
        refuse_type(g, fs, "a real number");
    rate = weak(in_double(g, rate).value);
    if (known_false(g, apply(g, "greater", rate, weak_int(g, 0))))
        refuse_argument(g, fs, "positive");
    return rate;
}

/* SciPy drops the fraction of a length such as 0.025 * fs, or of an overlap such as 0.9 * nperseg.
 */
static int64_t as_samples(struct lowering *g, struct term count, int64_t fewest)
{
    double given = as_real(g, count);
    struct term whole = real_term(trunc(given));
    whole.name = count.name;
    return as_size(g, given == trunc(given) ? count : whole, fewest);
}

/* A window by name gets `length` samples. */
static struct array as_window(struct lowering *g, struct term window, int64_t length)
{
    if (names_window(window))
        return named_window(g, window, length, true);
    return weak(in_double(g, as_vector(g, window)).value);
}

static struct array segment_window(struct lowering *g, const struct term *option, int64_t samples)
{
    int64_t length = is_none(option[NPERSEG]) ? DEFAULT_SEGMENT : as_samples(g, option[NPERSEG], 1);
    struct array window = as_window(g, option[WINDOW], least(length, samples));
    if (names_window(option[WINDOW]) && length > samples)
        warn(g, "%s has only %" PRId64 " samples, so nperseg is that and not %" PRId64, g->op_name,
             samples, length);
    if (!names_window(option[WINDOW]) && (size_of(window) == 0 || size_of(window) > samples ||
                                          (!is_none(option[NPERSEG]) && length != size_of(window))))
        refuse(g, "a window of %" PRId64 " samples must match nperseg, and fit in x",
               size_of(window));
    return window;
}

static int64_t as_hop(struct lowering *g, struct term noverlap, int64_t length, int64_t usual)
{
    int64_t overlap = is_none(noverlap) ? usual : as_samples(g, noverlap, -MAX_ELEMENTS);
    if (overlap >= length)
        refuse(g, "noverlap must be less than nperseg, which is %" PRId64, length);
    return length - overlap;
}

/* What the window is divided by, so that a spectrum's squared magnitude is a tone's power or else
 * a power density. */
static struct array window_gain(struct lowering *g, struct array window, struct array rate,
                                bool density)
{
    if (!density)
        return apply(g, "abs", sum(g, window, 1));
    return apply(g, "sqrt", multiply(g, rate, sum(g, squared_magnitude(g, window), 1)));
}

/* What differs among the ops. */
struct choices {
    int axis;
    bool density, onesided;
    int overlap_divisor; /* of nperseg, for the default noverlap */
};

static struct segmentation read_segmentation(struct lowering *g, struct array x,
                                             const struct term *option, struct choices choices)
{
    struct array window = segment_window(g, option, extent_of(x, choices.axis));
    struct array rate = as_rate(g, option[FS]);
    int64_t length = size_of(window);
    return (struct segmentation){
        .axis = choices.axis,
        .rate = rate,
        .window = divide(g, window, window_gain(g, window, rate, choices.density)),
        .length = length,
        .hop = as_hop(g, option[NOVERLAP], length, length / choices.overlap_divisor),
        .points = is_none(option[NFFT]) ? length : as_samples(g, option[NFFT], length),
        .detrend = option[DETREND],
        .onesided =
            choices.onesided && kind_of(x) < KIND_COMPLEX && kind_of(window) < KIND_COMPLEX};
}

/* The windowed segments. The axis then indexes them, and a new last axis their samples. */
static struct array segments_of(struct lowering *g, struct array x, const struct segmentation *s)
{
    int last = rank_of(x);
    struct array segments = frames(g, x, s->axis, s->length, s->hop);
    if (s->detrend.is == TERM_TEXT || (!is_none(s->detrend) && as_bool(g, s->detrend)))
        segments = without_trend(g, segments, last, as_trend(g, s->detrend));
    return zero_extend(g, weigh(g, segments, s->window, last), last, 0, s->points);
}

static struct array frequencies(struct lowering *g, const struct segmentation *s)
{
    struct array spacing = divide(g, s->rate, weak_int(g, s->points));
    return multiply(g, fft_bins(g, s->points, s->onesided), spacing);
}

/* For a one-sided result, drops the negative frequencies and adds their power to their twins'. */
static struct array folded_power(struct lowering *g, struct array power, int axis,
                                 const struct segmentation *s)
{
    if (!s->onesided)
        return power;
    struct array bins = along(g, fft_bins(g, s->points, true), axis, rank_of(power));
    return where(g, is_own_mirror(g, bins, s->points), power, scale(g, power, 2));
}

/* The spectra of the segments, or their first halves. */
static struct array transform_segments(struct lowering *g, struct array segments, int axis,
                                       const struct segmentation *s)
{
    return s->onesided ? real_transform(g, segments, axis) : transform(g, segments, axis, false);
}

/* As in SciPy, every result has the shape of a signal that has no samples. */
static struct term empty_results(struct lowering *g, struct array x, int count)
{
    struct term empty = array_term(filled(g, KIND_REAL, 0, shape_of(x)));
    return tuple_term(g, (struct term[]){empty, empty, empty}, count);
}

/* ---- Averages over the segments ---- */

static struct array spectra_of(struct lowering *g, struct array x, const struct segmentation *s)
{
    return transform_segments(g, segments_of(g, x, s), rank_of(x), s);
}

/* The median of that many periodograms of noise, over their mean. */
static struct array median_bias(struct lowering *g, int64_t segments)
{
    struct array even = scale(g, add(g, iota(g, (segments - 1) / 2), weak_int(g, 1)), 2);
    struct array terms = apply(g, "reciprocal", multiply(g, even, add(g, even, weak_int(g, 1))));
    return subtract(g, weak_int(g, 1), sum(g, terms, 1));
}

static struct array median_power(struct lowering *g, struct array power, int axis)
{
    if (kind_of(power) == KIND_COMPLEX)
        return apply(g, "complex", median_power(g, apply(g, "real", power), axis),
                     median_power(g, apply(g, "imag", power), axis));
    return divide(g, call_op(g, "median", array_term(power), int_term(axis)).array,
                  median_bias(g, extent_of(power, axis)));
}

static struct array cross_power(struct lowering *g, struct array x, struct array y,
                                const struct segmentation *s)
{
    return multiply(g, conjugate(g, spectra_of(g, x, s)), spectra_of(g, y, s));
}

/* One signal's spectra are stored while the other's are made, and with much overlap they are far
 * larger than the signal. So a long one is taken in parts, whose spectra are of its own size. */
static struct array mean_cross_power(struct lowering *g, struct array x, struct array y,
                                     const struct segmentation *s)
{
    int64_t segments = (extent_of(x, s->axis) - s->length) / s->hop + 1;
    int64_t growth = divide_up(s->points, s->hop), parts = 1;
    if (growth > 2 && size_of(x) >= FEWEST_PARTED / growth)
        parts = least(least(growth, segments), MOST_PARTS);
    struct array total = weak_int(g, 0);
    for (int64_t part = 0; part < parts; part++) {
        int64_t first = segments * part / parts, count = segments * (part + 1) / parts - first;
        int64_t start = first * s->hop, samples = (count - 1) * s->hop + s->length;
        struct array power = cross_power(g, slice(g, x, s->axis, start, samples),
                                         slice(g, y, s->axis, start, samples), s);
        power = scale(g, mean(g, power, 1U << s->axis), (double)count / (double)segments);
        total = add(g, total, power);
    }
    return total;
}

/* The average of conj(X) * Y over the segments, with frequency in place of time. It is real if y
 * is NULL, which stands for x. */
static struct array average_power(struct lowering *g, struct array x, const struct array *y,
                                  const struct segmentation *s, bool median)
{
    struct array power = y ? cross_power(g, x, *y, s) : squared_magnitude(g, spectra_of(g, x, s));
    int last = rank_of(x) - 1;
    if (median) {
        power = median_power(g, folded_power(g, power, last + 1, s), s->axis);
    } else {
        power = y ? mean_cross_power(g, x, *y, s) : mean(g, power, 1U << s->axis);
        power = folded_power(g, power, last, s);
    }
    return move_axis(g, power, last, s->axis);
}

/* The parameters of welch and csd, after those that all share. */
enum { ONESIDED = DETREND + 1, SCALING, AXIS, AVERAGE };

static struct term averaged_spectrum(struct lowering *g, struct array x, const struct array *y,
                                     const struct term *option, int axis)
{
    struct choices choices = {axis, as_choice(g, option[SCALING], "spectrum density"),
                              as_bool(g, option[ONESIDED]), 2};
    bool median = as_choice(g, option[AVERAGE], "mean median");
    if (size_of(x) == 0)
        return empty_results(g, x, 2);
    struct segmentation s = read_segmentation(g, x, option, choices);
    return pair_term(g, frequencies(g, &s), average_power(g, x, y, &s, median));
}

static struct term lower_welch(struct lowering *g, const struct term *arg)
{
    struct array x = as_signal(g, arg[0]);
    return averaged_spectrum(g, x, NULL, arg + 1, as_axis(g, arg[1 + AXIS], rank_of(x)));
}

static struct term lower_periodogram(struct lowering *g, const struct term *arg)
{
    struct term fs = arg[1], window = is_none(arg[2]) ? text_term("boxcar") : arg[2], nfft = arg[3];
    struct array x = as_signal(g, arg[0]);
    int axis = as_axis(g, arg[7], rank_of(x));
    if (!is_none(nfft) && size_of(x) > 0)
        x = slice(g, x, axis, 0, least(extent_of(x, axis), as_samples(g, nfft, 1)));
    return call_op(g, "welch", array_term(x), fs, window, int_term(extent_of(x, axis)), int_term(0),
                   nfft, arg[4], arg[5], arg[6], arg[7]);
}

/* Gives two signals one dtype, rank and length, and returns their axis. The shorter is padded with
 * zeros. If either has no samples, the first is left with the shape of the results. */
static int read_pair(struct lowering *g, const struct term *arg, struct term given_axis,
                     struct array pair[2])
{
    int own[2], rank = 0;
    int64_t longer = 0, shorter = MAX_ELEMENTS;
    for (int i = 0; i < 2; i++) {
        pair[i] = as_signal(g, arg[i]);
        own[i] = as_axis(g, given_axis, rank_of(pair[i]));
        rank = (int)most(rank, rank_of(pair[i]));
        longer = most(longer, extent_of(pair[i], own[i]));
        shorter = least(shorter, extent_of(pair[i], own[i]));
    }
    match_precision(g, pair, 2);
    promote(g, KIND_REAL, pair, 2);
    int axis = as_axis(g, given_axis, rank);
    bool empty = size_of(pair[0]) == 0 || size_of(pair[1]) == 0;
    for (int i = 0; i < 2; i++) {
        struct array lines = move_axis(g, pair[i], own[i], rank_of(pair[i]) - 1);
        lines = move_axis(g, at_least_rank(g, lines, rank), rank - 1, axis);
        pair[i] = zero_extend(g, lines, axis, 0, empty ? shorter : longer);
    }
    struct shape both = broadcast_shapes(g, shape_of(pair[0]), shape_of(pair[1]));
    pair[0] = empty ? broadcast(g, pair[0], &both) : pair[0];
    return axis;
}

static struct term lower_csd(struct lowering *g, const struct term *arg)
{
    struct array pair[2];
    int axis = read_pair(g, arg, arg[2 + AXIS], pair);
    return averaged_spectrum(g, pair[0], &pair[1], arg + 2, axis);
}

static struct term lower_coherence(struct lowering *g, const struct term *arg)
{
    struct array pair[2];
    int axis = read_pair(g, arg, arg[2 + DETREND + 1], pair);
    if (size_of(pair[0]) == 0)
        return empty_results(g, pair[0], 2);
    struct segmentation s =
        read_segmentation(g, pair[0], arg + 2, (struct choices){axis, true, true, 2});
    struct array powers[2];
    for (int i = 0; i < 2; i++) {
        /* A shorter signal's own power does not count the zeros that it was padded with. */
        struct array own = as_signal(g, arg[i]);
        int64_t samples = extent_of(own, as_axis(g, arg[2 + DETREND + 1], rank_of(own)));
        own = slice(g, pair[i], axis, 0, most(samples, s.length));
        powers[i] = average_power(g, own, NULL, &s, false);
    }
    struct array cross = apply(g, "abs", average_power(g, pair[0], &pair[1], &s, false));
    /* As two ratios, since the square of a power may be out of range. */
    return pair_term(g, frequencies(g, &s),
                     multiply(g, divide(g, cross, powers[0]), divide(g, cross, powers[1])));
}

/* ---- Short-time transforms ---- */

static void require_real_window(struct lowering *g, struct array window)
{
    if (kind_of(window) == KIND_COMPLEX)
        refuse_as(g, ERROR_TYPE, "window must be real");
}

/* The spectra, with frequency in place of time, and the segments along a new last axis. The axes
 * are exchanged before the transform, which can then store its results where they belong. */
static struct array short_time_spectra(struct lowering *g, struct array x,
                                       const struct segmentation *s)
{
    require_real_window(g, s->window);
    int order[MAX_RANK] = {0}, last = rank_of(x);
    struct array segments = segments_of(g, x, s);
    for (int axis = 0; axis <= last; axis++)
        order[axis] = axis == s->axis ? last : axis == last ? s->axis : axis;
    struct array spectra = transform_segments(g, permute(g, segments, order), s->axis, s);
    const struct timing *timing =
        permute(g, frames(g, x, s->axis, s->length, s->hop), order).timing;
    spectra.timing = timing_transform(g, timing, s->axis, s->length, s->points, false);
    return spectra;
}

/* The frequencies, the times of the segments' middles, and the values. `first` is in samples. */
static struct term short_time_results(struct lowering *g, struct array values,
                                      const struct segmentation *s, double first)
{
    struct array starts =
        multiply(g, indices_along(g, values, rank_of(values) - 1), weak_int(g, s->hop));
    struct array times = divide(g, add(g, starts, weak_real(g, first)), s->rate);
    struct term results[] = {array_term(frequencies(g, s)), array_term(times), array_term(values)};
    return tuple_term(g, results, 3);
}

static struct term lower_stft(struct lowering *g, const struct term *arg)
{
    enum { BOUNDARY = ONESIDED + 1, PADDED, STFT_AXIS, STFT_SCALING };
    static const enum extension extensions[] = {EXTEND_CONSTANT, EXTEND_EDGE, EXTEND_REFLECT,
                                                EXTEND_ANTIREFLECT};
    const struct term *option = arg + 1;
    struct array x = as_signal(g, arg[0]);
    int axis = as_axis(g, option[STFT_AXIS], rank_of(x));
    struct choices choices = {axis, as_choice(g, option[STFT_SCALING], "spectrum psd"),
                              as_bool(g, option[ONESIDED]), 2};
    bool extends = !is_none(option[BOUNDARY]);
    int boundary = extends ? as_choice(g, option[BOUNDARY], "zeros constant even odd") : 0;
    if (size_of(x) == 0)
        return empty_results(g, x, 3);
    struct segmentation s = read_segmentation(g, x, option, choices);

    int64_t before = extends ? s.length / 2 : 0, samples = extent_of(x, axis) + 2 * before;
    if (as_bool(g, option[PADDED]))
        samples += (s.hop - (samples - s.length) % s.hop) % s.hop % s.length;
    const struct timing *timing = timing_delay(g, x.timing, axis, before);
    if (extensions[boundary] == EXTEND_CONSTANT)
        x = zero_extend(g, x, axis, -before, samples);
    else
        x = zero_extend(g, extend_ends(g, x, axis, before, extensions[boundary], x), axis, 0,
                        samples);
    x.timing = timing;
    return short_time_results(g, short_time_spectra(g, x, &s), &s,
                              extends ? 0 : (double)s.length / 2);
}

static struct term lower_spectrogram(struct lowering *g, const struct term *arg)
{
    enum { MODE = AXIS + 1 };
    enum { PSD, COMPLEX, MAGNITUDE, ANGLE, PHASE };
    struct term option[MODE + 1];
    memcpy(option, arg + 1, sizeof option);
    if (is_none(option[WINDOW]))
        option[WINDOW] = tuple_term(g, (struct term[]){text_term("tukey"), real_term(0.25)}, 2);
    struct array x = as_signal(g, arg[0]);
    int mode = as_choice(g, option[MODE], "psd complex magnitude angle phase");
    struct choices choices = {as_axis(g, option[AXIS], rank_of(x)),
                              as_choice(g, option[SCALING], "spectrum density"),
                              as_bool(g, option[ONESIDED]), 8};
    if (size_of(x) == 0)
        return empty_results(g, x, 3);
    struct segmentation s = read_segmentation(g, x, option, choices);

    struct array spectra = short_time_spectra(g, x, &s);
    struct array values = spectra;
    if (mode == PSD)
        values = folded_power(g, squared_magnitude(g, spectra), s.axis, &s);
    else if (mode != COMPLEX)
        values = apply(g, mode == MAGNITUDE ? "abs" : "angle", spectra);
    if (mode == PHASE)
        values = call_op(g, "unwrap", array_term(values), (struct term){.is = TERM_NONE},
                         int_term(s.axis))
                     .array;
    struct timing *timing = timing_copy(g, spectra.timing);
    for (struct timing *each = timing; each; each = each->next)
        each->keeps_frequency &= mode == COMPLEX;
    values.timing = timing;
    return short_time_results(g, values, &s, (double)s.length / 2);
}

/* ---- The inverse ---- */

/* Lays the rows of the last two axes `hop` apart, and adds them. Each stretch of `hop` samples is
 * the sum of a piece of its own row and of later pieces of the rows before. */
static struct array overlap_add(struct lowering *g, struct array rows, int64_t hop)
{
    assert(rank_of(rows) >= 2);
    int row = rank_of(rows) - 2, column = row + 1, piece = row + 2;
    int64_t count = extent_of(rows, -2), length = extent_of(rows, -1);
    int64_t pieces = divide_up(length, hop), stretches = count + pieces - 1;
    rows = zero_extend(g, rows, column, 0, pieces * hop);
    rows = zero_extend(g, rows, row, 1 - pieces, stretches + pieces - 1);

    struct view view = whole_view(shape_of(rows));
    view.shape.extent[row] = stretches;
    view.shape.extent[column] = hop;
    shape_push(g, &view.shape, pieces);
    view.axes[row].start = pieces - 1;
    view.axes[row].step[piece] = -1;
    view.axes[column].step[piece] = hop;
    struct array terms = take_view(g, rows, &view);
    struct array sums = pieces <= MOST_UNROLLED_OVERLAPS
                            ? unrolled_reduce(g, REDUCE_SUM, terms, piece)
                            : sum(g, terms, 1U << piece);
    return slice(g, merge_axes(g, sums, 3U << row, row), row, 0, (count - 1) * hop + length);
}

/* The least-squares inverse (Griffin and Lim, IEEE Trans. ASSP 32, 1984): each segment is windowed
 * again, and their sum is divided by that of the squared windows. */
static struct term lower_istft(struct lowering *g, const struct term *arg)
{
    enum { INPUT_ONESIDED = NFFT + 1, BOUNDARY, TIME_AXIS, FREQ_AXIS, ISTFT_SCALING };
    const struct term *option = arg + 1;
    struct array z = as_typed_array(g, arg[0]), rate = as_rate(g, option[FS]);
    if (rank_of(z) < 2)
        refuse(g, "Zxx must have two axes or more, not shape %s", SHAPE_TEXT(z));
    int time = as_axis(g, option[TIME_AXIS], rank_of(z));
    int frequency = as_axis(g, option[FREQ_AXIS], rank_of(z)), last = rank_of(z) - 1;
    if (time == frequency)
        refuse(g, "time_axis and freq_axis must differ");
    int64_t count = extent_of(z, time), bins = extent_of(z, frequency);
    bool onesided = as_bool(g, option[INPUT_ONESIDED]);
    int64_t points = onesided ? 2 * (bins - 1) : bins;
    int64_t length = is_none(option[NPERSEG]) ? points : as_samples(g, option[NPERSEG], 1);
    points = is_none(option[NFFT]) ? points + (onesided && length == points + 1)
                                   : as_samples(g, option[NFFT], length);
    if (count == 0 || length < 1 || length > points)
        refuse(g, "Zxx has shape %s, which holds no segment of nperseg samples", SHAPE_TEXT(z));
    int64_t hop = as_hop(g, option[NOVERLAP], length, length / 2);
    struct array window = as_window(g, option[WINDOW], length);
    require_real_window(g, window);
    if (size_of(window) != length)
        refuse(g, "window must have nperseg samples, which is %" PRId64, length);
    bool density = as_choice(g, option[ISTFT_SCALING], "spectrum psd");

    time -= frequency < time;
    z = move_axis(g, move_axis(g, z, frequency, last), time, last - 1);
    struct array rows =
        call_op(g, onesided ? "irfft" : "ifft", array_term(z), int_term(points)).array;
    struct array weights = multiply(g, window, window_gain(g, window, rate, density));
    struct array x = overlap_add(g, weigh(g, slice(g, rows, last, 0, length), weights, last), hop);
    struct array squares = in_precision_of(g, apply(g, "square", window), x);
    struct array cover = overlap_add(g, broadcast(g, squares, SHAPE(count, length)), hop);

    int64_t trim = as_bool(g, option[BOUNDARY]) ? length / 2 : 0,
            samples = size_of(cover) - 2 * trim;
    cover = slice(g, cover, 0, trim, samples);
    struct array bare = apply(g, "less_equal", cover, weak_real(g, 1e-10));
    x = divide(g, slice(g, x, last - 1, trim, samples), where(g, bare, weak_int(g, 1), cover));
    add_check(g, x.value, count_true(g, bare), false,
              "samples have no weight in any window (the NOLA condition), and are not recovered");

    struct op_footprint footprints[MAX_RANK] = {0};
    footprints[last - 1] = (struct op_footprint){hop, 1, trim - (length - 1), trim};
    declare_footprints(g, &x, z, footprints);

    rows.timing = timing_transform(g, z.timing, last, bins, points, true);
    double first = (double)trim / (double)hop;
    x.timing = timing_resample(g, select_at(g, rows, last, 0).timing,
                               (struct resampled_axis){last - 1, hop, 1, first, first});
    return pair_term(g, divide(g, indices_along(g, x, last - 1), rate),
                     move_axis(g, x, last - 1, time));
}

#define SEGMENTS "nperseg=None, noverlap=None, nfft=None"
#define AVERAGED                                                                                   \
    "fs=1.0, window='hann', " SEGMENTS ", detrend='constant', return_onesided=True, "              \
    "scaling='density', axis=-1, average='mean'"

static const struct op ops[] = {
    SIGNAL_ROW("welch", "x, " AVERAGED, lower_welch,
               "Frequencies, and the power spectrum averaged over overlapping segments."),
    SIGNAL_ROW("periodogram",
               "x, fs=1.0, window='boxcar', nfft=None, detrend='constant', return_onesided=True, "
               "scaling='density', axis=-1",
               lower_periodogram, "welch with the whole signal as its one segment."),
    SIGNAL_ROW("csd", "x, y, " AVERAGED, lower_csd,
               "Frequencies, and the cross spectrum conj(X) * Y, averaged as in welch."),
    SIGNAL_ROW("coherence",
               "x, y, fs=1.0, window='hann', " SEGMENTS ", detrend='constant', axis=-1",
               lower_coherence, "Frequencies, and the magnitude-squared coherence."),
    SIGNAL_ROW("stft",
               "x, fs=1.0, window='hann', nperseg=256, noverlap=None, nfft=None, detrend=False, "
               "return_onesided=True, boundary='zeros', padded=True, axis=-1, scaling='spectrum'",
               lower_stft,
               "Frequencies, times, and the short-time Fourier transform, with time last.",
               .timing = time_as_lowered),
    SIGNAL_ROW("istft",
               "Zxx, fs=1.0, window='hann', " SEGMENTS ", input_onesided=True, boundary=True, "
               "time_axis=-1, freq_axis=-2, scaling='spectrum'",
               lower_istft, "Times, and the signal that has this stft.", .timing = time_as_lowered),
    SIGNAL_ROW("spectrogram",
               "x, fs=1.0, window=None, " SEGMENTS ", detrend='constant', return_onesided=True, "
               "scaling='density', axis=-1, mode='psd'",
               lower_spectrogram,
               "Frequencies, times, and the spectrum of each segment. The default window is "
               "('tukey', 0.25).",
               .timing = time_as_lowered),
    {0},
};

const struct family spectra_family = {"Signals", ops, NULL};
