#include "client/cli/stream/reading.h"

#include <inttypes.h>
#include <stdlib.h>

#include "client/cli/base/report.h"
#include "client/cli/base/session.h"
#include "client/cli/formats/reader.h"
#include "client/cli/stream/chunks.h"

/* After a signal, what is already in a pipe is still read. This is the most that its buffer and
 * stdio's hold, at a byte a sample. */
enum { PIPE_SAMPLES = (64 << 10) + BUFSIZ };

struct cut_source {
    struct source *source;
    struct buffer buffer;
    int64_t spare; /* the samples that may still be read after a signal */
};

/* Returns the rows that it has read, or -1 if the stream ends early here. A signal may interrupt a
 * read within a sample, so a partial chunk is then dropped. */
static int64_t read_rows(struct stream *stream, struct cut_source *cut, int64_t rows)
{
    struct reader *reader = &cut->source->reader;
    int64_t row = row_samples(&reader->type);
    size_t wanted = (size_t)(rows * row), got = 0;
    if (stream->status)
        return -1;
    bool late = session_signal();
    bool good = cut->spare > 0 && reader_read(reader, cut->buffer.data, wanted, &got);
    cut->spare -= late ? (int64_t)wanted : 0;
    if (session_signal() && (!good || got < wanted)) {
        stream_fail_by_signal(stream);
        return -1;
    }
    if (good)
        return row ? (int64_t)got / row : rows;
    if (!stream->live)
        quit(EXIT_FAILED);
    stream_fail(stream, EXIT_FAILED, "the source cannot be read further");
    return -1;
}

/* Reads the chunk that starts at `offset` from each source. False if the stream ends early here. */
static bool read_chunk(struct stream *stream, struct cut_source *cuts, int64_t offset,
                       struct stream_chunk *chunk)
{
    const struct program *program = stream->program;
    int64_t wanted = program->chunk;
    if (stream->total_rows != UNKNOWN_EXTENT && stream->total_rows - offset < wanted)
        wanted = stream->total_rows - offset;
    for (size_t i = 0; i < program->source_count; i++) {
        int64_t rows = cuts[i].source ? read_rows(stream, &cuts[i], wanted) : chunk->rows;
        if (rows >= 0 && i > 0 && rows != chunk->rows)
            stream_fail(stream, EXIT_FAILED,
                        "'%s' and '%s' are cut in step, but '%s' ends first, after %" PRId64
                        " rows",
                        cuts->source->input, program->sources[i].input,
                        program->sources[rows < chunk->rows ? i : 0].input,
                        offset + (rows < chunk->rows ? rows : chunk->rows));
        if (rows < 0 || (i > 0 && rows != chunk->rows))
            return false;
        chunk->rows = rows;
    }
    chunk->last = chunk->rows < program->chunk || offset + chunk->rows == stream->total_rows;
    for (size_t i = 0; chunk->rows && i < program->source_count; i++) {
        if (!cuts[i].source)
            continue;
        c32_type type = chunk_type(cuts[i].source, chunk->rows);
        if (!stream_check(stream,
                          c32_upload(stream->conn, &type, cuts[i].buffer.data, &chunk->arrays[i])))
            return false;
    }
    return true;
}

void *stream_read(void *context)
{
    struct stream *stream = context;
    struct program *program = stream->program;
    struct cut_source *cuts = stream_allocate(program->source_count * sizeof *cuts);
    for (size_t i = 0; i < program->source_count; i++) {
        if (!program->sources[i].is_cut)
            continue;
        size_t bytes;
        c32_type type = chunk_type(&program->sources[i], first_chunk_rows(program));
        check(c32_type_bytes(&type, &bytes));
        cuts[i] = (struct cut_source){&program->sources[i], buffer_new(stream->conn, bytes),
                                      PIPE_SAMPLES};
    }

    /* A stream that ends early ends with an empty chunk, as a pipe may. So the results that were
     * waiting for more samples are still written. */
    bool last = false;
    for (int64_t offset = 0; !last; offset += program->chunk) {
        struct stream_chunk *chunk =
            stream_allocate(sizeof *chunk + program->source_count * sizeof *chunk->arrays);
        if (!read_chunk(stream, cuts, offset, chunk))
            *chunk = (struct stream_chunk){.last = true};
        last = chunk->last;
        while (!queue_put(&stream->chunks, chunk))
            continue;
    }
    while (!queue_put(&stream->chunks, NULL))
        continue;
    for (size_t i = 0; i < program->source_count; i++)
        buffer_free(stream->conn, &cuts[i].buffer);
    free(cuts);
    return NULL;
}
