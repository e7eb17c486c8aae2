/* Pads an FFT's shared memory against bank conflicts, by simulating a block's accesses. */
#include "server/backend/cuda/codegen/fft/shape.h"

enum { BANK_ROW_BYTES = 128, MAX_SLOTS = BANK_ROW_BYTES / 8, SAMPLED_THREADS = 128 };

/* Must match Butterfly::shared_address in kernels/fft/pass.cuh. */
static int shared_offset(const struct fft_shape *shape, int digit, int interleave, int item)
{
    int per_line = shape->length / shape->radix[digit], number = item / interleave % per_line;
    int offset =
        (item % interleave + item / (interleave * per_line) * interleave) * shape->line_stride;
    for (int step = 0; step < shape->passes - 1; step++) {
        int later = shape->passes - 1 - digit;
        int d = step < later ? shape->passes - 1 - step : step - later;
        offset += number % shape->radix[d] * shape->stride[d];
        number /= shape->radix[d];
    }
    return offset;
}

/* Cycles for one access by each of the first threads. A cycle serves one row of banks. */
static int pass_cycles(const struct fft_shape *shape, int digit, int interleave)
{
    int slots = BANK_ROW_BYTES / shape->value_bytes, cycles = 0;
    int items = shape->length / shape->radix[digit] * shape->lines;
    for (int first = 0; first < SAMPLED_THREADS; first += slots) {
        int hits[MAX_SLOTS] = {0}, worst = 1;
        for (int item = first; item < first + slots && item < items; item++) {
            int count = ++hits[shared_offset(shape, digit, interleave, item) % slots];
            worst = count > worst ? count : worst;
        }
        cycles += worst;
    }
    return cycles;
}

/* Every exchange is written by one pass and read by the next. */
static int block_cycles(const struct fft_shape *shape)
{
    int last = shape->passes - 1, steps = last * shape->transforms, cycles = 0;
    for (int step = 0; step <= steps; step++) {
        int digit = step <= last ? step : steps - step;
        int interleave = step == steps ? shape->interleave_out : shape->interleave_in;
        cycles += pass_cycles(shape, digit, interleave) * ((step > 0) + (step < steps));
    }
    return cycles;
}

/* pad[d] follows each run of digit d and those after it. */
static void set_strides(struct fft_shape *shape, const int *pad)
{
    int extent = 1;
    for (int d = shape->passes - 1; d >= 0; d--) {
        shape->stride[d] = extent;
        extent = extent * shape->radix[d] + pad[d];
    }
    shape->line_stride = extent;
}

void fft_shape_pad(struct fft_shape *shape)
{
    int slots = BANK_ROW_BYTES / shape->value_bytes, pad[FFT_MAX_PASSES] = {0};
    int limit = fft_padded_length(shape->length);
    set_strides(shape, pad);
    struct fft_shape trial = *shape;
    int least = block_cycles(shape);
    /* Each stride builds on the one after it, so pads are tried in neighbouring pairs. */
    for (int d = shape->passes - 1; d > 0; d--) {
        int best[2] = {pad[d], pad[d - 1]};
        for (pad[d] = 0; pad[d] < slots; pad[d]++) {
            for (pad[d - 1] = 0; pad[d - 1] < slots; pad[d - 1]++) {
                set_strides(&trial, pad);
                int cycles = trial.line_stride <= limit ? block_cycles(&trial) : least;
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
}
