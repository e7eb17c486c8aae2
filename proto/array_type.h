/* The dtype and shape of an array, and how much memory it takes. Arrays are in C order. These
 * are plain values and pure functions. */
#pragma once

#include <stdint.h>

#include "proto/dtype.h"

enum { MAX_RANK = 16 };

/* The limit on an array's elements. It keeps sizes in bytes, and sums of a few offsets, far from
 * overflowing 64 bits. */
#define MAX_ELEMENTS (INT64_C(1) << 56)

/* Every array starts at a multiple of this many bytes, and is padded to one. A vector load may
 * therefore run past the last element. */
enum { ARRAY_ALIGNMENT = 256 };

struct shape {
    int rank;
    int64_t extent[MAX_RANK];
};

struct array_type {
    enum dtype dtype;
    /* complex32 only. An int32 exponent follows the padded data, and each value is its stored
     * form times 2^exponent. */
    bool scaled;
    struct shape shape;
};

/* As Python prints a tuple: shape_text(&shape).text is "(4, 8)". */
struct shape_text {
    char text[MAX_RANK * 22 + 4];
};

/* Refuses a negative extent, and more than MAX_ELEMENTS (not counting zero extents). */
bool shape_check(const struct shape *shape, struct error *error);
int64_t shape_count(const struct shape *shape);
bool shape_equal(const struct shape *a, const struct shape *b);
struct shape_text shape_text(const struct shape *shape);

/* Rounds up to a multiple of ARRAY_ALIGNMENT. */
size_t array_padded(size_t bytes);
size_t array_data_bytes(const struct array_type *type);
size_t array_exponent_offset(const struct array_type *type);
/* The size to allocate, which includes the padding and the exponent. Never 0. */
size_t array_memory_bytes(const struct array_type *type);
