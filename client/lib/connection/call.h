/* A call: one request frame to the server, and its reply.
 *
 * Whoever starts a call owns it until call_free or call_abandon. One thread uses a call at a
 * time, but many calls may be in flight on a connection. A control call is one that the library
 * makes for itself, such as a lease renewal or a cancel. */
#pragma once

#include "client/lib/base/message.h"
#include "client/lib/connection/remote_call.h"

/* A field of the result of command `index`. 0, with c32_error() set, if it is of another kind. */
#define RESULT(call, index, KIND, field)                                                           \
    (call_has_result(call, index, C32__V1__RESULT__KIND_##KIND)                                    \
         ? (call)->reply->results[index]->field                                                    \
         : 0)

#define fail_bad_reply() fail(C32_INTERNAL, "the server's reply does not fit the request")

struct segment {
    const void *data;
    size_t size;
};

/* What to send. The payload is the segments, one after another. */
struct outgoing {
    C32__V1__Command **commands;
    size_t command_count;
    const struct segment *segments;
    size_t segment_count;
    uint32_t deadline_ms;
    bool control; /* does not wait for a free slot, and cannot be interrupted */

    /* As in c32.proto's Request. sequence.c fills these in, and call_start the releases. */
    uint64_t sequence;
    bool follows;
    bool is_latest; /* no ordered request comes after it yet */
    uint64_t *releases;
    size_t release_count;
};

/* Copies all that it sends. Blocks only at the server's limit on requests in flight. */
c32_status call_start(c32_conn *conn, const struct outgoing *outgoing, struct remote_call **call);
/* Waits up to that long. True once call_wait would return at once. */
bool call_poll(struct remote_call *call, int milliseconds);
/* Waits for the reply and returns its status. Also fails on the connection's timeout, on an
 * interrupt, and if the connection is lost. */
c32_status call_wait(struct remote_call *call);
/* Asks the server to cancel the request. */
c32_status call_cancel(const struct remote_call *call);

/* Frees the call, finished or not. Handles in its reply stay valid on the server. */
void call_free(struct remote_call *call);
/* Frees the call and the handles in its reply. One still in flight passes to the keepalive thread,
 * which cancels it. Leaves c32_error() unchanged. */
void call_abandon(struct remote_call *call);

/* Sends one command and waits for it. On success the caller owns *kept, if `kept` is not NULL. */
c32_status call_once(c32_conn *conn, C32__V1__Command *command, struct remote_call **kept);
/* The same, as a control call. If `command` is NULL it only renews the lease. */
c32_status call_control(c32_conn *conn, C32__V1__Command *command, int timeout_ms,
                        struct remote_call **kept);
/* Sends one command whose result is a handle, and waits for it. */
c32_status call_for_handle(c32_conn *conn, C32__V1__Command *command, uint64_t *handle);
c32_status call_free_handle(c32_conn *conn, uint64_t handle);
/* Frees a handle during a clean-up: ignores 0 and failures, and leaves c32_error() unchanged. */
void call_drop_handle(c32_conn *conn, uint64_t handle);

bool call_has_result(const struct remote_call *call, size_t index, C32__V1__Result__KindCase kind);
/* The array's data in the reply's payload. NULL, with c32_error() set, unless it has that size. */
const uint8_t *call_payload(const struct remote_call *call, const C32__V1__Array *array,
                            size_t size);
