/* The peaks of a vector and their properties, with SciPy's results.
 *
 * Plateaus, prominences and widths all come from walking away from a peak while the samples stay
 * within a band. The routine walk_band does that for all peaks at once, and skips whole blocks by
 * their least and greatest values, so a walk costs the logarithm of its length. */
#include <math.h>

#include "kernels/routines/sizes.h"
#include "server/compiler/graph/cut.h"
#include "server/compiler/ops/indexing/masks.h"
#include "server/compiler/ops/signal/lines.h"

enum { LEFT, RIGHT, MAX_PROPERTIES = 13 };

/* The peaks that have met the conditions so far. */
struct peaks {
    struct array x;
    struct array at; /* their indices */
    int count;
    struct property {
        const char *name;
        struct array values;
    } properties[MAX_PROPERTIES];
};

/* ---- Walks ---- */

static struct array as_line(struct lowering *g, struct term x)
{
    struct array line = as_vector(g, x);
    require_order(g, line);
    return kind_of(line) == KIND_REAL ? line : to_doubles(g, line);
}

/* SciPy gives all properties in double. */
static struct array sample_at(struct lowering *g, struct array x, struct array indices)
{
    return to_doubles(g, gather(g, x, 0, indices));
}

/* The extremes of x's whole blocks, then those of whole blocks of these, and so on, and a spare
 * element, since a routine takes no empty operand. */
static struct array block_extremes(struct lowering *g, struct array x, enum reducer reducer)
{
    struct array levels[64 / WALK_BLOCK_BITS + 1], level = x;
    int count = 0;
    while (size_of(level) >= WALK_BLOCK) {
        level = reduce(g, reducer, frames(g, level, 0, WALK_BLOCK, WALK_BLOCK), 2);
        levels[count++] = level;
    }
    levels[count++] = slice(g, x, 0, 0, 1);
    return concatenate(g, levels, count, 0);
}

struct band {
    struct array low, high;
    bool open; /* a sample that equals `low` is outside */
};

struct walked {
    struct array end, least; /* the last index that is reached, and the least sample up to there */
};

/* Walks from each start towards its stop, for as long as the next sample is in the band. */
static struct walked walk(struct lowering *g, struct array x, struct array starts,
                          struct array stops, struct band band)
{
    const struct shape *shape = shape_of(starts);
    if (size_of(starts) == 0 || size_of(x) == 0)
        return (struct walked){starts, filled(g, KIND_REAL, 0, shape)};
    struct value **results =
        call_routine(g, CALL(walk_band, .open = band.open),
                     ARRAYS(x, block_extremes(g, x, REDUCE_MIN), block_extremes(g, x, REDUCE_MAX),
                            starts, broadcast(g, stops, shape), broadcast(g, band.low, shape),
                            broadcast(g, band.high, shape)));
    return (struct walked){weak(results[0]), weak(results[1])};
}

/* ---- Properties ---- */

struct prominences {
    struct array heights, bases[2];
};

/* On each side, a peak's base is the nearest of the lowest samples before a higher one. */
static struct prominences find_prominences(struct lowering *g, struct array x, struct array at,
                                           struct term wlen)
{
    double window = is_none(wlen) ? INFINITY : as_real(g, wlen);
    if (!(window > 1))
        refuse_argument(g, wlen, "more than 1");
    int64_t reach = (int64_t)fmin(ceil(window) / 2, (double)size_of(x));
    struct array top = sample_at(g, x, at), lowest[2];
    struct prominences found;
    for (int side = LEFT; side <= RIGHT; side++) {
        struct array limit = add(g, at, weak_int(g, side ? reach : -reach));
        struct walked out =
            walk(g, x, at, limit, (struct band){weak_real(g, -INFINITY), top, false});
        struct walked down = walk(g, x, at, out.end, (struct band){out.least, top, true});
        found.bases[side] = where(g, apply(g, "less", out.least, top),
                                  add(g, down.end, weak_int(g, side ? 1 : -1)), at);
        lowest[side] = out.least;
    }
    found.heights = subtract(g, top, apply(g, "maximum", lowest[LEFT], lowest[RIGHT]));
    return found;
}

struct widths {
    struct array widths, level, crossings[2];
};

/* Between the points where the signal falls to a level below the peak, by linear interpolation. */
static struct widths find_widths(struct lowering *g, struct array x, struct array at,
                                 const struct prominences *prominences, struct term rel_height)
{
    double depth = as_real(g, rel_height);
    if (depth < 0)
        refuse_argument(g, rel_height, "at least 0");
    struct array top = sample_at(g, x, at);
    struct widths found = {.level = subtract(g, top, scale(g, prominences->heights, depth))};
    for (int side = LEFT; side <= RIGHT; side++) {
        struct array base = prominences->bases[side], step = weak_int(g, side ? 1 : -1);
        struct array above =
            walk(g, x, at, base, (struct band){found.level, weak_real(g, INFINITY), true}).end;
        struct array goes_on = apply(g, "logical_and", apply(g, "not_equal", above, base),
                                     apply(g, "less", found.level, top));
        struct array end = where(g, apply(g, "less", found.level, top), above, at);
        end = where(g, goes_on, add(g, end, step), end);
        struct array outer = sample_at(g, x, end), inner = sample_at(g, x, subtract(g, end, step));
        struct array back = divide(g, subtract(g, found.level, outer), subtract(g, inner, outer));
        back = where(g, apply(g, "less", outer, found.level), back, weak_int(g, 0));
        found.crossings[side] = subtract(g, end, multiply(g, back, step));
    }
    found.widths = subtract(g, found.crossings[RIGHT], found.crossings[LEFT]);
    return found;
}

static struct array as_peaks(struct lowering *g, struct term peaks, struct array x)
{
    as_vector(g, peaks);
    struct array at = as_integers(g, peaks);
    struct array inside = apply(g, "clip", at, weak_int(g, 0), weak_int(g, size_of(x) - 1));
    if (size_of(x) == 0 && size_of(at) > 0)
        refuse(g, "x is empty, so it has no peaks");
    require_none(g, apply(g, "not_equal", at, inside), inside,
                 arena_format(g->arena, "%s are not indices of x", peaks.name));
    return inside;
}

static struct term lower_peak_prominences(struct lowering *g, const struct term *arg)
{
    struct array x = as_line(g, arg[0]);
    struct prominences found = find_prominences(g, x, as_peaks(g, arg[1], x), arg[2]);
    struct term results[] = {array_term(found.heights), array_term(found.bases[LEFT]),
                             array_term(found.bases[RIGHT])};
    return tuple_term(g, results, 3);
}

static struct prominences as_prominences(struct lowering *g, struct term data, struct array x,
                                         struct array at)
{
    if (!is_sequence(data) || data.count != 3)
        refuse_argument(g, data, "the three results of peak_prominences");
    struct prominences given = {
        to_doubles(g, as_vector(g, item_at(g, data, 0))),
        {as_peaks(g, item_at(g, data, 1), x), as_peaks(g, item_at(g, data, 2), x)}};
    for (int side = LEFT; side <= RIGHT; side++) {
        struct array base = given.bases[side];
        if (size_of(base) != size_of(at) || size_of(given.heights) != size_of(at))
            refuse(g, "each array in prominence_data must be as long as peaks");
        require_none(g, apply(g, side ? "less" : "greater", base, at), base,
                     "bases are on the wrong side of their peaks");
    }
    return given;
}

static struct term lower_peak_widths(struct lowering *g, const struct term *arg)
{
    enum { X, PEAKS, REL_HEIGHT, PROMINENCE_DATA, WLEN };
    struct array x = as_line(g, arg[X]), at = as_peaks(g, arg[PEAKS], x);
    struct prominences prominences = is_none(arg[PROMINENCE_DATA])
                                         ? find_prominences(g, x, at, arg[WLEN])
                                         : as_prominences(g, arg[PROMINENCE_DATA], x, at);
    struct widths found = find_widths(g, x, at, &prominences, arg[REL_HEIGHT]);
    struct term results[] = {array_term(found.widths), array_term(found.level),
                             array_term(found.crossings[LEFT]), array_term(found.crossings[RIGHT])};
    return tuple_term(g, results, 4);
}

/* ---- find_peaks ---- */

static void add_property(struct peaks *peaks, const char *name, struct array values)
{
    peaks->properties[peaks->count++] = (struct property){name, values};
}

/* Drops the peaks for which the mask is false. That cuts the graph. */
static void keep_peaks(struct lowering *g, struct peaks *peaks, struct array mask)
{
    if (size_of(peaks->at) == 0 || known_true(g, mask))
        return;
    struct array kept = true_positions(g, broadcast(g, mask, shape_of(peaks->at)));
    peaks->at = gather(g, peaks->at, 0, kept);
    for (int i = 0; i < peaks->count; i++)
        peaks->properties[i].values = gather(g, peaks->properties[i].values, 0, kept);
}

/* A condition is a least value, or a pair of a least and a greatest. This gives one of the two,
 * which is None, a number, or an array with a value for each sample. */
static struct term bound_of(struct lowering *g, struct term condition, int upper)
{
    bool is_array = condition.is == TERM_ARRAY && rank_of(condition.array) > 0;
    if ((is_sequence(condition) || is_array) && item_count(condition) == 2)
        return item_at(g, condition, upper);
    return upper ? (struct term){.is = TERM_NONE} : condition;
}

/* The mask, made false where `least` is below the condition or `greatest` above it. */
static struct array meeting(struct lowering *g, const struct peaks *peaks, struct array mask,
                            struct term condition, struct array least, struct array greatest)
{
    for (int upper = 0; upper < 2; upper++) {
        struct term given = bound_of(g, condition, upper);
        if (is_none(given))
            continue;
        struct array bound = to_doubles(g, as_array(g, given));
        require_order(g, bound);
        if (rank_of(bound) > 0 && !shape_equal(shape_of(bound), shape_of(peaks->x)))
            refuse_argument(g, given, "a number, an array as long as x, or a pair of those");
        bound = rank_of(bound) ? gather(g, bound, 0, peaks->at) : bound;
        mask = apply(g, "logical_and", mask,
                     upper ? apply(g, "less_equal", greatest, bound)
                           : apply(g, "less_equal", bound, least));
    }
    return mask;
}

/* The samples that are above the one before and not below the next. Each starts a plateau, which
 * is a peak if the signal falls after it. A least height that is one number is tested here, where
 * it saves the most work. */
static struct array plateau_starts(struct lowering *g, struct array x, struct term height)
{
    int64_t inner = size_of(x) - 2;
    if (inner < 1)
        return true_positions(g, filled(g, KIND_BOOL, false, SHAPE(0)));
    struct array own = slice(g, x, 0, 1, inner);
    struct array starts =
        apply(g, "logical_and", apply(g, "greater", own, slice(g, x, 0, 0, inner)),
              apply(g, "greater_equal", own, slice(g, x, 0, 2, inner)));
    struct term least = bound_of(g, height, 0);
    if (!is_none(least) && rank_of(as_array(g, least)) == 0)
        starts = apply(g, "logical_and", starts,
                       apply(g, "greater_equal", to_doubles(g, own), as_array(g, least)));
    return add(g, true_positions(g, starts), weak_int(g, 1));
}

enum { X, HEIGHT, THRESHOLD, DISTANCE, PROMINENCE, WIDTH, WLEN, REL_HEIGHT, PLATEAU_SIZE };

/* The peaks that meet the conditions on their own plateau and its neighbours. */
static void find_local_maxima(struct lowering *g, struct peaks *peaks, const struct term *arg)
{
    struct array x = peaks->x, one = weak_int(g, 1), left = plateau_starts(g, x, arg[HEIGHT]);
    struct array top = sample_at(g, x, left), right = left;
    struct array mask = filled(g, KIND_BOOL, true, NO_AXES);
    struct array flat = apply(g, "equal", sample_at(g, x, add(g, left, one)), top);
    if (ask_int(g, weak(count_true(g, flat)), 1)) { /* most signals of floats have no plateau */
        right = walk(g, x, left, weak_int(g, size_of(x) - 1), (struct band){top, top, false}).end;
        mask = apply(g, "less", sample_at(g, x, add(g, right, one)), top);
    }
    peaks->at = apply(g, "right_shift", add(g, left, right), one);
    if (!is_none(arg[PLATEAU_SIZE])) {
        struct array sizes = add(g, subtract(g, right, left), one);
        mask = meeting(g, peaks, mask, arg[PLATEAU_SIZE], sizes, sizes);
        add_property(peaks, "plateau_sizes", sizes);
        add_property(peaks, "left_edges", left);
        add_property(peaks, "right_edges", right);
    }
    if (!is_none(arg[HEIGHT])) {
        mask = meeting(g, peaks, mask, arg[HEIGHT], top, top);
        add_property(peaks, "peak_heights", top);
    }
    if (!is_none(arg[THRESHOLD])) {
        struct array before = subtract(g, top, sample_at(g, x, subtract(g, peaks->at, one)));
        struct array after = subtract(g, top, sample_at(g, x, add(g, peaks->at, one)));
        mask = meeting(g, peaks, mask, arg[THRESHOLD], apply(g, "minimum", before, after),
                       apply(g, "maximum", before, after));
        add_property(peaks, "left_thresholds", before);
        add_property(peaks, "right_thresholds", after);
    }
    keep_peaks(g, peaks, mask);
}

static void keep_apart(struct lowering *g, struct peaks *peaks, struct term distance)
{
    double least = ceil(as_real(g, distance));
    if (!(least >= 1) || as_real(g, distance) < 1)
        refuse_argument(g, distance, "at least 1");
    if (size_of(peaks->at) == 0)
        return;
    const struct call *call =
        CALL(space_peaks, .distance = (int64_t)fmin(least, (double)MAX_ELEMENTS));
    struct array heights = sample_at(g, peaks->x, peaks->at);
    keep_peaks(g, peaks, weak(call_routine(g, call, ARRAYS(peaks->at, heights))[0]));
}

static void keep_by_shape(struct lowering *g, struct peaks *peaks, const struct term *arg)
{
    struct prominences found = find_prominences(g, peaks->x, peaks->at, arg[WLEN]);
    add_property(peaks, "prominences", found.heights);
    add_property(peaks, "left_bases", found.bases[LEFT]);
    add_property(peaks, "right_bases", found.bases[RIGHT]);
    struct array mask = filled(g, KIND_BOOL, true, NO_AXES);
    mask = meeting(g, peaks, mask, arg[PROMINENCE], found.heights, found.heights);
    if (!is_none(arg[WIDTH])) {
        struct widths widths = find_widths(g, peaks->x, peaks->at, &found, arg[REL_HEIGHT]);
        add_property(peaks, "widths", widths.widths);
        add_property(peaks, "width_heights", widths.level);
        add_property(peaks, "left_ips", widths.crossings[LEFT]);
        add_property(peaks, "right_ips", widths.crossings[RIGHT]);
        mask = meeting(g, peaks, mask, arg[WIDTH], widths.widths, widths.widths);
    }
    keep_peaks(g, peaks, mask);
}

/* The properties are a tuple of (name, values) pairs, which a string can index. */
static struct term lower_find_peaks(struct lowering *g, const struct term *arg)
{
    struct peaks peaks = {.x = as_line(g, arg[X])};
    find_local_maxima(g, &peaks, arg);
    if (!is_none(arg[DISTANCE]))
        keep_apart(g, &peaks, arg[DISTANCE]);
    if (!is_none(arg[PROMINENCE]) || !is_none(arg[WIDTH]))
        keep_by_shape(g, &peaks, arg);

    struct term *pairs, properties = new_tuple(g, peaks.count, &pairs);
    for (int i = 0; i < peaks.count; i++) {
        struct term values = array_term(generated(peaks.properties[i].values));
        pairs[i] = tuple_term(g, (struct term[]){text_term(peaks.properties[i].name), values}, 2);
    }
    return tuple_term(g, (struct term[]){array_term(peaks.at), properties}, 2);
}

static const struct op ops[] = {
    SIGNAL_ROW("find_peaks",
               "x, height=None, threshold=None, distance=None, prominence=None, width=None, "
               "wlen=None, rel_height=0.5, plateau_size=None",
               lower_find_peaks,
               "The indices of a vector's local maxima that meet the conditions, and their "
               "properties by name."),
    SIGNAL_ROW("peak_prominences", "x, peaks, wlen=None", lower_peak_prominences,
               "How far each peak stands above the higher of its two bases, and their indices."),
    SIGNAL_ROW("peak_widths", "x, peaks, rel_height=0.5, prominence_data=None, wlen=None",
               lower_peak_widths,
               "Each peak's width, the height at which that is measured, and its two ends."),
    {0},
};

const struct family peak_family = {"Signals", ops, NULL};
