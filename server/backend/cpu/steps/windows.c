/* Sums, minima and maxima over sliding windows. An output's position is that of its window's first
 * sample, and each term lies at a fixed offset from there. So the loops run over a *span* of
 * neighbouring positions, however short the rows are, and those between two rows are dropped. */
#include "server/backend/cpu/steps/windows.h"

#include <math.h>
#include <string.h>

#include "server/compiler/program/arithmetic.h"

enum {
    SPAN_BYTES = 4096,
    CHUNK_WORK = 1 << 18, /* terms that are worth handing to another thread */
};

struct windows_context {
    const struct planned_windows *planned;
    const char *samples, *weights; /* the weights may be NULL */
    char *result;
    window_loop *loop;
    enum scalar part_type; /* complex values are treated as pairs of these */
    size_t part_bytes, weight_bytes;
    int sample_parts, weight_parts;
    int64_t stride[MAX_RANK]; /* of the samples */
    int64_t outputs, terms, chunk_outputs;
    /* The outputs that are neighbours among the samples too. */
    int64_t row;
};

/* Parts of any type, by the real parts of the weights and by their imaginary parts. */
struct span_totals {
    _Alignas(ARRAY_ALIGNMENT) char by[2][SPAN_BYTES];
};

static size_t scalar_bytes(enum scalar type)
{
    return dtypes[scalar_dtype(type)].size;
}

static int64_t position_of(const struct windows_context *w, int64_t output)
{
    const struct shape *shape = &w->planned->shape;
    int64_t position = 0;
    for (int axis = shape->rank - 1; axis >= 0; output /= shape->extent[axis--])
        position += output % shape->extent[axis] * w->stride[axis];
    return position;
}

static void clear_totals(const struct windows_context *w, char *totals, int count)
{
    enum reducer reducer = w->planned->window->reducer;
    bool is_max = reducer == REDUCE_MAX;
    if (reducer == REDUCE_SUM) {
        memset(totals, 0, count * w->part_bytes);
        return;
    }
    union number bound = {.i = is_max ? INT64_MIN : INT64_MAX};
    if (w->part_type != SCALAR_INT)
        bound = number_convert((union number){.d = is_max ? -INFINITY : INFINITY}, SCALAR_DOUBLE,
                               w->part_type);
    memcpy(totals, &bound, w->part_bytes);
    for (int done = 1; done < count; done *= 2)
        memcpy(totals + done * w->part_bytes, totals, least(done, count - done) * w->part_bytes);
}

/* Appends a term for each part of the weight at that index, unless it is to be left out. */
static void add_term(const struct windows_context *w, struct window_terms *terms, int64_t offset,
                     int64_t index)
{
    union number weight = number_convert((union number){.i = 1}, SCALAR_INT, w->part_type);
    if (w->weights)
        memcpy(&weight, w->weights + index * w->weight_bytes, w->weight_bytes);
    if (w->planned->window->skips_zeros &&
        !number_convert(weight, w->planned->weight_type, SCALAR_BOOL).b)
        return;
    for (int part = 0; part < w->weight_parts; part++) {
        struct window_terms *list = &terms[part];
        const char *from = (const char *)&weight + part * w->part_bytes;
        memcpy(list->weights + list->count * w->part_bytes, from, w->part_bytes);
        list->offsets[list->count++] = offset * w->sample_parts;
    }
}

static void combine_span(const struct windows_context *w, struct span_totals *totals,
                         int64_t position, int length)
{
    const struct tile_window *window = w->planned->window;
    const char *x = w->samples + position * w->sample_parts * w->part_bytes;
    int count = length * w->sample_parts;
    struct window_terms terms[2] = {0};
    for (int part = 0; part < w->weight_parts; part++)
        clear_totals(w, totals->by[part], count);
    int64_t k[MAX_RANK] = {0}, offset = 0, index = window->weight_index.offset;
    for (int64_t left = w->terms; left > 0; left--) {
        add_term(w, terms, offset, index);
        bool flushes = terms->count == WINDOW_TERMS || (left == 1 && terms->count > 0);
        for (int part = 0; flushes && part < w->weight_parts; part++) {
            w->loop(totals->by[part], x, &terms[part], count);
            terms[part].count = 0;
        }
        for (int axis = w->planned->shape.rank - 1; axis >= 0; axis--) {
            int64_t step = k[axis] + 1 < window->extent[axis] ? 1 : -k[axis];
            k[axis] += step;
            offset += step * w->stride[axis];
            index += step * window->weight_index.stride[axis];
            if (step > 0)
                break;
        }
    }
}

#define JOIN_PARTS(Real)                                                                           \
    for (ptrdiff_t i = 0; i < count; i++) {                                                        \
        const Real *re = (const Real *)by_real, *im = (const Real *)by_imaginary;                  \
        bool is_complex = w->sample_parts == 2;                                                    \
        ((Real *)to)[2 * i] = is_complex ? re[2 * i] - im[2 * i + 1] : re[i];                      \
        ((Real *)to)[2 * i + 1] = is_complex ? re[2 * i + 1] + im[2 * i] : im[i];                  \
    }

/* Stores `count` outputs, which start at position `from` of the span. */
static void store_outputs(const struct windows_context *w, const struct span_totals *totals,
                          int64_t from, int64_t output, int64_t count)
{
    size_t sample_bytes = w->sample_parts * w->part_bytes;
    const char *by_real = totals->by[0] + from * sample_bytes;
    const char *by_imaginary = totals->by[1] + from * sample_bytes;
    char *to = w->result + output * scalar_bytes(w->planned->result_type);
    if (w->weight_parts == 1)
        memcpy(to, by_real, count * sample_bytes);
    else if (w->part_type == SCALAR_FLOAT)
        JOIN_PARTS(float)
    else
        JOIN_PARTS(double)
}

static void run_chunk(void *context, int64_t chunk, __attribute__((unused)) int thread)
{
    const struct windows_context *w = context;
    int64_t output = chunk * w->chunk_outputs, end = least(output + w->chunk_outputs, w->outputs);
    int64_t longest = SPAN_BYTES / (int64_t)(w->sample_parts * w->part_bytes);
    int64_t last = position_of(w, end - 1);
    struct span_totals totals = {0};
    while (output < end) {
        int64_t start = position_of(w, output), length = least(longest, last + 1 - start);
        combine_span(w, &totals, start, (int)length);
        for (int64_t from = 0; output < end && from < length;) {
            int64_t count = least(w->row - output % w->row, length - from);
            store_outputs(w, &totals, from, output, count);
            output += count;
            from = position_of(w, output) - start;
        }
    }
}

void windows_run(const struct planned_windows *planned, const struct execution *execution)
{
    const struct tile_window *window = planned->window;
    bool is_complex = planned->result_type >= SCALAR_CFLOAT;
    struct windows_context w = {
        .planned = planned,
        .samples = execution->buffers[planned->samples],
        .weights = window->weights == NONE ? NULL : execution->buffers[window->weights],
        .result = execution->buffers[planned->result],
        .part_type = !is_complex                             ? planned->result_type
                     : planned->result_type == SCALAR_CFLOAT ? SCALAR_FLOAT
                                                             : SCALAR_DOUBLE,
        .weight_bytes = scalar_bytes(planned->weight_type),
        .sample_parts = 1 + (planned->sample_type >= SCALAR_CFLOAT),
        .weight_parts = 1 + (planned->weight_type >= SCALAR_CFLOAT),
        .outputs = shape_count(&planned->shape),
        .terms = 1,
        .row = 1,
    };
    w.part_bytes = scalar_bytes(w.part_type);
    w.loop = execution->isa->window[window->reducer][w.part_type];
    int64_t stride = 1;
    for (int axis = planned->shape.rank - 1; axis >= 0; axis--) {
        w.stride[axis] = stride;
        w.row *= w.terms == 1 ? planned->shape.extent[axis] : 1;
        w.terms *= window->extent[axis];
        stride *= planned->shape.extent[axis] + window->extent[axis] - 1;
    }
    w.chunk_outputs = divide_up(divide_up(CHUNK_WORK, w.terms), SPAN_BYTES) * SPAN_BYTES;
    int64_t chunk_count = divide_up(w.outputs, w.chunk_outputs);
    parallel_for(execution, run_chunk, &w, chunk_count,
                 thread_pool_width(execution->pool, chunk_count));
}
