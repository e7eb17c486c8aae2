#include "server/service/sequence.h"

static const C32__V1__Request *request_of(const struct job *job)
{
    return (const C32__V1__Request *)job->frame.message;
}

static struct job *previous(const struct job *job)
{
    return TAILQ_PREV(job, ordered_jobs, ordered_link);
}

void sequence_join(struct job *job)
{
    struct ordered_jobs *jobs = &job->lease->ordered_jobs;
    uint64_t sequence = request_of(job)->sequence;
    job->awaiting_turn = true;
    job->ordered = sequence && !job->lease->anonymous;
    if (!job->ordered)
        return;
    struct job *before = TAILQ_LAST(jobs, ordered_jobs);
    while (before && before->awaiting_turn && request_of(before)->sequence > sequence)
        before = previous(before);
    if (before)
        TAILQ_INSERT_AFTER(jobs, before, job, ordered_link);
    else
        TAILQ_INSERT_HEAD(jobs, job, ordered_link);
}

/* Whether the run only reads arrays that are complete. */
static bool is_independent_run(struct lease *lease, const C32__V1__Run *run)
{
    for (size_t i = 0; i < run->n_bindings; i++) {
        const C32__V1__Binding *binding = run->bindings[i];
        if (binding->value_case != C32__V1__BINDING__VALUE_OBJECT ||
            binding->object->kind_case != C32__V1__OBJECT__KIND_HANDLE)
            continue;
        const struct handle *handle = handle_find(lease, binding->object->handle);
        if (binding->consume || !handle || handle->pending || handle->freed_by)
            return false;
    }
    return true;
}

/* Whether all that the job changes is handles, which a later job can see to be pending. */
static bool changes_only_handles(const struct job *job)
{
    for (int i = 0; i < job->command_count; i++) {
        const C32__V1__Command *wire = job->commands[i].wire;
        if (wire->kind_case == C32__V1__COMMAND__KIND_CREATE &&
            !(wire->create->data && wire->create->data->memory))
            continue;
        if (wire->kind_case != C32__V1__COMMAND__KIND_RUN)
            return false;
        for (size_t j = 0; j < wire->run->n_destinations; j++)
            if (*wire->run->destinations[j]->name || wire->run->destinations[j]->into)
                return false;
    }
    return true;
}

static bool may_overlap(const struct job *job)
{
    /* Each running job holds temporaries, so allow only one for each device, and one more. */
    int running = 0;
    for (const struct job *earlier = previous(job); earlier; earlier = previous(earlier))
        if (earlier->awaiting_turn || earlier->issued < earlier->end ||
            !changes_only_handles(earlier) || ++running > job->service->scheduler->count)
            return false;
    if (!changes_only_handles(job))
        return false;
    for (int i = 0; i < job->command_count; i++) {
        const C32__V1__Command *wire = job->commands[i].wire;
        if (wire->kind_case == C32__V1__COMMAND__KIND_RUN &&
            !is_independent_run(job->lease, wire->run))
            return false;
    }
    return true;
}

static bool is_due(const struct job *job)
{
    const C32__V1__Request *request = request_of(job);
    if (request->follows && request->sequence - 1 > job->lease->last_started && !job->cancellation)
        return false;
    return !previous(job) || may_overlap(job);
}

bool sequence_start(struct job *job)
{
    if (job->ordered && !is_due(job))
        return false;
    const C32__V1__Request *request = request_of(job);
    struct lease *lease = job->lease;
    job->awaiting_turn = false;
    if (job->ordered && request->sequence > lease->last_started)
        lease->last_started = request->sequence;
    for (size_t i = 0; i < request->n_releases; i++) {
        struct handle *handle = handle_find(lease, request->releases[i]);
        if (handle)
            handle_remove(lease, handle);
    }
    return true;
}

static void wake_if_due(struct job *job)
{
    if (job && job->awaiting_turn && is_due(job))
        job_wake(job);
}

void sequence_wake_next(struct job *job)
{
    if (job->ordered)
        wake_if_due(TAILQ_NEXT(job, ordered_link));
}

void sequence_leave(struct job *job)
{
    if (!job->ordered)
        return;
    TAILQ_REMOVE(&job->lease->ordered_jobs, job, ordered_link);
    struct job *next = TAILQ_FIRST(&job->lease->ordered_jobs);
    while (next && !next->awaiting_turn)
        next = TAILQ_NEXT(next, ordered_link);
    wake_if_due(next);
}
