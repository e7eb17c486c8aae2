/* Reads or writes a column-major (Fortran-order) array in C order. The codec owns the struct and
 * its data, and uses them on one thread at a time. */
#pragma once

#include "client/cli/formats/core/codec.h"

struct column_major {
    c32_type type; /* its dtype is unused */
    char *data;
    size_t size;      /* of an element */
    int64_t position; /* of the next element, in C order */
};

/* Copies the next elements to `rows`, `stride` bytes apart. Returns how many there were. */
size_t column_major_read(struct column_major *columns, void *rows, size_t stride, size_t count);
void column_major_write(struct column_major *columns, const void *rows, size_t stride,
                        size_t count);
