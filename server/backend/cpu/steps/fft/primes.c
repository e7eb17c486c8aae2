/* Decimation in time. With n = p * m, FFTW transforms each of the p subsequences x[j], x[j + p]...
 * into row j of a matrix. A pass then multiplies element (j, r) by the twiddle exp(-2 pi i j r / n)
 * and transforms the columns. If m has such a factor too, each row is made in the same way. */
#include "server/backend/cpu/steps/fft/primes.h"

#include "server/compiler/plan/transforms/roots.h"

enum {
    LEAST_PRIME = 17,
    LONGEST_LINE = 1 << 19, /* a pass has a table of twiddles that may be as long as the line */
    MOST_PASSES = 4,        /* LEAST_PRIME to the power 5 is beyond that */
};

static_assert(MOST_PASSES + 1 <= (int)FFTW_MOST_ACROSS,
              "each pass adds an axis to that of the lines");

struct prime_passes {
    struct fft_batch batch;
    radix_loop *loop;
    int count;
    struct radix_pass passes[MOST_PASSES]; /* the last runs first */
};

/* exp(-2 pi i row column / period), conjugated for an inverse. */
static const void *table_of_roots(struct arena *arena, const struct fft_batch *batch, int64_t rows,
                                  int64_t columns, int64_t period)
{
    void *table = fft_table_new(arena, batch, rows * columns);
    for (int64_t at = 0; at < rows * columns; at++) {
        struct root w = root_of_unity(at / columns * (at % columns), period);
        root_store(table, at, fft_element_bytes(batch),
                   (struct root){w.re, batch->inverse ? -w.im : w.im});
    }
    return table;
}

static bool is_prime(int number)
{
    int divisor = 2;
    while (number % divisor)
        divisor++;
    return divisor == number;
}

const struct prime_passes *prime_passes_prepare(struct preparation *preparation,
                                                const struct fft_batch *batch,
                                                struct fftw_problem *rest)
{
    struct arena *arena = preparation->arena;
    struct prime_passes found = {*batch, preparation->isa->radix[!batch->single], .count = 0};
    struct fftw_axis *along = &rest->along;
    *rest = (struct fftw_problem){batch->single,
                                  batch->inverse,
                                  {batch->length, 1, 1},
                                  1,
                                  {{batch->lines, batch->pitch, batch->pitch}}};
    for (int p = LEAST_PRIME; p <= LARGEST_RADIX && batch->length <= LONGEST_LINE; p++) {
        while (along->count % p == 0 && is_prime(p)) {
            int64_t length = along->count, columns = length / p;
            found.passes[found.count++] = (struct radix_pass){
                p, columns, table_of_roots(arena, batch, p / 2 + 1, p / 2 + 1, p),
                table_of_roots(arena, batch, p, columns, length)};
            rest->across[rest->across_count++] = (struct fftw_axis){p, along->from_stride, columns};
            *along = (struct fftw_axis){columns, along->from_stride * p, 1};
        }
    }
    return found.count ? arena_copy(arena, &found, sizeof found) : NULL;
}

/* The columns of all the tile's matrices are taken in order, as many at a time as fill the loop. */
static void run_pass(const struct prime_passes *passes, const struct radix_pass *pass, char *tile)
{
    const struct fft_batch *batch = &passes->batch;
    int lanes = RADIX_BYTES / fft_element_bytes(batch);
    struct radix_columns columns = {0};
    for (int64_t line = 0; line < batch->lines; line++)
        for (int64_t matrix = 0; matrix < batch->length; matrix += pass->radix * pass->columns)
            for (int column = 0, count; column < pass->columns; column += count) {
                count = (int)least(pass->columns - column, lanes - columns.count);
                columns.runs[columns.run_count++] =
                    (struct column_run){line * batch->pitch + matrix + column, column, count};
                columns.count += count;
                if (columns.count == lanes) {
                    passes->loop(tile, pass, &columns);
                    columns.count = columns.run_count = 0;
                }
            }
    if (columns.count)
        passes->loop(tile, pass, &columns);
}

void prime_passes_run(const struct prime_passes *passes, char *tile)
{
    for (int p = passes->count - 1; p >= 0; p--)
        run_pass(passes, &passes->passes[p], tile);
}
