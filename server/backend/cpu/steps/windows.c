/* Each term of a window lies at a fixed offset from its output. So the loops run over *spans* of
 * neighbouring positions. A span covers several rows if those are short, and then also computes
 * the positions between them, which nothing reads. */
#include "server/backend/cpu/steps/windows.h"

#include <math.h>
#include <string.h>

enum {
    SHORT_SPAN = 128,
    LONG_BOX = 24, /* from this length on, a window without weights is made of blocks */
};

enum { BLOCK_SPARE, AXIS_SPARE };

struct spans {
    struct extents starts; /* 1 along the axes that a span covers */
    int64_t count, length;
};

/* One reduction from a tile to a tile. Complex values are treated as pairs of parts. */
struct window_pass {
    const char *samples;
    char *totals;
    struct extents box, terms;
    int64_t step;    /* between the terms, along every axis */
    int weight_part; /* 1 for the imaginary parts of the weights */
    bool continues;  /* it adds to totals that are there already */
};

static size_t scalar_bytes(enum scalar type)
{
    return dtypes[scalar_dtype(type)].size;
}

static enum scalar part_type(enum scalar type)
{
    return type == SCALAR_CFLOAT ? SCALAR_FLOAT : type == SCALAR_CDOUBLE ? SCALAR_DOUBLE : type;
}

/* The offset of the point with that number. */
static int64_t offset_of(const struct extents *extents, const int64_t *stride, int64_t number)
{
    int64_t offset = 0;
    for (int a = 0; number > 0; number /= extents->count[a++]) {
        assert(extents->count[a] > 0);
        offset += number % extents->count[a] * stride[a];
    }
    return offset;
}

static struct spans spans_of(const struct extents *box, const int64_t *stride)
{
    struct spans spans = {*box, .length = 1};
    for (int a = 0; a < box->rank && spans.length < SHORT_SPAN && stride[a] <= 2 * spans.length;
         a++) {
        spans.length += (box->count[a] - 1) * stride[a];
        spans.starts.count[a] = 1;
    }
    spans.count = extents_points(&spans.starts);
    return spans;
}

/* Fills the totals with what changes no result. */
static void clear_totals(enum reducer reducer, enum scalar type, char *totals, int64_t count)
{
    size_t bytes = scalar_bytes(type);
    bool is_max = reducer == REDUCE_MAX;
    if (reducer == REDUCE_SUM || type == SCALAR_BOOL) {
        memset(totals, reducer == REDUCE_MIN, count * bytes);
        return;
    }
    union number bound = {.i = is_max ? INT64_MIN : INT64_MAX};
    if (type != SCALAR_INT)
        bound =
            number_convert((union number){.d = is_max ? -INFINITY : INFINITY}, SCALAR_DOUBLE, type);
    memcpy(totals, &bound, bytes);
    for (int64_t done = 1; done < count; done *= 2)
        memcpy(totals + done * bytes, totals, least(done, count - done) * bytes);
}

/* Appends the term with that number, unless it is to be left out. */
static void add_term(const struct window_job *job, const struct window_pass *pass, int64_t number,
                     struct window_terms *terms)
{
    enum scalar type = part_type(job->sample_type);
    union number weight = number_convert((union number){.i = 1}, SCALAR_INT, type);
    if (job->weights) {
        const struct index *index = &job->window->weight_index;
        int64_t stride[MAX_RANK] = {0};
        for (int a = 0; a < job->box.rank; a++)
            stride[a] = index->stride[job->box.rank - 1 - a];
        size_t bytes = scalar_bytes(job->window->weight_type);
        int64_t at = index->offset + offset_of(&pass->terms, stride, number);
        memcpy(&weight, job->weights + at * bytes, bytes);
    }
    if (job->window->skips_zeros &&
        !number_convert(weight, job->window->weight_type, SCALAR_BOOL).b)
        return;
    size_t bytes = scalar_bytes(type);
    memcpy(terms->weights + terms->count * bytes, (char *)&weight + pass->weight_part * bytes,
           bytes);
    terms->offsets[terms->count++] =
        offset_of(&pass->terms, job->stride, number) * pass->step * part_count(job->sample_type);
}

static void run_pass(const struct window_job *job, const struct window_pass *pass)
{
    enum reducer reducer = job->window->reducer;
    enum scalar type = part_type(job->sample_type);
    struct spans spans = spans_of(&pass->box, job->stride);
    int64_t parts = spans.length * part_count(job->sample_type);
    bool clears = !pass->continues;
    for (int64_t next = 0, count = extents_points(&pass->terms); next < count; clears = false) {
        struct window_terms terms = {0};
        while (next < count && terms.count < WINDOW_TERMS)
            add_term(job, pass, next++, &terms);
        for (int64_t span = 0; span < spans.count; span++) {
            size_t at =
                offset_of(&spans.starts, job->stride, span) * scalar_bytes(job->sample_type);
            if (clears)
                clear_totals(reducer, type, pass->totals + at, parts);
            if (terms.count)
                job->isa->window[reducer][type](pass->totals + at, pass->samples + at, &terms,
                                                (int)parts);
        }
    }
}

/* ---- Complex weights ---- */

#define JOIN_PARTS(Real)                                                                           \
    for (ptrdiff_t i = first; i < first + spans.length; i++) {                                     \
        const Real *re = (const Real *)job->spares[0], *im = (const Real *)job->spares[1];         \
        ((Real *)job->result)[2 * i] = is_complex ? re[2 * i] - im[2 * i + 1] : re[i];             \
        ((Real *)job->result)[2 * i + 1] = is_complex ? re[2 * i + 1] + im[2 * i] : im[i];         \
    }

/* One pass by the real parts of the weights, and one by their imaginary parts. */
static void combine_by_parts(const struct window_job *job, struct window_pass pass)
{
    for (pass.weight_part = 0; pass.weight_part < 2; pass.weight_part++) {
        pass.totals = job->spares[pass.weight_part];
        run_pass(job, &pass);
    }
    bool is_complex = part_count(job->sample_type) == 2;
    struct spans spans = spans_of(&job->box, job->stride);
    for (int64_t span = 0; span < spans.count; span++) {
        ptrdiff_t first = offset_of(&spans.starts, job->stride, span);
        if (job->result_type == SCALAR_CFLOAT)
            JOIN_PARTS(float)
        else
            JOIN_PARTS(double)
    }
}

/* ---- Windows without weights ---- */

/* First the blocks that start at every position, which many windows share. Then each window's
 * blocks, and the samples that are left over. */
static void combine_by_blocks(const struct window_job *job, struct window_pass pass, int axis)
{
    int64_t size = pass.terms.count[axis], block = (int64_t)sqrt((double)size);
    int64_t covered = size / block * block;
    struct window_pass blocks = pass, rest = pass;
    blocks.totals = job->spares[BLOCK_SPARE];
    blocks.box.count[axis] += covered - block;
    blocks.terms.count[axis] = block;
    run_pass(job, &blocks);

    pass.samples = blocks.totals;
    pass.terms.count[axis] = size / block;
    pass.step = block;
    run_pass(job, &pass);

    rest.samples += covered * job->stride[axis] * scalar_bytes(job->sample_type);
    rest.terms.count[axis] = size - covered;
    rest.continues = true;
    run_pass(job, &rest);
}

/* One pass for each axis. They take turns with the result and a spare, and end in the result. */
static void combine_by_axes(const struct window_job *job, const struct window_pass *whole)
{
    struct window_pass pass = *whole;
    int left = 0;
    for (int a = 0; a < pass.box.rank; a++) {
        left += whole->terms.count[a] > 1;
        pass.box.count[a] += whole->terms.count[a] - 1;
        pass.terms.count[a] = 1;
    }
    for (int a = pass.box.rank - 1; a >= 0; a--) {
        if (whole->terms.count[a] == 1)
            continue;
        pass.box.count[a] = whole->box.count[a];
        pass.terms.count[a] = whole->terms.count[a];
        pass.totals = --left % 2 ? job->spares[AXIS_SPARE] : job->result;
        if (pass.terms.count[a] >= LONG_BOX)
            combine_by_blocks(job, pass, a);
        else
            run_pass(job, &pass);
        pass.samples = pass.totals;
        pass.terms.count[a] = 1;
    }
}

int window_spare_tiles(const struct tile_window *window)
{
    return window->weights == NONE || part_count(window->weight_type) == 2 ? WINDOW_SPARES : 0;
}

void window_combine(const struct window_job *job)
{
    int rank = job->box.rank;
    struct window_pass pass = {job->samples, job->result, job->box, .terms.rank = rank, .step = 1};
    for (int a = 0; a < rank; a++) {
        pass.terms.count[a] = job->window->extent[rank - 1 - a];
        pass.samples +=
            job->window->start[rank - 1 - a] * job->stride[a] * scalar_bytes(job->sample_type);
    }
    if (part_count(job->window->weight_type) == 2)
        combine_by_parts(job, pass);
    else if (!job->weights)
        combine_by_axes(job, &pass);
    else
        run_pass(job, &pass);
}
