/* The positions of a packed mask's set bits. An item is a tile. */
#include "server/backend/cpu/routines/routine.h"

static struct phase_size measure(const struct routine_arguments *arguments)
{
    int64_t tiles = arguments->shapes[0]->extent[0];
    double per_tile = (double)arguments->attributes->find_bits.count / (double)tiles;
    return (struct phase_size){.items = tiles, .item_work = MASK_TILE_WORDS + per_tile};
}

static void run(const struct routine_arguments *arguments, int64_t first, int64_t end,
                __attribute__((unused)) char *memory)
{
    const uint64_t *words = (const uint64_t *)arguments->operands[0];
    const int64_t *ends = (const int64_t *)arguments->operands[1];
    int64_t *positions = (int64_t *)arguments->results[0];
    int64_t count = arguments->attributes->find_bits.count, next = first ? ends[first - 1] : 0;
    for (int64_t i = first * MASK_TILE_WORDS; i < end * MASK_TILE_WORDS; i++)
        for (uint64_t word = words[i]; word && next < count; word &= word - 1)
            positions[next++] = 64 * i + __builtin_ctzll(word);
    if (end == arguments->shapes[0]->extent[0] && next < count)
        memset(positions + next, 0, (size_t)(count - next) * sizeof *positions);
}

CPU_ROUTINE(find_bits, {measure, run});
