/* What the routines that call OpenBLAS's LAPACK share. LAPACK's matrices are column-major. These
 * run on any thread of the pool, and touch only the memory that they are given. */
#pragma once

#include <cblas.h>
#include <f77blas.h>

#include "kernels/math/types.h"
#include "server/backend/cpu/routines/routine.h"

/* Calls the one of LAPACK's four functions that suits the type: LAPACK(type, getrf_, ...). */
#define LAPACK(type, function, ...)                                                                \
    ((type) == SCALAR_FLOAT    ? s##function(__VA_ARGS__)                                          \
     : (type) == SCALAR_DOUBLE ? d##function(__VA_ARGS__)                                          \
     : (type) == SCALAR_CFLOAT ? c##function(__VA_ARGS__)                                          \
                               : z##function(__VA_ARGS__))

/* One element of an array of any floating type. A real one drops the imaginary part. */
static inline c32_cdouble lapack_load(enum scalar type, const void *array, int64_t at)
{
    const float *floats = array;
    const double *doubles = array;
    if (type == SCALAR_FLOAT || type == SCALAR_DOUBLE)
        return (c32_cdouble){type == SCALAR_FLOAT ? floats[at] : doubles[at], 0};
    return type == SCALAR_CFLOAT ? (c32_cdouble){floats[2 * at], floats[2 * at + 1]}
                                 : (c32_cdouble){doubles[2 * at], doubles[2 * at + 1]};
}

void lapack_store(enum scalar type, void *array, int64_t at, c32_cdouble value);

/* A matrix that FAILED is singular, or not positive definite, and counts towards a warning. */
enum factor_status { FACTORED, HAS_NAN, FAILED };

/* Copies a (rows, columns) matrix transposed. `size` is an element's, and strides count elements.
 */
void lapack_transpose(size_t size, void *to, int64_t to_stride, const void *from,
                      int64_t from_stride, int64_t rows, int64_t columns);

/* The same, from one floating type to another. */
void lapack_convert(enum scalar to_type, void *to, int64_t to_stride, enum scalar from_type,
                    const void *from, int64_t from_stride, int64_t rows, int64_t columns);

/* Whether an (n, n) matrix holds a NaN. Some of OpenBLAS's kernels give 0 when they scale by a
 * NaN, so one cannot be trusted to reach the result. */
bool lapack_has_nan(const struct routine_arguments *arguments, const void *matrix, int64_t n);

/* Sets the item's flag in result 1. Unless it was FACTORED, fills its part of result 0 with NaN. */
void lapack_finish(const struct routine_arguments *arguments, int64_t item, int64_t elements,
                   enum factor_status status);
