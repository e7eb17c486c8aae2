/* A polyphase filter. The pattern of taps repeats every `up` outputs, a period that consumes
 * `down` samples. One phase of the period, with every (up * down)th tap, is a plain FIR filter
 * of every down-th sample: that is what the SIMD loop runs. A tile is up to TILE periods of one
 * phase. Its sums are kept in double, so that rounding errors do not grow with the number of
 * taps. */
#include "server/backend/cpu/steps/filter.h"

#include <math.h>
#include <string.h>

#include "server/compiler/program/arithmetic.h"

enum {
    TILE = 512,           /* periods */
    TAP_BLOCK = 128,      /* taps that are summed in the data's own precision */
    CHUNK_WORK = 1 << 17, /* multiply-adds that are worth handing to another thread */
};

struct filter_context {
    const struct planned_filter *planned;
    const char *samples, *taps;
    const bool *mask; /* or NULL */
    char *result;
    fir_loop *loop;
    bool single, taps_are_finite;
    int sample_parts, tap_parts; /* 1 if real, 2 if complex */
    int64_t tiles_in_line, tiles, tiles_in_chunk;
};

/* `count` outputs of a line, `up` apart, from output `first` on. */
struct filter_tile {
    const char *line;
    int64_t first;
    int count;
    double totals[2][2 * TILE]; /* by the real parts of the taps, and by the imaginary parts */
};

static int parts_of(enum scalar type)
{
    return type == SCALAR_CFLOAT || type == SCALAR_CDOUBLE ? 2 : 1;
}

static size_t part_bytes(const struct filter_context *f)
{
    return f->single ? sizeof(float) : sizeof(double);
}

static double get_part(const struct filter_context *f, const void *array, int64_t index)
{
    return f->single ? ((const float *)array)[index] : ((const double *)array)[index];
}

static void put_part(const struct filter_context *f, void *array, int64_t index, double value)
{
    if (f->single)
        ((float *)array)[index] = (float)value;
    else
        ((double *)array)[index] = value;
}

/* The i in [0, count) for which sample first + down * i exists. */
struct sample_interval {
    int64_t from, to;
};

static struct sample_interval existing(const struct filter_context *f, int64_t first, int64_t count)
{
    int64_t down = f->planned->filter.down, after = most(f->planned->samples - first, 0);
    int64_t from = least(divide_up(most(-first, 0), down), count);
    return (struct sample_interval){from, most(from, least(divide_up(after, down), count))};
}

/* The size is a constant wherever this is inlined, which makes each copy one instruction. */
static inline void copy_strided(char *to, const char *from, size_t size, int64_t step,
                                int64_t count)
{
    for (int64_t i = 0; i < count; i++)
        memcpy(to + i * size, from + i * step * size, size);
}

/* Fills `row` with `count` samples, `down` apart, and zeros where there are none. */
static void gather_row(const struct filter_context *f, const char *line, int64_t first,
                       int64_t count, char *row)
{
    size_t size = f->sample_parts * part_bytes(f);
    int64_t down = f->planned->filter.down;
    struct sample_interval in = existing(f, first, count);
    memset(row, 0, in.from * size);
    memset(row + in.to * size, 0, (count - in.to) * size);
    if (in.from == in.to)
        return;
    char *to = row + in.from * size;
    const char *from = line + (first + in.from * down) * size;
    if (down == 1)
        memcpy(to, from, (in.to - in.from) * size);
    else if (size == 4)
        copy_strided(to, from, 4, down, in.to - in.from);
    else if (size == 8)
        copy_strided(to, from, 8, down, in.to - in.from);
    else
        copy_strided(to, from, 16, down, in.to - in.from);
}

static bool all_zero(const char *bytes, size_t count)
{
    return !bytes[0] && memcmp(bytes, bytes + 1, count - 1) == 0;
}

/* Accumulates `count` taps, up * down apart from `tap` on. The tile's first output multiplies
 * `tap` by `sample`. */
static void add_taps(const struct filter_context *f, struct filter_tile *tile, int64_t tap,
                     int64_t sample, int count)
{
    const struct filter *filter = &f->planned->filter;
    size_t size = f->sample_parts * part_bytes(f);
    int outputs = (int)divide_up(tile->count, FIR_BATCH) * FIR_BATCH;
    double row[2 * (TILE + TAP_BLOCK)], taps[TAP_BLOCK]; /* or floats */
    gather_row(f, tile->line, sample - (count - 1) * filter->down, outputs + count - 1,
               (char *)row);
    if (f->taps_are_finite && all_zero((char *)row, (outputs + count - 1) * size))
        return;
    for (int part = 0; part < f->tap_parts; part++) {
        copy_strided((char *)taps, f->taps + (tap * f->tap_parts + part) * part_bytes(f),
                     part_bytes(f), filter->up * filter->down * f->tap_parts, count);
        f->loop(tile->totals[part], (char *)row + (count - 1) * size, f->sample_parts, taps, count,
                outputs * f->sample_parts);
    }
}

/* As add_taps for one tap, but without zero padding at the ends: zero times an infinite tap
 * would be NaN. */
static void add_tap_exactly(const struct filter_context *f, struct filter_tile *tile, int64_t tap,
                            int64_t sample)
{
    struct sample_interval in = existing(f, sample, tile->count);
    int parts = f->sample_parts;
    for (int64_t i = in.from; i < in.to; i++)
        for (int t = 0; t < f->tap_parts; t++)
            for (int s = 0; s < parts; s++)
                tile->totals[t][i * parts + s] +=
                    get_part(f, f->taps, tap * f->tap_parts + t) *
                    get_part(f, tile->line, (sample + i * f->planned->filter.down) * parts + s);
}

static void sum_tile(const struct filter_context *f, struct filter_tile *tile)
{
    const struct filter *filter = &f->planned->filter;
    int64_t up = filter->up, down = filter->down, time = filter->first + tile->first * down;
    /* Term j of the first output is h[time % up + up * j] * x[time / up - j]. */
    int64_t newest = time / up, terms = divide_up(f->planned->taps - time % up, up);
    int64_t from = most(newest - (f->planned->samples - 1), 0);
    int64_t to = least(terms, newest + (tile->count - 1) * down + 1);
    for (int64_t j = from; j < to && !f->taps_are_finite; j++)
        add_tap_exactly(f, tile, time % up + up * j, newest - j);
    for (int64_t block = from; block < to && f->taps_are_finite; block += TAP_BLOCK * down)
        for (int64_t j = block; j < least(block + down, to); j++)
            add_taps(f, tile, time % up + up * j, newest - j,
                     (int)least(divide_up(to - j, down), TAP_BLOCK));
}

static void store_tile(const struct filter_context *f, const struct filter_tile *tile, int64_t line)
{
    const double *by_real = tile->totals[0], *by_imaginary = tile->totals[1];
    int64_t at = line * f->planned->outputs + tile->first, up = f->planned->filter.up;
    for (ptrdiff_t i = 0; i < tile->count; i++, at += up) {
        if (f->sample_parts == 2) {
            put_part(f, f->result, 2 * at, by_real[2 * i] - by_imaginary[2 * i + 1]);
            put_part(f, f->result, 2 * at + 1, by_real[2 * i + 1] + by_imaginary[2 * i]);
        } else if (f->tap_parts == 2) {
            put_part(f, f->result, 2 * at, by_real[i]);
            put_part(f, f->result, 2 * at + 1, by_imaginary[i]);
        } else {
            put_part(f, f->result, at, by_real[i]);
        }
    }
}

static void run_tile(const struct filter_context *f, int64_t number)
{
    const struct planned_filter *planned = f->planned;
    int64_t up = planned->filter.up, line = number / f->tiles_in_line;
    int64_t index = number % f->tiles_in_line;
    struct filter_tile tile;
    tile.line = f->samples + line * planned->samples * f->sample_parts * part_bytes(f);
    tile.first = index / up * TILE * up + index % up;
    tile.count = (int)least(divide_up(planned->outputs - tile.first, up), TILE);
    if (tile.count <= 0)
        return;
    for (int part = 0; part < 2; part++)
        memset(tile.totals[part], 0,
               divide_up(tile.count, FIR_BATCH) * FIR_BATCH * f->sample_parts * sizeof(double));
    if (!f->mask || memchr(f->mask + line * planned->outputs + tile.first, true, tile.count))
        sum_tile(f, &tile);
    store_tile(f, &tile, line);
}

static void run_chunk(void *context, int64_t chunk, __attribute__((unused)) int thread)
{
    const struct filter_context *f = context;
    int64_t first = chunk * f->tiles_in_chunk;
    for (int64_t number = first; number < least(first + f->tiles_in_chunk, f->tiles); number++)
        run_tile(f, number);
}

void filter_run(const struct planned_filter *planned, const struct execution *execution)
{
    char *const *buffers = execution->buffers;
    const struct filter *filter = &planned->filter;
    bool single = scalar_is_single(planned->tap_type);
    struct filter_context f = {
        .planned = planned,
        .samples = buffers[planned->operands[FILTER_SAMPLES]],
        .taps = buffers[planned->operands[FILTER_TAPS]],
        .result = buffers[planned->result],
        .loop = single ? execution->isa->fir_float : execution->isa->fir_double,
        .single = single,
        .taps_are_finite = true,
        .sample_parts = parts_of(planned->sample_type),
        .tap_parts = parts_of(planned->tap_type),
        .tiles_in_line = divide_up(planned->outputs, TILE * filter->up) * filter->up,
    };
    if (filter->method == FILTER_MASKED)
        f.mask = (const bool *)buffers[planned->operands[FILTER_MASK]];
    for (int64_t i = 0; i < planned->taps * f.tap_parts; i++)
        f.taps_are_finite &= isfinite(get_part(&f, f.taps, i)) != 0;

    int64_t periods = least(divide_up(planned->outputs, filter->up), TILE);
    f.tiles = planned->lines * f.tiles_in_line;
    f.tiles_in_chunk = divide_up(CHUNK_WORK, periods * divide_up(planned->taps, filter->up));
    int64_t chunk_count = divide_up(f.tiles, f.tiles_in_chunk);
    parallel_for(execution, run_chunk, &f, chunk_count,
                 thread_pool_width(execution->pool, chunk_count));
}
