/* The commands that make, fill, read and name arrays. */
#include <inttypes.h>

#include "server/service/commands/commands.h"
#include "server/service/commands/coverage.h"
#include "server/service/commands/migrate.h"

/* The data of a create or write command. */
struct write_state {
    struct device_array *array; /* NULL until its range is reserved */
    size_t offset;
};

static struct task *upload(struct job *job, struct device_array *array, size_t offset,
                           const C32__V1__Span *span)
{
    struct transfer transfer = {array, offset, span ? span->length : 0,
                                .host = span ? job_span(job, span) : NULL};
    return task_transfer(&job->arena, TASK_UPLOAD, transfer);
}

static void reserve(struct job *job, const struct transfer *transfer)
{
    struct write_state *state = job_command_data(job, sizeof *state);
    if (!transfer->bytes)
        return;
    if (!coverage_begin_write(transfer->array, transfer->offset, transfer->bytes, &job->error))
        job_fail_with_error(job);
    *state = (struct write_state){transfer->array, transfer->offset};
}

static void clean_up_write(struct command_state *command, bool committed)
{
    const struct write_state *state = command->data;
    if (state->array)
        coverage_end_write(state->array, state->offset, committed);
}

/* Returns the task that fills a new array, or its first part, from host memory. */
static struct task *fill_from_host(struct job *job, struct device_array *array,
                                   const C32__V1__Span *span)
{
    struct task *task = upload(job, array, 0, span);
    if (task->transfer.bytes != array_data_bytes(&array->type)) {
        if (!coverage_init(array))
            job_fail(job, STATUS_NO_MEMORY, "out of host memory");
        reserve(job, &task->transfer);
    }
    return task;
}

/* The same from GPU memory. NULL if the array borrows that instead. */
static struct task *fill_from_gpu(struct job *job, struct device_array *array, struct gpu_span span,
                                  bool may_borrow)
{
    size_t bytes = array_data_bytes(&array->type);
    if (span.buffer.bytes != bytes)
        job_fail(job, STATUS_INVALID, "the array has %zu bytes, and its data in GPU memory has %zu",
                 bytes, span.buffer.bytes);
    /* An input's padding is only read, so it may lie past the span. An exponent is written. */
    size_t room = span.buffer.memory->bytes - span.buffer.offset;
    if (!may_borrow || array->type.scaled || !gpu_span_can_hold(span, room, &array->type))
        return task_copy(&job->arena, array, span.buffer);
    job_lend(job, span, array);
    return NULL;
}

static bool issue_create(struct job *job)
{
    const C32__V1__Create *wire = job->command->wire->create;
    struct array_type type;
    if (!array_type_from_wire(wire->type, &type, &job->error))
        job_fail_with_error(job);
    struct gpu_span gpu = job_gpu_span(job, wire->data);
    struct worker *worker =
        gpu.owner ? gpu.owner->worker : job_choose_worker(job, wire->device, NULL);
    if (!job_may_use(job, worker))
        return false;

    struct device_array *array = job_new_array(job, worker, &type);
    array->exponent = wire->type->exponent;
    struct task *data = gpu.owner ? fill_from_gpu(job, array, gpu, wire->borrow)
                                  : fill_from_host(job, array, wire->data);
    C32__V1__Array *result = job_result(job, ARRAY)->array = job_describe(job, array);
    struct command_output *output = job_add_output(job, array);
    if (wire->keep)
        result->handle = job_add_handle(job, output, 0);
    if (data)
        job_submit(job, worker, data);
    if (type.scaled)
        job_submit(job, worker, task_exponent(&job->arena, TASK_UPLOAD, array));
    return true;
}

static bool issue_write(struct job *job)
{
    const C32__V1__Write *wire = job->command->wire->write;
    struct device_array *array = job_find(job, wire->array, &array_class);
    if (!array || !job_may_use(job, array->worker))
        return false;
    struct task *task = upload(job, array, wire->offset, wire->data);
    reserve(job, &task->transfer);
    job_submit(job, array->worker, task);
    return true;
}

struct read_state {
    struct device_array *array;
    struct migration migration; /* to the GPU whose memory it is read into */
};

static bool issue_read(struct job *job)
{
    const C32__V1__Read *wire = job->command->wire->read;
    struct read_state *state = job_command_data(job, sizeof *state);
    if (!state->array && !(state->array = job_find_array(job, wire->array)))
        return false;
    const struct gpu_mapping *into = job_gpu_span(job, wire->into).owner;
    struct device_array *array = migrate_array(job, &state->migration, state->array,
                                               into ? into->worker : state->array->worker);
    if (!array || !job_may_use(job, array->worker))
        return false;
    size_t size = array_data_bytes(&array->type);
    if (wire->offset > size || wire->length > size - wire->offset)
        job_fail(job, STATUS_INVALID,
                 "%" PRIu64 " bytes at offset %" PRIu64 " lie outside the array, which has %zu",
                 wire->length, wire->offset, size);
    size_t bytes = wire->length ? wire->length : size - wire->offset;
    C32__V1__Array *result = job_result(job, ARRAY)->array = job_describe(job, array);
    job_submit(job, array->worker, job_fetch(job, array, wire->offset, bytes, wire->into, result));
    return true;
}

static bool issue_open(struct job *job)
{
    const C32__V1__Open *wire = job->command->wire->open;
    struct device_array *array = job_find(job, wire->array, &array_class);
    if (!array)
        return false;
    C32__V1__Array *result = job_result(job, ARRAY)->array = job_describe(job, array);
    struct command_output *output = job_add_output(job, array);
    if (!wire->keep)
        return true;
    if (!name_charge_opener(array, job->task_queue.quota, &job->error))
        job_fail_with_error(job);
    result->handle = job_add_handle(job, output, 0);
    return true;
}

static bool issue_bind(struct job *job)
{
    const C32__V1__Bind *wire = job->command->wire->bind;
    struct device_array *array = job_find_array(job, wire->array);
    /* The lender could still change a borrowed array, which other clients must never see. */
    if (array && array->lender)
        array = migrate_borrowed(job, array);
    if (array)
        job_bind_name(job, job_add_output(job, array), wire->name);
    return array != NULL;
}

const struct command_kind create_command = {"create", issue_create, .clean_up = clean_up_write};
const struct command_kind write_command = {"write", issue_write, .clean_up = clean_up_write};
const struct command_kind read_command = {"read", issue_read, .purpose = PURPOSE_COLLECT};
const struct command_kind open_command = {"open", issue_open, .purpose = PURPOSE_COLLECT};
const struct command_kind bind_command = {"bind", issue_bind, .purpose = PURPOSE_COLLECT};
