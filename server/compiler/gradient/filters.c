/* The gradients of FIR, image and recursive filters. That by the samples is the filter run
 * backwards in time, and that by the coefficients is a correlation. */
#include "server/compiler/arrays/filter.h"
#include "server/compiler/gradient/rules.h"
#include "server/compiler/program/arithmetic.h"

/* ---- Correlation ---- */

enum { MOST_DIRECT_LAGS = 32, LEAST_BLOCK = 256 };

/* In both, x has the `count - 1` samples before the first output's, so lag k is sample
 * hop * m + count - 1 - k. The axis is the last. */
static struct array correlate_directly(struct lowering *g, struct array y, struct array x,
                                       int64_t hop, int64_t count)
{
    struct array windows = conjugate(g, frames(g, x, rank_of(x) - 1, count, hop));
    return sum(g, multiply(g, expand(g, y, 1U << rank_of(y)), windows), all_axes(y));
}

/* The blocks' cross-spectra are summed, so one short inverse transform serves them all. */
static struct array correlate_by_blocks(struct lowering *g, struct array y, struct array x,
                                        int64_t hop, int64_t count)
{
    int last = rank_of(x) - 1;
    y = dilate(g, y, last, hop);
    int64_t length = power_of_two(least(most(2 * count, LEAST_BLOCK), extent_of(x, last)));
    int64_t step = length - (count - 1), span = divide_up(extent_of(y, last), step) * step;
    y = frames(g, zero_extend(g, y, last, 0, span), last, step, step);
    x = frames(g, zero_extend(g, x, last, 0, span + count - 1), last, length, step);
    y = transform(g, zero_extend(g, y, last + 1, 0, length), last + 1, false);
    struct array cross = multiply(g, y, conjugate(g, transform(g, x, last + 1, false)));
    struct array lags = transform(g, sum(g, cross, all_axes(cross) >> 1), 0, false);
    return scale(g, slice(g, lags, 0, 0, count), 1 / (double)length);
}

struct array correlate_lines(struct lowering *g, struct array y, struct array x, int axis,
                             int64_t first, int64_t hop, int64_t count)
{
    int last = rank_of(x) - 1;
    int64_t span = extent_sum(g, extent_product(g, extent_of(y, axis) - 1, hop), count);
    x = zero_extend(g, move_axis(g, x, axis, last), last, first - (count - 1), span);
    y = move_axis(g, y, axis, last);
    bool is_short = least(count / hop, extent_of(y, last)) <= MOST_DIRECT_LAGS;
    return reverse(g, (is_short ? correlate_directly : correlate_by_blocks)(g, y, x, hop, count),
                   0);
}

/* ---- FIR filters ---- */

/* A filter with the taps reversed and conjugated, and the two rates exchanged. */
static struct array by_samples(struct lowering *g, const struct value *value, struct array gradient)
{
    struct filter filter = value->filter;
    struct array h = conjugate(g, reverse(g, weak(value->operands[FILTER_TAPS]), 0));
    int64_t samples = value->operands[FILTER_SAMPLES]->shape.extent[filter.axis];
    struct fir fir = {filter.axis, size_of(h) - 1 - filter.first, samples, filter.down, filter.up,
                      METHOD_AUTO};
    int64_t skipped = least(fir.first, 0);
    if (fir.up > 1 || fir.down > 1) { /* it starts at 0, so zeros before the taps set its phase */
        skipped = fir.first > 0 ? divide_up(fir.first, fir.down) : -(-fir.first / fir.down);
        int64_t zeros = skipped * fir.down - fir.first;
        h = zero_extend(g, h, 0, -zeros, size_of(h) + zeros);
    }
    fir.first = fir.up > 1 || fir.down > 1 ? 0 : fir.first - skipped;
    int64_t full = (extent_of(gradient, filter.axis) - 1) * fir.up + size_of(h);
    fir.count = least(samples + skipped, divide_up(full - fir.first, fir.down));
    if (fir.count <= 0)
        return zeros_like(g, value->operands[FILTER_SAMPLES]);
    return zero_extend(g, fir_filter(g, gradient, h, fir), filter.axis, skipped, samples);
}

struct cotangent pull_filter(struct lowering *g, struct value *value, int operand,
                             const struct cotangent *c)
{
    /* The other operands only say how to compute it. */
    if (operand > FILTER_TAPS)
        return (struct cotangent){0};
    struct array gradient = cotangent_whole(g, c);
    if (operand == FILTER_SAMPLES)
        return cotangent_of(by_samples(g, value, gradient), false);
    struct filter filter = value->filter;
    struct array x = dilate(g, weak(value->operands[FILTER_SAMPLES]), filter.axis, filter.up);
    return cotangent_of(correlate_lines(g, gradient, x, filter.axis, filter.first, filter.down,
                                        value->operands[FILTER_TAPS]->shape.extent[0]),
                        false);
}

/* ---- Sums of sliding windows ---- */

enum { MOST_GROWTH = 4 }; /* of the samples that the windows cover, over the windows' count */

bool pull_windows(struct lowering *g, const struct value *total,
                  const struct sliding_windows *windows, struct array gradient,
                  struct cotangent *pulled)
{
    /* `samples` is the view of what the windows cover, and `again` the windows of the gradient. */
    const struct value *view = windows->view;
    uint32_t reduced = total->reduce.axes;
    struct view samples = {.shape = total->shape}, again = {.shape = view->shape};
    struct array weights = windows->weights ? weak(windows->weights) : (struct array){0};
    for (int axis = 0, kept = 0; axis < view->shape.rank; axis++) {
        if (weights.value)
            weights =
                reduced >> axis & 1 ? reverse(g, weights, axis) : slice(g, weights, axis, 0, 1);
        if (reduced >> axis & 1)
            continue;
        int slides = windows->slides[kept];
        int64_t reach = slides < 0 ? 0 : view->shape.extent[slides] - 1;
        again.shape.extent[axis] = samples.shape.extent[kept] += reach;
        gradient = zero_extend(g, gradient, kept, -reach, again.shape.extent[axis] + reach);
        again.axes[kept].step[axis] = again.axes[kept].step[slides < 0 ? axis : slides] = 1;
        for (int from = 0; from < view->operands[0]->shape.rank; from++) {
            samples.axes[from].start = view->view[from].start;
            samples.axes[from].boundary = view->view[from].boundary;
            samples.axes[from].step[kept] = view->view[from].step[axis];
        }
        kept++;
    }
    if (samples.shape.rank == 0 ||
        shape_count(&samples.shape) / MOST_GROWTH > shape_count(&total->shape))
        return false;

    struct array terms = take_view(g, gradient, &again);
    if (weights.value) {
        weights = broadcast(g, conjugate(g, weights), &again.shape);
        terms = multiply(g, terms, weights);
    }
    if (windows->skips_zeros)
        terms = where(g, apply(g, "not_equal", weights, weak_int(g, 0)), terms, weak_int(g, 0));
    struct value covered = *view;
    covered.shape = samples.shape;
    covered.view = samples.axes;
    struct cotangent sums =
        cotangent_of(weak(conformed(g, sum(g, terms, reduced), &covered)), true);
    *pulled = pull_view(g, &covered, 0, &sums);
    return true;
}

/* ---- Recursive filters ----
 *
 * Let a section's x and y be zero past their N samples, and its state s be a sequence too. Then
 * b * x + s - a * y is zero up to N, and from there on it is the final state. The *multiplier* of
 * that equation is the gradient by the final state past N, and before that the gradient by y,
 * filtered backwards by 1 / conj(a). All other gradients are correlations with it. */

enum { SAMPLES, SECTIONS, STATE };

static struct array run_iir(struct lowering *g, struct array x, struct array sections)
{
    return weak(call_routine(g, CALL(iir, .stateful = false), ARRAYS(x, sections))[0]);
}

static struct array run_iir_backwards(struct lowering *g, struct array x, struct array sections)
{
    return reverse(g, run_iir(g, reverse(g, x, 1), conjugate(g, sections)), 1);
}

/* The sum over j of conj(taps[j]) * x[n + j], for n below `count`. */
static struct array filter_ahead(struct lowering *g, struct array x, struct array taps,
                                 int64_t count)
{
    struct array windows =
        frames(g, zero_extend(g, x, 1, 0, count + size_of(taps) - 1), 1, size_of(taps), 1);
    return sum(g, multiply(g, windows, conjugate(g, taps)), 1U << 3);
}

/* The input of each section, and then the output of the last, in double. */
static struct array *section_signals(struct lowering *g, const struct value *call)
{
    struct array sections = weak(call->operands[SECTIONS]);
    int64_t count = extent_of(sections, 0), order = extent_of(sections, 2) - 1;
    struct array *signals = arena_new(g->arena, struct array, count + 1);
    enum scalar type = kind_scalar(scalar_kind(call->operands[SAMPLES]->type), false);
    signals[0] = weak(build_convert(g, call->operands[SAMPLES], type));
    for (int64_t i = 0; i < count; i++) {
        struct array operands[] = {signals[i], slice(g, sections, 0, i, 1), {0}};
        if (call->operand_count > STATE)
            operands[STATE] = slice(g, weak(call->operands[STATE]), 1, i * order, order);
        signals[i + 1] =
            weak(call_routine(g,
                              call->call->attributes.iir.stateful ? CALL(iir, .stateful = true)
                                                                  : CALL(iir, .stateful = false),
                              operands, call->operand_count)[0]);
    }
    return signals;
}

/* `by_state` has no value if it is zero. */
static struct array section_multiplier(struct lowering *g, struct array a, struct array by_y,
                                       struct array by_state)
{
    int64_t length = extent_of(by_y, 1), order = size_of(a) - 1;
    struct array one = zero_extend(g, filled(g, KIND_REAL, 1, SHAPE(1)), 0, 0, order + 1);
    struct array poles = expand(g, stack(g, ARRAYS(one, a), 0), 1);
    if (!by_state.value)
        return zero_extend(g, run_iir_backwards(g, by_y, poles), 1, 0, length + order);
    struct array tail = zero_extend(g, by_state, 1, -length, length + order);
    by_y = subtract(g, by_y, filter_ahead(g, tail, a, length));
    return concatenate(g, ARRAYS(run_iir_backwards(g, by_y, poles), by_state), 1);
}

ROUTINE_ADJOINT(iir_adjoint)
{
    struct array sections = weak(call->operands[SECTIONS]), *signals = section_signals(g, call);
    int count = (int)extent_of(sections, 0);
    int64_t order = extent_of(sections, 2) - 1, length = extent_of(signals[0], 1);
    struct value *by_final = call->operand_count > STATE ? result_gradients[1] : NULL;
    struct array gradient = result_gradients[0]
                                ? weak(conformed(g, weak(result_gradients[0]), signals->value))
                                : zeros_like(g, signals->value);
    struct array *by_sections = arena_new(g->arena, struct array, count);
    struct array *by_states = arena_new(g->arena, struct array, count);
    for (int i = count - 1; i >= 0; i--) {
        struct array section = select_at(g, sections, 0, i), none = {0};
        struct array multiplier =
            section_multiplier(g, select_at(g, section, 0, 1), gradient,
                               by_final ? slice(g, weak(by_final), 1, i * order, order) : none);
        struct array by_b = correlate_lines(g, multiplier, signals[i], 1, 0, 1, order + 1);
        struct array by_a = correlate_lines(g, multiplier, signals[i + 1], 1, 0, 1, order + 1);
        by_sections[i] = stack(g, ARRAYS(by_b, apply(g, "negative", by_a)), 0);
        by_states[i] = slice(g, multiplier, 1, 0, order);
        gradient = filter_ahead(g, multiplier, select_at(g, section, 0, 0), length);
    }
    /* The samples alone need no multipliers: the whole cascade runs backwards in one pass. */
    if (!by_final)
        gradient = run_iir_backwards(g, weak(result_gradients[0]), reverse(g, sections, 0));
    operand_gradients[SAMPLES] = gradient.value;
    operand_gradients[SECTIONS] = stack(g, by_sections, count, 0).value;
    if (call->operand_count > STATE)
        operand_gradients[STATE] = concatenate(g, by_states, count, 1).value;
}
