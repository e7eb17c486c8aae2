/* The thread that looks after a connection while its user does not. */
#include "client/lib/call.h"

enum { ORPHAN_MS = 50, RENEWALS_PER_LEASE = 4 };

static bool is_closing(c32_conn *conn)
{
    pthread_mutex_lock(&conn->mutex);
    bool closing = conn->closing;
    pthread_mutex_unlock(&conn->mutex);
    return closing;
}

/* A server that leaves this unanswered for a whole lease is cut off, so that no wait lasts for
 * ever on a TCP connection whose other end has vanished. */
static void renew_lease(c32_conn *conn, nng_pipe pipe)
{
    struct call *call;
    if (call_start(conn, &(struct outgoing){.control = true}, &call) != C32_OK)
        return;
    /* Counted in polls and not by the clock, so that time spent suspended does not count. */
    for (int64_t waited_ms = 0; !call_poll(call, ORPHAN_MS) && !is_closing(conn);)
        if ((waited_ms += ORPHAN_MS) > conn->limits.lease_ms) {
            nng_pipe_close(pipe);
            break;
        }
    call_free(call);
}

/* Cancels each time, since a cancel can overtake its request. Those still in flight come back. */
static void settle(c32_conn *conn, struct call *orphans)
{
    while (orphans) {
        struct call *orphan = orphans;
        orphans = orphan->next;
        if (!orphan->wanted && !call_poll(orphan, 0) && !is_closing(conn))
            call_cancel(orphan);
        call_abandon(orphan);
    }
}

void *keeper_main(void *context)
{
    c32_conn *conn = context;
    int64_t period_ms = conn->limits.lease_ms / RENEWALS_PER_LEASE + 1;
    int64_t renew_at_ms = clock_ms() + period_ms;
    pthread_mutex_lock(&conn->mutex);
    while (!conn->closing) {
        if (!conn->lease_stale)
            conn_sleep(conn, &conn->keeper_needed,
                       conn->orphans ? clock_ms() + ORPHAN_MS : renew_at_ms);
        bool due = conn->lease_stale || clock_ms() >= renew_at_ms;
        bool reachable = !conn->lost_at_ms && !conn->closing;
        struct call *orphans = conn->orphans;
        nng_pipe pipe = conn->pipe;
        conn->orphans = NULL;
        conn->lease_stale = false;
        pthread_mutex_unlock(&conn->mutex);

        settle(conn, orphans);
        if (due && reachable)
            renew_lease(conn, pipe);
        if (due)
            renew_at_ms = clock_ms() + period_ms;
        pthread_mutex_lock(&conn->mutex);
    }
    pthread_mutex_unlock(&conn->mutex);
    return NULL;
}
