/* A stream is one request for each step. The server keeps the history (StreamStep in c32.proto).
 * This passes its handle on, with the carried values and the counters. */
#include <stdlib.h>
#include <string.h>

#include "client/lib/commands/request.h"

struct c32_stream {
    c32_prepared *prepared;
    char **chunks;
    size_t chunk_count;
    c32_job *next;      /* not run yet, or failed */
    c32_job *done;      /* the last that succeeded, whose request owns the state */
    c32_array *outputs; /* its handles, even if the caller has taken them */
    int64_t rows;       /* of `next` */
    int64_t offset, iteration;
};

c32_status c32_stream_new(c32_conn *conn, const c32_graph *graph, const char *const *chunks,
                          size_t chunk_count, c32_stream **stream)
{
    *stream = NULL;
    for (size_t i = 0; i < chunk_count; i++)
        if (!chunks || !chunks[i])
            return fail(C32_INVALID, "a name is NULL");
    if (!chunk_count)
        return fail(C32_INVALID, "a stream needs an input to cut into chunks");
    c32_stream *made = calloc(1, sizeof *made);
    c32_status status = made ? c32_prepare(conn, graph, &made->prepared) : fail_no_memory();
    if (status) {
        free(made);
        return status;
    }
    made->outputs = calloc(made->prepared->snapshot.message.n_outputs + 1, sizeof *made->outputs);
    made->chunks = calloc(chunk_count, sizeof *made->chunks);
    while (made->chunks && made->chunk_count < chunk_count &&
           (made->chunks[made->chunk_count] = strdup(chunks[made->chunk_count])))
        made->chunk_count++;
    if (!made->outputs || made->chunk_count < chunk_count) {
        c32_stream_free(made);
        return fail_no_memory();
    }
    *stream = made;
    return C32_OK;
}

/* Releases its handles with the next request, where freeing it would wait for each. */
static void drop_step(c32_job *job)
{
    if (!job)
        return;
    C32__V1__Outcome *outcome = job->outcome;
    for (size_t i = 0; outcome && i <= outcome->n_outputs; i++) {
        uint64_t *handle = i < outcome->n_outputs ? &outcome->outputs[i]->handle
                           : outcome->stream      ? &outcome->stream->state
                                                  : NULL;
        if (handle && *handle) {
            c32_array_release(job->request->conn, (c32_array){*handle});
            *handle = 0;
        }
    }
    c32_request_free(job->request);
}

void c32_stream_free(c32_stream *stream)
{
    if (!stream)
        return;
    drop_step(stream->next);
    drop_step(stream->done);
    c32_prepared_free(stream->prepared);
    for (size_t i = 0; stream->chunks && i < stream->chunk_count; i++)
        free(stream->chunks[i]);
    free(stream->chunks);
    free(stream->outputs);
    free(stream);
}

static bool is_carried(const c32_job *job, const char *name)
{
    for (size_t i = 0; i < job->run.n_carried; i++)
        if (strcmp(job->run.carried[i], name) == 0)
            return true;
    return false;
}

static void bind_carried(const c32_stream *stream, c32_job *job)
{
    for (size_t i = 0; stream->done && i < job->run.n_destinations; i++) {
        const char *name = job->snapshot.message.outputs[i]->name;
        const C32__V1__Array *last = stream->done->outcome->outputs[i];
        if (!is_carried(job, name))
            continue;
        if (last->weak) {
            c32_job_bind_weak(job, name, stream->outputs[i]);
            c32_job_set_origin(job, name, last->origin);
        } else {
            (last->handle ? c32_job_consume : c32_job_bind)(job, name, stream->outputs[i]);
        }
    }
}

/* As a 0-d array, so that a new value needs no new plan. */
static void bind_counter(c32_job *job, const char *name, const int64_t *value)
{
    for (int i = 0; i < job->snapshot.input_count; i++)
        if (strcmp(job->snapshot.inputs[i], name) == 0 && !is_carried(job, name))
            c32_job_bind_data(job, name, &(c32_type){.dtype = C32_INT64}, value);
}

static void mark_step(c32_stream *stream, c32_job *job, int64_t rows, bool last)
{
    REQUEST_GUARD(job->request, );
    const c32_job *done = stream->done;
    if (rows < 0 || (done && done->run.stream->last))
        arena_fail(&job->request->sticky.arena, STATUS_INVALID, "%s",
                   rows < 0 ? "a chunk cannot have fewer than 0 rows" : "the stream has ended");
    job->run.stream = REQUEST_COPY(
        job->request,
        MESSAGE(StreamStep, stream_step, .chunks = stream->chunks, .n_chunks = stream->chunk_count,
                .state = done ? done->outcome->stream->state : 0, .last = last));
    job_find_carried(job, stream->chunks, stream->chunk_count);
}

c32_job *c32_stream_next(c32_stream *stream, int64_t rows, bool last)
{
    if (!stream)
        return NULL;
    drop_step(stream->next);
    c32_request *request = c32_request_new(stream->prepared->conn);
    c32_job *job = stream->next = c32_request_add_prepared(request, stream->prepared);
    stream->rows = rows;
    if (!job) {
        c32_request_free(request);
        return NULL;
    }
    mark_step(stream, job, rows, last);
    bind_carried(stream, job);
    bind_counter(job, "offset", &stream->offset);
    bind_counter(job, "iteration", &stream->iteration);
    job->default_bindings = job->bindings.count;
    return job;
}

c32_status c32_stream_run(c32_stream *stream)
{
    if (!stream)
        return fail_no_memory();
    c32_job *job = stream->next;
    if (!job)
        return conn_check(stream->prepared->conn)
                   ?: fail(C32_INVALID, "call c32_stream_next before each c32_stream_run");
    for (size_t i = 0; i < job->run.n_destinations; i++)
        if (is_carried(job, job->snapshot.message.outputs[i]->name))
            job->run.destinations[i]->keep = true;
    c32_status status = c32_request_wait(job->request);
    if (status)
        return status;
    if (!job->outcome->stream)
        return fail(C32_UNSUPPORTED, "c32d is older than libc32, and keeps no stream's history");

    drop_step(stream->done);
    stream->done = job;
    stream->next = NULL;
    for (size_t i = 0; i < job->outcome->n_outputs; i++)
        stream->outputs[i] = (c32_array){job->outcome->outputs[i]->handle};
    stream->offset += stream->rows;
    stream->iteration++;
    return C32_OK;
}

bool c32_stream_holds_samples(const c32_stream *stream)
{
    return stream && stream->done && stream->done->outcome->stream->holds_samples;
}
