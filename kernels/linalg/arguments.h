/* The parameter structs of the matrix kernels, which the host fills in and passes by value. Strides
 * are in elements. */
#pragma once

#include "kernels/math/types.h"

enum {
    LINALG_BATCH_AXES = 16,
    LINALG_THREADS = 256,  /* in a block of every kernel but those for tensor cores */
    STAGE_ROW_BYTES = 128, /* the bytes along k of one row of a shared-memory stage */
    STAGE_PADDING = 8,     /* extra rows in an operand's tile, against bank conflicts */
    TRANSPOSE_TILE = 32,   /* the edge of the square that one block transposes */
    TENSOR_RUN = 64,       /* stages that tensor cores sum on their own, to within about 2e-5 */
};

/* The limits of householder.cuh: a column's threads, and the elements and bytes that each holds. */
enum { QR_MAX_PARTS = 32, QR_MAX_SLOTS = 32, QR_THREAD_BYTES = 256 };
enum { MAX_GROUP = 512 };           /* the most threads that share one matrix */
enum { PANEL_SHARED_BYTES = 1024 }; /* the static shared memory of elimination.cuh, at most */

/* Both operands are (batch..., rows, k): a has m rows and b has n. So swapping them transposes the
 * product. */
struct linalg_operand {
    const void *data;
    c32_int rows, row_stride, k_stride;
    c32_int output_stride; /* between the results of neighbouring rows */
    c32_int batch_stride[LINALG_BATCH_AXES];
    bool conjugate;
};

struct linalg_batch {
    c32_int count;
    c32_int extent[LINALG_BATCH_AXES];
};

/* Split-k: output (splits, batch..., m, n) gets the sums over each part of k. */
struct product_arguments {
    struct linalg_operand a, b;
    struct linalg_batch batch;
    c32_int k, splits, k_per_split;
    void *output;
    c32_int *report;
};

/* output (count) = the sum of partials (splits, count). */
struct split_arguments {
    const void *partials;
    c32_int splits, count;
    void *output;
    c32_int *report;
};

/* output (batch..., rows, k) = a copy of the operand, or a pointer to each of its matrices. */
struct arrange_arguments {
    struct linalg_operand operand;
    struct linalg_batch batch;
    c32_int k;
    void *output;
};
