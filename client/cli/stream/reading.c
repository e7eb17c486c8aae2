#include "client/cli/stream/reading.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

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
    size_t row_bytes;
    int64_t spare; /* the samples that may still be read after a signal */
};

/* Reads behind the `held` rows of the buffer. Returns the rows that it has read, or -1 if the
 * stream ends early here. A signal may interrupt a read within a sample, so a partial chunk is then
 * dropped. */
static int64_t read_rows(struct stream *stream, struct cut_source *cut, int64_t held, int64_t rows)
{
    struct reader *reader = &cut->source->reader;
    int64_t row = row_samples(&reader->type);
    size_t wanted = (size_t)(rows * row), got = 0;
    if (stream->status)
        return -1;
    bool late = session_signal();
    char *place = (char *)cut->buffer.data + (size_t)held * cut->row_bytes;
    bool good = cut->spare > 0 && reader_read(reader, place, wanted, &got);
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

/* The same for the chunk that starts at `offset`, from each source. */
static int64_t read_chunk(struct stream *stream, struct cut_source *cuts, int64_t offset,
                          int64_t held)
{
    const struct program *program = stream->program;
    int64_t wanted = program->chunk;
    if (stream->total_rows != UNKNOWN_EXTENT && stream->total_rows - offset < wanted)
        wanted = stream->total_rows - offset;
    int64_t first = read_rows(stream, cuts, held, wanted);
    for (size_t i = 1; first >= 0 && i < program->source_count; i++) {
        int64_t rows = cuts[i].source ? read_rows(stream, &cuts[i], held, wanted) : first;
        /* One row more shows whether it goes on where the first file ends. */
        if (cuts[i].source && rows == first && offset + first == stream->total_rows) {
            int64_t more = read_rows(stream, &cuts[i], held + rows, 1);
            rows = more < 0 ? more : rows + (cuts[i].row_bytes ? more : 0);
        }
        if (rows == first)
            continue;
        if (rows >= 0)
            stream_fail(stream, EXIT_FAILED,
                        "'%s' and '%s' are cut in step, but '%s' ends first, after %" PRId64
                        " rows",
                        cuts->source->input, program->sources[i].input,
                        program->sources[rows < first ? i : 0].input,
                        offset + (rows < first ? rows : first));
        return -1;
    }
    return first;
}

/* Sends the first rows of each buffer to the main thread, and moves the `rest` to its start. A
 * chunk that cannot be uploaded becomes an empty last one. Returns whether it was the last. */
static bool send_chunk(struct stream *stream, struct cut_source *cuts, int64_t rows, int64_t rest,
                       bool last)
{
    size_t count = stream->program->source_count;
    struct stream_chunk *chunk = stream_allocate(sizeof *chunk + count * sizeof *chunk->arrays);
    *chunk = (struct stream_chunk){rows, last};
    for (size_t i = 0; chunk->rows && i < count; i++) {
        if (!cuts[i].source)
            continue;
        char *data = cuts[i].buffer.data;
        c32_type type = chunk_type(cuts[i].source, rows);
        if (!stream_check(stream, c32_upload(stream->conn, &type, data, &chunk->arrays[i])))
            *chunk = (struct stream_chunk){.last = true};
        memmove(data, data + (size_t)rows * cuts[i].row_bytes, (size_t)rest * cuts[i].row_bytes);
    }
    last = chunk->last;
    while (!queue_put(&stream->chunks, chunk))
        continue;
    return last;
}

static struct cut_source open_cut(const struct stream *stream, struct source *source)
{
    size_t bytes, row_bytes;
    c32_type room = chunk_type(source, first_chunk_rows(stream->program) + stream->period);
    c32_type row = chunk_type(source, 1);
    check(c32_type_bytes(&room, &bytes));
    check(c32_type_bytes(&row, &row_bytes));
    return (struct cut_source){source, buffer_new(stream->conn, bytes), row_bytes, PIPE_SAMPLES};
}

void *stream_read(void *context)
{
    struct stream *stream = context;
    struct program *program = stream->program;
    struct cut_source *cuts = stream_allocate(program->source_count * sizeof *cuts);
    for (size_t i = 0; i < program->source_count; i++)
        if (program->sources[i].is_cut)
            cuts[i] = open_cut(stream, &program->sources[i]);

    /* A stream that ends early still gets a last chunk, which may be empty. So the results that
     * were waiting for more samples are written. */
    bool last = false;
    for (int64_t offset = 0, held = 0; !last; offset += program->chunk) {
        int64_t read = read_chunk(stream, cuts, offset, held), rows = held + (read < 0 ? 0 : read);
        last = read < program->chunk || offset + read == stream->total_rows;
        held = last ? 0 : rows % stream->period;
        if (last || rows > held)
            last = send_chunk(stream, cuts, rows - held, held, last);
    }
    while (!queue_put(&stream->chunks, NULL))
        continue;
    for (size_t i = 0; i < program->source_count; i++)
        buffer_free(stream->conn, &cuts[i].buffer);
    free(cuts);
    return NULL;
}
