/* What the host passes to the matrix kernels. Strides are in elements. */
#pragma once

#include "kernels/math/types.h"

enum {
    LINALG_BATCH_AXES = 16,
    LINALG_THREADS = 256,  /* in a block of every kernel but those for tensor cores */
    STAGE_ROW_BYTES = 128, /* how far along the depth one stage of shared memory reaches */
    STAGE_PADDING = 8,     /* rows that keep a panel free of bank conflicts */
    TENSOR_RUN = 64,       /* stages that tensor cores sum on their own, to within about 2e-5 */
};

/* Both factors are (batch..., rows, depth), so that swapping them transposes the product. */
struct linalg_factor {
    const void *data;
    c32_int rows, row_stride, depth_stride;
    c32_int output_stride; /* between the results of neighbouring rows */
    c32_int batch_stride[LINALG_BATCH_AXES];
    bool conjugate;
};

struct linalg_batch {
    c32_int count;
    c32_int extent[LINALG_BATCH_AXES];
};

/* output (slices, batch..., ...) gets the sums over each slice of the depth. */
struct product_arguments {
    struct linalg_factor a, b;
    struct linalg_batch batch;
    c32_int depth, slices, slice_depth;
    void *output;
    c32_int *report;
};

/* output (count) = the sum of partials (slices, count). */
struct total_arguments {
    const void *partials;
    c32_int slices, count;
    void *output;
    c32_int *report;
};

/* output (batch..., rows, depth) = the factor, or a pointer to each of its matrices. */
struct arrange_arguments {
    struct linalg_factor factor;
    struct linalg_batch batch;
    c32_int depth;
    void *output;
};

/* All are dense: a (batch, order, order), b and the output (batch, order, columns). */
struct factor_arguments {
    const void *a, *b;
    c32_int batch, order, columns;
    c32_int columns_at_once; /* that one group of lanes solves for */
    void *output;
    int *failures;
};
