/* The indices that sort each row: a merge sort if a block can hold a row, or else a radix sort. */
#include "server/backend/cuda/codegen/routines/sorting/sort.h"

/* For each thread. More 64-bit keys with their indices would not fit in shared memory. */
enum { MAX_WIDE_KEYS = 11 };

void routine_write_argsort(struct routine_writer *writer)
{
    struct row_sort sort = {arena_format(writer->arena, "Ranked<%s, %d>", sort_order(writer),
                                         (int)writer->attributes->argsort.descending),
                            dtypes[writer->dtype].size,
                            routine_extents(writer, 0)[0],
                            routine_extents(writer, 0)[1],
                            routine_operand(writer, 0),
                            routine_result(writer, 0),
                            .first_byte = 0};
    int max_keys = sort.key_bytes == sizeof(uint32_t) ? SORT_MAX_KEYS : MAX_WIDE_KEYS;
    if (sort.length > (int64_t)max_keys * ROUTINE_THREADS) {
        sort_write_radix(writer, &sort, true);
        return;
    }
    sort.order = arena_format(writer->arena, "Indexed<%s>", sort.order);
    sort_write_runs(writer, &sort, max_keys, "c32_uint");
}
