/* What the routines that call OpenBLAS's LAPACK share. LAPACK's matrices are column-major. These
 * run on any thread of the pool, and touch only the memory that they are given. */
#pragma once

#include <cblas.h>
#include <f77blas.h>

#include "server/backend/cpu/routines/routine.h"

/* A matrix that FAILED is singular, or not positive definite, and counts towards a warning. */
enum factor_status { FACTORED, HAS_NAN, FAILED };

/* Copies a (rows, columns) matrix transposed. `size` is an element's, and strides count elements.
 */
void lapack_transpose(size_t size, void *to, int64_t to_stride, const void *from,
                      int64_t from_stride, int64_t rows, int64_t columns);

/* Whether an (n, n) matrix holds a NaN. Some of OpenBLAS's kernels give 0 when they scale by a
 * NaN, so one cannot be trusted to reach the result. */
bool lapack_has_nan(const struct routine_arguments *arguments, const void *matrix, int64_t n);

/* Sets the item's flag in result 1. Unless it was FACTORED, fills its part of result 0 with NaN. */
void lapack_finish(const struct routine_arguments *arguments, int64_t item, int64_t elements,
                   enum factor_status status);
