/* Sorts rows as unsigned keys that are in the order of the values: short rows by Batcher's
 * network, which has no branch to mispredict, and long ones a byte at a time. */
#include <string.h>

#include "server/backend/cpu/routine.h"

enum { DIGITS = 256, SHORT_ROW = 128 };

/* `magnitude` has the bits that a negative float counts backwards in, and `infinity` its bits; for
 * integers they are 0 and all. A NaN loses its sign, and so comes last. */
#define SORT(name, Key, magnitude, infinity)                                                       \
    static void name(void *result, const void *row, void *other, int64_t length,                   \
                     const atomic_bool *cancelled)                                                 \
    {                                                                                              \
        const Key sign = (Key)1 << (8 * sizeof(Key) - 1);                                          \
        Key *keys = result;                                                                        \
        for (int64_t i = 0; i < length; i++) {                                                     \
            Key bits = ((const Key *)row)[i];                                                      \
            bits = (bits & ~sign) > (infinity) ? bits & ~sign : bits;                              \
            keys[i] = bits ^ sign ^ (bits & sign ? (magnitude) : 0);                               \
        }                                                                                          \
        if (length <= SHORT_ROW)                                                                   \
            exchange_##Key(result, (int)length);                                                   \
        else                                                                                       \
            keys = distribute_##Key(keys, other, length, cancelled);                               \
        for (int64_t i = 0; i < length; i++)                                                       \
            ((Key *)result)[i] = keys[i] ^ sign ^ (keys[i] & sign ? 0 : (magnitude));              \
    }

/* Distributing goes back and forth between the two arrays, and gives the one that it ends in. */
#define KEY_SORTS(Key)                                                                             \
    static void exchange_##Key(Key keys[], int length)                                             \
    {                                                                                              \
        int top = (int)power_of_two(length) / 2;                                                   \
        for (int p = top; p > 0; p /= 2)                                                           \
            for (int q = 2 * top, first = 0, gap = p; q > p; q /= 2, gap = q - p, first = p)       \
                for (int i = first; i + gap < length; i = (((i | p) + 1) & ~p) | first) {          \
                    Key a = keys[i], b = keys[i + gap];                                            \
                    keys[i] = a < b ? a : b;                                                       \
                    keys[i + gap] = a ^ b ^ keys[i];                                               \
                }                                                                                  \
    }                                                                                              \
    static void *distribute_##Key(void *keys, void *other, int64_t length,                         \
                                  const atomic_bool *cancelled)                                    \
    {                                                                                              \
        int64_t places[sizeof(Key)][DIGITS] = {{0}};                                               \
        for (int64_t i = 0; i < length; i++)                                                       \
            _Pragma("GCC unroll 8") for (size_t b = 0; b < sizeof(Key); b++)                       \
                places[b][((Key *)keys)[i] >> 8 * b & (DIGITS - 1)]++;                             \
        for (size_t b = 0; b < sizeof(Key) && !is_cancelled(cancelled); b++) {                     \
            if (!counts_to_places(places[b], length))                                              \
                continue;                                                                          \
            for (int64_t i = 0; i < length; i++) {                                                 \
                Key key = ((Key *)keys)[i];                                                        \
                ((Key *)other)[places[b][key >> 8 * b & (DIGITS - 1)]++] = key;                    \
            }                                                                                      \
            swap(&keys, &other);                                                                   \
        }                                                                                          \
        return keys;                                                                               \
    }

static void swap(void **a, void **b)
{
    void *first = *a;
    *a = *b;
    *b = first;
}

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

KEY_SORTS(uint32_t)
KEY_SORTS(uint64_t)
SORT(sort_int, uint64_t, 0, INT64_MAX)
SORT(sort_float, uint32_t, INT32_MAX, 0x7f800000)
SORT(sort_double, uint64_t, INT64_MAX, 0x7ff0000000000000)

static size_t row_bytes(const struct arguments *arguments)
{
    return (size_t)arguments->shapes[0]->extent[1] * dtypes[arguments->dtype].size;
}

static struct routine_size measure(const struct arguments *arguments)
{
    size_t bytes = row_bytes(arguments);
    return (struct routine_size){arguments->shapes[0]->extent[0], 4.0 * (double)bytes, bytes};
}

static void run(const struct arguments *arguments, int64_t first, int64_t end, char *memory)
{
    static void (*const sorts[])(void *, const void *, void *, int64_t, const atomic_bool *) = {
        [SCALAR_INT] = sort_int, sort_float, sort_double};
    size_t bytes = row_bytes(arguments);
    for (int64_t row = first; row < end; row++)
        sorts[dtype_scalar(arguments->dtype)](
            arguments->results[0] + row * bytes, arguments->operands[0] + row * bytes, memory,
            arguments->shapes[0]->extent[1], arguments->cancelled);
}

const struct cpu_routine routine_sort = {measure, run};
