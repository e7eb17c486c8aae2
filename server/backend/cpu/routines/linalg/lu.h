/* LU factorisation with partial pivoting, which finds singular matrices as kernels/linalg/pivots.h
 * describes. It runs on any thread of the pool, in the memory that it is given. */
#pragma once

#include "server/backend/cpu/routines/linalg/lapack.h"

struct lu {
    blasint order;
    enum scalar type;   /* of the factors: the operand's, or for a suspect matrix complex128 */
    char *factors;      /* column-major */
    blasint *exchanges; /* as LAPACK's ipiv */
    bool has_nan;       /* in the operand, which then was not factored */
    bool zero_pivot;
    bool cancelled_pivot; /* only above CAREFUL_ORDER */
};

/* The memory that lu_factor needs, padded as an array is. */
size_t lu_bytes(const struct routine_arguments *arguments);

/* Factors one matrix of operand 0. */
struct lu lu_factor(const struct routine_arguments *arguments, int64_t item, char *memory);
