/* Sorts rows as unsigned keys that are in the order of the values: short rows by Batcher's
 * network, which has no branch to mispredict, and long ones a byte at a time. */
#include <string.h>

#include "server/backend/cpu/routine.h"

enum { DIGITS = 256, SHORT_ROW = 128 };

struct rows {
    void *keys;
    int64_t count, length;
    void *spare; /* room for one row */
    const atomic_bool *cancelled;
};

/* False if all the keys have the same digit, and so need not move. */
static bool counts_to_places(int64_t *counts, int64_t length)
{
    for (int64_t digit = 0, place = 0; digit < DIGITS; digit++) {
        int64_t count = counts[digit];
        if (count == length)
            return false;
        counts[digit] = place;
        place += count;
    }
    return true;
}

/* Each step of the network goes through all the rows, which do not wait for each other. */
#define EXCHANGE(name, Key)                                                                        \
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

#define DISTRIBUTE(name, Key)                                                                      \
    static void name(Key row[], const struct rows *rows)                                           \
    {                                                                                              \
        int64_t places[sizeof(Key)][DIGITS] = {{0}}, length = rows->length;                        \
        for (int64_t i = 0; i < length; i++)                                                       \
            _Pragma("GCC unroll 8") for (size_t b = 0; b < sizeof(Key); b++)                       \
                places[b][row[i] >> 8 * b & (DIGITS - 1)]++;                                       \
        void *from = row;                                                                          \
        for (size_t b = 0; b < sizeof(Key) && !is_cancelled(rows->cancelled); b++) {               \
            if (!counts_to_places(places[b], length))                                              \
                continue;                                                                          \
            void *to = from == row ? rows->spare : row;                                            \
            for (int64_t i = 0; i < length; i++) {                                                 \
                Key key = ((const Key *)from)[i];                                                  \
                ((Key *)to)[places[b][key >> 8 * b & (DIGITS - 1)]++] = key;                       \
            }                                                                                      \
            from = to;                                                                             \
        }                                                                                          \
        if (from != row)                                                                           \
            memcpy(row, from, (size_t)length * sizeof(Key));                                       \
    }

/* `magnitude` has the bits that a negative float counts backwards in, and `infinity` its bits; for
 * integers they are none and all. A NaN loses its sign, and so comes last. */
#define SORT(name, width, magnitude, infinity)                                                     \
    static void name(const struct rows *rows, const void *values)                                  \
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
            exchange_##width(keys, (int)rows->count, (int)rows->length);                           \
        else                                                                                       \
            for (int64_t start = 0; start < total; start += rows->length)                          \
                distribute_##width(keys + start, rows);                                            \
        for (int64_t i = 0; i < total; i++)                                                        \
            keys[i] ^= sign ^ (keys[i] & sign ? 0 : (magnitude));                                  \
    }

EXCHANGE(exchange_32, uint32_t)
EXCHANGE(exchange_64, uint64_t)
DISTRIBUTE(distribute_32, uint32_t)
DISTRIBUTE(distribute_64, uint64_t)
SORT(sort_int, 64, 0, INT64_MAX)
SORT(sort_float, 32, INT32_MAX, 0x7f800000)
SORT(sort_double, 64, INT64_MAX, 0x7ff0000000000000)

static size_t row_bytes(const struct arguments *arguments)
{
    return (size_t)arguments->shapes[0]->extent[1] * arguments->size;
}

static struct routine_size measure(const struct arguments *arguments)
{
    size_t bytes = row_bytes(arguments);
    return (struct routine_size){arguments->shapes[0]->extent[0], 4.0 * (double)bytes, bytes};
}

static void run(const struct arguments *arguments, int64_t first, int64_t end, char *memory)
{
    static void (*const sorts[])(const struct rows *,
                                 const void *) = {[SCALAR_INT] = sort_int, sort_float, sort_double};
    size_t start = (size_t)first * row_bytes(arguments);
    struct rows rows = {arguments->results[0] + start, end - first, arguments->shapes[0]->extent[1],
                        memory, arguments->cancelled};
    sorts[arguments->type](&rows, arguments->operands[0] + start);
}

const struct cpu_routine routine_sort = {measure, run};
