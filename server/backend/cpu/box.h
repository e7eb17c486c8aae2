/* A box of points, and strided copies over one. */
#pragma once

#include "proto/array_type.h"

/* Axis 0 is the innermost. The points of a box are numbered in that order. */
struct box {
    int rank;
    int64_t count[MAX_RANK];
};

int64_t box_points(const struct box *box);

/* The strides with which the points lie side by side. */
void box_dense_strides(const struct box *box, int64_t *stride);
bool box_is_dense(const struct box *box, const int64_t *stride);

/* Strides are in elements of `size` bytes, which is 1, 2, 4, 8 or 16. */
void box_copy(const struct box *box, size_t size, void *to, const int64_t *to_stride,
              const void *from, const int64_t *from_stride);

/* to[i] = from[places[i]] */
void gather_elements(size_t size, void *to, const void *from, const int64_t *places, int count);
/* to[places[i]] = from[i], where there is no guard or guard[i] holds */
void scatter_elements(size_t size, void *to, const void *from, const int64_t *places,
                      const int32_t *guard, int count);

static inline int64_t least(int64_t a, int64_t b)
{
    return a < b ? a : b;
}

static inline int64_t greatest(int64_t a, int64_t b)
{
    return a > b ? a : b;
}

static inline int64_t divide_up(int64_t a, int64_t b)
{
    return (a + b - 1) / b;
}
