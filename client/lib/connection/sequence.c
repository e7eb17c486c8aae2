#include "client/lib/connection/sequence.h"

/* The caller holds conn->sequence_mutex. */
static c32_status send_next(c32_conn *conn, struct outgoing *outgoing, struct remote_call **call)
{
    pthread_mutex_lock(&conn->mutex);
    outgoing->follows = conn->open_ordered++ > 0;
    pthread_mutex_unlock(&conn->mutex);
    outgoing->sequence = conn->last_sequence + 1;
    outgoing->is_latest = true;
    c32_status status = call_start(conn, outgoing, call);
    if (status) {
        sequence_close(conn, outgoing->sequence, false);
        outgoing->sequence = 0;
    } else {
        conn->last_sequence++;
    }
    return status;
}

c32_status sequence_send(c32_conn *conn, struct outgoing *outgoing, struct remote_call **call)
{
    pthread_mutex_lock(&conn->sequence_mutex);
    c32_status status = send_next(conn, outgoing, call);
    pthread_mutex_unlock(&conn->sequence_mutex);
    return status;
}

static void let_finish(struct remote_call *call)
{
    call->let_finish = true;
    call_abandon(call);
}

void sequence_close(c32_conn *conn, uint64_t sequence, bool failed)
{
    pthread_mutex_lock(&conn->mutex);
    bool others_wait = conn->open_ordered > 1;
    pthread_mutex_unlock(&conn->mutex);
    if (failed && others_wait) {
        struct error kept = *failure_last();
        struct remote_call *call;
        if (call_start(conn, &(struct outgoing){.control = true, .sequence = sequence}, &call) ==
            C32_OK)
            let_finish(call);
        *failure_last() = kept;
    }
    pthread_mutex_lock(&conn->mutex);
    conn->open_ordered--;
    pthread_mutex_unlock(&conn->mutex);
}

void sequence_flush_releases(c32_conn *conn)
{
    if (pthread_mutex_trylock(&conn->sequence_mutex) != 0)
        return; /* a request is being sent */
    struct outgoing outgoing = {.control = true};
    struct remote_call *call;
    if (send_next(conn, &outgoing, &call) == C32_OK) {
        let_finish(call);
        sequence_close(conn, outgoing.sequence, false);
    }
    pthread_mutex_unlock(&conn->sequence_mutex);
}
