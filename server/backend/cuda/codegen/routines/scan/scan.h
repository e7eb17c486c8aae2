/* Launches of kernels/scan/scan.cuh, which explains tiles, runs and windows. The first operand is
 * scanned along the middle of its three axes. As routine.h, this runs inside arena_guard. */
#pragma once

#include "server/backend/cuda/codegen/routines/linalg/fused.h"

enum { SCAN_WORD_BYTES = 16 };

struct scan_shape {
    int lines, runs, run, window, stride;
    int64_t groups; /* of lines */
    int64_t tiles;  /* along a line */
    int64_t state_bytes, shared_bytes;
    int64_t extra_bytes; /* of shared memory, after the scan's own */
    int resident;        /* blocks on a multiprocessor */
};

/* Of a recurrence: its state is `width` entries, and each thread needs that many registers. */
struct scan_needs {
    int width, entry_bytes, registers;
};

struct scan_shape scan_choose_shape(const struct routine_writer *routine, struct scan_needs needs);

/* Gives the recurrence that many words of shared memory, unless fewer blocks would then run. */
bool scan_add_shared(struct scan_shape *shape, const struct target *target, int64_t words);

/* Adds a launch whose K has the operands, what a Line needs, and put(flat, value, reports), which
 * stores an element of the first result or runs the call's epilogue on it. */
struct writer scan_start_lines(const struct routine_writer *routine, const char *function,
                               const char *header);

/* The same, with all that a scan needs. The caller adds the recurrence's own fields. */
struct writer scan_start(struct routine_writer *routine, const struct scan_shape *shape,
                         const char *function, const char *header);
/* `recurrence` is the device type that scan.cuh calls R. */
void scan_finish(struct writer *writer, const struct target *target, const struct scan_shape *shape,
                 const char *recurrence);
