/* --help, and the texts that it shares with the man page. Strings that are returned last as long as
 * the session. Used on the main thread. */
#pragma once

#include "client/cli/commands/commands.h"
#include "client/cli/formats/file_options.h"

extern const char PROGRAM_USAGE[], PROGRAM_SUMMARY[], EXIT_STATUSES[];
const char *option_synopsis(const struct option *option);
const char *file_option_help(const struct file_option *option);

/* Prints a command's help, or c32ctl's own if `command` is NULL. */
void help_print(const struct command *command);
