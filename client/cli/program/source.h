/* A source: the file, named array, constant or CUDA kernel that an input of the program is bound
 * to. It owns its reader and its array on the server until source_close. Used on the main
 * thread, and each function exits on failure. */
#pragma once

#include "client/cli/base/transfer.h"

struct source {
    enum { SOURCE_FILE, SOURCE_NAME, SOURCE_CONSTANT, SOURCE_KERNEL } kind;
    const char *input;
    const char *text; /* the file, the server's name without its @, or the expression */
    bool is_cut;      /* a stream reads it in chunks */
    bool carried;     /* its value passes from each step of a loop or a stream to the next */
    size_t output;    /* if carried, the index of the output with its next value */
    /* Set for a constant that is an input of the graph, instead of being inlined into it. */
    bool separate;
    struct location location;
    struct reader reader;

    /* Set by source_load. A constant is loaded only if it is `separate`. */
    c32_value value; /* in the program's graph */
    c32_array array;
    bool weak;
    uint32_t origin; /* of a weak array: see c32_job_set_origin */
    c32_kernel kernel;
};

/* The length of the identifier in "NAME=...", and 0 if the text is not of that form. */
size_t binding_name_length(const char *text);
/* Whether it is an expression with no free name. */
bool is_constant(const char *text);

/* Decides what the text is, and reads a file's header. */
void source_open(struct source *source, const char *input, const char *text);
/* For a command that takes one array, and no program. */
void source_open_array(struct source *source, const char *text);
/* Whether a constant is an array with at least one axis. Fills reader.type as a file would, but
 * leaves the dtype 0 for a weak or scaled array, which a c32_type cannot describe. */
bool source_makes_array(c32_conn *conn, struct source *source);
/* Uploads, looks up, computes or compiles the source, so that a job can bind it. Only once. */
void source_load(c32_conn *conn, struct source *source);
/* Connects and loads, for a command that has only this source. */
struct remote_array source_load_alone(struct source *source, c32_conn **conn);
/* Binds the source to the job's input. Does nothing if the source is not loaded. */
void source_bind(const struct source *source, c32_job *job);
/* As source_bind, for the source's last use: the job may reuse its memory. */
void source_bind_last(const struct source *source, c32_job *job);
void source_close(struct source *source);
