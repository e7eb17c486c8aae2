/* A worker: one device, and the state that the daemon keeps for it, which is its memory pool, its
 * caches, its counters and the inbox of the one thread that drives it. That thread's work is in
 * scheduling/dispatcher.h, which makes and frees workers.
 *
 * "The loop" is the daemon's libuv thread, which owns arrays, plans and requests. It and the
 * worker's thread exchange messages (server/base/mailbox.h). */
#pragma once

#include "server/base/mailbox.h"
#include "server/runtime/cache.h"
#include "server/runtime/memory/pool.h"

/* Any thread may read these. */
struct worker_counters {
    _Atomic uint64_t queued; /* tasks that were submitted and have not come back */
    _Atomic uint64_t runs, plan_hits, plan_misses, kernels_compiled, compile_nanoseconds;
};

struct worker {
    /* Any thread may use these. */
    struct device *device;
    char name[32];
    int index;               /* among the scheduler's workers */
    struct mailbox *mailbox; /* the loop's */
    struct pool pool;
    struct worker_counters counters;
    atomic_size_t cached_array_bytes; /* of replicas and loop invariants */
    atomic_uint unloads;              /* evictions that unloaded a saved array */
    atomic_bool lost;
    /* By uv_hrtime, the last time that the thread and each busy stream moved on. 0 while idle. */
    _Atomic uint64_t progressed_at;
    atomic_int busy; /* admitted tasks and pending evictions, which may yet free memory */

    /* Only on the loop's thread. */
    struct cache plans;                 /* of struct compiled */
    size_t invariant_bytes;             /* of the loop invariants that those plans keep */
    LIST_HEAD(, device_array) replicas; /* cached copies of other devices' arrays */
    uint64_t seed_key;                  /* from the system's random source */
    uint64_t seeds_given;
    /* Optional. Frees saved arrays of about that many bytes. False if it found none to free. */
    bool (*unload_saved)(void *context, struct worker *worker, size_t bytes);
    void *unload_context;

    /* Messages to the worker's thread. */
    uv_mutex_t mutex; /* guards `inbox` */
    uv_cond_t wakeup;
    struct message_queue inbox;
    atomic_bool has_messages;

    /* Messages to the loop. Only the worker's thread uses the outbox, and posts it in one go. */
    struct message_queue outbox;
    struct message eviction;
    size_t wanted_bytes;            /* by `eviction` */
    atomic_bool eviction_requested; /* `eviction` is on its way */
};

/* On a zeroed worker. `capacity` caps its pool, in bytes. */
bool worker_init(struct worker *worker, struct device *device, const char *name, int index,
                 size_t capacity, struct mailbox *mailbox);
/* Closes the device too. The thread must have ended, having freed the pool. */
void worker_destroy(struct worker *worker);

/* ---- On the loop's thread ---- */

/* A new seed for the random values of a run. */
uint64_t worker_next_seed(struct worker *worker);

/* ---- On the worker's thread ---- */

/* Delivers the messages in the inbox. False if there were none. */
bool worker_deliver_messages(struct worker *worker);
/* Sleeps until a message comes. False if that time went by without one. */
bool worker_sleep(struct worker *worker, uint64_t nanoseconds);

/* ---- On any thread ---- */

/* The messages are delivered on the worker's thread, in order. */
void worker_post_all(struct worker *worker, struct message_queue *messages);
void worker_post(struct worker *worker, struct message *message);

/* Notes that the device is lost, so that every task on it fails. */
void worker_lose(struct worker *worker, const struct error *why);

/* Whether its thread, or a stream that has work, has not moved on for ten seconds. */
bool worker_is_stalled(const struct worker *worker);

/* Sets an out-of-memory error that says what is needed and what is free. Returns false. */
bool worker_has_no_room(struct worker *worker, size_t needed, struct error *error);

/* Device memory in clients' arrays and in running tasks' temporaries. */
size_t worker_used_bytes(struct worker *worker);
/* Device memory that would be given up to make room. */
size_t worker_cached_bytes(struct worker *worker);
