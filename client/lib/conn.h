/* A connection: one REQ socket and its lease, shared by the caller's threads, NNG's callbacks and
 * the keeper. */
#pragma once

#include <c32.h>
#include <nng/nng.h>
#include <pthread.h>
#include <stdatomic.h>
#include <sys/types.h>

#include "client/lib/failure.h"
#include "proto/frame.h"

struct c32_conn {
    /* The caller's settings. */
    char *token, *ca_file, *cert_file, *key_file, *device;
    bool setting_lost; /* one could not be copied */
    int timeout_ms;
    bool (*interrupted)(void *context);
    void *interrupt_context;

    /* Fixed while connected. */
    bool connected;
    nng_socket socket;
    char url[256];
    struct call *hello; /* owns the bytes of the lease */
    ProtobufCBinaryData lease;
    C32__V1__Limits limits;
    int memory_socket; /* -1 unless the server is local */
    pid_t daemon;      /* 0 unless it is private */
    int lifeline;      /* the private daemon stops when this closes */
    pthread_t keeper;

    atomic_uint_fast64_t last_number; /* for tags and for the keys of shared memory */

    pthread_mutex_t offering; /* one offer of shared memory at a time: the server holds only four */

    pthread_mutex_t mutex; /* guards the rest */
    pthread_cond_t answered, keeper_needed;
    nng_pipe pipe;
    int64_t lost_at_ms; /* when the pipe closed; 0 while there is one */
    bool lease_stale;   /* the server has not seen the lease on this pipe */
    bool closing;
    unsigned in_flight;
    struct call *orphans;  /* in flight, and nobody waits for them */
    struct region *shared; /* see shared.h */
};

/* True in the child of a process that had connected. NNG's threads do not exist there. */
bool conn_forked(void);

/* Whether calls can be made on it. */
c32_status conn_check(const c32_conn *conn);

/* Never NULL: "" leaves it to the server. */
char *conn_device(const c32_conn *conn);

int64_t clock_ms(void);
/* Waits on one of the connection's conditions, with its mutex held. False once it is that late. */
bool conn_sleep(c32_conn *conn, pthread_cond_t *condition, int64_t until_ms);

/* Gives the dialer the connection's certificates, and refuses them if its URL has no TLS. */
c32_status tls_configure(const c32_conn *conn, nng_dialer dialer);

/* The thread of the c32_conn `context`: it renews the lease, and cancels and clears up after
 * orphans. */
void *keeper_main(void *context);

/* Stops a private daemon, and waits for it. */
void private_daemon_stop(c32_conn *conn);
