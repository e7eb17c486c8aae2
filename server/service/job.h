/* A job: one request, on its way through its commands.
 *
 * A command is first *issued*: it is checked, and its tasks are sent to a device. The next one is
 * issued straight away, so that a device has the whole list queued. A command is *committed* once
 * its tasks and all earlier commands have succeeded, and only then do its handles, names and
 * frees take effect. So a list stops at its first failure, however far it had been issued.
 *
 * A *tentative* command may find, before it is committed, that it must redo its tasks. Commands
 * that refer to its results wait for its commit, and others are issued as usual.
 *
 * A job owns an arena, which holds the unpacked request and all that its commands allocate, and it
 * frees itself when it has replied. All of this runs on the loop's thread, so a command must never
 * block: it arranges to be woken, returns false, and is issued again later. */
#pragma once

#include "server/service/clients/lease.h"
#include "server/service/reply.h"
#include "server/service/storage/name.h"

/* An array, graph, kernel or mapping that a command produced, which later commands can refer to. */
struct command_output {
    struct refcounted *object;
    uint64_t handle;   /* that becomes valid on commit, or 0 */
    struct name *name; /* that is bound to it on commit, or NULL */
};

/* One command of a job. */
struct command_state {
    struct job *job;
    const C32__V1__Command *wire;
    const struct command_kind *kind; /* NULL if the command is unknown */
    C32__V1__Result result;
    void *data;        /* see job_command_data */
    int tasks;         /* submitted and not yet done */
    bool consumed;     /* a run has started, so handles_to_free go even if it fails */
    bool tentative;    /* its outputs may still change, until it is committed */
    int segment_count; /* in the reply's payload, from this command and the earlier ones */

    struct hold *holds; /* references that are released when it is done */
    LIST(uint64_t) handles_to_free;
    LIST(struct command_output) outputs;
    /* Descriptions of complex32 arrays, whose scaling is only known once the tasks are done. */
    LIST(struct described {
        C32__V1__Array *wire;
        const struct device_array *array;
    })
    described;

    /* Outputs are released after their last use, so that a long list does not hold them all. */
    int last_user;                       /* the last command that refers to them, or this one */
    struct command_state *last_use_of;   /* a list of the commands whose last_user is this one */
    struct command_state *next_last_use; /* links such a list */
};

/* What a stopping daemon still accepts: no new work, commands that collect results if they come
 * with a lease, and clean-ups from anybody. */
enum purpose { PURPOSE_NEW_WORK, PURPOSE_COLLECT, PURPOSE_CLEANUP };

/* The implementation of a command. commands/commands.h lists them. */
struct command_kind {
    const char *name;
    /* Checks the command and submits its tasks. Returns false to be called again, after a task,
     * offload or wake-up that it has arranged. */
    bool (*issue)(struct job *);
    /* For a tentative command whose tasks are done, and which is the next to be committed. Returns
     * false to be called again, as `issue` does. It must call job_pause before it starts work. */
    bool (*confirm)(struct job *);
    /* Optional. Runs when its tasks are done, just before the commit, and may still fail. */
    void (*complete)(struct job *);
    /* Optional. Runs last, on success and on failure, if the command has data. It cannot fail. */
    void (*clean_up)(struct command_state *, bool committed);
    enum purpose purpose;
    bool barrier; /* is not issued until all earlier commands have been committed */
    bool writes;  /* is refused for a read-only token */
};

struct job {
    struct service *service;
    struct exchange *exchange;
    struct lease *lease;
    uint64_t id, tag;
    uint64_t arrived;          /* by uv_hrtime */
    uint64_t deadline_ms;      /* by uv_now, or 0 */
    bool deadline_is_servers;  /* it comes from --job-timeout */
    const struct token *token; /* NULL if the server has none */
    TAILQ_ENTRY(job) link, parked_link, ordered_link;
    bool ordered;       /* it is in its lease's ordered_jobs */
    bool awaiting_turn; /* it has not started: see sequence.h */

    struct arena arena;
    void *scratch;
    size_t scratch_bytes;
    struct frame frame;
    struct command_state *commands;
    int command_count;
    enum purpose purpose;          /* the lowest of its commands' */
    int committed, issued;         /* how many commands have been */
    int end;                       /* the index of the first that failed, or else command_count */
    struct command_state *command; /* the one that is being issued or completed */
    int pending_binds;             /* names that issued commands will bind when they commit */
    struct error error;
    enum status cancellation; /* why it was cancelled, or STATUS_OK */

    struct task_queue task_queue;
    struct worker *worker;       /* of the latest task */
    struct message_queue unsent; /* tasks that have yet to be posted to it */
    int tasks;                   /* submitted and not yet done */

    struct reply reply;

    struct file_io *file_io; /* of the command that is being issued, or NULL */
    /* Of the latest loop, for the jobs command. */
    struct progress {
        const struct task *task;
        uint64_t before, total; /* steps before that task, and in the whole loop */
    } loop;

    struct message wake;
    bool waking, parked, offloading;
    bool paused; /* nothing is issued until the next commit */
    struct offload {
        uv_work_t request;
        bool (*work)(void *context, struct error *);
        void *context;
        int command; /* the index of the one that started it */
        bool ok;
        struct error error;
    } offload;
};

/* NULL when there is no memory. Follow it with job_start or job_finish. */
struct job *job_open(struct service *service, struct exchange *exchange);
/* Has its tasks take the turns of job->lease, and count against the right quota. */
void job_charge_lease(struct job *job);

/* Runs the first `count` commands of a job that has a lease, and then finishes it. If that is not
 * all of them, job->error must say why. */
void job_start(struct job *job, int count);
/* Replies with the committed commands' results and with job->error, and frees the job. */
void job_finish(struct job *job);
/* `why` is STATUS_CANCELLED, STATUS_TIMEOUT or, when the server stops, STATUS_UNAVAILABLE. */
void job_cancel(struct job *job, enum status why);
/* Has the job advance soon. */
void job_wake(struct job *job);
/* Has every parked job issue its command again. */
void job_wake_parked(struct service *service);

/* ---- For commands, which run inside the guard of the job's arena ---- */

/* Fails the current command, and does not return. */
#define job_fail(job, ...) arena_fail(&(job)->arena, __VA_ARGS__)
/* The same with job->error, which a function that returned false has filled. */
_Noreturn void job_fail_with_error(struct job *job);
#define job_new(job, type, count) arena_new(&(job)->arena, type, count)
/* A new protobuf message. */
#define job_message(job, type, descriptor) ((type *)job_message_of(job, &(descriptor)))
void *job_message_of(struct job *job, const ProtobufCMessageDescriptor *descriptor);
/* A buffer that the next call reuses, so that a command which is issued many times does not keep
 * allocating. */
void *job_scratch(struct job *job, size_t size);
/* Memory in which the current command remembers its progress. It is zeroed on the first call. */
void *job_command_data(struct job *job, size_t size);

/* These keep an object alive until the current command is done. job_own takes over the caller's
 * reference, and treats NULL as a failed allocation. job_hold adds a reference. */
__attribute__((returns_nonnull)) void *job_own(struct job *job, void *object);
__attribute__((returns_nonnull)) void *job_hold(struct job *job, void *object);
/* For a command that repeats work without end. job_rewind frees the memory and releases the objects
 * that it has taken since the mark. Call both only while job_is_caught_up. */
struct job_mark {
    struct arena_mark memory;
    struct hold *holds;
};
struct job_mark job_mark(const struct job *job);
void job_rewind(struct job *job, struct job_mark mark);
/* Fails for a read-only token. `what` ends the sentence "a read-only token may not". */
void job_require_write(struct job *job, const char *what);

/* Whether all of the job's tasks are done, and all earlier commands have been committed. */
bool job_is_caught_up(const struct job *job);
/* Whether tasks may be submitted to that worker now. If not, the job has unfinished tasks on
 * another, and the command should return false. */
bool job_may_use(const struct job *job, const struct worker *worker);
void job_submit(struct job *job, struct worker *worker, struct task *task);
/* Stops issuing, so that the command being confirmed can submit tasks and offload work. False
 * while later commands still have tasks or an offload running. */
bool job_pause(struct job *job);

/* Parks the job until another releases a pool thread or a file. Returns false, so that a command
 * can return it as "not done yet". */
bool job_park(struct job *job);
/* False, with the job parked, if its lease already uses its share of libuv's thread pool. */
bool job_may_offload(struct job *job);
/* Runs `work` on the thread pool. If that succeeds the command is issued again, and otherwise it
 * fails. Returns false, as job_park does. */
bool job_offload(struct job *job, bool (*work)(void *, struct error *), void *context);
