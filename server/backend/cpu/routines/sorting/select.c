/* Order statistics by radix selection. A histogram of the keys' top digits shows which digit the
 * wanted key has, and only the keys with that digit go on to the next. An item is a row. */
#include "server/backend/cpu/routines/sorting/keys.h"

enum { DIGITS = 256 };

/* Returns the digit of the key with that rank, which becomes its rank among those of the digit. */
static uint64_t find_digit(const int64_t *counts, int64_t *rank)
{
    uint64_t digit = 0;
    for (; digit < DIGITS - 1 && *rank >= counts[digit]; digit++)
        *rank -= counts[digit];
    return digit;
}

/* The keys differ only in their low `bits`. They are overwritten. */
static uint64_t select_key(uint64_t *keys, int64_t count, int bits, int64_t rank,
                           const atomic_bool *cancelled)
{
    for (int shift = bits - 8; shift >= 0 && count > 1; shift -= 8) {
        int64_t counts[DIGITS] = {0}, kept = 0;
        FOR_UNTIL_CANCELLED (i, 0, count, cancelled)
            counts[(keys[i] >> shift) % DIGITS]++;
        uint64_t digit = find_digit(counts, &rank);
        FOR_UNTIL_CANCELLED (i, 0, count, cancelled) {
            uint64_t key = keys[i];
            keys[kept] = key;
            kept += (key >> shift) % DIGITS == digit;
        }
        count = kept;
    }
    return keys[0];
}

static struct phase_size measure(const struct routine_arguments *arguments)
{
    const int64_t *extent = arguments->shapes[0]->extent;
    return (struct phase_size){.items = extent[0],
                               .item_work = 16.0 * (double)extent[1],
                               .thread_bytes = (size_t)extent[1] * sizeof(uint64_t)};
}

static void run(const struct routine_arguments *arguments, int64_t first, int64_t end, char *memory)
{
    int64_t length = arguments->shapes[0]->extent[1], ranks = arguments->shapes[1]->extent[1];
    int shift = 8 * (int)arguments->size - 8;
    uint64_t *keys = (uint64_t *)memory;
    for (int64_t row = first; row < end; row++) {
        int64_t counts[DIGITS] = {0};
        FOR_UNTIL_CANCELLED (i, row * length, (row + 1) * length, arguments->cancelled)
            counts[key_at(arguments, i) >> shift]++;
        for (int64_t at = row * ranks; at < (row + 1) * ranks; at++) {
            int64_t rank = ((const int64_t *)arguments->operands[1])[at], kept = 0;
            uint64_t digit = find_digit(counts, &rank);
            FOR_UNTIL_CANCELLED (i, row * length, (row + 1) * length, arguments->cancelled) {
                keys[kept] = key_at(arguments, i);
                kept += keys[kept] >> shift == digit;
            }
            store_key(arguments, at, select_key(keys, kept, shift, rank, arguments->cancelled));
        }
    }
}

CPU_ROUTINE(select, {measure, run});
