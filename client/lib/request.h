/* A request and its jobs: job.c builds them, and request.c sends them and reads the reply. */
#pragma once

#include "client/lib/call.h"
#include "client/lib/graph.h"

struct c32_prepared {
    c32_conn *conn;
    struct snapshot snapshot;
    uint64_t handle;
};

/* Data that the caller bound, on its way to becoming an array. */
struct upload {
    C32__V1__Binding *binding;
    c32_type type;
    const void *data;
    size_t size;
    c32_array array; /* if it was too large for the request, and went ahead of it */
};

/* A binding to an output of an earlier job, whose place in the list is only known on sending. */
struct link {
    C32__V1__Earlier *earlier;
    const c32_job *job;
};

struct result {
    c32_type type;
    void *data; /* from malloc, if it was fetched */
};

struct c32_job {
    c32_request *request;
    struct snapshot snapshot;
    C32__V1__Run run;
    LIST(C32__V1__Binding *) bindings;
    LIST(struct upload) uploads;
    LIST(struct link) links;
    struct result *results; /* one for each output */

    size_t command;            /* the place of its run in the list */
    C32__V1__Outcome *outcome; /* NULL unless it has succeeded */
    c32_info *report;          /* made when it is first asked for */
};

struct c32_request {
    struct sticky sticky; /* its error is the request's result too */
    c32_conn *conn;
    LIST(c32_job *) jobs;
    uint32_t deadline_ms;
    enum { BUILDING, SENT, FINISHED } state;
    struct call *call;
};

#define REQUEST_GUARD(request, failed) STICKY_GUARD((request) ? &(request)->sticky : NULL, failed)

/* A copy of a message, in the request's arena. Inside its guard. */
#define KEEP(request, ...)                                                                         \
    ((__typeof__(__VA_ARGS__) *)arena_copy(&(request)->sticky.arena, &(__VA_ARGS__),               \
                                           sizeof(__VA_ARGS__)))

/* Gives up with this thread's last failure, unless the status is C32_OK. Inside the guard. */
void request_require(c32_request *request, c32_status status);
