/* Order statistics by quickselect, on a copy of each row. An item is a row. */
#include <string.h>

#include "server/backend/cpu/routines/sorting/key_sort.h"

static struct phase_size measure(const struct routine_arguments *arguments)
{
    const int64_t *extent = arguments->shapes[0]->extent;
    return (struct phase_size){.items = extent[0],
                               .item_work = 8.0 * (double)extent[1],
                               .thread_bytes = 2 * (size_t)extent[1] * arguments->size};
}

static void run(const struct routine_arguments *arguments, int64_t first, int64_t end, char *memory)
{
    int64_t length = arguments->shapes[0]->extent[1], ranks = arguments->shapes[1]->extent[1];
    size_t size = arguments->size;
    struct key_sort sort = {
        arguments->isa,         arguments->type,     memory,
        memory + length * size, .rank_count = ranks, .cancelled = arguments->cancelled};
    for (int64_t row = first; row < end; row++) {
        sort.ranks = (const int64_t *)arguments->operands[1] + row * ranks;
        key_sort_convert(&sort, arguments->operands[0] + row * length * size, length);
        key_sort(&sort, length);
        char *results = arguments->results[0] + row * ranks * size;
        for (int64_t r = 0; r < ranks; r++)
            memcpy(results + r * size, sort.keys + sort.ranks[r] * size, size);
        arguments->isa->sort[sort.type].from_keys(results, ranks);
    }
}

CPU_ROUTINE(select, {measure, run});
