/* The threads and memory of the kernels for eigh and svd, as both they and the host count them. */
#pragma once

/* A matrix has `parts` threads for each column. If that is more than one, it has a block to itself.
 * That is made of whole warps, for their shuffles, and of at least two: see `diagonalise`. */
#define SPECTRAL_THREADS(columns, parts)                                                           \
    ((parts) == 1                ? (columns)                                                       \
     : (columns) * (parts) <= 64 ? 64                                                              \
                                 : ((columns) * (parts) + 31) / 32 * 32)

/* The distance between the columns of a working copy. It is an odd multiple of `parts`, which
 * avoids bank conflicts along both rows and columns. */
#define SPECTRAL_LEADING(rows, parts) (((((rows) + (parts)-1) / (parts)) | 1) * (parts))

/* The size of a State (state.cuh), from the size of an element's real part. */
#define SPECTRAL_STATE_BYTES(columns, real_size)                                                   \
    (((columns) * (10 * (real_size) + 4) + 4 * (real_size) + 15) / 16 * 16)
