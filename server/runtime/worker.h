/* A worker: the one thread that drives a device. It keeps about 2 ms of work queued on each stream,
 * and takes clients in turn. */
#pragma once

#include "server/runtime/scheduling/task.h"

/* The tasks of one request. They run in order, and those after a failure are skipped. While any is
 * out, all go to the same worker. Start it zeroed, with an account. */
struct task_queue {
    struct account *account;
    atomic_bool cancelled;
    atomic_bool starved; /* it is waiting for memory */

    /* The worker's, while any task is out. */
    bool failed;
    struct error error;
    STAILQ_HEAD(, task) tasks; /* not done */
    struct task *next;         /* the first with a step to start; NULL unless in a client queue */
    struct task *latest;       /* what started last, if any step is in flight */
    int in_flight;
    enum stream stream;
    uint64_t starved_since;
    bool evicted_when_quiet;
    TAILQ_ENTRY(task_queue) link;
};

/* Steps of one task queue, queued back to back with one event after them. */
struct batch {
    struct task_queue *task_queue;
    struct event event;
    int steps;
    double microseconds; /* expected */
    uint64_t began;
    bool watched; /* seen under way, as the oldest of its stream */
};

enum { MAX_BATCHES = 32 };

struct stream_queue {
    struct batch batches[MAX_BATCHES]; /* a ring */
    int first, count;
    double microseconds;
    uint64_t last_finish;
};

/* Any thread may read these. */
struct worker_counters {
    _Atomic uint64_t queued; /* tasks that are out */
    _Atomic uint64_t runs, plan_hits, plan_misses, kernels_compiled, compile_nanoseconds;
};

struct worker {
    struct device *device;
    char name[32];
    int index;
    struct mailbox *mailbox;
    struct pool pool;
    struct worker_counters counters;
    atomic_size_t cached_array_bytes;
    atomic_bool lost;

    /* The loop's. */
    struct cache plans;
    size_t invariant_bytes; /* that they keep */
    LIST_HEAD(, device_array) replicas;
    uint64_t seed_key; /* from the system's random source */
    uint64_t seeds_given;

    /* Between the two threads. */
    uv_thread_t thread;
    uv_mutex_t mutex;
    uv_cond_t wakeup;
    struct message_queue inbox;
    atomic_bool has_messages;
    atomic_int busy; /* begun tasks and evictions, which may yet release memory */
    struct message eviction;
    atomic_bool eviction_requested;
    struct message stop;

    /* The thread's own. */
    TAILQ_HEAD(, client_queue) client_queues; /* in the order of their turns */
    struct stream_queue streams[STREAM_COUNT];
    struct message_queue outbox;
    bool stopping;
};

/* Tasks come back through the mailbox. NULL on failure. Either way it owns the device. */
struct worker *worker_start(struct device *device, const char *name, int index, size_t capacity,
                            struct mailbox *mailbox, struct error *error);
/* Drops the plans and copies that are cached for it. */
void worker_drop_caches(struct worker *worker);
/* Once no task is out, and every array and plan has been released. */
void worker_stop(struct worker *worker);

/* Adds a task to `pending`, which worker_post_all then sends. */
void worker_add_task(struct worker *worker, struct task_queue *task_queue, struct task *task,
                     struct message_queue *pending);
/* The messages are delivered on the worker's thread, in order. */
void worker_post_all(struct worker *worker, struct message_queue *messages);
void worker_post(struct worker *worker, struct message *message);

/* From any thread: the device is gone, and every task is to fail. */
void worker_lose(struct worker *worker, const struct error *why);

/* On the loop's thread: a new seed for an execution. */
uint64_t worker_next_seed(struct worker *worker);

/* From any thread: fills the error with what is needed and what is free, and is false. */
bool worker_has_no_room(struct worker *worker, size_t needed, struct error *error);

/* Arrays and temporaries, and then what would be given up to make room. From any thread. */
size_t worker_used_bytes(struct worker *worker);
size_t worker_cached_bytes(struct worker *worker);
