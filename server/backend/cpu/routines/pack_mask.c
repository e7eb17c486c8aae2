/* Packs a mask into bits, and counts them. An item is a tile. */
#include "server/backend/cpu/routines/routine.h"

/* Eight booleans as eight bits. The product moves the low bit of byte i to bit 56 + i. */
static uint64_t pack_bytes(const char *mask)
{
    uint64_t bytes, low_bits = UINT64_C(0x7f7f7f7f7f7f7f7f);
    memcpy(&bytes, mask, sizeof bytes);
    uint64_t truths = ((((bytes & low_bits) + low_bits) | bytes) & ~low_bits) >> 7;
    return truths * UINT64_C(0x0102040810204080) >> 56;
}

/* The booleans from `start` on. Only `count` of them exist, which may be few or none. */
static uint64_t pack_word(const char *mask, int64_t start, int64_t count)
{
    uint64_t word = 0;
    if (count >= 64)
        for (int i = 0; i < 64; i += 8)
            word |= pack_bytes(mask + start + i) << i;
    else
        for (int i = 0; i < count; i++)
            word |= (uint64_t)(mask[start + i] != 0) << i;
    return word;
}

static struct phase_size measure(const struct routine_arguments *arguments)
{
    return (struct phase_size){.items = divide_up(arguments->shapes[0]->extent[0], MASK_TILE),
                               .item_work = MASK_TILE};
}

static void run(const struct routine_arguments *arguments, int64_t first, int64_t end,
                __attribute__((unused)) char *memory)
{
    int64_t length = arguments->shapes[0]->extent[0];
    uint64_t *words = (uint64_t *)arguments->results[0];
    int64_t *counts = (int64_t *)arguments->results[1];
    for (int64_t tile = first; tile < end; tile++) {
        int64_t count = 0;
        for (int64_t i = tile * MASK_TILE_WORDS; i < (tile + 1) * MASK_TILE_WORDS; i++) {
            words[i] = pack_word(arguments->operands[0], 64 * i, length - 64 * i);
            count += __builtin_popcountll(words[i]);
        }
        counts[tile] = count;
    }
}

CPU_ROUTINE(pack_mask, {measure, run});
