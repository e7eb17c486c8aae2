/* c32ctl, the command line of c32. It uses libc32 only through the public header.
 *
 *   commands/  the commands and their table
 *   program/   a program on the command line, with its sources and targets
 *   stream/    eval --chunk
 *   plots/     pictures of arrays
 *   base/      options, the connection, transfers, messages and signals
 *   formats/   files of arrays; modules/ has the parts that need large libraries
 *   manual/    a build tool that writes the man pages */
#include <stdio.h>

#include "client/cli/base/option.h"
#include "client/cli/base/report.h"
#include "client/cli/base/session.h"
#include "client/cli/command_line.h"
#include "client/cli/commands/commands.h"
#include "client/cli/help.h"

int main(int argc, char **argv)
{
    if (argc < 1)
        return EXIT_USAGE;
    session_start();
    const struct command *command = command_line_parse(argv);
    if (option_text(&help_option))
        help_print(command);
    else if (option_text(&version_option) && json_wanted())
        json_print(json_pack("{ss}", "version", c32_version()));
    else if (option_text(&version_option))
        printf("c32ctl %s\n", c32_version());
    else
        command->run(argv);
    session_finish();
    return 0;
}
