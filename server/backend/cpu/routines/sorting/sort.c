/* Sorts each row, after turning its values into unsigned keys with the same order. Short rows go
 * through a sorting network, one in each SIMD lane. Long ones, and those too few to fill half of
 * the lanes, use an LSD radix sort on bytes. An item is as many rows as are sorted together. */
#include <string.h>

#include "server/backend/cpu/routines/routine.h"

enum {
    DIGITS = 256,
    SHORT_ROW = 128, /* the network is faster even for one such row */
};

struct sort_rows {
    int64_t length;
    void *spare; /* room for one row */
    const atomic_bool *cancelled;
};

/* Turns a histogram of digits into the offsets of their buckets. False if all the keys have the
 * same digit, so that the pass can be skipped. */
static bool counts_to_offsets(int64_t *counts, int64_t length)
{
    for (int64_t digit = 0, offset = 0; digit < DIGITS; digit++) {
        int64_t count = counts[digit];
        if (count == length)
            return false;
        counts[digit] = offset;
        offset += count;
    }
    return true;
}

#define RADIX_SORT(name, Key)                                                                      \
    static void name(Key row[], const struct sort_rows *rows)                                      \
    {                                                                                              \
        int64_t offsets[sizeof(Key)][DIGITS] = {{0}}, length = rows->length;                       \
        FOR_UNTIL_CANCELLED (i, 0, length, rows->cancelled)                                        \
            _Pragma("GCC unroll 8") for (size_t b = 0; b < sizeof(Key); b++)                       \
                offsets[b][row[i] >> 8 * b & (DIGITS - 1)]++;                                      \
        void *from = row;                                                                          \
        for (size_t b = 0; b < sizeof(Key) && !is_cancelled(rows->cancelled); b++) {               \
            if (!counts_to_offsets(offsets[b], length))                                            \
                continue;                                                                          \
            void *to = from == row ? rows->spare : row;                                            \
            FOR_UNTIL_CANCELLED (i, 0, length, rows->cancelled) {                                  \
                Key key = ((const Key *)from)[i];                                                  \
                ((Key *)to)[offsets[b][key >> 8 * b & (DIGITS - 1)]++] = key;                      \
            }                                                                                      \
            from = to;                                                                             \
        }                                                                                          \
        if (from != row && !is_cancelled(rows->cancelled))                                         \
            memcpy(row, from, (size_t)length * sizeof(Key));                                       \
    }

RADIX_SORT(radix_sort_32, uint32_t)
RADIX_SORT(radix_sort_64, uint64_t)

static size_t row_bytes(const struct routine_arguments *arguments)
{
    return (size_t)arguments->shapes[0]->extent[1] * arguments->size;
}

static int64_t item_rows(const struct routine_arguments *arguments)
{
    const int64_t *extent = arguments->shapes[0]->extent;
    int64_t lanes = NETWORK_BYTES / (int64_t)arguments->size;
    int64_t longest = extent[0] >= lanes / 2 ? arguments->isa->network_longest : SHORT_ROW;
    return extent[1] <= longest ? lanes : 1;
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
    const struct sort_loops *loops = &arguments->isa->sort[arguments->type];
    const int64_t *extent = arguments->shapes[0]->extent;
    struct sort_rows rows = {extent[1], memory, arguments->cancelled};
    int64_t together = item_rows(arguments);
    for (int64_t row = first * together; row < end * together; row += together) {
        size_t start = (size_t)row * row_bytes(arguments);
        char *keys = arguments->results[0] + start;
        int64_t count = least(together, extent[0] - row);
        int64_t total = count * rows.length, size = (int64_t)arguments->size;
        for (int64_t i = 0; i < total && !is_cancelled(rows.cancelled); i += CANCEL_SPAN)
            loops->to_keys(keys + i * size, arguments->operands[0] + start + i * size,
                           least(CANCEL_SPAN, total - i));
        if (together > 1)
            loops->network(keys, (int)count, (int)rows.length, memory);
        else if (arguments->type == SCALAR_FLOAT)
            radix_sort_32((uint32_t *)keys, &rows);
        else
            radix_sort_64((uint64_t *)keys, &rows);
        for (int64_t i = 0; i < total && !is_cancelled(rows.cancelled); i += CANCEL_SPAN)
            loops->from_keys(keys + i * size, least(CANCEL_SPAN, total - i));
    }
}

CPU_ROUTINE(sort, {measure, run});
