#include "server/service/commands/lookup.h"

#include <inttypes.h>

#include "server/service/clients/shared_memory.h"
#include "server/service/commands/file_io.h"

/* ---- Finding ---- */

static const struct command_output *find_earlier(struct job *job, const C32__V1__Earlier *earlier)
{
    if (earlier->command >= (uint32_t)job->issued)
        job_fail(job, STATUS_INVALID,
                 "command %d refers to command %" PRIu32 ", which is not earlier", job->issued,
                 earlier->command);
    const struct command_state *producer = &job->commands[earlier->command];
    if (earlier->output >= (uint32_t)producer->outputs.count)
        job_fail(job, STATUS_INVALID, "command %" PRIu32 " (%s) has no output %" PRIu32,
                 earlier->command, producer->kind->name, earlier->output);
    return &producer->outputs.items[earlier->output];
}

static struct handle *find_handle(struct job *job, uint64_t id, bool may_be_pending)
{
    struct handle *handle = handle_find(job->lease, id);
    if (!handle || (handle->pending && !may_be_pending) ||
        (handle->freed_by && handle->freed_by != job->command)) {
        handle_error(job->lease, id, &job->error);
        job_fail_with_error(job);
    }
    return handle;
}

struct name *job_existing_name(struct job *job, const char *text)
{
    struct name *name = name_find(job->service, text);
    if (!name)
        job_fail(job, STATUS_NOT_FOUND, "the server has no array named '%.140s'", text);
    return name;
}

struct device_array *job_find_name(struct job *job, const char *text)
{
    if (job->pending_binds && job->committed < job->issued)
        return NULL;
    struct name *name = job_existing_name(job, text);
    name_note_use(name);
    return job->file_io || !name->array ? file_io_load(job, name) : job_hold(job, name->array);
}

static struct refcounted *find_any(struct job *job, const C32__V1__Object *reference)
{
    switch (reference ? reference->kind_case : C32__V1__OBJECT__KIND__NOT_SET) {
    case C32__V1__OBJECT__KIND_HANDLE:
        return job_hold(job, find_handle(job, reference->handle, false)->object);
    case C32__V1__OBJECT__KIND_EARLIER: {
        const struct command_output *output = find_earlier(job, reference->earlier);
        bool may_change = job->commands[reference->earlier->command].tentative;
        return may_change ? NULL : job_hold(job, output->object);
    }
    case C32__V1__OBJECT__KIND_NAME:
        return (struct refcounted *)job_find_name(job, reference->name);
    default:
        job_fail(job, STATUS_INVALID, "%s lacks a handle, a name or an earlier result",
                 job->command->kind->name);
    }
}

void *job_find(struct job *job, const C32__V1__Object *reference,
               const struct refcount_class *class)
{
    struct refcounted *object = find_any(job, reference);
    if (object && class && object->class != class)
        job_fail(job, STATUS_INVALID, "%s was given %s where it needs %s", job->command->kind->name,
                 object->class->noun, class->noun);
    return object;
}

bool job_is_written(struct job *job, const struct device_array *array)
{
    if (array->unwritten && job_is_caught_up(job))
        job_fail(job, STATUS_INVALID, "the array cannot be used until all of it has been written");
    return !array->unwritten;
}

struct device_array *job_find_array(struct job *job, const C32__V1__Object *reference)
{
    struct device_array *array = job_find(job, reference, &array_class);
    return array && job_is_written(job, array) ? array : NULL;
}

bool job_free_handle(struct job *job, const C32__V1__Object *reference)
{
    bool earlier = reference->kind_case == C32__V1__OBJECT__KIND_EARLIER;
    uint64_t id = earlier ? find_earlier(job, reference->earlier)->handle : 0;
    if (reference->kind_case == C32__V1__OBJECT__KIND_HANDLE)
        id = reference->handle;
    else if (!id)
        return false;
    struct handle *handle = find_handle(job, id, earlier);
    list_push(&job->arena, &job->command->handles_to_free, id);
    handle->freed_by = job->command;
    return true;
}

/* ---- Bytes ---- */

void *job_span(struct job *job, const C32__V1__Span *span)
{
    char *bytes = (char *)job->frame.payload;
    size_t size = job->frame.payload_bytes;
    if (span->memory) {
        C32__V1__Object handle = {.kind_case = C32__V1__OBJECT__KIND_HANDLE,
                                  .handle = span->memory};
        const struct shared_memory *memory = job_find(job, &handle, &shared_memory_class);
        bytes = memory->bytes;
        size = memory->size;
    }
    if (!span_check(span, size, &job->error))
        job_fail_with_error(job);
    return bytes + span->offset;
}

struct gpu_span job_gpu_span(struct job *job, const C32__V1__Span *span)
{
    struct refcounted *object =
        span && span->memory ? find_handle(job, span->memory, false)->object : NULL;
    if (!object || object->class != &gpu_mapping_class)
        return (struct gpu_span){0};
    struct gpu_mapping *mapping = job_hold(job, object);
    if (!span_check(span, mapping->memory->bytes, &job->error))
        job_fail_with_error(job);
    return (struct gpu_span){
        mapping, buffer_slice(buffer_whole(mapping->memory), span->offset, span->length)};
}

void job_lend(struct job *job, struct gpu_span span, struct device_array *array)
{
    struct device_buffer buffer = buffer_slice(buffer_whole(span.buffer.memory), span.buffer.offset,
                                               array_memory_bytes(&array->type));
    if (!array_borrow(array, span.owner, buffer))
        job_fail(job, STATUS_NO_MEMORY, "out of host memory");
}

struct task *job_fetch(struct job *job, struct device_array *array, size_t offset, size_t bytes,
                       const C32__V1__Span *into, C32__V1__Array *wire)
{
    if (into && !into->memory)
        job_fail(job, STATUS_INVALID, "`into` must be shared memory");
    if (into && into->length < bytes)
        job_fail(job, STATUS_INVALID, "%zu bytes do not fit in %" PRIu64 " of shared memory", bytes,
                 into->length);
    wire->data = job_message(job, C32__V1__Span, c32__v1__span__descriptor);
    wire->data->offset = into ? into->offset : job->reply.payload_bytes;
    wire->data->length = bytes;
    wire->data->memory = into ? into->memory : 0;
    struct transfer transfer = {.array = array, .offset = offset, .bytes = bytes};
    struct gpu_span gpu = job_gpu_span(job, into);
    if (!gpu.owner) {
        transfer.host = into ? job_span(job, into) : reply_add_segment(&job->reply, bytes);
        return task_transfer(&job->arena, TASK_DOWNLOAD, transfer);
    }
    if (gpu.owner->worker != array->worker)
        job_fail(job, STATUS_INVALID, "a result on %s cannot go into memory of %s",
                 array->worker->name, gpu.owner->worker->name);
    transfer.other = buffer_slice(gpu.buffer, 0, bytes);
    return task_transfer(&job->arena, TASK_COPY_OUT, transfer);
}
