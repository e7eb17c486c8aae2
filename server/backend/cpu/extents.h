/* The extents of an N-dimensional index space, and strided copies, gathers and scatters over
 * one. These functions keep no state, so any thread may call them. */
#pragma once

#include "proto/array_type.h"
#include "server/compiler/program/arithmetic.h"

enum {
    CACHE_LINE = 64,
    PREFETCH_BYTES = 4096, /* roughly the memory's bandwidth times its latency */
};

/* Axis 0 is the innermost, unlike in struct shape: it varies fastest when points are numbered. */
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

/* The strides, in elements, of a contiguous array with these extents. */
void extents_dense_strides(const struct extents *extents, int64_t *stride);
bool extents_are_dense(const struct extents *extents, const int64_t *stride);

typedef void *row_copy(void *to, const void *from, size_t bytes);

struct strided_copy {
    size_t size; /* of an element: 1, 2, 4, 8 or 16 */
    void *to;
    const int64_t *to_stride; /* in elements */
    const void *from;
    const int64_t *from_stride;
    ptrdiff_t prefetch_bytes; /* how far ahead in the source to prefetch; 0 for not at all */
    row_copy *copy_row;       /* for contiguous rows; NULL for memmove */
};

/* An element may be copied to itself, as when an output overwrites its input. */
void strided_copy(const struct extents *extents, const struct strided_copy *copy);

/* Prefetches `bytes` at start + prefetch_bytes, which need not be a valid address. */
static inline void prefetch(const void *start, ptrdiff_t prefetch_bytes, size_t bytes)
{
#pragma GCC unroll 32
    for (size_t at = 0; at < bytes; at += CACHE_LINE)
        // NOLINTNEXTLINE(performance-no-int-to-ptr)
        __builtin_prefetch((const void *)((uintptr_t)start + (size_t)prefetch_bytes + at));
}

/* to[i] = from[offsets[i]] */
void gather_elements(size_t size, void *to, const void *from, const int64_t *offsets, int count);
/* to[offsets[i]] = from[i], where guard is NULL or guard[i] is set */
void scatter_elements(size_t size, void *to, const void *from, const int64_t *offsets,
                      const int32_t *guard, int count);
