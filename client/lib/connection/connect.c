/* Opens and closes a connection: the socket, the lease, the keepalive thread and, if one is asked
 * for, a private daemon. */
#include <errno.h>
#include <limits.h>
#include <nng/nng.h>
#include <nng/protocol/reqrep0/req.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

#include "client/lib/connection/call.h"
#include "client/lib/connection/descriptors.h"
#include "client/lib/connection/keepalive.h"
#include "client/lib/connection/local_ring.h"
#include "client/lib/connection/shared_memory.h"
#include "client/lib/connection/tls.h"
#include "proto/address.h"

enum { REDIAL_MIN_MS = 10, REDIAL_MAX_MS = 250, HELLO_MS = 10000, GOODBYE_MS = 1000 };

static void start_nng(void)
{
    pthread_atfork(NULL, NULL, conn_note_fork);
    /* By default NNG uses up to 16 threads in rotation, so each reply would wake one that had long
     * been asleep. With 2, the minimum, a round trip is a third shorter. */
    nng_init_set_parameter(NNG_INIT_MAX_TASK_THREADS, 2);
    nng_init_set_parameter(NNG_INIT_MAX_EXPIRE_THREADS, 1);
    sigset_t before = block_signals();
    nng_socket first; /* NNG starts its threads when the first socket opens */
    if (nng_req0_open(&first) == 0)
        nng_close(first);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

/* ---- Connecting ---- */

static void on_pipe(nng_pipe pipe, nng_pipe_ev event, void *context)
{
    c32_conn *conn = context;
    pthread_mutex_lock(&conn->mutex);
    if (event == NNG_PIPE_EV_ADD_POST) {
        conn->reconnected = conn->pipe.id != 0;
        conn->pipe = pipe;
        conn->lost_at_ms = 0;
        pthread_cond_signal(&conn->wake_keepalive);
    } else if (pipe.id == conn->pipe.id) {
        conn->lost_at_ms = clock_ms();
        local_ring_hang_up(conn);
    }
    pthread_mutex_unlock(&conn->mutex);
}

static int open_socket(c32_conn *conn)
{
    int failure = nng_req0_open(&conn->socket);
    nng_socket socket = conn->socket;
    /* Never resend: the server would run the request twice. */
    failure = failure ?: nng_socket_set_ms(socket, NNG_OPT_REQ_RESENDTIME, NNG_DURATION_INFINITE);
    failure = failure ?: nng_socket_set_size(socket, NNG_OPT_RECVMAXSZ, 2 * FRAME_MAX_BYTES);
    failure = failure ?: nng_socket_set_ms(socket, NNG_OPT_RECONNMINT, REDIAL_MIN_MS);
    failure = failure ?: nng_socket_set_ms(socket, NNG_OPT_RECONNMAXT, REDIAL_MAX_MS);
    failure = failure ?: nng_pipe_notify(socket, NNG_PIPE_EV_ADD_POST, on_pipe, conn);
    return failure ?: nng_pipe_notify(socket, NNG_PIPE_EV_REM_POST, on_pipe, conn);
}

static c32_status dial(c32_conn *conn)
{
    int failure = open_socket(conn);
    if (failure)
        return fail(C32_INTERNAL, "cannot open a socket: %s", nng_strerror(failure));
    nng_dialer dialer;
    if ((failure = nng_dialer_create(&dialer, conn->socket, conn->url)))
        return fail(C32_INVALID,
                    "cannot use the server address '%s' (%s): write ipc://PATH, tcp://HOST:PORT "
                    "or tls+tcp://HOST:PORT",
                    conn->url, nng_strerror(failure));
    c32_status status = tls_configure(conn, dialer);
    if (status || !(failure = nng_dialer_start(dialer, 0)))
        return status;
    /* A server that rejects our certificate may just hang up. */
    if (conn->ca_file &&
        (failure == NNG_EPEERAUTH || failure == NNG_ECRYPTO || failure == NNG_ECONNSHUT ||
         failure == NNG_ECONNRESET || failure == NNG_ECLOSED))
        return fail(C32_DENIED,
                    "TLS with %s failed (%s): its certificate must name that host and come from "
                    "%s, and it may want one of ours",
                    conn->url, nng_strerror(failure), conn->ca_file);
    if (failure == NNG_EPERM)
        return fail(C32_DENIED, "cannot connect to %s: %s", conn->url, nng_strerror(failure));
    return fail(C32_UNAVAILABLE, "no server at %s: %s", conn->url, nng_strerror(failure));
}

/* The daemon gives the path as it sees it, but another container may have the folder elsewhere. So
 * if the name is that of the socket that was dialled, it is looked for beside that first. */
static int connect_memory_socket(const char *dialled, const char *given)
{
    char beside[PATH_MAX];
    snprintf(beside, sizeof beside, "%s.memory", dialled);
    int fd = strcmp(basename(beside), basename(given)) == 0 ? shared_connect(beside) : -1;
    return fd >= 0 ? fd : shared_connect(given);
}

static c32_status request_ring(c32_conn *conn, C32__V1__Ring *keys)
{
    return call_control(conn, &COMMAND(RING, .ring = keys), HELLO_MS, NULL);
}

static c32_status send_hello(c32_conn *conn)
{
    char client[64];
    snprintf(client, sizeof client, "%.40s[%d]", program_invocation_short_name, getpid());
    C32__V1__Command hello = COMMAND(HELLO, .hello = &MESSAGE(Hello, hello, .client = client));
    conn->limits = (C32__V1__Limits){.frame_bytes = FRAME_MAX_BYTES, .commands = 1};
    const C32__V1__Welcome *welcome = NULL;
    c32_status status = call_control(conn, &hello, HELLO_MS, &conn->hello);
    if (status == C32_TIMEOUT)
        return fail(C32_UNAVAILABLE, "the server at %s does not answer", conn->url);
    if (status || !(welcome = RESULT(conn->hello, 0, WELCOME, welcome)))
        return status ?: C32_INTERNAL;
    if (!welcome->limits || !welcome->limits->chunk_bytes || !welcome->limits->lease_ms)
        return fail_bad_reply();
    conn->lease = welcome->lease;
    conn->limits = *welcome->limits;
    if (strncmp(conn->url, "ipc://", 6) == 0)
        conn->memory_socket = connect_memory_socket(conn->url + 6, welcome->memory_socket);
    local_ring_open(conn, request_ring);
    return C32_OK;
}

static void close_transport(c32_conn *conn)
{
    nng_close(conn->socket);
    local_ring_close(conn);
    call_free(conn->hello);
    while (conn->abandoned) {
        struct remote_call *call = conn->abandoned;
        conn->abandoned = call->next;
        call_free(call);
    }
    shared_unmap_all(conn);
    if (conn->memory_socket >= 0)
        close(conn->memory_socket);
    conn->socket = (nng_socket)NNG_SOCKET_INITIALIZER;
    conn->pipe = (nng_pipe)NNG_PIPE_INITIALIZER;
    conn->connected = false;
    conn->hello = NULL;
    conn->lease = (ProtobufCBinaryData){0};
    conn->memory_socket = -1;
}

static c32_status set_url(c32_conn *conn, const char *url)
{
    struct socket_address address;
    url = url ? url : getenv("C32_SERVER");
    if (!url || !*url) {
        if (!socket_address_default(&address, failure_last()))
            return (c32_status)failure_last()->status;
        url = address.url;
    }
    if (snprintf(conn->url, sizeof conn->url, "%s", url) >= (int)sizeof conn->url)
        return fail(C32_INVALID, "the server address %s... is too long", conn->url);
    return C32_OK;
}

c32_status c32_connect(c32_conn *conn, const char *url)
{
    c32_status status = conn_check_usable(conn);
    if (status || conn->connected)
        return status ?: fail(C32_INVALID, "already connected to %s", conn->url);
    if ((status = set_url(conn, url)))
        return status;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_nng);

    status = dial(conn) ?: send_hello(conn);
    conn->connected = status == C32_OK;
    if (!status && !conn_start_thread(conn, &conn->keepalive, keepalive_main))
        status = fail(C32_NO_MEMORY, "cannot start a thread");
    if (status)
        close_transport(conn);
    return status;
}

c32_status c32_connect_private(c32_conn *conn, const char *c32d)
{
    if (!conn || conn->connected || conn_forked())
        return c32_connect(conn, NULL); /* fails with the reason */
    struct private_address address;
    c32_status status = private_address_make(&address);
    if (status)
        return status;
    status = private_daemon_start(&conn->daemon, c32d, &address) ?: c32_connect(conn, address.url);
    /* Connected sockets no longer need their files. Removing them now leaves nothing behind if
     * this process is killed. */
    private_address_remove(&address);
    if (status)
        private_daemon_stop(&conn->daemon);
    return status;
}

/* ---- Closing ---- */

static void end_lease(c32_conn *conn)
{
    pthread_mutex_lock(&conn->mutex);
    conn->closing = true;
    bool reachable = !conn->lost_at_ms;
    pthread_cond_signal(&conn->wake_keepalive);
    pthread_mutex_unlock(&conn->mutex);
    pthread_join(conn->keepalive, NULL);
    if (!reachable)
        return;
    struct error kept = *failure_last();
    for (struct remote_call *call = conn->abandoned; call; call = call->next)
        if (!call->let_finish && call_cancel(call) != C32_OK)
            break;
    call_control(conn, &COMMAND(GOODBYE, .goodbye = &MESSAGE(Nothing, nothing)), GOODBYE_MS, NULL);
    *failure_last() = kept;
}

void c32_conn_free(c32_conn *conn)
{
    if (!conn || conn_forked())
        return;
    if (conn->before_closing)
        conn->before_closing(conn);
    if (conn->connected) {
        end_lease(conn);
        close_transport(conn);
    }
    private_daemon_stop(&conn->daemon);
    free(conn->releases.handles);
    free(conn->token);
    free(conn->device);
    c32_conn_set_tls(conn, NULL, NULL, NULL);
    free(conn);
}
