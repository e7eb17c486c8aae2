/* Sizes of shapes whose axis 0 may not be known yet, and shapes as text. Pure functions. */
#pragma once

#include <c32.h>

/* The length of axis 0 of a pipe, or of a stream that is still being written. */
#define UNKNOWN_EXTENT INT64_C(-1)

/* Such as "64x4096", in which one extent may be -1. */
bool shape_parse(const char *text, c32_type *shape);

/* The samples in one row, which is one index along axis 0. */
int64_t row_samples(const c32_type *type);
/* The samples in a type whose size has been checked. UNKNOWN_EXTENT if axis 0 is unknown. */
int64_t total_samples(const c32_type *type);
/* Whether it is (1, N), as MATLAB keeps most vectors. */
bool shape_is_row(const c32_type *type);
#define ROW_ADVICE "add ,shape=-1 to make the row a vector"
/* As Python prints a tuple. */
struct shape_string {
    char text[C32_MAX_RANK * 22 + 4];
};
struct shape_string shape_string(const c32_type *type);
