#include "server/backend/cpu/extents.h"

#include <stdlib.h>
#include <string.h>

/* Runs the statement with SIZE as a constant, so that its memcpy becomes one move. */
#define WITH_SIZE(size, ...)                                                                       \
    switch (size) {                                                                                \
        SIZE_CASE(1, __VA_ARGS__)                                                                  \
        SIZE_CASE(2, __VA_ARGS__)                                                                  \
        SIZE_CASE(4, __VA_ARGS__)                                                                  \
        SIZE_CASE(8, __VA_ARGS__)                                                                  \
        SIZE_CASE(16, __VA_ARGS__)                                                                 \
    }
#define SIZE_CASE(bytes, ...)                                                                      \
    case bytes: {                                                                                  \
        enum { SIZE = (bytes) };                                                                   \
        __VA_ARGS__;                                                                               \
        break;                                                                                     \
    }

__attribute__((always_inline)) static inline void copy_strided(char *to, int64_t to_step,
                                                               const char *from, int64_t from_step,
                                                               int64_t count, size_t size)
{
#pragma GCC unroll 4
    for (int64_t i = 0; i < count; i++)
        memmove(to + i * to_step, from + i * from_step, size);
}

/* An inner loop with fewer iterations than this is mostly overhead. */
enum { LONG_ENOUGH = 8 };

/* One loop of a copy. Steps are in bytes. */
struct copy_loop {
    int64_t count, to_step, from_step;
};

void extents_dense_strides(const struct extents *extents, int64_t *stride)
{
    int64_t points = 1;
    for (int a = 0; a < extents->rank; points *= extents->count[a++])
        stride[a] = points;
}

bool extents_are_dense(const struct extents *extents, const int64_t *stride)
{
    int64_t points = 1;
    for (int a = 0; a < extents->rank; points *= extents->count[a++])
        if (extents->count[a] > 1 && stride[a] != points)
            return false;
    return true;
}

typedef uint64_t pair __attribute__((vector_size(16), aligned(1), may_alias));

/* Transposes 2 x 2 elements of 8 bytes. The steps are those between rows. */
static inline void transpose_square(char *to, int64_t to_step, const char *from, int64_t from_step)
{
    pair a = *(const pair *)from, b = *(const pair *)(from + from_step);
    *(pair *)to = (pair){a[0], b[0]};
    *(pair *)(to + to_step) = (pair){a[1], b[1]};
}

/* Transposes a matrix of 8-byte elements, two rows and two columns at a time. `rows` is the loop
 * along which the source is contiguous, and `columns` that of the target. Both counts are even.
 * Rows that lie far apart may evict each other from the cache, so each of those is done whole. */
static void transpose_pairs(char *to, const char *from, struct copy_loop rows,
                            struct copy_loop columns, ptrdiff_t prefetch_bytes)
{
    if (llabs(rows.to_step) > llabs(columns.from_step) && !prefetch_bytes) {
        for (int64_t i = 0; i < rows.count; i += 2)
#pragma GCC unroll 4
            for (int64_t j = 0; j < columns.count; j += 2)
                transpose_square(to + i * rows.to_step + j * 8, rows.to_step,
                                 from + j * columns.from_step + i * 8, columns.from_step);
        return;
    }
    for (int64_t j = 0; j < columns.count; j += 2) {
        const char *upper = from + j * columns.from_step;
        if (prefetch_bytes) {
            prefetch(upper, prefetch_bytes, (size_t)rows.count * 8);
            prefetch(upper + columns.from_step, prefetch_bytes, (size_t)rows.count * 8);
        }
#pragma GCC unroll 4
        for (int64_t i = 0; i < rows.count; i += 2)
            transpose_square(to + i * rows.to_step + j * 8, rows.to_step, upper + i * 8,
                             columns.from_step);
    }
}

static void copy_plane(const struct strided_copy *copy, char *to, const char *from,
                       const struct copy_loop *loops)
{
    struct copy_loop inner = loops[0], outer = loops[1];
    size_t size = copy->size;
    for (int i = 0; i < 2 && size == 8 && (inner.count | outer.count) % 2 == 0; i++) {
        if (loops[i].from_step == 8 && loops[!i].to_step == 8) {
            transpose_pairs(to, from, loops[i], loops[!i], copy->prefetch_bytes);
            return;
        }
    }
    bool rows = inner.to_step == (int64_t)size && inner.from_step == (int64_t)size;
    int64_t span = copy->prefetch_bytes && llabs(inner.from_step) <= CACHE_LINE
                       ? inner.count * inner.from_step
                       : 0;
    for (int64_t j = 0; j < outer.count; j++) {
        char *row = to + j * outer.to_step;
        const char *source = from + j * outer.from_step;
        prefetch(source, copy->prefetch_bytes + least(span, 0), (size_t)llabs(span));
        if (rows) {
            (copy->copy_row ? copy->copy_row : memmove)(row, source, (size_t)inner.count * size);
            continue;
        }
        WITH_SIZE(size,
                  copy_strided(row, inner.to_step, source, inner.from_step, inner.count, SIZE))
    }
}

static void copy_loops(const struct strided_copy *copy, char *to, const char *from,
                       const struct copy_loop *loops, int count)
{
    if (count <= 2) {
        copy_plane(copy, to, from, loops);
        return;
    }
    struct copy_loop outer = loops[count - 1];
    for (int64_t i = 0; i < outer.count; i++)
        copy_loops(copy, to + i * outer.to_step, from + i * outer.from_step, loops, count - 1);
}

/* Whether `a` makes a better inner loop than `b`. Small strides use a whole cache line before it
 * is evicted, but a very short loop is all overhead. */
static bool better_inside(const struct copy_loop *a, const struct copy_loop *b)
{
    if (a->count < LONG_ENOUGH || b->count < LONG_ENOUGH)
        return a->count > b->count;
    return llabs(a->to_step) + llabs(a->from_step) < llabs(b->to_step) + llabs(b->from_step);
}

void strided_copy(const struct extents *extents, const struct strided_copy *copy)
{
    struct copy_loop loops[MAX_RANK];
    loops[0] = loops[1] = (struct copy_loop){.count = 1};
    int count = 0;
    for (int a = 0; a < extents->rank; a++) {
        if (extents->count[a] == 1)
            continue;
        struct copy_loop next = {extents->count[a], copy->to_stride[a] * (int64_t)copy->size,
                                 copy->from_stride[a] * (int64_t)copy->size};
        struct copy_loop *last = &loops[count ? count - 1 : 0];
        if (count && next.to_step == last->count * last->to_step &&
            next.from_step == last->count * last->from_step)
            last->count *= next.count;
        else
            loops[count++] = next;
    }
    for (int i = 1; i < count; i++) {
        if (better_inside(&loops[i], &loops[0])) {
            struct copy_loop inner = loops[i];
            loops[i] = loops[0];
            loops[0] = inner;
        }
    }
    copy_loops(copy, copy->to, copy->from, loops, count);
}

void gather_elements(size_t size, void *to, const void *from, const int64_t *offsets, int count)
{
    /* Offsets from rolls and padding rise steadily, so what follows them is needed next. */
    bool is_steady = (uint64_t)(offsets[count - 1] - offsets[0]) <= 2 * (uint64_t)count;
    for (int64_t i = 0; is_steady && i < count; i += CACHE_LINE / (int64_t)size)
        prefetch((const char *)from + offsets[i] * (int64_t)size, PREFETCH_BYTES, 1);
    WITH_SIZE(size, for (int64_t i = 0; i < count; i++)
                        memcpy((char *)to + i * SIZE, (const char *)from + offsets[i] * SIZE, SIZE))
}

void scatter_elements(size_t size, void *to, const void *from, const int64_t *offsets,
                      const int32_t *guard, int count)
{
    WITH_SIZE(size, for (int64_t i = 0; i < count; i++) if (!guard || guard[i])
                        memcpy((char *)to + offsets[i] * SIZE, (const char *)from + i * SIZE, SIZE))
}
