/* Three threads overlap: one reads and uploads chunk n + 1, the main one runs chunk n, and one
 * downloads and writes the results of chunk n - 1. */
#include "client/cli/stream/stream.h"

#include <inttypes.h>
#include <signal.h>
#include <stdarg.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#include "client/cli/base/progress.h"
#include "client/cli/base/report.h"
#include "client/cli/base/session.h"
#include "client/cli/formats/reader.h"
#include "client/cli/program/named_targets.h"
#include "client/cli/program/timing.h"
#include "client/cli/stream/results.h"
#include "client/cli/stream/state.h"

enum {
    WAKE_SIGNAL = SIGUSR1, /* makes a thread's blocked read or write fail with EINTR */
    /* After a signal, what is already in the pipe is still read. This is the most that its buffer
     * and stdio's hold, at a byte a sample. */
    PIPE_SAMPLES = (64 << 10) + BUFSIZ,
};

struct stream_chunk {
    c32_array array;
    int64_t rows;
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
    c32_type type = reader_sent_type(&program->sources->reader);
    if (type.shape[0] == UNKNOWN_EXTENT || type.shape[0] > program->chunk)
        type.shape[0] = program->chunk;
    return type;
}

/* False if the stream ends early here. A signal may interrupt a read within a sample, so a
 * partial chunk is then dropped. `spare` counts down the samples that may still be read after a
 * signal. */
static bool read_chunk(struct stream *stream, void *samples, size_t wanted, size_t *got,
                       int64_t *spare)
{
    struct reader *reader = &stream->source->reader;
    if (stream->status)
        return false;
    bool late = session_signal();
    bool good = *spare > 0 && reader_read(reader, samples, wanted, got);
    *spare -= late ? (int64_t)wanted : 0;
    if (session_signal() && (!good || *got < wanted)) {
        stream_fail_by_signal(stream);
        return false;
    }
    if (!good) {
        if (!stream->live)
            quit(EXIT_FAILED);
        stream_fail(stream, EXIT_FAILED, "the source cannot be read further");
    }
    return good;
}

static void *read_chunks(void *context)
{
    struct stream *stream = context;
    c32_type type = stream_first_chunk(stream->program);
    int64_t row = row_samples(&type), spare = PIPE_SAMPLES;
    size_t bytes, wanted = (size_t)type.shape[0] * row;
    check(c32_type_bytes(&type, &bytes));
    struct buffer buffer = buffer_new(stream->conn, bytes);

    /* An empty source is still one step, which gives the outputs their types. */
    for (size_t got = wanted, count = 0; !count || (wanted && got == wanted); count++) {
        if (!read_chunk(stream, buffer.data, wanted, &got, &spare) || (!got && count))
            break;
        type.shape[0] = row ? (int64_t)got / row : stream->total_rows;
        c32_array array;
        if (!stream_check(stream, c32_upload(stream->conn, &type, buffer.data, &array)))
            break;
        struct stream_chunk *chunk = allocate_or_die(1, sizeof *chunk);
        *chunk = (struct stream_chunk){array, type.shape[0]};
        while (!queue_put(&stream->chunks, chunk))
            continue;
    }
    while (!queue_put(&stream->chunks, NULL))
        continue;
    buffer_free(stream->conn, &buffer);
    return NULL;
}

/* ---- Waiting for the other threads ---- */

static void on_wake(int number)
{
    (void)number;
}

/* Signals to the process are left to the main thread, so that they break no read or write. */
static void start_thread(pthread_t *thread, void *(*work)(void *), struct stream *stream)
{
    sigset_t blocked, old;
    sigfillset(&blocked);
    sigdelset(&blocked, WAKE_SIGNAL);
    sigdelset(&blocked, SIGPIPE);
    pthread_sigmask(SIG_BLOCK, &blocked, &old);
    int failure = pthread_create(thread, NULL, work, stream);
    pthread_sigmask(SIG_SETMASK, &old, NULL);
    if (failure)
        die(EXIT_FAILED, "cannot start a thread");
}

/* Interrupts the other threads, which may be blocked on a pipe, after a signal or a failure. The
 * main thread calls this while it waits. */
static void watch(const struct stream *stream)
{
    if (!stream->live && session_interrupted(NULL))
        quit(EXIT_FAILED);
    if (stream->reading && (stream->status || session_signal()))
        pthread_kill(stream->reader, WAKE_SIGNAL);
    if (stream->writing && session_interrupted(NULL))
        pthread_kill(stream->writer, WAKE_SIGNAL);
}

static void join(const struct stream *stream, pthread_t thread)
{
    for (;; watch(stream)) {
        struct timespec deadline = queue_deadline();
        if (pthread_clockjoin_np(thread, NULL, CLOCK_MONOTONIC, &deadline) == 0)
            return;
    }
}

static struct stream_chunk *take_chunk(struct stream *stream)
{
    void *chunk;
    while (!queue_take(&stream->chunks, &chunk))
        watch(stream);
    return chunk;
}

static void put_step(struct stream *stream, struct step_results *step)
{
    while (!queue_put(&stream->steps, step))
        watch(stream);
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

void stream_mark_step(const struct program *program, c32_job *job,
                      const struct stream_position *position, int64_t rows)
{
    /* They are bound as 0-d arrays, so that a new value needs no new plan. */
    const c32_type counter = {.dtype = C32_INT64};
    if (program->reads_iteration)
        c32_job_bind_data(job, "iteration", &counter, &position->iteration);
    if (program->reads_offset)
        c32_job_bind_data(job, "offset", &counter, &position->offset);
    c32_job_step(job, program->sources->input, rows < program->chunk);
}

/* Adds a step's job to the request, with every input bound except the chunk. */
static c32_job *add_step(const struct stream *stream, c32_request *request, int64_t rows)
{
    const struct program *program = stream->program;
    c32_job *job = c32_request_add_prepared(request, stream->prepared);
    for (size_t i = 1; i < program->source_count; i++) {
        const struct source *source = &program->sources[i];
        bool consumed = source->carried && !stream->outputs[source->output].held;
        (consumed ? source_bind_last : source_bind)(source, job);
    }
    stream_mark_step(program, job, &stream->position, rows);
    return job;
}

/* Why the program does not accept a chunk, or NULL if it does. `report` is the step's Outcome or
 * Explanation, if the status is C32_OK. Any other failure is left to the caller. */
static const char *rejection(const struct stream *stream, c32_status status, const c32_info *report)
{
    if (status)
        return status == C32_INVALID ? format_text("%s", c32_error()) : NULL;
    if (report && c32_info_int(c32_info_get(report, "cuts"))) /* its shapes are guesses */
        return NULL;
    for (size_t i = 0; stream->position.iteration && i < stream->program->target_count; i++) {
        const struct cli_target *target = &stream->program->targets[i];
        if (stream->outputs[target->output].carried || target->kind != TARGET_FILE)
            continue;
        const c32_type *have = &stream->outputs[target->output].appended;
        c32_type next = stream_with_axis(
            type_field(c32_info_at(c32_info_get(report, "outputs"), target->output)));
        if (have->dtype != next.dtype || have->rank != next.rank ||
            memcmp(have->shape + 1, next.shape + 1, sizeof next.shape - sizeof *next.shape) != 0)
            return format_text(
                "cannot append to '%s' along axis 0: it is %s %s, and this chunk gives %s %s",
                target->label, c32_dtype_name(have->dtype), shape_string(have).text,
                c32_dtype_name(next.dtype), shape_string(&next).text);
    }
    return NULL;
}

/* Ends the stream, unless the program accepts a chunk of that length. True if it does. */
static bool check_step(struct stream *stream, int64_t rows, c32_status status,
                       const c32_info *report)
{
    const char *cause = rejection(stream, status, report);
    int64_t offset = stream->position.offset, chunk = stream->program->chunk;
    if (!cause)
        return stream_check(stream, status);
    if (rows < chunk)
        stream_fail(stream, EXIT_FAILED,
                    "the %s chunk is short, with %" PRId64 " of %" PRId64 " rows along axis 0: %s",
                    offset ? "last" : "only", rows, chunk, cause);
    else if (offset)
        stream_fail(stream, EXIT_FAILED, "in the chunk at offset %" PRId64 ": %s", offset, cause);
    else
        stream_fail(stream, EXIT_FAILED, "%s", cause);
    return false;
}

/* Checks early that the program accepts the short last chunk, rather than fail at the very end.
 * It runs after the first step, which settles the types of the carried values. */
static void precheck_last_chunk(struct stream *stream)
{
    c32_type type = reader_sent_type(&stream->source->reader);
    if (stream->total_rows < stream->program->chunk || !(type.shape[0] %= stream->program->chunk))
        return;
    c32_request *request = c32_request_new(stream->conn);
    c32_job *job = add_step(stream, request, type.shape[0]);
    c32_job_bind_data(job, stream->source->input, &type, NULL);
    c32_info *plan = NULL;
    c32_status status = c32_job_explain(job, NULL, false, &plan);
    check_step(stream, type.shape[0], status, plan);
    c32_info_free(plan);
    c32_request_free(request);
}

static void derive_timing(struct stream *stream, const struct stream_chunk *first)
{
    c32_request *request = c32_request_new(stream->conn);
    c32_job *job = add_step(stream, request, first->rows);
    c32_job_bind(job, stream->source->input, first->array);
    c32_status status = timing_derive(stream->program, job, first->rows);
    stream->broken = !check_step(stream, first->rows, status, NULL);
    c32_request_free(request);
}

static void take_results(struct stream *stream, c32_job *job, int64_t rows)
{
    note_warnings(stream, c32_job_report(job));
    stream->position.iteration++;
    stream->position.offset += rows;
    struct step_results *step =
        allocate_or_die(1, sizeof *step + stream->output_count * sizeof *step->outputs);
    step->after = stream->position;
    for (size_t i = 0; i < stream->output_count; i++) {
        step->outputs[i] = remote_take(job, i);
        c32_type *appended = &stream->outputs[i].appended;
        int64_t before = appended->shape[0];
        *appended = stream_with_axis(step->outputs[i].type);
        appended->shape[0] += before;
    }
    for (size_t i = 0; i < stream->program->source_count; i++) {
        struct source *source = &stream->program->sources[i];
        if (!source->carried)
            continue;
        /* The step did not consume a weak value, or the start of a held one. */
        if (stream->outputs[source->output].held ? step->after.iteration == 1 : source->weak)
            c32_array_release(stream->conn, source->array);
        source->array = step->outputs[source->output].array;
        source->weak = step->outputs[source->output].weak;
        source->origin = step->outputs[source->output].origin;
    }
    put_step(stream, step);
}

static void run_step(struct stream *stream, const struct stream_chunk *chunk)
{
    if (stream->position.iteration == 0 && timing_is_wanted(stream->program))
        derive_timing(stream, chunk);
    if (stream->position.iteration == 1 && chunk->rows == stream->program->chunk && !stream->live)
        precheck_last_chunk(stream);
    if (stream->broken)
        return;
    c32_request *request = c32_request_new(stream->conn);
    c32_job *job = add_step(stream, request, chunk->rows);
    c32_job_consume(job, stream->source->input, chunk->array);
    c32_status status = c32_request_wait(request);
    stream->broken = !check_step(stream, chunk->rows, status, c32_job_report(job));
    if (!stream->broken)
        take_results(stream, job, chunk->rows);
    c32_request_free(request);
}

static void run_steps(struct stream *stream)
{
    if (stream->live)
        session_defer_signals();
    sigaction(WAKE_SIGNAL, &(struct sigaction){.sa_handler = on_wake}, NULL);
    session_has_threads = stream->reading = stream->writing = true;
    start_thread(&stream->reader, read_chunks, stream);
    start_thread(&stream->writer, stream_write, stream);
    const struct cli_target *first = stream->program->targets;
    for (struct stream_chunk *chunk; (chunk = take_chunk(stream)); free(chunk)) {
        if (!stream->broken)
            run_step(stream, chunk);
        if (first->kind != TARGET_SCREEN || stream->outputs[first->output].carried)
            progress_show("along axis 0", stream->position.offset, stream->total_rows);
    }
    join(stream, stream->reader);
    stream->reading = false;
    put_step(stream, NULL);
    join(stream, stream->writer);
    session_has_threads = stream->writing = false;
    if (stream->live)
        session_stop_countdown();
    progress_clear();
}

/* Whether it is a pipe, a socket or a device. */
static bool is_live(const struct location *source)
{
    struct stat status;
    int failure =
        location_is_standard(source) ? fstat(STDIN_FILENO, &status) : stat(source->path, &status);
    return !failure && !S_ISREG(status.st_mode);
}

struct run_summary stream_run(struct program *program)
{
    struct stream stream = {.program = program,
                            .source = program->sources,
                            .live = is_live(&program->sources->location),
                            .total_rows = program->sources->reader.type.shape[0],
                            .chunks = QUEUE_INIT,
                            .steps = QUEUE_INIT,
                            .warned = json_object()};
    stream_plan_outputs(&stream);
    stream.conn = program_connect(program);
    named_targets_check(stream.conn, program);
    for (size_t i = 1; i < program->source_count; i++)
        source_load(stream.conn, &program->sources[i]);
    check(c32_prepare(stream.conn, program->graph, &stream.prepared));
    run_steps(&stream);
    stream_finish_outputs(&stream);
    c32_prepared_free(stream.prepared);
    if (stream.repeats)
        say_warning("later chunks gave such warnings %" PRId64 " more times", stream.repeats);
    json_decref(stream.warned);
    struct run_summary ending = {.steps = stream.written->after.iteration, .status = stream.status};
    free(stream.written);
    return ending;
}
