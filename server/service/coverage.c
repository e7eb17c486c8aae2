#include "server/service/coverage.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_STRETCHES = 4096 };

/* In rising order. Written stretches that touch are merged. */
struct coverage {
    int count;
    struct stretch {
        size_t begin, end;
        bool written;
    } stretches[];
};

bool coverage_start(struct array *array)
{
    return (array->unwritten = calloc(1, sizeof(struct coverage))) != NULL;
}

/* The first stretch that ends after the offset. */
static int locate(const struct coverage *coverage, size_t offset)
{
    int at = 0;
    while (at < coverage->count && coverage->stretches[at].end <= offset)
        at++;
    return at;
}

bool coverage_reserve(struct array *array, size_t offset, size_t bytes, struct error *error)
{
    struct coverage *coverage = array->unwritten;
    size_t size = array_data_bytes(&array->type);
    if (offset > size || bytes > size - offset)
        return error_set(error, STATUS_INVALID,
                         "%zu bytes at offset %zu lie outside the array, which has %zu", bytes,
                         offset, size);
    if (!coverage)
        return error_set(error, STATUS_INVALID, "the array is complete, and cannot change");
    int at = locate(coverage, offset);
    if (at < coverage->count && coverage->stretches[at].begin < offset + bytes)
        return error_set(error, STATUS_INVALID, "%zu bytes at offset %zu overlap an earlier write",
                         bytes, offset);
    if (coverage->count == MAX_STRETCHES)
        return error_set(error, STATUS_LIMIT, "an array may be in at most %d unjoined pieces",
                         MAX_STRETCHES);
    coverage = realloc(coverage, sizeof *coverage + (coverage->count + 1) * sizeof(struct stretch));
    if (!coverage)
        return error_set(error, STATUS_NO_MEMORY, "out of host memory");
    struct stretch *stretch = &coverage->stretches[at];
    memmove(stretch + 1, stretch, (coverage->count++ - at) * sizeof *stretch);
    *stretch = (struct stretch){offset, offset + bytes, false};
    array->unwritten = coverage;
    return true;
}

static void remove_stretch(struct coverage *coverage, int at)
{
    struct stretch *stretch = &coverage->stretches[at];
    memmove(stretch, stretch + 1, (--coverage->count - at) * sizeof *stretch);
}

static void join_with_next(struct coverage *coverage, int at)
{
    if (at < 0 || at + 1 >= coverage->count)
        return;
    struct stretch *stretch = &coverage->stretches[at];
    if (stretch[0].written && stretch[1].written && stretch[0].end == stretch[1].begin) {
        stretch[0].end = stretch[1].end;
        remove_stretch(coverage, at + 1);
    }
}

void coverage_settle(struct array *array, size_t offset, bool written)
{
    struct coverage *coverage = array->unwritten;
    int at = locate(coverage, offset);
    if (!written) {
        remove_stretch(coverage, at);
        return;
    }
    coverage->stretches[at].written = true;
    join_with_next(coverage, at);
    join_with_next(coverage, at - 1);
    const struct stretch *first = coverage->stretches;
    if (first->written && first->end - first->begin == array_data_bytes(&array->type)) {
        free(coverage);
        array->unwritten = NULL;
    }
}
