#include "client/lib/connection/call.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/lib/connection/local_ring.h"
#include "client/lib/connection/releases.h"

enum {
    POLL_MS = 50,      /* between checks for an interrupt or a lost connection */
    REDIAL_MS = 3000,  /* how long an unsent request waits for the connection to come back */
    CONTROL_MS = 1000, /* how long a clean-up waits for its reply */
    CONTROL_SLOTS = 2, /* how much of the limit on requests in flight is reserved */
};

/* ---- Sending ---- */

/* Waits until some call may have become done, or until that time. The caller holds conn->mutex. */
static void await_replies(c32_conn *conn, int64_t until_ms)
{
    if (local_ring_is_open(conn))
        local_ring_wait(conn, until_ms);
    else
        conn_wait(conn, &conn->answered, until_ms);
}

/* Runs on an NNG thread. */
static void on_reply(void *context)
{
    struct remote_call *call = context;
    c32_conn *conn = call->conn;
    pthread_mutex_lock(&conn->mutex);
    call_mark_done(call);
    pthread_mutex_unlock(&conn->mutex);
    pthread_cond_broadcast(&conn->answered);
}

/* A request's frame, in the form that its transport takes: one of these is set. */
struct packed {
    nng_msg *message;
    struct queued_frame *queued;
};

/* Returns where the frame's bytes go, or NULL. */
static void *allocate_frame(c32_conn *conn, size_t size, struct packed *frame)
{
    pthread_mutex_lock(&conn->mutex);
    bool has_ring = local_ring_is_open(conn);
    pthread_mutex_unlock(&conn->mutex);
    if (!has_ring)
        return nng_msg_alloc(&frame->message, size) == 0 ? nng_msg_body(frame->message) : NULL;
    if (!(frame->queued = malloc(sizeof *frame->queued + size)))
        return NULL;
    frame->queued->size = size;
    return frame->queued->bytes;
}

static c32_status pack(const struct remote_call *call, const struct outgoing *outgoing,
                       struct packed *frame)
{
    const c32_conn *conn = call->conn;
    C32__V1__Request request =
        MESSAGE(Request, request, .n_commands = outgoing->command_count,
                .commands = outgoing->commands, .lease = conn->lease, .token = conn->token,
                .tag = call->tag, .deadline_ms = outgoing->deadline_ms,
                .sequence = outgoing->sequence, .follows = outgoing->follows,
                .releases = outgoing->releases, .n_releases = outgoing->release_count);
    if (request.n_commands > conn->limits.commands)
        return fail(C32_LIMIT, "the request has %zu commands, and the server takes %u",
                    request.n_commands, conn->limits.commands);
    size_t size = frame_head_bytes(&request.base);
    for (size_t i = 0; i < outgoing->segment_count; i++)
        size += outgoing->segments[i].size;
    /* The server would drop the connection without saying why. */
    if (size > conn->limits.frame_bytes)
        return fail(C32_LIMIT, "the request has %zu bytes, and the server takes %" PRIu64, size,
                    conn->limits.frame_bytes);
    void *bytes = allocate_frame(call->conn, size, frame);
    if (!bytes)
        return fail_no_memory();
    uint8_t *end = frame_pack(&request.base, bytes);
    for (size_t i = 0; i < outgoing->segment_count; i++)
        if (outgoing->segments[i].size)
            end = mempcpy(end, outgoing->segments[i].data, outgoing->segments[i].size);
    return C32_OK;
}

/* The caller holds conn->mutex. */
static bool server_is_gone(const c32_conn *conn)
{
    return conn->lost_at_ms && (conn->daemon.pid || clock_ms() - conn->lost_at_ms > REDIAL_MS);
}

static c32_status fail_disconnected(const c32_conn *conn)
{
    if (conn->daemon.pid)
        return fail(C32_UNAVAILABLE, "the private daemon stopped");
    return fail(C32_UNAVAILABLE,
                "lost the connection to %s: the server stopped or restarted, or the network failed",
                conn->url);
}

/* The caller must not hold conn->mutex, since this runs the program's interrupt callback. */
static c32_status check_timeout_and_interrupt(const struct remote_call *call, int64_t began_ms)
{
    const c32_conn *conn = call->conn;
    if (call->timeout_ms > 0 && clock_ms() - began_ms >= call->timeout_ms)
        return fail(C32_TIMEOUT, "no reply from %s in %d ms", conn->url, call->timeout_ms);
    if (!call->control && conn->interrupted && conn->interrupted(conn->interrupt_context))
        return fail(C32_CANCELLED, "interrupted");
    return C32_OK;
}

static c32_status wait_for_slot(struct remote_call *call)
{
    c32_conn *conn = call->conn;
    unsigned slots = conn->limits.requests_in_flight;
    slots = slots > CONTROL_SLOTS ? slots - CONTROL_SLOTS : 1;
    c32_status status = C32_OK;
    for (int64_t began_ms = clock_ms(); !status;) {
        pthread_mutex_lock(&conn->mutex);
        if (conn->in_flight >= slots)
            await_replies(conn, clock_ms() + POLL_MS);
        bool has_slot = conn->in_flight < slots, gone = server_is_gone(conn);
        conn->in_flight += has_slot;
        pthread_mutex_unlock(&conn->mutex);
        if (has_slot)
            break;
        status = gone ? fail_disconnected(conn) : check_timeout_and_interrupt(call, began_ms);
    }
    return status;
}

static bool open_context(struct remote_call *call)
{
    return nng_aio_alloc(&call->sending, NULL, NULL) == 0 &&
           nng_aio_alloc(&call->receiving, on_reply, call) == 0 &&
           nng_ctx_open(&call->context, call->conn->socket) == 0;
}

/* Takes over the frame. */
static void send_frame(struct remote_call *call, struct packed frame)
{
    if (frame.queued) {
        pthread_mutex_lock(&call->conn->mutex);
        local_ring_send(call, frame.queued);
        pthread_mutex_unlock(&call->conn->mutex);
        return;
    }
    /* REQ lets the receive be posted at once, which saves a hop between threads. */
    nng_aio_set_msg(call->sending, frame.message);
    nng_ctx_send(call->context, call->sending);
    nng_ctx_recv(call->context, call->receiving);
}

static c32_status start(c32_conn *conn, const struct outgoing *outgoing, int timeout_ms,
                        struct remote_call **started)
{
    struct remote_call *call = malloc(sizeof *call);
    if (!call)
        return fail_no_memory();
    *call = (struct remote_call){.conn = conn,
                                 .tag = ++conn->last_number,
                                 .control = outgoing->control,
                                 .timeout_ms = timeout_ms,
                                 .arena.limit = FRAME_ARENA_BYTES};
    struct packed frame = {0};
    c32_status status = pack(call, outgoing, &frame);
    if (!status && frame.message && !open_context(call))
        status = fail_no_memory();
    if (status || (!call->control && (status = wait_for_slot(call)))) {
        nng_msg_free(frame.message);
        free(frame.queued);
        call_free(call);
        return status;
    }
    send_frame(call, frame);
    *started = call;
    return C32_OK;
}

c32_status call_start(c32_conn *conn, const struct outgoing *outgoing, struct remote_call **call)
{
    c32_status status = conn_check(conn);
    if (status)
        return status;
    struct outgoing whole = *outgoing;
    whole.release_count = releases_take(conn, whole.is_latest, &whole.releases);
    status = start(conn, &whole, conn->timeout_ms, call);
    for (size_t i = 0; status && i < whole.release_count; i++)
        releases_add(conn, whole.releases[i]);
    free(whole.releases);
    return status;
}

/* ---- Receiving ---- */

bool call_poll(struct remote_call *call, int milliseconds)
{
    c32_conn *conn = call->conn;
    int64_t until_ms = clock_ms() + milliseconds;
    pthread_mutex_lock(&conn->mutex);
    if (!call->done)
        local_ring_receive(conn);
    for (int64_t now; !call->done && !server_is_gone(conn) && (now = clock_ms()) < until_ms;)
        await_replies(conn, now + POLL_MS < until_ms ? now + POLL_MS : until_ms);
    bool done = call->done, gone = server_is_gone(conn);
    if (gone && !done && call->through_ring)
        local_ring_forget(call);
    pthread_mutex_unlock(&conn->mutex);
    if (gone && !done && !call->through_ring) {
        nng_aio_cancel(call->receiving);
        nng_aio_wait(call->receiving);
    }
    return done || gone;
}

/* The reply's bytes, of a call that is done. False if none came. */
static bool find_reply(const struct remote_call *call, struct segment *reply)
{
    if (call->through_ring) {
        *reply = (struct segment){call->ring_reply.bytes, call->ring_reply.size};
        return call->ring_reply.id != 0;
    }
    if (nng_aio_result(call->receiving) != 0)
        return false;
    nng_msg *message = nng_aio_get_msg(call->receiving);
    *reply = (struct segment){nng_msg_body(message), nng_msg_len(message)};
    return true;
}

static c32_status read_reply(struct remote_call *call)
{
    struct segment bytes;
    if (!find_reply(call, &bytes))
        return fail_disconnected(call->conn);
    if (!bytes.data)
        return fail_no_memory();
    struct error error;
    if (!call->reply && !frame_unpack(&call->arena, &c32__v1__reply__descriptor, bytes.data,
                                      bytes.size, &call->frame, &error))
        return error.status == STATUS_INVALID
                   ? fail(C32_INTERNAL, "cannot read the server's reply: %s", error.text)
                   : fail_no_memory();
    call->reply = (C32__V1__Reply *)call->frame.message;
    c32_status status = (c32_status)call->reply->status;
    if (status) {
        failure_format(status, "%s", call->reply->error);
        if ((unsigned)call->reply->error_kind < ERROR_KIND_COUNT)
            failure_last()->kind = (enum error_kind)call->reply->error_kind;
    }
    return status;
}

c32_status call_wait(struct remote_call *call)
{
    int poll_ms = call->timeout_ms > 0 && call->timeout_ms < POLL_MS ? call->timeout_ms : POLL_MS;
    for (int64_t began_ms = clock_ms(); !call_poll(call, poll_ms);) {
        c32_status status = check_timeout_and_interrupt(call, began_ms);
        if (status)
            return status;
    }
    return read_reply(call);
}

bool call_has_result(const struct remote_call *call, size_t index, C32__V1__Result__KindCase kind)
{
    const C32__V1__Reply *reply = call->reply;
    bool found = reply && index < reply->n_results && reply->results[index]->kind_case == kind;
    if (!found)
        (void)fail_bad_reply();
    return found;
}

const uint8_t *call_payload(const struct remote_call *call, const C32__V1__Array *array,
                            size_t size)
{
    const C32__V1__Span *span = array->data ? array->data : &MESSAGE(Span, span);
    struct error error;
    if (span->length == size && span_check(span, call->frame.payload_bytes, &error))
        return call->frame.payload + span->offset;
    (void)fail_bad_reply();
    return NULL;
}

/* ---- Ending ---- */

static void leave_ring(struct remote_call *call)
{
    pthread_mutex_lock(&call->conn->mutex);
    if (!call->done)
        local_ring_forget(call);
    pthread_mutex_unlock(&call->conn->mutex);
    free(call->ring_reply.bytes);
}

static void close_context(struct remote_call *call)
{
    nng_aio_stop(call->receiving);
    nng_aio_stop(call->sending);
    if (call->context.id)
        nng_ctx_close(call->context);
    if (call->done && nng_aio_result(call->sending) != 0)
        nng_msg_free(nng_aio_get_msg(call->sending));
    if (call->done && nng_aio_result(call->receiving) == 0)
        nng_msg_free(nng_aio_get_msg(call->receiving));
    nng_aio_free(call->sending);
    nng_aio_free(call->receiving);
}

void call_free(struct remote_call *call)
{
    if (!call)
        return;
    if (call->through_ring)
        leave_ring(call);
    else
        close_context(call);
    arena_free(&call->arena);
    free(call);
}

c32_status call_free_handle(c32_conn *conn, uint64_t handle)
{
    return call_once(conn, &FREE_COMMAND(handle), NULL);
}

void call_drop_handle(c32_conn *conn, uint64_t handle)
{
    if (!handle || conn_forked())
        return;
    struct error kept = *failure_last();
    call_control(conn, &FREE_COMMAND(handle), CONTROL_MS, NULL);
    *failure_last() = kept;
}

static void drop_handles(c32_conn *conn, const C32__V1__Result *result)
{
    if (result->kind_case == C32__V1__RESULT__KIND_HANDLE)
        call_drop_handle(conn, result->handle);
    if (result->kind_case == C32__V1__RESULT__KIND_ARRAY)
        call_drop_handle(conn, result->array->handle);
    if (result->kind_case != C32__V1__RESULT__KIND_OUTCOME)
        return;
    for (size_t i = 0; i < result->outcome->n_outputs; i++)
        if (result->outcome->outputs[i]->handle >> 63) /* a reserved one is the program's */
            call_drop_handle(conn, result->outcome->outputs[i]->handle);
    if (result->outcome->stream)
        call_drop_handle(conn, result->outcome->stream->state);
}

void call_abandon(struct remote_call *call)
{
    if (!call || conn_forked())
        return;
    c32_conn *conn = call->conn;
    if (!call_poll(call, 0)) {
        pthread_mutex_lock(&conn->mutex);
        call->next = conn->abandoned;
        conn->abandoned = call;
        if (!call->next) /* otherwise the thread is already polling the list */
            pthread_cond_signal(&conn->wake_keepalive);
        pthread_mutex_unlock(&conn->mutex);
        return;
    }
    if (!call->reply) {
        struct error kept = *failure_last();
        read_reply(call);
        *failure_last() = kept;
    }
    for (size_t i = 0; call->reply && i < call->reply->n_results; i++)
        drop_handles(conn, call->reply->results[i]);
    call_free(call);
}

/* ---- Single commands ---- */

static c32_status finish(struct remote_call *call, struct remote_call **kept)
{
    c32_status status = call_wait(call);
    if (status && !call->control)
        call_abandon(call);
    else if (status || !kept)
        call_free(call);
    else
        *kept = call;
    return status;
}

c32_status call_once(c32_conn *conn, C32__V1__Command *command, struct remote_call **kept)
{
    struct remote_call *call;
    struct outgoing outgoing = {.commands = &command, .command_count = 1};
    return call_start(conn, &outgoing, &call) ?: finish(call, kept);
}

c32_status call_control(c32_conn *conn, C32__V1__Command *command, int timeout_ms,
                        struct remote_call **kept)
{
    struct remote_call *call;
    struct outgoing outgoing = {.commands = &command, .command_count = !!command, .control = true};
    return start(conn, &outgoing, timeout_ms, &call) ?: finish(call, kept);
}

c32_status call_for_handle(c32_conn *conn, C32__V1__Command *command, uint64_t *handle)
{
    struct remote_call *call;
    c32_status status = call_once(conn, command, &call);
    if (status)
        return status;
    *handle = RESULT(call, 0, HANDLE, handle);
    call_free(call);
    return *handle ? C32_OK : C32_INTERNAL;
}

c32_status call_cancel(const struct remote_call *call)
{
    C32__V1__Cancel cancel =
        MESSAGE(Cancel, cancel, .which_case = C32__V1__CANCEL__WHICH_TAG, .tag = call->tag);
    return call_control(call->conn, &COMMAND(CANCEL, .cancel = &cancel), CONTROL_MS, NULL);
}
