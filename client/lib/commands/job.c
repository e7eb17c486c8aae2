/* Builds the jobs of a request. */
#include <stdlib.h>
#include <string.h>

#include "client/lib/base/info.h"
#include "client/lib/base/type.h"
#include "client/lib/commands/request.h"
#include "client/lib/connection/releases.h"

#define JOB_GUARD(job) STICKY_GUARD((job) ? &(job)->request->sticky : NULL, )

static struct arena *check_building(c32_request *request)
{
    if (request->state != BUILDING)
        arena_fail(&request->sticky.arena, STATUS_INVALID,
                   "a request cannot change once it is sent");
    return &request->sticky.arena;
}

static char *copy_name(c32_job *job, const char *name)
{
    struct arena *arena = check_building(job->request);
    if (!name)
        arena_fail(arena, STATUS_INVALID, "a name is NULL");
    return arena_copy(arena, name, strlen(name) + 1);
}

/* ---- Adding jobs ---- */

static c32_job *add_job(c32_request *request, size_t output_count)
{
    struct arena *arena = check_building(request);
    c32_job *job = arena_new(arena, c32_job, 1);
    job->request = request;
    job->results = arena_new(arena, struct job_output, output_count);
    job->run = MESSAGE(Run, run, .n_destinations = output_count,
                       .destinations = arena_new(arena, C32__V1__Destination *, output_count));
    job->run.device = copy_name(job, conn_device(request->conn));
    for (size_t i = 0; i < output_count; i++)
        job->run.destinations[i] =
            REQUEST_COPY(request, MESSAGE(Destination, destination, .keep = true));
    list_push(arena, &request->jobs, job);
    return job;
}

c32_job *c32_request_add(c32_request *request, const c32_graph *graph)
{
    REQUEST_GUARD(request, NULL);
    request_check(request, c32_graph_check(graph));
    c32_job *job = add_job(request, (size_t)graph->outputs.count);
    job->snapshot = snapshot_take(graph);
    job->run.program_case = C32__V1__RUN__PROGRAM_GRAPH;
    job->run.graph = &job->snapshot.message;
    return job;
}

c32_job *c32_request_add_prepared(c32_request *request, const c32_prepared *prepared)
{
    REQUEST_GUARD(request, NULL);
    if (!prepared || prepared->conn != request->conn)
        arena_fail(&request->sticky.arena, STATUS_INVALID,
                   "the graph is not prepared on this connection");
    c32_job *job = add_job(request, prepared->snapshot.message.n_outputs);
    job->snapshot = snapshot_copy(&prepared->snapshot);
    job->run.program_case = C32__V1__RUN__PROGRAM_PREPARED;
    job->run.prepared = REQUEST_COPY(request, BY_HANDLE(prepared->handle));
    return job;
}

c32_status c32_prepare(c32_conn *conn, const c32_graph *graph, c32_prepared **prepared)
{
    *prepared = NULL;
    c32_status status = c32_graph_check(graph);
    c32_prepared *made = status ? NULL : malloc(sizeof *made);
    if (!made)
        return status ?: fail_no_memory();
    *made = (c32_prepared){.conn = conn, .snapshot = snapshot_take(graph)};
    C32__V1__Prepare prepare = MESSAGE(Prepare, prepare, .graph = &made->snapshot.message);
    status = call_for_handle(conn, &COMMAND(PREPARE, .prepare = &prepare), &made->handle);
    if (status)
        c32_prepared_free(made);
    else
        *prepared = made;
    return status;
}

void c32_prepared_free(c32_prepared *prepared)
{
    if (!prepared)
        return;
    if (prepared->handle && !conn_forked())
        releases_add(prepared->conn, prepared->handle);
    snapshot_release(&prepared->snapshot);
    free(prepared);
}

/* ---- Inputs ---- */

#define BINDING(KIND, ...)                                                                         \
    MESSAGE(Binding, binding, .value_case = C32__V1__BINDING__VALUE_##KIND, __VA_ARGS__)

static C32__V1__Binding *add_binding(c32_job *job, const char *input, C32__V1__Binding binding)
{
    binding.name = copy_name(job, input);
    for (int i = 0; i < job->default_bindings; i++)
        if (strcmp(job->bindings.items[i]->name, input) == 0)
            return job->bindings.items[i] = REQUEST_COPY(job->request, binding);
    list_push(&job->request->sticky.arena, &job->bindings, REQUEST_COPY(job->request, binding));
    job->run.bindings = job->bindings.items;
    job->run.n_bindings = (size_t)job->bindings.count;
    return job->bindings.items[job->bindings.count - 1];
}

static C32__V1__Binding *bind_object(c32_job *job, const char *input, C32__V1__Object object)
{
    return add_binding(job, input, BINDING(OBJECT, .object = REQUEST_COPY(job->request, object)));
}

void c32_job_bind(c32_job *job, const char *input, c32_array array)
{
    JOB_GUARD(job);
    bind_object(job, input, BY_HANDLE(array.id));
}

void c32_job_consume(c32_job *job, const char *input, c32_array array)
{
    JOB_GUARD(job);
    bind_object(job, input, BY_HANDLE(array.id))->consume = true;
}

void c32_job_bind_weak(c32_job *job, const char *input, c32_array array)
{
    JOB_GUARD(job);
    bind_object(job, input, BY_HANDLE(array.id))->weak = true;
}

void c32_job_set_origin(c32_job *job, const char *input, uint32_t origin)
{
    JOB_GUARD(job);
    for (int i = job->bindings.count - 1; i >= 0; i--)
        if (strcmp(job->bindings.items[i]->name, input) == 0) {
            job->bindings.items[i]->origin = origin;
            return;
        }
    arena_fail(&job->request->sticky.arena, STATUS_INVALID, "'%.64s' is not bound", input);
}

void c32_job_bind_kernel(c32_job *job, const char *input, c32_kernel kernel)
{
    c32_job_bind(job, input, (c32_array){kernel.id});
}

void c32_job_bind_name(c32_job *job, const char *input, const char *name)
{
    JOB_GUARD(job);
    bind_object(job, input, BY_NAME(copy_name(job, name)));
}

/* Until the request is sent, the binding holds only the type, which is all that Explain needs. */
void c32_job_bind_data(c32_job *job, const char *input, const c32_type *type, const void *data)
{
    JOB_GUARD(job);
    c32_request *request = job->request;
    struct upload upload = {.type = *type, .data = data};
    request_check(request, c32_type_bytes(type, &upload.size));
    C32__V1__ArrayType wire = type_to_wire(REQUEST_COPY(request, *type));
    upload.binding = add_binding(job, input, BINDING(TYPE, .type = REQUEST_COPY(request, wire)));
    list_push(&request->sticky.arena, &job->uploads, upload);
}

static size_t checked_output(const c32_job *job, size_t output)
{
    if (output >= job->run.n_destinations)
        arena_fail(&job->request->sticky.arena, STATUS_INVALID,
                   "there is no output %zu: the graph has %zu", output, job->run.n_destinations);
    return output;
}

void c32_job_bind_output(c32_job *job, const char *input, const c32_job *earlier, size_t output)
{
    JOB_GUARD(job);
    c32_request *request = job->request;
    if (!earlier || earlier->request != request)
        arena_fail(&request->sticky.arena, STATUS_INVALID,
                   "the earlier job is not of this request");
    struct dependency dependency = {
        REQUEST_COPY(request, MESSAGE(Earlier, earlier, .output = checked_output(earlier, output))),
        earlier};
    bind_object(job, input,
                MESSAGE(Object, object, .kind_case = C32__V1__OBJECT__KIND_EARLIER,
                        .earlier = dependency.earlier));
    list_push(&request->sticky.arena, &job->dependencies, dependency);
}

void c32_job_bind_int(c32_job *job, const char *input, int64_t value)
{
    JOB_GUARD(job);
    add_binding(job, input, BINDING(INTEGER, .integer = value));
}

void c32_job_bind_real(c32_job *job, const char *input, double value)
{
    JOB_GUARD(job);
    add_binding(job, input, BINDING(REAL, .real = value));
}

void c32_job_bind_complex(c32_job *job, const char *input, double real, double imag)
{
    JOB_GUARD(job);
    add_binding(
        job, input,
        BINDING(COMPLEX, .complex = complex_message(check_building(job->request), real, imag)));
}

void c32_job_bind_bool(c32_job *job, const char *input, bool value)
{
    JOB_GUARD(job);
    add_binding(job, input, BINDING(BOOLEAN, .boolean = value));
}

/* ---- Outputs ---- */

static C32__V1__Destination *set_destination(c32_job *job, size_t output)
{
    check_building(job->request);
    C32__V1__Destination *destination = job->run.destinations[checked_output(job, output)];
    destination->keep = false;
    return destination;
}

void c32_job_fetch(c32_job *job, size_t output)
{
    JOB_GUARD(job);
    set_destination(job, output)->fetch = true;
}

void c32_job_fetch_gpu(c32_job *job, size_t output, void *data, size_t size, void *stream)
{
    JOB_GUARD(job);
    c32_request *request = job->request;
    C32__V1__Destination *destination = set_destination(job, output);
    struct gpu_range *into = &job->results[output].into;
    gpu_range_release(into, true);
    request_check(request, gpu_range_acquire(request->conn, data, size, into)
                               ?: cuda_wait(into->ordinal, stream));
    if (!into->mapping)
        arena_fail(&request->sticky.arena, STATUS_UNSUPPORTED, "%s cannot map the GPU memory at %p",
                   request->conn->url, data);
    destination->fetch = true;
    destination->into = &into->span;
}

void c32_job_store(c32_job *job, size_t output, const char *name)
{
    JOB_GUARD(job);
    if (name && !*name)
        arena_fail(&job->request->sticky.arena, STATUS_INVALID, "an array's name cannot be empty");
    set_destination(job, output)->name = copy_name(job, name);
}

void c32_job_discard(c32_job *job, size_t output)
{
    JOB_GUARD(job);
    set_destination(job, output);
}

void c32_job_keep(c32_job *job, size_t output)
{
    JOB_GUARD(job);
    set_destination(job, output)->keep = true;
}

c32_array c32_job_reserve(c32_job *job, size_t output)
{
    STICKY_GUARD(job ? &job->request->sticky : NULL, (c32_array){0});
    C32__V1__Destination *destination = set_destination(job, output);
    destination->keep = true;
    destination->handle = ++job->request->conn->last_number;
    return (c32_array){destination->handle};
}

/* ---- Loops and streams ---- */

static bool is_among(const char *name, char *const *names, size_t count)
{
    for (size_t i = 0; i < count; i++)
        if (strcmp(name, names[i]) == 0)
            return true;
    return false;
}

void job_find_carried(c32_job *job, char *const *chunks, size_t chunk_count)
{
    struct arena *arena = check_building(job->request);
    const struct snapshot *snapshot = &job->snapshot;
    LIST(char *) carried = {0};
    for (size_t i = 0; i < snapshot->message.n_outputs; i++)
        for (int j = 0; j < snapshot->input_count; j++)
            if (strcmp(snapshot->message.outputs[i]->name, snapshot->inputs[j]) == 0 &&
                !is_among(snapshot->inputs[j], chunks, chunk_count))
                list_push(arena, &carried, snapshot->message.outputs[i]->name);
    job->run.carried = carried.items;
    job->run.n_carried = (size_t)carried.count;
}

void c32_job_repeat(c32_job *job, uint64_t count, const char *until)
{
    JOB_GUARD(job);
    job_find_carried(job, NULL, 0);
    job->run.loop =
        REQUEST_COPY(job->request, MESSAGE(Loop, loop, .count = count,
                                           .until = until ? copy_name(job, until) : NULL));
}

void c32_job_step(c32_job *job, const char *chunk, bool last)
{
    JOB_GUARD(job);
    char *name = copy_name(job, chunk);
    job_find_carried(job, &name, 1);
    job->run.chunked = last ? NULL : name;
}

/* ---- Explaining ---- */

void c32_job_follow_time(c32_job *job, const char *input, const int64_t *steps, size_t rank)
{
    JOB_GUARD(job);
    struct arena *arena = check_building(job->request);
    const char *name = copy_name(job, input);
    int index = 0;
    while (index < job->bindings.count && strcmp(job->bindings.items[index]->name, name) != 0)
        index++;
    if (index == job->bindings.count)
        arena_fail(arena, STATUS_INVALID, "'%.64s' must be bound before its time is followed",
                   name);
    if (!steps || rank < 1 || rank > C32_MAX_RANK)
        arena_fail(arena, STATUS_INVALID, "give a step for each axis of '%.64s'", name);
    job->bindings.items[index]->time_steps = arena_copy(arena, steps, rank * sizeof *steps);
    job->bindings.items[index]->n_time_steps = rank;
}

static bool add_labels(c32_job *job, struct snapshot *labelled)
{
    REQUEST_GUARD(job->request, false);
    check_building(job->request);
    if (job->dependencies.count)
        arena_fail(&job->request->sticky.arena, STATUS_INVALID,
                   "a job that takes another's output cannot be explained");
    snapshot_add_labels(labelled, &job->request->sticky.arena);
    return true;
}

c32_status c32_job_explain(c32_job *job, const char *target, bool with_source, c32_info **plan)
{
    *plan = NULL;
    if (!job)
        return c32_job_status(job);
    struct snapshot labelled = job->snapshot;
    if (!add_labels(job, &labelled))
        return fail_with(&job->request->sticky.error);
    C32__V1__Run run = job->run;
    run.program_case = C32__V1__RUN__PROGRAM_GRAPH;
    run.graph = &labelled.message;
    C32__V1__Explain explain =
        MESSAGE(Explain, explain, .run = &run, .target = (char *)target, .source = with_source);
    struct remote_call *call;
    c32_status status =
        call_once(job->request->conn, &COMMAND(EXPLAIN, .explain = &explain), &call);
    if (status) {
        snapshot_add_position(&job->snapshot, failure_last());
        return status;
    }
    status = info_from_message(RESULT(call, 0, EXPLANATION, explanation), NULL, plan);
    call_free(call);
    return status;
}
