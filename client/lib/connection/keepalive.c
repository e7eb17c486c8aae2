#include "client/lib/connection/keepalive.h"

#include "client/lib/connection/call.h"
#include "client/lib/connection/sequence.h"

enum { POLL_MS = 50, RELEASE_MS = 10, RENEWALS_PER_LEASE = 4 };

static bool is_closing(c32_conn *conn)
{
    pthread_mutex_lock(&conn->mutex);
    bool closing = conn->closing;
    pthread_mutex_unlock(&conn->mutex);
    return closing;
}

static bool has_abandoned(c32_conn *conn)
{
    pthread_mutex_lock(&conn->mutex);
    bool any = conn->abandoned != NULL;
    pthread_mutex_unlock(&conn->mutex);
    return any;
}

/* Sends an empty request. If no reply comes for a whole lease, closes the pipe, so that no call
 * waits for ever on a TCP connection whose other end has vanished. */
static void renew_lease(c32_conn *conn, nng_pipe pipe)
{
    struct remote_call *call;
    if (call_start(conn, &(struct outgoing){.control = true}, &call) != C32_OK)
        return;
    /* Counted in polls and not by the clock, so that time spent suspended does not count. */
    for (int64_t waited_ms = 0; !call_poll(call, POLL_MS) && !is_closing(conn);)
        if ((waited_ms += POLL_MS) > conn->limits.lease_ms) {
            nng_pipe_close(pipe);
            break;
        }
    call_free(call);
}

/* Frees the calls that have finished, and puts the others back on the list. The cancel is repeated
 * on each pass, since it may reach the server before its request does. */
static void reap_abandoned(c32_conn *conn, struct remote_call *abandoned)
{
    while (abandoned) {
        struct remote_call *call = abandoned;
        abandoned = call->next;
        if (!call->let_finish && !call_poll(call, 0) && !is_closing(conn))
            call_cancel(call);
        call_abandon(call);
    }
}

void *keepalive_main(void *context)
{
    c32_conn *conn = context;
    int64_t period_ms = conn->limits.lease_ms / RENEWALS_PER_LEASE + 1;
    int64_t renew_at_ms = clock_ms() + period_ms;
    pthread_mutex_lock(&conn->mutex);
    while (!conn->closing) {
        struct releases *releases = &conn->releases;
        uint64_t flushes = releases->flushes;
        bool had_releases = releases->count > 0;
        releases->watched = releases->recent || had_releases;
        releases->recent = false;
        if (!conn->reconnected)
            conn_wait(conn, &conn->wake_keepalive,
                      releases->watched ? clock_ms() + RELEASE_MS
                      : conn->abandoned ? clock_ms() + POLL_MS
                                        : renew_at_ms);
        bool no_request_came = had_releases && releases->flushes == flushes;
        bool due = conn->reconnected || clock_ms() >= renew_at_ms;
        bool reachable = !conn->lost_at_ms && !conn->closing;
        struct remote_call *abandoned = conn->abandoned;
        nng_pipe pipe = conn->pipe;
        conn->abandoned = NULL;
        conn->reconnected = false;
        pthread_mutex_unlock(&conn->mutex);

        reap_abandoned(conn, abandoned);
        if (no_request_came && reachable && !has_abandoned(conn)) /* such as the last flush */
            sequence_flush_releases(conn);
        if (due && reachable)
            renew_lease(conn, pipe);
        if (due)
            renew_at_ms = clock_ms() + period_ms;
        pthread_mutex_lock(&conn->mutex);
    }
    pthread_mutex_unlock(&conn->mutex);
    return NULL;
}
