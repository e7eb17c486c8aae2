/* The indices that sort each row, by a stable sort of keys paired with indices. Short rows use
 * insertion, and long ones an LSD radix sort on bytes. An item is a row. */
#include "server/backend/cpu/routines/sorting/keys.h"

enum { DIGITS = 256, SHORT_ROW = 64 };

struct indexed_key {
    uint64_t key;
    int64_t index;
};

static void insertion_sort(struct indexed_key *entries, int64_t length)
{
    for (int64_t i = 1; i < length; i++) {
        struct indexed_key entry = entries[i];
        int64_t at = i;
        for (; at > 0 && entries[at - 1].key > entry.key; at--)
            entries[at] = entries[at - 1];
        entries[at] = entry;
    }
}

/* There is room for a second row after `from`. Returns the one that holds the result. */
static struct indexed_key *radix_sort(const struct routine_arguments *arguments,
                                      struct indexed_key *from, int64_t length)
{
    struct indexed_key *to = from + length;
    for (size_t shift = 0; shift < 8 * arguments->size && !is_cancelled(arguments->cancelled);
         shift += 8) {
        int64_t offsets[DIGITS + 1] = {0};
        FOR_UNTIL_CANCELLED (i, 0, length, arguments->cancelled)
            offsets[(from[i].key >> shift) % DIGITS + 1]++;
        if (offsets[(from[0].key >> shift) % DIGITS + 1] == length)
            continue;
        for (int digit = 1; digit < DIGITS; digit++)
            offsets[digit] += offsets[digit - 1];
        FOR_UNTIL_CANCELLED (i, 0, length, arguments->cancelled)
            to[offsets[(from[i].key >> shift) % DIGITS]++] = from[i];
        struct indexed_key *spare = from;
        from = to;
        to = spare;
    }
    return from;
}

static struct phase_size measure(const struct routine_arguments *arguments)
{
    const int64_t *extent = arguments->shapes[0]->extent;
    return (struct phase_size){.items = extent[0],
                               .item_work = 8.0 * (double)extent[1] * (double)arguments->size,
                               .thread_bytes = 2 * (size_t)extent[1] * sizeof(struct indexed_key)};
}

static void run(const struct routine_arguments *arguments, int64_t first, int64_t end, char *memory)
{
    int64_t length = arguments->shapes[0]->extent[1];
    uint64_t flip = arguments->attributes->argsort.descending ? UINT64_MAX : 0;
    for (int64_t row = first; row < end; row++) {
        struct indexed_key *entries = (struct indexed_key *)memory;
        FOR_UNTIL_CANCELLED (i, 0, length, arguments->cancelled)
            entries[i] = (struct indexed_key){key_at(arguments, row * length + i) ^ flip, i};
        if (is_cancelled(arguments->cancelled))
            return;
        if (length <= SHORT_ROW)
            insertion_sort(entries, length);
        else
            entries = radix_sort(arguments, entries, length);
        FOR_UNTIL_CANCELLED (i, 0, length, arguments->cancelled)
            ((int64_t *)arguments->results[0])[row * length + i] = entries[i].index;
    }
}

CPU_ROUTINE(argsort, {measure, run});
