/* Recursive filters and their responses, with SciPy's results. */
#include <inttypes.h>
#include <math.h>

#include "server/compiler/arrays/filter.h"
#include "server/compiler/arrays/iir.h"
#include "server/compiler/program/arithmetic.h"
#include "server/compiler/stream/hints.h"
#include "server/compiler/timing/timing_rules.h"

/* An op's variant says how its first arguments give the filter: as b and a, or as sos. */
enum { POLYNOMIALS, SECTIONS };
enum { MAX_SECTIONS = 1024 };

/* ---- Arguments ---- */

/* The filter's own arguments. */
struct coefficients {
    int count;
    struct array given[2];
};

static struct array as_polynomial(struct lowering *g, struct term x)
{
    struct array polynomial = at_least_rank(g, as_typed_array(g, x), 1);
    if (rank_of(polynomial) != 1 || size_of(polynomial) == 0)
        refuse(g, "%s must be a vector that is not empty, not of shape %s", x.name,
               SHAPE_TEXT(polynomial));
    return polynomial;
}

static struct array as_sections(struct lowering *g, struct term x)
{
    struct array sos = at_least_rank(g, as_typed_array(g, x), 2);
    if (rank_of(sos) != 2 || extent_of(sos, 1) != 6 || extent_of(sos, 0) < 1 ||
        extent_of(sos, 0) > MAX_SECTIONS)
        refuse(g, "sos must have shape (sections, 6), with 1 to %d sections, not %s", MAX_SECTIONS,
               SHAPE_TEXT(sos));
    return sos;
}

static struct coefficients read_coefficients(struct lowering *g, const struct term *arg)
{
    if (g->op->variant == SECTIONS)
        return (struct coefficients){1, {as_sections(g, arg[0])}};
    return (struct coefficients){2, {as_polynomial(g, arg[0]), as_polynomial(g, arg[1])}};
}

/* Whether the program holds x as a table in which every `step`th number from `first` on is 1. A
 * designed filter is such a table, and needs no check at each run. */
static bool has_known_ones(struct array x, int64_t first, int64_t step)
{
    bool known = x.value->primitive == PRIM_TABLE && x.value->type == SCALAR_DOUBLE;
    for (int64_t i = first; known && i < size_of(x); i += step)
        known = ((const double *)x.value->table)[i] == 1;
    return known;
}

static void check_sections(struct lowering *g, struct array sos, struct array subject)
{
    if (!has_known_ones(sos, 3, 6))
        require_none(g, apply(g, "not_equal", select_at(g, sos, 1, 3), weak_int(g, 1)), subject,
                     "of sos[:, 3] are not 1");
}

static struct iir filter_of(struct lowering *g, const struct coefficients *coefficients)
{
    if (coefficients->count == 1) {
        struct iir filter = iir_of_sections(g, coefficients->given[0]);
        check_sections(g, coefficients->given[0], filter.sections);
        return filter;
    }
    struct array b = in_double(g, coefficients->given[0]), a = in_double(g, coefficients->given[1]);
    if (has_known_ones(a, 0, size_of(a)))
        return iir_of_polynomials(g, b, a);
    struct array first = select_at(g, a, 0, 0);
    b = divide(g, b, first);
    require_none(g, apply(g, "equal", first, weak_int(g, 0)), b, "filters have a[0] = 0");
    return iir_of_polynomials(g, b, divide(g, a, first));
}

/* x in the type of the result, which the coefficients and any state also decide. */
static struct array promoted(struct lowering *g, const struct coefficients *coefficients,
                             struct array x, struct array state)
{
    struct array all[4] = {x};
    int count = 1;
    for (int i = 0; i < coefficients->count; i++)
        all[count++] = coefficients->given[i];
    if (state.value)
        all[count++] = state;
    for (int i = 0; i < count; i++)
        all[i] = in_own_precision(g, all[i]);
    match_precision(g, all, count);
    promote(g, KIND_REAL, all, count);
    return all[0];
}

static struct shape with_extent(struct array x, int axis, int64_t extent)
{
    struct shape shape = *shape_of(x);
    shape.extent[axis] = extent;
    return shape;
}

/* ---- lfilter and sosfilt ---- */

/* zi as a state of iir.h. As in SciPy, lfilter's may have extent 1 on the other axes. */
static struct array state_of(struct lowering *g, struct array zi, const struct iir *filter,
                             struct array x, int axis)
{
    bool sections = g->op->variant == SECTIONS;
    struct shape shape = with_extent(x, axis, filter->delays), wanted = {0};
    if (sections)
        shape_push(g, &wanted, filter->delays / 2);
    for (int i = 0; i < shape.rank; i++)
        shape_push(g, &wanted, sections && i == axis ? 2 : shape.extent[i]);
    bool fits = rank_of(zi) == wanted.rank;
    for (int i = 0; fits && i < wanted.rank; i++)
        fits = extent_of(zi, i) == wanted.extent[i] ||
               (!sections && i != axis && extent_of(zi, i) == 1);
    if (!fits)
        refuse(g, "zi must have shape %s, not %s", shape_text(&wanted).text, SHAPE_TEXT(zi));
    zi = to_kind(g, in_double(g, zi), kind_of(x));
    return sections ? reshape(g, move_axis(g, zi, 0, axis), &shape) : broadcast(g, zi, &shape);
}

/* iir_filter, which in a stream goes on from the state that the last chunk left. A FIR filter is
 * faster with history than with a state. */
static struct filtered resume_filter(struct lowering *g, const struct iir *filter, struct array x,
                                     int axis, struct array state, struct term zi)
{
    if (!filter->sections.value && !state.value)
        return iir_filter(g, filter, x, axis, state);
    struct recurrence r = recurrence_begin(g, x, axis, zi);
    if (r.carries && !state.value) {
        struct shape shape = with_extent(x, axis, filter->delays);
        state = generated(filled(g, kind_of(x), 0, &shape));
    }
    struct filtered out = iir_filter(g, filter, x, axis, recurrence_load(g, &r, state));
    recurrence_store(g, &r, out.state);
    recurrence_end(g, &r, &out.y, axis);
    return out;
}

static struct term lower_filter(struct lowering *g, const struct term *arg)
{
    enum { X, AXIS, ZI };
    struct coefficients coefficients = read_coefficients(g, arg);
    arg += coefficients.count;
    struct array given = as_typed_array(g, arg[X]), zi = {0}, state = {0};
    int axis = as_axis(g, arg[AXIS], rank_of(given));
    if (!is_none(arg[ZI]))
        zi = as_typed_array(g, arg[ZI]);
    struct array x = promoted(g, &coefficients, given, zi);
    struct iir filter = filter_of(g, &coefficients);
    if (zi.value)
        state = state_of(g, zi, &filter, x, axis);

    struct filtered out = resume_filter(g, &filter, x, axis, state, arg[ZI]);
    out.y = in_dtype_of(g, out.y, x);
    out.y.timing = given.timing;
    if (!zi.value)
        return array_term(out.y);
    struct array zf = in_dtype_of(g, out.state, x);
    if (g->op->variant == SECTIONS)
        zf = move_axis(g, reshape(g, zf, shape_of(move_axis(g, zi, 0, axis))), axis, 0);
    zf.timing = timing_add_inputs(g, NULL, given.timing);
    return pair_term(g, out.y, zf);
}

static struct term lower_steady_state(struct lowering *g, const struct term *arg)
{
    struct coefficients coefficients = read_coefficients(g, arg);
    struct iir filter = filter_of(g, &coefficients);
    struct array model = promoted(g, &coefficients, coefficients.given[0], (struct array){0});
    struct array zi = in_dtype_of(g, iir_steady_state(g, &filter), model);
    return array_term(g->op->variant == SECTIONS ? reshape(g, zi, SHAPE(filter.delays / 2, 2))
                                                 : zi);
}

/* ---- Forwards and backwards ---- */

/* How the signal is extended at each end. `count` is a 0-d array, from 0 to `room`. */
struct padding {
    enum { PAD_ODD, PAD_EVEN, PAD_CONSTANT } type;
    int64_t room;
    struct array count;
};

/* SciPy's default, which does not count the delay that a first-order section leaves unused. */
static struct padding default_padding(struct lowering *g, const struct coefficients *coefficients,
                                      const struct iir *filter)
{
    int64_t room = 3 * (filter->delays + 1);
    struct padding padding = {PAD_ODD, room, weak_int(g, room)};
    if (coefficients->count == 2)
        return padding;
    struct array zeros = apply(g, "equal", coefficients->given[0], weak_int(g, 0));
    struct array unused = apply(g, "minimum", weak(count_true(g, select_at(g, zeros, 1, 2))),
                                weak(count_true(g, select_at(g, zeros, 1, 5))));
    padding.count = subtract(g, padding.count, multiply(g, unused, weak_int(g, 3)));
    return padding;
}

/* 1, 2... up to the padding's count, which then repeats to fill the room. A filter that starts in
 * its steady state is not changed by such repeats, so shapes need not depend on the coefficients.
 */
static struct array pad_distances(struct lowering *g, const struct padding *padding)
{
    return apply(g, "minimum", add(g, iota(g, padding->room), weak_int(g, 1)), padding->count);
}

/* The samples that precede x, nearest first. */
static struct array pad_before(struct lowering *g, struct array x, int axis,
                               const struct padding *padding)
{
    struct array distances = padding->type == PAD_CONSTANT
                                 ? filled(g, KIND_INT, 0, SHAPE(padding->room))
                                 : pad_distances(g, padding);
    struct array mirrored = gather(g, x, axis, distances);
    return padding->type == PAD_ODD ? subtract(g, scale(g, slice(g, x, axis, 0, 1), 2), mirrored)
                                    : mirrored;
}

/* Filters `lead` and then x, from the steady state for the first sample. */
static struct filtered filter_settled(struct lowering *g, const struct iir *filter,
                                      struct array lead, struct array x, int axis)
{
    struct array first = slice(g, extent_of(lead, axis) ? lead : x, axis, 0, 1);
    struct array state =
        multiply(g, along(g, iir_steady_state(g, filter), axis, rank_of(x)), in_double(g, first));
    return iir_filter(g, filter, x, axis, iir_filter(g, filter, lead, axis, state).state);
}

/* The pads are filtered apart from x and pass on their states, so x is never copied or cropped. */
static struct array filter_both_ways(struct lowering *g, const struct iir *filter, struct array x,
                                     int axis, const struct padding *padding)
{
    int64_t length = extent_of(x, axis);
    if (length == 0 || (value_is_known(padding->count.value) && length <= padding->room))
        refuse(g,
               "x must be longer than padlen, which is %" PRId64 ", but it has %" PRId64 " samples",
               padding->room, length);
    struct array before = reverse(g, pad_before(g, x, axis, padding), axis);
    struct array after = pad_before(g, reverse(g, x, axis), axis, padding);

    struct filtered forward = filter_settled(g, filter, before, x, axis);
    after = iir_filter(g, filter, after, axis, forward.state).y;
    after = gather(g, after, axis, subtract(g, pad_distances(g, padding), weak_int(g, 1)));
    struct array y =
        filter_settled(g, filter, reverse(g, after, axis), reverse(g, forward.y, axis), axis).y;
    if (length <= padding->room)
        require_none(g, apply(g, "greater_equal", padding->count, weak_int(g, length)), y,
                     "signals are not longer than padlen");
    return in_dtype_of(g, reverse(g, y, axis), x);
}

static struct term lower_filtfilt(struct lowering *g, const struct term *arg)
{
    enum { X, AXIS, PADTYPE, PADLEN, METHOD, IRLEN };
    struct coefficients coefficients = read_coefficients(g, arg);
    arg += coefficients.count;
    if (g->op->variant == POLYNOMIALS)
        as_choice(g, arg[METHOD], "pad"); /* SciPy then ignores irlen too */
    struct array given = as_typed_array(g, arg[X]);
    int axis = as_axis(g, arg[AXIS], rank_of(given));
    struct iir filter = filter_of(g, &coefficients);

    struct padding padding = default_padding(g, &coefficients, &filter);
    if (!is_none(arg[PADTYPE]))
        padding.type = as_choice(g, arg[PADTYPE], "odd even constant");
    if (is_none(arg[PADTYPE]) || !is_none(arg[PADLEN])) {
        padding.room = is_none(arg[PADTYPE]) ? 0 : as_size(g, arg[PADLEN], 0);
        padding.count = weak_int(g, padding.room);
    }
    struct array x = promoted(g, &coefficients, given, (struct array){0});
    struct array y = filter_both_ways(g, &filter, x, axis, &padding);
    y.timing = given.timing;
    return array_term(y);
}

/* ---- decimate ---- */

static struct array decimate_by_taps(struct lowering *g, struct array x, int axis, int64_t q,
                                     int64_t order, bool zero_phase)
{
    struct array taps = call_op(g, "firwin", int_term(order + 1), real_term(1 / (double)q)).array;
    struct fir fir = {
        axis, zero_phase ? order / 2 : 0, divide_up(extent_of(x, axis), q), 1, q, METHOD_AUTO};
    return fir_filter(g, x, in_precision_of(g, taps, x), fir);
}

static struct array decimate_by_sections(struct lowering *g, struct array x, int axis, int64_t q,
                                         int64_t order, bool zero_phase)
{
    struct term low = {.is = TERM_TEXT, .text = "low"}, sos = {.is = TERM_TEXT, .text = "sos"};
    struct term design = call_op(g, "cheby1", int_term(order), real_term(0.05),
                                 real_term(0.8 / (double)q), low, int_term(0), sos);
    struct iir filter = iir_of_sections(g, design.array);
    struct padding padding = {PAD_ODD, 3 * (order + 1), weak_int(g, 3 * (order + 1))};
    struct array y =
        zero_phase ? filter_both_ways(g, &filter, x, axis, &padding)
                   : resume_filter(g, &filter, x, axis, (struct array){0}, (struct term){0}).y;
    return stride(g, y, axis, 0, q, divide_up(extent_of(x, axis), q), BOUNDARY_NEVER);
}

static struct term lower_decimate(struct lowering *g, const struct term *arg)
{
    enum { X, Q, N, FTYPE, AXIS, ZERO_PHASE };
    struct array given = as_typed_array(g, arg[X]);
    int axis = as_axis(g, arg[AXIS], rank_of(given));
    bool is_fir = as_choice(g, arg[FTYPE], "iir fir"), zero_phase = as_bool(g, arg[ZERO_PHASE]);
    int64_t q = as_size(g, arg[Q], is_fir ? 2 : 1);
    int64_t order = !is_none(arg[N]) ? as_size(g, arg[N], 0)
                    : is_fir         ? extent_product(g, 20, q)
                                     : 8;
    /* SciPy's taps are double unless x is single. */
    struct coefficients taps = {1, {generated(weak_real(g, 0))}};
    taps.count = kind_of(given) < KIND_REAL || dtype_of(given) == DTYPE_FLOAT16;
    struct array x = promoted(g, &taps, given, (struct array){0});

    struct array y =
        is_fir && extent_of(x, axis) == 0
            ? x
            : (is_fir ? decimate_by_taps : decimate_by_sections)(g, x, axis, q, order, zero_phase);
    y = in_dtype_of(g, y, x);
    double last = is_fir && zero_phase ? floor((double)order / 2) : 0;
    y.timing = timing_resample(
        g, given.timing,
        (struct resampled_axis){axis, 1, q, is_fir ? last - (double)order : 0, last});
    return array_term(y);
}

/* ---- Frequency responses ---- */

struct frequencies {
    struct array radians; /* for each sample */
    int64_t circle;       /* if not 0, they are the first bins of a transform of this length */
};

static struct frequencies read_frequencies(struct lowering *g, struct term points, bool whole,
                                           bool include_nyquist, struct array fs)
{
    bool is_count = is_none(points) ||
                    (rank_of(as_array(g, points)) == 0 && kind_of(as_array(g, points)) <= KIND_INT);
    if (!is_count) {
        struct array given = at_least_rank(g, in_double(g, as_array(g, points)), 1);
        return (struct frequencies){divide(g, scale(g, given, 2 * M_PI), fs), 0};
    }
    int64_t count = is_none(points) ? 512 : as_size(g, points, 0);
    int64_t circle = whole ? count : 2 * most(count - include_nyquist, 0);
    struct array bins = to_kind(g, iota(g, count), KIND_REAL);
    return (struct frequencies){scale(g, bins, 2 * M_PI / (double)most(circle, 1)), circle};
}

/* The sum of p[k] exp(-j w k) over the first axis of p. Its other axes broadcast with w. */
static struct array response(struct lowering *g, struct array p, const struct frequencies *w)
{
    enum { FEW_TERMS = 64 };
    p = in_double(g, p);
    if (rank_of(p) == 1 && size_of(p) > FEW_TERMS && size_of(p) <= w->circle) {
        struct array bins = transform(g, zero_extend(g, p, 0, 0, w->circle), 0, false);
        return slice(g, bins, 0, 0, size_of(w->radians));
    }
    struct array delay = apply(g, "cis", apply(g, "negative", w->radians));
    return call_op(g, "polyval", array_term(reverse(g, p, 0)), array_term(delay)).array;
}

static struct term response_pair(struct lowering *g, const struct frequencies *w, struct array h,
                                 struct array fs, struct array model)
{
    struct array hertz = multiply(g, w->radians, scale(g, fs, 1 / (2 * M_PI)));
    return pair_term(g, in_precision_of(g, hertz, model), in_precision_of(g, h, model));
}

static struct term lower_freqz(struct lowering *g, const struct term *arg)
{
    enum { B, A, POINTS, WHOLE, PLOT, FS, INCLUDE_NYQUIST };
    if (!is_none(arg[PLOT]))
        refuse_argument(g, arg[PLOT], "None");
    struct array b = at_least_rank(g, as_typed_array(g, arg[B]), 1);
    struct array a = at_least_rank(g, as_typed_array(g, arg[A]), 1);
    struct array fs = weak_real(g, as_real(g, arg[FS]));
    struct frequencies w = read_frequencies(g, arg[POINTS], as_bool(g, arg[WHOLE]),
                                            as_bool(g, arg[INCLUDE_NYQUIST]), fs);
    struct array h = divide(g, response(g, b, &w), response(g, a, &w));
    return response_pair(g, &w, h, fs,
                         promoted(g, &(struct coefficients){1, {a}}, b, (struct array){0}));
}

static struct term lower_freqz_sos(struct lowering *g, const struct term *arg)
{
    enum { SOS, POINTS, WHOLE, FS };
    struct array sos = as_sections(g, arg[SOS]), fs = weak_real(g, as_real(g, arg[FS]));
    struct frequencies w = read_frequencies(g, arg[POINTS], as_bool(g, arg[WHOLE]), false, fs);
    /* The coefficients, the sections, and then the frequencies' axes. */
    struct array terms = expand(g, move_axis(g, sos, 1, 0), all_axes(w.radians) << 2);
    struct array gains = divide(g, response(g, slice(g, terms, 0, 0, 3), &w),
                                response(g, slice(g, terms, 0, 3, 3), &w));
    struct array h = reduce(g, REDUCE_PROD, gains, 1);
    check_sections(g, sos, h);
    return response_pair(g, &w, h, fs,
                         promoted(g, &(struct coefficients){0}, sos, (struct array){0}));
}

#define TWO_PI "6.283185307179586"

static const struct op ops[] = {
    ROW("lfilter", "b, a, x, axis=-1, zi=None", lower_filter,
        "Filters by b(z) / a(z). With a first state zi, gives the last state too.",
        .namespaces = "signal", .timing = time_as_lowered),
    ROW("sosfilt", "sos, x, axis=-1, zi=None", lower_filter,
        "lfilter by a cascade of second-order sections, which suits high orders.",
        .namespaces = "signal", .timing = time_as_lowered, .variant = SECTIONS),
    ROW("lfilter_zi", "b, a", lower_steady_state, "lfilter's steady state for an input of 1.",
        .namespaces = "signal"),
    ROW("sosfilt_zi", "sos", lower_steady_state, "sosfilt's steady state for an input of 1.",
        .namespaces = "signal", .variant = SECTIONS),
    ROW("filtfilt", "b, a, x, axis=-1, padtype='odd', padlen=None, method='pad', irlen=None",
        lower_filtfilt, "lfilter forwards and then backwards, which leaves the phase as it is.",
        .namespaces = "signal", .timing = time_as_lowered),
    ROW("sosfiltfilt", "sos, x, axis=-1, padtype='odd', padlen=None", lower_filtfilt,
        "sosfilt forwards and then backwards.", .namespaces = "signal", .timing = time_as_lowered,
        .variant = SECTIONS),
    ROW("decimate", "x, q, n=None, ftype='iir', axis=-1, zero_phase=True", lower_decimate,
        "Low-pass filters, and keeps one sample in q.", .namespaces = "signal",
        .timing = time_as_lowered),
    ROW("freqz", "b, a=1, worN=512, whole=False, plot=None, fs=" TWO_PI ", include_nyquist=False",
        lower_freqz, "Frequencies, and the response of b(z) / a(z) at them.",
        .namespaces = "signal"),
    ROW("freqz_sos", "sos, worN=512, whole=False, fs=" TWO_PI, lower_freqz_sos,
        "freqz of second-order sections.", .aliases = "sosfreqz signal.sosfreqz",
        .namespaces = "signal"),
    {0},
};

const struct family iir_family = {"Recursive filters", ops, NULL};
