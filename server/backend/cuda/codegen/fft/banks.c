/* Pads an FFT's shared memory against bank conflicts, by simulating a block's accesses. */
#include "server/backend/cuda/codegen/fft/shape.h"

enum { BANK_ROW_BYTES = 128, MAX_SLOTS = BANK_ROW_BYTES / 8, SAMPLED_THREADS = 128 };

/* The other digits of a pass's butterflies, from the one that changes fastest between threads. This
 * and list_accesses must match Butterfly in kernels/fft/pass.cuh. */
static void order_digits(const struct fft_shape *shape, int digit, int *order)
{
    for (int axis = 0; axis < fft_shape_axes(shape); axis++) {
        for (int d = shape->passes - 1; d > digit; d--)
            if (shape->axis[d] == axis)
                *order++ = d;
        for (int d = 0; d < digit; d++)
            if (shape->axis[d] == axis)
                *order++ = d;
    }
}

/* The first threads' accesses in one pass, as the digits that decide their addresses. */
struct accesses {
    int count, weight;
    struct place {
        short line, digit[FFT_MAX_PASSES];
    } places[2 * SAMPLED_THREADS];
};

static void list_accesses(struct accesses *accesses, const struct fft_shape *shape, int digit,
                          int interleave)
{
    int per_line = shape->length / shape->radix[digit], members = digit == shape->mirrored ? 2 : 1;
    int groups = (per_line + members - 1) / members, order[FFT_MAX_PASSES] = {0};
    order_digits(shape, digit, order);
    for (int i = 0; i < members * SAMPLED_THREADS; i++) {
        struct place *place = &accesses->places[accesses->count++];
        int item = i % SAMPLED_THREADS, number = item / interleave % groups;
        if (i >= SAMPLED_THREADS)
            number = number ? per_line - number : per_line / 2;
        place->line = (short)(item >= groups * shape->lines
                                  ? NONE
                                  : item % interleave + item / (interleave * groups) * interleave);
        for (int step = 0; step < shape->passes - 1; step++) {
            place->digit[order[step]] = (short)(number % shape->radix[order[step]]);
            number /= shape->radix[order[step]];
        }
    }
    accesses->weight *= 2 / members;
}

/* The passes of a transform, or of two. Further transforms repeat those. */
struct simulation {
    int steps;
    struct accesses passes[2 * FFT_MAX_PASSES];
};

/* Every exchange is written by one pass and read by the next. */
static void start_simulation(struct simulation *simulation, const struct fft_shape *shape)
{
    int deepest = shape->passes - 1, last = deepest * (2 - shape->transforms % 2);
    for (int step = 0; step <= last; step++) {
        struct accesses *accesses = &simulation->passes[simulation->steps++];
        accesses->weight = (step > 0) + (step < last);
        list_accesses(accesses, shape, step <= deepest ? step : last - step,
                      step == last ? shape->interleave_out : shape->interleave_in);
    }
}

/* The cycles for the accesses, as a multiple of those without conflicts. A cycle serves one row of
 * banks. */
static double simulate(const struct simulation *simulation, const struct fft_shape *shape)
{
    int slots = BANK_ROW_BYTES / shape->value_bytes, cycles = 0, ideal = 0;
    for (int step = 0; step < simulation->steps; step++) {
        const struct accesses *accesses = &simulation->passes[step];
        for (int first = 0; first < accesses->count; first += slots) {
            int hits[MAX_SLOTS] = {0}, worst = 1;
            for (const struct place *place = accesses->places + first;
                 place < accesses->places + first + slots && place->line != NONE; place++) {
                int offset = place->line * shape->line_stride;
                for (int d = 0; d < shape->passes; d++)
                    offset += place->digit[d] * shape->stride[d];
                int count = ++hits[offset & (slots - 1)];
                worst = count > worst ? count : worst;
            }
            cycles += accesses->weight * worst;
            ideal += accesses->weight;
        }
    }
    return ideal ? (double)cycles / ideal : 1;
}

/* Digits are nested from the last, which is innermost, to the first. If `rotated`, the first is
 * innermost instead. pad[level] follows each run of that level and those within it. */
static void set_strides(struct fft_shape *shape, const int *pad, bool rotated)
{
    int extent = 1;
    for (int level = shape->passes - 1; level >= 0; level--) {
        int d = (level + rotated) % shape->passes;
        shape->stride[d] = extent;
        extent = extent * shape->radix[d] + pad[level];
    }
    shape->line_stride = extent;
}

static double choose_pads(struct fft_shape *shape, const struct simulation *simulation, int limit,
                          bool rotated)
{
    int slots = BANK_ROW_BYTES / shape->value_bytes, pad[FFT_MAX_PASSES] = {0};
    set_strides(shape, pad, rotated);
    struct fft_shape trial = *shape;
    double least = simulate(simulation, shape);
    /* Each stride builds on the one within it, so pads are tried in neighbouring pairs. */
    for (int d = shape->passes - 1; d > 0; d--) {
        int best[2] = {pad[d], pad[d - 1]};
        for (pad[d] = 0; pad[d] < slots && least > 1; pad[d]++) {
            for (pad[d - 1] = 0; pad[d - 1] < slots; pad[d - 1]++) {
                set_strides(&trial, pad, rotated);
                double cycles = trial.line_stride <= limit ? simulate(simulation, &trial) : least;
                if (cycles < least) {
                    least = cycles;
                    *shape = trial;
                    best[0] = pad[d];
                    best[1] = pad[d - 1];
                }
            }
        }
        pad[d] = best[0];
        pad[d - 1] = best[1];
    }
    return least;
}

double fft_shape_pad(struct fft_shape *shape, int limit)
{
    struct simulation simulation = {0};
    start_simulation(&simulation, shape);
    double cycles = choose_pads(shape, &simulation, limit, false);
    if (cycles == 1 || limit <= fft_padded_length(shape->length))
        return cycles;
    /* With more room, this may suit a small last radix. */
    struct fft_shape rotated = *shape;
    double fewer = choose_pads(&rotated, &simulation, limit, true);
    if (fewer >= cycles)
        return cycles;
    *shape = rotated;
    return fewer;
}
