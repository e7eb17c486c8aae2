#include "client/lib/connection/sequence.h"

#include <stdlib.h>

/* ---- Ordered requests ---- */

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

/* ---- Releases ---- */

void sequence_release(c32_conn *conn, uint64_t handle)
{
    struct releases *releases = &conn->releases;
    pthread_mutex_lock(&conn->mutex);
    if (releases->count == releases->capacity) {
        size_t capacity = 2 * releases->capacity + 16;
        uint64_t *handles = realloc(releases->handles, capacity * sizeof *handles);
        if (handles) {
            releases->handles = handles;
            releases->capacity = capacity;
        }
    }
    if (releases->count < releases->capacity) /* otherwise the end of the lease frees it */
        releases->handles[releases->count++] = handle;
    if (!releases->watched)
        pthread_cond_signal(&conn->wake_keepalive);
    releases->recent = releases->watched = true;
    pthread_mutex_unlock(&conn->mutex);
}

void sequence_take_releases(c32_conn *conn, struct outgoing *outgoing)
{
    struct releases *releases = &conn->releases;
    pthread_mutex_lock(&conn->mutex);
    if (releases->count && (outgoing->is_latest || !conn->open_ordered)) {
        outgoing->releases = releases->handles;
        outgoing->release_count = releases->count;
        releases->handles = NULL;
        releases->count = releases->capacity = 0;
        releases->flushes++;
    }
    pthread_mutex_unlock(&conn->mutex);
}

void sequence_end_releases(c32_conn *conn, const struct outgoing *outgoing, bool sent)
{
    for (size_t i = 0; !sent && i < outgoing->release_count; i++)
        sequence_release(conn, outgoing->releases[i]);
    free(outgoing->releases);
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
