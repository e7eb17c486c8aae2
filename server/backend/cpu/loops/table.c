/* Defines `const struct isa ISA`. The build compiles this once for each instruction set. */
#include "server/backend/cpu/loops/elements.h"
#include "server/backend/cpu/loops/fir.h"
#include "server/backend/cpu/loops/forms.h"
#include "server/backend/cpu/loops/fused_sum.h"
#include "server/backend/cpu/loops/gridding.h"
#include "server/backend/cpu/loops/mix.h"
#include "server/backend/cpu/loops/nontemporal.h"
#include "server/backend/cpu/loops/quicksort.h"
#include "server/backend/cpu/loops/radix.h"
#include "server/backend/cpu/loops/sort.h"
#include "server/backend/cpu/loops/window.h"

#define ARG_LOOP(name, Type, beats)                                                                \
    static void name(const struct vreg result[2], const struct vreg a[2], const struct vreg b[2],  \
                     int count)                                                                    \
    {                                                                                              \
        struct cursor value = cursor_of(&result[0]), position = cursor_of(&result[1]);             \
        struct cursor a_value = cursor_of(&a[0]), a_position = cursor_of(&a[1]);                   \
        struct cursor b_value = cursor_of(&b[0]), b_position = cursor_of(&b[1]);                   \
        EACH_LANE(count)                                                                           \
        {                                                                                          \
            Type x = GET(Type, a_value), y = GET(Type, b_value);                                   \
            c32_int i = GET(c32_int, a_position), j = GET(c32_int, b_position);                    \
            bool x_nan = c32_isnan_r_d((double)x), y_nan = c32_isnan_r_d((double)y);               \
            bool x_wins = (x beats y) | (x_nan & !y_nan), y_wins = (y beats x) | (y_nan & !x_nan); \
            bool first = x_wins | (!y_wins & (i < j));                                             \
            PUT(Type, value, first ? x : y);                                                       \
            PUT(c32_int, position, first ? i : j);                                                 \
        }                                                                                          \
    }
#define ARG_LOOPS(scalar, Type)                                                                    \
    ARG_LOOP(least_##scalar, Type, <) ARG_LOOP(greatest_##scalar, Type, >)

ARG_LOOPS(bool, bool)
ARG_LOOPS(int, c32_int)
ARG_LOOPS(float, float)
ARG_LOOPS(double, double)

static bool any(const int32_t *flags, int count)
{
    int32_t found = 0;
    for (ptrdiff_t i = 0; i < (count & -VECTOR_LANES); i++)
        found |= flags[i];
    return found;
}

/* With the sign cleared, floats compare as their bits do, and NaNs are the largest. */
static double peak(const void *part, size_t size, int count)
{
    int32_t in_float = 0;
    int64_t in_double = 0;
    if (size == sizeof(float)) {
        for (ptrdiff_t i = 0; i < (count & -VECTOR_LANES); i++) {
            int32_t bits = (int32_t)(c32_bits_f(((const float *)part)[i]) & INT32_MAX);
            in_float = bits > in_float ? bits : in_float;
        }
        return c32_from_bits_f((unsigned)in_float);
    }
    for (ptrdiff_t i = 0; i < (count & -VECTOR_LANES); i++)
        in_double = most(in_double, (int64_t)(c32_bits_d(((const double *)part)[i]) & INT64_MAX));
    return c32_from_bits_d((c32_uint)in_double);
}

static void add_scaled(int64_t *sum, const int64_t *term, int64_t scale, int count)
{
    EACH_LANE(count)
    LANE(uint64_t, sum, vector) += (uint64_t)scale * LANE(const uint64_t, term, vector);
}

static void divide(int64_t *values, int64_t divisor, int64_t largest, int count)
{
    if (largest > INT32_MAX) {
        for (int i = 0; i < count; i++)
            values[i] /= divisor;
        return;
    }
    /* Dividing in double vectorises, and is exact here: with 31-bit operands, no quotient is
     * close enough to the next integer to round up to it. */
    EACH_LANE(count)
    values[vector + lane] = (int32_t)((int32_t)values[vector + lane] / (double)divisor);
}

static void clamp(int64_t *clamped, const int64_t *values, int64_t bound, int count)
{
    EACH_LANE(count)
    clamped[vector + lane] = most(0, least(values[vector + lane], bound - 1));
}

static void inside(int32_t *flags, const int64_t *values, int64_t bound, int count)
{
    EACH_LANE(count)
    flags[vector + lane] = (values[vector + lane] >= 0) & (values[vector + lane] < bound);
}

static void ramp(int64_t *values, int64_t first, int64_t step, int count)
{
    uint64_t value = (uint64_t)first;
    for (ptrdiff_t i = 0; i < (count & -VECTOR_LANES); i++, value += (uint64_t)step)
        values[i] = (int64_t)value;
}

const struct isa ISA = {
    .forms = form_loops,
    .convert = {from_bool, from_int, from_float, from_double, from_cfloat, from_cdouble},
    .decode = decoders,
    .encode = encoders,
    .argmin = {least_bool, least_int, least_float, least_double},
    .argmax = {greatest_bool, greatest_int, greatest_float, greatest_double},
    .folds = fold_loops,
    .dots = dot_loops,
    .wide_sums = wide_sum_loops,
    .fir_float = fir_float,
    .fir_double = fir_double,
    .mix = {{mix_pairs_f, mix_unpaired_f}, {mix_pairs_d, mix_unpaired_d}},
    .radix = {radix_f, radix_d},
    .polynomials = polynomials,
    .add_to_rows = add_to_rows,
    .sum_rows = sum_rows,
    .window = {[REDUCE_SUM] = {NULL, window_sum_int, window_sum_float, window_sum_double},
               [REDUCE_MIN] = {window_min_bool, window_min_int, window_min_float,
                               window_min_double},
               [REDUCE_MAX] = {window_max_bool, window_max_int, window_max_float,
                               window_max_double}},
    .sort = {[SCALAR_INT] = {int_to_keys, int_from_keys, network_64, partition_64, sort_few_64},
             [SCALAR_FLOAT] = {float_to_keys, float_from_keys, network_32, partition_32,
                               sort_few_32},
             [SCALAR_DOUBLE] = {double_to_keys, double_from_keys, network_64, partition_64,
                                sort_few_64}},
    .network_longest = NETWORK_LONGEST,
    .few_key_bytes = FEW_KEY_BYTES,
    .quicksort_is_vectorised = QUICKSORT_IS_VECTORISED,
    .copy_nontemporal = copy_nontemporal,
    .store_fence = store_fence,
    .any = any,
    .peak = peak,
    .add_scaled = add_scaled,
    .divide = divide,
    .clamp = clamp,
    .inside = inside,
    .ramp = ramp,
};
