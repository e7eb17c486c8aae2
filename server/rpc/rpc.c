#include "server/rpc/rpc.h"

#include <nng/protocol/reqrep0/rep.h>
#include <stdlib.h>

#include "proto/frame.h"
#include "server/base/log.h"
#include "server/rpc/origin.h"
#include "server/rpc/rings.h"

enum {
    MAX_CONNECTIONS = 4096,
    RECEIVERS = 4,
    MAX_SPARE_CHANNELS = 256,
    /* A client is disconnected if it reads no reply for this long. A local one has no time limit,
     * since it may only be paused. */
    SEND_TIMEOUT_MS = 20000,
    /* NNG reports a reply as sent once it has begun to write it. This allows time to finish. */
    FLUSH_NANOSECONDS = 250 * 1000 * 1000,
    REQUEST_ID_BYTES = 4,
};

/* An NNG thread creates it, and adds it to and removes it from the table. Only the loop's thread
 * uses the other fields, and frees it. */
struct connection {
    struct rpc *rpc;
    struct table_entry entry; /* keyed by the pipe's id */
    struct message closed;
    struct ring_owner client;
    bool may_pause, unix_socket;
};

/* An NNG context, which receives a request, sends its reply, and is then used again. */
struct channel {
    struct exchange exchange;
    struct rpc *rpc;
    nng_ctx context;
    nng_aio *aio;
    nng_pipe pipe;
    nng_duration send_timeout;
    nng_msg *frame;
    struct message message;
    bool received;
    STAILQ_ENTRY(channel) link;
};

struct rpc {
    struct service *service;
    struct mailbox *mailbox;
    const struct security *security;
    nng_socket socket;
    struct rings rings;
    bool closing;

    uv_mutex_t mutex; /* guards the table */
    struct table connections;

    STAILQ_HEAD(, channel) receivers, spare;
    int spares, receiving, answering, peers;
    uint64_t last_reply;
};

/* ---- Connections ---- */

/* The caller holds the mutex. */
static struct connection *look_up(struct rpc *rpc, nng_pipe pipe)
{
    struct table_entry *entry = table_find(&rpc->connections, (uint64_t)nng_pipe_id(pipe));
    return entry ? CONTAINER_OF(entry, struct connection, entry) : NULL;
}

/* NULL once the pipe has closed. The result stays valid without the mutex, because the loop's
 * thread, which calls this, is also the one that frees connections. */
static struct connection *connection_of(struct rpc *rpc, nng_pipe pipe)
{
    uv_mutex_lock(&rpc->mutex);
    struct connection *connection = look_up(rpc, pipe);
    uv_mutex_unlock(&rpc->mutex);
    return connection;
}

static void on_closed(struct message *message)
{
    struct connection *connection = CONTAINER_OF(message, struct connection, closed);
    ring_link_close(connection->client.link);
    if (connection->client.peer) {
        service_disconnect(connection->rpc->service, connection->client.peer);
        connection->rpc->peers--;
    }
    free(connection);
}

static void on_pipe_added(nng_pipe pipe, nng_pipe_ev event, void *context)
{
    (void)event;
    struct rpc *rpc = context;
    uv_mutex_lock(&rpc->mutex);
    struct connection *connection =
        rpc->connections.count < MAX_CONNECTIONS ? calloc(1, sizeof *connection) : NULL;
    if (connection) {
        connection->rpc = rpc;
        connection->client.pipe = pipe;
        connection->closed.deliver = on_closed;
        table_add(&rpc->connections, &connection->entry, (uint64_t)nng_pipe_id(pipe));
    }
    uv_mutex_unlock(&rpc->mutex);
    if (!connection)
        nng_pipe_close(pipe);
}

static void on_pipe_removed(nng_pipe pipe, nng_pipe_ev event, void *context)
{
    (void)event;
    struct rpc *rpc = context;
    uv_mutex_lock(&rpc->mutex);
    struct connection *connection = look_up(rpc, pipe);
    if (connection)
        table_remove(&rpc->connections, &connection->entry);
    uv_mutex_unlock(&rpc->mutex);
    if (connection)
        mailbox_post(rpc->mailbox, &connection->closed);
}

/* ---- Channels ---- */

static void on_received(struct message *message);

static void on_aio(void *context)
{
    struct channel *channel = context;
    mailbox_post(channel->rpc->mailbox, &channel->message);
}

static void free_channel(struct channel *channel)
{
    nng_aio_free(channel->aio);
    nng_ctx_close(channel->context);
    free(channel);
}

static struct channel *take_channel(struct rpc *rpc)
{
    struct channel *channel = STAILQ_FIRST(&rpc->spare);
    if (channel) {
        STAILQ_REMOVE_HEAD(&rpc->spare, link);
        rpc->spares--;
        return channel;
    }
    if (!(channel = calloc(1, sizeof *channel)))
        return NULL;
    channel->rpc = rpc;
    if (nng_aio_alloc(&channel->aio, on_aio, channel) == 0 &&
        nng_ctx_open(&channel->context, rpc->socket) == 0)
        return channel;
    free_channel(channel);
    return NULL;
}

/* Keeps RECEIVERS channels waiting for requests. If there is no memory for a new channel, requests
 * queue in NNG until one is recycled. */
static void keep_receiving(struct rpc *rpc)
{
    for (struct channel *channel;
         !rpc->closing && rpc->receiving < RECEIVERS && (channel = take_channel(rpc));) {
        rpc->receiving++;
        channel->received = false;
        STAILQ_INSERT_TAIL(&rpc->receivers, channel, link);
        channel->message.deliver = on_received;
        nng_aio_set_timeout(channel->aio, NNG_DURATION_INFINITE);
        nng_ctx_recv(channel->context, channel->aio);
    }
}

static void recycle(struct channel *channel)
{
    struct rpc *rpc = channel->rpc;
    nng_msg_free(channel->frame);
    channel->frame = NULL;
    if (rpc->spares < MAX_SPARE_CHANNELS) {
        STAILQ_INSERT_HEAD(&rpc->spare, channel, link);
        rpc->spares++;
    } else {
        free_channel(channel);
    }
    keep_receiving(rpc);
}

static void end_exchange(struct channel *channel, bool delivered)
{
    struct rpc *rpc = channel->rpc;
    struct connection *connection = connection_of(rpc, channel->pipe);
    if (connection)
        connection->client.unanswered--;
    if (connection && !delivered)
        nng_pipe_close(channel->pipe);
    rpc->answering--;
    rpc->last_reply = uv_hrtime();
    service_end_exchange(rpc->service, &channel->exchange);
    recycle(channel);
}

static void on_sent(struct message *message)
{
    struct channel *channel = CONTAINER_OF(message, struct channel, message);
    int status = nng_aio_result(channel->aio);
    if (status != 0)
        channel->frame = nng_aio_get_msg(channel->aio);
    if (status == NNG_ETIMEDOUT)
        log_event(LOG_WARNING, 0, "hanging up on a client that reads no replies");
    end_exchange(channel, status == 0);
}

static void *reserve(struct exchange *exchange, size_t bytes)
{
    struct channel *channel = (struct channel *)exchange;
    nng_msg_free(channel->frame);
    channel->frame = NULL;
    return nng_msg_alloc(&channel->frame, bytes) == 0 ? nng_msg_body(channel->frame) : NULL;
}

static void finish(struct exchange *exchange, bool has_reply)
{
    struct channel *channel = (struct channel *)exchange;
    if (!has_reply) {
        end_exchange(channel, false);
        return;
    }
    channel->message.deliver = on_sent;
    nng_aio_set_msg(channel->aio, channel->frame);
    channel->frame = NULL;
    nng_aio_set_timeout(channel->aio, channel->send_timeout);
    nng_ctx_send(channel->context, channel->aio);
}

static bool open_ring(struct exchange *exchange, int memory, int doorbell, struct error *error)
{
    struct channel *channel = (struct channel *)exchange;
    struct rpc *rpc = channel->rpc;
    struct connection *connection = rpc->closing ? NULL : connection_of(rpc, channel->pipe);
    if (!connection)
        return error_set(error, STATUS_CANCELLED, "the connection has closed");
    if (!connection->unix_socket || connection->client.link)
        return error_set(error, STATUS_UNSUPPORTED,
                         "a ring can only be opened once, through an ipc:// socket");
    return ring_link_open(&rpc->rings, &connection->client, memory, doorbell, error);
}

/* Counts the request against its connection, and returns the connection's peer. NULL if the
 * request is to be dropped. */
static struct peer *admit(struct rpc *rpc, struct channel *channel)
{
    nng_pipe pipe = channel->pipe;
    struct connection *connection = rpc->closing ? NULL : connection_of(rpc, pipe);
    if (!connection)
        return NULL;
    if (!connection->client.peer) {
        struct peer_origin origin = origin_of(pipe, rpc->security);
        connection->may_pause = origin.local && !origin.refusal;
        connection->unix_socket = origin.unix_socket;
        connection->client.peer = service_connect(rpc->service, origin);
        rpc->peers += connection->client.peer != NULL;
    }
    if (!connection->client.peer || connection->client.unanswered >= MAX_UNANSWERED) {
        nng_pipe_close(pipe);
        return NULL;
    }
    connection->client.unanswered++;
    channel->send_timeout = connection->may_pause ? NNG_DURATION_INFINITE : SEND_TIMEOUT_MS;
    return connection->client.peer;
}

static void dispatch(struct channel *channel)
{
    struct rpc *rpc = channel->rpc;
    struct peer *peer = NULL;
    rpc->receiving--;
    if (nng_aio_result(channel->aio) == 0) {
        channel->frame = nng_aio_get_msg(channel->aio);
        channel->pipe = nng_msg_get_pipe(channel->frame);
        peer = admit(rpc, channel);
    }
    if (!peer) {
        recycle(channel);
        return;
    }
    channel->exchange = (struct exchange){.peer = peer,
                                          .request = nng_msg_body(channel->frame),
                                          .request_bytes = nng_msg_len(channel->frame),
                                          .reserve = reserve,
                                          .finish = finish,
                                          .open_ring = open_ring};
    rpc->answering++;
    service_receive(rpc->service, &channel->exchange);
    keep_receiving(rpc);
}

/* NNG fills the receiving channels in order, but its threads may report them out of order. They
 * are dispatched as they were filled, so that a cancel or a free never overtakes its request. */
static void on_received(struct message *message)
{
    struct channel *channel = CONTAINER_OF(message, struct channel, message);
    struct rpc *rpc = channel->rpc;
    channel->received = true;
    while ((channel = STAILQ_FIRST(&rpc->receivers)) && channel->received) {
        STAILQ_REMOVE_HEAD(&rpc->receivers, link);
        dispatch(channel);
    }
}

/* ---- The socket ---- */

struct rpc *rpc_open(struct service *service, struct mailbox *mailbox,
                     const struct security *security, struct error *error)
{
    struct rpc *rpc = calloc(1, sizeof *rpc);
    if (!rpc || uv_mutex_init(&rpc->mutex) != 0 || nng_rep0_open(&rpc->socket) != 0) {
        error_format(error, STATUS_NO_MEMORY, "cannot open a socket");
        free(rpc);
        return NULL;
    }
    rpc->service = service;
    rpc->mailbox = mailbox;
    rpc->security = security;
    rings_init(&rpc->rings, service, mailbox);
    STAILQ_INIT(&rpc->receivers);
    STAILQ_INIT(&rpc->spare);
    /* Without a cap, NNG allocates whatever length a client announces. */
    nng_socket_set_size(rpc->socket, NNG_OPT_RECVMAXSZ, FRAME_MAX_BYTES + REQUEST_ID_BYTES);
    nng_pipe_notify(rpc->socket, NNG_PIPE_EV_ADD_PRE, on_pipe_added, rpc);
    nng_pipe_notify(rpc->socket, NNG_PIPE_EV_REM_POST, on_pipe_removed, rpc);
    keep_receiving(rpc);
    return rpc;
}

nng_socket rpc_socket(const struct rpc *rpc)
{
    return rpc->socket;
}

bool rpc_is_flushed(const struct rpc *rpc)
{
    return !rpc->answering && !rpc->rings.answering &&
           (!rpc->peers || uv_hrtime() - rpc->last_reply > FLUSH_NANOSECONDS);
}

void rpc_close(struct rpc *rpc)
{
    if (!rpc)
        return;
    rpc->closing = true;
    rings_close(&rpc->rings);
    nng_close(rpc->socket);
    /* Every pending send and receive now fails, and its channel comes back through the mailbox. */
    for (mailbox_deliver(rpc->mailbox); rpc->receiving || rpc->answering || rpc->rings.answering;
         mailbox_deliver(rpc->mailbox))
        uv_sleep(1);
    while (rpc->spares)
        free_channel(take_channel(rpc));
    table_free(&rpc->connections);
    uv_mutex_destroy(&rpc->mutex);
    free(rpc);
}
