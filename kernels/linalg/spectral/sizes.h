/* The memory that the kernels for eigh and svd work in, as both they and the host count it. */
#pragma once

/* The elements of a working copy. Its columns are an odd distance apart, so that neither a row nor
 * a column has bank conflicts. */
#define SPECTRAL_ELEMENTS(rows, columns) (((rows) | 1) * (columns))

/* The size of a State (state.cuh), from the sizes of an element and of its real part. */
#define SPECTRAL_STATE_BYTES(columns, size, real_size)                                             \
    (((columns) * (2 * (size) + 6 * (real_size) + 4) + 8 + 15) / 16 * 16)
