#include "server/backend/cpu/routines/sorting/key_sort.h"

#include <string.h>

enum {
    DIGITS = 256,
    SAMPLES = 15,             /* a pivot is their median */
    PARTITION_SPAN = 1 << 18, /* keys between looks for a cancel */
};

/* ---- Radix sort ---- */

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

/* Returns whichever of the two arrays has the result. */
#define RADIX_SORT(name, Key)                                                                      \
    static void *name(void *from, void *to, int64_t length, size_t first_byte,                     \
                      const atomic_bool *cancelled)                                                \
    {                                                                                              \
        int64_t offsets[sizeof(Key)][DIGITS] = {{0}};                                              \
        FOR_UNTIL_CANCELLED (i, 0, length, cancelled)                                              \
            _Pragma("GCC unroll 8") for (size_t b = 0; b < sizeof(Key); b++)                       \
                offsets[b][((const Key *)from)[i] >> 8 * b & (DIGITS - 1)]++;                      \
        for (size_t b = first_byte; b < sizeof(Key) && !is_cancelled(cancelled); b++) {            \
            if (!counts_to_offsets(offsets[b], length))                                            \
                continue;                                                                          \
            FOR_UNTIL_CANCELLED (i, 0, length, cancelled) {                                        \
                Key key = ((const Key *)from)[i];                                                  \
                ((Key *)to)[offsets[b][key >> 8 * b & (DIGITS - 1)]++] = key;                      \
            }                                                                                      \
            void *sorted = to;                                                                     \
            to = from;                                                                             \
            from = sorted;                                                                         \
        }                                                                                          \
        return from;                                                                               \
    }

RADIX_SORT(radix_sort_32, uint32_t)
RADIX_SORT(radix_sort_64, uint64_t)

/* ---- Quicksort ---- */

/* Places [first, first + count) of the row. Each partition moves them to the other array. */
struct key_range {
    int64_t first, count;
    bool in_spare;
};

static char *keys_of(const struct key_sort *sort, struct key_range range, bool in_spare)
{
    return (in_spare ? sort->spare : sort->keys) + (size_t)range.first * part_size(sort->type);
}

static void finish_from(const struct key_sort *sort, struct key_range range, const char *sorted)
{
    if (sorted != keys_of(sort, range, false) && !is_cancelled(sort->cancelled))
        memcpy(keys_of(sort, range, false), sorted, (size_t)range.count * part_size(sort->type));
}

static void radix_sort(const struct key_sort *sort, struct key_range range, int ordered_bits)
{
    finish_from(sort, range,
                (sort->type == SCALAR_FLOAT ? radix_sort_32 : radix_sort_64)(
                    keys_of(sort, range, range.in_spare), keys_of(sort, range, !range.in_spare),
                    range.count, (size_t)ordered_bits / 8, sort->cancelled));
}

static bool is_wanted(const struct key_sort *sort, struct key_range range)
{
    bool wanted = !sort->ranks;
    for (int64_t r = 0; sort->ranks && r < sort->rank_count; r++)
        wanted |= sort->ranks[r] >= range.first && sort->ranks[r] < range.first + range.count;
    return wanted && range.count > 0 && !is_cancelled(sort->cancelled);
}

static uint64_t choose_pivot(const struct key_sort *sort, struct key_range range)
{
    const void *keys = keys_of(sort, range, range.in_spare);
    union {
        uint32_t narrow[SAMPLES];
        uint64_t wide[SAMPLES];
    } samples;
    int64_t step = (range.count / SAMPLES - 1) | 1; /* odd, to miss the usual periods */
    for (int64_t i = 0, at = step / 2; i < SAMPLES; i++, at += step) {
        if (sort->type == SCALAR_FLOAT)
            samples.narrow[i] = ((const uint32_t *)keys)[at];
        else
            samples.wide[i] = ((const uint64_t *)keys)[at];
    }
    sort->isa->sort[sort->type].sort_few(&samples, &samples, SAMPLES);
    return sort->type == SCALAR_FLOAT ? samples.narrow[SAMPLES / 2] : samples.wide[SAMPLES / 2];
}

/* Leaves the range with the keys that are not below the pivot, and returns those that are. */
static struct key_range split_below(const struct key_sort *sort, struct key_range *range,
                                    uint64_t pivot)
{
    const char *from = keys_of(sort, *range, range->in_spare);
    char *to = keys_of(sort, *range, !range->in_spare);
    int64_t size = (int64_t)part_size(sort->type), below = 0;
    for (int64_t done = 0; done < range->count && !is_cancelled(sort->cancelled);
         done += PARTITION_SPAN)
        below += sort->isa->sort[sort->type].partition(
            to + below * size, to + (range->count - (done - below)) * size, from + done * size,
            least(PARTITION_SPAN, range->count - done), pivot);
    struct key_range low = {range->first, below, !range->in_spare};
    *range = (struct key_range){low.first + below, range->count - below, low.in_spare};
    return low;
}

/* After `depth` partitions the pivots have been poor, and a radix sort bounds the time. */
static void quicksort(const struct key_sort *sort, struct key_range range, int depth)
{
    uint64_t greatest = sort->type == SCALAR_FLOAT ? UINT32_MAX : UINT64_MAX;
    for (; is_wanted(sort, range); depth--) {
        if (range.count * (int64_t)part_size(sort->type) <= sort->isa->few_key_bytes) {
            sort->isa->sort[sort->type].sort_few(keys_of(sort, range, false),
                                                 keys_of(sort, range, range.in_spare),
                                                 (int)range.count);
            return;
        }
        if (depth == 0) {
            radix_sort(sort, range, 0);
            return;
        }
        uint64_t pivot = choose_pivot(sort, range);
        struct key_range low = split_below(sort, &range, pivot);
        if (low.count > 0) {
            quicksort(sort, low, depth - 1);
            continue;
        }
        /* The pivot is the least key, so all that equal it are done. */
        struct key_range equal = pivot == greatest ? range : split_below(sort, &range, pivot + 1);
        finish_from(sort, equal, keys_of(sort, equal, equal.in_spare));
        if (pivot == greatest)
            return;
    }
}

void key_sort(const struct key_sort *sort, int64_t count)
{
    struct key_range all = {0, count, false};
    if (sort->isa->quicksort_is_vectorised || sort->ranks || count <= DIGITS / 2)
        quicksort(sort, all, 2 * (64 - __builtin_clzll((uint64_t)count | 1)));
    else
        radix_sort(sort, all, sort->ordered_bits);
}

void key_sort_convert(const struct key_sort *sort, const char *values, int64_t count)
{
    const struct sort_loops *loops = &sort->isa->sort[sort->type];
    int64_t size = (int64_t)part_size(sort->type);
    for (int64_t i = 0; i < count && !is_cancelled(sort->cancelled); i += CANCEL_SPAN) {
        if (values)
            loops->to_keys(sort->keys + i * size, values + i * size, least(CANCEL_SPAN, count - i));
        else
            loops->from_keys(sort->keys + i * size, least(CANCEL_SPAN, count - i));
    }
}
