#include "client/cli/stream/chunks.h"

#include "client/cli/base/report.h"
#include "client/cli/base/session.h"
#include "client/cli/formats/reader.h"

/* A very short chunk would broadcast against anything, or give nothing to compare. */
enum { LEAST_TRIAL_ROWS = 1008 };

c32_type chunk_type(const struct source *source, int64_t rows)
{
    c32_type type = reader_sent_type(&source->reader);
    type.shape[0] = rows;
    return type;
}

static int64_t total_rows(const struct source *source)
{
    return source->reader.type.shape[0];
}

int64_t first_chunk_rows(const struct program *program)
{
    int64_t total = total_rows(program->sources);
    return total == UNKNOWN_EXTENT || total > program->chunk ? program->chunk : total;
}

c32_job *chunks_sketch_step(c32_stream *stream, const struct program *program, int64_t rows,
                            bool last)
{
    c32_job *job = c32_stream_next(stream, rows, last);
    for (size_t i = 0; i < program->source_count; i++) {
        const struct source *source = &program->sources[i];
        if (!source->is_cut)
            continue;
        c32_type type = chunk_type(source, rows);
        c32_job_bind_data(job, source->input, &type, NULL);
    }
    return job;
}

/* Whether a further source may be a signal beside the first, going by its length. */
static bool may_be_in_step(const struct program *program, const struct source *source)
{
    if (source->kind != SOURCE_FILE || source->carried || !source->reader.type.rank ||
        source->location.cut != CUT_IF_IT_FITS)
        return false;
    int64_t rows = total_rows(source), first = total_rows(program->sources);
    if (rows == UNKNOWN_EXTENT || first == UNKNOWN_EXTENT)
        return rows == UNKNOWN_EXTENT || rows > program->chunk;
    return rows == first && rows > program->chunk;
}

static c32_stream *open_cutting(c32_conn *conn, struct program *program, bool all_in_step)
{
    const char **names = allocate(program->source_count, sizeof *names);
    size_t count = 0;
    for (size_t i = 0; i < program->source_count; i++) {
        struct source *source = &program->sources[i];
        source->is_cut = i == 0 || source->location.cut == CUT_ALWAYS ||
                         (all_in_step && may_be_in_step(program, source));
        if (source->is_cut && !source->reader.type.rank)
            die(EXIT_FAILED, "%s: a 0-d array has no axis for --chunk", source->text);
        if (source->is_cut)
            names[count++] = source->input;
    }
    c32_stream *stream;
    check(c32_stream_new(conn, program->graph, names, count, &stream));
    return stream;
}

/* Whether the server accepts a first step with the sources cut so. */
static bool accepts(c32_conn *conn, struct program *program, bool all_in_step)
{
    c32_stream *stream = open_cutting(conn, program, all_in_step);
    /* A whole source is tried against a whole signal, so that every op has samples to judge by. */
    int64_t rows = program->chunk < LEAST_TRIAL_ROWS ? LEAST_TRIAL_ROWS : program->chunk;
    c32_job *job = chunks_sketch_step(stream, program, rows, !all_in_step);
    bool known = true;
    for (size_t i = 0; i < program->source_count; i++) {
        struct source *source = &program->sources[i];
        if (source->is_cut)
            continue;
        if (source->kind != SOURCE_FILE) {
            source_load(conn, source);
            source_bind(source, job);
            continue;
        }
        c32_type type = reader_sent_type(&source->reader);
        known &= !type.rank || type.shape[0] != UNKNOWN_EXTENT;
        if (known)
            c32_job_bind_data(job, source->input, &type, NULL);
    }
    c32_info *plan = NULL;
    bool accepted = known && c32_job_explain(job, NULL, false, &plan) == C32_OK;
    c32_info_free(plan);
    c32_stream_free(stream);
    return accepted;
}

/* Sources as long as the first are cut with it, unless only the whole of them fits the program, as
 * for a square matrix. If both fit, they stay whole where the program may index them by `offset`,
 * or where their being as long is only a guess. */
c32_stream *chunks_open(c32_conn *conn, struct program *program)
{
    bool has_choice = false, prefers_whole = program->reads_position;
    for (size_t i = 1; i < program->source_count; i++) {
        if (!may_be_in_step(program, &program->sources[i]))
            continue;
        has_choice = true;
        prefers_whole |= total_rows(&program->sources[i]) != total_rows(program->sources);
    }
    bool in_step = has_choice && !(prefers_whole && accepts(conn, program, false)) &&
                   (accepts(conn, program, true) ||
                    (!prefers_whole && total_rows(program->sources) != UNKNOWN_EXTENT &&
                     !accepts(conn, program, false)));
    return open_cutting(conn, program, in_step);
}
