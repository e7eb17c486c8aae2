/* The service's interface to the transport (server/rpc) and to main.c: it takes request frames
 * and gives reply frames, and knows nothing of sockets. It owns the leases, names and jobs. All
 * of it runs on the loop's thread, except where a comment says otherwise. */
#pragma once

#include <stdio.h>

#include "server/runtime/scheduling/scheduler.h"
#include "server/service/exchange.h"
#include "server/service/options.h"

struct service;

/* NULL on failure. */
struct service *service_open(uv_loop_t *loop, struct mailbox *mailbox, struct scheduler *scheduler,
                             const struct service_options *options, struct error *error);
/* Call it once the service is idle. It is freed when the loop next runs. */
void service_close(struct service *service);

/* NULL when there is no memory. */
struct peer *service_connect(struct service *service, struct peer_origin origin);
/* Cancels the peer's jobs, whose replies could not be delivered, and releases it. */
void service_disconnect(struct service *service, struct peer *peer);

/* Starts a job for the request. exchange->finish may be called before this returns. */
void service_receive(struct service *service, struct exchange *exchange);
/* Call it once the reply has been sent, or has failed to be. */
void service_end_exchange(struct service *service, struct exchange *exchange);

/* Refuses new work from now on. Leases may still fetch, bind and save what they have. */
void service_drain(struct service *service);
/* Cancels the clients' jobs. From now on no name can be bound. */
void service_cancel_all(struct service *service);
bool service_is_idle(const struct service *service);
/* Whether a connected client got a reply so recently that it may still ask for a result. */
bool service_awaits_a_client(const struct service *service);

/* Starts a save for each name that is newer than its file. Each value is tried once. Call it
 * repeatedly: it returns true when no save is running and none is left to try. */
bool service_flush(struct service *service);
/* Whether one of those saves is in file I/O, as opposed to waiting for a device. */
bool service_flush_is_writing(const struct service *service);
/* Logs each name that is still newer than its file. True if there is none. */
bool service_check_flushed(const struct service *service);

/* From any thread. */
bool service_is_alive(const struct service *service);
const char *service_why_not_ready(const struct service *service); /* a line of text, or NULL */
void service_write_metrics(const struct service *service, FILE *out);
