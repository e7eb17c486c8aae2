/* A job: one request, on its way through its commands.
 *
 * A command is first *issued*: it is checked, and its tasks are sent to a device. The next one is
 * issued straight away, so that a device has the whole list queued. A command is *committed* once
 * its tasks and all earlier commands have succeeded, and only then do its handles, names and
 * frees take effect. So a list stops at its first failure, however far it had been issued.
 *
 * A *tentative* command may find, before it is committed, that it must redo its tasks. Commands
 * that refer to its results wait for its commit, and others are issued as usual. */
#pragma once

#include "server/service/lease.h"
#include "server/service/name.h"

/* Something that a command made, and what is to become of it. */
struct made {
    struct object *object;
    uint64_t handle;   /* or 0 */
    struct name *name; /* or NULL */
};

/* A command in progress. */
struct order {
    struct job *job;
    const C32__V1__Command *command;
    const struct command_kind *kind;
    C32__V1__Result result;
    void *state;    /* the command's own, in the job's arena */
    int tasks;      /* that are out */
    bool spent;     /* what it claimed is gone, even if it fails */
    bool tentative; /* what it made may still change, until it is committed */
    int pieces;     /* of the reply's payload, up to and with its own */

    struct hold *holds;
    LIST(uint64_t) claims;
    LIST(struct made) made; /* kept for as long as a later command refers to it */
    LIST(struct described {
        C32__V1__Array *wire;
        const struct array *array;
    })
    described;
    struct order *expiring, *next_expiring; /* those whose `made` goes when this one is done */
    int last_user;
};

/* A stopping daemon starts no new work. It lets a lease collect its results, and anybody tidy. */
enum purpose { NEW_WORK, COLLECTING, TIDYING };

struct command_kind {
    const char *name;
    /* False to be called again later: after a task, offload or wake that it has arranged. */
    bool (*issue)(struct job *);
    /* For a tentative order whose tasks are done, and which is the next to be committed. False to
     * be called again later, as for `issue`. It must call job_pause before it starts anything. */
    bool (*confirm)(struct job *);
    /* Optional. Looks at what the tasks gave, and may still fail. */
    void (*conclude)(struct job *);
    /* Optional. Always called if the order has a state, and cannot fail. */
    void (*retire)(struct order *, bool committed);
    enum purpose purpose;
    bool alone;  /* is issued once all earlier commands have been committed */
    bool writes; /* needs a token that may */
};

struct job {
    struct service *service;
    struct exchange *exchange;
    struct lease *lease;
    uint64_t id, tag, arrived, deadline_ms;
    enum access access;
    TAILQ_ENTRY(job) link, parking;

    struct arena arena;
    void *scratch;
    size_t scratch_bytes;
    struct frame frame;
    struct order *orders;
    int order_count;
    enum purpose purpose;       /* the lowest of its orders' */
    int committed, issued, end; /* `end` is the first that failed, or else the count */
    struct order *order;        /* that is being issued or concluded */
    int renames;                /* names that orders have yet to bind */
    struct error error;
    enum status cancellation;

    struct chain chain;
    struct worker *worker; /* of the latest task */
    struct letters unsent;
    int tasks;

    LIST(struct piece {
        void *data;
        size_t bytes;
    })
    pieces;
    size_t head_bytes, payload_bytes;

    struct filing *filing; /* the file that the order being issued is busy with */
    struct progress {
        const struct task *task;
        uint64_t before, total;
    } loop;

    struct letter wake;
    bool waking, parked, offloading;
    bool paused; /* nothing is issued until the next commit */
    struct offload {
        uv_work_t request;
        bool (*work)(void *context, struct error *);
        void *context;
        int order; /* that it is for */
        bool ok;
        struct error error;
    } offload;
};

/* NULL when there is no memory. Either start it or answer it. */
struct job *job_open(struct service *service, struct exchange *exchange);
/* Carries out the first `count` orders of a job that has a lease, and in the end answers it. If
 * that is not all of them, job->error says why. */
void job_start(struct job *job, int count);
/* Replies with what was committed and with job->error, and frees the job. */
void job_answer(struct job *job);
/* With STATUS_CANCELLED, STATUS_TIMEOUT, or STATUS_UNAVAILABLE when the server stops. */
void job_cancel(struct job *job, enum status why);
void job_wake_parked(struct service *service);

/* ---- For commands, which run inside the guard of the job's arena ---- */

#define job_fail(job, ...) arena_fail(&(job)->arena, __VA_ARGS__)
/* Fails with job->error, which a function that returned false has filled. */
_Noreturn void job_give_up(struct job *job);
#define job_new(job, type, count) arena_new(&(job)->arena, type, count)
/* A new protobuf message. */
#define job_message(job, type, descriptor) ((type *)job_message_of(job, &(descriptor)))
void *job_message_of(struct job *job, const ProtobufCMessageDescriptor *descriptor);
/* Memory that lasts until the next call, so that an order which is tried again takes no more. */
void *job_scratch(struct job *job, size_t size);
/* The order's state: zeroed the first time. */
void *job_state(struct job *job, size_t size);

/* Keeps an object until the order is done. job_own takes over a reference, and fails on NULL. */
__attribute__((returns_nonnull)) void *job_own(struct job *job, void *object);
__attribute__((returns_nonnull)) void *job_hold(struct job *job, void *object);
/* Fails for a read-only token. */
void job_require_write(struct job *job, const char *what);

/* Whether no task is out, and all earlier commands have been committed. */
bool job_is_settled(const struct job *job);
/* Whether tasks may go to that worker now. If not, tasks are out, and the command should wait. */
bool job_may_use(const struct job *job, const struct worker *worker);
void job_submit(struct job *job, struct worker *worker, struct task *task);
/* Stops issuing, so that the order being confirmed can submit tasks and offload work. False until
 * the later orders have nothing under way. */
bool job_pause(struct job *job);

/* Has the job woken when some other job has finished with a thread or a file. Is false. */
bool job_park(struct job *job);
/* Parks the job if its client has its share of the thread pool. */
bool job_may_offload(struct job *job);
/* Calls work on the thread pool. If that succeeds, the command is issued again. Is false. */
bool job_offload(struct job *job, bool (*work)(void *, struct error *), void *context);
