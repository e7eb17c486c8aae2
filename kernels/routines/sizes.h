/* The sizes that the routines' kernels and their launches must agree on. */
#pragma once

enum {
    ROUTINE_THREADS = 256, /* in every block */
    SCAN_THREAD_BYTES = 64,
    SORT_MOST_KEYS = 17, /* of one thread. An odd number keeps threads in different banks. */
    SCATTER_SPAN = 16,   /* entries that one thread adds up */
};
