/* Passes a value from one block to later blocks of the same launch.
 *
 * Each 32 bits of the value travel in a 64-bit word, with a flag in the other half. Such a word is
 * read and written whole, so neither side needs a memory fence, which would cost a further trip to
 * the L2 cache. The words must be zero when the launch starts. */
#pragma once

#include "kernels/loops/grid_reduction.cuh"
#include "kernels/routines/sizes.h"

namespace scan
{

template <class T>
struct Mailbox {
    static constexpr int WORDS = sizeof(Words<T>) / 4;

    volatile c32_uint *words;

    /* Neighbouring mailboxes interleave their words, so that reads coalesce. */
    DEVICE Mailbox(c32_uint *all, c32_uint number)
        : words(all + number / MAILBOX_GROUP * (MAILBOX_GROUP * WORDS) + number % MAILBOX_GROUP)
    {
    }

    DEVICE void send(const T &value) const
    {
        Words<T> parts = same_bits<Words<T>>(value);
#pragma unroll
        for (int w = 0; w < WORDS; w++)
            words[w * MAILBOX_GROUP] = 1ULL << 32 | parts.word[w];
    }

    /* Waits for the value. It reads several words at a time, so that their latencies overlap. */
    DEVICE T receive() const
    {
        constexpr int BATCH = 32;
        Words<T> parts;
#pragma unroll
        for (int first = 0; first < WORDS; first += BATCH) {
            while (true) {
                unsigned arrived = 1;
#pragma unroll
                for (int w = first; w < first + BATCH && w < WORDS; w++) {
                    c32_uint word = words[w * MAILBOX_GROUP];
                    parts.word[w] = unsigned(word);
                    arrived &= unsigned(word >> 32);
                }
                if (arrived)
                    break;
                /* Polling all the words of a large value would crowd the cache. */
                while (WORDS > 4 && words[(WORDS - 1) * MAILBOX_GROUP] == 0)
                    continue;
            }
        }
        return same_bits<T>(parts);
    }
};

} // namespace scan
