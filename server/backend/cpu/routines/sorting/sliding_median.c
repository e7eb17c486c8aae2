/* A median filter. An item is a stretch of one row of outputs. It keeps its window's keys in two
 * binary heaps, those up to the median and those above, so replacing one takes logarithmic time
 * (Härdle and Steiger, Applied Statistics 44, 1995). */
#include "server/backend/cpu/routines/sorting/keys.h"

enum { SHORTEST_STRETCH = 4096 };

struct heap_entry {
    uint64_t key;
    int64_t slot; /* which of the window's samples it is */
};

/* entries[0] is the median. Those at -1, -2... are a max-heap of the lesser keys, and those at 1,
 * 2... a min-heap of the greater. The parent of an entry is at half its index. */
struct window {
    struct heap_entry *entries;
    int64_t half;     /* the size of each heap */
    int64_t *indices; /* of each slot's entry */
    uint64_t nan_key;
    int64_t nans;
};

static void put(struct window *window, int64_t index, struct heap_entry entry)
{
    window->entries[index] = entry;
    window->indices[entry.slot] = index;
}

/* Whether a belongs further from the median than b, on the side of that sign. */
static bool is_further(int64_t side, uint64_t a, uint64_t b)
{
    return side > 0 ? a > b : a < b;
}

static void replace(struct window *window, int64_t slot, uint64_t key)
{
    const struct heap_entry *entries = window->entries;
    int64_t index = window->indices[slot];
    window->nans += (key == window->nan_key) - (entries[index].key == window->nan_key);
    for (; index != 0 && is_further(index, entries[index / 2].key, key); index /= 2)
        put(window, index, entries[index / 2]);
    int64_t side = index > 0 || (index == 0 && window->half > 0 && key > entries[1].key) ? 1 : -1;
    for (int64_t child = index ? 2 * index : side; child * side <= window->half; child *= 2) {
        if (index != 0 && child * side < window->half &&
            is_further(side, entries[child].key, entries[child + side].key))
            child += side;
        if (!is_further(side, key, entries[child].key))
            break;
        put(window, index, entries[child]);
        index = child;
    }
    put(window, index, (struct heap_entry){key, slot});
}

static int64_t stretch_length(const struct routine_arguments *arguments)
{
    return most(SHORTEST_STRETCH, 8 * arguments->attributes->sliding_median.width);
}

static struct phase_size measure(const struct routine_arguments *arguments)
{
    int64_t length = arguments->attributes->sliding_median.length,
            stretch = stretch_length(arguments);
    int64_t rows = arguments->shapes[2]->extent[0],
            width = arguments->attributes->sliding_median.width;
    return (struct phase_size){
        .items = arguments->shapes[1]->extent[0] * divide_up(length, stretch),
        .item_work = 50 * (double)rows * (double)(least(length, stretch) + width),
        .thread_bytes = (size_t)(rows * width) * (sizeof(struct heap_entry) + sizeof(int64_t))};
}

static void run(const struct routine_arguments *arguments, int64_t first, int64_t end, char *memory)
{
    const int64_t *starts = (const int64_t *)arguments->operands[1];
    const int64_t *offsets = (const int64_t *)arguments->operands[2];
    int64_t length = arguments->attributes->sliding_median.length,
            stretch = stretch_length(arguments);
    int64_t rows = arguments->shapes[2]->extent[0],
            width = arguments->attributes->sliding_median.width;
    int64_t size = rows * width, stretches = divide_up(length, stretch);
    bool floating = arguments->type != SCALAR_INT;
    struct window window = {(struct heap_entry *)memory + size / 2, size / 2,
                            (int64_t *)((struct heap_entry *)memory + size),
                            UINT64_MAX >> (64 - 8 * arguments->size), 0};
    for (int64_t slot = 0; slot < size; slot++)
        put(&window, slot - window.half, (struct heap_entry){0, slot});

    for (int64_t item = first; item < end; item++) {
        int64_t line = item / stretches, from = item % stretches * stretch;
        int64_t columns = least(stretch, length - from) + width - 1;
        /* The first `width` columns replace all that the window held. */
        for (int64_t column = 0, oldest = 0; column < columns && !*arguments->cancelled; column++) {
            for (int64_t row = 0; row < rows; row++)
                replace(&window, oldest++,
                        key_at(arguments, starts[line] + offsets[row] + from + column));
            oldest = oldest == size ? 0 : oldest;
            if (column >= width - 1)
                store_key(arguments, line * length + from + column - (width - 1),
                          floating && window.nans ? window.nan_key : window.entries[0].key);
        }
    }
}

CPU_ROUTINE(sliding_median, {measure, run});
