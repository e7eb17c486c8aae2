/* The state of a connection: its settings, its NNG REQ socket and its lease. connect.c opens and
 * closes it, and call.c sends requests through it.
 *
 * The program owns it. The program's threads use it, as do NNG's (in callbacks), the keepalive
 * thread and the ring's. The groups of fields below say what guards each. */
#pragma once

#include <c32.h>
#include <nng/nng.h>
#include <pthread.h>
#include <signal.h>
#include <stdatomic.h>

#include "client/lib/base/failure.h"
#include "client/lib/connection/private_daemon.h"
#include "proto/frame.h"

struct c32_conn {
    /* Set by the program. The strings are copies. */
    char *token, *ca_file, *cert_file, *key_file, *device;
    bool out_of_memory; /* a string could not be copied, so every later call fails */
    int timeout_ms;
    bool (*interrupted)(void *context);
    void *interrupt_context;

    /* Constant while connected. */
    bool connected;
    nng_socket socket;
    char url[256];
    struct remote_call *hello; /* `lease` points into its reply */
    ProtobufCBinaryData lease;
    C32__V1__Limits limits;
    int memory_socket;            /* -1 unless the server is local */
    struct private_daemon daemon; /* its pid is 0 if the server is a shared one */
    pthread_t keepalive;

    atomic_uint_fast64_t last_number; /* numbers request tags, shared memory keys and handles */

    /* Held while a region is being shared, since the server keeps only four unmapped descriptors
     * for a lease. */
    pthread_mutex_t mapping_mutex;
    void (*before_closing)(c32_conn *); /* set once it has shared GPU memory: see gpu/mappings.h */

    /* Held while an ordered request is numbered and sent: see sequence.h. */
    pthread_mutex_t sequence_mutex;
    uint64_t last_sequence;

    pthread_mutex_t mutex; /* guards the rest */
    unsigned open_ordered; /* ordered requests whose replies have not been read */
    struct releases {
        uint64_t *handles; /* from malloc: to be freed with the next request */
        size_t count, capacity;
        uint64_t flushes; /* counts the times that they were taken */
        bool recent;      /* one has been added since the keepalive thread last looked */
        bool watched;     /* that thread will look again soon, so it need not be woken */
    } releases;
    pthread_cond_t answered, wake_keepalive;
    struct local_ring *ring; /* NULL if there is none: see local_ring.h */
    nng_pipe pipe;
    int64_t lost_at_ms; /* when the pipe closed; 0 while it is open */
    bool reconnected;   /* the lease must be renewed at once, on the new pipe */
    bool closing;
    unsigned in_flight;            /* calls that await a reply, apart from control calls */
    struct remote_call *abandoned; /* calls in flight that nobody waits for: see keepalive.h */
    struct region *shared;         /* see shared_memory.h */
};

/* True in a forked child of a process that had connected. NNG's threads do not exist there. */
bool conn_forked(void);
/* The pthread_atfork handler that makes conn_forked true. */
void conn_note_fork(void);

/* Fails after a fork, and if memory ran out while `conn` was being set up. It may be NULL.
 * Inline, so that the analyser sees that. */
static inline c32_status conn_check_usable(const c32_conn *conn)
{
    if (conn_forked())
        return fail(C32_UNSUPPORTED, "libc32 cannot be used after a fork: connect only in the "
                                     "child, or start it with exec (in Python, \"spawn\")");
    return !conn || conn->out_of_memory ? fail_no_memory() : C32_OK;
}

/* As conn_check_usable, and also fails unless it is connected. */
c32_status conn_check(const c32_conn *conn);

/* The device that the program chose, or "" to let the server choose. */
char *conn_device(const c32_conn *conn);

/* Returns the old signal mask. A thread that starts before that is restored inherits the blocked
 * mask, so signals go to the program's own threads. */
sigset_t block_signals(void);
/* Starts a thread that takes no signals, with `conn` as its argument. */
bool conn_start_thread(c32_conn *conn, pthread_t *thread, void *(*run)(void *));

/* Monotonic time. */
int64_t clock_ms(void);
/* Waits on one of the connection's conditions, with its mutex held. False on a timeout. */
bool conn_wait(c32_conn *conn, pthread_cond_t *condition, int64_t until_ms);
