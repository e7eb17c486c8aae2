#include "server/compiler/arrays/iir.h"

#include "server/compiler/arrays/filter.h"
#include "server/compiler/program/arithmetic.h"

enum {
    /* The cost of a scan grows as the square of its delays, so a numerator with more taps than
     * this, and than its denominator, runs as a FIR filter. */
    MAX_SCANNED_TAPS = 9,
    /* In one call. A GPU thread holds their coefficients in registers. */
    MAX_REAL_SECTIONS = 8,
    MAX_COMPLEX_SECTIONS = 4,
};

static struct array one_section(struct lowering *g, struct array b, struct array a)
{
    int64_t count = most(size_of(b), size_of(a));
    struct array rows[] = {zero_extend(g, b, 0, 0, count), zero_extend(g, a, 0, 0, count)};
    return expand(g, in_double(g, stack(g, rows, 2, 0)), 1);
}

struct iir iir_of_polynomials(struct lowering *g, struct array b, struct array a)
{
    struct iir filter = {.delays = most(size_of(b), size_of(a)) - 1};
    if (size_of(a) == 1 || size_of(b) > most(size_of(a), MAX_SCANNED_TAPS)) {
        filter.taps = in_double(g, b);
        b = filled(g, KIND_REAL, 1, SHAPE(1));
    }
    if (size_of(a) > 1)
        filter.sections = one_section(g, b, a);
    return filter;
}

struct iir iir_of_sections(struct lowering *g, struct array sos)
{
    int64_t count = extent_of(sos, 0);
    return (struct iir){.sections = reshape(g, in_double(g, sos), SHAPE(count, 2, 3)),
                        .delays = 2 * count};
}

/* ---- Filtering ---- */

static struct filtered call_iir(struct lowering *g, struct array sections, struct array x, int axis,
                                struct array state)
{
    bool stateful = state.value != NULL;
    struct array operands[] = {around_axis(g, x, axis), sections,
                               stateful ? around_axis(g, state, axis) : state};
    struct value **results =
        call_routine(g, CALL(iir, .stateful = stateful), operands, 2 + stateful);
    x.value = build_reshape(g, results[0], shape_of(x));
    if (stateful)
        state.value = build_reshape(g, results[1], shape_of(state));
    return (struct filtered){x, state};
}

/* Between calls the samples stay in double. The gain of the first sections alone can be too small
 * for a float. */
static struct filtered run_sections(struct lowering *g, struct array sections, struct array x,
                                    int axis, struct array state)
{
    int64_t count = extent_of(sections, 0), order = extent_of(sections, 2) - 1;
    int64_t calls = divide_up(count, kind_of(sections) == KIND_COMPLEX ? MAX_COMPLEX_SECTIONS
                                                                       : MAX_REAL_SECTIONS);
    if (calls == 1)
        return call_iir(g, sections, x, axis, state);
    struct filtered out = {in_double(g, x), state};
    struct array *states = arena_new(g->arena, struct array, calls);
    for (int64_t call = 0; call < calls; call++) {
        int64_t first = count * call / calls, taken = count * (call + 1) / calls - first;
        out = call_iir(g, slice(g, sections, 0, first, taken), out.y, axis,
                       state.value ? slice(g, state, axis, first * order, taken * order) : state);
        states[call] = out.state;
    }
    return (struct filtered){in_precision_of(g, out.y, x),
                             state.value ? concatenate(g, states, (int)calls, axis) : state};
}

/* Delay k of a state is what earlier samples add to output k. So the state after x is the part of
 * the full convolution that lies past x's end. */
static struct filtered run_taps(struct lowering *g, struct array taps, struct array x, int axis,
                                struct array state)
{
    int64_t length = extent_of(x, axis), delays = size_of(taps) - 1;
    struct array y = fir_filter(g, x, in_precision_of(g, taps, x),
                                (struct fir){axis, 0, length, 1, 1, METHOD_AUTO});
    if (!state.value || delays == 0)
        return (struct filtered){y, state};
    int64_t kept = least(length, delays);
    struct array last = in_double(g, slice(g, x, axis, length - kept, kept));
    struct array tail =
        fir_filter(g, last, taps, (struct fir){axis, kept, delays, 1, 1, METHOD_AUTO});
    struct array first = in_precision_of(g, state, x);
    return (struct filtered){add(g, y, zero_extend(g, first, axis, 0, length)),
                             add(g, tail, zero_extend(g, state, axis, length, delays))};
}

struct filtered iir_filter(struct lowering *g, const struct iir *filter, struct array x, int axis,
                           struct array state)
{
    if (size_of(x) == 0)
        return (struct filtered){x, state};
    if (!filter->taps.value)
        return run_sections(g, filter->sections, x, axis, state);
    if (!filter->sections.value)
        return run_taps(g, filter->taps, x, axis, state);

    /* The poles would amplify the error of rounding the numerator's output to a float. */
    struct filtered fed = run_taps(g, filter->taps, in_double(g, x), axis, state);
    struct array zeros = state;
    if (state.value) {
        struct shape shape = *shape_of(state);
        shape.extent[axis] = extent_of(filter->sections, 2) - 1;
        zeros = filled(g, kind_of(x), 0, &shape);
    }
    struct filtered out = run_sections(g, filter->sections, fed.y, axis, zeros);
    if (state.value)
        state = add(g, fed.state, zero_extend(g, out.state, axis, 0, filter->delays));
    return (struct filtered){in_precision_of(g, out.y, x), state};
}

/* ---- The steady state ---- */

/* The filter as sections alone. */
static struct array all_sections(struct lowering *g, const struct iir *filter)
{
    if (!filter->taps.value)
        return filter->sections;
    return one_section(g, filter->taps,
                       filter->sections.value
                           ? select_at(g, select_at(g, filter->sections, 0, 0), 0, 1)
                           : filled(g, KIND_REAL, 1, SHAPE(1)));
}

/* With constant input u and output v, a section's delay k is the sum of b[j] u - a[j] v over j > k.
 */
struct array iir_steady_state(struct lowering *g, const struct iir *filter)
{
    struct array sections = all_sections(g, filter), one = weak_int(g, 1);
    struct array b = select_at(g, sections, 1, 0), a = select_at(g, sections, 1, 1);
    struct array denominators = sum(g, a, 1U << 1);
    struct array gains = expand(g, divide(g, sum(g, b, 1U << 1), denominators), 1U << 1);
    struct array inputs = along_lines(g, CALL(accumulate, .reducer = REDUCE_PROD),
                                      extend(g, gains, 0, -1, extent_of(gains, 0), one, one), 0);
    struct array terms = multiply(g, inputs, subtract(g, b, multiply(g, a, gains)));
    terms = reverse(g, slice(g, terms, 1, 1, extent_of(terms, 1) - 1), 1);
    struct array state = flatten(g, reverse(g, along_lines(g, CALL(cumsum), terms, 1), 1));
    add_check_as(g, ERROR_LINALG, terms.value,
                 count_true(g, apply(g, "equal", denominators, weak_int(g, 0))),
                 "denominators sum to 0, and a filter with a pole at 1 has no steady state");
    return state;
}
