/* The state of one call, which call.c shares with the ring. call.h says who owns it. */
#pragma once

#include <sys/queue.h>

#include "client/lib/connection/conn.h"
#include "proto/ring.h"

struct remote_call {
    c32_conn *conn;
    uint64_t tag;
    bool control;
    int timeout_ms;
    bool done;                /* under conn->mutex: its reply has come, or never will */
    bool let_finish;          /* do not cancel it when it is abandoned */
    struct remote_call *next; /* in conn->abandoned */

    /* Through the socket. */
    nng_ctx context;
    nng_aio *sending, *receiving;

    /* Through the ring. The reply's id is 0 unless one came. */
    bool through_ring;
    TAILQ_ENTRY(remote_call) ring_link;
    struct ring_frame ring_reply;

    /* Set when call_wait has read the reply. */
    struct arena arena;
    struct frame frame;
    C32__V1__Reply *reply; /* NULL if none came */
};

/* For the transports, which hold conn->mutex. */
static inline void call_mark_done(struct remote_call *call)
{
    call->done = true;
    call->conn->in_flight -= !call->control;
}
