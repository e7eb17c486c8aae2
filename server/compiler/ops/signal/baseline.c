/* Ops that find or remove a signal's baseline, with SciPy's results: detrend and medfilt. */
#include "server/compiler/arrays/order.h"
#include "server/compiler/arrays/update.h"
#include "server/compiler/ops/signal/lines.h"
#include "server/compiler/stream/hints.h"
#include "server/compiler/timing/timing_rules.h"

/* ---- detrend ---- */

enum { FEW_BREAKS = 16 };
#define OUTSIDE "breakpoints lie outside the data"

/* Each stretch between two breakpoints as a slice, which needs no memory but takes a kernel. */
static struct array without_few_lines(struct lowering *g, struct array x, int axis, struct term bp)
{
    int64_t length = extent_of(x, axis), breaks[FEW_BREAKS];
    int count = (int)item_count(bp), pieces = 0;
    for (int i = 0; i < count; i++) {
        breaks[i] = as_int(g, item_at(g, bp, i));
        if (breaks[i] < 0 || breaks[i] > length)
            refuse(g, "some " OUTSIDE);
    }
    struct array parts[FEW_BREAKS + 1];
    for (int64_t start = 0, end; start < length; start = end) {
        end = length;
        for (int i = 0; i < count; i++)
            end = breaks[i] > start && breaks[i] < end ? breaks[i] : end;
        parts[pieces++] = without_trend(g, slice(g, x, axis, start, end - start), axis, true);
    }
    return concatenate(g, parts, pieces, axis);
}

/* For each row, the sum of all rows in its piece. */
static struct array piece_sums(struct lowering *g, struct array rows, struct array piece,
                               int64_t pieces)
{
    struct shape shape = *shape_of(rows);
    shape.extent[0] = pieces;
    return add_rows(g, filled(g, kind_of(rows), 0, &shape), piece, rows);
}

/* All stretches at once, however many they are. */
static struct array without_many_lines(struct lowering *g, struct array x, int axis,
                                       struct array breaks)
{
    int64_t length = extent_of(x, axis);
    struct array ends[] = {filled(g, KIND_INT, 0, SHAPE(1)), sort(g, breaks, 0),
                           broadcast(g, weak_int(g, length), SHAPE(1))};
    struct array edges = concatenate(g, ends, 3, 0), times = iota(g, length);
    struct array piece = search_sorted(g, slice(g, edges, 0, 1, size_of(breaks)), times, true);
    struct array counts = to_kind(g, of_neighbours(g, "subtract", edges, 0), KIND_REAL);
    struct array middles =
        scale(g, subtract(g, of_neighbours(g, "add", edges, 0), weak_int(g, 1)), 0.5);
    struct array ramp = subtract(g, times, gather(g, middles, 0, piece));
    /* The ramp's sum of squares in each piece. For a single sample it is 0, as the moment is. */
    struct array squares =
        multiply(g, counts, subtract(g, apply(g, "square", counts), weak_int(g, 1)));
    squares = scale(g, apply(g, "maximum", squares, weak_int(g, 1)), 1.0 / 12);

    struct array rows = move_axis(g, in_double(g, x), axis, 0);
    struct array means = piece_sums(g, rows, piece, size_of(counts));
    struct array slopes = piece_sums(g, weigh(g, rows, ramp, 0), piece, size_of(counts));
    means = divide(g, means, along(g, counts, 0, rank_of(x)));
    slopes = divide(g, slopes, along(g, squares, 0, rank_of(x)));
    rows = subtract(g, subtract(g, rows, gather(g, means, 0, piece)),
                    weigh(g, gather(g, slopes, 0, piece), ramp, 0));
    return in_precision_of(g, move_axis(g, rows, 0, axis), x);
}

static struct term lower_detrend(struct lowering *g, const struct term *arg)
{
    enum { DATA, AXIS, TYPE, BP };
    struct array given = as_typed_array(g, arg[DATA]), y;
    struct array x = kind_of(given) < KIND_REAL ? to_kind(g, given, KIND_REAL) : given;
    int axis = as_axis(g, arg[AXIS], rank_of(x));
    bool linear = as_trend(g, arg[TYPE]);
    if (linear && dtype_of(x) == DTYPE_FLOAT16) /* SciPy fits it as it does integers */
        x = to_dtype(g, x, DTYPE_FLOAT64);
    struct array breaks = flatten(g, as_integers(g, arg[BP])), zero = weak_int(g, 0);
    if (size_of(x) == 0)
        return array_term(x);
    if (!linear) {
        y = without_trend(g, x, axis, false);
    } else if (size_of(breaks) <= FEW_BREAKS) {
        y = without_few_lines(g, x, axis, arg[BP]);
    } else {
        y = without_many_lines(g, x, axis, breaks);
        struct array beyond = apply(g, "greater", breaks, weak_int(g, extent_of(x, axis)));
        require_none(g, apply(g, "logical_or", beyond, apply(g, "less", breaks, zero)), y, OUTSIDE);
    }
    y.timing = given.timing;
    return array_term(y);
}

/* ---- medfilt ---- */

enum {
    MOST_SORTED_SAMPLES =
        25, /* windows up to this size are sorted element by element, in registers */
    MAX_WINDOW_BITS = 24,
};

/* The median of an odd number of arrays, by Batcher's odd-even merge sort. The planner drops the
 * comparisons that the middle value does not depend on. Every NaN reaches that value. */
static struct array median_by_network(struct lowering *g, struct array *values, int count)
{
    for (int run = 1; run < count; run *= 2)
        for (int gap = run; gap >= 1; gap /= 2)
            for (int low = gap % run; low + gap < count; low++) {
                int high = low + gap;
                if ((low - gap % run) / gap % 2 || low / (2 * run) != high / (2 * run))
                    continue;
                struct array lesser = apply(g, "minimum", values[low], values[high]);
                values[high] = apply(g, "maximum", values[low], values[high]);
                values[low] = lesser;
            }
    return values[count / 2];
}

static struct array median_of_few(struct lowering *g, struct array x, const struct shape *window)
{
    struct array values[MOST_SORTED_SAMPLES];
    int count = (int)shape_count(window);
    for (int i = 0; i < count; i++) {
        values[i] = x;
        for (int64_t axis = 0, rest = i; axis < rank_of(x); rest /= window->extent[axis++]) {
            int64_t size = window->extent[axis];
            values[i] = zero_extend(g, values[i], (int)axis, rest % size - size / 2,
                                    extent_of(x, (int)axis));
        }
    }
    return median_by_network(g, values, count);
}

/* The flat position in `whole` at which each row of a block of this shape starts. */
static struct array row_starts(struct lowering *g, const struct shape *block, struct array whole)
{
    struct array starts = weak_int(g, 0);
    for (int axis = 0; axis < block->rank - 1; axis++) {
        starts = add(g, expand(g, starts, 1U << axis), iota(g, block->extent[axis]));
        starts = multiply(g, starts, weak_int(g, extent_of(whole, axis + 1)));
    }
    return flatten(g, starts);
}

/* The routine slides along the last axis, so the window's longest side is put there. */
static struct array median_of_many(struct lowering *g, struct array x, const struct shape *window)
{
    int last = rank_of(x) - 1, longest = last;
    for (int axis = last - 1; axis >= 0; axis--)
        longest = window->extent[axis] > window->extent[longest] ? axis : longest;
    struct shape sides = shape_without(window, 1U << longest);
    shape_push(g, &sides, window->extent[longest]);
    struct array lines = move_axis(g, x, longest, last), padded = lines;
    for (int axis = 0; axis <= last; axis++)
        padded = zero_extend(g, padded, axis, -(sides.extent[axis] / 2),
                             extent_sum(g, extent_of(lines, axis), sides.extent[axis] - 1));

    struct array operands[] = {flatten(g, order_key(g, padded)),
                               row_starts(g, shape_of(lines), padded),
                               row_starts(g, &sides, padded)};
    const struct call *call =
        CALL(sliding_median, .width = sides.extent[last], .length = extent_of(lines, last));
    struct array medians = derive(call_routine(g, call, operands, 3)[0], &x, 1);
    return move_axis(g, reshape(g, order_key(g, medians), shape_of(lines)), last, longest);
}

static struct term lower_medfilt(struct lowering *g, const struct term *arg)
{
    struct array x = at_least_rank(g, as_typed_array(g, arg[0]), 1);
    if (kind_of(x) == KIND_COMPLEX || kind_of(x) == KIND_BOOL)
        refuse_argument(g, arg[0], "made of integers or real numbers");
    bool listed = is_sequence(arg[1]) || (arg[1].is == TERM_ARRAY && rank_of(arg[1].array) > 0);
    if (listed && item_count(arg[1]) != rank_of(x))
        refuse(g, "kernel_size must be one size, or one for each of the %d axes", rank_of(x));
    struct shape window = {.rank = rank_of(x)};
    const struct timing *timing = x.timing;
    struct op_footprint footprints[MAX_RANK];
    for (int axis = 0; axis < rank_of(x); axis++) {
        struct term size = is_none(arg[1]) ? int_term(3) : item_at(g, arg[1], listed ? axis : 0);
        if ((window.extent[axis] = as_size(g, size, 1)) % 2 == 0)
            refuse_argument(g, size, "odd");
        footprints[axis] =
            (struct op_footprint){1, 1, -(window.extent[axis] / 2), window.extent[axis] / 2};
        double reach = (double)(window.extent[axis] - 1) / 2;
        timing = timing_resample(g, timing, (struct resampled_axis){axis, 1, 1, -reach, reach});
    }
    if (shape_count(checked_shape(g, &window)) > 1 << MAX_WINDOW_BITS)
        arena_fail(g->arena, STATUS_LIMIT, "a window may hold at most 2^%d samples",
                   MAX_WINDOW_BITS);
    bool few = shape_count(&window) <= MOST_SORTED_SAMPLES;
    struct array y = size_of(x) == 0 ? x : (few ? median_of_few : median_of_many)(g, x, &window);
    declare_footprints(g, &y, x, footprints);
    y.timing = timing;
    return array_term(y);
}

static const struct op ops[] = {
    SIGNAL_ROW("detrend", "data, axis=-1, type='linear', bp=0, overwrite_data=False", lower_detrend,
               "Subtracts the mean, or the least-squares line between each two breakpoints bp."),
    SIGNAL_ROW("medfilt", "volume, kernel_size=None", lower_medfilt,
               "The median of a window around each element, by default 3 on every axis, with zeros "
               "beyond the ends."),
    {0},
};

const struct family baseline_family = {"Signals", ops, time_as_lowered};
