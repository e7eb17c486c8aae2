/* Convolution by FFTs, over any axes: SciPy's fftconvolve and oaconvolve. Both take the faster way
 * along each axis. That is one transform, or overlap-save where one operand is much the longer. */
#include "server/compiler/ops/signal/lines.h"
#include "server/compiler/program/arithmetic.h"
#include "server/compiler/stream/hints.h"
#include "server/compiler/timing/timing_rules.h"

enum {
    SHORTEST_BLOCK = 1024,
    BLOCK_PER_TAP = 4,      /* so that the overlap wastes at most a quarter of a block */
    LONGEST_UNSPLIT = 4096, /* longer transforms cost more for each sample */
};

enum mode { FULL, SAME, VALID };

/* What happens along one convolved axis. */
struct axis_plan {
    int64_t first, count; /* the outputs of the full convolution that are kept */
    int64_t length;       /* of the transforms */
    int64_t hop;          /* between blocks; 0 if the axis is not split */
};

/* `same` is the extent of the op's first operand, which either of the other two may be. */
static struct axis_plan plan_axis(enum mode mode, int64_t samples, int64_t taps, int64_t same,
                                  bool may_split)
{
    int64_t full = samples + taps - 1;
    int64_t count = mode == FULL   ? full
                    : mode == SAME ? same
                                   : full - 2 * (least(samples, taps) - 1);
    int64_t first = (full - count) / 2;
    /* A circular convolution may wrap onto the outputs that are not kept. */
    int64_t length = fast_length(full - first), block = SHORTEST_BLOCK;
    while (block < BLOCK_PER_TAP * taps)
        block *= 2;
    if (!may_split || length <= most(LONGEST_UNSPLIT, 2 * block))
        return (struct axis_plan){first, count, length, 0};
    /* Shorter blocks, as many, pad the last one less. */
    block = fast_length(divide_up(count, divide_up(count, block - (taps - 1))) + taps - 1);
    return (struct axis_plan){first, count, block, block - (taps - 1)};
}

/* The axis as two: overlapping blocks, and their samples. */
static struct array split_axis(struct lowering *g, struct array x, int axis, struct axis_plan plan)
{
    int64_t overlap = plan.length - plan.hop;
    int64_t span = extent_sum(g, divide_up(plan.count, plan.hop) * plan.hop, overlap);
    x = frames(g, zero_extend(g, x, axis, plan.first - overlap, span), axis, plan.length, plan.hop);
    return move_axis(g, x, rank_of(x) - 1, axis + 1);
}

static struct array kept_outputs(struct lowering *g, struct array y, int axis,
                                 struct axis_plan plan)
{
    if (!plan.hop)
        return slice(g, y, axis, plan.first, plan.count);
    y = slice(g, y, axis + 1, plan.length - plan.hop, plan.hop);
    return slice(g, merge_axes(g, y, 3U << axis, axis), axis, 0, plan.count);
}

/* x and h have one dtype, and h is the smaller. `plans` has a length of 0 for the other axes. */
static struct array convolve_axes(struct lowering *g, struct array x, struct array h,
                                  const struct axis_plan *plans)
{
    struct term lengths[MAX_RANK], axes[MAX_RANK];
    int count = 0, rank = rank_of(x);
    for (int given = 0, axis = 0; given < rank; given++, axis++) {
        if (plans[given].hop) {
            x = split_axis(g, x, axis, plans[given]);
            h = expand(g, h, 1U << axis++);
        }
        if (plans[given].length) {
            lengths[count] = int_term(plans[given].length);
            axes[count++] = int_term(axis);
        }
    }
    bool real = kind_of(x) == KIND_REAL;
    struct term s = tuple_term(g, lengths, count), listed = tuple_term(g, axes, count);
    /* The smaller operand's transform takes the factor 1 / length. */
    struct term forward = text_term("forward");
    h = call_op(g, real ? "rfftn" : "fftn", array_term(h), s, listed, forward).array;
    x = call_op(g, real ? "rfftn" : "fftn", array_term(x), s, listed).array;
    struct array y =
        call_op(g, real ? "irfftn" : "ifftn", array_term(multiply(g, x, h)), s, listed, forward)
            .array;
    for (int axis = 0; axis < rank; axis++)
        y = plans[axis].length ? kept_outputs(g, y, axis, plans[axis]) : y;
    return y;
}

/* The axes to convolve. Along one where either operand has extent 1, the two are broadcast. */
static uint32_t convolved_axes(struct lowering *g, struct array a, struct array b,
                               struct term listed, enum mode mode)
{
    uint32_t axes = as_axes(g, listed, rank_of(a)).mask;
    if (!axes && !is_none(listed))
        refuse(g, "axes must not be empty");
    bool a_longer = false, b_longer = false;
    for (int axis = 0; axis < rank_of(a); axis++) {
        int64_t first = extent_of(a, axis), second = extent_of(b, axis);
        if (first == 1 || second == 1)
            axes &= ~(1U << axis);
        else if (!(axes >> axis & 1) && first != second)
            refuse(g, "shapes %s and %s differ on axis %d, which is not convolved", SHAPE_TEXT(a),
                   SHAPE_TEXT(b), axis);
        a_longer |= axes >> axis & 1 && first > second;
        b_longer |= axes >> axis & 1 && second > first;
    }
    if (mode == VALID && a_longer && b_longer)
        refuse(g,
               "for mode='valid', one of shapes %s and %s must be at least as large on every axis",
               SHAPE_TEXT(a), SHAPE_TEXT(b));
    return axes;
}

static struct term lower_fftconvolve(struct lowering *g, const struct term *arg)
{
    struct array a = as_typed_array(g, arg[0]), b = as_typed_array(g, arg[1]);
    enum mode mode = as_choice(g, arg[2], "full same valid");
    if (rank_of(a) != rank_of(b))
        refuse(g, "in1 and in2 must have as many axes, but have shapes %s and %s", SHAPE_TEXT(a),
               SHAPE_TEXT(b));
    if (size_of(a) == 0 || size_of(b) == 0)
        return array_term(filled(g, KIND_REAL, 0, SHAPE(0)));
    uint32_t axes = convolved_axes(g, a, b, arg[3], mode);

    bool swapped = count_along(b, axes) > count_along(a, axes);
    struct array pair[] = {swapped ? b : a, swapped ? a : b};
    const struct timing *timing = pair[0].timing;
    struct axis_plan plans[MAX_RANK] = {0};
    struct op_footprint footprints[MAX_RANK] = {0};
    for (int axis = 0, rank = rank_of(a); axis < rank_of(a); axis++) {
        if (!(axes >> axis & 1))
            continue;
        int64_t taps = extent_of(pair[1], axis);
        plans[axis] =
            plan_axis(mode, extent_of(pair[0], axis), taps, extent_of(a, axis), rank < MAX_RANK);
        rank += plans[axis].hop > 0;
        footprints[axis] =
            (struct op_footprint){1, 1, plans[axis].first - (taps - 1), plans[axis].first};
        double last = (double)plans[axis].first;
        timing = timing_resample(
            g, timing, (struct resampled_axis){axis, 1, 1, last - (double)taps + 1, last});
    }
    struct array y;
    if (axes) {
        match_precision(g, pair, 2);
        for (int i = 0; i < 2; i++)
            pair[i] = to_kind(g, pair[i], most(kind_of(pair[i]), KIND_REAL));
        promote(g, KIND_REAL, pair, 2);
        y = convolve_axes(g, pair[0], pair[1], plans);
        if (!depends_on_probe(g, pair[1].value))
            declare_footprints(g, &y, pair[0], footprints);
    } else {
        y = multiply(g, a, b);
    }
    y.timing = timing;
    /* As in SciPy, 'same' also takes the middle of an axis along which in1 was broadcast. */
    for (int axis = 0; mode == SAME && axis < rank_of(a); axis++)
        y = slice(g, y, axis, (extent_of(y, axis) - extent_of(a, axis)) / 2, extent_of(a, axis));
    return array_term(y);
}

#define PARAMETERS "in1, in2, mode='full', axes=None"

static const struct op ops[] = {
    SIGNAL_ROW("fftconvolve", PARAMETERS, lower_fftconvolve,
               "Convolves two arrays of one rank by FFTs, over axes or all of them."),
    SIGNAL_ROW("oaconvolve", PARAMETERS, lower_fftconvolve,
               "The same as fftconvolve. Both split an axis into blocks where that is faster."),
    {0},
};

const struct family fftconvolve_family = {"Signals", ops, time_as_lowered};
