/* The commands that describe the server (list, ops, status and jobs), and cancel. */
#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "server/runtime/memory/plan_memory.h"
#include "server/service/commands/commands.h"

enum { MAX_JOBS_LISTED = 16384 };

static int by_name(const void *a, const void *b)
{
    return strcmp((*(C32__V1__Array *const *)a)->name, (*(C32__V1__Array *const *)b)->name);
}

static C32__V1__Array *describe_name(struct job *job, const struct name *name)
{
    const struct device_array *array = name->array;
    C32__V1__Array *wire = array ? job_describe_type(job, &array->type, array->exponent)
                                 : job_describe_type(job, &name->saved_type, name->saved_exponent);
    if (array)
        wire->device = array->worker->name;
    wire->name = arena_format(&job->arena, "%s", name->text);
    wire->saved = name_is_saved(name);
    wire->stale = name->stale;
    return wire;
}

static bool issue_list(struct job *job)
{
    struct service *service = job->service;
    const char *prefix = job->command->wire->list->prefix;
    size_t length = strlen(prefix);
    C32__V1__Arrays *list = job_message(job, C32__V1__Arrays, c32__v1__arrays__descriptor);
    bool exact = job->command->wire->list->exact;
    list->arrays = job_new(job, C32__V1__Array *, exact ? 1 : service->names_by_text.count);
    for (struct name *name = exact ? name_find(service, prefix) : TAILQ_FIRST(&service->names);
         name; name = exact ? NULL : TAILQ_NEXT(name, link)) {
        bool usable = name->array || (name->has_file && name->saved_type.dtype != DTYPE_NONE);
        if (usable && strncmp(name->text, prefix, length) == 0)
            list->arrays[list->n_arrays++] = describe_name(job, name);
    }
    qsort(list->arrays, list->n_arrays, sizeof *list->arrays, by_name);
    job_result(job, ARRAYS)->arrays = list;
    return true;
}

static bool issue_ops(struct job *job)
{
    C32__V1__Ops *ops = job_message(job, C32__V1__Ops, c32__v1__ops__descriptor);
    ops->n_ops = (size_t)graph_op_count();
    ops->ops = job_new(job, C32__V1__Op *, ops->n_ops);
    for (size_t i = 0; i < ops->n_ops; i++)
        ops->ops[i] = graph_op_message(&job->arena, (int)i);
    job_result(job, OPS)->ops = ops;
    return true;
}

static C32__V1__DeviceStatus *describe_device(struct job *job, struct worker *worker)
{
    C32__V1__DeviceStatus *wire =
        job_message(job, C32__V1__DeviceStatus, c32__v1__device_status__descriptor);
    wire->name = worker->name;
    wire->model = worker->device->model;
    wire->capacity_bytes = worker->pool.capacity;
    wire->used_bytes = worker_used_bytes(worker);
    wire->peak_bytes = pool_usage(&worker->pool).peak;
    wire->cached_bytes = worker_cached_bytes(worker);
    wire->queued = (uint32_t)worker->counters.queued;
    wire->runs = worker->counters.runs;
    wire->plan_hits = worker->counters.plan_hits;
    wire->plan_misses = worker->counters.plan_misses;
    wire->kernels_compiled = worker->counters.kernels_compiled;
    return wire;
}

static bool issue_status(struct job *job)
{
    struct service *service = job->service;
    C32__V1__ServerStatus *status =
        job_message(job, C32__V1__ServerStatus, c32__v1__server_status__descriptor);
    status->version = C32D_VERSION;
    status->uptime_ms = uv_now(service->loop) - service->started_ms;
    status->leases = (uint32_t)service->metrics.leases;
    status->names = (uint32_t)service->metrics.names;
    status->jobs = (uint32_t)service->metrics.jobs - 1;
    status->host_bytes = service->metrics.host_bytes;
    status->plan_bytes = plan_memory.held;
    status->devices = job_new(job, C32__V1__DeviceStatus *, service->scheduler->count);
    for (int i = 0; i < service->scheduler->count; i++)
        status->devices[status->n_devices++] = describe_device(job, service->scheduler->workers[i]);
    status->notices = job_new(job, char *, service->scheduler->notice_count);
    for (int i = 0; i < service->scheduler->notice_count; i++)
        status->notices[status->n_notices++] = service->scheduler->notices[i].text;
    job_result(job, STATUS)->status = status;
    return true;
}

static C32__V1__Job *describe_job(struct job *job, const struct job *other)
{
    C32__V1__Job *wire = job_message(job, C32__V1__Job, c32__v1__job__descriptor);
    wire->id = other->id;
    wire->client = arena_format(&job->arena, "%s", other->lease->client);
    if (other->committed < other->end && other->commands[other->committed].kind)
        wire->command = (char *)other->commands[other->committed].kind->name;
    bool running = other->tasks && !other->task_queue.starved;
    bool planning = !other->tasks && other->offloading && !other->file_io;
    wire->state = running ? "running" : planning ? "planning" : "waiting";
    if (other->tasks)
        wire->device = other->worker->name;
    wire->age_ms = (uv_hrtime() - other->arrived) / 1000000;
    wire->step =
        other->loop.before + (other->loop.task ? other->loop.task->execution.cursor.repeated : 0);
    wire->steps = other->loop.total;
    return wire;
}

/* Selects the job with that id; or if the id is 0, this lease's jobs with that tag; or if both are
 * 0, all. A job never selects itself. */
static bool matches(const struct job *job, const struct job *other, uint64_t id, uint64_t tag)
{
    if (other == job)
        return false;
    return id ? other->id == id : !tag || (other->lease == job->lease && other->tag == tag);
}

static C32__V1__JobList *list_jobs(struct job *job, uint64_t id, uint64_t tag)
{
    LIST(C32__V1__Job *) found = {0};
    for (struct job *other = TAILQ_FIRST(&job->service->jobs);
         other && found.count < MAX_JOBS_LISTED; other = TAILQ_NEXT(other, link))
        if (matches(job, other, id, tag))
            list_push(&job->arena, &found, describe_job(job, other));
    C32__V1__JobList *list = job_message(job, C32__V1__JobList, c32__v1__job_list__descriptor);
    list->jobs = found.items;
    list->n_jobs = (size_t)found.count;
    return job_result(job, JOBS)->jobs = list;
}

static bool issue_jobs(struct job *job)
{
    list_jobs(job, 0, job->command->wire->jobs->tag);
    return true;
}

static bool issue_cancel(struct job *job)
{
    const C32__V1__Cancel *wire = job->command->wire->cancel;
    uint64_t id = wire->which_case == C32__V1__CANCEL__WHICH_JOB ? wire->job : 0;
    uint64_t tag = wire->which_case == C32__V1__CANCEL__WHICH_TAG ? wire->tag : 0;
    if (!id && !tag)
        job_fail(job, STATUS_INVALID, "cancel needs a job or a tag, and neither is ever 0");
    if (!list_jobs(job, id, tag)->n_jobs && id)
        job_fail(job, STATUS_NOT_FOUND, "job %" PRIu64 " is not waiting or running", id);
    for (struct job *other = TAILQ_FIRST(&job->service->jobs); other;
         other = TAILQ_NEXT(other, link)) {
        if (!matches(job, other, id, tag))
            continue;
        if (other->lease != job->lease)
            job_require_write(job, "cancel another client's job");
        job_cancel(other, STATUS_CANCELLED);
    }
    return true;
}

const struct command_kind list_command = {"list", issue_list, .barrier = true};
const struct command_kind ops_command = {.name = "ops", .issue = issue_ops};
const struct command_kind status_command = {"status", issue_status, .barrier = true};
const struct command_kind jobs_command = {"jobs", issue_jobs, .purpose = PURPOSE_CLEANUP,
                                          .barrier = true};
const struct command_kind cancel_command = {"cancel", issue_cancel, .purpose = PURPOSE_CLEANUP,
                                            .barrier = true};
