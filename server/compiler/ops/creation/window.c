/* The windows of scipy.signal.windows. Each is a row of the op table, whose first parameter is the
 * length and whose last is `sym`. A window that is given by name is found among those rows. */
#include "server/compiler/ops/creation/window.h"

#include <math.h>

#include "server/compiler/graph/op.h"

/* ---- What all windows share ---- */

/* The length of the symmetric window from which the op's result is taken. */
static int64_t symmetric_length(struct lowering *g, struct term count, struct term symmetric)
{
    int64_t length = as_size(g, count, 0);
    return length + (!as_bool(g, symmetric) && length > 1);
}

/* The first `count` samples. A window of one sample is 1, whatever its formula gives. */
static struct term window_term(struct lowering *g, struct array symmetric, struct term count)
{
    int64_t length = as_size(g, count, 0);
    if (length <= 1)
        return array_term(filled(g, KIND_REAL, 1, SHAPE(length)));
    return array_term(slice(g, weak(symmetric.value), 0, 0, length));
}

/* Each sample's distance from the middle, with its sign. */
static struct array offsets(struct lowering *g, int64_t length)
{
    return subtract(g, iota(g, length), weak_real(g, (double)(length - 1) / 2));
}

/* The offsets, as fractions of half this width. */
static struct array positions_in(struct lowering *g, int64_t length, int64_t width)
{
    return divide(g, offsets(g, length), weak_real(g, width ? (double)width / 2 : 1));
}

/* From -1 to 1 across the window, and exactly symmetric. */
static struct array positions(struct lowering *g, int64_t length)
{
    return positions_in(g, length, length - 1);
}

static struct array one_minus(struct lowering *g, struct array x)
{
    return subtract(g, weak_int(g, 1), x);
}

static struct array cos_pi(struct lowering *g, struct array x)
{
    return apply(g, "cos", scale(g, x, M_PI));
}

/* ---- Sums of cosines ---- */

enum { MAX_TERMS = 5, MAX_NBAR = 4096 };
enum { BOXCAR, HANN, HAMMING, BLACKMAN, BLACKMAN_HARRIS, NUTTALL, FLAT_TOP };

/* The weights of cos(k * pi * position). */
static const double cosine_weights[][MAX_TERMS] = {
    [BOXCAR] = {1},
    [HANN] = {0.5, 0.5},
    [HAMMING] = {0.54, 0.46},
    [BLACKMAN] = {0.42, 0.5, 0.08},
    [BLACKMAN_HARRIS] = {0.35875, 0.48829, 0.14128, 0.01168},
    [NUTTALL] = {0.3635819, 0.4891775, 0.1365995, 0.0106411},
    [FLAT_TOP] = {0.21557895, 0.41663158, 0.277263158, 0.083578947, 0.006947368},
};

/* Element by element, so that it fuses with what it multiplies. */
static struct array few_cosines(struct lowering *g, const double weights[MAX_TERMS], int64_t length)
{
    struct array window = filled(g, KIND_REAL, weights[0], SHAPE(length));
    for (int k = 1; k < MAX_TERMS && weights[k] != 0; k++) {
        struct array phase = scale(g, positions(g, length), k * M_PI);
        window = add(g, window, scale(g, apply(g, "cos", phase), weights[k]));
    }
    return window;
}

static struct array many_cosines(struct lowering *g, struct array weights, struct array at)
{
    struct array cosines = cos_pi(g, multiply(g, expand(g, at, 2), iota(g, size_of(weights))));
    return sum(g, multiply(g, cosines, weak(in_double(g, weights).value)), 2);
}

static struct term lower_cosines(struct lowering *g, const struct term *arg)
{
    int64_t length = symmetric_length(g, arg[0], arg[1]);
    return window_term(g, few_cosines(g, cosine_weights[g->op->variant], length), arg[0]);
}

static struct term lower_general_hamming(struct lowering *g, const struct term *arg)
{
    double alpha = as_real(g, arg[1]), weights[MAX_TERMS] = {alpha, 1 - alpha};
    return window_term(g, few_cosines(g, weights, symmetric_length(g, arg[0], arg[2])), arg[0]);
}

static struct term lower_general_cosine(struct lowering *g, const struct term *arg)
{
    struct array at = positions(g, symmetric_length(g, arg[0], arg[2]));
    return window_term(g, many_cosines(g, as_vector(g, arg[1]), at), arg[0]);
}

/* Taylor's coefficient F_m, for nbar - 1 sidelobes at the level that `a` stands for (Carrara,
 * Goodman and Majewski, Spotlight Synthetic Aperture Radar, appendix D). */
static double taylor_coefficient(int m, int nbar, double a)
{
    double dilation = (double)nbar * nbar / (a * a + (nbar - 0.5) * (nbar - 0.5));
    double square = (double)m * m, product = m % 2 ? 0.5 : -0.5;
    for (int i = 1; i < nbar; i++) {
        double zero = 1 - square / (dilation * (a * a + (i - 0.5) * (i - 0.5)));
        product *= i == m ? zero : zero / (1 - square / ((double)i * i));
    }
    return product;
}

static struct term lower_taylor(struct lowering *g, const struct term *arg)
{
    enum { M, NBAR, SLL, NORM, SYM };
    int64_t length = symmetric_length(g, arg[M], arg[SYM]), nbar = as_size(g, arg[NBAR], 1);
    double decibels = as_real(g, arg[SLL]);
    if (nbar > MAX_NBAR)
        arena_fail(g->arena, STATUS_LIMIT, "nbar may be at most %d", MAX_NBAR);
    if (!(decibels >= 0))
        refuse_argument(g, arg[SLL], "a positive number of decibels");
    double a = acosh(pow(10, decibels / 20)) / M_PI, middle = 0;
    struct term *items, weights = new_list(g, nbar, &items);
    for (int m = 0; m < nbar; m++) {
        items[m] = real_term(m ? 2 * taylor_coefficient(m, (int)nbar, a) : 1);
        middle += items[m].number.d;
    }
    struct array window = many_cosines(g, as_array(g, weights), positions_in(g, length, length));
    return window_term(g, scale(g, window, as_bool(g, arg[NORM]) ? 1 / middle : 1), arg[M]);
}

/* ---- Other formulas without parameters ---- */

enum { BARTLETT, TRIANGLE, BARTLETT_HANN, BOHMAN, PARZEN, COSINE, LANCZOS };

static struct array parzen(struct lowering *g, int64_t length)
{
    struct array x = apply(g, "abs", positions_in(g, length, length)), rest = one_minus(g, x);
    struct array inner = one_minus(g, scale(g, multiply(g, apply(g, "square", x), rest), 6));
    struct array outer = scale(g, multiply(g, apply(g, "square", rest), rest), 2);
    return where(g, apply(g, "less", x, weak_real(g, 0.5)), inner, outer);
}

static struct array plain_window(struct lowering *g, int kind, int64_t length)
{
    struct array x = apply(g, "abs", positions(g, length)), rest = one_minus(g, x);
    switch (kind) {
    case BARTLETT:
        return rest;
    case TRIANGLE:
        return one_minus(g, apply(g, "abs", positions_in(g, length, length + length % 2)));
    case BARTLETT_HANN:
        return add(g, subtract(g, weak_real(g, 0.62), scale(g, x, 0.24)),
                   scale(g, cos_pi(g, x), 0.38));
    case BOHMAN:
        return add(g, multiply(g, rest, cos_pi(g, x)),
                   scale(g, apply(g, "sin", scale(g, rest, M_PI)), M_1_PI));
    case PARZEN:
        return parzen(g, length);
    case COSINE:
        return cos_pi(g, positions_in(g, length, 2 * length));
    default:
        return apply(g, "sinc", x);
    }
}

static struct term lower_plain(struct lowering *g, const struct term *arg)
{
    int64_t length = symmetric_length(g, arg[0], arg[1]);
    return window_term(g, plain_window(g, g->op->variant, length), arg[0]);
}

/* ---- Windows with parameters ---- */

struct array kaiser_window(struct lowering *g, struct array beta, int64_t count)
{
    struct array radius = apply(g, "sqrt", one_minus(g, apply(g, "square", positions(g, count))));
    struct array wide = apply(g, "abs", in_double(g, beta)), inner = multiply(g, wide, radius);
    /* I0(inner) / I0(beta), with the exponential growth taken out of both. */
    struct array window = multiply(g, divide(g, apply(g, "i0e", inner), apply(g, "i0e", wide)),
                                   apply(g, "exp", subtract(g, inner, wide)));
    return in_precision_of(g, window, beta);
}

static struct term lower_kaiser(struct lowering *g, const struct term *arg)
{
    struct array beta = weak_real(g, as_real(g, arg[1]));
    return window_term(g, kaiser_window(g, beta, symmetric_length(g, arg[0], arg[2])), arg[0]);
}

static struct term lower_kaiser_bessel_derived(struct lowering *g, const struct term *arg)
{
    int64_t length = as_size(g, arg[0], 0), half = length / 2;
    if (!as_bool(g, arg[2]) || length % 2)
        refuse(g, "a Kaiser-Bessel derived window must be symmetric, and of even length");
    struct array kaiser = kaiser_window(g, weak_real(g, as_real(g, arg[1])), half + 1);
    struct array sums = along_lines(g, CALL(cumsum), kaiser, 0);
    struct array rise =
        apply(g, "sqrt", divide(g, slice(g, sums, 0, 0, half), select_at(g, sums, 0, half)));
    return window_term(g, concatenate(g, ARRAYS(rise, reverse(g, rise, 0)), 0), arg[0]);
}

static struct term lower_tukey(struct lowering *g, const struct term *arg)
{
    int64_t length = symmetric_length(g, arg[0], arg[2]);
    double alpha = as_real(g, arg[1]);
    if (alpha <= 0 || alpha >= 1)
        return window_term(g, few_cosines(g, cosine_weights[alpha <= 0 ? BOXCAR : HANN], length),
                           arg[0]);
    struct array from_end = one_minus(g, apply(g, "abs", positions(g, length)));
    struct array rise =
        apply(g, "minimum", divide(g, from_end, weak_real(g, alpha)), weak_int(g, 1));
    return window_term(g, scale(g, one_minus(g, cos_pi(g, rise)), 0.5), arg[0]);
}

/* exp(-|distance / width| ** power / 2) */
static struct array decay(struct lowering *g, struct array distances, double width, double power)
{
    struct array x = apply(g, "abs", divide(g, distances, weak_real(g, width)));
    return apply(g, "exp", scale(g, apply(g, "power", x, weak_real(g, power)), -0.5));
}

static struct term lower_gaussian(struct lowering *g, const struct term *arg)
{
    struct array distances = offsets(g, symmetric_length(g, arg[0], arg[2]));
    return window_term(g, decay(g, distances, as_real(g, arg[1]), 2), arg[0]);
}

static struct term lower_general_gaussian(struct lowering *g, const struct term *arg)
{
    struct array distances = offsets(g, symmetric_length(g, arg[0], arg[3]));
    return window_term(g, decay(g, distances, as_real(g, arg[2]), 2 * as_real(g, arg[1])), arg[0]);
}

static struct term lower_exponential(struct lowering *g, const struct term *arg)
{
    enum { M, CENTER, TAU, SYM };
    if (!is_none(arg[CENTER]) && as_bool(g, arg[SYM]))
        refuse(g, "a symmetric window cannot be given a center");
    int64_t length = symmetric_length(g, arg[M], arg[SYM]);
    double centre = is_none(arg[CENTER]) ? (double)(length - 1) / 2 : as_real(g, arg[CENTER]);
    struct array distances = apply(g, "abs", subtract(g, iota(g, length), weak_real(g, centre)));
    struct array exponents = divide(g, distances, weak_real(g, -as_real(g, arg[TAU])));
    return window_term(g, apply(g, "exp", exponents), arg[M]);
}

/* The Chebyshev polynomial of the first kind, inside [-1, 1] and beyond. */
static struct array chebyshev(struct lowering *g, struct array x, int64_t order)
{
    struct array size = apply(g, "abs", x);
    struct array inside = apply(g, "cos", scale(g, apply(g, "arccos", x), (double)order));
    struct array beyond = apply(g, "cosh", scale(g, apply(g, "arccosh", size), (double)order));
    return where(g, apply(g, "less_equal", size, weak_int(g, 1)), inside,
                 order % 2 ? apply(g, "copysign", beyond, x) : beyond);
}

/* The window's spectrum is a Chebyshev polynomial, delayed to the middle of the window. */
static struct term lower_chebwin(struct lowering *g, const struct term *arg)
{
    int64_t length = symmetric_length(g, arg[0], arg[2]), order = length - 1;
    double ripple = pow(10, fabs(as_real(g, arg[1])) / 20);
    if (length <= 1)
        return window_term(g, iota(g, length), arg[0]);
    struct array bins = iota(g, length), angles = scale(g, bins, M_PI / (double)length);
    struct array x = scale(g, apply(g, "cos", angles), cosh(acosh(ripple) / (double)order));
    struct array odd = apply(g, "bitwise_and", bins, weak_int(g, 1));
    struct array delay = apply(g, "polar", one_minus(g, scale(g, odd, 2)), scale(g, angles, -1));
    struct array spectrum = multiply(g, chebyshev(g, x, order), delay);
    struct array window = apply(g, "real", transform(g, spectrum, 0, false));
    window = add(g, window, reverse(g, window, 0)); /* exactly symmetric */
    return window_term(g, divide(g, window, reduce(g, REDUCE_MAX, window, 1)), arg[0]);
}

/* ---- Windows by name ---- */

/* Each line is a row's name, and then SciPy's other names for it. */
static const char *const other_names[] = {
    "barthann brthan bth", "bartlett bart brt",
    "blackman black blk",  "blackmanharris blackharr bkh",
    "bohman bman bmn",     "boxcar box ones rect rectangular",
    "chebwin cheb",        "cosine halfcosine",
    "exponential poisson", "flattop flat flt",
    "gaussian gauss gss",  "general_gaussian general_gauss ggs",
    "hamming hamm ham",    "hann han hanning",
    "kaiser ksr",          "kaiser_bessel_derived kbd",
    "lanczos sinc",        "nuttall nutl nut",
    "parzen parz par",     "taylor taylorwin",
    "triang triangle tri", "tukey tuk",
};

#define MODULE "windows."

static bool is_window_row(const struct op *op)
{
    return op->name && strncmp(op->name, MODULE, strlen(MODULE)) == 0;
}

static const struct signature *find_window(struct lowering *g, const char *name)
{
    const char *wanted = arena_format(g->arena, " %s ", name), *listed = "";
    for (size_t i = 0; i < sizeof other_names / sizeof *other_names; i++)
        if (strstr(arena_format(g->arena, " %s ", other_names[i]), wanted))
            name =
                arena_format(g->arena, "%.*s", (int)strcspn(other_names[i], " "), other_names[i]);
    for (const struct op *op = window_family.ops; is_window_row(op); op++) {
        if (strcmp(op->name + strlen(MODULE), name) == 0)
            return op_signature(graph_op_find(op->name, NULL));
        listed = arena_format(g->arena, "%s %s", listed, op->name + strlen(MODULE));
    }
    refuse(g, "there is no window '%.32s'; the windows are%s", name, listed);
}

/* Cuts the ending off the name, if it has it. */
static bool take_ending(char *name, const char *ending)
{
    char *found = strrchr(name, '_');
    if (!found || strcmp(found, ending) != 0)
        return false;
    *found = '\0';
    return true;
}

bool names_window(struct term window)
{
    if (is_sequence(window))
        return window.count > 0 && window.items[0].is == TERM_TEXT;
    return window.is != TERM_ARRAY || rank_of(window.array) == 0;
}

struct array named_window(struct lowering *g, struct term window, int64_t count, bool periodic)
{
    if (!names_window(window) || is_none(window))
        refuse_argument(g, window, "a window's name, a tuple that starts with one, or a number");
    if (window.is != TERM_TEXT && !is_sequence(window))
        window = tuple_term(g, (struct term[]){{.is = TERM_TEXT, .text = "kaiser"}, window}, 2);
    char *name = arena_format(g->arena, "%.64s", item_at(g, window, 0).text);
    for (char *space; (space = strchr(name, ' '));)
        *space = '_';
    periodic = take_ending(name, "_periodic") || (!take_ending(name, "_symmetric") && periodic);

    const struct signature *row = find_window(g, name);
    int64_t given = item_count(window);
    int sym = row->count - 1;
    if (given > sym)
        refuse(g, "too many parameters for the window '%s', which has %d", name, sym - 1);
    struct term arguments[MAX_PARAMETERS] = {int_term(count)};
    for (int i = 1; i < sym; i++) {
        const struct parameter *parameter = &row->parameters[i];
        if (i >= given && parameter->required)
            refuse(g, "the window '%s' needs its parameter %s, as in ('%s', %s)", name,
                   parameter->name, name, parameter->name);
        arguments[i] = i < given ? window.items[i] : parameter->fallback;
        arguments[i].name = parameter->name;
    }
    arguments[sym] = int_term(!periodic);
    return call_op_with(g, row->op.name, arguments, row->count).array;
}

static struct term lower_get_window(struct lowering *g, const struct term *arg)
{
    return with_dtype(g, named_window(g, arg[0], as_size(g, arg[1], 1), as_bool(g, arg[2])),
                      arg[3]);
}

#define WINDOW(name, parameters, ...) ROW(MODULE name, "M, " parameters "sym=True", __VA_ARGS__)

static const struct op ops[] = {
    WINDOW("barthann", "", lower_plain, "The Bartlett-Hann window.", .variant = BARTLETT_HANN),
    WINDOW("bartlett", "", lower_plain, "A triangle with zeros at its ends.", .variant = BARTLETT),
    WINDOW("blackman", "", lower_cosines, "The Blackman window.", .variant = BLACKMAN),
    WINDOW("blackmanharris", "", lower_cosines, "The four-term Blackman-Harris window.",
           .variant = BLACKMAN_HARRIS),
    WINDOW("bohman", "", lower_plain, "The Bohman window.", .variant = BOHMAN),
    WINDOW("boxcar", "", lower_cosines, "The rectangular window.", .variant = BOXCAR),
    WINDOW("chebwin", "at, ", lower_chebwin,
           "The Dolph-Chebyshev window, with all sidelobes `at` decibels down."),
    WINDOW("cosine", "", lower_plain, "Half a period of a sine.", .variant = COSINE),
    WINDOW("exponential", "center=None, tau=1.0, ", lower_exponential,
           "A decay to both sides, by a factor of e in tau samples."),
    WINDOW("flattop", "", lower_cosines, "A window with a flat main lobe, for reading amplitudes.",
           .variant = FLAT_TOP),
    WINDOW("gaussian", "std, ", lower_gaussian, "A Gaussian, with std in samples."),
    WINDOW("general_cosine", "a, ", lower_general_cosine, "A sum of cosines with the weights a."),
    WINDOW("general_gaussian", "p, sig, ", lower_general_gaussian,
           "A Gaussian whose square is replaced by the power 2p."),
    WINDOW("general_hamming", "alpha, ", lower_general_hamming,
           "alpha, plus a cosine of weight 1 - alpha."),
    WINDOW("hamming", "", lower_cosines, "The Hamming window.", .variant = HAMMING),
    WINDOW("hann", "", lower_cosines, "The Hann window.", .variant = HANN),
    WINDOW("kaiser", "beta, ", lower_kaiser, "The Kaiser window."),
    WINDOW("kaiser_bessel_derived", "beta, ", lower_kaiser_bessel_derived,
           "The Kaiser-Bessel derived window, for the MDCT."),
    WINDOW("lanczos", "", lower_plain, "The main lobe of sinc.", .variant = LANCZOS),
    WINDOW("nuttall", "", lower_cosines, "Nuttall's four-term window.", .variant = NUTTALL),
    WINDOW("parzen", "", lower_plain, "The Parzen window, a cubic spline.", .variant = PARZEN),
    WINDOW("taylor", "nbar=4, sll=30, norm=True, ", lower_taylor,
           "The Taylor window, whose nearest nbar sidelobes are about sll decibels down."),
    WINDOW("triang", "", lower_plain, "A triangle that does not reach zero.", .variant = TRIANGLE),
    WINDOW("tukey", "alpha=0.5, ", lower_tukey,
           "A flat top, with cosine tapers over the fraction alpha."),
    ROW("get_window", "window, Nx, fftbins=True, dtype=None", lower_get_window,
        "A window by its name, or by a tuple of its name and parameters. It is periodic if "
        "fftbins.",
        .namespaces = "signal windows"),
    {0},
};

const struct family window_family = {"Windows", ops, NULL};
