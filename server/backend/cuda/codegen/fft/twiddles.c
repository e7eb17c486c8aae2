/* The table of twiddles, in the order that kernels/fft/pass.cuh and butterfly.cuh read it. */
#include <math.h>

#include "server/backend/cuda/codegen/fft/shape.h"

/* exp(-2 pi i n / period), from the nearest axis so that roots on an axis are exact. */
static void put_root(void *table, size_t at, int value_bytes, int n, int period)
{
    int quarters = (8 * n + period) / (2 * period);
    long double angle = -M_PI_2l * (4 * n - quarters * period) / period;
    long double c = cosl(angle), s = sinl(angle), cycle[] = {c, s, -c, -s};
    for (int part = 0; part < 2; part++) {
        long double value = cycle[(quarters + part) % 4];
        if (value_bytes == 2 * sizeof(float))
            ((float *)table)[2 * at + part] = (float)value;
        else
            ((double *)table)[2 * at + part] = (double)value;
    }
}

/* `done` is the product of the radices of the transform's earlier passes. */
static size_t put_pass(void *table, size_t at, int value_bytes, int radix, int done)
{
    for (int prime = 2; radix > 1; prime++) {
        for (; radix % prime == 0; radix /= prime) {
            for (int power = 1; power < prime; power++, at += done) {
                for (int n = 0; table && n < done; n++)
                    put_root(table, at + n, value_bytes, n * power, done * radix);
            }
        }
    }
    return at;
}

size_t fft_twiddles(const struct fft_shape *shape, void *table)
{
    size_t count = 0;
    for (int transform = 0; transform < shape->transforms; transform++) {
        for (int step = 0, done = 1; step < shape->passes; step++) {
            int radix = shape->radix[transform ? shape->passes - 1 - step : step];
            count = put_pass(table, count, shape->value_bytes, radix, done);
            done *= radix;
        }
    }
    return count;
}
