/* Parses c32ctl's arguments, once, on the main thread. base/option.h then has the options' values.
 */
#pragma once

#include "client/cli/commands/commands.h"

/* Exits if the command line is wrong. The operands are moved to the front of argv. Returns NULL
 * only with --help or --version. */
const struct command *command_line_parse(char **argv);
