/* Moves arrays between files and the server, a piece at a time. The caller owns the arrays and
 * buffers that it gets. Each function exits on failure, unless it returns a status. Buffers and
 * download_whole are also used by a stream's threads; the rest is for the main thread. */
#pragma once

#include "client/cli/formats/core/codec.h"

/* The handle of an array on the server, and its description. */
struct remote_array {
    c32_array array;
    c32_type type;
    bool scaled;
    int exponent;
    bool weak;
    uint32_t origin;         /* to bind a weak array with */
    bool keeps_range;        /* another run may give it an exponent */
    bool continuous, absent; /* of a stream's step, as in c32.proto's Array */
};

struct remote_array remote_describe(c32_conn *conn, c32_array array);
/* Takes ownership of an output of a job that has succeeded. */
struct remote_array remote_take(c32_job *job, size_t output);
/* `array` is an Array of c32.proto. */
struct remote_array remote_of(c32_array handle, const c32_info *array);

/* Host memory for transfers. A large buffer is shared with the server, if the server is local. */
struct buffer {
    void *data;
    size_t size;
    bool shared;
};

struct buffer buffer_new(c32_conn *conn, size_t size);
void buffer_free(c32_conn *conn, struct buffer *buffer);

/* Reads a pipe to its end, and so makes the reader's length known. The caller frees the data. */
void *read_to_end(struct reader *reader);
/* Uploads the reader's whole array. */
c32_array upload(c32_conn *conn, struct reader *reader);

/* Downloads into the buffer, which may start zeroed and grows as needed. */
c32_status download_whole(c32_conn *conn, const struct remote_array *remote, struct buffer *buffer);
/* Downloads the array as the whole content of the writer's file. */
void download(c32_conn *conn, const struct remote_array *remote, struct writer *writer,
              struct metadata metadata);
