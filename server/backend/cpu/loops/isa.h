/* The inner loops, compiled once for each instruction set. All give the same bits, NaNs aside.
 *
 * Counts are whole groups, and a result never shares its register with an operand. */
#pragma once

#include "server/backend/cpu/loops/vreg.h"

/* Where a `quick` loop sets `rare`, that lane must be computed again. Others leave it alone. */
typedef void pointwise_loop(const struct vreg *result, const struct vreg *const *operands,
                            int count, int32_t *needs_slow_path);
/* Meanwhile it asks the cache for the elements that are `ahead` bytes further on. */
typedef void decode_loop(const struct vreg *result, const void *elements, int count,
                         ptrdiff_t prefetch_bytes);
typedef void encode_loop(void *elements, const struct vreg *value, int count);
/* Each argument is a value and its place. Keeps the extreme value, and of equals the first. */
typedef void arg_loop(const struct vreg result[2], const struct vreg a[2], const struct vreg b[2],
                      int count);

/* totals[i] += the sum of taps[k] * x[i - step * k] over k below tap_count, for i below count.
 * x and taps are both floats or both doubles, and count is a multiple of FIR_GROUP. */
typedef void fir_loop(double *totals, const void *x, ptrdiff_t step, const void *taps,
                      int tap_count, int count);
enum { FIR_BATCH = 64 };

struct form_loop {
    pointwise_loop *run; /* NULL if the form does not vectorise */
    bool has_slow_path;
};

struct isa {
    const struct form_loop *forms;                /* by pointwise_form.id */
    pointwise_loop *const *convert[SCALAR_COUNT]; /* [from][to] */
    decode_loop *const *decode;                   /* [dtype] */
    encode_loop *const (*encode)[SCALAR_COUNT];   /* [dtype][from] */
    arg_loop *argmin[SCALAR_CFLOAT], *argmax[SCALAR_CFLOAT];
    fir_loop *fir_float, *fir_double;
    /* Copies past the caches. Other threads may not see that until finish_streams is called. */
    row_copy *copy_nontemporal;
    void (*store_fence)(void);
    bool (*any)(const int32_t *flags, int count);
    /* The largest magnitude among floats or doubles, where NaN is the largest of all. */
    double (*peak)(const void *part, size_t size, int count);
    /* sum += scale * term */
    void (*add_scaled)(int64_t *sum, const int64_t *term, int64_t scale, int count);
    /* The values are in [0, largest]. */
    void (*divide)(int64_t *values, int64_t divisor, int64_t largest, int count);
    void (*clamp)(int64_t *values, int64_t bound, int count);
    void (*inside)(int32_t *flags, const int64_t *values, int64_t bound, int count);
    /* values[i] = first + i * step */
    void (*ramp)(int64_t *values, int64_t first, int64_t step, int count);
};

/* The sets that this processor has: the best for 0, and NULL after the last. */
const struct isa *isa_supported(int rank);
