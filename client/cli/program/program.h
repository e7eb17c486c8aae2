/* A program as the command line gives it: PROGRAM [NAME=SOURCE]... [-o [NAME=]TARGET]...
 *
 * The command owns the struct, which owns the graph, the sources and the targets until
 * program_close. Used on the main thread, and each function exits on failure. */
#pragma once

#include "client/cli/base/option.h"
#include "client/cli/program/source.h"
#include "client/cli/program/target.h"

extern const struct option program_file_option, repeat_option, until_option, chunk_option;

struct program {
    c32_graph *graph;
    /* Those on the command line, in order, then the server's named arrays for unbound inputs. */
    struct source *sources;
    size_t source_count;
    struct cli_target *targets;
    size_t target_count;
    /* A loop or a stream carries each input that the program reassigns from one step to the
     * next. The exception is a stream's first source, which is cut into chunks. */
    int64_t repeat, chunk; /* 0 if not given, and never both given */
    const char *until;     /* may be NULL */
    bool reads_position;   /* the program uses the built-in counter `iteration` or `offset` */

    /* Private to program.c. */
    const char *text;
    c32_graph *plain; /* the text parsed alone, to find its inputs and its last statement */
    c32_value last;
};

/* How a run, a loop or a stream ended. */
struct run_summary {
    int64_t steps;
    int status;            /* the exit status; outputs are written even if it is not 0 */
    const char *shortfall; /* the reason for that status, if it has not been printed yet */
};

void program_open(struct program *program, char **operands);
/* For explain and bench. Also connects, and turns array constants such as a='normal(4096)' into
 * inputs, so that making them does not count as the program's cost. The last statement is the
 * output. */
c32_conn *program_open_to_measure(struct program *program, char **operands);
/* Adds the targets that the option names, or else prints the last statement. Carried values and
 * `until` become outputs too. */
void program_add_targets(struct program *program, const struct option *option);

/* Connects. A private daemon is allowed only if no named array is read or written. */
c32_conn *program_connect(const struct program *program);
/* Whether the output is the next value of a carried source. */
bool program_carries(const struct program *program, size_t output);
/* Sends the results, one for each output, to the targets that do not have theirs yet. */
void program_deliver(c32_conn *conn, const struct program *program,
                     const struct remote_array *results);
void program_close(struct program *program);
