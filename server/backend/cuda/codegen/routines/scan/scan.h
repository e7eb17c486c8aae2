/* Launches of kernels/scan/scan.cuh, which explains tiles, runs and windows. The first operand is
 * scanned along the middle of its three axes. As routine.h, this runs inside arena_guard. */
#pragma once

#include "server/backend/cuda/codegen/routines/linalg/fused.h"

struct scan_shape {
    int lines, runs, run, window;
    int64_t groups; /* of lines */
    int64_t tiles;  /* along a line */
    int64_t state_bytes, shared_bytes;
    int resident; /* blocks on a multiprocessor */
};

/* For a recurrence whose state is `width` entries, and whose threads need that many registers. */
struct scan_shape scan_choose_shape(const struct routine_writer *routine, int width,
                                    int entry_bytes, int registers);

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
