/* The sizes that the routines' kernels and their launches must agree on. */
#pragma once

enum {
    ROUTINE_THREADS = 256,  /* in every block */
    SCAN_THREAD_BYTES = 64, /* that one thread scans in each tile */
    SORT_MAX_KEYS = 17,     /* per thread. An odd number avoids bank conflicts. */
    SCATTER_SPAN = 16,      /* entries that one thread adds up */
};
