#include "server/compiler/ops/signal/lines.h"

struct array weigh(struct lowering *g, struct array x, struct array weights, int axis)
{
    weights = in_precision_of(g, weak(in_double(g, weights).value), x);
    return multiply(g, x, along(g, weights, axis, rank_of(x)));
}

/* ---- Ends ---- */

static struct array pad_ends(struct lowering *g, struct array x, int axis, int64_t width,
                             const char *mode, const char *reflection)
{
    struct term *pairs, widths = new_list(g, rank_of(x), &pairs), zero = int_term(0);
    for (int each = 0; each < rank_of(x); each++) {
        struct term own = int_term(each == axis ? width : 0);
        pairs[each] = tuple_term(g, (struct term[]){own, own}, 2);
    }
    return call_op(g, "pad", array_term(x), widths, text_term(mode), zero, zero,
                   (struct term){.is = TERM_NONE}, text_term(reflection))
        .array;
}

/* Continues each end along the line through it and the sample that is `reach` further in. */
static struct array extrapolate(struct lowering *g, struct array x, int axis, int64_t width,
                                int64_t reach)
{
    int64_t last = extent_of(x, axis) - 1;
    struct array steps = divide(g, add(g, iota(g, width), weak_int(g, 1)), weak_int(g, reach));
    struct array ends[2];
    for (int side = 0; side < 2; side++) {
        struct array edge = slice(g, x, axis, side ? last : 0, 1);
        struct array rise = subtract(g, edge, slice(g, x, axis, side ? last - reach : reach, 1));
        ends[side] = add(g, edge, weigh(g, rise, steps, axis));
    }
    return concatenate(g, ARRAYS(reverse(g, ends[0], axis), x, ends[1]), axis);
}

struct array extend_ends(struct lowering *g, struct array x, int axis, int64_t width,
                         enum extension mode, struct array constant)
{
    int64_t extent = extent_of(x, axis), count = extent_sum(g, extent, 2 * width);
    if (mode == EXTEND_CONSTANT)
        return extend(g, x, axis, -width, count, constant, constant);
    if (mode == EXTEND_WRAP)
        return stride(g, x, axis, -width, 1, count, BOUNDARY_WRAP);
    if (mode == EXTEND_EDGE || (mode >= EXTEND_SMOOTH && extent == 1))
        return stride(g, x, axis, -width, 1, count, BOUNDARY_CLAMP);
    if (mode >= EXTEND_SMOOTH)
        return extrapolate(g, x, axis, width, mode == EXTEND_SMOOTH ? 1 : extent - 1);
    if (mode == EXTEND_REFLECT || mode == EXTEND_ANTIREFLECT)
        return pad_ends(g, x, axis, width, "reflect", mode == EXTEND_REFLECT ? "even" : "odd");
    x = pad_ends(g, x, axis, width, "symmetric", "even");
    if (mode == EXTEND_SYMMETRIC)
        return x;
    struct array position = subtract(g, iota(g, count), weak_int(g, width));
    struct array image = apply(g, "floor_divide", position, weak_int(g, extent));
    struct array odd = along(g, apply(g, "bitwise_and", image, weak_int(g, 1)), axis, rank_of(x));
    return where(g, odd, apply(g, "negative", x), x);
}

/* ---- Trends ---- */

bool as_trend(struct lowering *g, struct term type)
{
    return as_choice(g, type, "constant linear c l") % 2;
}

struct array without_trend(struct lowering *g, struct array x, int axis, bool linear)
{
    uint32_t line = 1U << axis;
    double length = (double)extent_of(x, axis);
    struct array centred = subtract(g, x, expand(g, mean(g, x, line), line));
    if (!linear || length <= 1)
        return centred;
    /* The ramp has a mean of zero, so the slope needs no pass of its own after x's mean. */
    struct array ramp = subtract(g, iota(g, extent_of(x, axis)), weak_real(g, (length - 1) / 2));
    ramp = scale(g, ramp, 1 / length);
    struct array moment = mean(g, weigh(g, in_double(g, x), ramp, axis), line);
    struct array slope = scale(g, moment, 12 / (1 - 1 / (length * length)));
    return subtract(g, centred,
                    weigh(g, expand(g, in_precision_of(g, slope, x), line), ramp, axis));
}

/* ---- Lengths ---- */

int64_t fast_length(int64_t least)
{
    int64_t best = 1;
    while (best < least)
        best *= 2;
    for (int64_t sevens = 1; sevens < best; sevens *= 7)
        for (int64_t fives = sevens; fives < best; fives *= 5)
            for (int64_t threes = fives; threes < best; threes *= 3) {
                int64_t length = threes;
                while (length < least)
                    length *= 2;
                best = length < best ? length : best;
            }
    return best;
}
