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
#include "client/cli/program/named_targets.h"
#include "client/cli/program/timing.h"
#include "client/cli/stream/chunks.h"
#include "client/cli/stream/reading.h"
#include "client/cli/stream/results.h"
#include "client/cli/stream/state.h"

enum {
    WAKE_SIGNAL = SIGUSR1, /* makes a thread's blocked read or write fail with EINTR */
    MAX_ROUNDED_CHUNK = 1 << 24,
    MIN_PERIODS = 2, /* in a chunk of a pipe, or holding rows back would delay results noticeably */
};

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

/* Binds the sources that are not cut. The stream binds carried ones after the first step. */
static void bind_others(const struct stream *stream, c32_job *job)
{
    for (size_t i = 0; i < stream->program->source_count; i++) {
        const struct source *source = &stream->program->sources[i];
        if (!source->is_cut && !(source->carried && stream->latest))
            source_bind(source, job);
    }
}

static c32_job *sketch_step(const struct stream *stream, int64_t rows, bool last)
{
    c32_job *job = chunks_sketch_step(stream->steps_on_server, stream->program, rows, last);
    bind_others(stream, job);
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
    for (size_t i = 0; report && i < stream->program->target_count; i++) {
        const struct cli_target *target = &stream->program->targets[i];
        const c32_info *output = c32_info_at(c32_info_get(report, "outputs"), target->output);
        const c32_type *have = &stream->outputs[target->output].appended;
        if (!have->dtype || target->kind != TARGET_FILE || int_field(output, "absent"))
            continue;
        c32_type next = stream_with_axis(type_field(output));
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
    if (!rows && offset)
        stream_fail(stream, EXIT_FAILED, "at the end of the stream: %s", cause);
    else if (rows + stream->period <= chunk)
        stream_fail(stream, EXIT_FAILED,
                    "the %s chunk is short, with %" PRId64 " of %" PRId64 " rows along axis 0: %s",
                    offset ? "last" : "only", rows, chunk, cause);
    else if (offset)
        stream_fail(stream, EXIT_FAILED, "in the chunk at offset %" PRId64 ": %s", offset, cause);
    else
        stream_fail(stream, EXIT_FAILED, "%s", cause);
    return false;
}

static bool rejects_as_last(const struct stream *stream, int64_t rows)
{
    c32_info *plan = NULL;
    c32_status status = c32_job_explain(sketch_step(stream, rows, true), NULL, false, &plan);
    bool rejects = rejection(stream, status, plan) != NULL;
    c32_info_free(plan);
    return rejects;
}

/* Checks early that the program accepts the short last chunk, rather than fail at the very end. It
 * runs after the first step, which settles the types of the carried values. That is a true test
 * only if the later steps leave the ops in the phase that the first has. */
static void precheck_last_chunk(struct stream *stream)
{
    int64_t chunk = stream->program->chunk, rows = stream->total_rows % chunk;
    const c32_info *progress = c32_info_get(c32_job_report(stream->latest), "stream");
    if (!rows || chunk % int_field(progress, "period"))
        return;
    /* A history that is still filling would make the trial shorter than the real last step. So it
     * counts only if all the remaining rows do not fit either. */
    if (!rejects_as_last(stream, rows) || !rejects_as_last(stream, stream->total_rows - chunk))
        return;
    c32_info *plan = NULL;
    c32_status status = c32_job_explain(sketch_step(stream, rows, true), NULL, false, &plan);
    check_step(stream, rows, status, plan);
    c32_info_free(plan);
}

static void derive_timing(struct stream *stream, const struct stream_chunk *first)
{
    c32_job *job = sketch_step(stream, first->rows, first->last);
    c32_status status =
        timing_derive(stream->program, job, !first->last || first->rows == stream->program->chunk);
    stream->broken = !check_step(stream, first->rows, status, NULL);
}

static void take_results(struct stream *stream, c32_job *job, int64_t rows)
{
    note_warnings(stream, c32_job_report(job));
    stream->position.iteration += rows > 0 || !stream->latest;
    stream->position.offset += rows;
    stream->latest = job;
    struct step_results *step =
        stream_allocate(sizeof *step + stream->output_count * sizeof *step->outputs);
    step->after = stream->position;
    for (size_t i = 0; i < stream->output_count; i++) {
        struct stream_output *output = &stream->outputs[i];
        if (output->carried && !output->held) /* the next step may reuse its memory */
            continue;
        step->outputs[i] = remote_take(job, i);
        if (output->carried || step->outputs[i].absent)
            continue;
        int64_t before = output->appended.shape[0];
        output->appended = stream_with_axis(step->outputs[i].type);
        output->appended.shape[0] += before;
    }
    put_step(stream, step);
}

static c32_job *add_step(const struct stream *stream, const struct stream_chunk *chunk)
{
    const struct program *program = stream->program;
    if (!chunk->rows)
        return sketch_step(stream, 0, true);
    c32_job *job = c32_stream_next(stream->steps_on_server, chunk->rows, chunk->last);
    for (size_t i = 0; i < program->source_count; i++)
        if (program->sources[i].is_cut)
            c32_job_consume(job, program->sources[i].input, chunk->arrays[i]);
    bind_others(stream, job);
    return job;
}

/* An empty source is still one step, which gives the outputs their types. */
static bool needs_step(const struct stream *stream, const struct stream_chunk *chunk)
{
    if (stream->broken || chunk->rows)
        return !stream->broken;
    return stream->latest ? c32_stream_holds_samples(stream->steps_on_server) : !stream->status;
}

static void run_step(struct stream *stream, const struct stream_chunk *chunk)
{
    if (!stream->latest && timing_is_wanted(stream->program))
        derive_timing(stream, chunk);
    if (stream->position.iteration == 1 && !chunk->last && !stream->live)
        precheck_last_chunk(stream);
    if (stream->broken)
        return;
    c32_job *job = add_step(stream, chunk);
    c32_status status = c32_stream_run(stream->steps_on_server);
    stream->broken = !check_step(stream, chunk->rows, status, status ? NULL : c32_job_report(job));
    if (!stream->broken)
        take_results(stream, job, chunk->rows);
}

static void run_steps(struct stream *stream)
{
    if (stream->live)
        session_defer_signals();
    sigaction(WAKE_SIGNAL, &(struct sigaction){.sa_handler = on_wake}, NULL);
    session_has_threads = stream->reading = stream->writing = true;
    start_thread(&stream->reader, stream_read, stream);
    start_thread(&stream->writer, stream_write, stream);
    const struct cli_target *first = stream->program->targets;
    for (struct stream_chunk *chunk; (chunk = take_chunk(stream)); free(chunk)) {
        if (needs_step(stream, chunk))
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

/* Steps that are whole periods of the program leave its ops in one phase, and so share their plans.
 * They are made so unless some result would show it. A file's chunks are rounded up. A pipe's must
 * not wait for more samples, so their last rows wait for the next chunk. */
static void align_steps(struct stream *stream)
{
    int64_t *chunk = &stream->program->chunk;
    c32_info *plan = NULL;
    if ((!stream->live && stream->total_rows / 4 <= *chunk) ||
        c32_job_explain(sketch_step(stream, *chunk, false), NULL, false, &plan) != C32_OK)
        return;
    const c32_info *progress = c32_info_get(plan, "stream");
    int64_t period = int_field(progress, "period");
    if (period > 1 && period <= MAX_ROUNDED_CHUNK && !int_field(progress, "depends_on_cuts")) {
        if (!stream->live)
            *chunk += (period - *chunk % period) % period;
        else if (period <= *chunk / MIN_PERIODS)
            stream->period = period;
    }
    c32_info_free(plan);
}

struct run_summary stream_run(struct program *program)
{
    struct stream stream = {.program = program,
                            .total_rows = program->sources->reader.type.shape[0],
                            .period = 1,
                            .chunks = QUEUE_INIT,
                            .steps = QUEUE_INIT,
                            .warned = json_object()};
    stream_check_targets(program);
    stream.conn = program_connect(program);
    named_targets_check(stream.conn, program);
    stream.steps_on_server = chunks_open(stream.conn, program);
    for (size_t i = 0; i < program->source_count; i++) {
        struct source *source = &program->sources[i];
        if (source->is_cut)
            stream.live |= is_live(&source->location);
        else
            source_load(stream.conn, source);
    }
    align_steps(&stream);
    stream_plan_outputs(&stream);
    run_steps(&stream);
    stream_finish_outputs(&stream);
    c32_stream_free(stream.steps_on_server);
    if (stream.repeats)
        say_warning("later chunks gave such warnings %" PRId64 " more times", stream.repeats);
    json_decref(stream.warned);
    struct run_summary ending = {.steps = stream.written->after.iteration, .status = stream.status};
    free(stream.written);
    return ending;
}
