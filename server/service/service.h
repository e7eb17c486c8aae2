/* The service: frames in, frames out. It knows nothing of how they travel. All of it runs on the
 * loop's thread, except where a comment says otherwise. */
#pragma once

#include <stdio.h>
#include <sys/types.h>

#include "server/sched/sched.h"

enum { MAX_REQUESTS_IN_FLIGHT = 256 }; /* of one connection */

struct service_options {
    size_t quota;       /* device memory for each lease; 0 for no limit */
    size_t host_memory; /* for requests, replies, handles and shared memory */
    uint64_t lease_ms, reconnect_ms;
    bool allow_kernels;
    bool insecure; /* other users of the machine need not be kept out */
    /* Each may be NULL. */
    const char *data_dir, *token_file, *memory_socket;
};

struct service;

/* One connection. */
struct peer;

/* What the transport knows of the client at the other end. */
struct origin {
    bool local;          /* on this machine, so that the connection closes when the client dies */
    bool unix_socket;    /* it can pass shared memory */
    pid_t process;       /* that connected, or 0 if that is not known */
    const char *refusal; /* why every request is to be denied, or NULL */
};

/* A request and its reply. The transport extends it. */
struct exchange {
    struct peer *peer;
    const void *request;
    size_t request_bytes;
    /* Gives room for the reply, or NULL. The request's bytes are not needed any more. */
    void *(*reserve)(struct exchange *, size_t bytes);
    /* Called once. Without a reply, the transport should hang up. */
    void (*finish)(struct exchange *, bool has_reply);
    size_t charged; /* the service's */
};

/* NULL on failure. */
struct service *service_open(uv_loop_t *loop, struct mailbox *mailbox, struct sched *sched,
                             const struct service_options *options, struct error *error);
/* Once it is idle. It is freed when the loop next runs. */
void service_close(struct service *service);

/* NULL when there is no memory. */
struct peer *service_connect(struct service *service, struct origin origin);
/* Cancels the peer's jobs, since nobody can hear of them, and releases it. */
void service_disconnect(struct service *service, struct peer *peer);

void service_receive(struct service *service, struct exchange *exchange);
/* Once the reply has gone, or has been given up. */
void service_forget(struct service *service, struct exchange *exchange);

/* Refuses new work from now on. Leases may still fetch, bind and save what they have. */
void service_drain(struct service *service);
/* Cancels the clients' jobs. From now on no name can be bound. */
void service_cancel_all(struct service *service);
bool service_is_idle(const struct service *service);
/* Whether a connected client was served so lately that it may yet come for a result. */
bool service_awaits_a_client(const struct service *service);

/* Starts saving the saved names that have been bound anew, and tries each value once. Call it
 * until it is true, which means that nothing is left to try. */
bool service_flush(struct service *service);
/* Whether one of those saves is in file I/O, as opposed to waiting for a device. */
bool service_flush_is_writing(const struct service *service);
/* Logs each name that is still newer than its file. True if there is none. */
bool service_check_flushed(const struct service *service);

/* From any thread. */
bool service_is_alive(const struct service *service);
bool service_is_ready(const struct service *service);
void service_write_metrics(const struct service *service, FILE *out);
