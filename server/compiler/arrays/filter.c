/* A filter is lowered in one of three ways.
 *
 * - As products and a sum, if it is very short, is of integers, or has few outputs.
 * - As the direct primitive, while that costs less than transforms would.
 * - By overlap-save. The rounding error of a block's transforms is about eps |x| |h|, in 2-norms,
 *   and can land on any of its outputs. So an output is kept only where the sum of |h| |x| over its
 *   own window is large beside that. The others, such as those near a strong pulse or a NaN, are
 *   summed directly. A GPU does all of this in one kernel while a block fits on the chip. */
#include "server/compiler/arrays/filter.h"

#include <assert.h>
#include <math.h>

#include "server/compiler/program/arithmetic.h"
#include "server/compiler/stream/hints.h"

enum {
    MOST_UNROLLED_TAPS = 8,
    /* With fewer outputs, the parallel work of a long filter lies in its taps. */
    FEW_OUTPUTS = 32,
    FEW_OUTPUTS_IN_ALL = 4096,
    MANY_TAPS = 4096,

    SHORTEST_BLOCK = 512,
    FASTEST_BLOCK = 4096, /* longer transforms cost more for each sample */

    /* What overlap-save costs, in the multiply-adds that a direct sum does in the same time. */
    FUSED_COST = 130, /* for each sample */
    TRANSPOSING_COST = 160,
    UNFUSED_COST = 600,
    SPECTRA_COST = 1 << 20, /* once */
};

/* An output from FFTs is kept if its sum of |h| |x| is at least this times the two norms. In single
 * precision, an error of 4 eps times the norms is then 1e-4 of that sum. */
#define TRUSTED_RATIO 2.4e-3

/* Added to an energy in double, to stand for squares that underflowed. */
#define LEAST_ENERGY 1e-290

static uint32_t last_axis(struct array x)
{
    return 1U << (rank_of(x) - 1);
}

static bool is_integral(struct array x)
{
    return kind_of(x) < KIND_REAL;
}

/* x with the precision of `model`, and real if it was an integer. */
static struct array at_precision(struct lowering *g, struct array x, struct array model)
{
    return in_precision_of(g, is_integral(x) ? to_kind(g, x, KIND_REAL) : x, model);
}

/* ---- As products and a sum ---- */

/* The factors of each output's terms. They lie along a new last axis. */
struct filter_terms {
    struct array samples, taps;
    struct array present; /* false past an end, where a zero would turn an infinite tap into NaN */
};

static struct filter_terms strided_terms(struct lowering *g, struct array x, struct array h,
                                         const struct fir *fir)
{
    int64_t taps = size_of(h), start = fir->first - (taps - 1);
    int64_t span = extent_sum(g, extent_product(g, fir->count - 1, fir->down), taps);
    struct array inside = filled(g, KIND_BOOL, 1, SHAPE(extent_of(x, fir->axis)));
    inside = zero_extend(g, inside, 0, start, span);
    x = stride(g, x, fir->axis, start, 1, span, BOUNDARY_CLAMP);
    return (struct filter_terms){frames(g, x, fir->axis, taps, fir->down), reverse(g, h, 0),
                                 frames(g, inside, 0, taps, fir->down)};
}

static struct filter_terms gathered_terms(struct lowering *g, struct array x, struct array h,
                                          const struct fir *fir)
{
    struct array up = weak_int(g, fir->up), back = iota(g, divide_up(size_of(h), fir->up));
    struct array times = expand(g, multiply(g, iota(g, fir->count), weak_int(g, fir->down)), 2);
    struct array k = add(g, apply(g, "remainder", times, up), multiply(g, back, up));
    struct array n = subtract(g, apply(g, "floor_divide", times, up), back);
    struct array inside = apply(g, "logical_and", apply(g, "greater_equal", n, weak_int(g, 0)),
                                apply(g, "less", n, weak_int(g, extent_of(x, fir->axis))));
    return (struct filter_terms){
        move_axis(g, gather(g, x, fir->axis, n), fir->axis + 1, rank_of(x)), gather(g, h, 0, k),
        apply(g, "logical_and", inside, apply(g, "less", k, weak_int(g, size_of(h))))};
}

static struct array sum_of_products(struct lowering *g, struct array x, struct array h,
                                    const struct fir *fir)
{
    struct filter_terms terms = (fir->up == 1 ? strided_terms : gathered_terms)(g, x, h, fir);
    uint32_t between = (1U << (rank_of(x) - fir->axis)) - 2; /* the axes of x after the filtered */
    struct array taps = fir->up == 1 ? terms.taps : expand(g, terms.taps, between);
    struct array products = multiply(g, terms.samples, taps);
    if (terms.present.value->primitive != PRIM_CONSTANT)
        products = where(g, expand(g, terms.present, between), products,
                         filled(g, kind_of(products), 0, NO_AXES));
    int64_t count = extent_of(products, -1);
    if (count > MOST_UNROLLED_TAPS)
        return sum_in_dtype(g, products, last_axis(products));
    /* Without a reduction it is element-wise, and fuses with whatever follows. */
    struct array y = select_at(g, products, rank_of(x), 0);
    for (int64_t k = 1; k < count; k++)
        y = add(g, y, select_at(g, products, rank_of(x), k));
    return y;
}

/* ---- The primitive ---- */

/* Only a GPU's direct sums run along any axis. For the others the axis is moved last, and back. */
static struct array build_filter(struct lowering *g, const struct fir *fir,
                                 enum filter_method method, const struct array *operands, int count)
{
    struct array x = operands[FILTER_SAMPLES], h = operands[FILTER_TAPS];
    bool stays = method == FILTER_DIRECT && g->target->filter_block_bytes;
    int axis = stays ? fir->axis : rank_of(x) - 1;
    x = move_axis(g, x, fir->axis, axis);
    struct value *values[MAX_FILTER_OPERANDS] = {x.value};
    for (int i = FILTER_TAPS; i < count; i++) {
        bool moves = method == FILTER_MASKED && i == FILTER_MASK;
        values[i] = (moves ? move_axis(g, operands[i], fir->axis, axis) : operands[i]).value;
    }
    struct value draft = {.primitive = PRIM_FILTER,
                          .type = (kind_of(h) > kind_of(x) ? h : x).value->type,
                          .shape = *shape_of(x),
                          .operands = values,
                          .operand_count = count,
                          .filter = {axis, fir->first, fir->up, fir->down, method}};
    draft.shape.extent[axis] = fir->count;
    return move_axis(g, derive(build_value(g, draft), ARRAYS(x, h)), axis, fir->axis);
}

/* ---- Overlap-save, at the full rate ---- */

/* A power of two that wastes little of each block on the overlap, and is no longer than needed. */
static int64_t block_length(int64_t taps, int64_t count)
{
    int64_t overlap = filter_overlap(taps), length = SHORTEST_BLOCK;
    while (length < count + overlap && length < (length < FASTEST_BLOCK ? 8 : 2) * overlap)
        length *= 2;
    return length;
}

/* Overlapping blocks. The axis then indexes the blocks, and a new last axis their samples. */
static struct array blocks_of(struct lowering *g, struct array x, int64_t taps,
                              const struct fir *fir)
{
    int64_t length = block_length(taps, fir->count), hop = length - filter_overlap(taps);
    int64_t span = extent_sum(g, divide_up(fir->count, hop) * hop, length - hop);
    x = zero_extend(g, x, fir->axis, fir->first - (length - hop), span);
    return frames(g, x, fir->axis, length, hop);
}

/* Drops each block's overlap, and lays the rest end to end. */
static struct array join_blocks(struct lowering *g, struct array blocks, int64_t taps,
                                const struct fir *fir)
{
    int64_t overlap = filter_overlap(taps);
    blocks = slice(g, blocks, rank_of(blocks) - 1, overlap, extent_of(blocks, -1) - overlap);
    blocks = merge_axes(g, blocks, 1U << fir->axis | last_axis(blocks), fir->axis);
    return slice(g, blocks, fir->axis, 0, fir->count);
}

/* The FFT of h along its last axis, with the inverse transform's factor 1 / length folded in. */
static struct array spectrum_of(struct lowering *g, struct array h, int64_t length)
{
    int last = rank_of(h) - 1;
    h = to_kind(g, zero_extend(g, h, last, 0, length), KIND_COMPLEX);
    return scale(g, transform(g, h, last, false), 1 / (double)length);
}

static struct array convolve_blocks(struct lowering *g, struct array blocks, struct array h)
{
    int last = rank_of(blocks) - 1;
    struct array spectra = transform(g, to_kind(g, blocks, KIND_COMPLEX), last, false);
    spectra = multiply(g, spectra, spectrum_of(g, h, extent_of(blocks, last)));
    return to_kind(g, transform(g, spectra, last, true),
                   kind_of(h) > kind_of(blocks) ? kind_of(h) : kind_of(blocks));
}

/* An upper bound on the 2-norm along the last axis, in the precision of x. */
static struct array norm_of(struct lowering *g, struct array x)
{
    struct array energy = sum(g, squared_magnitude(g, in_double(g, x)), last_axis(x));
    struct array norm = apply(g, "sqrt", add(g, energy, weak_real(g, LEAST_ENERGY)));
    return in_precision_of(g, norm, x);
}

/* Overlap-save as one kernel. That is given the spectra of h and of |h|, the sums of |h| over each
 * segment, and the threshold that a block's norm is multiplied by. */
static struct array fused_overlap_save(struct lowering *g, struct array x, struct array h,
                                       struct fir fir)
{
    int64_t segments = divide_up(size_of(h), FILTER_SEGMENT);
    struct array sizes = apply(g, "abs", h);
    struct array spectra =
        spectrum_of(g, stack(g, ARRAYS(h, sizes), 0), block_length(size_of(h), fir.count));
    sizes = zero_extend(g, sizes, 0, 0, segments * FILTER_SEGMENT);
    struct array sums = sum(g, reshape(g, sizes, SHAPE(segments, FILTER_SEGMENT)), 2);
    struct array threshold = scale(g, norm_of(g, h), TRUSTED_RATIO);
    return build_filter(g, &fir, FILTER_OVERLAP_SAVE, ARRAYS(x, h, spectra, sums, threshold));
}

static struct array checked_overlap_save(struct lowering *g, struct array x, struct array h,
                                         struct fir fir)
{
    int64_t taps = size_of(h);
    struct array blocks = blocks_of(g, x, taps, &fir);
    struct array y = join_blocks(g, convolve_blocks(g, blocks, h), taps, &fir);

    struct array sums = convolve_blocks(g, apply(g, "abs", blocks), apply(g, "abs", h));
    struct array needed = multiply(g, norm_of(g, blocks), scale(g, norm_of(g, h), TRUSTED_RATIO));
    struct array trusted = apply(g, "greater", sums, expand(g, needed, last_axis(blocks)));
    struct array mask = join_blocks(g, apply(g, "logical_not", trusted), taps, &fir);
    return where(g, mask, build_filter(g, &fir, FILTER_MASKED, ARRAYS(x, h, mask)), y);
}

/* The filter that gives every output from the first to the last that `fir` keeps. */
static struct fir full_rate(struct lowering *g, struct fir fir)
{
    fir.count = extent_sum(g, extent_product(g, fir.count - 1, fir.down), 1);
    fir.up = fir.down = 1;
    return fir;
}

static bool fits_one_kernel(struct lowering *g, struct array x, struct array h,
                            const struct fir *fir)
{
    enum scalar type = kind_scalar(KIND_COMPLEX, scalar_is_single(x.value->type));
    int64_t length = block_length(size_of(h), full_rate(g, *fir).count);
    return length <= g->target->filter_block_bytes / (int64_t)dtypes[scalar_dtype(type)].size;
}

/* x with up - 1 zeros after each sample but the last. */
static struct array upsample(struct lowering *g, struct array x, int axis, int64_t up)
{
    if (up == 1)
        return x;
    int last = rank_of(x);
    struct array rows = zero_extend(g, expand(g, x, 1U << last), last, 0, up);
    rows = merge_axes(g, rows, 1U << axis | 1U << last, axis);
    return slice(g, rows, axis, 0, extent_of(rows, axis) - (up - 1));
}

static struct array overlap_save(struct lowering *g, struct array x, struct array h,
                                 const struct fir *fir)
{
    struct fir full = full_rate(g, *fir);
    struct array y;
    x = upsample(g, x, fir->axis, fir->up);
    if (fir->method == METHOD_FFT)
        y = join_blocks(g, convolve_blocks(g, blocks_of(g, x, size_of(h), &full), h), size_of(h),
                        &full);
    else if (fits_one_kernel(g, x, h, fir))
        y = fused_overlap_save(g, x, h, full);
    else
        y = checked_overlap_save(g, x, h, full);
    return stride(g, y, fir->axis, 0, fir->down, fir->count, BOUNDARY_NEVER);
}

/* ---- Choosing ---- */

static double line_count(struct array x, int axis)
{
    return (double)size_of(x) / (double)extent_of(x, axis);
}

static bool transforms_are_cheaper(struct lowering *g, struct array x, struct array h,
                                   const struct fir *fir)
{
    double terms = fmin((double)size_of(h) / (double)fir->up, (double)extent_of(x, fir->axis));
    double direct_cost = (double)fir->count * terms * (kind_of(x) == KIND_COMPLEX ? 2 : 1) *
                         (kind_of(h) == KIND_COMPLEX ? 2 : 1);
    double samples = fmax((double)full_rate(g, *fir).count + (double)size_of(h), SHORTEST_BLOCK);
    /* Between real or upsampled samples the kernel's fast check fails, and it transforms twice. */
    int each = kind_of(x) == KIND_COMPLEX && fir->up == 1 ? FUSED_COST : 2 * FUSED_COST;
    if (!fits_one_kernel(g, x, h, fir))
        each = UNFUSED_COST;
    else if (fir->axis != rank_of(x) - 1)
        each += TRANSPOSING_COST;
    return (direct_cost - samples * each) * line_count(x, fir->axis) > SPECTRA_COST;
}

static bool suits_primitive(struct array x, struct array h, const struct fir *fir)
{
    assert(fir->up > 0 && fir->down > 0);
    int64_t terms = divide_up(size_of(h), fir->up);
    if (fir->up > MAX_FILTER_RATE ||
        fir->down > (fir->up == 1 ? MAX_FILTER_DECIMATION : MAX_FILTER_RATE))
        return false;
    if (fir->up == 1 && (terms <= MOST_UNROLLED_TAPS || terms / fir->down <= 2))
        return false;
    bool few = (double)fir->count * line_count(x, fir->axis) <= FEW_OUTPUTS_IN_ALL;
    return fir->count > FEW_OUTPUTS && !(few && terms >= MANY_TAPS);
}

static struct array filter_floats(struct lowering *g, struct array x, struct array h,
                                  const struct fir *fir)
{
    struct array common[] = {x, h};
    promote(g, KIND_REAL, common, 2);
    x = at_precision(g, x, common[0]);
    h = at_precision(g, h, common[0]);
    if (fir->method == METHOD_FFT ||
        (fir->method == METHOD_AUTO && transforms_are_cheaper(g, x, h, fir)))
        return overlap_save(g, x, h, fir);
    return suits_primitive(x, h, fir) ? build_filter(g, fir, FILTER_DIRECT, ARRAYS(x, h))
                                      : sum_of_products(g, x, h, fir);
}

static struct array filter_integers(struct lowering *g, struct array x, struct array h,
                                    const struct fir *fir)
{
    if (fir->method != METHOD_FFT)
        return sum_of_products(g, x, h, fir);
    struct array pair[] = {x, h};
    promote(g, KIND_BOOL, pair, 2);
    struct array y = apply(g, "round", filter_floats(g, x, h, fir));
    if (kind_of(*pair) == KIND_INT && dtype_of(*pair) != DTYPE_UINT64)
        y = to_kind(g, y, KIND_INT); /* so that it wraps, as a direct sum does */
    return kind_of(*pair) == KIND_REAL ? y : to_dtype(g, y, dtype_of(*pair));
}

struct array fir_filter(struct lowering *g, struct array x, struct array h, struct fir fir)
{
    struct array pair[] = {x, h};
    match_precision(g, pair, 2);
    x = pair[0];
    h = pair[1];

    /* Where the rates have a common divisor, the taps between its multiples never meet a sample. */
    int64_t divisor = common_divisor(fir.up, fir.down);
    h = stride(g, h, 0, 0, divisor, divide_up(size_of(h), divisor), BOUNDARY_NEVER);
    fir.up /= divisor;
    fir.down /= divisor;

    bool exchange = rank_of(x) == 1 && fir.up == 1 && size_of(h) > size_of(x);
    struct array y = (is_integral(x) && is_integral(h) ? filter_integers : filter_floats)(
        g, exchange ? h : x, exchange ? x : h, &fir);
    struct op_footprint footprints[MAX_RANK] = {0};
    int64_t taps = size_of(exchange ? x : h);
    footprints[fir.axis] =
        (struct op_footprint){fir.up, fir.down, fir.first - (taps - 1), fir.first};
    if (!depends_on_probe(g, (exchange ? x : h).value))
        declare_footprints(g, &y, exchange ? h : x, footprints);
    return y;
}
