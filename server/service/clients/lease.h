/* A lease: one client's session. It owns the client's handles, and
 * frees the handles when it ends, so a client that dies leaks nothing.
 *
 * The service holds a reference until the lease ends, and each of its jobs holds one until it
 * finishes. Only the loop's thread uses it. */
#pragma once

#include "server/service/state.h"

enum { MAX_PENDING_FDS = 4 };

/* The bytes of Request.lease. */
struct lease_id {
    uint64_t instance, key;
    uint64_t secret[2];
};

struct handle {
    struct table_entry entry; /* its key is the number that the client sees */
    LIST_ENTRY(handle) link;
    struct refcounted *object;
    size_t host_bytes;
    /* A command that has been issued may still fail. Until it is committed, the handles that it
     * creates are `pending`, and those that it frees have it as `freed_by`. */
    bool pending;
    const void *freed_by;
};

struct lease {
    struct refcounted base;
    struct service *service;
    struct account account;
    struct quota *quota; /* for requests without a token */
    struct lease_id id;
    char client[64];
    bool anonymous; /* for requests without a lease: it has no id and no handles */
    int offloads;   /* its jobs that are on the thread pool */

    /* Valid while it is active: from hello until it ends. */
    bool active;
    struct table_entry entry;
    TAILQ_ENTRY(lease) link;
    const struct peer *peer; /* the connection that last used it; NULL once that closes */
    uint64_t expires_ms;
    uint64_t awaited_until_ms; /* how long a stopping daemon waits for its next request */

    struct table handles_by_id;
    LIST_HEAD(, handle) handles;

    /* See sequence.h. */
    TAILQ_HEAD(ordered_jobs, job) ordered_jobs; /* unfinished, by sequence number */
    uint64_t last_started;                      /* the highest sequence number that has started */

    /* Descriptors that came over the memory socket, and wait for a map command. */
    struct pending_fd {
        uint64_t key;
        int fd;
    } pending_fds[MAX_PENDING_FDS];
    int pending_fd_count;
};

/* These return a new reference, or NULL on failure. */
struct lease *lease_anonymous(struct service *service);
struct lease *lease_start(struct service *service, const struct peer *peer, const char *client,
                          struct error *error);

/* Looks up Request.lease, and takes no reference. NULL on failure. */
struct lease *lease_find(struct service *service, const void *bytes, size_t size,
                         struct error *error);
void lease_renew(struct lease *lease, const struct peer *peer);
/* Drops the service's reference, so that no later request can use it. Does nothing if it has
 * already ended or is anonymous. */
void lease_end(struct lease *lease);

/* Adds a pending handle, which takes a reference to the object. `id` is the client's choice, or 0.
 * NULL on failure. */
struct handle *handle_add(struct lease *lease, uint64_t id, struct refcounted *object,
                          size_t host_bytes, struct error *error);
/* NULL if there is none. */
struct handle *handle_find(struct lease *lease, uint64_t id);
void handle_remove(struct lease *lease, struct handle *handle);
/* Fills the error for a handle that was not found. */
void handle_error(const struct lease *lease, uint64_t id, struct error *error);
