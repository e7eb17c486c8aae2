/* Running sums (an inclusive scan). An item is a row. Floats are added up in double, in blocks
 * of SPAN elements, so that the large total of a long row is not rounded again at every
 * element. */
#include "server/backend/cpu/routines/routine.h"

enum { SPAN = 1024 };

#define RUNNING_SUMS(name, Part, Sum, parts)                                                       \
    static void name(void *to, const void *from, int64_t length)                                   \
    {                                                                                              \
        Sum before[parts] = {0};                                                                   \
        for (int64_t start = 0; start < length; start += SPAN) {                                   \
            Sum sum[parts] = {0};                                                                  \
            for (int64_t i = start; i < least(start + SPAN, length); i++) {                        \
                _Pragma("GCC unroll 2") for (int p = 0; p < (parts); p++)                          \
                {                                                                                  \
                    sum[p] += ((const Part *)from)[i * (parts) + p];                               \
                    ((Part *)to)[i * (parts) + p] = (Part)(before[p] + sum[p]);                    \
                }                                                                                  \
            }                                                                                      \
            for (int p = 0; p < (parts); p++)                                                      \
                before[p] += sum[p];                                                               \
        }                                                                                          \
    }

RUNNING_SUMS(sum_int, uint64_t, uint64_t, 1)
RUNNING_SUMS(sum_float, float, double, 1)
RUNNING_SUMS(sum_double, double, double, 1)
RUNNING_SUMS(sum_cfloat, float, double, 2)
RUNNING_SUMS(sum_cdouble, double, double, 2)

static struct phase_size measure(const struct routine_arguments *arguments)
{
    const int64_t *extent = arguments->shapes[0]->extent;
    return (struct phase_size){.items = extent[0], .item_work = (double)extent[1]};
}

static void run(const struct routine_arguments *arguments, int64_t first, int64_t end,
                __attribute__((unused)) char *memory)
{
    static void (*const sums[])(void *, const void *, int64_t) = {
        [SCALAR_INT] = sum_int, sum_float, sum_double, sum_cfloat, sum_cdouble};
    int64_t length = arguments->shapes[0]->extent[1];
    size_t bytes = (size_t)length * arguments->size;
    for (int64_t row = first; row < end; row++)
        sums[arguments->type](arguments->results[0] + row * bytes,
                              arguments->operands[0] + row * bytes, length);
}

CPU_ROUTINE(cumsum, {measure, run});
