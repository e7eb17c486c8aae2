/* The service: frames in, frames out. It knows nothing of how they travel. All of it runs on the
 * loop's thread, except where a comment says otherwise. */
#pragma once

#include <stdio.h>

#include "server/sched/sched.h"

enum { MAX_REQUESTS_IN_FLIGHT = 256 }; /* of one connection */

struct service_options {
    size_t quota;       /* device memory for each lease; 0 for no limit */
    size_t host_memory; /* for requests, replies, handles and shared memory */
    uint64_t lease_ms, reconnect_ms;
    bool allow_kernels;
    /* Each may be NULL. */
    const char *data_dir, *token_file, *memory_socket;
};

struct service;

/* One connection. */
struct peer;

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
struct peer *service_connect(struct service *service, bool local);
/* Cancels the peer's jobs, since nobody can hear of them, and releases it. */
void service_disconnect(struct service *service, struct peer *peer);

void service_receive(struct service *service, struct exchange *exchange);
/* Once the reply has gone, or has been given up. */
void service_forget(struct service *service, struct exchange *exchange);

/* Refuses new work from now on. Leases may still fetch, bind and save what they have. */
void service_drain(struct service *service);
void service_cancel_all(struct service *service);
bool service_is_idle(const struct service *service);
/* Whether a connected client was served so lately that it may yet come for a result. */
bool service_awaits_a_client(const struct service *service);

/* From any thread. */
bool service_is_alive(const struct service *service);
bool service_is_ready(const struct service *service);
void service_write_metrics(const struct service *service, FILE *out);
