/* What a name of the program is bound to. */
#pragma once

#include "client/cli/base/transfer.h"

struct source {
    enum { SOURCE_FILE, SOURCE_NAME, SOURCE_CONSTANT, SOURCE_KERNEL } kind;
    const char *input;
    const char *text; /* the file, the server's name without its @, or the expression */
    bool carried;     /* from each step of a loop or a stream to the next */
    size_t output;    /* the place of its next value, if so */
    /* A constant that is an input of the graph, and not a part of it. */
    bool separate;
    struct location location;
    struct reader reader;

    /* Once it is loaded. A constant is loaded only if it is separate. */
    c32_array array;
    bool weak;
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
/* Whether a constant makes an array with axes. It fills the reader's type, as a file would, but
 * with no dtype if the array is weak or scaled, which a c32_type cannot say. */
bool source_makes_array(c32_conn *conn, struct source *source);
/* Puts it on the server. */
void source_load(c32_conn *conn, struct source *source);
/* Connects first, for a command that has no other source. */
struct remote_array source_load_alone(struct source *source, c32_conn **conn);
/* Does nothing for one that is not loaded. */
void source_bind(const struct source *source, c32_job *job);
/* The same, for its last use: the job may then reuse its memory. */
void source_bind_last(const struct source *source, c32_job *job);
void source_close(struct source *source);
