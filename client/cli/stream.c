/* Three threads overlap: one reads and uploads chunk n + 1, the main one runs chunk n, and one
 * downloads and writes the results of chunk n - 1. */
#include "client/cli/stream.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

#include "client/cli/formats/samples.h"
#include "client/cli/handoff.h"
#include "client/cli/progress.h"
#include "client/cli/report.h"
#include "client/cli/session.h"

struct chunk {
    c32_array array;
    int64_t rows;
};

struct stream {
    c32_conn *conn;
    struct program *program;
    struct source *source;
    int64_t total_rows;
    size_t output_count;
    bool *carried;          /* by output */
    struct handoff chunks;  /* of struct chunk from malloc; NULL ends it */
    struct handoff results; /* of a struct remote for each output, from malloc; NULL ends it */

    /* The main thread's. */
    c32_prepared *prepared;
    struct remote *latest; /* each carried output */
    c32_type *appended;    /* each other output, with the length that it has so far */
    struct position position;
    const char *shortfall;
    json_t *warned; /* its keys are the warnings that were shown, less their numbers */
    int64_t repeats;
};

static void *allocate_or_die(size_t count, size_t size)
{
    void *memory = calloc(count, size);
    if (!memory)
        die(EXIT_FAILED, "out of memory");
    return memory;
}

/* ---- Reading ---- */

c32_type stream_first_chunk(const struct program *program)
{
    c32_type type = program->sources->reader.type;
    if (type.shape[0] == UNKNOWN_EXTENT || type.shape[0] > program->chunk)
        type.shape[0] = program->chunk;
    return type;
}

static void *read_chunks(void *context)
{
    struct stream *stream = context;
    struct reader *reader = &stream->source->reader;
    c32_type type = stream_first_chunk(stream->program);
    int64_t row = row_samples(&type);
    size_t bytes, wanted = (size_t)type.shape[0] * row;
    check(c32_type_bytes(&type, &bytes));
    struct buffer buffer = buffer_new(stream->conn, bytes);

    /* An empty source is still one step, which gives the outputs their types. */
    for (size_t got = wanted, count = 0; !count || (wanted && got == wanted); count++) {
        require(reader_read(reader, buffer.data, wanted, &got));
        if (!got && count)
            break;
        struct chunk *chunk = allocate_or_die(1, sizeof *chunk);
        chunk->rows = type.shape[0] = row ? (int64_t)got / row : stream->total_rows;
        check(c32_upload(stream->conn, &type, buffer.data, &chunk->array));
        handoff_put(&stream->chunks, chunk);
    }
    handoff_put(&stream->chunks, NULL);
    buffer_free(stream->conn, &buffer);
    return NULL;
}

/* ---- Writing ---- */

static bool is_appended(const struct stream *stream, const struct target *target)
{
    return !stream->carried[target->output];
}

/* A number for each chunk makes a vector. */
static c32_type with_an_axis(c32_type type)
{
    return type.rank ? type : (c32_type){type.dtype, 1, {1}};
}

static void begin_file(const struct stream *stream, struct target *target,
                       const struct remote *first)
{
    c32_type type = with_an_axis(first->type);
    type.shape[0] = UNKNOWN_EXTENT;
    if (location_is_standard(&target->location) && target->location.format_guessed) {
        bool wide = type.dtype == C32_COMPLEX128 || type.dtype == C32_FLOAT64 ||
                    type.dtype == C32_INT64 || type.dtype == C32_INT32;
        target->location.format = format_find(
            sample_is_complex(type.dtype) ? (wide ? "cf64" : "cf32") : (wide ? "f64" : "f32"));
    }
    int64_t rows = stream_first_chunk(stream->program).shape[0];
    require(writer_begin(&target->writer, &type,
                         first->scaled || first->keeps_range ? &first->exponent : NULL,
                         program_metadata(stream->program, &first->type, rows)));
}

static void append(const struct stream *stream, struct target *target, const struct remote *result,
                   struct buffer *buffer)
{
    if (target->kind == TARGET_SCREEN) {
        target_deliver(stream->conn, target, result, (struct metadata){0});
        fflush(stdout);
        return;
    }
    if (result->scaled && target->writer.type.dtype == C32_COMPLEX32)
        die(EXIT_FAILED,
            "a chunk of '%s' needs an exponent, which %s cannot hold: convert it with astype(..., "
            "complex64)",
            target->label, target->text);
    buffer_reserve(stream->conn, buffer, &result->type);
    download_samples(stream->conn, result, &target->writer, buffer, false);
    if (location_is_standard(&target->location))
        fflush(stdout); /* somebody may be listening live */
}

static void *write_results(void *context)
{
    struct stream *stream = context;
    const struct program *program = stream->program;
    struct buffer buffer = {0};
    bool first = true;
    for (struct remote *results; (results = handoff_take(&stream->results)); first = false) {
        for (size_t i = 0; i < program->target_count; i++) {
            struct target *target = &program->targets[i];
            if (!is_appended(stream, target))
                continue;
            if (first && target->kind == TARGET_FILE)
                begin_file(stream, target, &results[target->output]);
            append(stream, target, &results[target->output], &buffer);
        }
        for (size_t i = 0; i < stream->output_count; i++)
            if (!stream->carried[i])
                c32_array_release(stream->conn, results[i].array);
        free(results);
    }
    buffer_free(stream->conn, &buffer);
    return NULL;
}

/* ---- Running ---- */

/* A stream that warns once tends to warn in every chunk, so only the first is shown. */
static void note_warnings(struct stream *stream, const c32_info *report)
{
    const c32_info *warnings = c32_info_get(report, "warnings");
    for (size_t i = 0; i < c32_info_count(warnings); i++) {
        const char *text = c32_info_text(c32_info_at(warnings, i));
        char kind[256];
        size_t length = 0;
        for (const char *c = text; *c && length < sizeof kind - 1; c++)
            if (*c < '0' || *c > '9')
                kind[length++] = *c;
        kind[length] = '\0';
        if (json_object_get(stream->warned, kind)) {
            stream->repeats++;
            continue;
        }
        json_object_set_new_nocheck(stream->warned, kind, json_true());
        say_warning("%s (in the chunk at offset %" PRId64 ")", text, stream->position.offset);
    }
}

void stream_mark_step(const struct program *program, c32_job *job, const struct position *position,
                      int64_t rows)
{
    /* As arrays, so that a new value is not even planned again. */
    const c32_type counter = {.dtype = C32_INT64};
    if (program->reads_iteration)
        c32_job_bind_data(job, "iteration", &counter, &position->iteration);
    if (program->reads_offset)
        c32_job_bind_data(job, "offset", &counter, &position->offset);
    c32_job_step(job, program->sources->input, rows < program->chunk);
}

/* With every input but the chunk. A short one may fail, so it leaves the carried values whole. */
static c32_job *add_step(const struct stream *stream, c32_request *request, int64_t rows)
{
    const struct program *program = stream->program;
    c32_job *job = c32_request_add_prepared(request, stream->prepared);
    for (size_t i = 1; i < program->source_count; i++) {
        const struct source *source = &program->sources[i];
        (source->carried && rows == program->chunk ? source_bind_last : source_bind)(source, job);
    }
    stream_mark_step(program, job, &stream->position, rows);
    return job;
}

/* Why the program does not fit a chunk, or NULL if it does. `report` is the step's Outcome or
 * Explanation, if the status is C32_OK. */
static const char *misfit(const struct stream *stream, c32_status status, const c32_info *report)
{
    if (status == C32_INVALID)
        return format_text("%s", c32_error());
    check(status);
    for (size_t i = 0; stream->position.iteration && i < stream->program->target_count; i++) {
        const struct target *target = &stream->program->targets[i];
        if (!is_appended(stream, target) || target->kind != TARGET_FILE)
            continue;
        const c32_type *have = &stream->appended[target->output];
        c32_type next =
            with_an_axis(type_field(c32_info_at(c32_info_get(report, "outputs"), target->output)));
        if (have->dtype != next.dtype || have->rank != next.rank ||
            memcmp(have->shape + 1, next.shape + 1, sizeof next.shape - sizeof *next.shape) != 0)
            return format_text(
                "cannot append to '%s' along axis 0: it is %s %s, and this chunk gives %s %s",
                target->label, c32_dtype_name(have->dtype), shape_string(have).text,
                c32_dtype_name(next.dtype), shape_string(&next).text);
    }
    return NULL;
}

static const char *blame_short_chunk(const struct stream *stream, int64_t rows, const char *cause)
{
    return format_text(
        "the %s chunk is short, with %" PRId64 " of %" PRId64 " places along axis 0: %s",
        stream->position.iteration ? "last" : "only", rows, stream->program->chunk, cause);
}

/* Refuses now what would fail at the very end. It needs the types that the first step settles. */
static void rehearse_last_chunk(const struct stream *stream)
{
    c32_type type = stream->source->reader.type;
    if (stream->total_rows < stream->program->chunk || !(type.shape[0] %= stream->program->chunk))
        return;
    c32_request *request = c32_request_new(stream->conn);
    c32_job *job = add_step(stream, request, type.shape[0]);
    c32_job_bind_data(job, stream->source->input, &type, NULL);
    c32_info *plan;
    c32_status status = c32_job_explain(job, NULL, false, &plan);
    const char *cause = misfit(stream, status, plan);
    if (cause)
        die(EXIT_FAILED, "%s", blame_short_chunk(stream, type.shape[0], cause));
    c32_info_free(plan);
    c32_request_free(request);
}

/* Returns only for the end of a pipe: that cannot be read again, so its results so far are kept. */
static void fail_step(struct stream *stream, int64_t rows, const char *cause)
{
    int64_t offset = stream->position.offset;
    if (rows == stream->program->chunk && !offset)
        die(EXIT_FAILED, "%s", cause);
    if (rows == stream->program->chunk)
        die(EXIT_FAILED, "in the chunk at offset %" PRId64 ": %s", offset, cause);
    cause = blame_short_chunk(stream, rows, cause);
    if (!offset || stream->total_rows != UNKNOWN_EXTENT)
        die(EXIT_FAILED, "%s", cause);
    stream->shortfall = format_text(
        "%s\n  The outputs have the results of the %" PRId64 " places before it.", cause, offset);
}

static void take_results(struct stream *stream, c32_job *job)
{
    note_warnings(stream, c32_job_report(job));
    struct remote *results = allocate_or_die(stream->output_count, sizeof *results);
    for (size_t i = 0; i < stream->output_count; i++) {
        stream->latest[i] = results[i] = remote_take(job, i);
        int64_t before = stream->appended[i].shape[0];
        stream->appended[i] = with_an_axis(results[i].type);
        stream->appended[i].shape[0] += before;
    }
    for (size_t i = 0; i < stream->program->source_count; i++) {
        struct source *source = &stream->program->sources[i];
        if (source->carried) {
            if (source->weak) /* the others were consumed, or this is the last step */
                c32_array_release(stream->conn, source->array);
            source->array = results[source->output].array;
            source->weak = results[source->output].weak;
        }
    }
    handoff_put(&stream->results, results);
}

static void run_step(struct stream *stream, const struct chunk *chunk)
{
    if (stream->position.iteration == 1 && chunk->rows == stream->program->chunk)
        rehearse_last_chunk(stream);
    c32_request *request = c32_request_new(stream->conn);
    c32_job *job = add_step(stream, request, chunk->rows);
    c32_job_consume(job, stream->source->input, chunk->array);
    c32_status status = c32_request_wait(request);
    const char *cause = misfit(stream, status, c32_job_report(job));
    if (cause) {
        fail_step(stream, chunk->rows, cause);
    } else {
        take_results(stream, job);
        stream->position.iteration++;
        stream->position.offset += chunk->rows;
    }
    c32_request_free(request);
}

static void run_steps(struct stream *stream)
{
    session_has_threads = true;
    pthread_t reader, writer;
    if (pthread_create(&reader, NULL, read_chunks, stream) != 0 ||
        pthread_create(&writer, NULL, write_results, stream) != 0)
        die(EXIT_FAILED, "cannot start a thread");
    const struct target *first = stream->program->targets;
    for (struct chunk *chunk; (chunk = handoff_take(&stream->chunks)); free(chunk)) {
        run_step(stream, chunk);
        if (first->kind != TARGET_SCREEN || !is_appended(stream, first))
            progress_show("along axis 0", stream->position.offset, stream->total_rows);
    }
    handoff_put(&stream->results, NULL);
    pthread_join(reader, NULL);
    pthread_join(writer, NULL);
    session_has_threads = false;
    progress_clear();
}

static void check_targets(const struct stream *stream)
{
    for (size_t i = 0; i < stream->program->target_count; i++) {
        const struct target *target = &stream->program->targets[i];
        if (is_appended(stream, target) && target->kind == TARGET_NAME)
            die(EXIT_USAGE, "'%s' grows with each chunk, so it must go to a file and not to %s",
                target->label, target->text);
        if (is_appended(stream, target) && target->kind == TARGET_SCREEN && json_wanted())
            die(EXIT_USAGE, "'%s' grows with each chunk, so with --json it needs -o",
                target->label);
    }
}

static void finish_targets(const struct stream *stream)
{
    for (size_t i = 0; i < stream->program->target_count; i++) {
        struct target *target = &stream->program->targets[i];
        target->delivered = is_appended(stream, target);
        if (target->delivered && target->kind == TARGET_FILE) {
            const c32_type *type = &stream->appended[target->output];
            if (!row_samples(type) && !target->location.reshaped) /* no samples tell its length */
                target->writer.type.shape[0] = type->shape[0];
            require(writer_finish(&target->writer));
            target_note(target, type);
        }
    }
    program_deliver(stream->conn, stream->program, stream->latest);
}

struct ending stream_run(struct program *program)
{
    struct stream stream = {.program = program,
                            .source = program->sources,
                            .total_rows = program->sources->reader.type.shape[0],
                            .chunks = HANDOFF_INIT,
                            .results = HANDOFF_INIT,
                            .warned = json_object()};
    while (c32_graph_output(program->graph, stream.output_count))
        stream.output_count++;
    stream.carried = allocate(stream.output_count, sizeof *stream.carried);
    stream.latest = allocate(stream.output_count, sizeof *stream.latest);
    stream.appended = allocate(stream.output_count, sizeof *stream.appended);
    for (size_t i = 0; i < program->source_count; i++)
        if (program->sources[i].carried)
            stream.carried[program->sources[i].output] = true;
    check_targets(&stream);

    stream.conn = program_connect(program);
    for (size_t i = 1; i < program->source_count; i++)
        source_load(stream.conn, &program->sources[i]);
    check(c32_prepare(stream.conn, program->graph, &stream.prepared));
    run_steps(&stream);
    c32_prepared_free(stream.prepared);
    finish_targets(&stream);
    if (stream.repeats)
        say_warning("later chunks gave such warnings %" PRId64 " more times", stream.repeats);
    json_decref(stream.warned);
    return (struct ending){stream.position.iteration, stream.shortfall};
}
