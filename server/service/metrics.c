#include "server/service/metrics.h"

#include <inttypes.h>
#include <math.h>

#include "server/base/log.h"
#include "server/runtime/memory/plan_memory.h"

static const double bucket_seconds[LATENCY_BUCKETS] = {1e-4, 3e-4, 1e-3, 3e-3, 0.01, 0.03,    0.1,
                                                       0.3,  1,    3,    10,   60,   INFINITY};

/* X(name, type, help, value). Values are written as doubles, which is what Prometheus reads. */
#define SERVICE_METRICS(X)                                                                         \
    X("ready", "gauge", "Whether new work is accepted", ready)                                     \
    X("connections", "gauge", "Connections that have made a request", metrics->connections)        \
    X("leases", "gauge", "Clients with a lease", metrics->leases)                                  \
    X("names", "gauge", "Named arrays", metrics->names)                                            \
    X("jobs", "gauge", "Requests that are waiting or running", metrics->jobs)                      \
    X("host_bytes", "gauge", "Host memory held for clients", metrics->host_bytes)                  \
    X("plan_bytes", "gauge", "Host memory of graphs and plans", plan_memory.held)                  \
    X("log_dropped_lines_total", "counter", "Lines of the log that were not read in time",         \
      log_dropped_lines())

#define DEVICE_METRICS(X)                                                                          \
    X("capacity_bytes", "gauge", "Memory that may be used", worker->pool.capacity)                 \
    X("used_bytes", "gauge", "Memory of arrays and running jobs", worker_used_bytes(worker))       \
    X("peak_bytes", "gauge", "The most memory in use at once", pool_usage(&worker->pool).peak)     \
    X("cached_bytes", "gauge", "Memory that is given up on demand", worker_cached_bytes(worker))   \
    X("queued", "gauge", "Tasks that are waiting or running", worker->counters.queued)             \
    X("runs_total", "counter", "Runs and loop steps", worker->counters.runs)                       \
    X("plan_hits_total", "counter", "Plans found in the cache", worker->counters.plan_hits)        \
    X("plan_misses_total", "counter", "Plans that had to be made", worker->counters.plan_misses)   \
    X("kernels_compiled_total", "counter", "Kernels that were in no cache",                        \
      worker->counters.kernels_compiled)                                                           \
    X("compile_seconds_total", "counter", "Time spent planning and compiling",                     \
      worker->counters.compile_nanoseconds * 1e-9)

void metrics_count_request(struct metrics *metrics, enum status status, uint64_t nanoseconds)
{
    int bucket = 0;
    while (nanoseconds * 1e-9 > bucket_seconds[bucket])
        bucket++;
    metrics->requests[status]++;
    metrics->latency[bucket]++;
    metrics->latency_nanoseconds += nanoseconds;
}

static void describe(FILE *out, const char *name, const char *type, const char *help)
{
    fprintf(out, "# HELP c32_%s %s.\n# TYPE c32_%s %s\n", name, help, name, type);
}

static void write_requests(const struct metrics *metrics, FILE *out)
{
    describe(out, "requests_total", "counter", "Requests that were answered, by status");
    for (int status = 0; status < STATUS_COUNT; status++)
        fprintf(out, "c32_requests_total{status=\"%s\"} %" PRIu64 "\n", status_name(status),
                metrics->requests[status]);

    describe(out, "request_seconds", "histogram", "Time from a request's arrival to its reply");
    uint64_t count = 0;
    for (int i = 0; i < LATENCY_BUCKETS; i++) {
        char bound[16];
        snprintf(bound, sizeof bound, isinf(bucket_seconds[i]) ? "+Inf" : "%g", bucket_seconds[i]);
        count += metrics->latency[i];
        fprintf(out, "c32_request_seconds_bucket{le=\"%s\"} %" PRIu64 "\n", bound, count);
    }
    fprintf(out, "c32_request_seconds_sum %.9f\nc32_request_seconds_count %" PRIu64 "\n",
            metrics->latency_nanoseconds * 1e-9, count);
}

void metrics_write(const struct metrics *metrics, const struct scheduler *scheduler, bool ready,
                   FILE *out)
{
    write_requests(metrics, out);
#define X(name, type, help, value)                                                                 \
    describe(out, name, type, help);                                                               \
    fprintf(out, "c32_" name " %.15g\n", (double)(value));
    SERVICE_METRICS(X)
#undef X
#define X(suffix, type, help, value)                                                               \
    describe(out, "device_" suffix, type, help);                                                   \
    for (int i = 0; i < scheduler->count; i++) {                                                   \
        struct worker *worker = scheduler->workers[i];                                             \
        fprintf(out, "c32_device_" suffix "{device=\"%s\"} %.15g\n", worker->name,                 \
                (double)(value));                                                                  \
    }
    DEVICE_METRICS(X)
#undef X
}
