/* NumPy's pad. It pads one axis after another, so corners are made from earlier padding. */
#include "server/compiler/ops/shape/pad.h"

#include "server/compiler/gradient/reverse.h"
#include "server/compiler/program/arithmetic.h"
#include "server/compiler/timing/timing_rules.h"

enum { X, PAD_WIDTH, MODE, CONSTANT_VALUES, END_VALUES, STAT_LENGTH, REFLECT_TYPE };

#define PAD_MODES                                                                                  \
    "constant edge wrap reflect symmetric empty linear_ramp maximum minimum mean median"

enum pad_mode {
    PAD_CONSTANT,
    PAD_EDGE,
    PAD_WRAP,
    PAD_REFLECT,
    PAD_SYMMETRIC,
    PAD_EMPTY,
    PAD_RAMP,
    PAD_MAXIMUM,
    PAD_MINIMUM,
    PAD_MEAN,
    PAD_MEDIAN
};

/* From one item, one pair, or a pair for each axis. Side 0 is before, and 1 after. */
static struct term pad_item(struct lowering *g, struct term pairs, int rank, int axis, int side)
{
    struct array table = broadcast(g, as_array(g, pairs), SHAPE(rank, 2));
    struct term item = array_term(select_at(g, select_at(g, table, 0, axis), 0, side));
    item.name = pairs.name;
    return item;
}

struct array mirror_pad(struct lowering *g, struct array x, int axis, int64_t before, int64_t count,
                        bool repeats_edge)
{
    int64_t extent = extent_of(x, axis), skip = !repeats_edge, after = count - before - extent;
    /* The gradient of a gather is a scatter, but that of a join fuses. */
    if (least(before, after) >= 0 && most(before, after) <= extent - skip &&
        depends_on_variable(g, x.value)) {
        struct array first = slice(g, x, axis, skip, before);
        struct array last = slice(g, x, axis, extent - skip - after, after);
        return concatenate(g, ARRAYS(reverse(g, first, axis), x, reverse(g, last, axis)), axis);
    }
    int64_t period = 2 * (extent - skip);
    struct array out = subtract(g, iota(g, count), weak_int(g, before));
    /* A remainder is slow, and only a pad that is longer than the array needs one. */
    if (before <= period / 2 && count - before <= period)
        out = apply(g, "maximum", out, subtract(g, weak_int(g, -repeats_edge), out));
    else
        out = apply(g, "remainder", out, weak_int(g, period ? period : 1));
    struct array back = subtract(g, weak_int(g, period - repeats_edge), out);
    return gather(g, x, axis, apply(g, "minimum", out, back));
}

/* `count` elements from `start` on, in reverse, and reflected in value about the one at `edge`. */
static struct array odd_image(struct lowering *g, struct array x, int axis, int64_t edge,
                              int64_t start, int64_t count)
{
    struct array centre = slice(g, x, axis, edge, 1);
    struct array image = reverse(g, slice(g, x, axis, start, count), axis);
    if (kind_of(x) == KIND_BOOL) /* 2 * centre - image is 0 only if both are */
        return apply(g, "logical_or", centre, image);
    return subtract(g, add(g, centre, centre), image);
}

/* A pad that is longer than the array takes several rounds. Each reflects whole copies of the
 * array, so that the next again reflects about the end of one. */
static struct array odd_mirror(struct lowering *g, struct array x, int axis, int64_t before,
                               int64_t after, bool repeats_edge)
{
    int64_t skip = !repeats_edge, copy = extent_of(x, axis) - skip;
    while (before + after > 0) {
        int64_t extent = extent_of(x, axis), most = (extent - skip) / copy * copy;
        int64_t left = before < most ? before : most, right = after < most ? after : most;
        x = concatenate(g,
                        ARRAYS(odd_image(g, x, axis, 0, skip, left), x,
                               odd_image(g, x, axis, extent - 1, extent - skip - right, right)),
                        axis);
        before -= left;
        after -= right;
    }
    return x;
}

/* A line from the end value towards the edge of x, on one side. */
static struct array ramp_beside(struct lowering *g, const struct term *arg, struct array x,
                                int axis, int side, int64_t width)
{
    struct term edge = array_term(select_at(g, x, axis, side ? extent_of(x, axis) - 1 : 0));
    struct term end = pad_item(g, arg[END_VALUES], rank_of(x), axis, side);
    struct array line = call_op(g, "linspace", end, edge, int_term(width), int_term(false)).array;
    line = in_dtype_of(g, kind_of(x) == KIND_INT ? apply(g, "floor", line) : line, x);
    return move_axis(g, side ? reverse(g, line, 0) : line, 0, axis);
}

/* A statistic of the elements nearest one side, with the axis kept. */
static struct array statistic_beside(struct lowering *g, const struct term *arg, struct array x,
                                     int axis, int side, enum pad_mode mode)
{
    int64_t extent = extent_of(x, axis), length = extent;
    if (!is_none(arg[STAT_LENGTH]))
        length = as_size(g, pad_item(g, arg[STAT_LENGTH], rank_of(x), axis, side), 1);
    length = length < extent ? length : extent;
    struct array near = slice(g, x, axis, side ? extent - length : 0, length);
    const char *name = (const char *[]){"max", "min", "mean", "median"}[mode - PAD_MAXIMUM];
    struct array statistic = call_op(g, name, array_term(near), int_term(axis)).array;
    if (kind_of(x) == KIND_INT)
        statistic = apply(g, "round", statistic);
    return expand(g, in_dtype_of(g, statistic, x), 1U << axis);
}

static struct array pad_axis(struct lowering *g, const struct term *arg, struct array x, int axis,
                             enum pad_mode mode, const int64_t width[2])
{
    int64_t extent = extent_of(x, axis), count = extent_sum(g, extent, width[0] + width[1]);
    if (mode != PAD_CONSTANT && mode != PAD_EMPTY && extent == 0)
        refuse(g, "axis %d is empty, so only a constant can pad it", axis);
    struct array fill[2];
    switch (mode) {
    case PAD_EDGE:
    case PAD_WRAP:
        return stride(g, x, axis, -width[0], 1, count,
                      mode == PAD_EDGE ? BOUNDARY_CLAMP : BOUNDARY_WRAP);
    case PAD_REFLECT:
    case PAD_SYMMETRIC:
        if (as_choice(g, arg[REFLECT_TYPE], "even odd") && extent > 1)
            return odd_mirror(g, x, axis, width[0], width[1], mode == PAD_SYMMETRIC);
        return mirror_pad(g, x, axis, width[0], count, mode == PAD_SYMMETRIC);
    case PAD_RAMP:
        return concatenate(g,
                           ARRAYS(ramp_beside(g, arg, x, axis, 0, width[0]), x,
                                  ramp_beside(g, arg, x, axis, 1, width[1])),
                           axis);
    case PAD_CONSTANT:
    case PAD_EMPTY:
        for (int side = 0; side < 2; side++)
            fill[side] =
                in_dtype_of(g, pad_item(g, arg[CONSTANT_VALUES], rank_of(x), axis, side).array, x);
        break;
    default:
        for (int side = 0; side < 2; side++)
            fill[side] = statistic_beside(g, arg, x, axis, side, mode);
    }
    return extend(g, x, axis, -width[0], count, fill[0], fill[1]);
}

static struct term lower_pad(struct lowering *g, const struct term *arg)
{
    struct array x = as_array(g, arg[X]);
    enum pad_mode mode = as_choice(g, arg[MODE], PAD_MODES);
    for (int axis = 0; axis < rank_of(x); axis++) {
        int64_t width[2];
        for (int side = 0; side < 2; side++)
            width[side] = as_size(g, pad_item(g, arg[PAD_WIDTH], rank_of(x), axis, side), 0);
        if (width[0] + width[1] > 0)
            x = pad_axis(g, arg, x, axis, mode, width);
    }
    return array_term(x);
}

static const struct timing *time_pad(struct lowering *g, const struct term *arg, struct array y)
{
    struct array x = as_array(g, arg[0]);
    const struct timing *list = x.timing;
    for (int axis = 0; axis < rank_of(y); axis++) {
        int64_t before = as_int(g, pad_item(g, arg[1], rank_of(y), axis, 0));
        list = extent_of(y, axis) > extent_of(x, axis) ? timing_delay(g, list, axis, before) : list;
    }
    return list;
}

static const struct op ops[] = {
    ROW("pad",
        "x|array, pad_width, mode='constant', constant_values=0, end_values=0, stat_length=None, "
        "reflect_type='even'",
        lower_pad,
        "Extends each axis: constant, edge, wrap, reflect, symmetric, linear_ramp, maximum, "
        "minimum, mean, median or empty."),
    {0},
};

const struct family pad_family = {"Joining, splitting and padding", ops, time_pad};
