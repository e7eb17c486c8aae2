/* Sends a request's jobs as one list of commands, and hands out the results. */
#include "client/lib/commands/request.h"

#include <stdlib.h>
#include <string.h>

#include "client/lib/base/info.h"
#include "client/lib/base/type.h"
#include "client/lib/connection/sequence.h"
#include "client/lib/connection/shared_memory.h"

enum { REQUEST_MEMORY = 256 << 20 };

static c32_status request_status(const c32_request *request)
{
    return request ? fail_with(&request->sticky.error) : fail_no_memory();
}

void request_check(c32_request *request, c32_status status)
{
    if (status)
        arena_fail(&request->sticky.arena, (enum status)status, "%s", c32_error());
}

c32_request *c32_request_new(c32_conn *conn)
{
    c32_request *request = calloc(1, sizeof *request);
    if (!request)
        return NULL;
    sticky_init(&request->sticky, REQUEST_MEMORY);
    request->conn = conn;
    if (conn_check(conn) != C32_OK)
        request->sticky.error = *failure_last();
    return request;
}

void c32_request_set_deadline(c32_request *request, int milliseconds)
{
    if (request)
        request->deadline_ms = milliseconds > 0 ? (uint32_t)milliseconds : 0;
}

void c32_request_set_ordered(c32_request *request)
{
    if (request && request->state == BUILDING)
        request->ordered = true;
}

/* ---- Sending ---- */

struct command_list {
    LIST(C32__V1__Command *) commands;
    LIST(struct segment) segments;
    size_t payload_bytes;
};

/* Returns the reference by which the run finds the uploaded array. */
static C32__V1__Object add_upload(c32_job *job, struct upload *upload, struct command_list *list)
{
    c32_request *request = job->request;
    c32_conn *conn = request->conn;
    struct arena *arena = &request->sticky.arena;
    if (upload->size && !upload->data)
        arena_fail(arena, STATUS_INVALID, "input '%s' has a type but no data",
                   upload->binding->name);

    C32__V1__Span span = MESSAGE(Span, span, .offset = list->payload_bytes, .length = upload->size);
    if (!shared_find(conn, upload->data, upload->size, &span)) {
        if (list->payload_bytes + upload->size > conn->limits.chunk_bytes) {
            request_check(request, c32_upload(conn, &upload->type, upload->data, &upload->array));
            return BY_HANDLE(upload->array.id);
        }
        list_push(arena, &list->segments, (struct segment){upload->data, upload->size});
        list->payload_bytes += upload->size;
    }
    C32__V1__Create create =
        MESSAGE(Create, create, .type = upload->binding->type, .data = REQUEST_COPY(request, span),
                .device = job->run.device);
    C32__V1__Command command = COMMAND(CREATE, .create = REQUEST_COPY(request, create));
    C32__V1__Earlier earlier = MESSAGE(Earlier, earlier, .command = list->commands.count);
    list_push(arena, &list->commands, REQUEST_COPY(request, command));
    return MESSAGE(Object, object, .kind_case = C32__V1__OBJECT__KIND_EARLIER,
                   .earlier = REQUEST_COPY(request, earlier));
}

static void add_commands(c32_job *job, struct command_list *list)
{
    c32_request *request = job->request;
    for (int i = 0; i < job->uploads.count; i++) {
        struct upload *upload = &job->uploads.items[i];
        C32__V1__Object object = add_upload(job, upload, list);
        upload->binding->object = REQUEST_COPY(request, object);
        upload->binding->value_case = C32__V1__BINDING__VALUE_OBJECT;
    }
    job->command = (size_t)list->commands.count;
    list_push(&request->sticky.arena, &list->commands,
              REQUEST_COPY(request, COMMAND(RUN, .run = &job->run)));
}

static void send_jobs(c32_request *request)
{
    struct command_list list = {0};
    for (int i = 0; i < request->jobs.count; i++)
        add_commands(request->jobs.items[i], &list);
    for (int i = 0; i < request->jobs.count; i++) {
        const c32_job *job = request->jobs.items[i];
        for (int j = 0; j < job->dependencies.count; j++)
            job->dependencies.items[j].earlier->command =
                (uint32_t)job->dependencies.items[j].job->command;
    }
    struct outgoing outgoing = {list.commands.items, list.commands.count, list.segments.items,
                                list.segments.count, .deadline_ms = request->deadline_ms};
    request_check(request, request->ordered
                               ? sequence_send(request->conn, &outgoing, &request->call)
                               : call_start(request->conn, &outgoing, &request->call));
    request->sequence = outgoing.sequence;
}

c32_status c32_request_send(c32_request *request)
{
    REQUEST_GUARD(request, request_status(request));
    request_check(request, conn_check(request->conn));
    if (request->state == BUILDING) {
        request->state = SENT;
        send_jobs(request);
    }
    return C32_OK;
}

/* ---- Waiting ---- */

/* Copies an output's data from the reply. One that was too large for that came as a handle, and
 * is downloaded. */
static c32_status fetch(c32_request *request, C32__V1__Array *array, bool keep,
                        struct job_output *result)
{
    size_t size;
    c32_status status = c32_type_bytes(&result->type, &size);
    void *data = status ? NULL : malloc(size ? size : 1);
    if (!data)
        return status ?: fail_no_memory();
    if (array->handle && !array->data) {
        status = c32_array_read(request->conn, (c32_array){array->handle}, 0, data, size);
        if (!keep) {
            call_drop_handle(request->conn, array->handle);
            array->handle = 0;
        }
    } else {
        const uint8_t *payload = call_payload(request->call, array, size);
        status = payload ? (memcpy(data, payload, size), C32_OK) : C32_INTERNAL;
    }
    if (status)
        free(data);
    else
        result->data = data;
    return status;
}

static c32_status read_outcome(c32_job *job)
{
    C32__V1__Outcome *outcome = RESULT(job->request->call, job->command, OUTCOME, outcome);
    if (!outcome || outcome->n_outputs != job->run.n_destinations)
        return fail_bad_reply();
    c32_status status = C32_OK;
    for (size_t i = 0; i < outcome->n_outputs && !status; i++) {
        status = type_from_wire(outcome->outputs[i]->type, &job->results[i].type);
        uint64_t reserved = job->run.destinations[i]->handle;
        if (reserved && outcome->outputs[i]->handle != reserved)
            return fail(C32_UNSUPPORTED, "c32d is older than libc32, and cannot reserve a handle");
        if (!status && job->run.destinations[i]->fetch && !job->run.destinations[i]->into)
            status = fetch(job->request, outcome->outputs[i], job->run.destinations[i]->keep,
                           &job->results[i]);
    }
    job->outcome = status ? NULL : outcome;
    return status;
}

static void drop_uploads(c32_request *request)
{
    for (int i = 0; i < request->jobs.count; i++) {
        c32_job *job = request->jobs.items[i];
        for (; job->uploads.count; job->uploads.count--)
            call_drop_handle(request->conn, job->uploads.items[job->uploads.count - 1].array.id);
    }
}

static void finish(c32_request *request)
{
    struct error *error = &request->sticky.error;
    if (call_wait(request->call) != C32_OK)
        *error = *failure_last();
    const C32__V1__Reply *reply = request->call->reply;
    if (request->sequence)
        sequence_close(request->conn, request->sequence,
                       error->status && call_poll(request->call, 0));
    request->sequence = 0;
    for (int i = 0; reply && i < request->jobs.count; i++) {
        c32_job *job = request->jobs.items[i];
        if (error->status && job->command >= reply->n_results) {
            snapshot_add_position(&job->snapshot, error);
            break;
        }
        if (read_outcome(job) != C32_OK) {
            *error = *failure_last();
            break;
        }
    }
    if (!reply) {
        call_abandon(request->call);
        request->call = NULL;
    }
    drop_uploads(request);
    request->state = FINISHED;
}

bool c32_request_poll(c32_request *request, int milliseconds)
{
    return c32_request_send(request) != C32_OK || call_poll(request->call, milliseconds);
}

c32_status c32_request_wait(c32_request *request)
{
    c32_status status = c32_request_send(request);
    if (!status && request->state == SENT)
        finish(request);
    return request_status(request);
}

c32_status c32_request_progress(c32_request *request, uint64_t *steps)
{
    *steps = 0;
    c32_status status = c32_request_send(request);
    if (status)
        return status;
    C32__V1__Jobs jobs = MESSAGE(Jobs, jobs, .tag = request->call->tag);
    struct remote_call *call;
    if ((status = call_once(request->conn, &COMMAND(JOBS, .jobs = &jobs), &call)))
        return status;
    const C32__V1__JobList *found = RESULT(call, 0, JOBS, jobs);
    if (found && found->n_jobs)
        *steps = found->jobs[0]->step;
    call_free(call);
    return found ? C32_OK : C32_INTERNAL;
}

c32_status c32_request_cancel(c32_request *request)
{
    REQUEST_GUARD(request, C32_OK);
    if (request->state == BUILDING)
        arena_fail(&request->sticky.arena, STATUS_CANCELLED, "cancelled before it was sent");
    return conn_check(request->conn) ?: call_cancel(request->call);
}

void c32_request_free(c32_request *request)
{
    if (!request)
        return;
    if (request->sequence && !conn_forked())
        sequence_close(request->conn, request->sequence, false);
    call_abandon(request->call);
    drop_uploads(request);
    for (int i = 0; i < request->jobs.count; i++) {
        c32_job *job = request->jobs.items[i];
        for (size_t j = 0; j < job->run.n_destinations; j++) {
            free(job->results[j].data);
            gpu_range_release(&job->results[j].into, job->outcome != NULL);
        }
        c32_info_free(job->report);
        snapshot_release(&job->snapshot);
    }
    arena_free(&request->sticky.arena);
    free(request);
}

/* ---- Results ---- */

c32_status c32_job_status(const c32_job *job)
{
    if (!job) /* c32_request_add failed, and the request's status says why */
        return fail(C32_INVALID, "the job was never added to its request");
    if (job->outcome)
        return C32_OK;
    return request_status(job->request) ?: fail(C32_INVALID, "the job has not been waited for");
}

static struct job_output *find_result(const c32_job *job, size_t output)
{
    if (c32_job_status(job) != C32_OK)
        return NULL;
    if (output < job->run.n_destinations)
        return &job->results[output];
    failure_format(C32_INVALID, "there is no output %zu", output);
    return NULL;
}

const c32_type *c32_job_type(const c32_job *job, size_t output)
{
    struct job_output *result = find_result(job, output);
    return result ? &result->type : NULL;
}

const void *c32_job_data(const c32_job *job, size_t output)
{
    struct job_output *result = find_result(job, output);
    if (result && !result->data)
        failure_format(C32_INVALID, "output %zu was not fetched", output);
    return result ? result->data : NULL;
}

c32_array c32_job_take(c32_job *job, size_t output)
{
    if (!find_result(job, output))
        return (c32_array){0};
    c32_array array = {job->outcome->outputs[output]->handle};
    job->outcome->outputs[output]->handle = 0;
    if (!array.id)
        failure_format(C32_INVALID, "output %zu has no handle, or it has been taken", output);
    return array;
}

int c32_job_exponent(const c32_job *job, size_t output)
{
    return find_result(job, output) ? job->outcome->outputs[output]->type->exponent : 0;
}

const char *c32_job_warning(const c32_job *job, size_t index)
{
    bool exists = c32_job_status(job) == C32_OK && index < job->outcome->n_warnings;
    return exists ? job->outcome->warnings[index] : NULL;
}

const c32_info *c32_job_report(c32_job *job)
{
    if (c32_job_status(job) != C32_OK)
        return NULL;
    if (!job->report)
        info_from_message(job->outcome, NULL, &job->report);
    return job->report;
}

c32_status c32_run(c32_conn *conn, const c32_graph *graph, const c32_binding *bindings,
                   size_t binding_count, c32_array *outputs, size_t output_count)
{
    c32_request *request = c32_request_new(conn);
    c32_job *job = c32_request_add(request, graph);
    for (size_t i = 0; i < binding_count; i++)
        c32_job_bind(job, bindings[i].input, bindings[i].array);
    c32_status status = job && output_count != job->run.n_destinations
                            ? fail(C32_INVALID, "the graph has %zu outputs, not %zu",
                                   job->run.n_destinations, output_count)
                            : c32_request_wait(request);
    for (size_t i = 0; i < output_count; i++)
        outputs[i] = status ? (c32_array){0} : c32_job_take(job, i);
    c32_request_free(request);
    return status;
}
