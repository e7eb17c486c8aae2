/* The table of twiddles, in the order that kernels/fft/pass.cuh and butterfly.cuh read it. */
#include "server/backend/cuda/codegen/fft/shape.h"
#include "server/compiler/plan/transforms/roots.h"

/* `done` is the product of the radices of the transform's earlier passes along this axis. */
static size_t put_pass(void *table, size_t at, int value_bytes, int radix, int done)
{
    for (int prime = 2; radix > 1; prime++) {
        for (; radix % prime == 0; radix /= prime) {
            for (int power = 1; power < prime; power++, at += done) {
                for (int n = 0; table && n < done; n++)
                    root_store(table, at + n, value_bytes, root_of_unity(n * power, done * radix));
            }
        }
    }
    return at;
}

size_t fft_twiddles(const struct fft_shape *shape, void *table)
{
    size_t count = 0;
    for (int back = 0; back <= (shape->transforms > 1); back++) {
        for (int step = 0, done = 1, axis = NONE; step < shape->passes; step++) {
            int digit = back ? shape->passes - 1 - step : step;
            done = shape->axis[digit] == axis ? done : 1;
            axis = shape->axis[digit];
            count = put_pass(table, count, shape->value_bytes, shape->radix[digit], done);
            done *= shape->radix[digit];
        }
    }
    return count;
}

void fft_mirror_weights(const struct fft_shape *shape, void *table)
{
    for (int k = 0; k < shape->length; k++) {
        struct root root = root_of_unity(k, 2 * shape->length);
        root_store(table, k, shape->value_bytes, (struct root){(1 + root.im) / 2, -root.re / 2});
    }
}
