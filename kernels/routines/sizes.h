/* The sizes that the routines' kernels and their launches must agree on. */
#pragma once

enum {
    ROUTINE_THREADS = 256, /* in every block */
    SORT_MAX_KEYS = 17,    /* per thread. An odd number avoids bank conflicts. */

    SCATTER_SPAN = 16,  /* entries that one thread adds up, for one column of several */
    SCATTER_ROUNDS = 8, /* entries that one thread loads, where there is only one column */
    SCATTER_COPY_TILE = 4 * ROUTINE_THREADS,
    SCATTER_TILE = SCATTER_ROUNDS * ROUTINE_THREADS,

    RADIX_DIGITS = 256, /* a radix sort's pass takes one byte of the keys */
    RADIX_MAX_PASSES = 8,

    SELECT_MAX_RANKS = 4, /* in one call: each needs a histogram in shared memory */
    SELECT_DIGIT_BITS = 11,
    SELECT_DIGITS = 1 << SELECT_DIGIT_BITS,
    SELECT_SEARCH_WORDS = 2, /* the 64-bit words in a Search */

    WALK_BLOCK_BITS = 4, /* a walk skips blocks of WALK_BLOCK samples, blocks of those, and so on */
    WALK_BLOCK = 1 << WALK_BLOCK_BITS,

    MAILBOX_GROUP = 32,          /* the mailboxes of a scan that interleave in memory */
    IIR_MAX_SCANNED_DELAYS = 32, /* a GPU runs a filter with more one sample after another */

    MASK_TILE_WORDS = ROUTINE_THREADS, /* of 64 bits, in one block's part of a packed mask */
    MASK_TILE = 64 * MASK_TILE_WORDS,
};
