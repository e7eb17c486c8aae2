#include "server/compiler/plan/transforms/roots.h"

#include <math.h>

struct root root_of_unity(int64_t n, int64_t period)
{
    n %= period;
    int64_t quarters = (8 * n + period) / (2 * period); /* to the nearest axis */
    long double angle = -M_PI_2l * (4 * n - quarters * period) / period;
    long double c = cosl(angle), s = sinl(angle), cycle[] = {c, s, -c, -s};
    return (struct root){cycle[quarters % 4], cycle[(quarters + 1) % 4]};
}

void root_store(void *table, size_t at, int value_bytes, struct root root)
{
    if (value_bytes == 2 * sizeof(float)) {
        ((float *)table)[2 * at] = (float)root.re;
        ((float *)table)[2 * at + 1] = (float)root.im;
    } else {
        ((double *)table)[2 * at] = (double)root.re;
        ((double *)table)[2 * at + 1] = (double)root.im;
    }
}
