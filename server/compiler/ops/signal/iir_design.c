/* Designs recursive filters, as SciPy does: an analog low-pass prototype is moved to the wanted
 * band and mapped to the z plane by the bilinear transform. This runs on the host, as the op is
 * lowered, and its results are tables in the program. */
#include <ctype.h>
#include <inttypes.h>
#include <math.h>

#include "server/compiler/graph/op.h"

/* Last, because its macro `complex` would break the protocol's header. */
#include <complex.h>

enum { MAX_ORDER = 256 };
enum band_type { LOWPASS, HIGHPASS, BANDPASS, BANDSTOP };

/* The extra digits and range keep narrow filters of high order exact. */
typedef long double complex wide;

struct roots {
    wide *at;
    int count;
};

struct zpk {
    struct roots zeros, poles;
    wide gain;
};

static void add_roots(struct roots *roots, wide root, int copies)
{
    while (copies-- > 0)
        roots->at[roots->count++] = root;
}

/* The product of x - root. */
static wide evaluate(const struct roots *roots, wide x)
{
    wide product = 1;
    for (int i = 0; i < roots->count; i++)
        product *= x - roots->at[i];
    return product;
}

/* ---- The analog filter ---- */

/* With its edge at 1 rad/s. Butterworth's poles lie on a circle, and Chebyshev's on an ellipse.
 * `ripple` is in dB, or 0 for Butterworth. */
static struct zpk prototype(struct lowering *g, int order, double ripple)
{
    int room = 2 * order + 2;
    struct zpk filter = {
        {arena_new(g->arena, wide, room), 0}, {arena_new(g->arena, wide, room), 0}, 1};
    long double across = 1, along = 1, excess = expm1l(ripple * logl(10) / 10);
    if (ripple > 0 && order > 0) {
        across = sinhl(asinhl(1 / sqrtl(excess)) / order);
        along = hypotl(across, 1);
    }
    for (int m = 1 - order; m < order; m += 2) {
        long double angle = M_PIl * m / (2 * order);
        add_roots(&filter.poles, -across * cosl(angle) - along * sinl(angle) * I, 1);
    }
    filter.gain = evaluate(&filter.poles, 0) / (order % 2 ? 1 : sqrtl(1 + excess));
    return filter;
}

/* The edges are in rad/s. A band's poles come in pairs about its centre. */
static void move_to_band(struct zpk *filter, enum band_type band, const long double edges[2])
{
    struct roots *poles = &filter->poles;
    int order = poles->count;
    bool inverted = band == HIGHPASS || band == BANDSTOP;
    long double width = band >= BANDPASS ? edges[1] - edges[0] : edges[0];
    filter->gain *= inverted ? 1 / evaluate(poles, 0) : powl(width, order);
    for (int i = 0; i < order; i++)
        poles->at[i] = inverted ? width / poles->at[i] : width * poles->at[i];
    if (band == HIGHPASS || band == BANDPASS)
        add_roots(&filter->zeros, 0, order);
    if (band < BANDPASS)
        return;
    long double squared_centre = edges[0] * edges[1];
    for (int i = 0; i < order; i++) {
        wide half = poles->at[i] / 2, square = half * half - squared_centre;
        /* A real pole's root must not depend on the sign of a zero. */
        wide offset = csqrtl(cimagl(square) == 0 ? creall(square) : square);
        poles->at[i] = half + offset;
        add_roots(poles, half - offset, 1);
    }
    for (int sign = 1; band == BANDSTOP && sign >= -1; sign -= 2)
        add_roots(&filter->zeros, sign * sqrtl(squared_centre) * I, order);
}

/* s = (z - 1) / (z + 1). Zeros at infinity land on -1. */
static void apply_bilinear(struct zpk *filter)
{
    filter->gain *= evaluate(&filter->zeros, 1) / evaluate(&filter->poles, 1);
    for (int which = 0; which < 2; which++) {
        struct roots *roots = which ? &filter->poles : &filter->zeros;
        for (int i = 0; i < roots->count; i++)
            roots->at[i] = (1 + roots->at[i]) / (1 - roots->at[i]);
    }
    add_roots(&filter->zeros, -1, filter->poles.count - filter->zeros.count);
}

/* ---- The forms of the result ---- */

/* The array keeps the numbers, which must be in the arena. */
static struct array table_of(struct lowering *g, const double *numbers, enum scalar type,
                             const struct shape *shape)
{
    struct value table = {.primitive = PRIM_TABLE, .type = type, .shape = *shape, .table = numbers};
    return generated(weak(build_value(g, table)));
}

static struct array roots_array(struct lowering *g, const struct roots *roots, bool is_complex)
{
    int parts = is_complex ? 2 : 1;
    double *numbers = arena_new(g->arena, double, (size_t)parts * roots->count);
    for (int i = 0; i < parts * roots->count; i++)
        numbers[i] = (double)(i % parts ? cimagl : creall)(roots->at[i / parts]);
    return table_of(g, numbers, is_complex ? SCALAR_CDOUBLE : SCALAR_DOUBLE, SHAPE(roots->count));
}

/* Writes the real coefficients of gain times the product of x - root, highest power first. */
static void expand_roots(struct lowering *g, const struct roots *roots, wide gain, double *to)
{
    wide *terms = arena_new(g->arena, wide, roots->count + 1);
    terms[0] = creall(gain);
    for (int i = 0; i < roots->count; i++)
        for (int k = i + 1; k > 0; k--)
            terms[k] -= roots->at[i] * terms[k - 1];
    for (int k = 0; k <= roots->count; k++)
        to[k] = (double)creall(terms[k]);
}

static struct array polynomial(struct lowering *g, const struct roots *roots, wide gain)
{
    double *numbers = arena_new(g->arena, double, roots->count + 1);
    expand_roots(g, roots, gain, numbers);
    return table_of(g, numbers, SCALAR_DOUBLE, SHAPE(roots->count + 1));
}

/* Keeps one root of each conjugate pair, and pads the real ones to an even count with a zero. */
static void halve_roots(struct roots *roots, int sections)
{
    add_roots(roots, 0, 2 * sections - roots->count);
    int kept = 0;
    for (int i = 0; i < roots->count; i++)
        if (cimagl(roots->at[i]) >= 0)
            roots->at[kept++] = roots->at[i];
    roots->count = kept;
}

/* Removes the root nearest to *target, or to the unit circle if that is NULL, and returns it. */
static wide take_nearest(struct roots *roots, const wide *target, bool only_real)
{
    int best = 0;
    long double least = INFINITY;
    for (int i = 0; i < roots->count; i++) {
        wide root = roots->at[i];
        long double distance = target ? cabsl(root - *target) : fabsl(1 - cabsl(root));
        if (distance < least && !(only_real && cimagl(root) != 0)) {
            least = distance;
            best = i;
        }
    }
    wide root = roots->at[best];
    roots->at[best] = roots->at[--roots->count];
    return root;
}

/* The nearest root, with its conjugate or else the next nearest real one. */
static void take_pair(struct roots *roots, const wide *target, wide pair[2])
{
    pair[0] = take_nearest(roots, target, false);
    pair[1] = cimagl(pair[0]) != 0 ? conjl(pair[0]) : take_nearest(roots, target, true);
}

/* SciPy's pairing 'nearest': the sharpest poles go last, with the zeros that are closest to them.
 */
static struct array second_order_sections(struct lowering *g, struct zpk *filter)
{
    int sections = filter->poles.count ? (filter->poles.count + 1) / 2 : 1;
    double(*sos)[6] = (double(*)[6])arena_new(g->arena, double, (size_t)6 * sections);
    halve_roots(&filter->zeros, sections);
    halve_roots(&filter->poles, sections);
    for (int s = sections - 1; s >= 0; s--) {
        wide zeros[2], poles[2];
        take_pair(&filter->poles, NULL, poles);
        take_pair(&filter->zeros, &poles[0], zeros);
        expand_roots(g, &(struct roots){zeros, 2}, s ? 1 : filter->gain, sos[s]);
        expand_roots(g, &(struct roots){poles, 2}, 1, sos[s] + 3);
    }
    return table_of(g, sos[0], SCALAR_DOUBLE, SHAPE(sections, 6));
}

/* ---- The ops ---- */

static int as_choice_in_any_case(struct lowering *g, struct term x, const char *words)
{
    if (x.is == TERM_TEXT) {
        char *lowered = arena_format(g->arena, "%s", x.text);
        for (char *c = lowered; *c; c++)
            *c = (char)tolower((unsigned char)*c);
        x.text = lowered;
    }
    return as_choice(g, x, words);
}

/* Each band has four spellings. */
static enum band_type as_band(struct lowering *g, struct term x)
{
    return as_choice_in_any_case(g, x,
                                 "lowpass low lp l highpass high hp h "
                                 "bandpass band pass bp bandstop stop bands bs") /
           4;
}

/* The edges in rad/s. Those of a digital filter are warped to suit apply_bilinear. */
static void read_edges(struct lowering *g, struct term given, enum band_type band, bool analog,
                       struct term fs, long double edges[2])
{
    int count = band >= BANDPASS ? 2 : 1;
    if (item_count(given) != count)
        refuse(g, "Wn must have %s for this btype, not %" PRId64,
               count == 1 ? "one frequency" : "two frequencies", item_count(given));
    if (analog && !is_none(fs))
        refuse(g, "an analog filter has no fs");
    double nyquist = analog ? INFINITY : is_none(fs) ? 1 : as_real(g, fs) / 2, previous = 0;
    for (int i = 0; i < count; i++) {
        double edge = as_real(g, item_at(g, given, i));
        if (!(edge > previous && edge < nyquist && edge / nyquist >= (analog ? 0 : 0x1p-60)))
            refuse(g, "Wn must rise, and lie between 0 and fs / 2, which is %g", nyquist);
        edges[i] = analog ? edge : tanl(M_PIl / 2 * (edge / nyquist));
        previous = edge;
    }
}

/* The variant says whether the order is followed by a ripple. */
static struct term lower_design(struct lowering *g, const struct term *arg)
{
    enum { WN, BTYPE, ANALOG, OUTPUT, FS };
    int64_t order = as_size(g, arg[0], 0);
    if (order > MAX_ORDER)
        refuse(g, "the order must be at most %d, not %" PRId64, MAX_ORDER, order);
    double ripple = g->op->variant ? as_real(g, arg[1]) : 0;
    if (g->op->variant && !(ripple >= 1e-100 && ripple <= 300))
        refuse(g, "rp must be above 0 and at most 300 dB, not %g", ripple);
    arg += 1 + g->op->variant;
    enum band_type band = as_band(g, arg[BTYPE]);
    bool analog = as_bool(g, arg[ANALOG]);
    enum { BA, ZPK, SOS } output = as_choice_in_any_case(g, arg[OUTPUT], "ba zpk sos");
    if (analog && output == SOS)
        refuse(g, "output='sos' is not supported with analog=True");
    long double edges[2] = {0};
    read_edges(g, arg[WN], band, analog, arg[FS], edges);

    struct zpk filter = prototype(g, (int)order, ripple);
    move_to_band(&filter, band, edges);
    if (!analog)
        apply_bilinear(&filter);
    if (output == BA)
        return pair_term(g, polynomial(g, &filter.zeros, filter.gain),
                         polynomial(g, &filter.poles, 1));
    if (output == SOS)
        return array_term(second_order_sections(g, &filter));
    struct term zpk[] = {array_term(roots_array(g, &filter.zeros, band >= BANDPASS)),
                         array_term(roots_array(g, &filter.poles, true)),
                         array_term(weak_real(g, (double)creall(filter.gain)))};
    return tuple_term(g, zpk, 3);
}

#define DESIGN "Wn, btype='low', analog=False, output='ba', fs=None"

static const struct op ops[] = {
    ROW("butter", "N, " DESIGN, lower_design, "Designs a Butterworth filter, as ba, zpk or sos.",
        .namespaces = "signal"),
    ROW("cheby1", "N, rp, " DESIGN, lower_design,
        "Designs a Chebyshev filter with rp dB of ripple in its pass band.", .namespaces = "signal",
        .variant = true),
    {0},
};

const struct family iir_design_family = {"Design of recursive filters", ops, NULL};
