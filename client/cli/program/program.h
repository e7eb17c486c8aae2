/* A program as the command line gives it: PROGRAM [NAME=SOURCE]... [-o [NAME=]TARGET]... */
#pragma once

#include "client/cli/base/option.h"
#include "client/cli/program/source.h"
#include "client/cli/program/target.h"

extern const struct option program_file_option, repeat_option, until_option, chunk_option;

struct program {
    c32_graph *graph;
    /* Those given, in their order, and then the server's arrays for the names left unbound. */
    struct source *sources;
    size_t source_count;
    struct cli_target *targets;
    size_t target_count;
    /* Loops and streams carry the inputs that the program reassigns, but for the one that is cut,
     * which is the first source. */
    int64_t repeat, chunk;              /* 0 if not given, and never both given */
    const char *until;                  /* may be NULL */
    bool reads_iteration, reads_offset; /* as counters, and not as sources */

    /* Of program.c. */
    const char *text;
    c32_graph *plain; /* the text alone, which tells its inputs and its last statement */
    c32_value last;
};

/* How its run went. */
struct run_summary {
    int64_t steps;
    int status;            /* to exit with, although the outputs are written */
    const char *shortfall; /* why that is not 0, if it is still to be said */
};

void program_open(struct program *program, char **operands);
/* Also connects, and makes inputs of the constants that are arrays, such as a='normal(4096)', so
 * that making them is no part of the program's cost. The last statement is the output. */
c32_conn *program_open_to_measure(struct program *program, char **operands);
/* Adds the targets that the option gives, or else the screen for the last statement. What is
 * carried, and `until`, become outputs too. */
void program_add_targets(struct program *program, const struct option *option);

/* To a private daemon only if no name of a server is read or written. */
c32_conn *program_connect(const struct program *program);
/* Whether the output is the next value of a carried source. */
bool program_carries(const struct program *program, size_t output);
/* To each target that is still waiting. `results` has one for each output. */
void program_deliver(c32_conn *conn, const struct program *program,
                     const struct remote_array *results);
void program_close(struct program *program);
