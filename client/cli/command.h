/* Commands and their options, declared once for parsing and for help. */
#pragma once

#include <stdbool.h>
#include <stdint.h>

struct option {
    const char *name;  /* after -- */
    char letter;       /* after -, or 0 */
    const char *value; /* what its value is called; NULL for a flag */
    const char *help;
    const char *variable; /* of the environment, which stands in when it is not given */
    bool repeats;
};

enum { ANY_NUMBER = 1 << 30 };

struct command {
    const char *name, *operands, *summary;
    int least, most;                     /* operands */
    const struct option *const *options; /* ends with NULL; may be NULL */
    const char *examples;                /* lines */
    /* Returns on success. The operands end with NULL. */
    void (*run)(char **operands);
};

#define OPTIONS(...) ((const struct option *const[]){__VA_ARGS__, NULL})

/* Both end with NULL. */
extern const struct command *const commands[];
extern const struct option *const global_options[];

extern const struct command eval_command, explain_command, bench_command, put_command, get_command,
    ls_command, rm_command, save_command, status_command, ops_command, jobs_command, cancel_command,
    plot_command, info_command;
extern const struct option help_option, version_option, json_option;

/* Reads the command line, and exits if it is wrong. The operands are moved to the front of argv.
 * Gives NULL only with --help or --version. */
const struct command *command_line_parse(char **argv);

/* NULL if it was not given. A flag gives "". */
const char *option_text(const struct option *option);
/* Of one that repeats. NULL past the last. */
const char *option_at(const struct option *option, int index);
/* A whole number of at least 1, or `otherwise`. Exits if it is something else. */
int64_t option_count(const struct option *option, int64_t otherwise);
int64_t parse_count(const char *text, const char *what);

/* What --help and the man page share. */
extern const char PROGRAM_USAGE[], PROGRAM_SUMMARY[], EXIT_STATUSES[];
struct file_option;
const char *option_synopsis(const struct option *option);
const char *file_option_help(const struct file_option *option);

/* For the whole program, if `command` is NULL. */
void help_print(const struct command *command);
