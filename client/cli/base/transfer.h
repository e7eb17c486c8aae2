/* Moves arrays between files and the server, a piece at a time. Each function exits on failure. */
#pragma once

#include "client/cli/formats/core/codec.h"

/* An array on the server, with what is known of it. */
struct remote_array {
    c32_array array;
    c32_type type;
    bool scaled;
    int exponent;
    bool weak;
    bool keeps_range; /* another run may give it an exponent */
};

struct remote_array remote_describe(c32_conn *conn, c32_array array);
/* An output of a job that has succeeded. */
struct remote_array remote_take(c32_job *job, size_t output);
/* `array` is an Array of c32.proto. */
struct remote_array remote_of(c32_array handle, const c32_info *array);

/* Memory for transfers: shared with the server, where that is possible and worth the trouble. */
struct buffer {
    void *data;
    size_t size;
    bool shared;
};

struct buffer buffer_new(c32_conn *conn, size_t size);
void buffer_free(c32_conn *conn, struct buffer *buffer);

/* Reads a pipe to its end, and so makes the reader's length known. The caller frees the data. */
void *read_to_end(struct reader *reader);
/* All that the reader has. */
c32_array upload(c32_conn *conn, struct reader *reader);

/* Into the buffer, which grows if need be and may start zeroed. This one returns its failure. */
c32_status download_whole(c32_conn *conn, const struct remote_array *remote, struct buffer *buffer);
/* As the writer's whole content. */
void download(c32_conn *conn, const struct remote_array *remote, struct writer *writer,
              struct metadata metadata);
