#include "server/service/move.h"

#include "server/service/refer.h"

static bool is_named(const struct array *array)
{
    return !array->account;
}

static void start(struct job *job, struct move *move, struct array *array, struct worker *to)
{
    const struct device *source = array->worker->device;
    move->copy = job_new_array(job, to, &array->type);
    move->copy->exponent = array->exponent;
    struct transfer transfer = {move->copy, 0, array_memory_bytes(&array->type),
                                array->block->memory};
    bool same_kind = source->ops == to->device->ops;
    /* A CPU cannot read a GPU's memory, so it only makes room. */
    move->source_must_send = !same_kind && !source->host_memory;
    if (move->source_must_send)
        transfer.bytes = 0;
    struct task *task = task_transfer(&job->arena, same_kind ? TASK_COPY : TASK_UPLOAD, transfer);
    task->beyond_quota = is_named(array);
    job_submit(job, to, task);
}

static void send_from_source(struct job *job, struct move *move, struct array *array)
{
    struct transfer transfer = {array, 0, array_memory_bytes(&array->type),
                                move->copy->block->memory};
    job_submit(job, array->worker, task_transfer(&job->arena, TASK_DOWNLOAD, transfer));
    move->source_must_send = false;
}

struct array *move_array(struct job *job, struct move *move, struct array *array, struct worker *to)
{
    if (array->worker == to)
        return array;
    struct array *copy = move->copy;
    if (!copy && (copy = array_replica(array, to)))
        return job_hold(job, copy);
    if (!job_is_settled(job))
        return NULL;
    if (!copy) {
        start(job, move, array, to);
        return NULL;
    }
    if (move->source_must_send) {
        send_from_source(job, move, array);
        return NULL;
    }
    if (is_named(array))
        array_keep_replica(array, copy);
    move->copy = NULL;
    return copy;
}
