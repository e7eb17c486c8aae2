/* Parses c32ctl's arguments, once, on the main thread. base/option.h then has the options' values.
 */
#pragma once

#include "client/cli/commands/commands.h"

/* Reads the command line, and exits if it is wrong. The operands are moved to the front of argv.
 * Gives NULL only with --help or --version. */
const struct command *command_line_parse(char **argv);
