/* This process's GPU memory that a daemon has mapped. There are two kinds: what c32_gpu_alloc
 * makes, which travels as a file descriptor, and the program's own cudaMalloc allocations, which
 * travel as IPC handles. See Map in c32.proto.
 *
 * Mapping takes longer than most jobs, so a mapping that falls idle is kept for reuse. It also
 * keeps its memory from everybody else, so a thread ends it soon after. The process owns the
 * mappings, because allocated memory outlives its connection. Any thread may call these. */
#pragma once

#include "client/lib/connection/conn.h"
#include "client/lib/gpu/driver.h"

/* A range of GPU memory, which stays mapped until gpu_range_release. */
struct gpu_range {
    struct mapping *mapping; /* NULL if the daemon cannot reach it */
    int ordinal;
    C32__V1__Span span;
};

/* The daemon's name for that GPU. NULL if it is remote or does not have it, or if the connection
 * is set to another device. The driver must be loaded. */
char *gpu_device_name(const c32_conn *conn, int ordinal);

/* Finds or makes the mapping. That the daemon cannot reach the memory is no failure. */
c32_status gpu_range_acquire(c32_conn *conn, const void *data, size_t size,
                             struct gpu_range *range);
/* Unless the daemon is known to be `done` with it, the memory is never allocated again. */
void gpu_range_release(struct gpu_range *range, bool done);
