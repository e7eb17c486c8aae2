/* A lease: one client's handles, which all go when it ends. Its jobs hold it until they finish. */
#pragma once

#include "server/service/state.h"

enum { MAX_OFFERS = 4 };

struct lease_id {
    uint64_t instance, key;
    uint64_t secret[2];
};

struct handle {
    struct table_entry entry; /* its key is the handle */
    LIST_ENTRY(handle) link;
    struct object *object;
    size_t host_bytes;
    /* A command that has been issued may yet fail. Until it is known not to, the handles that it
     * gives are `pending`, and those that it frees are `claimed_by` it. */
    bool pending;
    const void *claimed_by;
};

struct lease {
    struct object object;
    struct service *service;
    struct account *account;
    struct lease_id id;
    char client[64];
    bool anonymous; /* it has no id, and can have no handles */
    int offloads;   /* its jobs that are on the thread pool */

    /* Until it ends. */
    bool listed;
    struct table_entry entry;
    TAILQ_ENTRY(lease) link;
    const struct peer *peer; /* that it was last heard from, or NULL if that has gone */
    uint64_t expires_ms;
    uint64_t awaited_until_ms; /* by a stopping daemon, as it may have a result to collect */

    struct table handles_by_id;
    LIST_HEAD(, handle) handles;

    /* Descriptors that have come over the memory socket, and wait for a Map. */
    struct offer {
        uint64_t key;
        int fd;
    } offers[MAX_OFFERS];
    int offer_count;
};

/* These give a new reference, or NULL on failure. */
struct lease *lease_anonymous(struct service *service);
struct lease *lease_start(struct service *service, const struct peer *peer, const char *client,
                          struct error *error);

/* No new reference. NULL on failure. */
struct lease *lease_find(struct service *service, const void *bytes, size_t size,
                         struct error *error);
void lease_renew(struct lease *lease, const struct peer *peer);
/* Nobody can find it any more. Harmless if it has ended, or is anonymous. */
void lease_end(struct lease *lease);

/* A pending handle, with a reference of its own to the object. NULL on failure. */
struct handle *handle_add(struct lease *lease, struct object *object, size_t host_bytes,
                          struct error *error);
/* NULL if there is none. */
struct handle *handle_find(struct lease *lease, uint64_t id);
void handle_remove(struct lease *lease, struct handle *handle);
/* Says why the client cannot use that handle. */
void handle_explain(const struct lease *lease, uint64_t id, struct error *error);
