#include "server/service/refer.h"

#include <inttypes.h>

#include "server/service/reply.h"
#include "server/service/saved.h"
#include "server/service/shared.h"

/* ---- Finding ---- */

static const struct made *find_earlier(struct job *job, const C32__V1__Earlier *earlier)
{
    if (earlier->command >= (uint32_t)job->issued)
        job_fail(job, STATUS_INVALID,
                 "command %d refers to command %" PRIu32 ", which is not earlier", job->issued,
                 earlier->command);
    const struct order *maker = &job->orders[earlier->command];
    if (earlier->output >= (uint32_t)maker->made.count)
        job_fail(job, STATUS_INVALID, "command %" PRIu32 " (%s) has no output %" PRIu32,
                 earlier->command, maker->kind->name, earlier->output);
    return &maker->made.items[earlier->output];
}

static struct handle *find_handle(struct job *job, uint64_t id, bool may_be_pending)
{
    struct handle *handle = handle_find(job->lease, id);
    if (!handle || (handle->pending && !may_be_pending) ||
        (handle->claimed_by && handle->claimed_by != job->order)) {
        handle_explain(job->lease, id, &job->error);
        job_give_up(job);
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

struct array *job_find_name(struct job *job, const char *text)
{
    if (job->renames && job->committed < job->issued)
        return NULL;
    struct name *name = job_existing_name(job, text);
    return job->filing || !name->array ? saved_load(job, name) : job_hold(job, name->array);
}

static struct object *find_any(struct job *job, const C32__V1__Object *reference)
{
    switch (reference ? reference->kind_case : C32__V1__OBJECT__KIND__NOT_SET) {
    case C32__V1__OBJECT__KIND_HANDLE:
        return job_hold(job, find_handle(job, reference->handle, false)->object);
    case C32__V1__OBJECT__KIND_EARLIER: {
        const struct made *made = find_earlier(job, reference->earlier);
        bool may_change = job->orders[reference->earlier->command].tentative;
        return may_change ? NULL : job_hold(job, made->object);
    }
    case C32__V1__OBJECT__KIND_NAME:
        return (struct object *)job_find_name(job, reference->name);
    default:
        job_fail(job, STATUS_INVALID, "%s lacks a handle, a name or an earlier result",
                 job->order->kind->name);
    }
}

void *job_find(struct job *job, const C32__V1__Object *reference, const struct object_class *class)
{
    struct object *object = find_any(job, reference);
    if (object && class && object->class != class)
        job_fail(job, STATUS_INVALID, "%s was given %s where it needs %s", job->order->kind->name,
                 object->class->noun, class->noun);
    return object;
}

bool job_is_written(struct job *job, const struct array *array)
{
    if (array->unwritten && job_is_settled(job))
        job_fail(job, STATUS_INVALID, "the array cannot be used until all of it has been written");
    return !array->unwritten;
}

struct array *job_find_array(struct job *job, const C32__V1__Object *reference)
{
    struct array *array = job_find(job, reference, &array_class);
    return array && job_is_written(job, array) ? array : NULL;
}

bool job_claim(struct job *job, const C32__V1__Object *reference)
{
    bool earlier = reference->kind_case == C32__V1__OBJECT__KIND_EARLIER;
    uint64_t id = earlier ? find_earlier(job, reference->earlier)->handle : 0;
    if (reference->kind_case == C32__V1__OBJECT__KIND_HANDLE)
        id = reference->handle;
    else if (!id)
        return false;
    struct handle *handle = find_handle(job, id, earlier);
    list_push(&job->arena, &job->order->claims, id);
    handle->claimed_by = job->order;
    return true;
}

/* ---- Making ---- */

struct made *job_make(struct job *job, void *object)
{
    list_push(&job->arena, &job->order->made, (struct made){.object = object});
    object_retain(object);
    return &job->order->made.items[job->order->made.count - 1];
}

uint64_t job_grant(struct job *job, struct made *made, size_t host_bytes)
{
    struct handle *handle = handle_add(job->lease, made->object, host_bytes, &job->error);
    if (!handle)
        job_give_up(job);
    return made->handle = handle->entry.key;
}

struct name *job_reserve_name(struct job *job, const char *text)
{
    job_require_write(job, "bind a name");
    if (job->service->names_are_final)
        job_fail(job, STATUS_UNAVAILABLE, "the server is stopping");
    struct name *name = name_reserve(job->service, text, &job->error);
    if (!name)
        job_give_up(job);
    return job_own(job, name);
}

void job_name(struct job *job, struct made *made, const char *text)
{
    made->name = job_reserve_name(job, text);
    job->renames++;
}

struct worker *job_place(struct job *job, const char *device, const size_t *resident)
{
    if (!*device)
        return !resident && job->worker
                   ? job->worker
                   : sched_place(job->service->sched, resident, job->lease->account);
    struct worker *worker = sched_find(job->service->sched, device, &job->error);
    if (!worker)
        job_give_up(job);
    return worker;
}

struct array *job_new_array(struct job *job, struct worker *worker, const struct array_type *type)
{
    return job_own(job, array_new(worker, type, job->lease->account));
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

C32__V1__Array *job_describe(struct job *job, const struct array *array)
{
    C32__V1__Array *wire = job_describe_type(job, &array->type, 0);
    wire->device = array->worker->name;
    if (array->type.dtype == DTYPE_COMPLEX32)
        list_push(&job->arena, &job->order->described, (struct described){wire, array});
    return wire;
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
        job_give_up(job);
    return bytes + span->offset;
}

struct task *job_fetch(struct job *job, struct array *array, size_t offset, size_t bytes,
                       const C32__V1__Span *into, C32__V1__Array *wire)
{
    if (into && !into->memory)
        job_fail(job, STATUS_INVALID, "`into` must be shared memory");
    if (into && into->length < bytes)
        job_fail(job, STATUS_INVALID, "%zu bytes do not fit in %" PRIu64 " of shared memory", bytes,
                 into->length);
    wire->data = job_message(job, C32__V1__Span, c32__v1__span__descriptor);
    wire->data->offset = into ? into->offset : job->payload_bytes;
    wire->data->length = bytes;
    wire->data->memory = into ? into->memory : 0;
    void *host = into ? job_span(job, into) : reply_add_piece(job, bytes);
    return task_transfer(&job->arena, TASK_DOWNLOAD, (struct transfer){array, offset, bytes, host});
}
