/* Bluestein's algorithm, for lengths with a prime factor that no butterfly has. With the chirp
 * c[j] = exp(-i pi j^2 / n), a transform of length n is
 *
 *     X = c * convolve(x * c, conj(c))
 *
 * and the convolution is a product between two transforms of any length from 2 n - 1 up. */
#include <stdlib.h>

#include "server/compiler/plan/transforms/rewriter.h"
#include "server/compiler/program/arithmetic.h"

/* The chirp's spectrum is computed while planning, which takes 0.2 s at this length. */
enum { LONGEST_CONVOLUTION = 1 << 18 };

static struct root chirp_at(int64_t j, int64_t length)
{
    return root_of_unity(j * j, 2 * length);
}

/* The chirp of length parameters[0], and then zeros. */
static void write_chirp(const struct root_table *table)
{
    for (int64_t j = 0; j < table->parameters[0]; j++)
        table_set(table, j, chirp_at(j, table->parameters[0]));
}

struct spectrum_job {
    int64_t length;
    struct root *roots; /* of unity, as many as the length */
};

/* The DFT of the values of x that are `step` apart, by decimation in time. */
static void dft(const struct spectrum_job *job, const struct root *x, int64_t step,
                struct root *spectrum)
{
    enum { LARGEST_RADIX = 7 };
    int64_t length = job->length / step, radix = 2;
    if (length == 1) {
        *spectrum = *x;
        return;
    }
    while (length % radix)
        radix++;
    int64_t part = length / radix;
    for (int64_t j = 0; j < radix; j++)
        dft(job, x + j * step, step * radix, spectrum + j * part);
    for (int64_t k = 0; k < part; k++) {
        struct root terms[LARGEST_RADIX];
        for (int64_t j = 0; j < radix; j++)
            terms[j] = spectrum[k + j * part];
        for (int64_t bin = k; bin < length; bin += part) {
            struct root sum = terms[0];
            for (int64_t j = 1; j < radix; j++) {
                struct root w = job->roots[j * bin % length * step];
                sum.re += w.re * terms[j].re - w.im * terms[j].im;
                sum.im += w.re * terms[j].im + w.im * terms[j].re;
            }
            spectrum[bin] = sum;
        }
    }
}

/* The spectrum of the conjugate chirp, taken to both sides of 0, over the table's length. */
static void write_response(const struct root_table *table)
{
    int64_t length = table->shape->extent[0];
    struct root *roots = calloc(3 * length, sizeof *roots); /* too much to keep with the plan */
    if (!roots)
        arena_fail(table->arena, STATUS_NO_MEMORY, "out of memory for a transform's chirp");
    struct root *taps = roots + length, *spectrum = taps + length;
    for (int64_t j = 0; j < length; j++)
        roots[j] = root_of_unity(j, length);
    for (int64_t j = 0; j < table->parameters[0]; j++) {
        struct root chirp = chirp_at(j, table->parameters[0]);
        taps[j] = taps[(length - j) % length] =
            (struct root){chirp.re / length, -chirp.im / length};
    }
    dft(&(struct spectrum_job){length, roots}, taps, 1, spectrum);
    for (int64_t k = 0; k < length; k++)
        table_set(table, k, spectrum[k]);
    free(roots);
}

/* The least length that will do, of those that are a power of two times a small odd number. Others
 * take more passes than they save in length. */
static int64_t convolution_length(int64_t length)
{
    static const int odd_parts[] = {1, 3, 5, 7, 9, 15};
    int64_t best = INT64_MAX;
    for (size_t i = 0; i < sizeof odd_parts / sizeof *odd_parts; i++)
        best = least(best, odd_parts[i] * power_of_two(divide_up(2 * length - 1, odd_parts[i])));
    return best;
}

static struct value *by_convolution(struct rewriter *r, const struct value *fft, struct value *x)
{
    const struct target *target = r->g.target;
    int axis = fft->fft.axis;
    int64_t length = value_fft_length(fft), padded = convolution_length(length);
    if (target->fuses_fft(target, fft_type(fft), fft_points(fft), 1) ||
        padded > LONGEST_CONVOLUTION || four_step_splits(target, fft->type, length) ||
        !has_room_for_tables(r))
        return NULL;

    const int64_t parameters[2] = {length};
    struct value *chirp = new_table(r, fft->type, SHAPE(padded), write_chirp, parameters);
    struct value *response = new_table(r, fft->type, SHAPE(padded), write_response, parameters);
    bool inverse = fft->fft.inverse;
    x = new_product(r, new_zero_padded(r, x, axis, padded), chirp, axis, inverse);
    x = new_product(r, new_fft(r, x, (struct fft){.axis = axis}), response, axis, inverse);
    x = new_fft(r, x, (struct fft){.axis = axis, .inverse = true});
    return new_slice(r, new_product(r, x, chirp, axis, inverse), axis, 0, length, BOUNDARY_NEVER);
}

const struct program *apply_bluestein(struct rewriter *r)
{
    return rewriter_run(r, by_convolution);
}
