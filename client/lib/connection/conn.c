#include "client/lib/connection/conn.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

static bool forked;

const char *c32_version(void)
{
    return C32_VERSION;
}

void conn_note_fork(void)
{
    forked = true;
}

bool conn_forked(void)
{
    return forked;
}

c32_status conn_check(const c32_conn *conn)
{
    c32_status status = conn_check_usable(conn);
    return status || conn->connected ? status : fail(C32_UNAVAILABLE, "not connected to a server");
}

sigset_t block_signals(void)
{
    sigset_t blocked, before;
    sigfillset(&blocked);
    sigdelset(&blocked, SIGSEGV);
    sigdelset(&blocked, SIGBUS);
    pthread_sigmask(SIG_BLOCK, &blocked, &before);
    return before;
}

bool conn_start_thread(c32_conn *conn, pthread_t *thread, void *(*run)(void *))
{
    sigset_t before = block_signals();
    bool started = pthread_create(thread, NULL, run, conn) == 0;
    pthread_sigmask(SIG_SETMASK, &before, NULL);
    return started;
}

int64_t clock_ms(void)
{
    struct timespec now;
    clock_gettime(CLOCK_MONOTONIC, &now);
    return now.tv_sec * 1000 + now.tv_nsec / 1000000;
}

bool conn_wait(c32_conn *conn, pthread_cond_t *condition, int64_t until_ms)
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
                           .mapping_mutex = PTHREAD_MUTEX_INITIALIZER,
                           .sequence_mutex = PTHREAD_MUTEX_INITIALIZER,
                           .mutex = PTHREAD_MUTEX_INITIALIZER,
                           .answered = PTHREAD_COND_INITIALIZER,
                           .wake_keepalive = PTHREAD_COND_INITIALIZER};
    return conn;
}

static void set_text(c32_conn *conn, char **setting, const char *text)
{
    free(*setting);
    *setting = text ? strdup(text) : NULL;
    conn->out_of_memory |= text && !*setting;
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
