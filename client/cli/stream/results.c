/* Writes the results of a stream. All results of a step are downloaded before any is written, so
 * that the files agree with each other even if the server is lost in between. */
#include <inttypes.h>
#include <signal.h>
#include <stdlib.h>

#include "client/cli/base/report.h"
#include "client/cli/base/session.h"
#include "client/cli/formats/core/samples.h"
#include "client/cli/formats/format.h"
#include "client/cli/formats/output.h"
#include "client/cli/formats/writer.h"
#include "client/cli/stream/results.h"
#include "client/cli/stream/state.h"

void stream_check_targets(const struct program *program)
{
    for (size_t i = 0; i < program->target_count; i++) {
        const struct cli_target *target = &program->targets[i];
        if (program_carries(program, target->output))
            continue;
        if (target->kind == TARGET_NAME)
            die(EXIT_USAGE, "'%s' grows with each chunk, so it must go to a file and not to %s",
                target->label, target->text);
        if (target->kind == TARGET_SCREEN && json_wanted())
            die(EXIT_USAGE, "'%s' grows with each chunk, so with --json it needs -o",
                target->label);
    }
}

void stream_plan_outputs(struct stream *stream)
{
    const struct program *program = stream->program;
    while (c32_graph_output(program->graph, stream->output_count))
        stream->output_count++;
    stream->outputs = allocate(stream->output_count, sizeof *stream->outputs);
    stream->begun = allocate(program->target_count, sizeof *stream->begun);
    stream->write_failed = allocate(program->target_count, sizeof *stream->write_failed);
    for (size_t i = 0; i < stream->output_count; i++)
        stream->outputs[i] =
            (struct stream_output){.carried = program_carries(program, i),
                                   .sample.type = {.dtype = C32_FLOAT32, .rank = 1}};
    for (size_t i = 0; i < program->target_count; i++) {
        const struct cli_target *target = &program->targets[i];
        struct stream_output *output = &stream->outputs[target->output];
        output->held = output->carried && stream->live;
        output->downloaded |=
            target->kind == TARGET_FILE &&
            (!output->carried || (output->held && !target->location.format->is_picture));
    }
}

/* ---- The writer thread ---- */

static bool write_samples(struct cli_target *target, const struct remote_array *result,
                          const struct buffer *copy)
{
    if (result->scaled && target->writer.type.dtype == C32_COMPLEX32)
        return complain(&target->location,
                        "it cannot hold the exponent that a chunk of '%s' needs: convert it with "
                        "astype(..., complex64)",
                        target->label);
    return writer_write(&target->writer, copy->data, (size_t)total_samples(&result->type),
                        result->exponent);
}

static void begin_appending(struct cli_target *target, const struct remote_array *first)
{
    c32_type type = stream_with_axis(first->type);
    type.shape[0] = UNKNOWN_EXTENT;
    if (target->writer.file == stdout && target->location.format_guessed) {
        bool wide = sample_needs_double(type.dtype);
        target->location.format = format_find(
            sample_is_complex(type.dtype) ? (wide ? "cf64" : "cf32") : (wide ? "f64" : "f32"));
    }
    bool may_scale = first->scaled || first->keeps_range;
    require(writer_begin(&target->writer, &type, may_scale ? &first->exponent : NULL,
                         target->metadata));
}

/* Whether a step has nothing to add to an appended output. */
static bool is_void(const struct remote_array *result)
{
    return result->absent || (result->continuous && result->type.shape[0] == 0);
}

/* Each chunk is flushed, since another program may be reading the output as it comes. */
static void append(struct stream *stream, size_t index, const struct remote_array *result)
{
    struct cli_target *target = &stream->program->targets[index];
    if (target->kind == TARGET_SCREEN) {
        target_deliver(stream->conn, target, result, (struct metadata){0});
        fflush(stdout);
        return;
    }
    if (!stream->begun[index])
        begin_appending(target, result);
    stream->begun[index] = true;
    if (write_samples(target, result, &stream->outputs[target->output].next) &&
        writer_checkpoint(&target->writer))
        return;
    if (!stream->live)
        quit(EXIT_FAILED);
    stream->write_failed[index] = true;
    stream_fail(stream, EXIT_FAILED, "%s cannot be written further",
                target->writer.file == stdout ? "standard output" : target->location.path);
}

/* Takes ownership of the step if it succeeds. */
static bool write_step(struct stream *stream, struct step_results *step)
{
    for (size_t i = 0; i < stream->output_count; i++)
        if (stream->outputs[i].downloaded && !is_void(&step->outputs[i]) &&
            !stream_check(
                stream, download_whole(stream->conn, &step->outputs[i], &stream->outputs[i].next)))
            return false;
    for (size_t i = 0; i < stream->program->target_count; i++) {
        size_t output = stream->program->targets[i].output;
        if (!stream->outputs[output].carried && !stream->write_failed[i] &&
            !is_void(&step->outputs[output]))
            append(stream, i, &step->outputs[output]);
    }
    for (size_t i = 0; i < stream->output_count; i++) {
        struct stream_output *output = &stream->outputs[i];
        if (!is_void(&step->outputs[i]) || (!output->length && !step->outputs[i].absent))
            output->sample = step->outputs[i];
        output->length += stream_with_axis(step->outputs[i].type).shape[0];
        if (!output->carried)
            c32_array_release(stream->conn, step->outputs[i].array);
        if (!output->held)
            continue;
        struct buffer spare = output->written;
        output->written = output->next;
        output->next = spare;
        if (stream->written)
            c32_array_release(stream->conn, stream->written->outputs[i].array);
    }
    free(stream->written);
    stream->written = step;
    return true;
}

void *stream_write(void *context)
{
    struct stream *stream = context;
    for (bool good = true;;) {
        void *step;
        if (!queue_take(&stream->steps, &step))
            continue;
        if (!step)
            return NULL;
        if (!(good = good && write_step(stream, step)))
            free(step);
    }
}

/* ---- Finishing, on the main thread ---- */

/* Writes what is left of a file that needs no more from the server. False after an error message.
 */
static bool finish_file(struct stream *stream, size_t index)
{
    struct cli_target *target = &stream->program->targets[index];
    const struct stream_output *output = &stream->outputs[target->output];
    const struct remote_array *last = &output->sample;
    if (!output->carried && !stream->begun[index])
        begin_appending(target, last);
    c32_type type = output->carried ? last->type : stream_with_axis(last->type);
    if (!output->carried)
        type.shape[0] = output->length;
    target_note(target, &type);
    if (output->carried)
        return writer_begin(&target->writer, &type, last->scaled ? &last->exponent : NULL,
                            target->metadata) &&
               write_samples(target, last, &output->written) && writer_finish(&target->writer);
    if (stream->write_failed[index] && !writer_roll_back(&target->writer))
        return false;
    /* With empty rows, the number of samples written does not give the length. */
    if (!row_samples(&type) && !target->location.reshaped)
        target->writer.type.shape[0] = type.shape[0];
    return writer_finish(&target->writer);
}

/* Puts a file of a live stream in place by itself, so that no later failure can take it away. */
static bool keep_file(struct writer *writer, bool finished)
{
    if (!finished) {
        output_abandon(writer->file);
        if (writer->companion)
            output_abandon(writer->companion);
        return false;
    }
    bool kept = output_keep(writer->file);
    return (!writer->companion || output_keep(writer->companion)) && kept;
}

static void report_early_end(const struct stream *stream, const char *whole, const char *partial)
{
    /* As any Unix filter, stay silent if the only problem is that the next program closed the
     * pipe. */
    if (session_signal() == SIGPIPE && !*whole && !*partial)
        return;
    if (*partial)
        partial = format_text("\n  Kept as far as it could be written: %s.", partial);
    say("%s\n  %s the results of the %" PRId64 " rows before it%s%s.%s", stream->cause,
        *whole ? "Kept" : "The stream gave", stream->written->after.offset, *whole ? " in " : "",
        whole, partial);
}

void stream_finish_outputs(struct stream *stream)
{
    if (!stream->written) {
        say("%s\n  No chunk was complete, so nothing was written.", stream->cause);
        quit(stream->status);
    }
    const char *kept[2] = {"", ""}; /* the files with every chunk, and those with fewer */
    bool ended_early = stream->status;
    for (size_t i = 0; i < stream->program->target_count; i++) {
        struct cli_target *target = &stream->program->targets[i];
        const struct stream_output *output = &stream->outputs[target->output];
        bool is_file = target->kind == TARGET_FILE && !target->location.format->is_picture;
        target->delivered = !output->carried || (output->held && is_file);
        if (!target->delivered || !is_file)
            continue;
        bool finished = finish_file(stream, i), direct = output_is_direct(target->writer.file);
        const char **list = &kept[stream->write_failed[i]];
        if (!stream->live)
            require(finished);
        else if (!keep_file(&target->writer, finished))
            stream->status = stream->status ? stream->status : EXIT_FAILED;
        else if (!direct)
            *list = format_text("%s%s%s", *list, **list ? ", " : "", target->location.path);
    }
    if (ended_early)
        report_early_end(stream, kept[0], kept[1]);
    for (size_t i = 0; i < stream->output_count; i++) {
        buffer_free(stream->conn, &stream->outputs[i].next);
        buffer_free(stream->conn, &stream->outputs[i].written);
    }
    for (size_t i = 0; i < stream->output_count; i++)
        if (stream->outputs[i].carried && !stream->outputs[i].held && !stream->live)
            stream->written->outputs[i] = remote_take(stream->latest, i);
    program_deliver(stream->conn, stream->program, stream->written->outputs);
}
