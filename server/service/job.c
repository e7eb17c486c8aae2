#include "server/service/job.h"

#include <stdlib.h>

#include "server/base/log.h"
#include "server/service/budget.h"
#include "server/service/reply.h"

enum {
    /* The first order goes to the device at once, and the rest in groups. A long list also lets
     * other clients have the loop. */
    ORDERS_AT_ONCE = 8,
    TURN_NANOSECONDS = 1000 * 1000,
    MAX_OFFLOADS_OF_LEASE = 3,
    /* A stopping daemon waits this long for a client to ask for the next piece of a result. */
    COLLECT_MS = 2000,
};

static void advance(struct job *job);

/* ---- For commands ---- */

void job_give_up(struct job *job)
{
    struct error error = job->error;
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

void *job_state(struct job *job, size_t size)
{
    if (!job->order->state)
        job->order->state = arena_alloc(&job->arena, 1, size);
    return job->order->state;
}

struct hold {
    struct object *object;
    struct hold *next;
};

void *job_own(struct job *job, void *object)
{
    struct hold *hold = object ? arena_try(&job->arena, sizeof *hold) : NULL;
    if (!hold) {
        object_release(object);
        job_fail(job, STATUS_NO_MEMORY, "out of host memory");
    }
    *hold = (struct hold){object, job->order->holds};
    job->order->holds = hold;
    return object;
}

void *job_hold(struct job *job, void *object)
{
    return job_own(job, object_retain(object));
}

void job_require_write(struct job *job, const char *what)
{
    if (job->access != ACCESS_WRITE)
        job_fail(job, STATUS_DENIED, "a read-only token may not %s", what);
}

bool job_is_settled(const struct job *job)
{
    return !job->tasks && job->committed == job->issued;
}

/* ---- Tasks ---- */

static void describe_cancellation(const struct job *job, struct error *error)
{
    bool lease_ended = !job->lease->anonymous && !job->lease->listed;
    error_format(error, job->cancellation, "%s",
                 job->cancellation == STATUS_TIMEOUT       ? "the request passed its deadline"
                 : job->cancellation == STATUS_UNAVAILABLE ? "the server is stopping"
                 : lease_ended ? "the request was cancelled, as this client's lease has ended"
                               : "the request was cancelled");
}

static void on_task_done(struct task *task)
{
    struct order *order = task->context;
    struct job *job = order->job;
    order->tasks--;
    job->tasks--;
    order->spent |= task->kind == TASK_RUN && task->begun;
    if (task->failed && order - job->orders < job->end) {
        job->end = (int)(order - job->orders);
        job->error = job->chain.error;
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
    task->context = job->order;
    job->order->tasks++;
    job->tasks++;
    job->worker = worker;
    worker_address(worker, &job->chain, task, &job->unsent);
}

bool job_pause(struct job *job)
{
    job->paused = true;
    if (job->tasks || job->offloading)
        return false;
    job->chain.failed = false; /* that was a later order, and job->end has it */
    return true;
}

/* ---- Waiting ---- */

static void on_wake(struct letter *letter)
{
    struct job *job = CONTAINER_OF(letter, struct job, wake);
    job->waking = false;
    advance(job);
}

static void unpark(struct job *job)
{
    if (job->parked)
        TAILQ_REMOVE(&job->service->parked, job, parking);
    job->parked = false;
}

static void wake(struct job *job)
{
    unpark(job);
    if (job->waking)
        return;
    job->waking = true;
    job->wake.open = on_wake;
    mailbox_post(job->service->mailbox, &job->wake);
}

bool job_park(struct job *job)
{
    if (!job->parked)
        TAILQ_INSERT_TAIL(&job->service->parked, job, parking);
    job->parked = true;
    return false;
}

void job_wake_parked(struct service *service)
{
    while (!TAILQ_EMPTY(&service->parked))
        wake(TAILQ_FIRST(&service->parked));
}

void job_cancel(struct job *job, enum status why)
{
    if (job->cancellation)
        return;
    job->cancellation = why;
    job->chain.cancelled = true;
    wake(job);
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
    if (!job->offload.ok && job->offload.order < job->end) {
        job->end = job->offload.order;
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
    job->offload.order = (int)(job->order - job->orders);
    uv_queue_work(job->service->loop, &job->offload.request, run_offload, after_offload);
    return false;
}

/* ---- Issuing ---- */

static void issue(void *context)
{
    struct job *job = context;
    struct order *order = job->order = &job->orders[job->issued];
    if (job->cancellation) {
        describe_cancellation(job, &job->error);
        job_give_up(job);
    }
    if (!order->kind)
        job_fail(job, STATUS_UNSUPPORTED, "the command is empty, or is unknown to this server");
    if (order->kind->writes)
        job_require_write(job, order->kind->name);
    if ((!order->kind->alone || job->committed == job->issued) && order->kind->issue(job)) {
        order->pieces = job->pieces.count;
        job->issued++;
    }
}

/* False if it must wait, or has failed. */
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

static void conclude(void *context)
{
    struct job *job = context;
    struct order *order = job->order = &job->orders[job->committed];
    if (order->tentative && !order->kind->confirm(job))
        return;
    order->tentative = job->paused = false;
    if (order->kind->conclude)
        order->kind->conclude(job);
    for (int i = 0; i < order->described.count; i++) {
        const struct described *described = &order->described.items[i];
        described->wire->type->scaled = described->array->type.scaled;
        described->wire->type->exponent = described->array->exponent;
    }
    reply_add_result(job, &order->result);
}

static void settle_made(struct job *job, struct made *made, bool committed)
{
    struct handle *handle = made->handle ? handle_find(job->lease, made->handle) : NULL;
    if (handle && committed)
        handle->pending = false;
    else if (handle)
        handle_remove(job->lease, handle);
    if (made->name && committed)
        name_bind(made->name, (struct array *)made->object);
    job->renames -= made->name != NULL;
}

static void retire(struct job *job, struct order *order, bool committed)
{
    if (order->state && order->kind->retire)
        order->kind->retire(order, committed);
    for (int i = 0; i < order->made.count; i++)
        settle_made(job, &order->made.items[i], committed);
    bool spent = committed || (order->spent && order == &job->orders[job->end]);
    for (int i = 0; i < order->claims.count; i++) {
        struct handle *handle = handle_find(job->lease, order->claims.items[i]);
        if (handle && spent)
            handle_remove(job->lease, handle);
        else if (handle)
            handle->claimed_by = NULL;
    }
    for (struct hold *hold = order->holds; hold; hold = hold->next)
        object_release(hold->object);
    for (struct order *maker = order->expiring; maker; maker = maker->next_expiring)
        for (int i = 0; i < maker->made.count; i++)
            object_release(maker->made.items[i].object);
}

static void commit_finished(struct job *job)
{
    while (job->committed < job->issued && job->committed < job->end &&
           !job->orders[job->committed].tasks) {
        if (!arena_guard(&job->arena, conclude, job, &job->error)) {
            job->end = job->committed;
            job->chain.cancelled = true; /* later orders may be running */
        } else if (job->orders[job->committed].tentative) {
            return;
        } else {
            retire(job, &job->orders[job->committed++], true);
        }
    }
}

/* ---- The way through ---- */

static void send_tasks(struct job *job)
{
    if (job->unsent.first)
        worker_post_all(job->worker, &job->unsent);
}

static void advance(struct job *job)
{
    uint64_t began = 0;
    commit_finished(job);
    for (int count = 1; issue_next(job); count++) {
        commit_finished(job);
        if (count % ORDERS_AT_ONCE != 1)
            continue;
        send_tasks(job);
        if (!began)
            began = uv_hrtime();
        else if (uv_hrtime() - began > TURN_NANOSECONDS)
            wake(job);
    }
    send_tasks(job);
    budget_charge(job->service, job->exchange,
                  job->exchange->request_bytes + sizeof *job + job->arena.held +
                      job->payload_bytes);
    if (job->committed < job->end || job->tasks || job->offloading || job->waking)
        return;

    unpark(job);
    for (int i = job->committed; i < job->order_count; i++)
        retire(job, &job->orders[i], false);
    job_answer(job);
}

/* ---- Its life ---- */

struct job *job_open(struct service *service, struct exchange *exchange)
{
    struct job *job = calloc(1, sizeof *job);
    if (!job)
        return NULL;
    job->service = service;
    job->exchange = exchange;
    job->id = ++service->last_job;
    job->arrived = uv_hrtime();
    TAILQ_INSERT_TAIL(&service->jobs, job, link);
    service->metrics.jobs++;
    return job;
}

void job_start(struct job *job, int count)
{
    job->chain.account = job->lease->account;
    job->end = count;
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

void job_answer(struct job *job)
{
    struct service *service = job->service;
    uint64_t nanoseconds = uv_hrtime() - job->arrived;
    metrics_count_request(&service->metrics, job->error.status, nanoseconds);
    log_job(job, nanoseconds);
    if (job->error.status == STATUS_OK && job->purpose != TIDYING)
        job->lease->awaited_until_ms = uv_now(service->loop) + COLLECT_MS;
    TAILQ_REMOVE(&service->jobs, job, link);
    service->metrics.jobs--;
    reply_send(job);
    object_release(job->lease);
    arena_free(&job->arena);
    free(job);
}
