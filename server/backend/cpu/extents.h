/* A box of points, and strided copies over one. */
#pragma once

#include "proto/array_type.h"
#include "server/compiler/program/arithmetic.h"

enum {
    CACHE_LINE = 64,
    PREFETCH_BYTES = 4096, /* about what memory delivers in the time that it takes to answer */
};

/* Axis 0 is the innermost. The points of a box are numbered in that order. */
struct extents {
    int rank;
    int64_t count[MAX_RANK];
};

static inline int64_t extents_points(const struct extents *extents)
{
    int64_t points = 1;
    for (int a = 0; a < extents->rank; a++)
        points *= extents->count[a];
    return points;
}

/* The strides with which the points lie side by side. */
void extents_dense_strides(const struct extents *extents, int64_t *stride);
bool extents_are_dense(const struct extents *extents, const int64_t *stride);

typedef void *row_copy(void *to, const void *from, size_t bytes);

struct strided_copy {
    size_t size; /* of an element: 1, 2, 4, 8 or 16 */
    void *to;
    const int64_t *to_stride; /* in elements */
    const void *from;
    const int64_t *from_stride;
    ptrdiff_t prefetch_bytes; /* unless 0, the source that many bytes further on is prefetched */
    row_copy *copy_row;       /* for elements that lie side by side; NULL for memcpy */
};

void strided_copy(const struct extents *extents, const struct strided_copy *copy);

/* The address need not be valid. */
static inline void prefetch(const void *start, ptrdiff_t prefetch_bytes, size_t bytes)
{
    for (size_t at = 0; at < bytes; at += CACHE_LINE)
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        __builtin_prefetch((const void *)((uintptr_t)start + (size_t)prefetch_bytes + at));
}

/* to[i] = from[places[i]] */
void gather_elements(size_t size, void *to, const void *from, const int64_t *offsets, int count);
/* to[places[i]] = from[i], where there is no guard or guard[i] holds */
void scatter_elements(size_t size, void *to, const void *from, const int64_t *offsets,
                      const int32_t *guard, int count);
