#include "server/service/commands/migrate.h"

#include "server/service/commands/outputs.h"

static void start(struct job *job, struct migration *migration, struct device_array *array,
                  struct worker *to)
{
    const struct device *source = array->worker->device;
    migration->copy = job_new_array(job, to, &array->type);
    migration->copy->exponent = array->exponent;
    /* The block may be larger: a result that needed no exponent keeps the room for one. */
    struct device_buffer from =
        buffer_slice(array->block->buffer, 0, array_memory_bytes(&array->type));
    bool same_kind = source->ops == to->device->ops;
    /* A CPU cannot read a GPU's memory. Its task only allocates, and the GPU then downloads. */
    migration->source_must_send = !same_kind && !source->host_memory;
    struct transfer upload = {.array = migration->copy};
    if (source->host_memory)
        upload =
            (struct transfer){migration->copy, 0, from.bytes, .host = buffer_host_pointer(from)};
    struct task *task = same_kind ? task_copy(&job->arena, migration->copy, from)
                                  : task_transfer(&job->arena, TASK_UPLOAD, upload);
    task->beyond_quota = array->shared;
    job_submit(job, to, task);
}

static void send_from_source(struct job *job, struct migration *migration,
                             struct device_array *array)
{
    struct transfer transfer = {array, 0, array_memory_bytes(&array->type),
                                .host = buffer_host_pointer(migration->copy->block->buffer)};
    job_submit(job, array->worker, task_transfer(&job->arena, TASK_DOWNLOAD, transfer));
    migration->source_must_send = false;
}

struct device_array *migrate_array(struct job *job, struct migration *migration,
                                   struct device_array *array, struct worker *to)
{
    if (array->worker == to)
        return array;
    struct device_array *copy = migration->copy;
    if (!copy && (copy = array_replica(array, to)))
        return job_hold(job, copy);
    if (!job_is_caught_up(job))
        return NULL;
    if (!copy) {
        start(job, migration, array, to);
        return NULL;
    }
    if (migration->source_must_send) {
        send_from_source(job, migration, array);
        return NULL;
    }
    if (array->shared)
        array_keep_replica(array, copy);
    migration->copy = NULL;
    return copy;
}

struct device_array *migrate_borrowed(struct job *job, struct device_array *array)
{
    if (!job_may_use(job, array->worker))
        return NULL;
    struct device_array *copy = job_new_array(job, array->worker, &array->type);
    job_submit(job, array->worker, task_copy(&job->arena, copy, array->block->buffer));
    return copy;
}
