/* The service's counters, for /metrics and the status command. The service owns them. The loop's
 * thread writes them, and any thread may read them. */
#pragma once

#include <stdatomic.h>
#include <stdint.h>
#include <stdio.h>

#include "proto/error.h"
#include "server/runtime/scheduling/scheduler.h"

enum { LATENCY_BUCKETS = 13 };

struct metrics {
    _Atomic uint64_t requests[STATUS_COUNT];
    _Atomic uint64_t latency[LATENCY_BUCKETS], latency_nanoseconds;
    _Atomic uint64_t connections, leases, names, jobs, host_bytes;
};

void metrics_count_request(struct metrics *metrics, enum status status, uint64_t nanoseconds);
/* Writes these counters and those of each device, in Prometheus's text format. */
void metrics_write(const struct metrics *metrics, const struct scheduler *scheduler, bool ready,
                   FILE *out);
