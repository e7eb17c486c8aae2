/* FIR filters and their design, with SciPy's results. */
#include <inttypes.h>
#include <math.h>

#include "server/compiler/arrays/filter.h"
#include "server/compiler/ops/creation/window.h"
#include "server/compiler/ops/image/convolution.h"
#include "server/compiler/program/arithmetic.h"
#include "server/compiler/timing/timing_rules.h"

/* ---- FIR filters. A full convolution has y[i] = the sum of h[k] * x[i - k]. ---- */

static enum summation as_summation(struct lowering *g, struct term method)
{
    return as_choice(g, method, "auto direct fft");
}

static void require_samples(struct lowering *g, struct array x, struct array h, int axis)
{
    if (extent_of(x, axis) == 0 || size_of(h) == 0)
        refuse(g, "neither x nor h may be empty, but their shapes are %s and %s", SHAPE_TEXT(x),
               SHAPE_TEXT(h));
}

/* The variant of convolve and correlate is these bits. */
enum { CORRELATE = 1, SCIPY = 2 };

struct convolution {
    struct array x, h;
    struct fir fir;
};

static struct array as_samples(struct lowering *g, struct term x)
{
    struct array samples = as_typed_array(g, x);
    return rank_of(samples) ? samples : flatten(g, samples);
}

/* Every mode gives the middle of the full result. 'same' is as long as x in SciPy, and as the
 * longer operand in NumPy. */
static struct convolution read_convolution(struct lowering *g, const struct term *arg)
{
    bool scipy = g->op->variant & SCIPY, correlates = g->op->variant & CORRELATE;
    enum { FULL, SAME, VALID } mode = as_choice(g, arg[2], "full same valid");
    struct array x = as_samples(g, arg[0]), h = as_samples(g, arg[1]);
    if (rank_of(h) != 1)
        refuse(g, "%s must have one axis, not shape %s", arg[1].name, SHAPE_TEXT(h));
    int axis = as_axis(g, arg[scipy ? 4 : 3], rank_of(x));
    require_samples(g, x, h, axis);

    int64_t samples = extent_of(x, axis), taps = size_of(h), full = samples + taps - 1;
    int64_t shorter = taps < samples ? taps : samples;
    int64_t same = scipy ? samples : samples + taps - shorter;
    int64_t count = mode == FULL ? full : mode == SAME ? same : full - 2 * (shorter - 1);
    /* NumPy correlates with a longer h by swapping the operands and reversing the result, so the
     * middle rounds the other way. */
    bool rounds_up = correlates && !scipy && taps > samples;
    enum summation summation = as_summation(g, arg[scipy ? 3 : 4]);
    return (struct convolution){
        x, h, {axis, (full - count + rounds_up) / 2, count, 1, 1, summation}};
}

static bool has_several_axes(struct lowering *g, const struct term *arg)
{
    return g->op->variant & SCIPY && rank_of(as_array(g, arg[1])) > 1;
}

static struct term lower_convolve(struct lowering *g, const struct term *arg)
{
    if (has_several_axes(g, arg)) {
        if (as_int(g, arg[4]) != -1)
            refuse(g, "axis is only for an in2 that is a vector");
        bool by_fft = as_summation(g, arg[3]) == METHOD_FFT;
        return array_term(convolve_along_last_axes(g, arg, g->op->variant & CORRELATE, by_fft));
    }
    struct convolution c = read_convolution(g, arg);
    struct array h = g->op->variant & CORRELATE ? conjugate(g, reverse(g, c.h, 0)) : c.h;
    return array_term(fir_filter(g, c.x, h, c.fir));
}

/* An output's place is the centre of the samples under the taps. Of two vectors that are
 * convolved, the longer is the signal, whichever comes first. */
static const struct timing *time_convolve(struct lowering *g, const struct term *arg,
                                          struct array y)
{
    if (has_several_axes(g, arg))
        return y.timing;
    struct convolution c = read_convolution(g, arg);
    bool swapped = !(g->op->variant & CORRELATE) && rank_of(c.x) == 1 && c.h.timing &&
                   size_of(c.h) > size_of(c.x);
    double last = (double)c.fir.first, taps = (double)size_of(swapped ? c.x : c.h);
    return timing_resample(g, (swapped ? c.h : c.x).timing,
                           (struct resampled_axis){c.fir.axis, 1, 1, last - taps + 1, last});
}

static struct term lower_upfirdn(struct lowering *g, const struct term *arg)
{
    struct array h = as_vector(g, arg[0]), x = as_array(g, arg[1]);
    int64_t up = as_size(g, arg[2], 1), down = as_size(g, arg[3], 1);
    int axis = as_axis(g, arg[4], rank_of(x));
    require_samples(g, x, h, axis);
    promote(g, KIND_REAL, &h, 1);

    int64_t count = divide_up(extent_product(g, extent_of(x, axis) - 1, up) + size_of(h), down);
    struct fir fir = {axis, 0, count, up, down, as_summation(g, arg[5])};
    return array_term(fir_filter(g, x, h, fir));
}

static struct array sum_last(struct lowering *g, struct array x)
{
    return sum(g, x, 1U << (rank_of(x) - 1));
}

/* ---- firwin ---- */

enum { MAX_CUTOFFS = 256 };

/* The edges of the pass bands, in pairs, as fractions of the Nyquist frequency. */
struct bands {
    int count;
    double edge[MAX_CUTOFFS + 2];
};

static bool passes_zero(struct lowering *g, struct term pass_zero, int64_t cutoffs)
{
    if (pass_zero.is != TERM_TEXT)
        return as_bool(g, pass_zero);
    enum {
        LOWPASS,
        HIGHPASS,
        BANDSTOP,
        BANDPASS
    } kind = as_choice(g, pass_zero, "lowpass highpass bandstop bandpass");
    if ((kind >= BANDSTOP) != (cutoffs > 1))
        refuse(g, "a %s filter cannot have %" PRId64 " cutoffs", pass_zero.text, cutoffs);
    return kind == LOWPASS || kind == BANDSTOP;
}

static struct bands read_bands(struct lowering *g, struct term cutoff, struct term pass_zero,
                               double nyquist)
{
    int64_t cutoffs = item_count(cutoff);
    if (cutoffs < 1 || cutoffs > MAX_CUTOFFS)
        refuse(g, "there must be from 1 to %d cutoffs", MAX_CUTOFFS);
    struct bands bands = {.count = passes_zero(g, pass_zero, cutoffs)};
    double previous = 0;
    for (int i = 0; i < cutoffs; i++) {
        double edge = as_real(g, item_at(g, cutoff, i)) / nyquist;
        if (!(edge > previous && edge < 1))
            refuse(g, "cutoffs must rise, and lie between 0 and fs / 2, which is %g", nyquist);
        previous = bands.edge[bands.count++] = edge;
    }
    if (bands.count % 2)
        bands.edge[bands.count++] = 1;
    return bands;
}

/* Kaiser's formulas for the window that gives a transition this wide. */
static double kaiser_beta(int64_t taps, double width)
{
    double decibels = 2.285 * (double)(taps - 1) * M_PI * width + 7.95;
    if (decibels > 50)
        return 0.1102 * (decibels - 8.7);
    return decibels > 21 ? 0.5842 * pow(decibels - 21, 0.4) + 0.07886 * (decibels - 21) : 0;
}

static struct term lower_firwin(struct lowering *g, const struct term *arg)
{
    enum { NUMTAPS, CUTOFF, WIDTH, WINDOW, PASS_ZERO, SCALE, FS, DTYPE };
    int64_t taps = as_size(g, arg[NUMTAPS], 1);
    double nyquist = is_none(arg[FS]) ? 1 : as_real(g, arg[FS]) / 2;
    struct bands bands = read_bands(g, arg[CUTOFF], arg[PASS_ZERO], nyquist);
    if (bands.edge[bands.count - 1] == 1 && taps % 2 == 0)
        refuse(g, "numtaps must be odd for a filter that passes the Nyquist frequency");

    struct array times = subtract(g, iota(g, taps), weak_real(g, (double)(taps - 1) / 2));
    struct array h = weak_int(g, 0);
    for (int i = bands.edge[0] == 0; i < bands.count; i++) {
        struct array lowpass = apply(g, "sinc", scale(g, times, bands.edge[i]));
        h = add(g, h, scale(g, lowpass, i % 2 ? bands.edge[i] : -bands.edge[i]));
    }
    struct term window = arg[WINDOW];
    if (!is_none(arg[WIDTH]))
        window = array_term(weak_real(g, kaiser_beta(taps, as_real(g, arg[WIDTH]) / nyquist)));
    h = multiply(g, h, named_window(g, window, taps, false));

    if (as_bool(g, arg[SCALE])) {
        double low = bands.edge[0], high = bands.edge[1];
        double centre = low == 0 ? 0 : high == 1 ? 1 : (low + high) / 2;
        struct array tone = apply(g, "cos", scale(g, times, M_PI * centre));
        h = divide(g, h, sum_last(g, multiply(g, h, tone)));
    }
    return with_dtype(g, h, arg[DTYPE]);
}

static const struct op ops[] = {
    ROW("convolve", "x|a, h|v, mode='full', axis=-1, method='auto'", lower_convolve,
        "Convolves with a vector along an axis. The modes are full, valid and same (as the "
        "longer).",
        .timing = time_convolve),
    ROW("correlate", "x|a, h|v, mode='valid', axis=-1, method='auto'", lower_convolve,
        "Slides conj(h) along an axis, with convolve's modes.", .variant = CORRELATE,
        .timing = time_convolve),
    ROW("signal.convolve", "in1|x, in2|h, mode='full', method='auto', axis=-1", lower_convolve,
        "SciPy's convolve, where mode='same' is as long as in1.", .variant = SCIPY,
        .timing = time_convolve),
    ROW("signal.correlate", "in1|x, in2|h, mode='full', method='auto', axis=-1", lower_convolve,
        "SciPy's correlate, which is full by default.", .variant = SCIPY | CORRELATE,
        .timing = time_convolve),
    ROW("upfirdn", "h, x, up=1, down=1, axis=-1, method='auto'", lower_upfirdn,
        "Upsamples, filters with h, and downsamples.", .timing = time_upfirdn,
        .namespaces = "signal"),
    ROW("firwin",
        "numtaps, cutoff, width=None, window='hamming', pass_zero=True, scale=True, fs=None, "
        "dtype=None",
        lower_firwin, "Designs an FIR filter by the window method.", .namespaces = "signal"),
    {0},
};

const struct family signal_family = {"Signals", ops, NULL};
