/* convolve2d and correlate2d, and signal.convolve's case of several axes. Leading axes that only
 * in1 has are a batch. */
#include "server/compiler/ops/image/convolution.h"

#include "server/compiler/ops/image/neighbourhood.h"
#include "server/compiler/timing/timing_rules.h"

enum output_size { FULL, SAME, VALID };

struct image_convolution {
    struct array x, h;
    enum output_size size;
    enum image_mode mode;
    struct array fill;
    bool rounds_up; /* SAME takes the later of two middles of the full result */
};

/* Converts to the common dtype, but leaves a real operand real. */
static void promote_operands(struct lowering *g, struct image_convolution *c)
{
    struct array pair[] = {c->x, c->h};
    match_precision(g, pair, 2);
    struct array common[] = {pair[0], pair[1]};
    promote(g, KIND_BOOL, common, 2);
    for (int i = 0; i < 2; i++)
        if (kind_of(common[i]) == KIND_COMPLEX && kind_of(pair[i]) != KIND_COMPLEX)
            common[i] = in_precision_of(g, to_kind(g, pair[i], KIND_REAL), common[!i]);
    if (kind_of(c->fill) == KIND_COMPLEX && kind_of(common[1]) == KIND_COMPLEX)
        common[0] = to_kind(g, common[0], KIND_COMPLEX);
    if (size_of(c->fill) != 1 ||
        (kind_of(c->fill) == KIND_COMPLEX && kind_of(*common) != KIND_COMPLEX))
        refuse(g, "fillvalue must be one number, which is real unless the result is complex");
    common[0].timing = c->x.timing;
    common[1].timing = c->h.timing;
    c->x = common[0];
    c->h = common[1];
}

/* Whether h should be the image, and x the weights. That leaves the result the same. */
static bool should_swap(struct lowering *g, const struct image_convolution *c)
{
    int batch = rank_of(c->x) - rank_of(c->h);
    bool x_covers = true, h_covers = batch == 0;
    for (int axis = 0; axis < rank_of(c->h); axis++) {
        x_covers &= extent_of(c->x, batch + axis) >= extent_of(c->h, axis);
        h_covers &= extent_of(c->x, batch + axis) <= extent_of(c->h, axis);
    }
    if (c->size == VALID && !x_covers && !h_covers)
        refuse(g, "for mode 'valid', one of the shapes %s and %s must be as large on every axis",
               SHAPE_TEXT(c->x), SHAPE_TEXT(c->h));
    if (c->size == VALID)
        return !x_covers;
    return c->size == FULL && batch == 0 && size_of(c->h) > size_of(c->x) &&
           c->mode == MODE_CONSTANT && known_true(g, apply(g, "equal", c->fill, weak_int(g, 0)));
}

static struct array reverse_all(struct lowering *g, struct array h)
{
    for (int axis = 0; axis < rank_of(h); axis++)
        h = reverse(g, h, axis);
    return h;
}

/* Correlating with h is convolving with this. */
static struct array matched_filter(struct lowering *g, struct array h)
{
    return reverse_all(g, kind_of(h) == KIND_COMPLEX ? conjugate(g, h) : h);
}

static struct array convolve_images(struct lowering *g, struct image_convolution c, bool correlates)
{
    if (rank_of(c.x) < rank_of(c.h) || size_of(c.h) == 0 ||
        count_along(c.x, all_axes(c.h) << (rank_of(c.x) - rank_of(c.h))) == 0)
        refuse(g,
               "in1 needs as many axes as in2, none of them empty, but their shapes are %s and %s",
               SHAPE_TEXT(c.x), SHAPE_TEXT(c.h));
    promote_operands(g, &c);
    if (correlates)
        c.h = matched_filter(g, c.h);
    bool swaps = should_swap(g, &c);
    struct array y = swaps ? c.h : c.x, weights = reverse_all(g, swaps ? c.x : c.h);
    struct array fill = in_dtype_of(g, reshape(g, c.fill, NO_AXES), y);

    const struct timing *timing = y.timing;
    struct shape size = *shape_of(at_least_rank(g, weights, rank_of(y)));
    for (int axis = 0; axis < size.rank; axis++) {
        int64_t reach = size.extent[axis] - 1, width[2] = {0, 0};
        if (c.size != VALID) {
            width[0] = c.size == FULL ? reach : (reach + !c.rounds_up) / 2;
            width[1] = c.size == FULL ? reach : reach - width[0];
        }
        y = extend_image(g, y, axis, width, c.mode, fill);
        struct resampled_axis window = {axis, 1, 1, (double)-width[0], (double)(reach - width[0])};
        timing = timing_resample(g, timing, window);
    }
    y = reduce_windows(g, y, &size,
                       &(struct window_reduction){.reducer = REDUCE_SUM, .weights = &weights});
    y.timing = timing;
    return y;
}

static struct image_convolution read_operands(struct lowering *g, const struct term *arg)
{
    return (struct image_convolution){.x = generated(as_typed_array(g, arg[0])),
                                      .h = generated(as_typed_array(g, arg[1])),
                                      .size = as_choice(g, arg[2], "full same valid"),
                                      .mode = MODE_CONSTANT,
                                      .fill = weak_int(g, 0)};
}

struct array convolve_along_last_axes(struct lowering *g, const struct term *arg, bool correlates,
                                      bool by_fft)
{
    struct image_convolution c = read_operands(g, arg);
    if (!by_fft)
        return convolve_images(g, c, correlates);
    struct array h = at_least_rank(g, correlates ? matched_filter(g, c.h) : c.h, rank_of(c.x));
    struct array y = call_op(g, "signal.fftconvolve", array_term(c.x), array_term(h), arg[2]).array;
    struct array common[] = {c.x, c.h};
    promote(g, KIND_BOOL, common, 2);
    if (kind_of(*common) >= KIND_REAL)
        return y;
    /* By way of int64, so that it wraps as a direct sum does. */
    return to_dtype(g, to_dtype(g, apply(g, "round", y), DTYPE_INT64), dtype_of(*common));
}

static struct term lower_convolve2d(struct lowering *g, const struct term *arg)
{
    enum { BOUNDARY = 3, FILLVALUE };
    static const enum image_mode modes[] = {MODE_CONSTANT, MODE_WRAP, MODE_REFLECT};
    bool correlates = g->op->variant;
    struct image_convolution c = read_operands(g, arg);
    if (rank_of(c.h) != 2)
        refuse(g, "in2 must have two axes, not shape %s", SHAPE_TEXT(c.h));
    c.mode = modes[as_choice(g, arg[BOUNDARY], "fill wrap symm pad circular symmetric") % 3];
    c.fill = as_array(g, arg[FILLVALUE]);
    c.rounds_up = correlates;
    struct array y = convolve_images(g, c, correlates);
    /* Where SciPy exchanges the operands of a 'valid' correlate2d, it conjugates the other one. */
    if (correlates && c.size == VALID && kind_of(y) == KIND_COMPLEX && should_swap(g, &c))
        y = conjugate(g, y);
    return array_term(y);
}

#define PARAMETERS "in1, in2, mode='full', boundary='fill', fillvalue=0"

static const struct op ops[] = {
    ROW("convolve2d", PARAMETERS, lower_convolve2d,
        "Convolves the last two axes with a matrix. The boundaries are fill, wrap and symm.",
        .namespaces = "signal"),
    ROW("correlate2d", PARAMETERS, lower_convolve2d,
        "Slides conj(in2) over the last two axes, with convolve2d's modes and boundaries.",
        .namespaces = "signal", .variant = true),
    {0},
};

const struct family convolve2d_family = {"Images", ops, time_as_lowered};
