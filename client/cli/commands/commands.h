/* The constant table of c32ctl's commands. Each is declared once, beside its code, for the parser,
 * --help, the man page and shell completion. Commands run on the main thread. */
#pragma once

#include "client/cli/base/option.h"

enum { ANY_NUMBER = 1 << 30 };

struct command {
    const char *name, *operands, *summary;
    int least, most;                     /* how many operands it takes */
    const struct option *const *options; /* ends with NULL; may be NULL */
    const char *examples;                /* one on each line */
    /* Returns only on success. `operands` ends with NULL. */
    void (*run)(char **operands);
};

#define OPTIONS(...) ((const struct option *const[]){__VA_ARGS__, NULL})

/* Both end with NULL. */
extern const struct command *const commands[];
extern const struct option *const global_options[];

extern const struct command eval_command, explain_command, bench_command, put_command, get_command,
    ls_command, rm_command, save_command, status_command, ops_command, jobs_command, cancel_command,
    plot_command, info_command;
extern const struct option help_option, version_option;
