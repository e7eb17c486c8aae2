#include "server/service/job.h"

#include <stdlib.h>

#include "server/base/log.h"
#include "server/service/clients/budget.h"
#include "server/service/sequence.h"

enum {
    /* The first command's tasks are posted to the worker at once, and the rest in groups. After
     * a time slice, a long list yields the loop to other clients. */
    COMMANDS_PER_POST = 8,
    TIME_SLICE_NANOSECONDS = 1000 * 1000,
    MAX_OFFLOADS_OF_LEASE = 3,
    /* After a reply, a stopping daemon waits this long for the client's next request. */
    COLLECT_MS = 2000,
};

static void advance(struct job *job);

/* ---- For commands ---- */

void job_fail_with_error(struct job *job)
{
    struct error error = job->error;
    if (error.status == STATUS_INVALID)
        arena_refuse(&job->arena, error.kind, "%s", error.text);
    job_fail(job, error.status, "%s", error.text);
}

void *job_message_of(struct job *job, const ProtobufCMessageDescriptor *descriptor)
{
    void *message = arena_alloc(&job->arena, 1, descriptor->sizeof_message);
    protobuf_c_message_init(descriptor, message);
    return message;
}

void *job_scratch(struct job *job, size_t size)
{
    if (size >= job->scratch_bytes) {
        job->scratch = arena_alloc(&job->arena, 1, size + 1);
        job->scratch_bytes = size + 1;
    }
    return job->scratch;
}

void *job_command_data(struct job *job, size_t size)
{
    if (!job->command->data)
        job->command->data = arena_alloc(&job->arena, 1, size);
    return job->command->data;
}

struct hold {
    struct refcounted *object;
    struct hold *next;
};

void *job_own(struct job *job, void *object)
{
    struct hold *hold = object ? arena_try(&job->arena, sizeof *hold) : NULL;
    if (!hold) {
        refcount_release(object);
        job_fail(job, STATUS_NO_MEMORY, "out of host memory");
    }
    *hold = (struct hold){object, job->command->holds};
    job->command->holds = hold;
    return object;
}

void *job_hold(struct job *job, void *object)
{
    return job_own(job, refcount_retain(object));
}

struct job_mark job_mark(const struct job *job)
{
    return (struct job_mark){arena_mark(&job->arena), job->command->holds};
}

void job_rewind(struct job *job, struct job_mark mark)
{
    for (struct hold **hold = &job->command->holds; *hold != mark.holds; *hold = (*hold)->next)
        refcount_release((*hold)->object);
    arena_rewind(&job->arena, mark.memory);
    job->scratch = NULL;
    job->scratch_bytes = 0;
}

void job_require_write(struct job *job, const char *what)
{
    if (job->token && job->token->read_only)
        job_fail(job, STATUS_DENIED, "a read-only token may not %s", what);
}

bool job_is_caught_up(const struct job *job)
{
    return !job->tasks && job->committed == job->issued;
}

/* ---- Tasks ---- */

static void describe_cancellation(const struct job *job, struct error *error)
{
    if (job->cancellation == STATUS_TIMEOUT && job->deadline_is_servers) {
        error_format(error, STATUS_TIMEOUT,
                     "the request passed this server's --job-timeout of %g s",
                     (double)job->service->options.job_timeout_ms / 1000);
        return;
    }
    bool lease_ended = !job->lease->anonymous && !job->lease->active;
    error_format(error, job->cancellation, "%s",
                 job->cancellation == STATUS_TIMEOUT       ? "the request passed its deadline"
                 : job->cancellation == STATUS_UNAVAILABLE ? "the server is stopping"
                 : lease_ended ? "the request was cancelled, as this client's lease has ended"
                               : "the request was cancelled");
}

static void on_task_done(struct task *task)
{
    struct command_state *command = task->context;
    struct job *job = command->job;
    command->tasks--;
    job->tasks--;
    command->consumed |= task->kind == TASK_RUN && task->admitted;
    if (task->failed && command - job->commands < job->end) {
        job->end = (int)(command - job->commands);
        job->error = job->task_queue.error;
        if (job->error.status == STATUS_CANCELLED)
            describe_cancellation(job, &job->error);
    }
    advance(job);
}

bool job_may_use(const struct job *job, const struct worker *worker)
{
    return !job->tasks || job->worker == worker;
}

void job_submit(struct job *job, struct worker *worker, struct task *task)
{
    task->done = on_task_done;
    task->context = job->command;
    job->command->tasks++;
    job->tasks++;
    job->worker = worker;
    dispatcher_add_task(worker, &job->task_queue, task, &job->unsent);
}

bool job_pause(struct job *job)
{
    job->paused = true;
    if (job->tasks || job->offloading)
        return false;
    job->task_queue.failed = false; /* a later command failed, which job->end records */
    return true;
}

/* ---- Waiting ---- */

static void on_wake(struct message *message)
{
    struct job *job = CONTAINER_OF(message, struct job, wake);
    job->waking = false;
    advance(job);
}

static void unpark(struct job *job)
{
    if (job->parked)
        TAILQ_REMOVE(&job->service->parked, job, parked_link);
    job->parked = false;
}

void job_wake(struct job *job)
{
    unpark(job);
    if (job->waking)
        return;
    job->waking = true;
    job->wake.deliver = on_wake;
    mailbox_post(job->service->mailbox, &job->wake);
}

bool job_park(struct job *job)
{
    if (!job->parked)
        TAILQ_INSERT_TAIL(&job->service->parked, job, parked_link);
    job->parked = true;
    return false;
}

void job_wake_parked(struct service *service)
{
    while (!TAILQ_EMPTY(&service->parked))
        job_wake(TAILQ_FIRST(&service->parked));
}

void job_cancel(struct job *job, enum status why)
{
    if (job->cancellation)
        return;
    job->cancellation = why;
    job->task_queue.cancelled = true;
    job_wake(job);
}

static void run_offload(uv_work_t *request)
{
    struct offload *offload = CONTAINER_OF(request, struct offload, request);
    offload->ok = offload->work(offload->context, &offload->error);
}

static void after_offload(uv_work_t *request, int status)
{
    (void)status;
    struct job *job = CONTAINER_OF(request, struct job, offload.request);
    job->offloading = false;
    job->lease->offloads--;
    if (!job->offload.ok && job->offload.command < job->end) {
        job->end = job->offload.command;
        job->error = job->offload.error;
    }
    job_wake_parked(job->service);
    advance(job);
}

bool job_may_offload(struct job *job)
{
    return job->lease->offloads < MAX_OFFLOADS_OF_LEASE || job_park(job);
}

bool job_offload(struct job *job, bool (*work)(void *, struct error *), void *context)
{
    job->offloading = true;
    job->lease->offloads++;
    job->offload.work = work;
    job->offload.context = context;
    job->offload.command = (int)(job->command - job->commands);
    uv_queue_work(job->service->loop, &job->offload.request, run_offload, after_offload);
    return false;
}

/* ---- Issuing ---- */

static void issue(void *context)
{
    struct job *job = context;
    struct command_state *command = job->command = &job->commands[job->issued];
    if (job->cancellation) {
        describe_cancellation(job, &job->error);
        job_fail_with_error(job);
    }
    if (!command->kind)
        job_fail(job, STATUS_UNSUPPORTED, "the command is empty, or is unknown to this server");
    if (command->kind->writes)
        job_require_write(job, command->kind->name);
    if ((!command->kind->barrier || job->committed == job->issued) && command->kind->issue(job)) {
        command->segment_count = job->reply.segments.count;
        job->issued++;
    }
}

/* False if the next command must wait or has failed, or if there is none. */
static bool issue_next(struct job *job)
{
    int before = job->issued;
    if (before >= job->end || job->offloading || job->waking || job->paused)
        return false;
    if (!arena_guard(&job->arena, issue, job, &job->error))
        job->end = before;
    return job->issued > before;
}

/* ---- Committing ---- */

static void complete(void *context)
{
    struct job *job = context;
    struct command_state *command = job->command = &job->commands[job->committed];
    if (command->tentative && !command->kind->confirm(job))
        return;
    command->tentative = job->paused = false;
    if (command->kind->complete)
        command->kind->complete(job);
    for (int i = 0; i < command->described.count; i++) {
        const struct described *described = &command->described.items[i];
        described->wire->type->scaled = described->array->type.scaled;
        described->wire->type->exponent = described->array->exponent;
    }
    reply_add_result(&job->reply, &command->result);
}

static void commit_or_drop_output(struct job *job, struct command_output *output, bool committed)
{
    struct handle *handle = output->handle ? handle_find(job->lease, output->handle) : NULL;
    if (handle && committed)
        handle->pending = false;
    else if (handle)
        handle_remove(job->lease, handle);
    if (output->name && committed)
        name_bind(output->name, (struct device_array *)output->object, job->task_queue.quota);
    job->pending_binds -= output->name != NULL;
}

static void clean_up(struct job *job, struct command_state *command, bool committed)
{
    if (command->data && command->kind->clean_up)
        command->kind->clean_up(command, committed);
    for (int i = 0; i < command->outputs.count; i++)
        commit_or_drop_output(job, &command->outputs.items[i], committed);
    bool consumed = committed || (command->consumed && command == &job->commands[job->end]);
    for (int i = 0; i < command->handles_to_free.count; i++) {
        struct handle *handle = handle_find(job->lease, command->handles_to_free.items[i]);
        if (handle && consumed)
            handle_remove(job->lease, handle);
        else if (handle)
            handle->freed_by = NULL;
    }
    for (struct hold *hold = command->holds; hold; hold = hold->next)
        refcount_release(hold->object);
    for (struct command_state *producer = command->last_use_of; producer;
         producer = producer->next_last_use)
        for (int i = 0; i < producer->outputs.count; i++)
            refcount_release(producer->outputs.items[i].object);
}

static void commit_finished(struct job *job)
{
    while (job->committed < job->issued && job->committed < job->end &&
           !job->commands[job->committed].tasks) {
        if (!arena_guard(&job->arena, complete, job, &job->error)) {
            job->end = job->committed;
            job->task_queue.cancelled = true; /* later commands may be running */
        } else if (job->commands[job->committed].tentative) {
            return;
        } else {
            clean_up(job, &job->commands[job->committed++], true);
        }
    }
}

/* ---- Advancing ---- */

static void send_tasks(struct job *job)
{
    if (job->unsent.first)
        worker_post_all(job->worker, &job->unsent);
}

/* Commits and issues all the commands that it can. It may finish the job, and so free it. */
static void advance(struct job *job)
{
    if (job->awaiting_turn && !sequence_start(job)) {
        budget_charge(job->service, job->exchange,
                      job->exchange->request_bytes + sizeof *job + job->arena.held);
        return;
    }
    uint64_t began = 0;
    commit_finished(job);
    for (int count = 1; issue_next(job); count++) {
        commit_finished(job);
        if (count % COMMANDS_PER_POST != 1)
            continue;
        send_tasks(job);
        if (!began)
            began = uv_hrtime();
        else if (uv_hrtime() - began > TIME_SLICE_NANOSECONDS)
            job_wake(job);
    }
    send_tasks(job);
    budget_charge(job->service, job->exchange,
                  job->exchange->request_bytes + sizeof *job + job->arena.held +
                      job->reply.payload_bytes);
    if (job->committed < job->end || job->tasks || job->offloading || job->waking) {
        sequence_wake_next(job);
        return;
    }

    unpark(job);
    for (int i = job->committed; i < job->command_count; i++)
        clean_up(job, &job->commands[i], false);
    job_finish(job);
}

/* ---- Opening and finishing ---- */

struct job *job_open(struct service *service, struct exchange *exchange)
{
    struct job *job = calloc(1, sizeof *job);
    if (!job)
        return NULL;
    job->service = service;
    job->exchange = exchange;
    job->reply = (struct reply){.service = service, .exchange = exchange, .arena = &job->arena};
    job->id = ++service->last_job;
    job->arrived = uv_hrtime();
    TAILQ_INSERT_TAIL(&service->jobs, job, link);
    service->metrics.jobs++;
    return job;
}

void job_charge_lease(struct job *job)
{
    job->task_queue.account = &job->lease->account;
    job->task_queue.quota = job->token ? job->token->quota : job->lease->quota;
}

void job_start(struct job *job, int count)
{
    job_charge_lease(job);
    job->end = count;
    sequence_join(job);
    advance(job);
}

static void log_job(const struct job *job, uint64_t nanoseconds)
{
    enum status status = job->error.status;
    bool our_fault = status == STATUS_INTERNAL || status == STATUS_IO;
    if (status == STATUS_OK)
        log_event(LOG_DEBUG, job->id, "ok: %d commands in %.3f ms", job->committed,
                  nanoseconds * 1e-6);
    else
        log_event(our_fault ? LOG_ERROR : LOG_INFO, job->id, "%s: %s", status_name(status),
                  job->error.text);
}

static void send_reply(struct job *job)
{
    C32__V1__Result *results[MAX_COMMANDS];
    for (int i = 0; i < job->committed; i++)
        results[i] = &job->commands[i].result;
    C32__V1__Reply message = C32__V1__REPLY__INIT;
    message.job = job->id;
    message.results = results;
    message.n_results = (size_t)job->committed;
    int segments = job->committed ? job->commands[job->committed - 1].segment_count : 0;
    reply_send(&job->reply, &message, segments, &job->error);
}

void job_finish(struct job *job)
{
    struct service *service = job->service;
    uint64_t nanoseconds = uv_hrtime() - job->arrived;
    metrics_count_request(&service->metrics, job->error.status, nanoseconds);
    log_job(job, nanoseconds);
    if (job->error.status == STATUS_OK && job->purpose != PURPOSE_CLEANUP)
        job->lease->awaited_until_ms = uv_now(service->loop) + COLLECT_MS;
    TAILQ_REMOVE(&service->jobs, job, link);
    service->metrics.jobs--;
    sequence_leave(job);
    send_reply(job);
    refcount_release(job->lease);
    arena_free(&job->arena);
    free(job);
}
