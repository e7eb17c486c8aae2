/* The structs behind c32_request and c32_job. In the client a job is one run of a graph, and a
 * request sends its jobs as one list of commands. job.c builds jobs; request.c sends them and
 * reads the reply.
 *
 * A request owns its jobs, which live in its arena. One thread uses it at a time. */
#pragma once

#include "client/lib/connection/call.h"
#include "client/lib/gpu/mappings.h"
#include "client/lib/graph/graph.h"

struct c32_prepared {
    c32_conn *conn;
    struct snapshot snapshot;
    uint64_t handle;
};

/* Host data that is bound to an input. The program owns the data, which is read on sending. */
struct upload {
    C32__V1__Binding *binding;
    c32_type type;
    const void *data;
    size_t size;
    c32_array array; /* set if the data was too large for the request, and was uploaded first */
};

/* An input that is an earlier job's output. That job's command index is filled in on sending. */
struct dependency {
    C32__V1__Earlier *earlier;
    const c32_job *job;
};

struct job_output {
    c32_type type;
    void *data;            /* from malloc, if it was fetched */
    struct gpu_range into; /* has a mapping if it is fetched into GPU memory */
};

struct c32_job {
    c32_request *request;
    struct snapshot snapshot;
    C32__V1__Run run;
    LIST(C32__V1__Binding *) bindings;
    int default_bindings; /* the first so many give way to a later one of the same name */
    LIST(struct upload) uploads;
    LIST(struct dependency) dependencies;
    struct job_output *results; /* one for each output */

    size_t command;            /* the index of its Run in the command list */
    C32__V1__Outcome *outcome; /* NULL unless it has succeeded */
    c32_info *report;          /* made when it is first asked for */
};

struct c32_request {
    struct sticky sticky; /* its error is the request's result too */
    c32_conn *conn;
    LIST(c32_job *) jobs;
    uint32_t deadline_ms;
    enum { BUILDING, SENT, FINISHED } state;
    struct remote_call *call;
    bool ordered;
    uint64_t sequence; /* while it is ordered, sent and unanswered; otherwise 0 */
};

#define REQUEST_GUARD(request, failed) STICKY_GUARD((request) ? &(request)->sticky : NULL, failed)

/* Copies a value into the request's arena. Only after REQUEST_GUARD. */
#define REQUEST_COPY(request, ...)                                                                 \
    ((__typeof__(__VA_ARGS__) *)arena_copy(&(request)->sticky.arena, &(__VA_ARGS__),               \
                                           sizeof(__VA_ARGS__)))

/* Carries each input that is also an output, except the chunks. Only after REQUEST_GUARD. */
void job_find_carried(c32_job *job, char *const *chunks, size_t chunk_count);

/* Unless the status is C32_OK, makes c32_error() the request's error and jumps to REQUEST_GUARD. */
void request_check(c32_request *request, c32_status status);
