/* Sorts each row, after turning its values into unsigned keys with the same order. Short rows go
 * through a sorting network, one in each SIMD lane. Long ones, and those too few to fill half of
 * the lanes, are sorted one by one. An item is as many rows as are sorted together. */
#include "server/backend/cpu/routines/sorting/key_sort.h"

enum { SHORT_ROW = 128 }; /* where the network is used for such rows, it is faster even for one */

static size_t row_bytes(const struct routine_arguments *arguments)
{
    return (size_t)arguments->shapes[0]->extent[1] * arguments->size;
}

static int64_t item_rows(const struct routine_arguments *arguments)
{
    const int64_t *extent = arguments->shapes[0]->extent;
    int64_t lanes = NETWORK_BYTES / (int64_t)arguments->size;
    bool is_worth = extent[0] >= lanes / 2 || extent[1] <= SHORT_ROW;
    return is_worth && extent[1] <= arguments->isa->network_longest ? lanes : 1;
}

static struct phase_size measure(const struct routine_arguments *arguments)
{
    size_t bytes = (size_t)item_rows(arguments) * row_bytes(arguments);
    return (struct phase_size){.items =
                                   divide_up(arguments->shapes[0]->extent[0], item_rows(arguments)),
                               .item_work = 4.0 * (double)bytes,
                               .thread_bytes = bytes};
}

static void run(const struct routine_arguments *arguments, int64_t first, int64_t end, char *memory)
{
    const int64_t *extent = arguments->shapes[0]->extent;
    struct key_sort sort = {arguments->isa, arguments->type, .spare = memory,
                            .cancelled = arguments->cancelled};
    int64_t together = item_rows(arguments);
    for (int64_t row = first * together; row < end * together; row += together) {
        size_t start = (size_t)row * row_bytes(arguments);
        sort.keys = arguments->results[0] + start;
        int64_t count = least(together, extent[0] - row);
        key_sort_convert(&sort, arguments->operands[0] + start, count * extent[1]);
        if (together > 1)
            arguments->isa->sort[sort.type].network(sort.keys, (int)count, (int)extent[1], memory);
        else
            key_sort(&sort, extent[1]);
        key_sort_convert(&sort, NULL, count * extent[1]);
    }
}

CPU_ROUTINE(sort, {measure, run});
