#include "client/lib/conn.h"

#include <errno.h>
#include <nng/protocol/reqrep0/req.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>
#include <unistd.h>

#include "client/lib/call.h"
#include "client/lib/shared.h"
#include "proto/address.h"

enum { REDIAL_MIN_MS = 10, REDIAL_MAX_MS = 250, HELLO_MS = 10000, GOODBYE_MS = 1000 };

static bool forked;

const char *c32_version(void)
{
    return C32_VERSION;
}

static void note_fork(void)
{
    forked = true;
}

/* Threads that start before the old mask is back leave signals to the program's own threads. */
static sigset_t block_signals(void)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    return before;
}

static void start_nng(void)
{
    pthread_atfork(NULL, NULL, note_fork);
    /* NNG's default is up to 16, taken in turn, so each reply would wake a thread that had long
     * been asleep. With 2, its least, a round trip is a third shorter. */
    nng_init_set_parameter(NNG_INIT_MAX_TASK_THREADS, 2);
    nng_init_set_parameter(NNG_INIT_MAX_EXPIRE_THREADS, 1);
    sigset_t before = block_signals();
    nng_socket first; /* the threads start with it */
    if (nng_req0_open(&first) == 0)
        nng_close(first);
    pthread_sigmask(SIG_SETMASK, &before, NULL);
}

bool conn_forked(void)
{
    return forked;
}

static c32_status check_usable(const c32_conn *conn)
{
    if (forked)
        return fail(C32_UNSUPPORTED, "libc32 cannot be used after a fork: connect only in the "
                                     "child, or start it with exec (in Python, \"spawn\")");
    return !conn || conn->setting_lost ? fail_no_memory() : C32_OK;
}

c32_status conn_check(const c32_conn *conn)
{
    c32_status status = check_usable(conn);
    return status || conn->connected ? status : fail(C32_UNAVAILABLE, "not connected to a server");
}

int64_t clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

bool conn_sleep(c32_conn *conn, pthread_cond_t *condition, int64_t until_ms)
{
    struct timespec until = {until_ms / 1000, until_ms % 1000 * 1000000};
    return pthread_cond_clockwait(condition, &conn->mutex, CLOCK_MONOTONIC, &until) != ETIMEDOUT;
}

/* ---- Settings ---- */

c32_conn *c32_conn_new(void)
{
    c32_conn *conn = malloc(sizeof *conn);
    if (conn)
        *conn = (c32_conn){.memory_socket = -1,
                           .offering = PTHREAD_MUTEX_INITIALIZER,
                           .mutex = PTHREAD_MUTEX_INITIALIZER,
                           .answered = PTHREAD_COND_INITIALIZER,
                           .keeper_needed = PTHREAD_COND_INITIALIZER};
    return conn;
}

static void set_text(c32_conn *conn, char **setting, const char *text)
{
    free(*setting);
    *setting = text ? strdup(text) : NULL;
    conn->setting_lost |= text && !*setting;
}

void c32_conn_set_token(c32_conn *conn, const char *token)
{
    if (conn && !conn->connected)
        set_text(conn, &conn->token, token);
}

void c32_conn_set_tls(c32_conn *conn, const char *ca_file, const char *cert_file,
                      const char *key_file)
{
    if (!conn)
        return;
    set_text(conn, &conn->ca_file, ca_file);
    set_text(conn, &conn->cert_file, cert_file);
    set_text(conn, &conn->key_file, key_file);
}

void c32_conn_set_device(c32_conn *conn, const char *device)
{
    if (conn)
        set_text(conn, &conn->device, device);
}

char *conn_device(const c32_conn *conn)
{
    return conn->device ? conn->device : "";
}

void c32_conn_set_timeout(c32_conn *conn, int milliseconds)
{
    if (conn)
        conn->timeout_ms = milliseconds;
}

void c32_conn_set_interrupt(c32_conn *conn, bool (*interrupted)(void *context), void *context)
{
    if (!conn)
        return;
    conn->interrupted = interrupted;
    conn->interrupt_context = context;
}

/* ---- Connecting ---- */

static void on_pipe(nng_pipe pipe, nng_pipe_ev event, void *context)
{
    c32_conn *conn = context;
    pthread_mutex_lock(&conn->mutex);
    if (event == NNG_PIPE_EV_ADD_POST) {
        conn->lease_stale = conn->pipe.id != 0;
        conn->pipe = pipe;
        conn->lost_at_ms = 0;
        pthread_cond_signal(&conn->keeper_needed);
    } else if (pipe.id == conn->pipe.id) {
        conn->lost_at_ms = clock_ms();
    }
    pthread_mutex_unlock(&conn->mutex);
}

static int open_socket(c32_conn *conn)
{
    int failure = nng_req0_open(&conn->socket);
    nng_socket socket = conn->socket;
    /* A request that was sent again would run again. */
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

static c32_status greet(c32_conn *conn)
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
        return fail_garbled();
    conn->lease = welcome->lease;
    conn->limits = *welcome->limits;
    if (strncmp(conn->url, "ipc://", 6) == 0)
        conn->memory_socket = shared_connect(welcome->memory_socket);
    return C32_OK;
}

static void hang_up(c32_conn *conn)
{
    nng_close(conn->socket);
    call_free(conn->hello);
    while (conn->orphans) {
        struct call *orphan = conn->orphans;
        conn->orphans = orphan->next;
        call_free(orphan);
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
    c32_status status = check_usable(conn);
    if (status || conn->connected)
        return status ?: fail(C32_INVALID, "already connected to %s", conn->url);
    if ((status = set_url(conn, url)))
        return status;
    static pthread_once_t once = PTHREAD_ONCE_INIT;
    pthread_once(&once, start_nng);

    status = dial(conn) ?: greet(conn);
    conn->connected = status == C32_OK;
    sigset_t before = block_signals();
    if (!status && pthread_create(&conn->keeper, NULL, keeper_main, conn) != 0)
        status = fail(C32_NO_MEMORY, "cannot start a thread");
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    if (status)
        hang_up(conn);
    return status;
}

static void say_goodbye(c32_conn *conn)
{
    pthread_mutex_lock(&conn->mutex);
    conn->closing = true;
    bool reachable = !conn->lost_at_ms;
    pthread_cond_signal(&conn->keeper_needed);
    pthread_mutex_unlock(&conn->mutex);
    pthread_join(conn->keeper, NULL);
    if (!reachable)
        return;
    struct error kept = *failure_last();
    for (struct call *orphan = conn->orphans; orphan; orphan = orphan->next)
        if (!orphan->wanted && call_cancel(orphan) != C32_OK)
            break;
    call_control(conn, &COMMAND(GOODBYE, .goodbye = &MESSAGE(Nothing, nothing)), GOODBYE_MS, NULL);
    *failure_last() = kept;
}

void c32_conn_free(c32_conn *conn)
{
    if (!conn || forked)
        return;
    if (conn->connected) {
        say_goodbye(conn);
        hang_up(conn);
    }
    private_daemon_stop(conn);
    free(conn->token);
    free(conn->device);
    c32_conn_set_tls(conn, NULL, NULL, NULL);
    free(conn);
}
