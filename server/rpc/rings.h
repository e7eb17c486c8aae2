/* The daemon's side of the shared-memory rings (proto/ring.h). A ring belongs to a connection of
 * rpc.c, whose peer and limits it shares, and neither outlives the other. The loop polls the rings
 * that have just been used, and the others wake it by their doorbells. All of this runs on the
 * loop's thread. */
#pragma once

#include <nng/nng.h>

#include "server/service/service.h"

/* A client is disconnected at this many requests whose replies have not been sent. */
enum { MAX_UNANSWERED = 2 * MAX_REQUESTS_IN_FLIGHT };

/* What a connection's socket and its ring share. rpc.c owns it. */
struct ring_owner {
    nng_pipe pipe;
    struct peer *peer; /* NULL until its first request */
    int unanswered;
    struct ring_link *link; /* NULL unless it has a ring */
};

/* All the rings of the daemon. */
struct rings {
    struct poller poller;
    struct service *service;
    struct mailbox *mailbox;
    TAILQ_HEAD(, ring_link) open, polled;
    int polled_count;
    int polling_clients; /* how many clients have a core to poll on */
    int answering;       /* requests whose replies have not been written */
};

void rings_init(struct rings *rings, struct service *service, struct mailbox *mailbox);
/* Closes every ring. Requests that are still running count in `answering` until they finish. */
void rings_close(struct rings *rings);

/* Sets owner->link. The caller keeps both descriptors, and may close them at once. */
bool ring_link_open(struct rings *rings, struct ring_owner *owner, int memory, int doorbell,
                    struct error *error);
/* Drops the replies that wait, and clears owner->link. Accepts NULL. */
void ring_link_close(struct ring_link *link);
