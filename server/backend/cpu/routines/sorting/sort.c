/* Sorts each row, after turning its values into unsigned keys with the same order. Short rows
 * use Batcher's merge-exchange network, which has no branch to mispredict, and long ones an LSD
 * radix sort on bytes. An item is a row. */
#include <string.h>

#include "server/backend/cpu/routines/routine.h"

enum { DIGITS = 256, SHORT_ROW = 128 };

struct sort_rows {
    void *keys;
    int64_t count, length;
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

/* Each comparator is applied to all the rows in turn: they are independent, which hides
 * latency. */
#define NETWORK_SORT(name, Key)                                                                    \
    static void name(Key keys[], int count, int length)                                            \
    {                                                                                              \
        int top = (int)power_of_two(length);                                                       \
        for (int bit = top / 2; bit > 0; bit /= 2)                                                 \
            for (int far = top, first = 0, gap = bit; far > bit;                                   \
                 far /= 2, gap = far - bit, first = bit)                                           \
                for (int i = first; i + gap < length; i = (((i | bit) + 1) & ~bit) | first)        \
                    for (ptrdiff_t at = i; at < count * length; at += length) {                    \
                        Key a = keys[at], b = keys[at + gap], low = a < b ? a : b;                 \
                        keys[at] = low;                                                            \
                        keys[at + gap] = a ^ b ^ low;                                              \
                    }                                                                              \
    }

#define RADIX_SORT(name, Key)                                                                      \
    static void name(Key row[], const struct sort_rows *rows)                                      \
    {                                                                                              \
        int64_t offsets[sizeof(Key)][DIGITS] = {{0}}, length = rows->length;                       \
        for (int64_t i = 0; i < length; i++)                                                       \
            _Pragma("GCC unroll 8") for (size_t b = 0; b < sizeof(Key); b++)                       \
                offsets[b][row[i] >> 8 * b & (DIGITS - 1)]++;                                      \
        void *from = row;                                                                          \
        for (size_t b = 0; b < sizeof(Key) && !is_cancelled(rows->cancelled); b++) {               \
            if (!counts_to_offsets(offsets[b], length))                                            \
                continue;                                                                          \
            void *to = from == row ? rows->spare : row;                                            \
            for (int64_t i = 0; i < length; i++) {                                                 \
                Key key = ((const Key *)from)[i];                                                  \
                ((Key *)to)[offsets[b][key >> 8 * b & (DIGITS - 1)]++] = key;                      \
            }                                                                                      \
            from = to;                                                                             \
        }                                                                                          \
        if (from != row)                                                                           \
            memcpy(row, from, (size_t)length * sizeof(Key));                                       \
    }

/* `magnitude` masks the bits that are flipped in a negative float, and `infinity` is the bit
 * pattern of infinity. For integers they are 0 and the largest value. A NaN loses its sign, and
 * so comes last. */
#define SORT(name, width, magnitude, infinity)                                                     \
    static void name(const struct sort_rows *rows, const void *values)                             \
    {                                                                                              \
        const uint##width##_t sign = (uint##width##_t)1 << ((width)-1);                            \
        uint##width##_t *keys = rows->keys;                                                        \
        int64_t total = rows->count * rows->length;                                                \
        for (int64_t i = 0; i < total; i++) {                                                      \
            uint##width##_t bits = ((const uint##width##_t *)values)[i];                           \
            bits = (bits & ~sign) > (infinity) ? bits & ~sign : bits;                              \
            keys[i] = bits ^ sign ^ (bits & sign ? (magnitude) : 0);                               \
        }                                                                                          \
        if (rows->length <= SHORT_ROW)                                                             \
            network_sort_##width(keys, (int)rows->count, (int)rows->length);                       \
        else                                                                                       \
            for (int64_t start = 0; start < total; start += rows->length)                          \
                radix_sort_##width(keys + start, rows);                                            \
        for (int64_t i = 0; i < total; i++)                                                        \
            keys[i] ^= sign ^ (keys[i] & sign ? 0 : (magnitude));                                  \
    }

NETWORK_SORT(network_sort_32, uint32_t)
NETWORK_SORT(network_sort_64, uint64_t)
RADIX_SORT(radix_sort_32, uint32_t)
RADIX_SORT(radix_sort_64, uint64_t)
SORT(sort_int, 64, 0, INT64_MAX)
SORT(sort_float, 32, INT32_MAX, 0x7f800000)
SORT(sort_double, 64, INT64_MAX, 0x7ff0000000000000)

static size_t row_bytes(const struct routine_arguments *arguments)
{
    return (size_t)arguments->shapes[0]->extent[1] * arguments->size;
}

static struct phase_size measure(const struct routine_arguments *arguments)
{
    size_t bytes = row_bytes(arguments);
    return (struct phase_size){.items = arguments->shapes[0]->extent[0],
                               .item_work = 4.0 * (double)bytes,
                               .thread_bytes = bytes};
}

static void run(const struct routine_arguments *arguments, int64_t first, int64_t end, char *memory)
{
    static void (*const sorts[])(const struct sort_rows *,
                                 const void *) = {[SCALAR_INT] = sort_int, sort_float, sort_double};
    size_t start = (size_t)first * row_bytes(arguments);
    struct sort_rows rows = {arguments->results[0] + start, end - first,
                             arguments->shapes[0]->extent[1], memory, arguments->cancelled};
    sorts[arguments->type](&rows, arguments->operands[0] + start);
}

CPU_ROUTINE(sort, {measure, run});
