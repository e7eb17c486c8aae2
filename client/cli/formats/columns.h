/* A column-major array in memory, read or written in C order. */
#pragma once

#include "client/cli/formats/format.h"

struct columns {
    c32_type type; /* its dtype is unused */
    char *data;
    size_t size;      /* of an element */
    int64_t position; /* of the next element, in C order */
};

/* The next elements, which lie `stride` bytes apart in `rows`. Gives how many there were. */
size_t columns_read(struct columns *columns, void *rows, size_t stride, size_t count);
void columns_write(struct columns *columns, const void *rows, size_t stride, size_t count);
