#include "server/service/commands/coverage.h"

#include <stdlib.h>
#include <string.h>

enum { MAX_RANGES = 4096 };

/* The ranges that are written or being written, sorted. Adjacent written ones are merged. */
struct coverage {
    int count;
    struct byte_range {
        size_t begin, end;
        bool written;
    } ranges[];
};

bool coverage_init(struct device_array *array)
{
    return (array->unwritten = calloc(1, sizeof(struct coverage))) != NULL;
}

/* The first range that ends after the offset. */
static int locate(const struct coverage *coverage, size_t offset)
{
    int at = 0;
    while (at < coverage->count && coverage->ranges[at].end <= offset)
        at++;
    return at;
}

bool coverage_begin_write(struct device_array *array, size_t offset, size_t bytes,
                          struct error *error)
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
    if (at < coverage->count && coverage->ranges[at].begin < offset + bytes)
        return error_set(error, STATUS_INVALID, "%zu bytes at offset %zu overlap an earlier write",
                         bytes, offset);
    if (coverage->count == MAX_RANGES)
        return error_set(error, STATUS_LIMIT, "an array may be in at most %d unjoined pieces",
                         MAX_RANGES);
    coverage =
        realloc(coverage, sizeof *coverage + (coverage->count + 1) * sizeof(struct byte_range));
    if (!coverage)
        return error_set(error, STATUS_NO_MEMORY, "out of host memory");
    struct byte_range *range = &coverage->ranges[at];
    memmove(range + 1, range, (coverage->count++ - at) * sizeof *range);
    *range = (struct byte_range){offset, offset + bytes, false};
    array->unwritten = coverage;
    return true;
}

static void remove_range(struct coverage *coverage, int at)
{
    struct byte_range *range = &coverage->ranges[at];
    memmove(range, range + 1, (--coverage->count - at) * sizeof *range);
}

static void join_with_next(struct coverage *coverage, int at)
{
    if (at < 0 || at + 1 >= coverage->count)
        return;
    struct byte_range *range = &coverage->ranges[at];
    if (range[0].written && range[1].written && range[0].end == range[1].begin) {
        range[0].end = range[1].end;
        remove_range(coverage, at + 1);
    }
}

void coverage_end_write(struct device_array *array, size_t offset, bool written)
{
    struct coverage *coverage = array->unwritten;
    int at = locate(coverage, offset);
    if (!written) {
        remove_range(coverage, at);
        return;
    }
    coverage->ranges[at].written = true;
    join_with_next(coverage, at);
    join_with_next(coverage, at - 1);
    const struct byte_range *first = coverage->ranges;
    if (first->written && first->end - first->begin == array_data_bytes(&array->type)) {
        free(coverage);
        array->unwritten = NULL;
    }
}
