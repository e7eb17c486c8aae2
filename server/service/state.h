/* The service's private state, which the files under server/service share, and its limits. Only
 * the loop's thread uses it, except for the fields marked otherwise. */
#pragma once

#include "proto/frame.h"
#include "server/runtime/scheduling/scheduler.h"
#include "server/service/clients/tokens.h"
#include "server/service/exchange.h"
#include "server/service/metrics.h"
#include "server/service/options.h"

enum {
    MAX_COMMANDS = 4096,
    MAX_LEASES = 4096,
    MAX_LEASES_OF_PEER = 16,
    MAX_HANDLES = 65536, /* of one lease */
    MAX_NAMES = 16384,
    MAX_GRAPH_PORTS = 1024, /* inputs, and likewise outputs */
};

struct peer {
    struct refcounted base;
    struct peer_origin origin;
    int requests;            /* in flight */
    size_t bytes;            /* of host memory that they hold */
    struct lease *anonymous; /* for requests that name no lease */
};

struct service {
    uv_loop_t *loop;
    struct mailbox *mailbox;
    struct scheduler *scheduler;
    struct service_options options;
    struct tokens tokens;
    struct quota *ownerless_quota; /* without tokens: for the names of leases that have ended */
    struct datadir *datadir;       /* NULL without a data directory */
    struct memory_socket *memory_socket; /* NULL without one */
    struct peer *self;                   /* sends the daemon's own requests: see flush.c */
    bool names_are_final;                /* the daemon is about to exit */

    uint64_t instance; /* random: tells this daemon's leases and handles from another's */
    uint64_t started_ms, last_job, last_handle;
    unsigned next_home; /* the next lease's account->home, which spreads clients over devices */
    uv_timer_t timer;

    struct table leases_by_id, names_by_text;
    TAILQ_HEAD(, lease) leases;
    TAILQ_HEAD(, name) names; /* the least recently used first */
    TAILQ_HEAD(, job) jobs, parked;
    struct cache graphs; /* of struct prepared */

    /* The HTTP handlers read these on NNG's threads. */
    atomic_bool draining;
    _Atomic uint64_t timer_ran_at;
    struct metrics metrics;
};
