/* The SIMD inner loops, as a table of functions for each instruction set (ISA). All sets give
 * the same bits, except in NaNs. The tables are constant, and any thread may call the loops.
 *
 * Each `count` is a multiple of VECTOR_LANES, and a result never shares a register with an
 * operand. */
#pragma once

#include "server/backend/cpu/loops/vreg.h"
#include "server/compiler/program/program.h"

/* A loop with a slow path computes only the fast path, and flags in `needs_slow_path` each lane
 * that the caller must compute again. Other loops do not touch the flags. */
typedef void pointwise_loop(const struct vreg *result, const struct vreg *const *operands,
                            int count, int32_t *needs_slow_path);
/* In a block of up to this many lanes the loads prefetch, and in a larger one the loops do. */
enum { PREFETCHED_BLOCK = 512 };
/* Widens stored elements into a register, and prefetches those `prefetch_bytes` further on. */
typedef void decode_loop(const struct vreg *result, const void *elements, int count,
                         ptrdiff_t prefetch_bytes);
/* Rounds a register to stored elements. */
typedef void encode_loop(void *elements, const struct vreg *value, int count);
/* One step of argmin or argmax. Each argument is a value and its position. Keeps the extreme
 * value, and among equal values the lowest position. */
typedef void arg_loop(const struct vreg result[2], const struct vreg a[2], const struct vreg b[2],
                      int count);

/* A matrix to reduce, or two whose product is. Sizes are in elements, and may be any number. */
struct fold_job {
    struct fold_operand {
        const void *first;
        ptrdiff_t pitch; /* from one row to the next */
        bool conjugate;
        bool repeats;        /* a row is one value, repeated. Only y's, and only for `down`. */
    } x, y;                  /* without a product, y is x */
    int length, rows, parts; /* a complex result has two parts */
    /* Unless it is NULL, `along` writes where in each row its minimum or maximum first occurs. */
    int64_t *places;
};
struct fold_loops {
    void (*down)(void *result, const struct fold_job *);  /* at most FOLD_WAYS rows, into one */
    void (*along)(void *result, const struct fold_job *); /* each row, of at most FOLD_LONGEST */
};
enum { FOLD_WAYS = 8, FOLD_LONGEST = 12288 };

/* totals[i] += the sum of taps[k] * x[i - step * k] over k below tap_count, for i below count. x
 * and taps are both floats or both doubles, and count is a multiple of FIR_BATCH. */
typedef void fir_loop(double *totals, const void *x, ptrdiff_t step, const void *taps,
                      int tap_count, int count);
enum { FIR_BATCH = 64 };

/* Rows of doubles in a grid, each weighted by the product of its plane's and its own weight. */
struct weighted_rows {
    double *first;
    ptrdiff_t length; /* a multiple of GRID_LANES */
    ptrdiff_t planes, rows, plane_step, row_step;
    const double *plane_weights, *row_weights;
};
enum { GRID_LANES = 8 };

enum { WINDOW_TERMS = 64 };
/* Some of a window's terms, at least one. The weights have the type of the samples. */
struct window_terms {
    int count;
    ptrdiff_t offsets[WINDOW_TERMS];
    _Alignas(double) char weights[WINDOW_TERMS * sizeof(double)];
};
/* Combines totals[i] with x[i + offset] for each term, for i below count, which may be any number.
 * Only a sum uses the weights. */
typedef void window_loop(void *totals, const void *x, const struct window_terms *terms, int count);

/* Keys are unsigned, and have the size and the order of their values. Counts may be any number. */
struct sort_loops {
    void (*to_keys)(void *keys, const void *values, int64_t count);
    void (*from_keys)(void *keys, int64_t count);
    /* Sorts as many rows as there are keys in NETWORK_BYTES, or fewer. `spare` has NETWORK_BYTES
     * for each key of a row. */
    void (*network)(void *keys, int rows, int length, void *spare);
    /* Writes the keys below the pivot from `first` on, and the others before `end`, in any order.
     * Returns how many are below. It may overwrite what lies between the two. */
    int64_t (*partition)(void *first, void *end, const void *keys, int64_t count, uint64_t pivot);
    /* At most isa.few_key_bytes of keys. `to` may be `from`. */
    void (*sort_few)(void *to, const void *from, int count);
};
enum { NETWORK_BYTES = 64 };

/* See mix.h. Counts may be any number. */
struct mix_loops {
    /* Bins from `bins` upwards, each with its mirror image from `mirrors` downwards. The weight of
     * pair k is *coarse * fine[k]. */
    void (*pairs)(void *bins, void *mirrors, const void *coarse, const void *fine, int count);
    /* The bins that have no mirror image but themselves: 0 with `length`, and length / 2. */
    void (*unpaired)(void *line, int64_t length, bool inverse);
};

/* A pass of an FFT, which works on matrices of `radix` rows: see radix.h. */
struct radix_pass {
    int radix;
    int64_t columns;
    const void *roots;    /* the factor of row j in bin k, for k and then j up to radix / 2 */
    const void *twiddles; /* of `radix` rows and `columns` columns */
};
enum { RADIX_BYTES = 256, LARGEST_RADIX = 127 };
/* Columns that are transformed together, with at most RADIX_BYTES in each row. */
struct radix_columns {
    int count, run_count;
    struct column_run {    /* neighbours in one matrix */
        int64_t first;     /* an element of the tile */
        int column, count; /* within the matrix */
    } runs[RADIX_BYTES / (2 * sizeof(float))];
};
typedef void radix_loop(void *tile, const struct radix_pass *, const struct radix_columns *);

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
    const struct fold_loops (*folds)[SCALAR_COUNT]; /* [reducer][type], where tiling.c folds */
    const struct fold_loops *dots, *wide_sums;      /* [type of the operands] */
    fir_loop *fir_float, *fir_double;
    struct mix_loops mix[2];                            /* in single and in double precision */
    radix_loop *radix[2];                               /* the same */
    window_loop *window[REDUCE_MAX + 1][SCALAR_CFLOAT]; /* [reducer][type] */
    /* For each of `count` numbers x, a row of values: those of `lanes` polynomials, which is a
     * multiple of GRID_LANES. `terms` has a row of coefficients for each power, highest first. */
    void (*polynomials)(double *values, const double *terms, int term_count, int lanes,
                        const double *x, int count);
    /* Each row += its weight * line; and line = the weighted sum of the rows. */
    void (*add_to_rows)(const struct weighted_rows *rows, const double *line);
    void (*sum_rows)(const struct weighted_rows *rows, double *line);
    struct sort_loops sort[SCALAR_CFLOAT]; /* by type, from SCALAR_INT */
    int network_longest;                   /* longer rows are sorted faster in other ways */
    int few_key_bytes;
    bool quicksort_is_vectorised; /* and so beats a radix sort */
    /* Bypasses the caches. Other threads may not see the data until store_fence is called. */
    row_copy *copy_nontemporal;
    void (*store_fence)(void);
    bool (*any)(const int32_t *flags, int count);
    /* The largest magnitude among floats or doubles, or NaN if there is one. */
    double (*peak)(const void *part, size_t size, int count);
    /* sum += scale * term */
    void (*add_scaled)(int64_t *sum, const int64_t *term, int64_t scale, int count);
    /* values /= divisor, for values in [0, largest] */
    void (*divide)(int64_t *values, int64_t divisor, int64_t largest, int count);
    void (*clamp)(int64_t *clamped, const int64_t *values, int64_t bound, int count);
    void (*inside)(int32_t *flags, const int64_t *values, int64_t bound, int count);
    /* values[i] = first + i * step */
    void (*ramp)(int64_t *values, int64_t first, int64_t step, int count);
};

/* The instruction sets that this processor has, best first: rank 0, 1... NULL after the last. */
const struct isa *isa_supported(int rank);
