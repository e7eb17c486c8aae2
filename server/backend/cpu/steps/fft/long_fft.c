/* A line is a matrix. The first pass transforms its columns, multiplies them by twiddle factors,
 * and writes each as a row. The second transforms the columns of that, in place. Columns are copied
 * to the tiles' spare room a batch at a time, so that each pass reads and writes whole cache lines.
 */
#include "server/backend/cpu/steps/fft/long_fft.h"

#include <math.h>
#include <string.h>

enum {
    /* From this length on it is faster than one call of FFTW, if the columns fill their batches. */
    SHORTEST = 1 << 19,
    LONG_RUNNING = 1 << 22, /* and from this one on it is used anyway, so that a cancel is seen */
    LONGEST_COLUMN = 1 << 17,
    BATCH = 16,
    GAP = 8, /* elements between columns, so that they map to different cache sets */
    ALIGNMENT = ARRAY_ALIGNMENT / 8, /* in elements of either precision */
    FINE_BITS = 11,
    ROWS_AHEAD = 8,
    LINE_BYTES = 64,
};

struct twiddle {
    double re, im;
};

struct fft_pass {
    int64_t length, columns;
    const struct cpu_fft *batch;
};

struct long_fft {
    struct fft_batch whole;
    struct fft_pass passes[2];
    /* The root of unity to the power m is coarse[m >> FINE_BITS] * (1 + fine[m % 2^FINE_BITS]).
     * Leaving the 1 out of `fine` makes that about as exact as one rounding. */
    const struct twiddle *coarse, *fine;
};

/* The greatest factor that is at most the square root. */
static int64_t lesser_factor(int64_t length)
{
    int64_t factor = (int64_t)sqrt((double)length);
    while (length % factor)
        factor--;
    return factor;
}

int64_t long_fft_spare(int64_t length)
{
    if (length < SHORTEST || length > (int64_t)LONGEST_COLUMN * LONGEST_COLUMN)
        return 0;
    int64_t column = length / lesser_factor(length);
    bool is_worth = length >= LONG_RUNNING || length / column >= 4 * BATCH;
    return is_worth && column <= LONGEST_COLUMN ? BATCH * (column + GAP) + ALIGNMENT : 0;
}

static const struct twiddle *roots(struct arena *arena, int64_t count, long double step, int minus)
{
    struct twiddle *table = arena_new(arena, struct twiddle, count);
    for (int64_t i = 0; i < count; i++)
        table[i] = (struct twiddle){(double)(cosl(step * i) - minus), (double)sinl(step * i)};
    return table;
}

const struct long_fft *long_fft_prepare(struct preparation *preparation,
                                        const struct fft_batch *whole)
{
    struct arena *arena = preparation->arena;
    int64_t length = whole->length, factor = lesser_factor(length);
    long double step = (whole->inverse ? 2 : -2) * acosl(-1) / length;
    struct long_fft *fft = arena_new(arena, struct long_fft, 1);
    *fft = (struct long_fft){
        .whole = *whole,
        .passes = {{factor, length / factor, NULL}, {length / factor, factor, NULL}},
        .coarse = roots(arena, (length >> FINE_BITS) + 1, step * (1 << FINE_BITS), 0),
        .fine = roots(arena, 1 << FINE_BITS, step, 1),
    };
    for (struct fft_pass *pass = fft->passes; pass < fft->passes + 2; pass++)
        pass->batch =
            cpu_fft_plan(preparation, &(struct fft_batch){whole->single, whole->inverse,
                                                          pass->length, BATCH, pass->length + GAP});
    return fft;
}

/* These are inlined into long_fft_run, where `size`, that of an element, is a constant. */
#define INLINE static inline __attribute__((always_inline))

/* Copies `count` columns of the line to the batch, or back. */
INLINE void copy_columns(const struct fft_pass *pass, char *line, char *batch, int64_t count,
                         bool back, size_t size)
{
    for (int64_t i = 0; i < pass->length; i++) {
        /* The hardware does not foresee steps across pages. */
        const char *ahead = line + least(i + ROWS_AHEAD, pass->length - 1) * pass->columns * size;
        for (size_t at = 0; at < count * size; at += LINE_BYTES)
            __builtin_prefetch(ahead + at);
        for (int64_t c = 0; c < count; c++) {
            char *in_line = line + (i * pass->columns + c) * size;
            char *in_batch = batch + (c * (pass->length + GAP) + i) * size;
            memcpy(back ? in_line : in_batch, back ? in_batch : in_line, size);
        }
    }
}

INLINE void twiddle(const struct long_fft *fft, char *to, const char *from, int64_t column,
                    size_t size)
{
    for (int64_t i = 0, power = 0; i < fft->passes[0].length; i++, power += column) {
        struct twiddle a = fft->coarse[power >> FINE_BITS],
                       b = fft->fine[power & ((1 << FINE_BITS) - 1)];
        struct twiddle w = {a.re + (a.re * b.re - a.im * b.im), a.im + (a.re * b.im + a.im * b.re)};
        const float *narrow = (const float *)from + 2 * i;
        struct twiddle x = size == sizeof x ? ((const struct twiddle *)from)[i]
                                            : (struct twiddle){narrow[0], narrow[1]};
        /* A factor of 1 is skipped, since its imaginary 0 would turn an infinity into a NaN. */
        if (power)
            x = (struct twiddle){x.re * w.re - x.im * w.im, x.re * w.im + x.im * w.re};
        if (size == sizeof x) {
            ((struct twiddle *)to)[i] = x;
        } else {
            ((float *)to)[2 * i] = (float)x.re;
            ((float *)to)[2 * i + 1] = (float)x.im;
        }
    }
}

INLINE void run_lines(const struct long_fft *fft, char *from, char *to,
                      const atomic_bool *cancelled, size_t size)
{
    size_t spare = array_padded((size_t)(fft->whole.lines * fft->whole.pitch) * size);
    char *before = from + spare, *after = to + spare;
    for (int64_t line = 0; line < fft->whole.lines; line++) {
        size_t start = (size_t)(line * fft->whole.pitch) * size;
        for (int p = 0; p < 2; p++) {
            const struct fft_pass *pass = &fft->passes[p];
            size_t pitch = (size_t)(pass->length + GAP) * size;
            for (int64_t first = 0; first < pass->columns; first += BATCH) {
                if (is_cancelled(cancelled))
                    return;
                int64_t count = least(BATCH, pass->columns - first);
                char *columns = (p ? to : from) + start + first * size;
                copy_columns(pass, columns, before, count, false, size);
                memset(before + count * pitch, 0, (BATCH - count) * pitch);
                cpu_fft_run(pass->batch, before, after, cancelled);
                if (p)
                    copy_columns(pass, columns, after, count, true, size);
                for (int64_t c = 0; !p && c < count; c++)
                    twiddle(fft, to + start + (first + c) * pass->length * size, after + c * pitch,
                            first + c, size);
            }
        }
    }
}

void long_fft_run(const struct long_fft *fft, char *from, char *to, const atomic_bool *cancelled)
{
    if (fft->whole.single)
        run_lines(fft, from, to, cancelled, 2 * sizeof(float));
    else
        run_lines(fft, from, to, cancelled, 2 * sizeof(double));
}
