#include "client/cli/base/transfer.h"

#include <stdlib.h>

#include "client/cli/base/progress.h"
#include "client/cli/base/report.h"
#include "client/cli/base/session.h"
#include "client/cli/formats/reader.h"
#include "client/cli/formats/writer.h"

enum {
    PIECE_BYTES = 16 << 20, /* several of the socket's chunks, so that they overlap */
    SHARED_FROM = 4 << 20,  /* below this, mapping and pinning cost more than they save */
};

struct remote_array remote_of(c32_array handle, const c32_info *array)
{
    const c32_info *type = c32_info_get(array, "type");
    return (struct remote_array){handle,
                                 type_field(array),
                                 int_field(type, "scaled"),
                                 (int)int_field(type, "exponent"),
                                 int_field(array, "weak"),
                                 (uint32_t)int_field(array, "origin"),
                                 int_field(array, "keeps_range"),
                                 int_field(array, "continuous"),
                                 int_field(array, "absent")};
}

struct remote_array remote_take(c32_job *job, size_t output)
{
    const c32_info *outputs = c32_info_get(c32_job_report(job), "outputs");
    return remote_of(c32_job_take(job, output), c32_info_at(outputs, output));
}

struct remote_array remote_describe(c32_conn *conn, c32_array array)
{
    c32_info *info;
    check(c32_array_describe(conn, array, NULL, &info));
    struct remote_array remote = remote_of(array, info);
    c32_info_free(info);
    return remote;
}

struct buffer buffer_new(c32_conn *conn, size_t size)
{
    struct buffer buffer = {.size = size ? size : 1};
    buffer.shared =
        buffer.size >= SHARED_FROM && c32_shared_alloc(conn, buffer.size, &buffer.data) == C32_OK;
    if (!buffer.shared && !(buffer.data = malloc(buffer.size)))
        die(EXIT_FAILED, "out of memory");
    return buffer;
}

void buffer_free(c32_conn *conn, struct buffer *buffer)
{
    if (buffer->shared)
        c32_shared_free(conn, buffer->data);
    else
        free(buffer->data);
    *buffer = (struct buffer){0};
}

static size_t data_bytes(const c32_type *type)
{
    size_t bytes;
    check(c32_type_bytes(type, &bytes));
    return bytes;
}

/* A buffer for moving an array of this type in pieces. */
static struct buffer buffer_for_pieces(c32_conn *conn, const c32_type *type)
{
    return buffer_new(conn, data_bytes(type) < PIECE_BYTES ? data_bytes(type) : PIECE_BYTES);
}

void *read_to_end(struct reader *reader)
{
    size_t size = c32_dtype_size(reader->type.dtype), step = PIECE_BYTES / size, count = 0;
    char *data = NULL;
    for (size_t got = step; got == step; count += got) {
        char *grown = realloc(data, (count + step) * size); /* remaps, and so copies nothing */
        if (!grown)
            die(EXIT_FAILED, "%s: it does not fit in memory: use --chunk", reader->location->path);
        data = grown;
        require(reader_read(reader, data + count * size, step, &got));
    }
    reader->type.shape[0] = (int64_t)count / row_samples(&reader->type);
    return data;
}

c32_array upload(c32_conn *conn, struct reader *reader)
{
    c32_array array;
    if (reader->left == UNKNOWN_EXTENT) {
        void *data = read_to_end(reader);
        c32_type type = reader_sent_type(reader);
        check(c32_upload(conn, &type, data, &array));
        free(data);
        return array;
    }
    c32_type type = reader_sent_type(reader);
    if (c32_array_create(conn, &type, &array) != C32_OK)
        die(EXIT_FAILED, "%s: %s", reader->location->path, c32_error());
    size_t total = data_bytes(&reader->type), size = c32_dtype_size(reader->type.dtype);
    struct buffer buffer = buffer_for_pieces(conn, &reader->type);
    for (size_t done = 0, got; done < total; done += got * size) {
        progress_show("MiB sent", (int64_t)(done >> 20), (int64_t)(total >> 20));
        require(reader_read(reader, buffer.data, buffer.size / size, &got));
        check(c32_array_write(conn, array, done, buffer.data, got * size));
    }
    progress_clear();
    buffer_free(conn, &buffer);
    return array;
}

c32_status download_whole(c32_conn *conn, const struct remote_array *remote, struct buffer *buffer)
{
    size_t size = data_bytes(&remote->type);
    if (buffer->size < size) {
        buffer_free(conn, buffer);
        *buffer = buffer_new(conn, size);
    }
    return size ? c32_array_read(conn, remote->array, 0, buffer->data, size) : C32_OK;
}

void download(c32_conn *conn, const struct remote_array *remote, struct writer *writer,
              struct metadata metadata)
{
    require(
        writer_begin(writer, &remote->type, remote->scaled ? &remote->exponent : NULL, metadata));
    struct buffer buffer = buffer_for_pieces(conn, &remote->type);
    size_t total = data_bytes(&remote->type), size = c32_dtype_size(remote->type.dtype);
    size_t most = buffer.size / size * size;
    for (size_t done = 0; done < total; done += most) {
        progress_show("MiB fetched", (int64_t)(done >> 20), (int64_t)(total >> 20));
        size_t now = total - done < most ? total - done : most;
        check(c32_array_read(conn, remote->array, done, buffer.data, now));
        require(writer_write(writer, buffer.data, now / size, remote->exponent));
    }
    progress_clear();
    buffer_free(conn, &buffer);
    require(writer_finish(writer));
}
