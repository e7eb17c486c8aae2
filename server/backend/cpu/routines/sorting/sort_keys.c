/* A least-significant-digit radix sort, a byte at a time, on one thread. */
#include "server/backend/cpu/routines/routine.h"

enum { DIGITS = 256 };

static void sort_by_byte(const uint64_t *from, uint64_t *to, int64_t count, int64_t byte,
                         const atomic_bool *cancelled)
{
    int64_t starts[DIGITS + 1] = {0};
    FOR_UNTIL_CANCELLED (i, 0, count, cancelled)
        starts[(from[i] >> 8 * byte) % DIGITS + 1]++;
    for (int digit = 0; digit < DIGITS; digit++)
        starts[digit + 1] += starts[digit];
    FOR_UNTIL_CANCELLED (i, 0, count, cancelled)
        to[starts[(from[i] >> 8 * byte) % DIGITS]++] = from[i];
}

static struct phase_size measure(const struct routine_arguments *arguments)
{
    int64_t count = arguments->shapes[0]->extent[0];
    return (struct phase_size){
        .items = 1, .item_work = (double)count, .shared_bytes = (size_t)count * sizeof(uint64_t)};
}

/* The passes alternate between two buffers, so that the last writes the result. */
static void run(const struct routine_arguments *arguments, int64_t first, int64_t end, char *memory)
{
    (void)first, (void)end, (void)memory;
    const uint64_t *from = (const uint64_t *)arguments->operands[0];
    int64_t end_byte = arguments->attributes->sort_keys.end_byte;
    for (int64_t byte = arguments->attributes->sort_keys.first_byte;
         byte < end_byte && !is_cancelled(arguments->cancelled); byte++) {
        uint64_t *to =
            (uint64_t *)((end_byte - byte) % 2 ? arguments->results[0] : arguments->shared);
        sort_by_byte(from, to, arguments->shapes[0]->extent[0], byte, arguments->cancelled);
        from = to;
    }
}

CPU_ROUTINE(sort_keys, {measure, run});
