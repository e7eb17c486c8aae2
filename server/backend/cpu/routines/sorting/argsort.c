/* The indices that sort each row. Each is packed into one word, below as many bits of its key as
 * fit, so that sorting the words is stable. Words that tie in those bits are then sorted by the
 * rest. An item is a row. */
#include "server/backend/cpu/routines/sorting/key_sort.h"
#include "server/backend/cpu/routines/sorting/keys.h"

struct indexed_row {
    const struct routine_arguments *arguments;
    const char *values;
    int index_bits;
    char *spare;
};

static int bit_length(uint64_t x)
{
    return x ? 64 - __builtin_clzll(x) : 0;
}

/* Puts indices, which ascend, in the order of their keys. */
static void sort_indices(const struct indexed_row *row, uint64_t *words, int64_t count)
{
    const struct routine_arguments arguments = *row->arguments; /* which no store can change */
    uint64_t flip = arguments.attributes->argsort.descending ? UINT64_MAX : 0;
    uint64_t *keys = (uint64_t *)row->spare, low = UINT64_MAX, high = 0;
    FOR_UNTIL_CANCELLED (i, 0, count, arguments.cancelled) {
        uint64_t key = keys[i] = key_in(&arguments, row->values, (int64_t)words[i]) ^ flip;
        low = key < low ? key : low;
        high = key > high ? key : high;
    }
    if (low >= high)
        return;
    int bits = row->index_bits, dropped = (int)most(bit_length(high - low) + bits - 64, 0);
    FOR_UNTIL_CANCELLED (i, 0, count, arguments.cancelled)
        words[i] |= (keys[i] - low) >> dropped << bits;
    key_sort(&(struct key_sort){arguments.isa, SCALAR_INT, (char *)words, row->spare, bits,
                                .cancelled = arguments.cancelled},
             count);
    int64_t tie = 0; /* where the latest run of equal keys began */
    FOR_UNTIL_CANCELLED (i, 0, count, arguments.cancelled) {
        bool ends_tie = !dropped || i + 1 == count || words[i + 1] >> bits != words[i] >> bits;
        words[i] &= (UINT64_C(1) << bits) - 1;
        if (ends_tie && tie < i)
            sort_indices(row, words + tie, i + 1 - tie);
        tie = ends_tie ? i + 1 : tie;
    }
}

static struct phase_size measure(const struct routine_arguments *arguments)
{
    const int64_t *extent = arguments->shapes[0]->extent;
    return (struct phase_size){.items = extent[0],
                               .item_work = 32.0 * (double)extent[1],
                               .thread_bytes = (size_t)extent[1] * sizeof(uint64_t)};
}

static void run(const struct routine_arguments *arguments, int64_t first, int64_t end, char *memory)
{
    int64_t length = arguments->shapes[0]->extent[1];
    for (int64_t number = first; number < end; number++) {
        uint64_t *words = (uint64_t *)arguments->results[0] + number * length;
        FOR_UNTIL_CANCELLED (i, 0, length, arguments->cancelled)
            words[i] = (uint64_t)i;
        struct indexed_row row = {arguments,
                                  arguments->operands[0] + number * length * arguments->size,
                                  bit_length((uint64_t)length - 1), memory};
        sort_indices(&row, words, length);
    }
}

CPU_ROUTINE(argsort, {measure, run});
