#include "server/service/commands/outputs.h"

struct command_output *job_add_output(struct job *job, void *object)
{
    list_push(&job->arena, &job->command->outputs, (struct command_output){.object = object});
    refcount_retain(object);
    return &job->command->outputs.items[job->command->outputs.count - 1];
}

uint64_t job_add_handle(struct job *job, struct command_output *output, size_t host_bytes)
{
    struct handle *handle =
        handle_add(job->lease, output->handle, output->object, host_bytes, &job->error);
    output->handle = handle ? handle->entry.key : 0;
    if (!handle)
        job_fail_with_error(job);
    return output->handle;
}

struct name *job_reserve_name(struct job *job, const char *text)
{
    job_require_write(job, "bind a name");
    if (job->service->names_are_final)
        job_fail(job, STATUS_UNAVAILABLE, "the server is stopping");
    struct name *name = name_reserve(job->service, text, &job->error);
    if (!name)
        job_fail_with_error(job);
    return job_own(job, name);
}

void job_bind_name(struct job *job, struct command_output *output, const char *text)
{
    struct name *name = job_reserve_name(job, text);
    if (!name_has_room(name, (const struct device_array *)output->object, &job->error))
        job_fail_with_error(job);
    output->name = name;
    job->pending_binds++;
}

struct worker *job_choose_worker(struct job *job, const char *device, const size_t *resident)
{
    if (!*device)
        return !resident && job->worker
                   ? job->worker
                   : scheduler_place(job->service->scheduler, resident, &job->lease->account);
    struct worker *worker = scheduler_find(job->service->scheduler, device, &job->error);
    if (!worker)
        job_fail_with_error(job);
    return worker;
}

struct device_array *job_new_array(struct job *job, struct worker *worker,
                                   const struct array_type *type)
{
    return job_own(job, array_new(worker, type, job->task_queue.quota));
}

C32__V1__Array *job_describe_type(struct job *job, const struct array_type *type, int exponent)
{
    C32__V1__Array *wire = job_message(job, C32__V1__Array, c32__v1__array__descriptor);
    wire->type = job_new(job, C32__V1__ArrayType, 1);
    *wire->type = array_type_to_wire(type, exponent);
    wire->type->shape =
        arena_copy(&job->arena, type->shape.extent, type->shape.rank * sizeof(int64_t));
    return wire;
}

C32__V1__Array *job_describe(struct job *job, const struct device_array *array)
{
    C32__V1__Array *wire = job_describe_type(job, &array->type, 0);
    wire->device = array->worker->name;
    if (array->type.dtype == DTYPE_COMPLEX32)
        list_push(&job->arena, &job->command->described, (struct described){wire, array});
    return wire;
}
