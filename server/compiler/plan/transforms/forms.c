/* Chooses the form of each transform. Those along the last two or three axes become one, if a
 * kernel holds a whole plane or volume. A real transform stays real if the target can pack it, and
 * otherwise is made from a complex one. */
#include "server/compiler/plan/plan.h"
#include "server/compiler/plan/transforms/rewriter.h"

enum {
    SHORTEST_PACKED = 16,
    SHORTEST_PACKED_FOR_LIBRARY = 64, /* there, packing is a pass of its own over each line */
    /* A thread block takes a whole plane. If planes are larger than this and too few to occupy the
     * device, a kernel for each axis is faster. */
    SMALL_PLANE = 4096,
    NEXT_TO_COMPLEX = 1, /* a note on a real transform */
};

/* Whether each bin of x is DC or Nyquist, the two that have no conjugate twin. */
static struct value *has_no_twin(struct rewriter *r, const struct value *x, int axis,
                                 int64_t length)
{
    return POINTWISE_OF(r, "logical_or", new_index_test(r, "equal", &x->shape, axis, 0),
                        new_index_test(r, "equal", &x->shape, axis, length % 2 ? 0 : length / 2));
}

/* Half of the real signal that has this one-sided spectrum. A bin also stands for its twin. */
static struct value *half_signal(struct rewriter *r, struct value *x, struct fft fft,
                                 int64_t length)
{
    x = new_zero_padded(r, x, fft.axis, length);
    struct value *lone = has_no_twin(r, x, fft.axis, length), *real = POINTWISE_OF(r, "real", x);
    /* Over several axes, the imaginary parts that are ignored come only after the others. */
    struct value *kept =
        fft.outer_axes ? x : POINTWISE_OF(r, "complex", real, new_filled(r, real, 0));
    kept = POINTWISE_OF(r, "multiply", kept, new_filled(r, real, 0.5));
    x = POINTWISE_OF(r, "where", lone, kept, x);
    return POINTWISE_OF(r, "real", new_fft(r, x, fft));
}

/* The transform by a complex one. `length` is along its last axis. */
static struct value *by_complex(struct rewriter *r, struct value *x, struct fft fft, int64_t length)
{
    bool real = fft.real;
    fft.real = false;
    if (!real)
        return new_fft(r, x, fft);
    if (fft.inverse)
        return half_signal(r, x, fft, length);
    x = build_value(
        &r->g, (struct value){
                   .primitive = PRIM_CONVERT, .type = fft_type(x), .shape = x->shape, OPERANDS(x)});
    x = new_slice(r, new_fft(r, x, fft), fft.axis, 0, length / 2 + 1, BOUNDARY_NEVER);
    /* DC and Nyquist are real. Except at a power of two, rounding would leave an imaginary part,
     * whose sign would decide between phases of pi and -pi. */
    if (fft.outer_axes || !(length & (length - 1)))
        return x;
    struct value *imaginary = POINTWISE_OF(r, "imag", x);
    imaginary = POINTWISE_OF(r, "where", has_no_twin(r, x, fft.axis, length),
                             new_filled(r, imaginary, 0), imaginary);
    return POINTWISE_OF(r, "complex", POINTWISE_OF(r, "real", x), imaginary);
}

/* ---- Several axes ---- */

/* Transforms in one direction along different axes, each of which is all that uses the one before.
 */
struct fft_chain {
    const struct value *along[MAX_RANK];
    const struct value *first;
    int real_axis; /* or NONE */
};

static struct fft_chain chain_ending_in(const struct rewriter *r, const struct value *last)
{
    struct fft_chain chain = {.real_axis = NONE};
    for (const struct value *fft = last;
         fft->primitive == PRIM_FFT && fft->fft.inverse == last->fft.inverse &&
         !chain.along[fft->fft.axis] && (fft == last || r->uses[fft->id] == 1);
         fft = fft->operands[0]) {
        chain.along[fft->fft.axis] = chain.first = fft;
        chain.real_axis = fft->fft.real ? fft->fft.axis : chain.real_axis;
    }
    return chain;
}

/* The transform over as many of the chain's last axes as are better done together. */
static struct fft merge_last_axes(const struct target *target, const struct fft_chain *chain)
{
    const struct value *first = chain->first;
    assert(first);
    struct fft merged = {.axis = first->shape.rank - 1, .inverse = first->fft.inverse};
    while (!chain->along[merged.axis])
        merged.axis--;
    merged.real = chain->real_axis != NONE;
    if (merged.real && chain->real_axis != merged.axis)
        return merged;
    int64_t points = value_fft_length(chain->along[merged.axis]);
    int64_t lines = shape_count(&first->shape) / first->shape.extent[merged.axis];
    for (int axis = merged.axis - 1, count = 1; axis >= 0 && count < MAX_FFT_AXES; axis--) {
        if (!chain->along[axis])
            continue;
        points *= first->shape.extent[axis];
        lines /= first->shape.extent[axis];
        if (!holds_lines(target, fft_type(first), points, &first->shape, merged.axis) ||
            (points > SMALL_PLANE && 2 * lines < target->multiprocessors))
            break;
        merged.outer_axes |= 1u << axis;
        count++;
    }
    return merged;
}

/* An inverse starts on the axis where a forward transform ends, so that the two can fuse. */
static struct value *transform_chain(struct rewriter *r, const struct fft_chain *chain,
                                     struct fft merged)
{
    struct value *x = r->copies[chain->first->operands[0]->id];
    for (int i = 0; i <= merged.axis; i++) {
        int axis = merged.inverse ? i : merged.axis - i;
        if (axis == merged.axis)
            x = by_complex(r, x, merged, value_fft_length(chain->along[axis]));
        else if (chain->along[axis] && !(merged.outer_axes >> axis & 1))
            x = new_fft(r, x, chain->along[axis]->fft);
    }
    return x;
}

/* ---- The pass ---- */

static bool is_packed(const struct rewriter *r, const struct value *fft)
{
    const struct target *target = r->g.target;
    int64_t length = value_fft_length(fft);
    if (length % 2 || r->notes[fft->id] == NEXT_TO_COMPLEX)
        return false;
    if (!target->builds_transforms)
        return length >= SHORTEST_PACKED_FOR_LIBRARY;
    return length >= SHORTEST_PACKED &&
           holds_lines(target, fft_type(fft), length / 2, &fft->shape, fft->fft.axis);
}

static struct value *choose_form(struct rewriter *r, const struct value *fft, struct value *x)
{
    if (r->g.target->builds_transforms) {
        struct fft_chain chain = chain_ending_in(r, fft);
        struct fft merged = merge_last_axes(r->g.target, &chain);
        if (merged.outer_axes)
            return transform_chain(r, &chain, merged);
    }
    return fft->fft.real && !is_packed(r, fft) ? by_complex(r, x, fft->fft, value_fft_length(fft))
                                               : NULL;
}

/* A real transform shares a kernel with a complex one only if it is complex too. */
static void note_neighbours(struct rewriter *r, const struct value *fft)
{
    struct feeders feeders = find_feeders(fft, true);
    for (int i = 0; i < feeders.count; i++) {
        const struct value *feeder = feeders.fft[i];
        bool is_broadcast = shape_count(&feeder->shape) / feeder->shape.extent[fft->fft.axis] <
                            shape_count(&fft->shape) / fft->shape.extent[fft->fft.axis];
        if (feeder->fft.real != fft->fft.real && !is_broadcast)
            r->notes[feeder->id] = r->notes[fft->id] = NEXT_TO_COMPLEX;
    }
}

const struct program *choose_forms(struct rewriter *r)
{
    for (int id = 0; id < r->old->values.count; id++)
        if (r->uses[id] && r->old->values.items[id]->primitive == PRIM_FFT)
            note_neighbours(r, r->old->values.items[id]);
    return rewriter_run(r, choose_form);
}
