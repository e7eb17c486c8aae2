/* Recursive filters, in transposed direct form II and in double precision. Lines are filtered a
 * chunk at a time, in vectors of two doubles. A vector holds a complex sample, or the samples of
 * two neighbouring real columns. */
#include "server/backend/cpu/routines/scan/lines.h"

enum { COLUMNS = 16, CHUNK = 256, MAX_DELAYS_IN_REGISTERS = 8 };

#define ALWAYS_INLINE static inline __attribute__((always_inline))

typedef double vector __attribute__((vector_size(2 * sizeof(double))));

struct iir_cascade {
    const double *coefficients; /* (sections, 2, order + 1), real or complex */
    int64_t sections, order;
    bool is_complex;
};

/* ---- Filtering a chunk in place ---- */

ALWAYS_INLINE vector times(const double *coefficients, int64_t at, vector x, bool is_complex)
{
    if (!is_complex)
        return coefficients[at] * x;
    return coefficients[2 * at] * x + coefficients[2 * at + 1] * (vector){-x[1], x[0]};
}

ALWAYS_INLINE void filter_samples(struct iir_cascade c, vector *restrict state,
                                  vector *restrict samples, int count)
{
    for (int n = 0; n < count; n++) {
        vector x = samples[n];
#pragma GCC unroll 4
        for (int64_t s = 0; s < c.sections; s++) {
            int64_t b = s * 2 * (c.order + 1), a = b + c.order + 1;
            vector *z = state + s * c.order, y = z[0] + times(c.coefficients, b, x, c.is_complex);
#pragma GCC unroll 8
            for (int64_t j = 1; j < c.order; j++)
                z[j - 1] = z[j] + times(c.coefficients, b + j, x, c.is_complex) -
                           times(c.coefficients, a + j, y, c.is_complex);
            z[c.order - 1] = times(c.coefficients, b + c.order, x, c.is_complex) -
                             times(c.coefficients, a + c.order, y, c.is_complex);
            x = y;
        }
        samples[n] = x;
    }
}

/* For constant sizes, with which the state stays in registers. */
ALWAYS_INLINE void filter_in_registers(struct iir_cascade c, int sections, int order, vector *state,
                                       vector *samples, int count)
{
    vector z[MAX_DELAYS_IN_REGISTERS];
    memcpy(z, state, (size_t)sections * order * sizeof *z);
    filter_samples((struct iir_cascade){c.coefficients, sections, order, false}, z, samples, count);
    memcpy(state, z, (size_t)sections * order * sizeof *z);
}

static void filter_by_size(struct iir_cascade c, vector *state, vector *samples, int count)
{
#define TRY_SIZES(SECTIONS, ORDER)                                                                 \
    if (!c.is_complex && c.sections == (SECTIONS) && c.order == (ORDER)) {                         \
        filter_in_registers(c, SECTIONS, ORDER, state, samples, count);                            \
        return;                                                                                    \
    }
    TRY_SIZES(1, 1)
    TRY_SIZES(1, 2)
    TRY_SIZES(1, 3)
    TRY_SIZES(1, 4)
    TRY_SIZES(1, 5)
    TRY_SIZES(1, 6)
    TRY_SIZES(1, 7)
    TRY_SIZES(1, 8)
    TRY_SIZES(2, 2)
    TRY_SIZES(3, 2)
    TRY_SIZES(4, 2)
#undef TRY_SIZES
    /* Each branch gets a copy of the loops in which is_complex is a constant. */
    if (c.is_complex)
        filter_samples((struct iir_cascade){c.coefficients, c.sections, c.order, true}, state,
                       samples, count);
    else
        filter_samples((struct iir_cascade){c.coefficients, c.sections, c.order, false}, state,
                       samples, count);
}

/* A few sections at a time, whose recursions the processor can overlap. */
static void filter_chunk(struct iir_cascade c, vector *state, vector *samples, int count)
{
    enum { AT_ONCE = 4 };
    for (int64_t first = 0; first < c.sections; first += AT_ONCE) {
        struct iir_cascade part = c;
        part.coefficients += first * 2 * (c.order + 1) * (c.is_complex ? 2 : 1);
        part.sections = least(c.sections - first, AT_ONCE);
        filter_by_size(part, state + first * c.order, samples, count);
    }
}

/* ---- Between arrays and vectors ---- */

/* Where the vectors of one line are in an array of real numbers. */
struct line_layout {
    int64_t start, stride;
    bool single; /* floats, not doubles */
    int lanes;   /* 1 if a real column has no partner */
};

ALWAYS_INLINE double number_at(const void *array, bool single, int64_t at)
{
    return single ? ((const float *)array)[at] : ((const double *)array)[at];
}

static void gather(vector *to, const void *array, struct line_layout line, int64_t count)
{
    for (int64_t n = 0, at = line.start; n < count; n++, at += line.stride)
        to[n] = (vector){number_at(array, line.single, at),
                         number_at(array, line.single, at + line.lanes - 1)};
}

static void scatter(void *array, const vector *from, struct line_layout line, int64_t count)
{
    int last = line.lanes - 1;
    for (int64_t n = 0, at = line.start; n < count; n++, at += line.stride) {
        if (line.single) {
            ((float *)array)[at + last] = (float)from[n][1];
            ((float *)array)[at] = (float)from[n][0];
        } else {
            ((double *)array)[at + last] = from[n][1];
            ((double *)array)[at] = from[n][0];
        }
    }
}

/* ---- The routine ---- */

static int64_t delay_count(const struct routine_arguments *arguments)
{
    return arguments->shapes[1]->extent[0] * (arguments->shapes[1]->extent[2] - 1);
}

static struct phase_size measure(const struct routine_arguments *arguments)
{
    const int64_t *extent = arguments->shapes[0]->extent;
    int64_t delays = delay_count(arguments);
    struct phase_size size = measure_line_groups(extent, COLUMNS, 4.0 * (double)(delays + 1));
    size.thread_bytes = (size_t)(least(extent[2], COLUMNS) * delays) * sizeof(vector);
    return size;
}

static void filter_group(const struct routine_arguments *arguments, struct line_group group,
                         vector *states)
{
    const int64_t *extent = arguments->shapes[0]->extent, *sizes = arguments->shapes[1]->extent;
    struct iir_cascade cascade = {(const double *)arguments->operands[1], sizes[0], sizes[2] - 1,
                                  arguments->dtypes[1] == DTYPE_COMPLEX128};
    int parts = arguments->type >= SCALAR_CFLOAT ? 2 : 1, numbers = group.count * parts;
    bool single = arguments->size == parts * sizeof(float);
    bool stateful = arguments->attributes->iir.stateful;
    int64_t length = extent[1], row = extent[2] * parts, delays = delay_count(arguments);
    for (int64_t start = 0; start < length && !is_cancelled(arguments->cancelled); start += CHUNK) {
        int count = (int)least(length - start, CHUNK);
        for (int number = 0; number < numbers; number += 2) {
            int64_t column = group.inner * parts + number;
            int lanes = (int)least(numbers - number, 2);
            struct line_layout of_samples = {(group.outer * length + start) * row + column, row,
                                             single, lanes};
            struct line_layout of_state = {group.outer * delays * row + column, row, false, lanes};
            vector samples[CHUNK], *state = states + number / 2 * delays;
            if (start == 0 && stateful)
                gather(state, arguments->operands[2], of_state, delays);
            else if (start == 0)
                memset(state, 0, (size_t)delays * sizeof *state);
            gather(samples, arguments->operands[0], of_samples, count);
            filter_chunk(cascade, state, samples, count);
            scatter(arguments->results[0], samples, of_samples, count);
            if (start + count == length && stateful)
                scatter(arguments->results[1], state, of_state, delays);
        }
    }
}

static void run(const struct routine_arguments *arguments, int64_t first, int64_t end, char *memory)
{
    for (int64_t item = first; item < end; item++)
        filter_group(arguments, line_group_at(arguments->shapes[0]->extent, COLUMNS, item),
                     (vector *)memory);
}

CPU_ROUTINE(iir, {measure, run});
