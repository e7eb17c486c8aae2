/* A stable partition: a counting sort of each row, by its keys' places among the pivots. An item is
 * a row. */
#include "kernels/routines/sizes.h"
#include "server/backend/cpu/routines/sorting/keys.h"

enum { PLACES = 2 * SELECT_MAX_RANKS + 1 };

static struct phase_size measure(const struct routine_arguments *arguments)
{
    const int64_t *extent = arguments->shapes[0]->extent;
    return (struct phase_size){.items = extent[0],
                               .item_work = 8.0 * (double)extent[1],
                               .thread_bytes = (size_t)extent[1]};
}

/* Each pivot adds 1 for a key that equals it, and 2 for a greater one. */
static void find_places(const struct routine_arguments *arguments, int64_t row,
                        uint8_t *restrict places)
{
    int64_t length = arguments->shapes[0]->extent[1], pivots = arguments->shapes[1]->extent[1];
    for (int64_t which = 0; which < pivots; which++) {
        uint64_t pivot = key_in(arguments, arguments->operands[1], row * pivots + which);
        FOR_UNTIL_CANCELLED (i, 0, length, arguments->cancelled) {
            uint64_t key = key_at(arguments, row * length + i);
            places[i] = (uint8_t)((which ? places[i] : 0) + (key >= pivot) + (key > pivot));
        }
    }
}

static void run(const struct routine_arguments *arguments, int64_t first, int64_t end, char *memory)
{
    int64_t length = arguments->shapes[0]->extent[1];
    uint8_t *places = (uint8_t *)memory;
    const void *from = arguments->operands[0];
    void *to = arguments->results[0];
    for (int64_t row = first; row < end; row++) {
        find_places(arguments, row, places);
        int64_t next[PLACES + 1] = {row * length};
        FOR_UNTIL_CANCELLED (i, 0, length, arguments->cancelled)
            next[places[i] + 1]++;
        for (int place = 1; place < PLACES; place++)
            next[place] += next[place - 1];
        FOR_UNTIL_CANCELLED (i, 0, length, arguments->cancelled) {
            int64_t at = next[places[i]]++;
            if (arguments->attributes->partition.indices)
                ((int64_t *)to)[at] = i;
            else if (arguments->type == SCALAR_FLOAT)
                ((uint32_t *)to)[at] = ((const uint32_t *)from)[row * length + i];
            else
                ((uint64_t *)to)[at] = ((const uint64_t *)from)[row * length + i];
        }
    }
}

CPU_ROUTINE(partition, {measure, run});
