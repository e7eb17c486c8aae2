/* What the transport (server/rpc) and the service pass to each other, on the loop's thread: a
 * connection's peer, and a request with the means to answer it. */
#pragma once

#include <stdbool.h>
#include <sys/types.h>

#include "proto/error.h"

enum { MAX_REQUESTS_IN_FLIGHT = 256 }; /* of one connection */

/* The service's record of one connection. */
struct peer;

/* What the transport knows of the client at the other end. */
struct peer_origin {
    bool local;          /* on this machine, so that the connection closes when the client dies */
    bool unix_socket;    /* it can pass shared memory */
    bool same_user;      /* by that socket, it runs as the daemon's own user */
    pid_t process;       /* the one that connected, or 0 if that is not known */
    const char *refusal; /* why every request is to be denied, or NULL */
};

/* A request and its reply. The transport owns it, as the first member of a struct of its own. */
struct exchange {
    struct peer *peer;
    const void *request;
    size_t request_bytes;
    /* Allocates the reply's frame, or returns NULL. It may free the request's bytes. */
    void *(*reserve)(struct exchange *, size_t bytes);
    /* Called once, to send the frame. Without a reply, the transport closes the connection. */
    void (*finish)(struct exchange *, bool has_reply);
    /* Gives the connection a ring. It closes neither descriptor. NULL if there can be none. */
    bool (*open_ring)(struct exchange *, int memory, int doorbell, struct error *);
    size_t charged; /* bytes counted against --host-memory; only the service uses it */
};
