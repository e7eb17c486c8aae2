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
    int64_t chunk_rows, total_rows;
    size_t output_count;
    bool *carried;          /* by output */
    struct remote *firsts;  /* each output of the first step */
    struct handoff chunks;  /* of struct chunk from malloc; NULL ends it */
    struct handoff results; /* of a struct remote for each output, from malloc; NULL ends it */

    /* The main thread's. */
    c32_prepared *prepared;
    struct remote *latest; /* each carried output */
    int64_t steps, offset;
    json_t *warnings; /* the first of each kind, by its text less the numbers */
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

static void *read_chunks(void *context)
{
    struct stream *stream = context;
    struct reader *reader = &stream->source->reader;
    c32_type type = reader->type;
    int64_t row = row_samples(&type), total = stream->total_rows;
    type.shape[0] =
        total != UNKNOWN_EXTENT && total < stream->chunk_rows ? total : stream->chunk_rows;
    size_t bytes, wanted = (size_t)type.shape[0] * row;
    check(c32_type_bytes(&type, &bytes));
    struct buffer buffer = buffer_new(stream->conn, bytes);

    /* An empty source is still one step, which gives the outputs their types. */
    for (size_t got = wanted, count = 0; !count || (wanted && got == wanted); count++) {
        require(reader_read(reader, buffer.data, wanted, &got));
        if (!got && count)
            break;
        struct chunk *chunk = allocate_or_die(1, sizeof *chunk);
        chunk->rows = type.shape[0] = row ? (int64_t)got / row : total;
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

static void begin_file(const struct stream *stream, struct target *target,
                       const struct remote *first)
{
    c32_type type = first->type;
    type.rank += !type.rank; /* a number for each chunk makes a vector */
    type.shape[0] = UNKNOWN_EXTENT;
    if (location_is_standard(&target->location) && target->location.format_guessed) {
        bool wide = type.dtype == C32_COMPLEX128 || type.dtype == C32_FLOAT64 ||
                    type.dtype == C32_INT64 || type.dtype == C32_INT32;
        target->location.format = format_find(
            sample_is_complex(type.dtype) ? (wide ? "cf64" : "cf32") : (wide ? "f64" : "f32"));
    }
    int64_t rows = stream->total_rows != UNKNOWN_EXTENT && stream->total_rows < stream->chunk_rows
                       ? stream->total_rows
                       : stream->chunk_rows;
    require(writer_begin(&target->writer, &type, first->scaled ? &first->exponent : NULL,
                         program_metadata(stream->program, &first->type, rows)));
}

static void check_appendable(const struct target *target, const c32_type *first,
                             const c32_type *next)
{
    if (first->dtype != next->dtype || first->rank != next->rank ||
        memcmp(first->shape + 1, next->shape + 1, sizeof first->shape - sizeof *first->shape) != 0)
        die(EXIT_FAILED,
            "cannot append to '%s' along axis 0: one chunk gave shape %s, and a later one %s",
            target->label, shape_string(first).text, shape_string(next).text);
}

static void append(const struct stream *stream, struct target *target, const struct remote *result,
                   struct buffer *buffer)
{
    if (target->kind == TARGET_SCREEN) {
        target_deliver(stream->conn, target, result, (struct metadata){0});
        fflush(stdout);
        return;
    }
    check_appendable(target, &stream->firsts[target->output].type, &result->type);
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
        if (first)
            memcpy(stream->firsts, results, stream->output_count * sizeof *results);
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
        if (json_object_get(stream->warnings, kind)) {
            stream->repeats++;
            continue;
        }
        json_object_set_new_nocheck(stream->warnings, kind, json_string(text));
        say("warning: %s (in the chunk at offset %" PRId64 ")", text, stream->offset);
    }
}

static void run_step(struct stream *stream, const struct chunk *chunk)
{
    struct program *program = stream->program;
    c32_request *request = c32_request_new(stream->conn);
    c32_job *job = c32_request_add_prepared(request, stream->prepared);
    c32_job_consume(job, stream->source->input, chunk->array);
    for (struct source *source = program->sources + 1;
         source < program->sources + program->source_count; source++)
        (source->carried ? source_bind_last : source_bind)(source, job);
    /* As an array, so that a new value is not even planned again. */
    if (program->counted)
        c32_job_bind_data(job, "offset", &(c32_type){.dtype = C32_INT64}, &stream->offset);
    c32_job_step(job, stream->source->input, chunk->rows < stream->chunk_rows);
    check(c32_request_wait(request));

    note_warnings(stream, c32_job_report(job));
    struct remote *results = allocate_or_die(stream->output_count, sizeof *results);
    for (size_t i = 0; i < stream->output_count; i++)
        stream->latest[i] = results[i] = remote_take(job, i);
    c32_request_free(request);
    for (size_t i = 0; i < program->source_count; i++) {
        struct source *source = &program->sources[i];
        if (source->carried) {
            if (source->weak) /* the others were consumed */
                c32_array_release(stream->conn, source->array);
            source->array = results[source->output].array;
            source->weak = results[source->output].weak;
        }
    }
    handoff_put(&stream->results, results);
}

static void run_steps(struct stream *stream)
{
    session_has_threads = true;
    pthread_t reader, writer;
    if (pthread_create(&reader, NULL, read_chunks, stream) != 0 ||
        pthread_create(&writer, NULL, write_results, stream) != 0)
        die(EXIT_FAILED, "cannot start a thread");
    for (struct chunk *chunk; (chunk = handoff_take(&stream->chunks)); free(chunk)) {
        run_step(stream, chunk);
        stream->steps++;
        stream->offset += chunk->rows;
        if (stream->program->targets[0].kind != TARGET_SCREEN || stream->carried[0])
            progress_show("along axis 0", stream->offset, stream->total_rows);
    }
    handoff_put(&stream->results, NULL);
    pthread_join(reader, NULL);
    pthread_join(writer, NULL);
    session_has_threads = false;
    progress_clear();
}

static void check_program(struct stream *stream)
{
    const struct program *program = stream->program;
    if (!program->source_count || stream->source->kind != SOURCE_FILE)
        die(EXIT_USAGE, "--chunk cuts the first source, which must be a file or '-'");
    if (stream->source->reader.type.rank == 0)
        die(EXIT_FAILED, "%s: a 0-d array has no axis for --chunk", stream->source->text);
    for (size_t i = 0; i < program->source_count; i++)
        if (program->sources[i].carried)
            stream->carried[program->sources[i].output] = true;
    for (size_t i = 0; i < program->target_count; i++) {
        const struct target *target = &program->targets[i];
        if (is_appended(stream, target) && target->kind == TARGET_NAME)
            die(EXIT_USAGE, "'%s' grows with each chunk, so it must go to a file and not to %s",
                target->label, target->text);
        if (is_appended(stream, target) && target->kind == TARGET_SCREEN && json_wanted())
            die(EXIT_USAGE, "'%s' grows with each chunk, so with --json it needs -o",
                target->label);
    }
}

json_t *stream_run(struct program *program, int64_t chunk_rows)
{
    struct stream stream = {.program = program,
                            .source = program->sources,
                            .chunk_rows = chunk_rows,
                            .chunks = HANDOFF_INIT,
                            .results = HANDOFF_INIT,
                            .warnings = json_object()};
    while (c32_graph_output(program->graph, stream.output_count))
        stream.output_count++;
    stream.carried = allocate(stream.output_count, sizeof *stream.carried);
    stream.firsts = allocate(stream.output_count, sizeof *stream.firsts);
    stream.latest = allocate(stream.output_count, sizeof *stream.latest);
    check_program(&stream);
    stream.total_rows = stream.source->reader.type.shape[0];

    c32_conn *conn = stream.conn = program_connect(program);
    for (size_t i = 1; i < program->source_count; i++)
        source_load(conn, &program->sources[i]);
    check(c32_prepare(conn, program->graph, &stream.prepared));
    run_steps(&stream);
    c32_prepared_free(stream.prepared);

    for (size_t i = 0; i < program->target_count; i++) {
        struct target *target = &program->targets[i];
        if (!is_appended(&stream, target))
            continue;
        target->delivered = true;
        if (target->kind == TARGET_FILE) {
            require(writer_finish(&target->writer));
            target_note(target, &target->writer.type);
        }
    }
    program_deliver(conn, program, stream.latest);
    if (stream.repeats)
        say("warning: later chunks gave such warnings %" PRId64 " more times", stream.repeats);

    json_t *warnings = json_array(), *warning;
    const char *kind;
    json_object_foreach(stream.warnings, kind, warning) json_array_append(warnings, warning);
    json_decref(stream.warnings);
    return json_pack("{so, sI}", "warnings", warnings, "steps", (json_int_t)stream.steps);
}
